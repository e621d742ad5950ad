"""Evaluate confusion matrices, which say nothing of which cases the models share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from countcost.core.costs import Costs, bind, constant_matrix, listed_classes
from countcost.core.errors import InputError, Notice, join_words, listing, quote
from countcost.core.labels import Names, find_classes, implied_positive, label_text, settle_classes
from countcost.core.types import Floats
from countcost.core.wording import amount
from countcost.evaluation import diagnostics
from countcost.evaluation.assess import assess
from countcost.evaluation.break_even import break_even
from countcost.evaluation.findings import Findings, ModelResult, Rival
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.verdict import verdict
from countcost.problem.given_costs import WrittenCosts, load_costs
from countcost.problem.options import Options
from countcost.problem.problem import resolve
from countcost.problem.schema import CaseSource
from countcost.tables.matrix_files.axes import share_a_label, unprefixed
from countcost.tables.matrix_files.count_files import Counts
from countcost.tables.table import Table, open_table

_UNNAMED = ("positive", "negative")


def assess_matrices(
    matrices: Mapping[str, Counts], options: Options, source_of: Callable[[Table], CaseSource]
) -> Findings:
    """Evaluate each matrix, and compare them unpaired if they have the same class totals.

    `source_of` puts a table on an engine.
    """
    inner = [matrix.without_margins() for matrix in matrices.values()]
    named = options.classes or _labels(inner)
    # Only costs that have no labels take these names.
    assumed = named or _numbered(max(max(m.counts.shape) for m in inner), options.positive)
    costs = load_costs(options.costs, assumed)
    listed = listed_classes(costs)
    if named and listed and not options.classes and len(listed) > len(named):
        # A crosstab has no row for a class that has no cases.
        named = None
    classes = named or listed or assumed
    stated = next((matrix.positive for matrix in inner if matrix.positive), None)
    # Only --fn and --fp turn on which class is positive.
    doubtful = costs and not listed and not options.classes and any(m.tool_order for m in inner)
    positive, notices = _positive(
        classes, stated if options.positive is None else options.positive, bool(doubtful)
    )
    if not options.classes and any(matrix.from_array for matrix in inner):
        notices = _array_order(classes, options.positive) or notices
    if (
        isinstance(options.costs, WrittenCosts)
        and options.costs.typed
        and named
        and not options.classes
    ):
        notices.append(_typed_order(classes, options.costs.rows))
    costs = bind(costs, classes, positive)
    constant_matrix(costs)
    options = replace(options, costs=costs, classes=classes, positive=positive)

    parts = []
    for (name, matrix), least in zip(matrices.items(), inner, strict=True):
        notices += matrix.notices
        if matrix.turned:
            message = (
                f"The matrix {quote(name)} has the predicted classes in rows, so it was turned."
            )
            notices.append(Notice("matrix_turned", message))
        cells = matrix.cut(*_size(matrix, least, costs))
        if cells.counts.shape != matrix.counts.shape:
            notices.append(_margins_dropped(name, matrix, cells))
        parts.append(_assess(name, cells, costs, options, source_of))
    models = {name: model for part in parts for name, model in part.models.items()}
    best = min(models, key=lambda name: models[name].mean_cost)
    notices += [notice for part in parts for notice in part.warnings]
    whole = replace(parts[0], models=models, warnings=tuple(dict.fromkeys(notices)))

    totals = np.array([model.confusion.counts.sum(axis=1) for model in models.values()])
    if not np.allclose(totals, totals[0], rtol=1e-12, atol=0):
        return replace(
            whole,
            cases=whole.cases if len({model.cases for model in models.values()}) == 1 else None,
            baseline=None,
            perfect=None,
            expected=None,
            verdict=None,
            break_even=None,
            warnings=(_different_totals(models, classes), *whole.warnings),
        )
    rivals: list[tuple[str, Rival, Estimate]] = [
        (name, "model", _unpaired(model, models[best], bool(options.prevalence)))
        for name, model in models.items()
        if name != best
    ]
    rivals.append(("baseline", "baseline", models[best]._workings.saving))
    sure = all(model.expected.interval for model in models.values())
    judged = verdict(best, rivals, models[best].cases, sure)
    warnings = (*whole.warnings, *diagnostics.about_models(models, best))
    return replace(
        whole,
        expected=models[best].expected,
        verdict=judged,
        break_even=break_even(models),
        warnings=warnings,
    )


def _unpaired(one: ModelResult, other: ModelResult, fixed_mix: bool) -> Estimate:
    """How much dearer one model is. The two share their classes, and nothing else is known."""
    (first, first_means), (second, second_means) = map(_within_classes, (one, other))
    gap = replace(first - second, mean=one.mean_cost - other.mean_cost)
    if fixed_mix:
        return gap
    cases = one.confusion.counts.sum(axis=1)
    between = cases @ (first_means - second_means - gap.mean) ** 2 / cases.sum() ** 2
    return replace(gap, variance=gap.variance + float(between))


def _within_classes(model: ModelResult) -> tuple[Estimate, Floats]:
    """The variance of a model's cost about each class's own mean, and those means."""
    counts, costs = model.confusion.counts, constant_matrix(model._workings.rule.costs)
    cases, weights = counts.sum(axis=1), model._charged.counts
    cases = np.where(cases > 0, cases, np.inf)
    means = (counts * costs).sum(axis=1) / cases
    scale = weights.sum(axis=1) / cases / weights.sum()
    influence = (costs - means[:, None]) * scale[:, None] * counts.any(axis=0)
    variance, third = (float(np.sum(counts * influence**power)) for power in (2, 3))
    return Estimate(
        0.0, variance, third, max(influence.max(), 0.0), min(influence.min(), 0.0)
    ), means


def _labels(matrices: Sequence[Counts]) -> tuple[str, ...] | None:
    """The classes of the first labelled matrix. A crosstab may hold just one of them."""
    first = next((matrix for matrix in matrices if matrix.classes), None)
    if first is None or first.classes is None:
        return None
    if len(first.classes) > 1:
        return first.classes
    return settle_classes([*first.classes, *(first.actions or ())])[0]


def _numbered(count: int, positive: object) -> tuple[str, ...]:
    """Names for the rows of bare counts. A positive class of 1 or yes implies a sorted pair."""
    if count != 2:
        return tuple(map(str, range(1, count + 1)))
    pair = () if positive is None else find_classes(settle_classes([label_text(positive)])[0])
    return pair if len(pair) == 2 else _UNNAMED


def _array_order(classes: tuple[str, ...], positive: object) -> list[Notice]:
    """A warning where an array's rows are not taken in the order that scikit-learn gives them."""
    if classes == _UNNAMED and positive is None:
        message = (
            "The first row is taken as the positive class, but scikit-learn puts it last. If the "
            "order is 0, 1, say so with --positive 1; if not, name the rows with --classes."
        )
        return [Notice("first_class_positive", message)]
    if classes in (_UNNAMED, find_classes(classes)):
        return []
    message = (
        f"The rows of bare counts are taken to be {listing(classes)}, in that order, but "
        "scikit-learn sorts the classes. Give the order of the rows with --classes."
    )
    return [Notice("class_order_assumed", message)]


