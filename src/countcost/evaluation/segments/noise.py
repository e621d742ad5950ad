"""Whether a segment's figure differs from that of the other segments by more than noise.

The gap is set against the larger of two variances. One is the segment's own sum of squares about
the common value, and the other is its share of the whole file's. A cost or a rare action is skewed,
so each alone is too hopeful in one tail: a segment with no dear mistake has no spread of its own,
and one with a huge mistake has far more than its share.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from countcost.core.sums import divided, total_by
from countcost.core.types import Bools, Floats, Ints


@dataclass(frozen=True)
class Pieces:
    """The parts into which segments cut groups. `of` gives the piece of each cell or row."""

    of: Ints
    segment: Ints
    group: Ints

    @classmethod
    def cut(cls, segment: Ints, group: Ints) -> "Pieces":
        """In order of segment."""
        groups = int(group.max(initial=0)) + 1
        keys, of = np.unique(segment.astype(np.int64) * groups + group, return_inverse=True)
        return cls(of, keys // groups, keys % groups)

    def total(self, values: Floats) -> Floats:
        return total_by(self.of, values, len(self.segment))


@dataclass(frozen=True)
class Spread:
    """Sums of squared deviations: of each segment, and of all the others together.

    `between` sums the products of the two, which is 0 unless groups cross segments.
    """

    own: Floats
    others: Floats
    between: Floats | float = 0.0

    @classmethod
    def of_cases(cls, squares: Floats) -> "Spread":
        return cls(squares, all_but(squares))

    @classmethod
    def of_groups(cls, pieces: Pieces, deviations: Floats, segments: int) -> "Spread":
        """From each piece's summed deviation."""
        by_group = np.bincount(pieces.group, deviations)
        own = total_by(pieces.segment, deviations**2, segments)
        whole = total_by(pieces.segment, deviations * by_group[pieces.group], segments)
        return cls(own, np.maximum(by_group @ by_group - 2 * whole + own, 0), whole - own)


@dataclass(frozen=True, eq=False)
class Figure:
    """One figure in every segment of a column.

    It is NaN where `sizes`, its denominator, is 0. `limits` gives the lows and highs that each
    leave a tail outside, which are NaN unless the segment has `enough` cases. `shares` is each
    segment's part of the whole spread if all were alike, and `error` bounds the effect of bins.
    """

    name: str
    values: Floats
    sizes: Floats
    enough: Bools
    limits: Callable[[float], Floats]
    spread: Spread
    shares: Floats
    error: Floats | float = 0.0

    @cached_property
    def others(self) -> Floats:
        """The figure in all the other segments together."""
        return self._elsewhere(self.values)

    @cached_property
    def compared(self) -> Bools:
        """The segments to set against the others. Two segments make one comparison."""
        present = self.sizes > 0
        compared = self.enough & (present.sum() > 1)
        if present.sum() == 2:
            compared &= self.enough.sum() == 2
            compared[np.flatnonzero(present)[1]] = False
        return np.asarray(compared)

    @cached_property
    def surprise(self) -> Floats:
        """Each compared segment's gap from the others, in standard errors; 0 for the rest."""
        spread, whole, rest = self.spread, self.spread.own.sum(), all_but(self.sizes)
        error = np.broadcast_to(self.error, self.values.shape)
        rounding = 1e-9 * (np.abs(self.values) + np.abs(self.others))
        gap = np.abs(self.values - self.others) - error - self._elsewhere(error) - rounding
        with np.errstate(all="ignore"):
            variance = np.maximum(spread.own, whole * self.shares) / self.sizes**2
            variance += np.maximum(spread.others, whole * all_but(self.shares)) / rest**2
            variance -= 2 * np.minimum(spread.between, 0) / (self.sizes * rest)
            return np.where(self.compared & (gap > 0) & (variance > 0), gap / np.sqrt(variance), 0)

    def _elsewhere(self, values: Floats) -> Floats:
        return divided(all_but(np.nan_to_num(values) * self.sizes), all_but(self.sizes))


def all_but(values: Floats) -> Floats:
    """The sum of all the others. Nothing is subtracted, so small ones survive a huge one."""
    before, after = np.cumsum(values[:-1]), np.cumsum(values[:0:-1])[::-1]
    return np.asarray(np.append(0.0, before) + np.append(after, 0.0))
