"""Estimates, their intervals and their baselines, rounded together so that they still agree."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context, Decimal
from itertools import combinations

from countcost.core.wording import amount

# Sums of floats are trusted to this many significant digits.
_TRUSTED = 12
_NOISE = 10.0**-_TRUSTED


@dataclass(frozen=True)
class Rounded:
    """A figure as it is shown, and its interval if it has one."""

    figure: str
    limits: str | None = None

    def __str__(self) -> str:
        return f"{self.figure} ({self.limits})" if self.limits else self.figure


@dataclass(eq=False)
class _Figure:
    value: float
    decimals: int

    @property
    def shown(self) -> float:
        return round(self.value, self.decimals) + 0.0

    @property
    def can_refine(self) -> bool:
        return self.shown != self.value and self.decimals < _decimals(self.value, _TRUSTED + 2)


def denoised(value: float, scale: float) -> float:
    """Zero, if a value is only what floating point leaves of sums as large as `scale`.

    >>> denoised(0.1 + 0.2 - 0.3, scale=0.3), denoised(1e-17, scale=1e-16)
    (0.0, 1e-17)
    """
    return 0.0 if abs(value) <= _NOISE * abs(scale) else value


def round_up(value: float, digits: int) -> float:
    """To some significant digits and never lower, so that an upper bound still holds.

    >>> round_up(0.00014, 1), round_up(0.1 + 0.2, 1), -round_up(-0.9187, 3)
    (0.0002, 0.3, 0.918)
    """
    return float(Context(digits, ROUND_CEILING).plus(Decimal(f"{value:.{_TRUSTED}g}")))


def round_together(
    estimates: Sequence[tuple[float, tuple[float, float] | None]],
    baselines: Sequence[float] = (),
    scale: float = 0.0,
) -> list[Rounded]:
    """Some estimates with their intervals, and then the baselines, as they are to be shown.

    A figure starts with the digits that its interval supports, or three if it has none. It gains
    more until each estimate stands where it truly does against its own limits and the baselines,
    every sign is kept, and no two figures have changed places. `scale` is the size of the sums
    that they come from, which tells a small figure from the noise of floating point.

    >>> [str(one) for one in round_together([(527.0, (461.0, 31_800.0))], [700.0])]
    ['530 (460 to 32,000)', '700']
    >>> [str(one) for one in round_together([(698.0, (610.0, 790.0))], [700.0])]
    ['698 (610 to 790)', '700']
    """
    groups = [_start(value, interval, scale) for value, interval in estimates]
    marks = [_start(value, None, scale) for value in baselines]
    zero = _Figure(0.0, 0)
    centres, fixed = [group[0] for group in groups], [mark[0] for mark in marks]
    limits = [limit for group in groups for limit in group[1:]]
    # The first pairs must differ if they truly do. The others may be shown as equal.
    apart = [pair for group in groups for pair in combinations(group, 2)]
    apart += [(centre, mark) for centre in centres for mark in fixed]
    apart += [*combinations(fixed, 2), *((one, zero) for one in centres + limits + fixed)]
    in_order = [*combinations(centres, 2), *((end, mark) for end in limits for mark in fixed)]
    pairs = [(*pair, True) for pair in apart] + [(*pair, False) for pair in in_order]
    while coarse := [one for pair in pairs for one in _too_coarse(*pair)]:
        for one in set(coarse):
            one.decimals += 1
    texts = ([amount(one.shown, _TRUSTED + 2) for one in group] for group in groups + marks)
    return [Rounded(figure, " to ".join(ends) or None) for figure, *ends in texts]


def _start(value: float, interval: tuple[float, float] | None, scale: float) -> list[_Figure]:
    """A figure and its limits, each to the place that the interval supports."""
    value = denoised(float(value), scale)
    low, high = (denoised(float(end), scale) for end in interval or (value, value))
    width = denoised(high - low, max(scale, abs(value)))
    if not 0 < width < math.inf:
        return [_Figure(value, _decimals(value, 3))]
    # In a lopsided interval, the far limit must not blur the near one.
    reaches = (4 * denoised(abs(end - value), max(width, abs(value))) for end in (low, high))
    below, above = (_decimals(min(reach or width, width), 2) for reach in reaches)
    return [_Figure(value, max(below, above)), _Figure(low, below), _Figure(high, above)]


def _decimals(value: float, digits: int) -> int:
    """The decimal place of a value's last significant digit."""
    return digits - 1 - math.floor(math.log10(abs(value))) if 0 < abs(value) < math.inf else 0


def _too_coarse(one: _Figure, other: _Figure, must_differ: bool) -> list[_Figure]:
    """Which of two figures needs another digit, if rounding has changed how they compare."""
    true = denoised(one.value - other.value, max(abs(one.value), abs(other.value)))
    shown = one.shown - other.shown
    if (true > 0, true < 0) == (shown > 0, shown < 0) or (shown == 0 and not must_differ):
        return []
    open_ones = [figure for figure in (one, other) if figure.can_refine]
    return [f for f in open_ones if f.decimals == min(each.decimals for each in open_ones)]
