"""The mean of a value in any run of periods, with its error, from sums for each period."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from countcost.core.types import Column, Floats, Ints
from countcost.evaluation.intervals import Estimate

# The powers of a case's weight, and of its value, in each sum.
POWERS = ((0, 0), (1, 0), (2, 0), (3, 0), (1, 1), (2, 1), (2, 2), (3, 1), (3, 2), (3, 3))
# A floor may raise a run's own variance by this factor at most.
_MOST_RAISED = 4


def power_terms(count: Column, weight: Column, value: Column) -> Iterator[Column]:
    """What a row adds to each sum."""
    weights, values = [count], [1.0, value]
    for _ in range(3):
        weights.append(weights[-1] * weight)
    for _ in range(2):
        values.append(values[-1] * value)
    return (weights[i] * values[j] if j else weights[i] for i, j in POWERS)


@dataclass(frozen=True)
class Moments:
    """For each period, `sums` holds the total of `weight**i * value**j` for each of `POWERS`.

    `high` and `low` are the furthest that one case's value lies from 0, times its weight. `floor`
    is the sum of the squared weights times the variance that a value has when all is well.
    `unpaid` totals any part of the value that counts towards the error but not towards the mean.
    With `are_batches`, the cases are so few that their variance is itself unsure.
    """

    sums: Floats
    high: Floats
    low: Floats
    floor: Floats
    unpaid: Floats
    are_batches: bool = False

    @property
    def weights(self) -> Floats:
        return self.sums[:, 1]

    @property
    def effective_cases(self) -> Floats:
        """How many unweighted cases each period is worth, in the sense of Kish."""
        squares = self.sums[:, 2]
        return np.divide(self.weights**2, squares, out=np.zeros(len(squares)), where=squares > 0)

    def over(self, periods: Sequence[int] | Ints, floored: bool = False) -> Estimate:
        """The mean of some periods' cases. A case's influence is `w * (x - mean) / sum(w)`.

        A run that happens to lack the rare large values understates its own variance, which is
        what `floored` guards against.
        """
        at = np.asarray(periods)
        cases, w, w2, w3, x, w2x, w2x2, w3x, w3x2, w3x3 = self.sums[at].sum(axis=0).tolist()
        mean, unit = x / w, w2 / w
        variance = max(w2x2 - 2 * mean * w2x + mean**2 * w2, 0.0) * cases / max(cases - 1, 1)
        third = w3x3 - 3 * mean * w3x2 + 3 * mean**2 * w3x - mean**3 * w3
        if floored:
            variance = max(variance, min(float(self.floor[at].sum()), _MOST_RAISED * variance))
        return Estimate(
            mean=mean - float(self.unpaid[at].sum()) / w,
            variance=variance / w**2,
            third=third / w**3 if variance else 0.0,
            up=max(float(self.high[at].max()) - mean * unit, 0.0) / w,
            down=min(float(self.low[at].min()) - mean * unit, 0.0) / w,
            groups=max(int(cases), 2) if self.are_batches else None,
        )


def greatest(period: Ints, values: Floats, periods: int) -> Floats:
    """The greatest of some groups' values in each period."""
    found = np.full(periods, -np.inf)
    np.maximum.at(found, period, values)
    return found
