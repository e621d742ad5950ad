"""From a raw table to the cheapest way of training on it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from sklearn.pipeline import Pipeline

from countcost.api.evaluating import evaluate
from countcost.api.results import with_warnings
from countcost.core.costs import Entry
from countcost.core.errors import InputError, listing, quote
from countcost.core.wording import cases as count_of
from countcost.evaluation import diagnostics
from countcost.evaluation.selection import TrainingFindings, after_selection, optimism, ranked
from countcost.learn.base import CostClassifier, whole_number
from countcost.learn.candidates import Models, candidates, learners
from countcost.learn.features import TableReader, choose_features, numbers_as_text
from countcost.learn.folds import Cases, HeldOut, cross_validate, deal, fit_methods
from countcost.learn.leaks import leaks
from countcost.learn.pricing import Priced, Values, priced
from countcost.report import training as report
from countcost.tables.arrays import library
from countcost.tables.engines.choosing import refuse_engine
from countcost.tables.loading import WholeTable
from countcost.tables.options import (
    ColumnNames,
    CostsLike,
    Options,
    classes_of,
    column_name,
    costs_of,
)
from countcost.tables.problem import Problem, resolve
from countcost.tables.table import Table, open_table

# The warnings about a model that still matter once it has won.
_ABOUT_WINNER = ("few_cases_dominate", "loses_to_baseline")


@dataclass(frozen=True, eq=False, repr=False)
class Training(TrainingFindings):
    """What `train` returns. Its attributes are the keys of `to_dict()`, and the two below."""

    _predictions: pl.DataFrame
    _winner: CostClassifier
    _cases: Cases
    _reader: TableReader

    @property
    def predictions(self) -> pl.DataFrame:
        """Each case's out-of-fold action under every candidate, as `evaluate` reads them."""
        return self._predictions

    @cached_property
    def estimator(self) -> Any:
        """The winner, refitted to every case when it is first used.

        It is a scikit-learn pipeline whose `predict` takes a raw table or its path.
        """
        fitted = fit_methods({"winner": self._winner}, self._cases)[0]["winner"]
        return Pipeline([("table", self._reader), ("winner", fitted)])

    def to_dict(self) -> dict[str, Any]:
        """The result as strict JSON values, as `--json` prints it."""
        return report.as_dict(self)

    def to_text(self, details: bool = False) -> str:
        """The result as the command line prints it, without the warnings."""
        return report.as_text(self, details)

    def __repr__(self) -> str:
        return with_warnings(self.to_text(), self.warnings)


def train(
    data: Any,
    *,
    target: str,
    costs: CostsLike = None,
    fn: Entry | None = None,
    fp: Entry | None = None,
    tp: Entry | None = None,
    tn: Entry | None = None,
    positive: object = None,
    classes: Iterable[object] | None = None,
    ignore: ColumnNames = None,
    keep: ColumnNames = None,
    models: Models = None,
    methods: str | Iterable[str] | None = None,
    folds: int = 5,
    seed: int = 0,
    sheet: str | None = None,
    drop_missing: bool = False,
) -> Training:
    """Cross-validate some models, plain and under each cost-sensitive method, and rank them.

    `data` is a path, a data frame or a dict of columns, and the keywords are the flags of
    `countcost train`. `models` may also be a dict of your own classifiers by name. Identifiers,
    constants and the columns that the costs use are not features, unless `keep` names them.
    """
    folds, seed = whole_number(folds, "--folds", 2), whole_number(seed, "--seed", 0) % 2**32
    refuse_engine(data, "Training")
    table = open_table(data, sheet=sheet)
    target = table.find(column_name(target, "target"))
    options = _Unmodelled(
        actual=target,
        costs=costs_of(costs, fn, fp, tp, tn),
        positive=positive,
        classes=classes_of(classes),
        drop_missing=drop_missing,
    )
    problem = resolve(WholeTable(table), options)
    _check_classes(problem, folds)
    layout, read = problem.layout, problem.engine.arrays
    assert read is not None
    for_costs = list(read.numbers)
    features, left_out = choose_features(
        table, target, for_costs, _listed(ignore, "ignore"), _listed(keep, "keep")
    )
    hidden = [name for name in for_costs if name not in features.columns]
    kept = (
        _complete_rows(table, target, for_costs) if features.height > problem.engine.size else None
    )
    X = features if kept is None else features[kept]
    X = X.with_columns(pl.Series(name, values) for name, values in read.numbers.items())

    labels = _labels(table, problem, kept)
    in_order, places = np.unique(labels, return_inverse=True)
    cases = Cases(X, in_order, places[read.actual])
    rows = priced(layout.costs, in_order, layout.positive, cases.actual, X)
    unfitted, notices = candidates(
        learners(models, X.height, library(data) == "pandas"),
        methods,
        rows,
        positive=layout.positive,
        ignore=hidden,
        random_state=seed,
    )
    notices += [*numbers_as_text(features), *leaks(X, cases.actual, for_costs, seed)]
    fold = deal(cases.actual, folds, seed)
    held, complaints = cross_validate(unfitted, cases, fold)

    parts = {f"{model}+{method}": (model, method) for model in held for method in unfitted[model]}
    given = {target: pl.Series(layout.classes).gather(read.actual), **read.numbers}
    places_in_file = {"row": 1 + (np.arange(X.height) if kept is None else kept), "fold": 1 + fold}
    predictions = _predictions(given, places_in_file, held, rows)
    found = evaluate(
        predictions,
        actual=target,
        predicted=list(parts),
        costs=layout.costs,
        positive=layout.positive,
        classes=layout.classes,
        seed=seed,
    )
    assert found.verdict and found.baseline and found.perfect and found.cases
    actions = np.column_stack([held[model].actions[method] for model, method in parts.values()])
    flattery = optimism(np.take_along_axis(rows.own_costs, actions, axis=1), seed)
    expected, best = after_selection(found, flattery), found.verdict.best
    about_best = diagnostics.about_model(problem, best, found.models[best])
    sure_to_save = expected.saving_interval is not None and expected.saving_interval[0] > 0
    return Training(
        cases=found.cases,
        classes=found.classes,
        actions=found.actions,
        positive=found.positive,
        costs=found.costs,
        folds=folds,
        features=tuple(features.columns),
        left_out=left_out,
        baseline=found.baseline,
        no_model=found.no_model,
        perfect=found.perfect,
        candidates=ranked(found, parts),
        expected=expected,
        verdict=replace(
            found.verdict, beats_baseline=found.verdict.beats_baseline and sure_to_save
        ),
        warnings=(
            *diagnostics.about_input(problem),
            *diagnostics.too_few(problem),
            *notices,
            *complaints,
            *(notice for notice in about_best if notice.code in _ABOUT_WINNER),
        ),
        _found=found,
        _predictions=predictions,
        _winner=unfitted[parts[best][0]][parts[best][1]],
        _cases=cases,
        _reader=TableReader(
            {name: X[name].dtype == pl.String for name in features.columns}, hidden
        ),
    )


