"""Findings as tables of text, for the terminal and the page alike."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from countcost.core.costs import Costs
from countcost.core.money import money_of
from countcost.core.types import Floats
from countcost.core.wording import amount, ratio, typed_share
from countcost.evaluation.findings import Findings, ModelResult
from countcost.metrics.confusion import Confusion
from countcost.report import (
    figures,
    incumbent_text,
    limit_text,
    metric_grids,
    missing_text,
    requirement_text,
    segment_grids,
    split_text,
    switches,
)
from countcost.report.figures import PER
from countcost.report.grid import MOST_NAMED, Grid, ordered, saving_heading

MOST_CLASSES_SHOWN = 30


def summary(found: Findings) -> Grid:
    """Each model's costs, beside the incumbent's and the baselines'."""
    models, words = ordered(found), money_of(found.costs)

    def metric(name: str) -> Callable[[ModelResult], str]:
        return lambda m: ratio(m.metrics[name]) if name in m.metrics else ""

    total = words.noun + (" at the\nprevalence" if found.prevalence else " on\nthese cases")
    if missing_text.are_estimates(found):
        total = f"estimated {total}"
    capped, hindsight = "cut at\ncapacity", f"{words.noun} in\nhindsight"
    expected = f"{words.noun} per {PER:,} new\ncases (95% interval)"
    money, (by_name, marks) = partial(figures.outcome, found), figures.expected_costs(found)
    new_cases = {models[name]: str(shown) for name, shown in by_name.items()}

    def threshold(model: ModelResult) -> str:
        if model.threshold is None:
            return ""
        if math.isinf(model.threshold):
            return figures.model_threshold(model, model.threshold)
        return figures.policy_threshold(model._workings.rule, model._workings.ranking)

    def cut(model: ModelResult) -> str:
        use = model.capacity
        return "" if use is None or use.cut is None else figures.model_threshold(model, use.cut)

    cells: dict[str, Callable[[ModelResult], str]] = {
        "threshold": threshold,
        capped: cut,
        total: lambda m: money(m.total_cost),
        "its own\nbaseline": lambda m: "" if found.baseline else money(m.baseline.total_cost),
        saving_heading(found): lambda m: figures.total(found, m.saving),
        expected: lambda m: new_cases[m],
        hindsight: lambda m: money(m.hindsight.total_cost) if m.hindsight else "",
        "accuracy": metric("accuracy"),
        "kappa": metric("kappa"),
        "AUC": metric("auc"),
    }
    cells = {title: cell for title, cell in cells.items() if any(map(cell, models.values()))}
    rows = [[name, *(cell(model) for cell in cells.values())] for name, model in models.items()]
    if found.incumbent is not None:
        marks = {"incumbent": figures.incumbent_cost(found)[1], **marks}
    for key, mark in marks.items():
        known = {total: money(getattr(found, key).total_cost), expected: str(mark)}
        rows.append([f"({key.replace('_', ' ')})", *(known.get(title, "") for title in cells)])
    header = ["model", *cells]
    spare = ("kappa", saving_heading(found), "AUC", "accuracy", hindsight, "threshold", capped)
    title = "Profit" if words.is_profit else "Costs"
    note = requirement_text.unbound_rows(found)
    return Grid(title, header, rows, note, [header.index(t) for t in spare if t in cells])


def matrix(
    title: str, like: Confusion | Costs, values: Floats | Sequence[Sequence[object]]
) -> Grid:
    """Any figure by class and action."""
    rows = [
        [label, *(amount(value) if isinstance(value, float) else str(value) for value in row)]
        for label, row in zip(like.classes, values, strict=True)
    ]
    return Grid(title, ["actual \\ action", *like.actions], rows)


def entries(costs: Costs) -> Grid:
    """The costs, or the gains, as they were given."""
    money = money_of(costs)
    given = [[money.entry(entry) for entry in row] for row in costs.entries]
    return matrix(f"What one case {money.costs}", costs, given)


def confusion(name: str, model: ModelResult) -> Grid:
    """A model's counts."""
    return matrix(f"Cases under {name}", model.confusion, model.confusion.counts)


def charged(name: str, model: ModelResult) -> Grid:
    """The counts that the costs were charged on."""
    if adjusted := model.adjusted_confusion:
        return matrix(f"Cases under {name}, at the prevalence given", adjusted, adjusted.counts)
    return confusion(name, model)


