"""Cases to learn from, for the fits that counts by one score cannot carry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from countcost.core.sums import running_totals, total_by
from countcost.core.types import Bools, Floats, Ints
from countcost.policy.counts import ScoreCounts, band_starts, unit_weights

_BINS = 256


@dataclass(frozen=True)
class CaseSample:
    """Labelled rows as arrays. A row is `cases` cases, whose weights add up to `weights`.

    `scores` has one array for each of the model's columns. `amounts` are the columns that the
    costs use, and `numbers` and `categories` are those that the user asked to adjust for. A
    category is its names, and each row's index into them.
    """

    actual: Ints
    cases: Floats
    weights: Floats
    scores: Sequence[Floats]
    amounts: Mapping[str, Floats] = field(default_factory=dict)
    numbers: Mapping[str, Floats] = field(default_factory=dict)
    categories: Mapping[str, tuple[Sequence[str], Ints]] = field(default_factory=dict)

    def units(self, group: Ints | Bools, groups: int) -> Floats:
        """What one case of each group weighs."""
        squares = self.weights**2 / self.cases
        sums = (np.bincount(group, column, groups) for column in (self.weights, squares))
        return unit_weights(*(column.astype(np.float64) for column in sums))


class ScoreBins:
    """Bins of one class's score, fine in both tails, which the fits on a sample share."""

    def __init__(self, sample: CaseSample, score: Floats, positive: int) -> None:
        self._sample, self.is_positive = sample, sample.actual == positive
        negated, place = np.unique(-score, return_inverse=True)
        starts = band_starts(running_totals(total_by(place, sample.cases)), _BINS)
        self._high, self._low = -negated[starts], -negated[np.append(starts[1:], 0) - 1]
        self._edges = np.where(
            (middle := self._low[:-1] / 2 + self._high[1:] / 2) > self._high[1:],
            middle,
            self._low[:-1],
        )
        self.units = sample.units(~self.is_positive, 2)

    def place(self, score: Floats) -> Ints:
        """Each score's bin, from the highest."""
        return np.searchsorted(-self._edges, -score)

    def counts(self, place: Ints, rows: Bools) -> ScoreCounts:
        """The counts of some of the rows, given every row's bin."""
        sample = self._sample
        columns = (sample.cases, *(sample.weights * (self.is_positive == side) for side in (1, 0)))
        cases, positives, negatives = (
            np.bincount(place, column * rows, len(self._low)).astype(np.float64)
            for column in columns
        )
        units = (float(self.units[0]), float(self.units[1]))
        return ScoreCounts(self._low, self._high, cases, positives, negatives, units)
