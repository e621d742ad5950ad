"""A rule's bands with ends that are short enough to print, and still true."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import pairwise

import numpy as np

from countcost.core.types import Floats, Ints
from countcost.policy.bands import decider, score_bands
from countcost.policy.probes import Fixed, beside
from countcost.policy.rules import DecisionRule

_DIGITS, _READABLE = 4, 10


@dataclass(frozen=True)
class End:
    """One end of a span. The score at an open end is outside it."""

    score: float
    is_open: bool = False


@dataclass(frozen=True)
class Span:
    """Every score between two ends gets `action`. With no end, it runs on for ever."""

    action: int
    low: End | None
    high: End | None


def spans(
    rule: DecisionRule, score_range: tuple[float, float] | None, fixed: Fixed
) -> list[Span] | None:
    """The bands of all possible scores, lowest first, on the scale of the user's own column.

    A cut that is short is kept. Any other is rounded into the band on either side, which leaves
    a sliver between them. None if the model has no single score.
    """
    is_probability = rule.needs_probabilities
    low, high = (0.0, 1.0) if is_probability else score_range or (0.0, 1.0)
    # Costs that use the score need not make sense far from any score that was seen.
    beyond = not is_probability and not beside(rule).reads_score
    bands = score_bands(rule, low, high, fixed, beyond=beyond)
    if bands is None:
        return None
    decide, cuts = decider(rule, fixed), [band.start for band in bands[1:]]
    edges = [0.0 if is_probability else -math.inf, *cuts, math.inf]
    ends: list[End | None] = [None]
    for j, cut in enumerate(cuts):
        sides = [bands[j].action, bands[j + 1].action]
        # The sliver is to be small beside both bands, and beside the range of the scores.
        room = min(cut - edges[j], edges[j + 2] - cut, high - cut if is_probability else math.inf)
        most = min(room / 10, (high - low) / 500)
        ends += _around(cut, most, decide, sides)
    ends.append(None)
    found = [Span(band.action, *ends[2 * j : 2 * j + 2]) for j, band in enumerate(bands)]
    return [*map(_mirrored, found[::-1])] if rule.model.negated else found


def has_slivers(found: list[Span]) -> bool:
    """Whether rounding has left scores between two spans."""
    pairs = pairwise(found)
    return any(a.high and b.low and a.high.score != b.low.score for a, b in pairs)


def _around(
    cut: float, most: float, decide: Callable[[Floats], Ints], sides: list[int]
) -> list[End]:
    """The end of the band below a cut, and the start of the one above, at most `most` apart."""
    last = math.nextafter(cut, -math.inf)
    if _is_short(cut):
        return [End(cut, is_open=True), End(cut)]
    if _is_short(last):
        return [End(last), End(last, is_open=True)]
    for below, above in _neighbours(cut):
        if above - below <= most and decide(np.array([below, above])).tolist() == sides:
            return [End(below), End(above)]
    return [End(cut, is_open=True), End(cut)]


def _is_short(value: float) -> bool:
    # The least float is short as 5e-324, but the cut that it stands for is at zero.
    return value == 0 or (abs(value) > 1e-300 and float(f"{value:.{_READABLE}g}") == value)


def _neighbours(cut: float) -> Iterator[tuple[float, float]]:
    for digits in range(_DIGITS, 16):
        below, above = (
            Context(digits, way).plus(Decimal(cut)) for way in (ROUND_FLOOR, ROUND_CEILING)
        )
        yield float(below), float(above)


def _mirrored(span: Span) -> Span:
    low, high = (end and End(0.0 - end.score, end.is_open) for end in (span.high, span.low))
    return Span(span.action, low, high)
