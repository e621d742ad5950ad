"""Lift and cost by depth as a table of text, for the terminal and the page alike."""

from functools import partial

from countcost.core.wording import amount, percent, ratio
from countcost.evaluation.lift_findings import LiftFindings
from countcost.report import figures
from countcost.report.grid import Grid


def lift_grid(found: LiftFindings) -> Grid:
    """One table for one model; for several, their lifts and costs side by side."""
    models, money = found.models, partial(figures.total, found)
    by_model = {
        name: [*model.rows, *([model.at_budget] if model.at_budget else [])]
        for name, model in models.items()
    }
    first = next(iter(by_model.values()))
    lead = [[percent(row.depth), amount(row.cases)] for row in first]
    if found.budget is not None:
        lead[-1][0] = f"budget, {lead[-1][0]}"
    if len(models) == 1:
        rows = [
            [*start, amount(r.positives), percent(r.gain), ratio(r.lift), money(r.total_cost)]
            for start, r in zip(lead, first, strict=True)
        ]
        return Grid("", ["depth", "cases", "positives", "gain", "lift", "cost"], rows)
    header = ["depth", "cases", *(f"{name}\n{x}" for name in models for x in ("lift", "cost"))]
    rows = [
        [*start, *(x for r in each for x in (ratio(r.lift), money(r.total_cost)))]
        for start, each in zip(lead, zip(*by_model.values(), strict=True), strict=True)
    ]
    best = (x for m in models.values() for x in (percent(m.best.depth), money(m.best.total_cost)))
    return Grid("", header, [*rows, ["best depth", "", *best]])