def _typed_order(classes: Sequence[str], rows: str | None) -> Notice:
    return Notice(
        "class_order_assumed",
        f"The rows of the typed costs are taken to be the {rows or 'actual'} classes "
        f"{listing(classes)}, in the order of the counts. For another order, use --classes.",
    )


def _size(matrix: Counts, least: Counts, costs: Costs) -> tuple[int, int]:
    """How many rows and columns to keep. What seems a margin stays if it is a class or action."""

    def kept(axis: int, labels: Sequence[str] | None, known: Sequence[str]) -> int:
        whole = matrix.counts.shape[axis]
        needed = Names(known).find(labels[-1]) is not None if labels else whole <= len(known)
        return int(whole if needed else least.counts.shape[axis])

    return kept(0, matrix.classes, costs.classes), kept(1, matrix.actions, costs.actions)


def _margins_dropped(name: str, matrix: Counts, cells: Counts) -> Notice:
    sizes = zip(("row", "column"), matrix.counts.shape, cells.counts.shape, strict=True)
    margins = join_words(side for side, before, after in sizes if after < before)
    return Notice(
        "margins_dropped",
        f"The matrix {quote(name)} has totals in its last {margins}, so they are left out. "
        "If they are a class, list every class with --classes.",
    )


def _positive(
    classes: Sequence[str], given: object, doubtful: bool
) -> tuple[str | None, list[Notice]]:
    if given is not None:
        if classes == _UNNAMED and Names(classes).find(given) is None:
            raise InputError(
                f"Bare counts do not say which row is {quote(given)}. List the classes in the "
                "order of the rows with --classes (classes= in Python)."
            )
        return classes[Names(classes).index(given, "class")], []
    if len(classes) != 2:
        return None, []
    message = (
        f"The first class, {quote(classes[0])}, is taken as the positive one. "
        f"If you mean {quote(classes[1])}, say so with --positive."
    )
    implied = implied_positive(classes)
    surprising = implied == classes[1] or (doubtful and implied is None)
    return classes[0], [Notice("first_class_positive", message)] if surprising else []


def _assess(
    name: str,
    matrix: Counts,
    costs: Costs,
    options: Options,
    source_of: Callable[[Table], CaseSource],
) -> Findings:
    """Evaluate a matrix as a table that has a row for each cell."""
    rows, columns = matrix.classes or costs.classes, matrix.actions or costs.actions
    if not share_a_label(columns, costs.actions):
        # "Predicted ok" is the class ok, unless the costs have an action of that name.
        columns = tuple(unprefixed(rows, columns)[1][0])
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
    source = source_of(open_table(table))
    options = replace(options, actual=actual, models=(("predicted", name),))
    if (matrix.counts == np.floor(matrix.counts)).all():
        return assess(resolve(source, replace(options, count=cells)))
    message = f"The matrix {quote(name)} holds fractions, not counts, so it gets no intervals."
    problem = resolve(source, replace(options, weight=cells))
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
