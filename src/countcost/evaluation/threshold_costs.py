"""The cost of every threshold, where the counts of the classes alone do not give it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from countcost.core.types import Column, Floats

_STRETCHES = 300


@dataclass(frozen=True)
class ThresholdCosts:
    """From flagging nobody downwards: each threshold, the weight it flags, and its total cost.

    `flagging` is the index of the action that the flagged cases get.
    """

    thresholds: Floats
    flagged: Floats
    costs: Floats
    flagging: int

    @property
    def rounding(self) -> float:
        """Costs this close to each other tie."""
        return 1e-13 * float(max(self.costs.max(), -self.costs.min()))

    def cheapest(self, allowed: Column = True) -> int:
        """The first of the cheapest allowed steps."""
        costs = np.where(allowed, self.costs, np.inf)
        return int(np.argmax(costs <= costs.min() + self.rounding))

    def thinned(self) -> "ThresholdCosts":
        """Enough to draw: the ends, and the cheapest and dearest step of each short stretch."""
        size = len(self.costs)
        if size <= 4 * _STRETCHES:
            return self
        # The stretches are shorter near the top, where the threshold for a rare class lies.
        edges = np.append(np.linspace(0, size, _STRETCHES), np.geomspace(1, size, _STRETCHES))
        kept = {0, size - 1}
        for start, end in pairwise(np.unique(edges.round().astype(np.intp)).tolist()):
            stretch = self.costs[start:end]
            kept |= {start + int(stretch.argmin()), start + int(stretch.argmax())}
        at = sorted(kept)
        return ThresholdCosts(self.thresholds[at], self.flagged[at], self.costs[at], self.flagging)
