"""One model's scores, sorted once, and everything that is read off them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from countcost.core import threads
from countcost.core.costs import Costs, bind, constant_matrix, flagging_action
from countcost.core.errors import InputError, listing, quote
from countcost.core.types import Bools, Floats
from countcost.metrics.confusion import Confusion
from countcost.metrics.cuts import Cut, find_cut
from countcost.metrics.sorting import gather, sort_rows, sorted_keys
from countcost.metrics.sweep import Points, Side, Sweep, positives_within, spread_points

if TYPE_CHECKING:
    from countcost.metrics.max_profit import Profit

__all__ = [
    "Cut",
    "Ranking",
    "cheapest_cut",
    "flagged_at",
    "from_counts",
    "hull_points",
    "positives_at_depth",
    "rank",
    "reweight",
    "sample_points",
]


@dataclass(frozen=True, eq=False, repr=False)
class Ranking:
    """The exact counts at every threshold of one model. `countcost.ranking` makes one.

    A case is flagged when its score is at or above the threshold. `classes` has the positive
    class first. A depth is the share of all cases that is flagged, highest scores first; where it
    falls among equal scores, they are shared pro rata.
    """

    classes: tuple[str, ...]
    _sweep: Sweep
    # What one of the sweep's positives weighs, and one of its negatives.
    _units: tuple[float, float] = (1.0, 1.0)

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

    @property
    def auc(self) -> float:
        """The chance that a positive outscores a negative. A tie counts as half."""
        return self._sweep.auc

    @cached_property
    def average_precision(self) -> float:
        """The precision at each positive's score, averaged over the positives."""
        if not (self.positives and self.negatives):
            return math.nan
        steps, ratio = self._sweep.steps, self._units[1] / self._units[0]

        def add(block: slice) -> float:
            tp = steps.tp[block]
            return float((tp / (tp + ratio * steps.fp[block]) * steps.gained(block)).sum())

        return min(sum(threads.each_block(add, len(steps.tp))) / self._sweep.positives.total, 1.0)

    @property
    def ks(self) -> float:
        """The most by which recall exceeds the false positive rate."""
        fpr, recall = self.roc_hull()
        return float((recall - fpr).max())

    @property
    def h_measure(self) -> float:
        """Hand's H-measure, with the prior Beta(2, 1 + negatives / positives)."""
        from countcost.metrics import curves

        return curves.h_measure(self)

    @property
    def thresholds(self) -> Floats:
        """Infinity, which flags nobody, and then every distinct score, highest first."""
        return self._table.thresholds

    @property
    def true_positives(self) -> Floats:
        """The positives flagged at each of `thresholds`."""
        return self._table.tp

    @property
    def false_positives(self) -> Floats:
        """The negatives flagged at each of `thresholds`."""
        return self._table.fp

    @cached_property
    def _table(self) -> Points:
        return _weighted(self, self._sweep.table)

    def confusion(self, threshold: float) -> Confusion:
        """The counts when cases that score `threshold` or more are flagged."""
        (tp,), (fp,) = flagged_at(self, np.array([_number(threshold, "threshold")]))
        counts = np.array([[tp, self.positives - tp], [fp, self.negatives - fp]])
        return Confusion(counts, self.classes, self.classes, self.positive)

    def roc(self) -> tuple[Floats, Floats]:
        """The false positive rate and the recall at each of `thresholds`."""
        return _rates(self, self._table)

    def roc_hull(self) -> tuple[Floats, Floats]:
        """The false positive rate and the recall at each vertex of the ROC convex hull."""
        return _rates(self, hull_points(self))

    def precision_recall(self) -> tuple[Floats, Floats]:
        """The precision and the recall at each of `thresholds`. The first precision is NaN."""
        _, fp, tp = self._table
        with np.errstate(invalid="ignore"):
            return tp / (tp + fp), tp / self.positives

    def gain(self, depth: float) -> float:
        """The share of all positives that lies within `depth`."""
        found = positives_at_depth(self, np.array([_depth(depth)]))
        return float(found[0]) / (self.positives or math.nan)

    def lift(self, depth: float) -> float:
        """`gain(depth) / depth`: how many times better than a random choice."""
        return self.gain(depth) / (_depth(depth) or math.nan)

    def cost_at_depth(self, depth: float, costs: Costs) -> float:
        """The total cost of flagging the cases within `depth`."""
        depth = _depth(depth)
        tp = float(positives_at_depth(self, np.array([depth]))[0])
        fp = min(max(depth * (self.positives + self.negatives) - tp, 0.0), self.negatives)
        cells = [tp, self.positives - tp, fp, self.negatives - fp]
        return math.fsum((flagging_matrix(self, costs).ravel() * cells).tolist()) + 0.0

    def cheapest(self, costs: Costs) -> Cut:
        """The threshold that costs least on these cases; of equally cheap ones, the highest.

        It is chosen in hindsight, so new cases will tend to cost more.
        """
        return cheapest_cut(self, flagging_matrix(self, costs))

    def cost_curve(self) -> tuple[Floats, Floats]:
        """The corners of Drummond and Holte's cost curve: probability cost, normalised cost."""
        from countcost.metrics import curves

        return curves.cost_curve(self)

    def net_benefit(self, thresholds: ArrayLike) -> Floats:
        """`(TP - FP * t / (1 - t)) / cases` at each threshold probability `t`."""
        from countcost.metrics import curves

        return curves.net_benefit(self, thresholds)

    def expected_max_profit(self, costs: Callable[[float], Costs], distribution: Any) -> "Profit":
        """The profit per case at the best threshold, averaged over an uncertain quantity.

        `costs(x)` gives the costs when the quantity is `x`, and must be linear in it.
        `distribution` is `{value: probability}` or a frozen continuous SciPy distribution.
        Profit is what is saved against flagging nobody.
        """
        from countcost.metrics import max_profit

        return max_profit.expected_max_profit(self, costs, distribution)

    def churn_profit(
        self,
        *,
        alpha: float = 6,
        beta: float = 14,
        clv: float = 200,
        incentive_cost: float = 10,
        contact_cost: float = 1,
    ) -> "Profit":
        """The expected maximum profit of a retention campaign, where positives would leave.

        They accept the incentive at a rate drawn from Beta(`alpha`, `beta`), and are worth `clv`.
        """
        from countcost.metrics import max_profit

        return max_profit.churn_profit(
            self,
            alpha=alpha,
            beta=beta,
            clv=clv,
            incentive_cost=incentive_cost,
            contact_cost=contact_cost,
        )

    def credit_profit(
        self, *, success_rate: float = 0.55, default_rate: float = 0.1, roi: float = 0.2644
    ) -> "Profit":
        """The expected maximum profit of refusing loans, per unit lent, where positives default.

        A default loses nothing with probability `success_rate`, everything with `default_rate`,
        and otherwise a uniform share. A good loan earns `roi`.
        """
        from countcost.metrics import max_profit

        return max_profit.credit_profit(
            self, success_rate=success_rate, default_rate=default_rate, roi=roi
        )

    def __repr__(self) -> str:
        return (
            f"Ranking(positive={self.positive!r}, positives={self.positives:.12g}, "
            f"negatives={self.negatives:.12g})"
        )


