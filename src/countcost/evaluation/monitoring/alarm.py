"""The alarm: has a mean risen above its limit, given that we look again every period?

It is a scan statistic. In each period, the latest 1, 2, 4, 8, ... periods are pooled and set
against the limit, so a large rise shows at once and a small one as its evidence adds up, however
late it starts. The limit's own error is the same in every period, so pooling does not shrink it.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from statistics import NormalDist
from typing import NamedTuple

from countcost.core.types import Bools
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.monitoring.moments import Moments

FALSE_ALARMS = 0.05
# By the number of looks: what the greatest of all their z statistics exceeds with that chance,
# found by simulation. A limit with an error of its own ties them together, and lowers the chance.
CRITICAL = {12: 2.86, 52: 3.38, 365: 3.95}
_LOOKS = {"day": 365, "month": 12, "quarter": 12, "year": 12}
# A skew to the right narrows the lower limit. So far out in the tail, that holds only for a slight
# one: with one huge amount in a pool, it would leave no room for the other cases' noise.
_MOST_SKEW = 0.2
EXACTLY_ZERO = Estimate(0.0, 0.0, 0.0, 0.0, 0.0)


def looks_of(period: str | None) -> int:
    """The number of periods that share the chance of a false alarm: a year's, or at least 12."""
    return _LOOKS.get(period or "", 52)


class Alarms(NamedTuple):
    """Each period's state, which is None where it is open. `since` is the likeliest first period
    of the rise, if the last state that is known is an alarm."""

    states: list[bool | None]
    since: int | None

    @property
    def last(self) -> int | None:
        """The last period whose state is known."""
        return max((t for t, state in enumerate(self.states) if state is not None), default=None)


def alarms(
    least: Moments, most: Moments, whole: Bools, begun: Bools, limit: Estimate, looks: int
) -> Alarms:
    """`least` and `most` give each missing outcome its best and its worst value.

    The `whole` periods lack none, and are judged among themselves. Any other that has `begun` to
    get its outcomes is judged only if they cannot change the answer.
    """
    states: list[bool | None] = [None] * len(whole)
    starts = _scan(least, whole.nonzero()[0].tolist(), limit, looks)
    for t, start in starts.items():
        states[t] = start is not None
    if partly := (begun & ~whole).nonzero()[0].tolist():
        periods = (begun | whole).nonzero()[0].tolist()
        at_best, at_worst = (_scan(side, periods, limit, looks) for side in (least, most))
        for t in partly:
            starts[t] = at_best[t]
            states[t] = True if at_best[t] is not None else False if at_worst[t] is None else None
    off = max((t for t, state in enumerate(states) if state is False), default=-1)
    runs = [run for t in range(off + 1, len(states)) if (run := starts.get(t))]
    if not runs:
        return Alarms(states, None)
    # A second, larger rise stands out more, but the alarm has been on since the first.
    since = _onset(least, runs[-1], limit)
    return Alarms(states, since if since <= runs[0][-1] else _onset(least, runs[0], limit))


def _scan(
    moments: Moments, periods: Sequence[int], limit: Estimate, looks: int
) -> dict[int, Sequence[int] | None]:
    """For each period that alarms, the run of periods that bear on it. It never looks ahead."""
    tail = NormalDist().cdf(-CRITICAL[looks])
    lengths: list[int] = [2**j for j in range(math.ceil(math.log2(looks)) + 1)]

    def exceeds(run: Sequence[int], other: Estimate) -> bool:
        own = moments.over(run, floored=True)
        excess = own - other
        if excess.mean <= 0:
            return False
        third = min(excess.third, _MOST_SKEW / 2 * excess.variance**1.5)
        return replace(excess, third=third, groups=own.groups).interval(tail)[0] > 0

    def alarming(run: Sequence[int]) -> Sequence[int] | None:
        sizes = sorted({min(length, len(run)) for length in lengths}, reverse=True)
        return next((run[-size:] for size in sizes if exceeds(run[-size:], limit)), None)

    def fall(window: Sequence[int]) -> int | None:
        """How many of the latest periods are clearly cheaper than the one that led the alarm."""
        rise = window[window.index(_onset(moments, window, limit)) :]
        for size in (length for length in lengths if length < len(rise)):
            if exceeds(rise[:-size], moments.over(rise[-size:], floored=True)):
                return size
        return None

    found: dict[int, Sequence[int] | None] = {}
    start = 0
    for end, period in enumerate(periods, start=1):
        # A spike must not keep the alarm on for as long as a window still holds it.
        while (window := alarming(periods[start:end])) and (size := fall(window)):
            start = end - size
        found[period] = window and periods[start:end]
    return found


def _onset(moments: Moments, run: Sequence[int], limit: Estimate) -> int:
    """The first period of the latest stretch that stands out most: the likeliest change point."""
    latest_first = list(run)[::-1]
    sums = moments.sums[latest_first].cumsum(axis=0)
    weight, squares, total = sums[:, 1], sums[:, 2], sums[:, 4]
    excess = total - moments.unpaid[latest_first].cumsum() - limit.mean * weight
    return latest_first[int((excess / squares**0.5).argmax())]
