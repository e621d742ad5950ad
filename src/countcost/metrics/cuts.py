"""The cheapest threshold under constant costs."""

import math
from bisect import bisect_right
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.types import Floats
from countcost.metrics.operating_points import OperatingPoints, cut_cost
from countcost.metrics.sweep import Sweep

_ROUNDING = 2 * float(np.finfo(np.float64).eps)
# Running sums of fractional weights drift by more than one rounding.
_DRIFT = 1e-10


@dataclass(frozen=True)
class Cut:
    """A threshold and what it costs. It flags `cases`, which is the share `depth` of them all."""

    threshold: float
    total_cost: float
    mean_cost: float
    depth: float
    cases: float
    true_positives: float
    false_positives: float


def find_cut(sweep: Sweep, units: tuple[float, float], matrix: Floats, most: float | None) -> Cut:
    """The highest of the cheapest thresholds. `units` scales the positives and the negatives."""
    (tp_cost, fn_cost), (fp_cost, tn_cost) = matrix.tolist()
    per_tp, tp_error = _difference(tp_cost, fn_cost, units[0])
    per_fp, fp_error = _difference(fp_cost, tn_cost, units[1])
    if per_fp < 0 <= per_tp:
        # It pays to flag negatives and not positives, so the best cut is on the curve's underside.
        points = _candidates(sweep.swapped, units[::-1], most)
        tp, fp = points.fp, points.tp
    else:
        points = _candidates(sweep, units, most)
        tp, fp = points.tp, points.fp
    if (tp % 1).any() or (fp % 1).any():
        tp_error += _DRIFT * abs(per_tp)
        fp_error += _DRIFT * abs(per_fp)
    # Differences from a near-minimum are free of the large costs that its neighbours share.
    near = (per_tp * tp + per_fp * fp).argmin()
    lowest = (per_tp * (tp - tp[near]) + per_fp * (fp - fp[near])).argmin()
    more_tp, more_fp = tp - tp[lowest], fp - fp[lowest]
    excess = per_tp * more_tp + per_fp * more_fp
    best = (excess <= tp_error * abs(more_tp) + fp_error * abs(more_fp)).argmax()

    positives, negatives = sweep.positives.total * units[0], sweep.negatives.total * units[1]
    hits, alarms = float(tp[best]) * units[0], float(fp[best]) * units[1]
    total = cut_cost(matrix, hits, alarms, positives, negatives)
    size = positives + negatives or math.nan
    cases = hits + alarms
    return Cut(
        float(points.thresholds[best]), total, total / size, cases / size, cases, hits, alarms
    )


def _difference(flagged: float, passed: float, unit: float) -> tuple[float, float]:
    """What flagging adds to the cost, and how much of that may be rounding."""
    error = _ROUNDING * (abs(flagged) + abs(passed))
    if abs(flagged - passed) <= error / 2:
        return 0.0, 0.0
    return (flagged - passed) * unit, error * unit


def _candidates(sweep: Sweep, units: tuple[float, float], most: float | None) -> OperatingPoints:
    """The thresholds that can be cheapest among those that flag no more than `most`."""
    hull = sweep.hull
    if most is None:
        return hull
    # A share of the cases, such as 0.29 * 100, may fall a rounding short of a whole case.
    limit = max(most, 0.0) * (1 + 1e-13)

    def flagged(points: OperatingPoints) -> Floats:
        return points.tp * units[0] + points.fp * units[1]

    def flagged_by(key: float) -> float:
        return float(flagged(sweep.at(np.array([-key])))[0])

    allowed = int(flagged(hull).searchsorted(limit, side="right"))
    if allowed == len(hull.thresholds):
        return hull
    deepest = -np.inf
    for keys in (sweep.positives.keys, sweep.negatives.keys):
        if count := bisect_right(keys, limit, key=flagged_by):
            deepest = max(deepest, keys[count - 1])
    # The limit cuts the hull's last edge short, which exposes the corners beneath that edge.
    steps = sweep.steps
    exposed = slice(*steps.keys.searchsorted([-hull.thresholds[allowed - 1], deepest], "right"))
    last = sweep.at(np.array([0.0 - deepest]))
    return replace(
        hull,
        thresholds=np.concatenate(
            [hull.thresholds[:allowed], 0.0 - steps.keys[exposed], last.thresholds]
        ),
        tp=np.concatenate([hull.tp[:allowed], steps.tp[exposed], last.tp]),
        fp=np.concatenate([hull.fp[:allowed], steps.fp[exposed], last.fp]),
    )
