"""Intervals for a mean cost, and for the metrics of a confusion."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from countcost.core.types import Floats
from countcost.metrics.registry import label_metric_draws

TAIL = 0.025
# Each limit allows for this much of one more case, as bad or as good as any could be.
_EXTRA_CASE = 0.75
# A policy that changes much from fold to fold is less sure than its cases alone suggest. This
# share of its squared optimism counts as variance. Both figures were chosen by simulation.
_UNSTEADINESS = 1 / 3
_MOST_SKEW = 2 * math.sqrt(2)
_DRAWS = 1_000


@dataclass(frozen=True)
class Estimate:
    """A mean, and the moments of the cases' influences on it. See `evaluation.influence`.

    `variance` and `third` sum the squares and the cubes of the influences. `up` and `down` are
    the furthest that one more case could move it. `groups` is set where cases come in groups.
    `freedom` is the degrees of freedom that periods leave the variance.
    """

    mean: float
    variance: float
    third: float
    up: float
    down: float
    groups: int | None = None
    freedom: float = math.inf

    def __neg__(self) -> "Estimate":
        return replace(self, mean=-self.mean, third=-self.third, up=-self.down, down=-self.up)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """The difference from an independent estimate."""
        return Estimate(
            self.mean - other.mean,
            self.variance + other.variance,
            self.third - other.third,
            max(self.up, -other.down),
            min(self.down, -other.up),
        )

    def widened(self, optimisms: Iterable[float]) -> "Estimate":
        """Allow for learned policies, by how much dearer each is out of fold than on the file."""
        extra = _UNSTEADINESS * sum(optimism**2 for optimism in optimisms)
        return replace(self, variance=self.variance + extra)

    def shifted(self, bias: float) -> "Estimate":
        """Correct the mean for the luck of having been picked."""
        return replace(self, mean=self.mean + bias)

    def interval(self, tail: float = TAIL) -> tuple[float, float]:
        """Limits that each leave `tail` outside.

        A cost is often a few dear mistakes, so its error is skewed. This is the gamma interval of
        Fay and Feuer, with the skew read from the data, which lets it take rewards and
        differences too.
        """
        z = self.critical_value(tail)
        return 0.0 - (-self)._upper(z), self._upper(z)

    def paired_interval(self, tail: float = TAIL) -> tuple[float, float]:
        """For the difference of two policies. A dear case could have fallen on either side, so a
        skew may widen the normal limits but not narrow them."""
        low, high = self.interval(tail)
        reach = self.critical_value(tail) * math.sqrt(self.variance)
        return min(low, self.mean - reach), max(high, self.mean + reach)

    def critical_value(self, tail: float) -> float:
        """How many standard errors leave `tail` above them, were there no skew."""
        return critical_value(tail, min(self.freedom + 1, self.groups or math.inf))

    def _upper(self, z: float) -> float:
        variance = self.variance + _EXTRA_CASE * self.up**2
        centre = self.mean + _EXTRA_CASE * self.up
        if variance**1.5 == 0:
            return centre
        skew = 2 * (self.third + _EXTRA_CASE * self.up**3) / variance**1.5
        return centre + math.sqrt(variance) * _gamma_quantile(z, skew)


def critical_value(tail: float, groups: float | None = None) -> float:
    """The normal quantile that leaves `tail` above it, or Student's where there are groups."""
    if groups is None or math.isinf(groups):
        return -NormalDist().inv_cdf(tail)
    from scipy.special import stdtrit

    return -float(stdtrit(groups - 1, tail))


def _gamma_quantile(z: float, skew: float) -> float:
    """The quantile of a standardised gamma law that matches the normal's `z` (Wilson-Hilferty)."""
    if abs(skew) < 1e-6:
        return z
    skew = max(-_MOST_SKEW, min(skew, _MOST_SKEW))
    return 2 / skew * (max(1 + skew * z / 6 - skew**2 / 36, 0) ** 3 - 1)


def metric_intervals(
    parts: Floats,
    units: Floats,
    class_totals: Floats | None,
    positive: int | None,
    estimates: dict[str, float],
    seed: int,
) -> dict[str, tuple[float, float]]:
    """95 % intervals for label metrics, from a Bayesian bootstrap of the counts.

    `parts` holds one square confusion, or one for each batch of groups, which are then resampled
    whole. `units` is what a case weighs in each cell. `class_totals` fixes the class mix.
    """
    random = np.random.default_rng(seed)
    size = (_DRAWS, *units.shape)
    # For two classes this is Jeffreys' half a case in each cell.
    prior = 2 / units.size
    if len(parts) == 1:
        draws = units * random.gamma(parts[0] / units + prior, size=size)
    else:
        draws = np.tensordot(random.exponential(size=(_DRAWS, len(parts))), parts, axes=1)
        draws += units * random.gamma(prior, size=size)
    if class_totals is not None:
        draws *= class_totals[:, None] / draws.sum(axis=2, keepdims=True)
    defined: Sequence[str] = [name for name, value in estimates.items() if not math.isnan(value)]
    if not defined:
        return {}
    values = np.array(list(label_metric_draws(draws, positive, defined).values()))
    tail, groups = TAIL, len(parts)
    if groups > 1:
        # Few groups understate their own variance, and leave it unsure.
        reach = critical_value(TAIL, groups) * math.sqrt((groups + 1) / (groups - 1))
        tail = NormalDist().cdf(-reach)
    # Order statistics, since a ratio can be infinite and no mean of two draws would do. A draw
    # that is undefined counts as extreme on either side.
    undefined, outside = np.isnan(values), int(tail * _DRAWS)
    lowest = np.sort(np.where(undefined, -np.inf, values))
    highest = np.sort(np.where(undefined, np.inf, values)) if undefined.any() else lowest
    low, high = lowest[:, outside], highest[:, -1 - outside]
    return {
        name: (min(float(low[j]), estimates[name]), max(float(high[j]), estimates[name]))
        for j, name in enumerate(defined)
    }
