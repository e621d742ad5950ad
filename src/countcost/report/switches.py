"""When the answer would change, in words, and why hindsight may name another winner."""

import math

from countcost.core.money import money_of
from countcost.core.rounding import round_together
from countcost.core.wording import class_adjective
from countcost.evaluation.findings import Findings, Ranges, Stretch
from countcost.report import figures, sentences


def cheapest_in(found: Findings, stretch: Stretch) -> str:
    """Who is cheapest over a range."""
    if stretch.action is not None:
        return sentences.for_everyone(found.costs, stretch.action)
    return " or ".join(stretch.models)


def marks(ranges: Ranges, as_percent: bool = False) -> dict[float, str]:
    """The given value and the ends of every range as they are shown, rounded together."""
    ends = {end for stretch in ranges.ranges for end in (stretch.low, stretch.high)}
    values = sorted({ranges.given, *ends} - {math.inf})
    shown = round_together([], [100 * x if as_percent else x for x in values])
    return {x: f"{text}{'%' * as_percent}" for x, text in zip(values, shown, strict=True)}


def break_even(found: Findings) -> str | None:
    """How far the costs and the prevalence are from a change of answer."""
    if found.break_even is None:
        return None
    ratio, shares, here = found.break_even.cost_ratio, found.break_even.prevalence, _here(found)
    if here.action is None and sentences.is_the_baseline(found):
        # What wins only in hindsight would contradict the verdict.
        return None
    money, is_only_model = money_of(found.costs), len(found.models) == 1 and here.action is None
    claim = f"would {money.cost} {money.least}" if _rival(found) else f"is {money.cheapest}"
    if is_only_model:
        claim = "beats giving every case the same action"
    free = (m._workings.hull_applies and m._workings.ranking for m in found.models.values())
    start = "With thresholds in hindsight" if any(free) else "On these cases"
    who = cheapest_in(found, here)
    start += f", {'the model' if is_only_model and '{}' in who else who} {claim}"
    if ratio.switch_below is None and ratio.switch_above is None:
        always = f"{start} whatever a miss and a false alarm lose."
        return None if len(found.models) == 1 else always
    return (
        f"{start} while a miss loses {_span(ratio, False)} times what a false alarm does "
        f"(now {marks(ratio)[ratio.given]}), or while {_span(shares, True)} of cases are "
        f"{class_adjective(found.positive or '')}."
    )


def why_hindsight_differs(found: Findings) -> str | None:
    """Why the verdict stands, where another choice does better on these very cases."""
    if (rival := _rival(found)) is None:
        return None
    return (
        f"Go by the verdict, although {rival} can do better on these cases: what is fitted or "
        "picked in hindsight flatters, and the verdict is for new cases."
    )


def _rival(found: Findings) -> str | None:
    """The choice that wins on these cases or in hindsight, if it is not the verdict's."""
    if found.verdict is None:
        return None
    best, models = found.verdict.best, found.models
    lost = sentences.loses_to(found)
    wins = lost is None or lost.kind != "baseline"
    if found.break_even is not None:
        here = _here(found)
        if not (best in here.models if wins else here.action is not None):
            return cheapest_in(found, here)
    least = min(models, key=lambda name: models[name].total_cost)
    to_beat = models[best].total_cost if wins else models[best].baseline.total_cost
    return least if figures.settled(found, models[least].total_cost - to_beat) < 0 else None


def _here(found: Findings) -> Stretch:
    assert found.break_even is not None
    ratio = found.break_even.cost_ratio
    return next(s for s in ratio.ranges if s.low == (ratio.switch_below or 0))


def _span(ranges: Ranges, as_percent: bool) -> str:
    shown = marks(ranges, as_percent)
    low, high = (x and shown[x] for x in (ranges.switch_below, ranges.switch_above))
    return f"{low} to {high}" if low and high else f"over {low}" if low else f"under {high}"
