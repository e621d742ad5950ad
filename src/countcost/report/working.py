"""The arithmetic behind an evaluation, with the numbers in it."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from countcost.core.costs import Costs, constant_matrix, is_constant
from countcost.core.money import money_of
from countcost.core.types import Floats
from countcost.core.wording import capital, class_name
from countcost.evaluation.findings import Findings, ModelResult
from countcost.metrics.confusion import Confusion
from countcost.report import figures, grid, sentences
from countcost.report.arithmetic import Term, line, minus, number, over, plus, times
from countcost.report.cost_grid import cost_grid
from countcost.report.grid import Grid
from countcost.report.terminal import paragraphs, table

# Past this many classes or actions, a sum is too long to check by eye.
_MOST_WRITTEN = 12
# In a larger matrix, the cells that add nothing are left out of the total.
_MOST_CELLS = 9


def working_of(found: Findings) -> str:
    """What the models share, and then each model's own figures, the cheapest first."""
    models, is_small = grid.ordered(found), _is_small(found)
    first = next(iter(models.values()))
    opening = "Working, on the cases given."
    if any(model.rule == "tuned" for model in models.values()):
        opening += " The estimates above are for new cases, so they can differ."
    if not is_small:
        opening += f" Past {_MOST_WRITTEN} classes or actions, the long sums are not written out."
    blocks = [paragraphs([opening]), table(cost_grid(found.costs)) if is_small else ""]
    if found.baseline is not None:
        blocks.append(_baseline(found, first, "The baseline"))
    for name, model in models.items():
        blocks += _matrices(found, name, model) if is_small else ()
        if found.baseline is None:
            blocks.append(_baseline(found, model, f"The baseline on the cases of {name}"))
        blocks.append(section(f"What {name} {money_of(found.costs).costs}", _total(found, model)))
        blocks += _metrics(name, model._charged, is_small)
    rule = first._workings.rule
    blocks.append(implied_threshold(found.costs, rule.positive, rule.flagging))
    return "\n\n".join(filter(None, blocks))


def section(title: str, lines: Iterable[str], note: str | None = None) -> str:
    """Some lines of arithmetic under a title."""
    return "\n".join(filter(None, [paragraphs([title]), *lines, paragraphs([note])]))


def implied_threshold(costs: Costs, positive: int | None, flagging: int | None) -> str:
    """The probability at which two actions break even. Other problems have no such section."""
    if positive is None or flagging is None:
        return ""
    title = "The implied threshold"
    if not is_constant(costs):
        return section(title, [], "Each case has its own costs, and so its own threshold.")
    money, matrix = money_of(costs), constant_matrix(costs)
    shown, lines, losses = money.shown(matrix), [], []
    for error, k, wrong in (
        ("positive", 1 - positive, flagging),
        ("negative", positive, 1 - flagging),
    ):
        pair = (shown[k, wrong], shown[k, 1 - wrong])[:: money.sign]
        lines.append(line(f"Lost by a false {error}, against the right action", minus(*pair)))
        losses.append(float(matrix[k, wrong] - matrix[k, 1 - wrong]))
    if min(losses) < 0 or not any(losses):
        return section(title, lines, "There is none, since an error here is no loss.")
    lines.append(line("Threshold", over(losses[0], plus(losses))))
    flag = sentences.instruction(costs, flagging, "a case")
    note = (
        f"{capital(flag)} when its probability of being "
        f"{class_name(costs.classes[positive])} is at least this. A model's score can stand for "
        "that probability only if it is calibrated."
    )
    return section(title, lines, note)


def _is_small(found: Findings) -> bool:
    return max(len(found.classes), len(found.actions)) <= _MOST_WRITTEN


def _baseline(found: Findings, model: ModelResult, title: str) -> str:
    costs, money = found.costs, money_of(found.costs)
    total = money.shown(figures.settled(found, model.baseline.total_cost))
    is_limited = found.capacity or model.forced or found._baseline_shares
    if is_limited or not is_constant(costs) or not _is_small(found):
        how = "within the requirements" if found._baseline_shares else "summed case by case"
        how = "within the capacity" if found.capacity else how
        whom = sentences.for_everyone(costs, model.baseline.action)
        whom = sentences.baseline(found) if found.baseline else whom
        return section(f"{title} is {whom}", [line(f"Its {money.noun}, {how}", total)])
    cases, entries = model._charged.counts.sum(axis=1), money.shown(constant_matrix(costs))
    lines = [
        line(capital(sentences.instruction(costs, a, "everyone")), plus(map(times, cases, column)))
        for a, column in enumerate(entries.T)
    ]
    best = sentences.instruction(costs, costs.actions.index(model.baseline.action), "everyone")
    title += ", at the prevalence given" if found.prevalence else ""
    return section(title, lines, f"The {money.cheapest} of these is the baseline: {best}.")