def rank(
    is_positive: Bools, scores: Floats, weights: Floats | None, classes: Sequence[str] = ("1", "0")
) -> Ranking:
    """Rank checked rows. A row of weight 0 counts for nothing, and gives no threshold."""
    if weights is None:
        return Ranking(tuple(classes), Sweep(*map(Side, sorted_keys(is_positive, scores))))
    if not weights.all():
        rows = np.flatnonzero(weights)
        is_positive, scores, weights = is_positive[rows], scores[rows], weights[rows]
    order, keys = sort_rows(scores, first=is_positive)
    ordered, split = gather(weights, order), int(np.count_nonzero(is_positive))
    halves = [slice(split), slice(split, None)]
    sides = threads.each(lambda half: _side(keys[half], ordered[half]), halves, len(keys))
    return _from_sides(classes, *sides)


def from_counts(
    scores: Floats,
    positive_weights: Floats,
    negative_weights: Floats,
    classes: Sequence[str] = ("1", "0"),
) -> Ranking:
    """A ranking from distinct scores, highest first, and each class's weight at each score."""

    def side(weights: Floats) -> tuple[Side, float]:
        present = np.flatnonzero(weights > 0)
        return _side(0.0 - scores.take(present), weights.take(present))

    sides = threads.each(side, [positive_weights, negative_weights], len(scores))
    return _from_sides(classes, *sides)


