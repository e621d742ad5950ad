"""The summary that rules are fitted to: the weight of each class at each score."""

from dataclasses import dataclass

import numpy as np

from countcost.core.types import Floats


@dataclass(frozen=True)
class ScoreCounts:
    """Bins of scores, highest first. A bin whose `low` equals its `high` holds one value.

    `units` is what one positive and one negative case weigh, in the sense of Kish: the sum of
    squared weights over the sum of weights. It tells a rule how much evidence a weight is.
    """

    low: Floats
    high: Floats
    cases: Floats
    positives: Floats
    negatives: Floats
    units: tuple[float, float] = (1.0, 1.0)

    def occupied(self) -> "ScoreCounts":
        """Without the bins that weigh nothing."""
        keep = self.positives + self.negatives > 0
        if keep.all():
            return self
        columns = (self.low, self.high, self.cases, self.positives, self.negatives)
        low, high, cases, positives, negatives = (column[keep] for column in columns)
        return ScoreCounts(low, high, cases, positives, negatives, self.units)


def unit_weights(weights: Floats, squares: Floats) -> Floats:
    """What one case weighs, from sums of weights and of their squares; 1 where there is none."""
    return np.divide(squares, weights, out=np.ones_like(weights), where=weights > 0)
