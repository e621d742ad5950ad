"""Counting pairs of labels, and reading the counts as one class against the rest."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from countcost.core import threads
from countcost.core.types import Floats, Ints

# Up to this many cells, comparing the rows with each cell is quicker than `bincount`.
_FEW_CELLS = 16


class Cells(NamedTuple):
    """The four counts of one class against the rest. Each is a number or an array of them."""

    tp: Any
    fn: Any
    fp: Any
    tn: Any


@dataclass(frozen=True, eq=False)
class Tally:
    """Matrices of shape (..., K, K), and their cells with the class as the first axis.

    Counts are scaled so that their products cannot overflow, and every cell is a sum, never a
    difference, so a small count survives beside a huge one.
    """

    counts: Floats
    each: Cells
    positive: Cells
    _means: dict[Callable[[Cells], Any], Any] = field(default_factory=dict)

    @cached_property
    def pooled(self) -> Cells:
        """The cells summed over the classes."""
        return Cells(*np.add.reduce(self.each, axis=1))

    @cached_property
    def actual(self) -> Any:
        return self.each.tp + self.each.fn

    @cached_property
    def predicted(self) -> Any:
        return self.each.tp + self.each.fp

    @cached_property
    def agreement(self) -> Any:
        """The total times the correct count, less the same for a random predictor."""
        tp, fn, fp, tn = self.each
        return over_classes(tp * tn - fp * fn)

    @cached_property
    def kappa(self) -> Any:
        return self.agreement / over_classes(self.actual * (self.each.fn + self.each.tn))

    def means(self, rate: Callable[[Cells], Any]) -> Any:
        """The plain mean and the mean by cases of a rate, over the classes that define it."""
        if rate not in self._means:
            values = rate(self.each)
            # No rate is negative, so this turns just the NaNs into 0.
            known, defined = np.fmax(values, 0.0), values >= 0
            terms = np.array([known, known * self.actual, defined, defined * self.actual])
            sums = np.add.reduce(terms, axis=1)
            self._means[rate] = sums[:2] / sums[2:]
        return self._means[rate]


def count_pairs(
    rows: Ints, columns: Ints, weights: Floats | None, shape: tuple[int, int]
) -> Floats:
    """The count, or total weight, of each pair of codes."""
    size = shape[0] * shape[1]

    def count(block: slice) -> Any:
        cells = rows[block].astype(np.min_scalar_type(size))
        cells *= shape[1]
        cells += columns[block].astype(cells.dtype)
        if weights is None and size <= _FEW_CELLS:
            return [np.count_nonzero(cells == cell) for cell in range(size)]
        return np.bincount(cells, None if weights is None else weights[block], minlength=size)

    # A table for each block would outweigh the rows when there are hundreds of classes.
    blocks = threads.blocks(len(rows)) if size * 16 < threads.BLOCK else [slice(None)]
    return sum(map(count, blocks), np.zeros(size)).reshape(shape)


def tally(counts: Floats, positive: int | None) -> Tally:
    """Tally one matrix or a stack of them. With no positive class, its cells are NaN."""
    # Scaling by a power of two changes no ratio, even in the last digit.
    counts = np.ldexp(counts, -np.frexp(counts.max(initial=0))[1], dtype=np.float64)
    others = 1 - np.eye(counts.shape[-1])
    elsewhere = counts @ others
    each = Cells(
        counts.diagonal(axis1=-2, axis2=-1).T,
        elsewhere.diagonal(axis1=-2, axis2=-1).T,
        np.einsum("...ik,ik->k...", counts, others),
        np.einsum("...ik,ik->k...", elsewhere, others),
    )
    if positive is None:
        return Tally(counts, each, Cells(*[each.tp[0] * np.nan] * 4))
    return Tally(counts, each, Cells(*[cell[positive] for cell in each]))


def over_classes(values: Any) -> Any:
    """The sum over the first axis."""
    return np.add.reduce(values)
