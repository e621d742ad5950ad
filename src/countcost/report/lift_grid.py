"""Lift and cost by depth as a table of text, for the terminal and the page alike."""

import math
from functools import partial

from countcost.core.money import money_of
from countcost.core.wording import amount, percent, ratio
from countcost.evaluation.lift_findings import LiftFindings, LiftRow
from countcost.report import figures
from countcost.report.grid import Grid


def lift_grid(found: LiftFindings) -> Grid:
    """One table for one model; for several, their lifts and costs side by side.

    The best depth and the budget's end are rows like the others, in their places.
    """
    models, shown, noun = found.models, partial(figures.outcome, found), money_of(found.costs).noun
    places = _places(found)
    lead = [[label, amount(each[0].cases)] for label, each in places]
    note = "Gain is the share of all positives reached. " if len(models) == 1 else ""
    note += "The table is of these cases, in hindsight."
    if len(models) == 1:
        rows = [
            [*start, amount(r.positives), percent(r.gain), ratio(r.lift), shown(r.total_cost)]
            for start, (_, (r,)) in zip(lead, places, strict=True)
        ]
        return Grid("", ["depth", "cases", "positives", "gain", "lift", noun], rows, note)
    header = ["depth", "cases", *(f"{name}\n{x}" for name in models for x in ("lift", noun))]
    rows = [
        [*start, *(x for r in each for x in (ratio(r.lift), shown(r.total_cost)))]
        for start, (_, each) in zip(lead, places, strict=True)
    ]
    best = (x for m in models.values() for x in (percent(m.best.depth), shown(m.best.total_cost)))
    return Grid("", header, [*rows, ["each one's best", "", *best]], note)


def _places(found: LiftFindings) -> list[tuple[str, tuple[LiftRow, ...]]]:
    """In order of depth, each row's label and every model's figures there."""
    models = found.models.values()
    places: list[tuple[tuple[LiftRow, ...], list[str]]] = [
        (each, []) for each in zip(*(model.rows for model in models), strict=True)
    ]

    def mark(each: tuple[LiftRow, ...], word: str) -> None:
        for rows, words in places:
            if math.isclose(rows[0].cases, each[0].cases):
                words.append(word)
                return
        places.append((each, [word]))

    if found.models[found._cheapest].best.cases:
        mark(tuple(model._at_best for model in models), "best")
    if ends := tuple(model.at_budget for model in models if model.at_budget):
        mark(ends, "budget")
        for rows, words in places:
            if rows[0].cases > ends[0].cases and not words:
                words.append("over budget")
    places.sort(key=lambda place: place[0][0].cases)
    return [(", ".join([percent(rows[0].depth), *words]), rows) for rows, words in places]
