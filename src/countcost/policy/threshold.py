"""Where to cut one score between two actions, when costs are constant.

`gain` is what flagging saves on a positive case, and `loss` is what it loses on a negative one.
"""

import math
from collections.abc import Callable

import numpy as np

from countcost.core.sums import running_totals
from countcost.core.types import Floats
from countcost.policy.counts import ScoreCounts

# Chosen by simulation; docs/fitting.md gives the method and what it was measured to do.
_WORTH_A_MODEL, _LOCAL, _COOLINGS = 0.85, 0.72, 3
# A cut that is dearer than the best by this many times the noise has no weight in a float.
_OUT_OF_REACH = 50
_TIE = 1e-12
# A threshold may be rounded by this much, in log-odds.
CLOSE = 0.01


def stakes(matrix: Floats, positive: int, flagging: int) -> tuple[float, float]:
    """The gain and the loss of flagging, from a two-by-two matrix of classes by actions."""
    extra = matrix[:, flagging] - matrix[:, 1 - flagging]
    return float(-extra[positive]), float(extra[1 - positive])


def implied_threshold(gain: float, loss: float) -> float | None:
    """The probability from which flagging is no dearer. None if it pays only below some point.

    >>> implied_threshold(gain=110, loss=50)
    0.3125
    """
    if gain <= 0 <= loss:
        return math.inf
    if loss < 0 <= gain:
        return -math.inf
    return loss / (loss + gain) if gain > 0 else None


def tuned_threshold(counts: ScoreCounts, gain: float, loss: float) -> float:
    """A threshold meant to hold up on new cases.

    The cheapest cut on a sample fits its noise, so this averages over all the cuts, each weighed
    by how nearly it is the cheapest.
    """
    counts = counts.occupied()
    if (gain <= 0 <= loss) or not len(counts.low):
        return math.inf
    if loss <= 0 <= gain:
        return -math.inf
    missed = running_totals(counts.positives[::-1])[::-1]
    false_alarms = running_totals(counts.negatives)
    cost = gain * missed + loss * false_alarms
    best = int(cost.argmin())
    if gain < 0 or cost[best] == 0:
        return _cut_after(counts, best)

    per_miss, per_alarm = gain * counts.units[0], loss * counts.units[1]
    ratio = per_miss / per_alarm
    errors = ratio * missed[best] / counts.units[0] + false_alarms[best] / counts.units[1] / ratio
    noise = per_alarm * math.sqrt(ratio) * errors ** (1 / 3)
    excess = cost - cost[best]
    if min(excess[0], excess[-1]) <= _WORTH_A_MODEL * noise:
        return math.inf if excess[0] <= excess[-1] else -math.inf

    is_near = excess <= _OUT_OF_REACH * noise
    near = slice(is_near.argmax(), len(is_near) - is_near[::-1].argmax())
    # A cut stands for the ranks on either side of it, so that ties and bins do not tilt the mean.
    cases = np.concatenate([[0.0], counts.cases, [0.0]])
    ranks, reach, excess = counts.ranks[near], cases[near] + cases[1:][near], excess[near]
    temperature = noise
    for _ in range(_COOLINGS + 1):
        weights = reach * np.exp(np.maximum(excess / -temperature, -_OUT_OF_REACH))
        total = float(weights.sum())
        mean_rank = float(weights @ ranks) / total
        spread = float(weights @ np.abs(ranks - mean_rank)) / total
        # Where the cost turns sharply, the plausible cuts are few cases apart, and so is the noise
        # between them. A wide average would then drift down the gentler side.
        local = _LOCAL * math.sqrt(per_miss * per_alarm * spread)
        before, temperature = temperature, noise * min(max(local / noise, 0.05), 1) ** 1.5
        if temperature == before:
            break
    # Midway between two cuts, the higher is taken, whichever way the mean was rounded.
    return _cut_after(counts, int(near.start + np.abs(ranks - mean_rank * (1 - _TIE)).argmin()))


def _cut_after(counts: ScoreCounts, flagged_bins: int) -> float:
    if flagged_bins == 0:
        return math.inf
    if flagged_bins == len(counts.low):
        return -math.inf
    return midway(float(counts.high[flagged_bins]), float(counts.low[flagged_bins - 1]))


def midway(below: float, above: float) -> float:
    """A short number near the middle of two scores, which flags `above` and not `below`.

    >>> midway(0.41232, 0.41237)
    0.41235
    """
    middle, slack = below / 2 + above / 2, above / 8 - below / 8
    short = shortest(middle, lambda x: abs(x - middle) <= slack and below < x <= above)
    return short if below < short <= above else above


def shortest(value: float, will_do: Callable[[float], object]) -> float:
    """A number rounded to the fewest digits that will do."""
    return next(filter(will_do, (float(f"{value:.{digits}g}") for digits in range(1, 17))), value)