def _matrices(found: Findings, name: str, model: ModelResult) -> Iterator[str]:
    counts = model.confusion.counts
    is_weighted = not math.isclose(counts.sum(), model.cases)
    yield _with_margins(f"{'Weights' if is_weighted else 'Cases'} under {name}", found, counts)
    if model.adjusted_confusion is not None and found.prevalence:
        lines = [
            line(
                f"Weight of {class_name(label)}",
                over(times(found.prevalence[label], counts.sum()), cases),
            )
            for label, cases in zip(found.classes, counts.sum(axis=1), strict=True)
            if cases
        ]
        yield section("Each row is multiplied by a weight, to reach the prevalence given", lines)
        yield _with_margins("At that prevalence", found, model.adjusted_confusion.counts)


def _with_margins(title: str, found: Findings, counts: Floats) -> str:
    cells = np.column_stack([counts, counts.sum(axis=1)])
    cells = np.vstack([cells, cells.sum(axis=0)])
    across = "predicted" if found.actions == found.classes else "action"
    rows = [
        [label, *map(number, row)]
        for label, row in zip([*found.classes, "total"], cells.tolist(), strict=True)
    ]
    return table(Grid(title, [f"actual \\ {across}", *found.actions, "total"], rows))


def _total(found: Findings, model: ModelResult) -> Iterator[str]:
    money, counts = money_of(found.costs), model._charged.counts
    total, baseline = (
        money.shown(figures.settled(found, one.total_cost)) for one in (model, model.baseline)
    )
    label, terms = f"Total {money.noun}", list[Term | float]([total])
    if _is_small(found):
        cells = money.shown(figures.cell_costs(found, model)).ravel()
        if is_constant(found.costs):
            entries = money.shown(constant_matrix(found.costs)).ravel()
            terms = list(map(times, counts.ravel(), entries))
        else:
            label, terms = f"{label}, from each cell's sum over its cases", list(cells)
        if counts.size > _MOST_CELLS:
            terms = [term for term, cell in zip(terms, cells, strict=True) if cell]
    yield line(label, plus(terms))
    yield line("Per case", over(total, counts.sum()))
    saving = minus(*(baseline, total)[:: money.sign])
    yield line(f"{capital(money.saving)} against the baseline", saving)


def _metrics(name: str, confusion: Confusion, is_small: bool) -> Iterator[str]:
    if confusion._columns is None:
        yield paragraphs([f"{name} has no kappa or rates, since its actions are not the classes."])
        return
    counts = confusion.counts.take(confusion._columns, axis=1)
    actual, predicted, cases = counts.sum(axis=1), counts.sum(axis=0), counts.sum()
    diagonal = confusion.random_counts.take(confusion._columns, axis=1).diagonal()
    correct, random = counts.trace(), diagonal.sum()
    lines = [
        line("Correct", plus(counts.diagonal()) if is_small else correct),
        line("Accuracy", over(correct, cases)),
    ]
    for k, label in enumerate(confusion.classes if is_small else ()):
        lines.append(
            line(
                f"Correct by chance, {class_name(label)}",
                over(times(actual[k], predicted[k]), cases),
            )
        )
    lines.append(line("Correct by chance", plus(diagonal) if is_small else random))
    lines.append(line("Kappa", over(minus(correct, random), minus(cases, random))))
    yield section(f"{name} against a random predictor with the same totals", lines)
    if confusion.positive is not None:
        title = f"The rates of {name}"
        if confusion.positive != "positive":
            title += f", with {class_name(confusion.positive)} as the positive class"
        yield section(title, _rates(counts, np.array(confusion.classes) == confusion.positive))
    if len(counts) > 2 and is_small:
        yield section(
            f"The rates of {name}, by class",
            (
                line(f"{rate} of {class_name(label)}", over(counts[k, k], totals[k]))
                for rate, totals in (("Recall", actual), ("Precision", predicted))
                for k, label in enumerate(confusion.classes)
            ),
        )


def _rates(counts: Floats, is_positive: NDArray[np.bool_]) -> Iterator[str]:
    sides = (is_positive, ~is_positive)
    tp, fn, fp, tn = (counts[rows][:, columns].sum() for rows in sides for columns in sides)
    yield f"  TP {number(tp)}; FN {number(fn)}; FP {number(fp)}; TN {number(tn)}"
    for label, top, other in (
        ("Recall (sensitivity), TP / (TP + FN)", tp, fn),
        ("Specificity, TN / (TN + FP)", tn, fp),
        ("False positive rate, FP / (FP + TN)", fp, tn),
        ("Precision, TP / (TP + FP)", tp, fp),
        ("NPV, TN / (TN + FN)", tn, fn),
    ):
        yield line(label, over(top, plus([top, other])))
    yield line("F1, 2 TP / (2 TP + FP + FN)", over(times(2, tp), plus([times(2, tp), fp, fn])))
