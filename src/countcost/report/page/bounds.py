"""The page, where missing outcomes leave only bounds."""

from collections.abc import Sequence

from countcost.core.money import money_of
from countcost.core.wording import amount, capital, percent
from countcost.evaluation.findings import Findings
from countcost.report import bounds_text, sentences
from countcost.report.bounds_text import WHATEVER
from countcost.report.charts.subjects import Subject
from countcost.report.page.answer import Answer, Tile
from countcost.report.page.rendering import filled, filled_fragment, pictures_of

_HOW_TO_SETTLE = (
    "These cases do not show that this policy pays. To narrow the bounds, let a random few of the "
    "cases without an outcome through, and log each case's chance of being seen."
)


def page(found: Findings, how: Sequence[str]) -> str:
    """The whole page. `how` holds the lines of the command or program that gives it again."""
    context = [
        "Nothing is assumed about the unknown outcomes: each bound gives every such case the class "
        "that is best, or worst, for that figure."
    ]
    tables, pictures = list(bounds_text.grids(found, every_model=True)), pictures_of(Subject(found))
    return filled(found, _answer(found), how, context=context, leading=pictures, tables=tables)


def fragment(found: Findings) -> str:
    """The answer and its tables, for a notebook."""
    return filled_fragment(found, _answer(found), list(bounds_text.grids(found)))


def _answer(found: Findings) -> Answer:
    assert found.unlabelled is not None and found.cases
    (best, model), money = next(iter(bounds_text.models(found).items())), money_of(found.costs)
    each = [one for one in bounds_text.comparisons(found) if one.kind != "model"]
    doubts = sorted((one for one in each if not one.is_clear), key=bounds_text.loses, reverse=True)
    # Where there is an incumbent, the question is whether to replace it.
    rival = (
        each[0]
        if found.incumbent and not any(map(bounds_text.loses, each))
        else (doubts or each)[0]
    )
    name = sentences.subject(found, best)
    against = "the baseline" if rival.kind == "baseline" else bounds_text.rival_name(found, rival)
    steps, is_sure = bounds_text.steps(found), bounds_text.is_sure(found)
    if model._fails:
        headline, first = "The requirements are not met", "Do not deploy this policy."
    elif bounds_text.loses(rival):
        headline, first = f"{name} loses to {against}, {WHATEVER}", "Do not deploy this policy."
    elif not rival.is_clear:
        headline, first = f"{name} is not shown to beat {against}", _HOW_TO_SETTLE
        if rival.bounds[0] < 0 < rival.bounds[1]:
            headline = f"The missing outcomes decide whether {best} beats {against}"
    else:
        headline, first = f"{name} beats {against}, {WHATEVER}", _HOW_TO_SETTLE
    if found.gate is not None and not found.gate.passed:
        first = "Do not deploy this policy: it fails the gate."
    unit, unknown = found.costs.unit or "", found.unlabelled.bounded
    saving = bounds_text.total_range(found, rival.bounds, is_cost=False)
    cost = bounds_text.total_range(found, model.bounds)
    tiles = [
        Tile(f"{capital(money.saving)} on these cases", saving, unit, f"Against {against}"),
        Tile(f"{capital(money.noun)} on these cases", cost, unit, capital(WHATEVER)),
        Tile("Unknown outcomes", amount(unknown), "", f"{percent(unknown / found.cases)} of cases"),
    ]
    summary, *more = bounds_text.paragraphs(found)
    steps = steps if is_sure else [first, *steps]
    return Answer(headline, summary, is_sure and not doubts, tiles, steps, more)
