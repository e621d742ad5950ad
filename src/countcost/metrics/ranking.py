"""One model's scores, sorted once, and everything that is read off them."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from countcost.core import threads
from countcost.core.costs import Costs
from countcost.core.errors import InputError, printable, quote
from countcost.core.types import Bools, Floats
from countcost.core.wording import amount, ratio
from countcost.metrics import curves
from countcost.metrics.confusion import Confusion
from countcost.metrics.cuts import Cut
from countcost.metrics.display import html_table
from countcost.metrics.operating_points import OperatingPoints, cut_cost
from countcost.metrics.sorted_scores import (
    SortedScores,
    cheapest_cut,
    every_point,
    flagging_matrix,
    hull_points,
    points_at,
    positives_at_depth,
    rates,
    sweep_counts,
    sweep_rows,
)
from countcost.metrics.sweep import Side, Sweep

if TYPE_CHECKING:
    from countcost.metrics.max_profit import Profit


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(SortedScores):
    """The exact counts at every threshold of one model. `countcost.ranking` makes one.

    A case is flagged when its score is at or above the threshold. `classes` has the positive
    class first. A depth is the share of all cases that is flagged, highest scores first; where it
    falls among equal scores, they are shared pro rata.
    """

    @property
    def auc(self) -> float:
        """The probability that a positive outscores a negative. A tie counts as half."""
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
    def _table(self) -> OperatingPoints:
        return every_point(self)

    def confusion(self, threshold: float) -> Confusion:
        """The counts when cases that score `threshold` or more are flagged.

        Parameters
        ----------
        threshold : float
            On the scale of the scores. Infinity flags nobody.
        """
        point = points_at(self, np.array([_number(threshold, "threshold")]))
        (tp,), (fp,) = point.tp, point.fp
        counts = np.array([[tp, self.positives - tp], [fp, self.negatives - fp]])
        return Confusion(counts, self.classes, self.classes, self.positive)

    def roc(self) -> tuple[Floats, Floats]:
        """The false positive rate and the recall at each of `thresholds`."""
        return rates(self._table)

    def roc_hull(self) -> tuple[Floats, Floats]:
        """The false positive rate and the recall at each vertex of the ROC convex hull."""
        return rates(hull_points(self))

    def precision_recall(self) -> tuple[Floats, Floats]:
        """The precision and the recall at each of `thresholds`. The first precision is NaN."""
        tp, fp = self._table.tp, self._table.fp
        with np.errstate(invalid="ignore"):
            return tp / (tp + fp), tp / self.positives

    def gain(self, depth: float) -> float:
        """The share of all positives that lies within `depth`.

        Parameters
        ----------
        depth : float
            The share of all cases that is flagged, from 0 to 1.
        """
        found = positives_at_depth(self, np.array([_depth(depth)]))
        return float(found[0]) / (self.positives or math.nan)

    def lift(self, depth: float) -> float:
        """`gain(depth) / depth`: how many times better than a random choice.

        Parameters
        ----------
        depth : float
            The share of all cases that is flagged, from 0 to 1.
        """
        return self.gain(depth) / (_depth(depth) or math.nan)

    def cost_at_depth(self, depth: float, costs: Costs) -> float:
        """The total cost of flagging the cases within `depth`.

        Parameters
        ----------
        depth : float
            The share of all cases that is flagged, from 0 to 1.
        costs : Costs
            Numbers, not formulas, for two actions.
        """
        depth = _depth(depth)
        tp = float(positives_at_depth(self, np.array([depth]))[0])
        fp = min(max(depth * (self.positives + self.negatives) - tp, 0.0), self.negatives)
        return cut_cost(flagging_matrix(self, costs), tp, fp, self.positives, self.negatives)

    def cheapest(self, costs: Costs) -> Cut:
        """The threshold that costs least on these cases; of equally cheap ones, the highest.

        It is chosen in hindsight, so new cases will tend to cost more.

        Parameters
        ----------
        costs : Costs
            Numbers, not formulas, for two actions.
        """
        return cheapest_cut(self, flagging_matrix(self, costs))

    def cost_curve(self) -> tuple[Floats, Floats]:
        """The corners of Drummond and Holte's cost curve: probability cost, normalised cost."""
        return curves.cost_curve(self)

    def net_benefit(self, thresholds: ArrayLike) -> Floats:
        """`(TP - FP * t / (1 - t)) / cases` at each threshold probability `t`.

        Parameters
        ----------
        thresholds : array of float
            Probabilities from 0 to 1, as the scores must be too. The result is NaN at 1.
        """
        return curves.net_benefit(self, thresholds)

    def expected_max_profit(self, costs: Callable[[float], Costs], distribution: Any) -> "Profit":
        """The profit per case at the best threshold, averaged over an uncertain quantity.

        Profit is what is saved against flagging nobody.

        Parameters
        ----------
        costs : callable
            `costs(x)` gives the `Costs` when the quantity is `x`. Under a continuous distribution
            they must be linear in it.
        distribution : mapping or SciPy distribution
            `{value: probability}`, or a frozen continuous one such as `scipy.stats.gamma(5)`.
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

        Parameters
        ----------
        alpha : float, default 6
            Those who would leave accept the incentive at a rate drawn from Beta(alpha, beta).
        beta : float, default 14
            The second parameter of that distribution.
        clv : float, default 200
            The lifetime value of a customer who is kept.
        incentive_cost : float, default 10
            Paid for each who accepts, as all who would have stayed anyway do.
        contact_cost : float, default 1
            Paid for each who is contacted.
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

        A default loses nothing, everything, or else a uniform share of the loan.

        Parameters
        ----------
        success_rate : float, default 0.55
            The probability that a default loses nothing.
        default_rate : float, default 0.1
            The probability that a default loses the whole loan.
        roi : float, default 0.2644
            What a good loan earns, per unit lent.
        """
        from countcost.metrics import max_profit

        return max_profit.credit_profit(
            self, success_rate=success_rate, default_rate=default_rate, roi=roi
        )

    def _repr_html_(self) -> str:
        rows = [("positives", amount(self.positives)), ("negatives", amount(self.negatives))]
        rows += [(name, ratio(getattr(self, name))) for name in ("auc", "average_precision", "ks")]
        return html_table(("Ranking", f"positive: {printable(self.positive)}"), rows)

    def __repr__(self) -> str:
        return (
            f"Ranking(positive={self.positive!r}, positives={self.positives:.12g}, "
            f"negatives={self.negatives:.12g})"
        )


def rank(
    is_positive: Bools, scores: Floats, weights: Floats | None, classes: Sequence[str] = ("1", "0")
) -> Ranking:
    """Rank checked rows. A row of weight 0 counts for nothing, and gives no threshold."""
    return Ranking(tuple(classes), *sweep_rows(is_positive, scores, weights))


def from_counts(
    scores: Floats,
    positive_weights: Floats,
    negative_weights: Floats,
    classes: Sequence[str] = ("1", "0"),
) -> Ranking:
    """A ranking from distinct scores, highest first, and each class's weight at each score."""
    return Ranking(tuple(classes), *sweep_counts(scores, positive_weights, negative_weights))


def reweight(ranking: Ranking, positive_weight: float, negative_weight: float) -> Ranking:
    """The same ranking with its weights multiplied by class weights. It shares the work done."""
    sweep, (positive_unit, negative_unit) = ranking._sweep, ranking._units
    if not (positive_weight and negative_weight):
        nobody = Side(np.empty(0))
        sweep = Sweep(
            sweep.positives if positive_weight else nobody,
            sweep.negatives if negative_weight else nobody,
        )
    units = float(positive_unit * positive_weight), float(negative_unit * negative_weight)
    return Ranking(ranking.classes, sweep, units)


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