def reweight(ranking: Ranking, positive_factor: float, negative_factor: float) -> Ranking:
    """The same ranking with each class's weights multiplied. It shares the work already done."""
    sweep, (positive_unit, negative_unit) = ranking._sweep, ranking._units
    if not (positive_factor and negative_factor):
        nobody = Side(np.empty(0))
        sweep = Sweep(
            sweep.positives if positive_factor else nobody,
            sweep.negatives if negative_factor else nobody,
        )
    units = float(positive_unit * positive_factor), float(negative_unit * negative_factor)
    return Ranking(ranking.classes, sweep, units)


def hull_points(ranking: Ranking) -> Points:
    """Thresholds, false and true positives along the ROC convex hull, from nobody to everybody."""
    return _weighted(ranking, ranking._sweep.hull)


def cheapest_cut(ranking: Ranking, matrix: ArrayLike, most: float | None = None) -> Cut:
    """The cheapest threshold for costs `[[tp, fn], [fp, tn]]` that flags no more than `most`."""
    return find_cut(ranking._sweep, ranking._units, np.asarray(matrix, dtype=np.float64), most)


def flagging_matrix(ranking: Ranking, costs: Costs) -> Floats:
    """Constant two-action costs as `[[tp, fn], [fp, tn]]`."""
    bound = bind(costs, ranking.classes, ranking.positive)
    if len(bound.actions) != 2:
        raise InputError(
            f"One threshold chooses between two actions, but the costs have "
            f"{listing(bound.actions)}. Use evaluate or decide, which take any number."
        )
    matrix = constant_matrix(bound)
    return matrix[:, ::-1] if flagging_action(bound, 0, matrix) else matrix


def flagged_at(ranking: Ranking, thresholds: Floats) -> tuple[Floats, Floats]:
    """The true and the false positives at each threshold."""
    _, fp, tp = ranking._sweep.at(np.asarray(thresholds, dtype=np.float64))
    return tp * ranking._units[0], fp * ranking._units[1]


def positives_at_depth(ranking: Ranking, depths: Floats) -> Floats:
    """The positives within each depth, equal scores shared pro rata."""
    wanted = np.asarray(depths, dtype=np.float64) * (ranking.positives + ranking.negatives)
    return positives_within(ranking._sweep, ranking._units, wanted)


def sample_points(ranking: Ranking, most: int = 2000) -> Points:
    """Exact points to draw: all of them, or the hull and a spread over both classes, `most` in all.

    The hull is never thinned, so it alone can exceed `most`.
    """
    return _weighted(ranking, spread_points(ranking._sweep, most))


def _side(keys: Floats, weights: Floats) -> tuple[Side, float]:
    running = np.zeros(len(keys) + 1)
    np.cumsum(weights, out=running[1:])
    if not len(keys) or 1e-50 < running[-1] < 1e50:
        return Side(keys, running), 1.0
    # Products of such weights would overflow or vanish. Dividing by a power of two is exact.
    unit = math.ldexp(0.5, math.frexp(running[-1])[1])
    return Side(keys, running / unit), unit


def _from_sides(classes: Sequence[str], *sides: tuple[Side, float]) -> Ranking:
    (positives, positive_unit), (negatives, negative_unit) = sides
    return Ranking(tuple(classes), Sweep(positives, negatives), (positive_unit, negative_unit))


def _weighted(ranking: Ranking, points: Points) -> Points:
    """Points in the ranking's own weights. They may be cached, so they are read-only."""
    thresholds, fp, tp = points
    if ranking._units != (1.0, 1.0):
        points = Points(thresholds, fp * ranking._units[1], tp * ranking._units[0])
    for column in points:
        column.flags.writeable = False
    return points


def _rates(ranking: Ranking, points: Points) -> tuple[Floats, Floats]:
    return points.fp / (ranking.negatives or math.nan), points.tp / (ranking.positives or math.nan)


def _number(value: Any, name: str) -> float:
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if math.isnan(number):
        raise InputError(f"The {name} is {quote(value)}. Give one number.")
    return number


def _depth(value: float) -> float:
    depth = _number(value, "depth")
    if not 0 <= depth <= 1:
        raise InputError(
            f"The depth is {quote(value)}. Give a share from 0 to 1, such as 0.1 for the top tenth."
        )
    return depth