class _Unmodelled(Options):
    """The options of a table that has no model's columns yet, which `evaluate` would refuse."""

    def __post_init__(self) -> None:
        pass


def _listed(names: ColumnNames, keyword: str) -> list[str]:
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return (
        [] if names is None else [column_name(n, keyword) for n in (names if several else [names])]
    )


def _check_classes(problem: Problem, folds: int) -> None:
    counts = dict(zip(problem.layout.classes, problem.cases.tolist(), strict=True))
    rare = [label for label, count in counts.items() if count < folds]
    if not rare:
        return
    fewest = min(rare, key=lambda label: counts[label])
    others = f" So are {listing(label for label in rare if label != fewest)}." if rare[1:] else ""
    fewer = f"use --folds {counts[fewest]:.0f}, " if counts[fewest] >= 2 else ""
    raise InputError(
        f"The class {quote(fewest)} of {quote(problem.layout.options.actual)} has "
        f"{count_of(counts[fewest])}, which is too rare to be in each of {folds} folds.{others} "
        f"Correct any stray label, {fewer}merge rare classes or add cases."
    )


def _complete_rows(table: Table, target: str, for_costs: Sequence[str]) -> Values:
    """The rows that have a class and costs. A missing feature is no reason to drop one."""
    cells = TableReader({target: True}, for_costs).transform(table)
    return np.flatnonzero(cells.select(pl.all_horizontal(pl.all().is_not_null())).to_numpy())


def _labels(table: Table, problem: Problem, kept: Values | None) -> Values:
    """The classes as the winner should predict them: as numbers, if the table holds numbers."""
    layout, read = problem.layout, problem.engine.arrays
    assert read is not None and layout.actual is not None
    cells = [part.frame([own[layout.actual.column]]).to_series() for part, own in table.parts]
    if all(values.dtype.is_numeric() or values.dtype == pl.Boolean for values in cells):
        first = np.unique(read.actual, return_index=True)[1]
        values = pl.concat(cells, how="vertical")[first if kept is None else kept[first]].to_numpy()
        if (values == np.floor(values.astype(np.float64))).all():
            return values
    return np.array(layout.classes)


def _predictions(
    given: Mapping[str, Any], places: Mapping[str, Any], held: Mapping[str, HeldOut], rows: Priced
) -> pl.DataFrame:
    made: dict[str, Any] = {}
    for model, one in held.items():
        for method, actions in one.actions.items():
            made[f"{model}+{method}"] = pl.Series(rows.costs.actions).gather(actions)
    for model, one in held.items():
        for k, label in enumerate(rows.costs.classes if one.probabilities is not None else ()):
            made[f"{model}:{label}"] = np.asarray(one.probabilities)[:, k]
    if taken := [name for name in made if name in given]:
        raise InputError(f"The column {listing(taken)} has the name of a candidate. Rename it.")
    spare = {name: values for name, values in places.items() if name not in given}
    return pl.DataFrame({**spare, **given, **made})
