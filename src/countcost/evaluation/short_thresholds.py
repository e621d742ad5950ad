"""Thresholds that are short enough to read, and still flag the same cases."""

import math
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

import numpy as np

from countcost.core.types import Floats
from countcost.metrics.ranking import Ranking
from countcost.metrics.sorted_scores import points_at

# A threshold with no more digits than this is left as it was typed, or as the file has it.
_READABLE = 10
SHORT = 6


@dataclass(frozen=True, eq=False, repr=False)
class BinnedRanking(Ranking):
    """A ranking of bins. `spans` has the least and greatest score of each that holds several."""

    spans: Floats | None = None


def is_readable(threshold: float) -> bool:
    """Whether a threshold is short as it stands."""
    return not math.isfinite(threshold) or float(f"{threshold:.{_READABLE}g}") == threshold


def shortened(threshold: float, ranking: Ranking | None, fewest: int = SHORT) -> float:
    """A short number that flags the same cases of a ranking, or else the threshold itself.

    `fewest` is the number of significant digits to try first.
    """
    if ranking is None or is_readable(threshold) or _splits_a_bin(threshold, ranking):
        return threshold
    whole = Decimal(repr(float(threshold)))
    tries = [
        float(Context(digits, way).plus(whole))
        for digits in range(fewest, 17)
        for way in (ROUND_HALF_EVEN, ROUND_FLOOR, ROUND_CEILING)
    ]
    points = points_at(ranking, np.array([threshold, *tries]))
    tp, fp = points.tp, points.fp
    same = np.array(tries)[(tp[1:] == tp[0]) & (fp[1:] == fp[0])].tolist()
    return next((short for short in same if not _splits_a_bin(short, ranking)), threshold)


def _splits_a_bin(threshold: float, ranking: Ranking) -> bool:
    """Whether some scores of one bin are flagged and some not, so that the counts are unknown."""
    if not isinstance(ranking, BinnedRanking) or ranking.spans is None:
        return False
    return bool(((ranking.spans[:, 0] < threshold) & (threshold <= ranking.spans[:, 1])).any())
