"""Evaluate confusion matrices, which say nothing of which cases the models share."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from countcost.core.costs import Costs, bind, constant_matrix, listed_classes
from countcost.core.errors import InputError, Notice, join_words, listing, quote
from countcost.core.labels import Names, implied_positive
from countcost.core.types import Floats
from countcost.core.wording import amount
from countcost.evaluation import diagnostics
from countcost.evaluation.assess import assess
from countcost.evaluation.break_even import break_even
from countcost.evaluation.intervals import Spread
from countcost.evaluation.results import Findings, ModelResult, Rival
from countcost.evaluation.verdict import verdict
from countcost.tables.count_files import Counts
from countcost.tables.layout import load_costs
from countcost.tables.loading import WholeTable
from countcost.tables.options import Options
from countcost.tables.problem import resolve
from countcost.tables.table import open_table


def assess_matrices(matrices: Mapping[str, Counts], options: Options) -> Findings:
    """Evaluate each matrix, and compare them unpaired if they have the same class totals."""
    first = next(iter(matrices.values()))
    named = options.classes or next((m.classes for m in matrices.values() if m.classes), None)
    given = options.costs
    if named is None and isinstance(given, str | os.PathLike) and str(given).endswith(".cost"):
        named = _numbered(len(first.counts))
    costs = load_costs(given, named)
    classes = named or listed_classes(costs) or _numbered(len(first.counts))
    positive, notices = _positive(classes, options.positive)
    costs = bind(costs, classes, positive)
    constant_matrix(costs)
    options = replace(options, costs=costs, classes=classes, positive=positive)

    parts = [_assess(name, counts, costs, options) for name, counts in matrices.items()]
    models = {name: model for part in parts for name, model in part.models.items()}
    best = min(models, key=lambda name: models[name].mean_cost)
    notices += [notice for part in parts for notice in part.warnings]
    notices += diagnostics.about_models(models, best)
    whole = replace(parts[0], models=models, warnings=tuple(dict.fromkeys(notices)))

    totals = np.array([model.confusion.counts.sum(axis=1) for model in models.values()])
    if not np.allclose(totals, totals[0], rtol=1e-12, atol=0):
        return replace(
            whole,
            cases=whole.cases if len({model.cases for model in models.values()}) == 1 else None,
            baseline=None,
            perfect=None,
            verdict=None,
            break_even=None,
            warnings=(_different_totals(models, classes), *whole.warnings),
        )
    rivals: list[tuple[str, Rival, Spread]] = [
        (name, "model", _unpaired(model, models[best], bool(options.prevalence)))
        for name, model in models.items()
        if name != best
    ]
    rivals.append(("baseline", "baseline", models[best]._workings.saving))
    sure = all(model.expected.interval for model in models.values())
    judged = verdict(best, rivals, models[best].cases, sure)
    return replace(whole, verdict=judged, break_even=break_even(models))


def _unpaired(one: ModelResult, other: ModelResult, fixed_mix: bool) -> Spread:
    """How much dearer one model is. The two share their classes, and nothing else is known."""
    (first, first_means), (second, second_means) = map(_within_classes, (one, other))
    gap = replace(first - second, mean=one.mean_cost - other.mean_cost)
    if fixed_mix:
        return gap
    cases = one.confusion.counts.sum(axis=1)
    between = cases @ (first_means - second_means - gap.mean) ** 2 / cases.sum() ** 2
    return replace(gap, variance=gap.variance + float(between))


def _within_classes(model: ModelResult) -> tuple[Spread, Floats]:
    """The spread of a model's cost about each class's own mean, and those means."""
    counts, costs = model.confusion.counts, constant_matrix(model._workings.plan.costs)
    cases, weights = counts.sum(axis=1), model._charged.counts
    cases = np.where(cases > 0, cases, np.inf)
    means = (counts * costs).sum(axis=1) / cases
    scale = weights.sum(axis=1) / cases / weights.sum()
    pull = (costs - means[:, None]) * scale[:, None] * counts.any(axis=0)
    variance, third = (float(np.sum(counts * pull**power)) for power in (2, 3))
    return Spread(0.0, variance, third, max(pull.max(), 0.0), min(pull.min(), 0.0)), means


def _numbered(count: int) -> tuple[str, ...]:
    return ("positive", "negative") if count == 2 else tuple(map(str, range(1, count + 1)))


def _positive(classes: Sequence[str], given: object) -> tuple[str | None, list[Notice]]:
    if given is not None:
        return classes[Names(classes).index(given, "class")], []
    if len(classes) != 2:
        return None, []
    message = (
        f"The first class, {quote(classes[0])}, is taken as the positive one. "
        f"If you mean {quote(classes[1])}, say so with --positive."
    )
    surprising = implied_positive(classes) == classes[1]
    return classes[0], [Notice("first_class_positive", message)] if surprising else []


def _assess(name: str, matrix: Counts, costs: Costs, options: Options) -> Findings:
    """Evaluate a matrix as a table that has a row for each cell."""
    rows, columns = matrix.classes or costs.classes, matrix.actions or costs.actions
    if matrix.counts.shape != (len(rows), len(columns)):
        raise InputError(
            f"The matrix {quote(name)} has {matrix.counts.shape[0]} rows and "
            f"{matrix.counts.shape[1]} columns, but needs a row for each of {listing(rows)} and "
            f"a column for each of {listing(columns)}. Check it, the costs and --classes."
        )
    if not matrix.counts.any():
        raise InputError(f"The matrix {quote(name)} holds no cases. Check its counts.")
    actual, cells = f"rows of {name}", f"cells of {name}"
    table = {
        actual: np.repeat(np.array(rows, dtype=object), len(columns)),
        name: np.tile(np.array(columns, dtype=object), len(rows)),
        cells: matrix.counts.ravel(),
    }
    options = replace(options, actual=actual, models=(("predicted", name),))
    if (matrix.counts == np.floor(matrix.counts)).all():
        return assess(resolve(WholeTable(open_table(table)), replace(options, count=cells)))
    message = f"The matrix {quote(name)} holds fractions, not counts, so it gets no intervals."
    problem = resolve(WholeTable(open_table(table)), replace(options, weight=cells))
    found = assess(problem, unsure=[Notice("fractional_counts", message)])
    model = replace(found.models[name], cases=problem.total_weight)
    return replace(found, cases=model.cases, models={name: model})


def _different_totals(models: Mapping[str, ModelResult], classes: Sequence[str]) -> Notice:
    totals = {name: model.confusion.counts.sum(axis=1) for name, model in models.items()}
    k = int(np.ptp(np.array(list(totals.values())), axis=0).argmax())
    counts = join_words(f"{amount(total[k])} in {quote(name)}" for name, total in totals.items())
    return Notice(
        "different_class_totals",
        f"The matrices have different class totals ({quote(classes[k])} has {counts}), so the "
        "models were not tested on the same cases, and their costs cannot be compared.",
    )
