"""Operating points: what some thresholds flag, and the one formula for what that costs."""

import math
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from countcost.core.types import Floats


@dataclass(frozen=True, eq=False)
class OperatingPoints:
    """What some thresholds flag, highest first: `tp` of the `positives`, `fp` of the `negatives`.

    A threshold is NaN where the cases were not chosen by one.
    """

    thresholds: Floats
    tp: Floats
    fp: Floats
    positives: float
    negatives: float

    @property
    def recall(self) -> Floats:
        return np.minimum(self.tp / self.positives, 1)

    @property
    def fpr(self) -> Floats:
        return np.minimum(self.fp / self.negatives, 1)

    @property
    def depth(self) -> Floats:
        return (self.tp + self.fp) / (self.positives + self.negatives)

    @property
    def precision(self) -> Floats:
        flagged = self.tp + self.fp
        return np.asarray(self.tp / np.where(flagged > 0, flagged, np.nan))

    @property
    def lift(self) -> Floats:
        return np.asarray(self.precision * (self.positives + self.negatives) / self.positives)

    def total_cost(self, matrix: Floats) -> Floats:
        """The cost of each point, under the costs `[[tp, fn], [fp, tn]]`."""
        return cut_cost(matrix, self.tp, self.fp, self.positives, self.negatives)


@overload
def cut_cost(matrix: Floats, tp: float, fp: float, positives: float, negatives: float) -> float: ...
@overload
def cut_cost(
    matrix: Floats, tp: Floats, fp: Floats, positives: float, negatives: float
) -> Floats: ...
def cut_cost(matrix: Floats, tp: Any, fp: Any, positives: float, negatives: float) -> Any:
    """The total cost of flagging `tp` positives and `fp` negatives, at `[[tp, fn], [fp, tn]]`.

    One cut's four terms are summed exactly, which would be too slow for a whole curve.

    >>> cut_cost(np.array([[0.0, 5], [1, 0]]), 8, 3, 10, 90)
    13.0
    """
    cells = np.array([tp, positives - tp, fp, negatives - fp])
    if cells.ndim == 1:
        return math.fsum((matrix.ravel() * cells).tolist()) + 0.0
    return matrix.ravel() @ cells + 0.0


def oriented(matrix: Floats, positive: int, flagging: int | None) -> Floats:
    """Two classes by two actions as `[[tp, fn], [fp, tn]]`: that class and that action first."""
    return matrix[:: -1 if positive else 1, :: -1 if flagging else 1]
