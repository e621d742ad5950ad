"""Findings as tables of text, for the terminal and the page alike."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from countcost.core.costs import Costs
from countcost.core.types import Floats
from countcost.core.wording import amount, exact, ratio
from countcost.evaluation.findings import Findings, ModelResult
from countcost.metrics.confusion import Confusion
from countcost.report import figures, metric_grids, switches
from countcost.report.figures import PER
from countcost.report.grid import Grid, ordered

MOST_CLASSES_SHOWN = 30


def summary(found: Findings) -> Grid:
    """Each model's costs, beside the baselines."""
    models = ordered(found)

    def metric(name: str) -> Callable[[ModelResult], str]:
        return lambda m: ratio(m.metrics[name]) if name in m.metrics else ""

    total = "cost at the\nprevalence" if found.prevalence else "cost on\nthese cases"
    capped = "cut at\ncapacity"
    expected, hindsight = f"cost per {PER:,} new\ncases (95% interval)", "best cut in\nhindsight"
    money, (by_name, marks) = partial(figures.total, found), figures.expected_costs(found)
    new_cases = {models[name]: str(shown) for name, shown in by_name.items()}

    def threshold(model: ModelResult) -> str:
        rule, ranking = model._workings.rule, model._workings.ranking
        return "" if model.threshold is None else figures.policy_threshold(rule, ranking)

    def cut(model: ModelResult) -> str:
        use = model.capacity
        return "" if use is None or use.cut is None else exact(use.cut)

    cells: dict[str, Callable[[ModelResult], str]] = {
        "threshold": threshold,
        capped: cut,
        total: lambda m: money(m.total_cost),
        "its own\nbaseline": lambda m: "" if found.baseline else money(m.baseline.total_cost),
        "saving": lambda m: money(m.saving),
        expected: lambda m: new_cases[m],
        hindsight: lambda m: money(m.hindsight.total_cost) if m.hindsight else "",
        "accuracy": metric("accuracy"),
        "kappa": metric("kappa"),
        "AUC": metric("auc"),
    }
    cells = {title: cell for title, cell in cells.items() if any(map(cell, models.values()))}
    rows = [[name, *(cell(model) for cell in cells.values())] for name, model in models.items()]
    for key, mark in marks.items():
        known = {total: money(getattr(found, key).total_cost), expected: str(mark)}
        rows.append([f"({key.replace('_', ' ')})", *(known.get(title, "") for title in cells)])
    header = ["model", *cells]
    spare = ("kappa", "saving", "AUC", "accuracy", hindsight, "threshold", capped)
    return Grid("Costs", header, rows, spare=[header.index(t) for t in spare if t in cells])


def matrix(
    title: str, like: Confusion | Costs, values: Floats | Sequence[Sequence[object]]
) -> Grid:
    """Any figure by class and action."""
    rows = [
        [label, *(amount(value) if isinstance(value, float) else str(value) for value in row)]
        for label, row in zip(like.classes, values, strict=True)
    ]
    return Grid(title, ["actual \\ action", *like.actions], rows)


def confusion(name: str, model: ModelResult) -> Grid:
    """A model's counts."""
    return matrix(f"Cases under {name}", model.confusion, model.confusion.counts)


def charged(name: str, model: ModelResult) -> Grid:
    """The counts that the costs were charged on."""
    if adjusted := model.adjusted_confusion:
        return matrix(f"Cases under {name}, at the prevalence given", adjusted, adjusted.counts)
    return confusion(name, model)


def details(found: Findings, seed: int = 0) -> Iterator[Grid]:
    """Every table that applies, beyond the summary and those that an option asks for."""
    models, small = ordered(found), len(found.classes) <= MOST_CLASSES_SHOWN
    if small:
        yield matrix("What one case costs", found.costs, found.costs.entries)
    for name, model in models.items() if small else ():
        yield confusion(name, model)
        if model.adjusted_confusion:
            yield charged(name, model)
        where = ", at the prevalence given" if model.adjusted_confusion else ""
        cell_costs = figures.cell_costs(found, model)
        yield matrix(f"Cost by cell under {name}{where}", model.confusion, cell_costs)
        if "kappa" in model.metrics and len(models) == 1:
            counts = model._charged
            yield matrix("A random predictor with the same totals", counts, counts.random_counts)
    yield metric_grids.metrics_grid(models)
    for name, model in models.items():
        if model.per_class and (len(found.classes) > 2 or found.positive is None):
            yield metric_grids.per_class_grid(name, model.per_class)
    yield from _hindsight(found)
    yield from _comparisons(found)
    yield from _break_even(found)
    yield from metric_grids.curve_grids(found, seed)
    yield from _miscalibration(found)


