"""Bounds in words and as tables, for the terminal and the page alike."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast

from countcost.core.money import money_of, with_unit
from countcost.core.rounding import round_together
from countcost.core.wording import amount, cases, class_name
from countcost.evaluation.bounds.findings import (
    BoundedBaseline,
    BoundedComparison,
    BoundedIncumbent,
    BoundedModel,
    BoundedSwap,
    BoundedTotal,
)
from countcost.evaluation.findings import Findings, Interval
from countcost.report import figures, missing_text, policy_text, requirement_text, sentences
from countcost.report.figures import PER
from countcost.report.grid import Grid, ordered, some_of
from countcost.report.grids import breakdowns
from countcost.report.incumbent_text import gate_text

WHATEVER = "whatever the missing outcomes"
_NEW_CASES = f"per {PER:,} new\ncases (95% interval)"
_MOST_SWAPS = 30


def models(found: Findings) -> dict[str, BoundedModel]:
    """The models, the one whose worst is least first."""
    return cast("dict[str, BoundedModel]", ordered(found))


def comparisons(found: Findings) -> Sequence[BoundedComparison]:
    """What the best model saves on each rival, any incumbent first."""
    assert found.verdict is not None
    every = [found.incumbent._saving] if found.incumbent else []
    every += [one for one in found.verdict.comparisons if one.kind != "incumbent"]
    return cast("list[BoundedComparison]", every)


def rivals(found: Findings) -> dict[str, Interval]:
    """The bounds on the total cost of each rival that is no model, by its name in a table."""
    each = {"incumbent": found.incumbent, "no model": found.no_model, "baseline": found.baseline}
    kinds = BoundedIncumbent | BoundedTotal | BoundedBaseline
    return {f"({name})": one.bounds for name, one in each.items() if isinstance(one, kinds)}


def total_range(found: Findings, bounds: Interval | None, is_cost: bool = True) -> str:
    """A total's bounds as they are shown: one figure, if they are the same."""
    return " to ".join(dict.fromkeys(_ends(found, bounds, is_cost)))


def paragraphs(found: Findings) -> list[str]:
    """The answer: what the best model can cost, how it fares against each rival, and any gate."""
    (best, model), money = next(iter(models(found).items())), money_of(found.costs)
    name, each = sentences.subject(found, best), comparisons(found)
    close = [one.against for one in each if one.kind == "model" and not one.is_clear]
    cost = f"{money.costs} {_figure(found, model.bounds)} on these cases"
    if not any(one.kind == "model" for one in each):
        opening = f"{name} {cost}, {WHATEVER}."
    elif close:
        opening = (
            f"No model is shown to be {money.cheapest} {WHATEVER}. {name} has the best worst case, "
            f"and {cost}."
        )
    else:
        opening = f"{name} is {money.cheapest} {WHATEVER}, and {cost}."
    parts = [f"{missing_text.counts(found)} {opening}"]
    parts += [
        _against(found, one) for one in each if one.kind != "model" or one.against in close[:3]
    ]
    if failing := [name for name, one in found.models.items() if one._fails]:
        verb = "are" if failing[1:] else "is"
        parts.append(f"{some_of(found, failing)} {verb} not shown to meet the requirements.")
    return [part for part in (*parts, gate_text(found, WHATEVER)) if part]


def rival_name(found: Findings, one: BoundedComparison) -> str:
    """A rival, as a noun phrase."""
    if one.kind == "baseline":
        return sentences.baseline(found)
    words = {"no_model": "the amounts alone", "incumbent": f"the incumbent ({one.against})"}
    return words.get(one.kind, one.against)


def loses(one: BoundedComparison) -> bool:
    """Whether a rival is surely the cheaper."""
    return one.interval is not None and one.interval[1] < 0


def _against(found: Findings, one: BoundedComparison) -> str:
    money, rival = money_of(found.costs), rival_name(found, one)
    low, high = (figures.settled(found, end) for end in one.bounds)
    if low == high == 0:
        return f"On these cases it {money.costs} the same as {rival}."
    if low < 0 < high:
        less, more = (_figure(found, (end, end), False) for end in (-low, high))
        return (
            f"Whether it beats {rival} turns on those outcomes: it could {money.save} up to "
            f"{more}, or {money.cost} up to {less} {money.more}."
        )
    size = f"{money.saves} {_figure(found, (low, high), False)}"
    if low < 0:
        size = f"{money.costs} {_figure(found, (-high + 0.0, -low), False)} {money.more}"
    if one.is_clear or loses(one):
        verb = "beats" if one.is_clear else "loses to"
        return f"It {verb} {rival} {WHATEVER}, and {size} on these cases."
    doubt = "that could be luck" if one.interval else "these cases cannot say how sure that is"
    doubt = doubt if low and high else "the two may be level"
    return f"Against {rival} it {size} on these cases, but {doubt}."


def is_sure(found: Findings) -> bool:
    """Whether the best model may be used: it passes its gate, or else beats every baseline."""
    assert found.verdict is not None
    wins = all(one.is_clear for one in comparisons(found) if one.kind != "model")
    return (found.gate.passed if found.gate else wins) and not found.models[
        found.verdict.best
    ]._fails


def steps(found: Findings) -> list[str]:
    """The policy, what it does with these cases, and its limits."""
    best, model = next(iter(models(found).items()))
    start = "Policy" if is_sure(found) else "The figures are for this policy"
    texts = [f"{start}: {policy_text.policy_of(found, best)}."]
    texts.append(policy_text.shares(found, best, named=len(found.models) > 1))
    for use in model.capacities or ():
        full = f"in {use.full_periods:,} of {use.periods:,} periods" if use.periods > 1 else ""
        reached = (
            f"the limit was reached {full}".strip() if use.full_periods else "none was turned away"
        )
        given = f"{'was' if use.used == 1 else 'were'} {_given(found, use.action)}"
        texts.append(f"Capacity: {cases(use.used)} {given}, and {reached}.")
    return [*texts, *requirement_text.notes(found)]


