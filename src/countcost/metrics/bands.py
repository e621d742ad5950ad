"""How sure a curve is: 95 % limits for shares, and the band around a cost curve."""

import numpy as np

from countcost.core.types import Floats

Z_95 = 1.959963984540054
_RESAMPLES = 200


def wilson(share: Floats, cases: Floats | float) -> tuple[Floats, Floats]:
    """Wilson's limits for a share of so many cases.

    >>> np.round(wilson(np.array(81 / 263), 263), 4).tolist()
    [0.2553, 0.3662]
    """
    shrinkage = Z_95**2 / cases
    reach = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4)
    low, high = ((share + shrinkage / 2 + side * reach) / (1 + shrinkage) for side in (-1, 1))
    return np.clip(low, 0, share), np.clip(high, share, 1)


def normalised_costs(x: Floats, fpr: Floats, recall: Floats) -> Floats:
    """Drummond and Holte's cost of each choice (last axis) at each probability cost `x`."""
    return x[:, None] * (1 - recall) + (1 - x[:, None]) * fpr


def cost_band(
    x: Floats, fpr: Floats, recall: Floats, cases: tuple[float, float], seed: int
) -> tuple[Floats, Floats]:
    """At each `x`, limits for what the cheapest of some choices would cost on new cases.

    The choices are one fixed point, or thresholds from nobody to everybody. `cases` counts the
    positives and the negatives. The two error rates' Wilson limits are joined by Zou and Donner's
    rule, and the upper limit rises by the optimism of choosing on the same cases.
    """
    costs = normalised_costs(x, fpr, recall)
    best, cost = costs.argmin(axis=1), costs.min(axis=1)
    missed, alarms = 1 - recall[best], fpr[best]
    # Choosing to treat everyone alike leaves nothing to estimate.
    is_estimate = (np.abs(missed - alarms) < 1) | (len(fpr) == 1)
    down, up = (
        np.hypot(x * (miss - missed), (1 - x) * (alarm - alarms)) * is_estimate
        for miss, alarm in zip(wilson(missed, cases[0]), wilson(alarms, cases[1]), strict=True)
    )
    if len(fpr) > 1:
        up = up + _optimism(x, fpr, recall, cases, seed) * is_estimate
    return cost - down, cost + up


def _optimism(
    x: Floats, fpr: Floats, recall: Floats, cases: tuple[float, float], seed: int
) -> Floats:
    """Efron's estimate, from resampling each class's counts between the thresholds."""
    random = np.random.default_rng(seed)

    def resampled(rate: Floats, count: float) -> Floats:
        size, steps = int(min(max(round(count), 1), 1e15)), np.maximum(np.diff(rate, prepend=0), 0)
        counts = random.multinomial(size, steps / steps.sum(), _RESAMPLES)
        return np.asarray(counts.cumsum(axis=1) / size)

    costs, each, total = normalised_costs(x, fpr, recall), np.arange(len(x)), np.zeros(len(x))
    for again in zip(resampled(fpr, cases[1]), resampled(recall, cases[0]), strict=True):
        seen = normalised_costs(x, *again)
        best = seen.argmin(axis=1)
        total += costs[each, best] - seen[each, best]
    return np.asarray(np.maximum(total / _RESAMPLES, 0))
