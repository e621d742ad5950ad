"""From a raw table to the cheapest way of training on it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from countcost.api.evaluate import evaluate
from countcost.api.notebook import displayed
from countcost.api.parameters import documented
from countcost.core.costs import Entry
from countcost.core.errors import InputError, Notice, quote
from countcost.engines.choosing import refuse_engine
from countcost.evaluation import diagnostics
from countcost.evaluation.findings import Findings, ModelResult
from countcost.evaluation.selection import after_selection, optimism
from countcost.evaluation.training_findings import ranked_candidates
from countcost.learn.compare.candidates import Models, candidates, learners
from countcost.learn.compare.features import numbers_as_text
from countcost.learn.compare.folds import cross_validate, deal
from countcost.learn.compare.leaks import leaks
from countcost.learn.compare.onward import described, onward_folds
from countcost.learn.compare.predictions import held_out, period_column, with_left_out
from countcost.learn.compare.raw import Unmodelled, read_raw
from countcost.learn.compare.result import Training
from countcost.learn.estimators.base import whole_number
from countcost.learn.estimators.row_costs import row_costs
from countcost.problem.given_costs import CostsLike, costs_of
from countcost.problem.keywords import ColumnNames, classes_of, column_name, named_columns, paths_of
from countcost.problem.problem import Problem
from countcost.tables.cells.arrays import library
from countcost.tables.sources import reading
from countcost.tables.table import open_table

_FOLDS = 5


@documented
def train(
    data: Any,
    *,
    target: str,
    costs: CostsLike = None,
    fn: Entry | None = None,
    fp: Entry | None = None,
    tp: Entry | None = None,
    tn: Entry | None = None,
    profit: bool = False,
    threshold_probability: float | str | None = None,
    rows: str | None = None,
    costs_sheet: str | None = None,
    positive: object = None,
    classes: Iterable[object] | None = None,
    test: str | None = None,
    time: str | None = None,
    period: str | None = None,
    ignore: ColumnNames = None,
    keep: ColumnNames = None,
    models: Models = None,
    methods: str | Iterable[str] | None = None,
    folds: int = _FOLDS,
    seed: int = 0,
    sheet: str | None = None,
    drop_missing: bool = False,
) -> Training:
    """Cross-validate some models, plain and under each cost-sensitive method, and rank them.

    The keywords are the flags of `countcost train`.

    Parameters
    ----------
    data : path, data frame or dict of columns
        The raw table, with one row for each case. It must fit in memory.
    target : str
        The column of classes to predict.
    costs : Costs or path, optional
        The costs, or their file. By default every error costs 1.
    positive : label, optional
        The positive class, where it is not implied.
    classes : list of labels, optional
        The classes in order, as for a costs file that has no labels.
    test : str, optional
        A condition such as 'split == "test"'. The models are trained on the other rows, and every
        figure is of these.
    time : str, optional
        A column of dates or periods. Each period is decided by models trained on earlier ones.
    ignore : str or list of str, optional
        Columns that are not features.
    keep : str or list of str, optional
        Columns that are features, though the costs use them or they look like identifiers or
        constants, which are otherwise left out.
    models : str, list of str or dict, optional
        Some of "logistic", "naive_bayes", "forest", "boosting" and "tree", or a dict of your own
        classifiers by name. By default, the first four.
    methods : str or list of str, optional
        Some of "plain", "expected_cost", "threshold", "weighted", "resampled" and "metacost". By
        default, all that can serve the costs.
    folds : int, default 5
        The number of stratified folds or, with `time`, the most times that a model is trained.
    seed : int, default 0
        The seed of every random step.
    sheet : str, optional
        The sheet to read, if `data` is a workbook.
    drop_missing : bool, default False
        Drop the rows that lack a class or a number that the costs use, and do not refuse them.
    """
    folds, seed = whole_number(folds, "--folds", 2), whole_number(seed, "--seed", 0) % 2**32
    if test is not None and folds != _FOLDS:
        raise InputError("With --test each model is trained once, so leave out --folds.")
    refuse_engine(data, "Training")
    if isinstance(data, pl.LazyFrame):
        # Each run of a query may give its rows in another order, so it is run once.
        with reading("the table"):
            data = data.collect()
    table = open_table(data, sheet=sheet)
    target = table.find(column_name(target, "target"))
    options = Unmodelled(
        actual=target,
        costs=costs_of(locals()),
        positive=positive,
        classes=classes_of(classes),
        drop_missing=drop_missing,
        test=test,
        time=None if time is None else column_name(time, "time"),
        period=period,
    )
    ignore, keep = named_columns(ignore, "ignore"), named_columns(keep, "keep")
    raw = read_raw(table, options, ignore, keep, folds)
    cases, schema = raw.cases, raw.problem.schema
    by_row = row_costs(schema.costs, cases.classes, schema.positive, cases.actual, cases.X)
    unfitted, notices = candidates(
        learners(models, cases.X.height, library(data) == "pandas"),
        methods,
        by_row,
        positive=schema.positive,
        ignore=raw.reader.for_costs,
        random_state=seed,
    )
    notices += [*numbers_as_text(cases.X), *leaks(cases.X, cases.actual, raw.for_costs, seed)]
    fold = onward_folds(raw.problem, folds) if options.is_split else deal(cases.actual, folds, seed)
    held, complaints = cross_validate(unfitted, cases, fold, options.is_split)

    parts = {f"{model}+{method}": (model, method) for model in held for method in unfitted[model]}
    predictions = held_out(raw, target, fold, held, by_row)
    found: Findings = evaluate(
        predictions,
        time=time and period_column(raw, target),
        period=time and schema.codes["time"][0].period,
        actual=target,
        predicted=list(parts),
        costs=schema.costs,
        positive=schema.positive,
        classes=schema.classes,
        seed=seed,
    )
    found = described(found, raw.problem, fold) if options.is_split else found
    assert found.verdict and found.baseline and found.perfect and found.cases
    actions = np.column_stack([held[model].actions[method] for model, method in parts.values()])
    selection_bias = optimism(
        np.take_along_axis(by_row.own_costs[fold >= 0], actions, axis=1), seed
    )
    expected, best = after_selection(found, selection_bias), found.verdict.best
    sure_to_save = expected.saving_interval is not None and expected.saving_interval[0] > 0
    warnings = (
        *diagnostics.about_input(raw.problem),
        *(one for one in found.warnings if one.code in ("too_few_cases", "few_periods")),
        *notices,
        *complaints,
        *_about_winner(raw.problem, best, found.models[best]),
    )
    return Training(
        cases=found.cases,
        classes=found.classes,
        actions=found.actions,
        positive=found.positive,
        costs=found.costs,
        folds=int(fold.max()) + 1,
        split=found.split,
        periods=found.models[best].periods,
        features=tuple(raw.reader.features),
        left_out=raw.left_out,
        baseline=found.baseline,
        no_model=found.no_model,
        perfect=found.perfect,
        candidates=displayed(ranked_candidates(found, parts)),
        expected=expected,
        verdict=replace(
            found.verdict, beats_baseline=found.verdict.beats_baseline and sure_to_save
        ),
        warnings=displayed(warnings),
        _found=found,
        _predictions=with_left_out(predictions, table, raw, fold),
        _winner=unfitted[parts[best][0]][parts[best][1]],
        _cases=cases,
        _reader=raw.reader,
        _keywords={
            "target": target,
            "positive": found.positive,
            "classes": found.classes,
            "test": test,
            "time": time,
            "period": period,
            "ignore": ignore,
            "keep": keep,
            # Only the names of the caller's own classifiers, which may not pickle.
            "models": dict.fromkeys(held) if isinstance(models, Mapping) else list(held),
            "methods": list(dict.fromkeys(method for _, method in parts.values())),
            "folds": folds,
            "seed": seed,
            "drop_missing": drop_missing,
        },
        _inputs=(*table.paths, *paths_of(costs)),
    )


def _about_winner(problem: Problem, name: str, model: ModelResult) -> Iterator[Notice]:
    """Those of `evaluate`'s warnings that still matter for the cheapest of many."""
    for notice in diagnostics.about_model(problem, name, model):
        if notice.code == "loses_to_baseline":
            yield notice
        elif notice.code == "few_cases_dominate":
            yield Notice(
                notice.code,
                f"A few cases dominate the cost of {quote(name)}, so its interval may be too "
                "narrow. To see them, give the --predictions to evaluate --costliest 10.",
            )