def leading(found: Findings, threshold_probability: float | str | None) -> Iterator[Grid]:
    """The tables that a threshold probability, as it was typed, brings without `--details`."""
    if threshold_probability is not None:
        yield from metric_grids.leading(found, typed_share(threshold_probability))


def details(found: Findings, seed: int = 0) -> Iterator[Grid]:
    """Every table that applies, beyond the summary and those that an option asks for."""
    models, small = ordered(found), len(found.classes) <= MOST_CLASSES_SHOWN
    money = money_of(found.costs)
    yield from requirement_text.grids(found, every_model=True)
    if small:
        yield entries(found.costs)
    for name, model in models.items() if small else ():
        yield confusion(name, model)
        if model.adjusted_confusion:
            yield charged(name, model)
        where = ", at the prevalence given" if model.adjusted_confusion else ""
        title = f"{money.noun.capitalize()} by cell under {name}{where}"
        yield matrix(title, model.confusion, money.shown(figures.cell_costs(found, model)))
        if "kappa" in model.metrics and len(models) == 1:
            counts = model._charged
            yield matrix("A random predictor with the same totals", counts, counts.random_counts)
    yield metric_grids.metrics_grid(models, money_of(found.costs))
    for name, model in models.items():
        if model.per_class and (len(found.classes) > 2 or found.positive is None):
            yield metric_grids.per_class_grid(name, model.per_class)
    yield from limit_text.frozen_grids(found)
    yield from _hindsight(found)
    yield from _comparisons(found)
    yield from _break_even(found)
    yield from metric_grids.curve_grids(found, seed)
    yield from _miscalibration(found)


def _hindsight(found: Findings) -> Iterator[Grid]:
    rows = [
        [
            name,
            figures.model_threshold(model, model.hindsight.threshold),
            figures.outcome(found, model.hindsight.total_cost),
        ]
        for name, model in ordered(found).items()
        if model.hindsight
    ]
    if rows:
        note = "These thresholds were chosen to suit these cases. New cases will tend to do worse."
        header = ["model", "threshold", money_of(found.costs).noun]
        yield Grid("Best single threshold, in hindsight", header, rows, note)


def _comparisons(found: Findings) -> Iterator[Grid]:
    money = money_of(found.costs)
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
        header = [
            "against",
            f"{money.saving} per {PER:,} cases",
            "clear",
            "cases to settle\n(order of)",
        ]
        if not any(row[-1] for row in rows):
            header, rows = header[:-1], [row[:-1] for row in rows]
        note = "The intervals are widened so that all of them hold at once, 95% of the time."
        yield Grid(f"What {found.verdict.best} {money.saves}", header, rows, note)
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
    title = f"{money_of(found.costs).cheapest.capitalize()} on these cases"
    yield Grid(title, ["choice", "cost ratio", "prevalence"], rows, note)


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
        note = "What is lost by taking the scores as true probabilities, and not calibrating them."
        header = ["model", "on these cases", f"per {PER:,} cases"]
        lost = "Profit lost to" if money_of(found.costs).is_profit else "Cost of"
        yield Grid(f"{lost} miscalibration", header, rows, note)


def breakdowns(found: Findings, details: bool = True) -> Iterator[Grid]:
    """The segments and the costliest cases, where they were asked for."""
    yield from incumbent_text.grids(found)
    yield from split_text.period_grids(found)
    money = money_of(found.costs)
    most = len(found.models) if details else MOST_NAMED
    for place, (name, model) in enumerate(ordered(found).items(), start=1):
        segments = list(segment_grids.grids(found, name, details)) if place <= most else []
        if segments and place == most < len(found.models):
            note = f"{segments[-1].note} --details gives the other models' segments too."
            segments[-1] = replace(segments[-1], note=note.strip())
        yield from segments
        if model.costliest:
            files = {"".join(case.place.rpartition(", ")[:2]) for case in model.costliest}
            file = files.pop() if len(files) == 1 else ""
            rows = [
                [
                    c.place.removeprefix(file),
                    c.actual,
                    c.action,
                    amount(money.shown(c.cost)),
                    amount(c.excess_cost),
                ]
                for c in model.costliest
            ]
            lost = f"{'below' if money.is_profit else 'above'} its\nbest action"
            title = "Cases that lost most" if money.is_profit else "Costliest cases"
            yield Grid(
                f"{title} under {name}", ["case", "actual", "action", money.noun, lost], rows
            )