def _hindsight(found: Findings) -> Iterator[Grid]:
    rows = [
        [
            name,
            figures.threshold(model.hindsight.threshold, model._workings.ranking),
            figures.total(found, model.hindsight.total_cost),
        ]
        for name, model in ordered(found).items()
        if model.hindsight
    ]
    if rows:
        note = "These thresholds were chosen on the cases they are charged on, so they flatter."
        yield Grid(
            "Best single threshold, in hindsight", ["model", "threshold", "cost"], rows, note
        )


def _comparisons(found: Findings) -> Iterator[Grid]:
    if found.verdict is not None:
        rows = [
            [
                c.against if c.kind == "model" else f"({c.kind.replace('_', ' ')})",
                str(figures.saving(found, c.mean_saving, c.interval)),
                "yes" if c.is_clear else "no",
                amount(c.cases_to_settle) if c.cases_to_settle else "",
            ]
            for c in found.verdict.comparisons
        ]
        header = ["against", f"saving per {PER:,} cases", "clear", "cases to settle"]
        if not any(row[-1] for row in rows):
            header, rows = header[:-1], [row[:-1] for row in rows]
        note = "The intervals hold together at 95%, allowing for every pair."
        yield Grid(f"What {found.verdict.best} saves", header, rows, note)
    if found.auc_tests:
        rows = [
            [" - ".join(test.models), ratio(test.difference), _p_value(test.p_value)]
            for test in found.auc_tests
        ]
        yield Grid("Differences in AUC (DeLong's test)", ["models", "difference", "p"], rows)


def _p_value(p: float) -> str:
    # The normal approximation says little so far out, and underflows to 0.
    return "< 0.0001" if p < 1e-4 else amount(p, 2)


def _break_even(found: Findings) -> Iterator[Grid]:
    if found.break_even is None:
        return
    by_ratio, by_share = found.break_even.cost_ratio, found.break_even.prevalence
    pairs = zip(by_ratio.ranges, by_share.ranges, strict=True)
    ratios, shares = switches.marks(by_ratio), switches.marks(by_share, as_percent=True)
    rows = [
        [
            switches.cheapest_in(found, costs),
            f"{ratios[costs.low]} "
            + ("up" if math.isinf(costs.high) else f"to {ratios[costs.high]}"),
            f"{shares[mix.low]} to {shares[mix.high]}",
        ]
        for costs, mix in pairs
    ]
    note = (
        "The cost ratio is what a miss loses over what a false alarm loses. Each column holds the "
        "other at its given value. Scores are at their best thresholds unless one was fixed."
    )
    yield Grid("Cheapest on these cases", ["choice", "cost ratio", "prevalence"], rows, note)


def _miscalibration(found: Findings) -> Iterator[Grid]:
    rows = [
        [
            name,
            figures.total(found, loss.total_cost),
            str(figures.saving(found, loss.mean_cost, loss.interval)),
        ]
        for name, model in ordered(found).items()
        if (loss := model.miscalibration)
    ]
    if rows:
        note = "What taking the scores as true probabilities costs, against learning from the file."
        header = ["model", "on these cases", f"per {PER:,} cases"]
        yield Grid("Cost of miscalibration", header, rows, note)


def breakdowns(found: Findings) -> Iterator[Grid]:
    """The segments and the costliest cases, where they were asked for."""
    money = partial(figures.total, found)
    for name, model in ordered(found).items():
        if model.segments:
            rows = [
                [
                    s.segment,
                    amount(s.cases),
                    money(s.total_cost),
                    amount(s.mean_cost if figures.settled(found, s.total_cost) else 0),
                    money(s.saving),
                ]
                for s in model.segments
            ]
            header = ["segment", "cases", "cost", "cost per case", "saving"]
            yield Grid(f"Cost by segment under {name}", header, rows)
        if model.costliest:
            files = {"".join(case.place.rpartition(", ")[:2]) for case in model.costliest}
            file = files.pop() if len(files) == 1 else ""
            rows = [
                [
                    c.place.removeprefix(file),
                    c.actual,
                    c.action,
                    amount(c.cost),
                    amount(c.excess_cost),
                ]
                for c in model.costliest
            ]
            header = ["case", "actual", "action", "cost", "above its best"]
            yield Grid(f"Costliest cases under {name}", header, rows)
