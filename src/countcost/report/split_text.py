"""A test set or a walk through time, in words and tables: which rows the figures are of."""

import math
from collections.abc import Callable, Iterator

from countcost.core.money import money_of
from countcost.core.rounding import round_together
from countcost.core.wording import amount, cases, percent
from countcost.evaluation.findings import Findings, ModelResult, PeriodCost, RequirementResult
from countcost.report import figures
from countcost.report.figures import PER
from countcost.report.grid import Grid, ordered, requirement_heading, saving_heading

_MOST_PERIODS, _MOST_MODELS = 60, 4


def which_rows(found: Findings) -> str | None:
    """What was learned on which rows, and which were charged."""
    if (split := found.split) is None or found.cases is None:
        return None
    if split.test is not None:
        start = f"The figures are of the {cases(found.cases)} where {split.test}."
        if split.learned_from is None:
            return (
                f"{start} Nothing is learned, so the other {amount(split.not_charged)} are unused."
            )
        return f"{start} {_policies(found)} learned on the other {amount(split.learned_from)}."
    periods, noun = _periods(found), split.period or "period"
    first, last = periods[0].period, periods[-1].period
    span = f"the {len(periods):,} {noun}s from {first} to {last}" if periods[1:] else first
    start = f"The figures are of the {cases(found.cases)} in {span}"
    if split.learned_from is None:
        return f"{start}. Nothing is learned, so every {noun} is charged."
    how = f"each {noun} decided by a policy learned on the cases before it"
    if not periods[1:]:
        how = f"decided by a policy learned on the {amount(split.not_charged)} before them"
    elif split.fits < len(periods):
        how = f"decided by {split.fits} policies in turn, each learned on the cases before it"
    return (
        f"{start}, {how}. {_policies(found)} learned again for what comes next, on all "
        f"{amount(split.learned_from)}."
    )


def which_rows_trained(found: Findings) -> str | None:
    """The same for a comparison of ways of training."""
    if (split := found.split) is None:
        return None
    if split.test is not None:
        others = amount(split.not_charged)
        trained = f"the models were trained on the other {others}"
        return f"They are the cases where {split.test}, and {trained}."
    periods, times = _periods(found), "once" if split.fits == 1 else f"{split.fits} times"
    return (
        f"They are the cases from {periods[0].period} on. The models were trained {times}, each "
        "time on all the cases before those that they then decided."
    )


def _policies(found: Findings) -> str:
    learned = [name for name, model in found.models.items() if model._workings.learned_from]
    if len(found.models) == 1:
        return "The policy shown was"
    if len(learned) == len(found.models):
        return "The policies shown were"
    return "The policies that are not fixed were"


def _periods(found: Findings) -> tuple[PeriodCost, ...]:
    return next(iter(found.models.values())).periods or ()


def period_grids(found: Findings) -> Iterator[Grid]:
    """The best model in each period, with the others' costs beside it."""
    (best, model), *others = list(ordered(found).items())[:_MOST_MODELS]
    if found.split is None or not (periods := model.periods):
        return
    money, first = money_of(found.costs), max(len(periods) - _MOST_PERIODS, 0)

    def per_thousand(t: int) -> list[str]:
        rivals = [((other.periods or ())[t].mean_cost, None) for _, other in others]
        own = (periods[t].mean_cost, periods[t].interval)
        return [str(one) for one in figures.costs(found, [own, *rivals])[0]]

    columns: dict[str, Callable[[int], str]] = {"cases": lambda t: amount(periods[t].cases)}
    if found.split.fits > 1 and all(one.threshold is not None for one in periods):
        columns["threshold"] = lambda t: figures.model_threshold(model, periods[t].threshold or 0)
    columns[money.noun] = lambda t: figures.outcome(found, periods[t].total_cost)
    saving = saving_heading(found)
    columns[saving] = lambda t: figures.total(found, periods[t].saving)
    header = [found.split.period or "period", *columns, f"{money.noun} per {PER:,}\n(95% interval)"]
    header += [f"per {PER:,}:\n{name}" for name, _ in others]
    rows = [
        [periods[t].period, *(cell(t) for cell in columns.values()), *per_thousand(t)]
        for t in range(first, len(periods))
    ]
    spare = [header.index(title) for title in (saving, money.noun, "threshold") if title in columns]
    note = f"The {first:,} earlier periods are in the JSON and the chart." if first else ""
    title = f"{money.noun.capitalize()} by {header[0]} under {best}"
    yield Grid(title, header, rows, note, spare)
    if model.requirements and periods[1:]:
        wanted = model.requirements
        rows = [[one.period, *(_in_period(one, r) for r in wanted)] for one in periods[first:]]
        note = "A * marks a miss. Requirements are on all the periods together, so some may miss."
        header = [header[0], *(requirement_heading(one.requirement) for one in wanted)]
        is_marked = any(cell.endswith("*") for row in rows for cell in row[1:])
        yield Grid(f"Requirements by {header[0]} under {best}", header, rows, note * is_marked)


def _in_period(period: PeriodCost, result: RequirementResult) -> str:
    if math.isnan(value := (period.requirements or {})[result.requirement]):
        return "undefined"
    return _value(result, value, None) + ("" if _is_within(result, value) else " *")


def _is_within(result: RequirementResult, value: float) -> bool:
    one = result._requirement
    return value >= one.bound if one.at_least else value <= one.bound


def _may_yet_hold(result: RequirementResult) -> bool:
    """Whether a requirement is broken on these cases, though its limits include its bound."""
    is_broken = result._fails and not _is_within(result, result.value)
    return is_broken and any(_is_within(result, end) for end in result.interval or ())


def met(result: RequirementResult) -> str:
    """A table's answer. A plain "no" beside a value within its bound would read as a mistake."""
    return "yes" if result.met else "not shown" if _is_within(result, result.value) else "no"


def requirement_grid(found: Findings, name: str, model: ModelResult) -> Grid:
    """The requirements of a policy that was held to them on other rows than these."""
    wanted = model.requirements or ()
    rows = [[one.requirement, _value(one, one.value, one.interval), met(one)] for one in wanted]
    note = (
        f"A requirement is met if it was shown, with {percent(found._confidence)} confidence, on "
        "the cases that were learned from, and then held on these."
    )
    if found.split and found.split.time and any(_may_yet_hold(one) for one in wanted):
        note += " The limits are for other periods like these, so they may still include the bound."
    header = ["requirement", "on these cases (limits)", "met"]
    return Grid(f"Requirements under {name}", header, rows, note, whole_names=True)


def _value(result: RequirementResult, value: float, ends: tuple[float, float] | None) -> str:
    """Rounded so that it does not cross the bound."""
    if math.isnan(value):
        return "undefined"
    one = result._requirement
    scale, sign = (1, "") if one.amount else (100, "%")
    text = f"{round_together([(value * scale, None)], [one.bound * scale])[0]}{sign}"
    if ends is None:
        return text
    low, high = (amount(end, 3) if one.amount else percent(end) for end in ends)
    return f"{text} ({low} to {high})"
