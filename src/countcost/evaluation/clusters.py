"""The variance of a mean whose cases come in clusters: groups, or the periods of a capacity."""

from dataclasses import dataclass, replace

import numpy as np

from countcost.core.types import Floats
from countcost.evaluation.intervals import Estimate

# A comparison allows for a cluster effect once chance alone would show it less often than this.
_EVIDENCE = 0.05


@dataclass(frozen=True)
class Clusters:
    """For each cluster, the sums of its cases' shares of the weight and of their influences on a
    mean, and the sums of their squares."""

    shares: Floats
    share_squares: Floats
    influences: Floats
    influence_squares: Floats

    @property
    def count(self) -> int:
        return len(self.shares)

    def variance(self, needs_evidence: bool) -> float:
        """The sum of the clusters' squared influences, with an allowance for uneven sizes.

        A large cluster draws the mean towards itself, and so hides its own effect. The small ones
        show how large such effects are, so the variance moves towards that of a random-effects
        model (DerSimonian and Laird), by the share of the spread that chance does not explain.
        """
        plain = float(self.influences @ self.influences) * self.count / max(self.count - 1, 1)
        seen, by_chance = self._spread()
        pairs = self.shares**2 - self.share_squares
        room = float((1 - self.shares) @ (pairs / self.shares))
        if seen <= by_chance or room <= 1e-9 or (needs_evidence and not self.differ()):
            return plain
        modelled = float(self.influence_squares.sum() + (seen - by_chance) / room * pairs.sum())
        return plain + (1 - by_chance / seen) * max(modelled - plain, 0.0)

    def differ(self) -> bool:
        """Whether the clusters' means differ by more than chance explains (Cochran's Q)."""
        from scipy.special import chdtri

        (seen, by_chance), freedom = self._spread(), self.count - 1
        return freedom > 0 and seen * freedom > by_chance * float(chdtri(freedom, _EVIDENCE))

    def _spread(self) -> tuple[float, float]:
        """The weighted variance of the clusters' means, and what independent cases would give."""
        by_chance = (1 - self.shares) @ (self.influence_squares / self.shares)
        return float(np.sum(self.influences**2 / self.shares)), float(by_chance)


def across_periods(estimate: Estimate, periods: Clusters, needs_evidence: bool) -> Estimate:
    """Allow for periods that differ by more than their cases explain.

    The excess is known only as well as the periods are many, so the larger its share of the
    variance, the nearer the degrees of freedom come to the periods' own. The power was chosen by
    simulation: Satterthwaite's square is too hopeful for a handful of periods.
    """
    if periods.count < 2 or (needs_evidence and not periods.differ()):
        return estimate
    variance = periods.variance(needs_evidence)
    if variance <= estimate.variance:
        return estimate
    freedom = (periods.count - 1) / (1 - estimate.variance / variance) ** 0.25
    return replace(estimate, variance=variance, freedom=min(freedom, estimate.freedom))
