"""Both classes' sorted scores in their own weights, and the operating points read off them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from countcost.core import threads
from countcost.core.costs import Costs, bind, constant_matrix, flagging_action
from countcost.core.errors import InputError, listing
from countcost.core.sums import running_totals
from countcost.core.types import Bools, Floats
from countcost.metrics.cuts import Cut, find_cut
from countcost.metrics.operating_points import OperatingPoints, oriented
from countcost.metrics.sorting import gather, sort_rows, sorted_keys
from countcost.metrics.sweep import Side, Sweep, positives_within, spread_points

# What one of a sweep's positives weighs, and one of its negatives.
_Units = tuple[float, float]


@dataclass(frozen=True, eq=False, repr=False)
class SortedScores:
    """All that the curves and profits need of a `Ranking`, which adds the public methods."""

    classes: tuple[str, ...]
    _sweep: Sweep
    _units: _Units = (1.0, 1.0)

    @property
    def positive(self) -> str:
        """The class that high scores point to."""
        return self.classes[0]

    @property
    def positives(self) -> float:
        """The number of positive cases, or their total weight."""
        return self._sweep.positives.total * self._units[0]

    @property
    def negatives(self) -> float:
        """The number of negative cases, or their total weight."""
        return self._sweep.negatives.total * self._units[1]


def sweep_rows(is_positive: Bools, scores: Floats, weights: Floats | None) -> tuple[Sweep, _Units]:
    """Rows sorted, without those of weight 0."""
    if weights is None:
        return Sweep(*map(Side, sorted_keys(is_positive, scores))), (1.0, 1.0)
    if not weights.all():
        rows = np.flatnonzero(weights)
        is_positive, scores, weights = is_positive[rows], scores[rows], weights[rows]
    order, keys = sort_rows(scores, first=is_positive)
    ordered, split = gather(weights, order), int(np.count_nonzero(is_positive))
    halves = [slice(split), slice(split, None)]
    sides = threads.each(lambda half: _side(keys[half], ordered[half]), halves, len(keys))
    return _joined(*sides)


def sweep_counts(
    scores: Floats, positive_weights: Floats, negative_weights: Floats
) -> tuple[Sweep, _Units]:
    """Distinct scores, highest first, with each class's weight at each."""

    def side(weights: Floats) -> tuple[Side, float]:
        present = np.flatnonzero(weights > 0)
        return _side(0.0 - scores.take(present), weights.take(present))

    return _joined(*threads.each(side, [positive_weights, negative_weights], len(scores)))


def hull_points(ranking: SortedScores) -> OperatingPoints:
    """The vertices of the ROC convex hull, from flagging nobody to flagging everybody."""
    return _weighted(ranking, ranking._sweep.hull)


def cheapest_cut(ranking: SortedScores, matrix: ArrayLike, most: float | None = None) -> Cut:
    """The cheapest threshold for costs `[[tp, fn], [fp, tn]]` that flags no more than `most`."""
    return find_cut(ranking._sweep, ranking._units, np.asarray(matrix, dtype=np.float64), most)


def flagging_matrix(ranking: SortedScores, costs: Costs) -> Floats:
    """Constant two-action costs as `[[tp, fn], [fp, tn]]`."""
    bound = bind(costs, ranking.classes, ranking.positive)
    if len(bound.actions) != 2:
        raise InputError(
            f"One threshold chooses between two actions, but the costs have "
            f"{listing(bound.actions)}. Use evaluate or decide, which take any number."
        )
    matrix = constant_matrix(bound)
    return oriented(matrix, 0, flagging_action(bound, 0, matrix))


def points_at(ranking: SortedScores, thresholds: Floats) -> OperatingPoints:
    """What each threshold flags."""
    points = ranking._sweep.at(np.asarray(thresholds, dtype=np.float64))
    tp, fp = points.tp * ranking._units[0], points.fp * ranking._units[1]
    return OperatingPoints(points.thresholds, tp, fp, ranking.positives, ranking.negatives)


def positives_at_depth(ranking: SortedScores, depths: Floats) -> Floats:
    """The positives within each depth, equal scores shared pro rata."""
    wanted = np.asarray(depths, dtype=np.float64) * (ranking.positives + ranking.negatives)
    return positives_within(ranking._sweep, ranking._units, wanted)


def sample_points(ranking: SortedScores, most: int = 2000) -> OperatingPoints:
    """Exact points to draw: all of them, or the hull and a spread over both classes, `most` in all.

    The hull is never thinned, so it alone can exceed `most`.
    """
    return _weighted(ranking, spread_points(ranking._sweep, most))


def every_point(ranking: SortedScores) -> OperatingPoints:
    """Infinity, which flags nobody, and then every distinct score."""
    return _weighted(ranking, ranking._sweep.table)


def _weighted(ranking: SortedScores, points: OperatingPoints) -> OperatingPoints:
    """The sweep's points in the ranking's own weights. They may be cached, so are read-only."""
    tp, fp = points.tp, points.fp
    if ranking._units != (1.0, 1.0):
        tp, fp = tp * ranking._units[0], fp * ranking._units[1]
    for column in (points.thresholds, tp, fp):
        column.flags.writeable = False
    return OperatingPoints(points.thresholds, tp, fp, ranking.positives, ranking.negatives)


def rates(points: OperatingPoints) -> tuple[Floats, Floats]:
    """The false positive rate and the recall, which are NaN for a class that has no cases."""
    return points.fp / (points.negatives or math.nan), points.tp / (points.positives or math.nan)


def _side(keys: Floats, weights: Floats) -> tuple[Side, float]:
    running = running_totals(weights)
    if not len(keys) or 1e-50 < running[-1] < 1e50:
        return Side(keys, running), 1.0
    # Products of such weights would overflow or vanish. Dividing by a power of two is exact.
    unit = math.ldexp(0.5, math.frexp(running[-1])[1])
    return Side(keys, running / unit), unit


def _joined(*sides: tuple[Side, float]) -> tuple[Sweep, _Units]:
    (positives, positive_unit), (negatives, negative_unit) = sides
    return Sweep(positives, negatives), (positive_unit, negative_unit)
