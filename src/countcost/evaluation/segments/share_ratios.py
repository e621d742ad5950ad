"""The ratio of the lowest share of an action to the highest, among a column's segments."""

import numpy as np

from countcost.core.types import Floats
from countcost.evaluation.findings import Interval
from countcost.evaluation.intervals import TAIL
from countcost.evaluation.segments.noise import Figure


def ratio_interval(share: Figure) -> Interval | None:
    """A 95 % interval for the true ratio, which may be that of any two segments.

    The low limit is the least of every pair's, and so needs no correction. The high limit is the
    least too, which is a search, so its tail is divided among the pairs.
    """
    present = share.sizes > 0
    count, values = int(present.sum()), share.values[present]
    if share.enough.sum() < 2 or not values.any():
        return None

    def lows(tail: float) -> Floats:
        low, high = share.limits(tail)[:, present]
        # A segment with too few cases for an interval may have any share.
        return _low_limits(values, np.nan_to_num(low, nan=0.0), np.nan_to_num(high, nan=1.0))

    pairs, seen = ~np.eye(count, dtype=bool), float(values.min() / values.max())
    inverse = float(lows(TAIL / pairs.sum())[pairs].max())
    return min(float(lows(TAIL)[pairs].min()), seen), max(1 / max(inverse, 1.0), seen)


def _low_limits(values: Floats, low: Floats, high: Floats) -> Floats:
    """The low limit of each share over each other, from their own limits (MOVER-R)."""
    top, bottom = (low * (2 * values - low))[:, None], high * (2 * values - high)
    product = np.outer(values, values)
    below = product + np.sqrt(np.maximum(product**2 - top * bottom, 0))
    return np.asarray(np.divide(top, below, out=np.zeros_like(below), where=below > 0))
