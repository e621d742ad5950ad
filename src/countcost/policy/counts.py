"""The summary that rules are fitted to: the weight of each class at each score."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from statistics import NormalDist

import numpy as np

from countcost.core.sums import running_totals
from countcost.core.types import Floats, Ints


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

    @property
    def evidence(self) -> tuple[Floats, Floats]:
        """The positives and negatives as cases. What each class weighs only shifts the odds."""
        return self.positives / self.units[0], self.negatives / self.units[1]

    @property
    def tilt(self) -> float:
        """That shift, in log-odds."""
        return math.log(self.units[0] / self.units[1])

    @cached_property
    def ranks(self) -> Floats:
        """How many cases lie above each cut, from the one that flags no bin."""
        return running_totals(self.cases)

    @cached_property
    def weights(self) -> Floats:
        return self.positives + self.negatives

    def occupied(self) -> "ScoreCounts":
        """Without the bins that weigh nothing."""
        if (keep := self.weights > 0).all():
            return self
        columns = (self.low, self.high, self.cases, self.positives, self.negatives)
        low, high, cases, positives, negatives = (column[keep] for column in columns)
        return ScoreCounts(low, high, cases, positives, negatives, self.units)


def band_starts(ranks: Floats, bands: int) -> Ints:
    """Where to join bins into bands that are evenly spaced in normal rank. `ranks` has the running
    totals of their cases."""
    middle = (ranks[:-1] + ranks[1:]) / (2 * ranks[-1])
    starts = np.zeros(len(ranks), dtype=bool)
    starts[0] = starts[middle.searchsorted(_band_edges(bands), "right")] = True
    return starts[:-1].nonzero()[0]


@cache
def _band_edges(bands: int) -> Floats:
    reach = NormalDist().inv_cdf(1 - 2 / bands**2)
    return np.array([NormalDist().cdf(z) for z in np.linspace(-reach, reach, bands - 1)])


def unit_weights(weights: Floats, squares: Floats) -> Floats:
    """What one case weighs, from sums of weights and of their squares; 1 where there is none."""
    return np.divide(squares, weights, out=np.ones_like(weights), where=weights > 0)