def grids(found: Findings, every_model: bool = False) -> Iterator[Grid]:
    """The bounds on each cost and on each saving, and where the best model's come from."""
    yield _costs(found)
    yield _savings(found)
    yield from _swaps(found)
    yield from requirement_text.grids(found, every_model)
    for name, model in list(models(found).items())[: None if every_model else 1]:
        yield _sources(found, name, model)
    yield from breakdowns(replace(found, swaps=None), every_model)


def _costs(found: Findings) -> Grid:
    money, each = money_of(found.costs), models(found)

    def threshold(model: BoundedModel) -> str:
        return "" if model.threshold is None else figures.model_threshold(model, model.threshold)

    rows = [
        [name, threshold(m), *_ends(found, m.bounds), _limits(money.interval(m.expected.interval))]
        for name, m in each.items()
    ]
    rows += [[name, "", *_ends(found, bounds), ""] for name, bounds in rivals(found).items()]
    header = ["model", "threshold", f"least\n{money.noun}", f"most\n{money.noun}"]
    title = f"{'Profit' if money.is_profit else 'Costs'}, {WHATEVER}"
    note = "The part for the cases that could be seen is an estimate."
    note *= missing_text.are_estimates(found)
    return _filled(Grid(title, [*header, f"{money.noun} {_NEW_CASES}"], rows, note, spare=[1]))


def _savings(found: Findings) -> Grid:
    money, best = money_of(found.costs), next(iter(models(found)))
    rows = [
        [
            one.against if one.kind == "model" else f"({one.kind.replace('_', ' ')})",
            *_ends(found, one.bounds, is_cost=False),
            _limits(one.interval),
            "wins" if one.is_clear else "loses" if loses(one) else "none",
        ]
        for one in comparisons(found)
    ]
    note = (
        "Each difference is bounded case by case, so a case on which the two agree adds nothing. "
        "The baseline is the one action for all that is hardest to beat"
    )
    is_held = any(model.requirements for model in found.models.values())
    note += ", whether or not it meets the requirements." if is_held else "."
    header = ["against", "least", "most", f"{money.saving} {_NEW_CASES}", "verdict"]
    return _filled(Grid(f"What {best} {money.saves}", header, rows, note))


def _swaps(found: Findings) -> Iterator[Grid]:
    if swaps := cast("Sequence[BoundedSwap]", found.swaps):
        saving = money_of(found.costs).saving
        rows = [
            [
                f"{one.was} -> {one.now}",
                amount(one.cases),
                amount(one.cases - sum(one.classes.values())),
                *_ends(found, one.bounds, is_cost=False),
            ]
            for one in swaps[:_MOST_SWAPS]
        ]
        header = ["was -> now", "cases", "with no\noutcome", f"least\n{saving}", f"most\n{saving}"]
        note = f"The JSON has {len(swaps) - len(rows):,} more." if swaps[_MOST_SWAPS:] else ""
        title = f"Who changes action under {next(iter(models(found)))}"
        yield Grid(title, header, rows, note, whole_names=True)


def _sources(found: Findings, name: str, model: BoundedModel) -> Grid:
    assert found.unlabelled is not None
    noun, known = money_of(found.costs).noun, (model.known_total_cost,) * 2
    first = "seen, or estimated" if found.unlabelled.estimated else "with an outcome"
    parts = [(first, model.cases - found.unlabelled.bounded, known)]
    parts += [(f"unknown, {_given(found, u.action)}", u.cases, u.bounds) for u in model.unknown]
    parts.append(("(all)", model.cases, model.bounds or known))
    rows = [[part, amount(count), *_ends(found, bounds)] for part, count, bounds in parts]
    header = ["cases", "number", f"least\n{noun}", f"most\n{noun}"]
    return Grid(f"Where the bounds of {name} come from", header, rows, whole_names=True)


def _given(found: Findings, action: str) -> str:
    if found.actions == found.classes:
        return f"classified as {class_name(action)}"
    return f"given {action}"


def _filled(grid: Grid) -> Grid:
    """Without its empty columns."""
    kept = [j for j in range(len(grid.header)) if any(row[j] for row in grid.rows)]
    rows = [[row[j] for j in kept] for row in grid.rows]
    spare = [kept.index(j) for j in grid.spare if j in kept]
    return Grid(grid.title, [grid.header[j] for j in kept], rows, grid.note, spare)


def _ends(found: Findings, bounds: Interval | None, is_cost: bool = True) -> list[str]:
    ends = money_of(found.costs).interval(bounds) if is_cost else bounds
    return [figures.total(found, end) for end in ends or ()]


def _figure(found: Findings, bounds: Interval | None, is_cost: bool = True) -> str:
    """A total's bounds in a sentence. With propensities, part of it is an estimate."""
    text = total_range(found, bounds, is_cost)
    if bounds and missing_text.are_estimates(found):
        low, high = (float(f"{figures.settled(found, end):.3g}") for end in bounds)
        text = f"about {total_range(found, (low, high), is_cost)}"
    return with_unit(text, found.costs)


def _limits(interval: Interval | None) -> str:
    if interval is None:
        return ""
    low, high = (end * PER for end in interval)
    (shown,) = round_together([(low / 2 + high / 2, (low, high))])
    return shown.limits or shown.figure
