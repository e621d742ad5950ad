"""Summarise: totals for each bin of a score, on any engine, without sorting the rows.

A small table gets a bin for every distinct score. A large one gets a grid, and any of its bins can
be looked at again more finely, until it holds a single value. Each bin records the least and the
greatest score that fell in it, so a cut between two bins is exact.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_

import numpy as np

from countcost.core.logistic import CERTAIN, logit
from countcost.core.ops import Ops
from countcost.core.types import Bools, Column, Floats
from countcost.metrics.sorting import run_starts
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows

EXACT_ROWS = 20_000
_RANGES = 12
# Ranges of up to this many rows may be split into their distinct scores at once.
_FEW_ROWS = 500_000
_MOST_PLACES = 2**18
# Even a rough look leaves no more than this share of the rows in one bin, unless they are tied.
_CROWDED, _MOST_ROUGH_PASSES = 1 / 20, 4
_TINY = 5e-324
_OFF_EDGE = 1 / math.pi


@dataclass(frozen=True)
class Bins:
    """Bins in rising order. `sums[bin, cell, j]` totals the j-th value over the rows of a cell."""

    low: Floats
    high: Floats
    sums: Floats

    @property
    def mixed(self) -> Bools:
        """The bins that hold more than one value."""
        return self.low < self.high

    def __getitem__(self, which: slice | Bools) -> "Bins":
        return Bins(self.low[which], self.high[which], self.sums[which])


@dataclass(frozen=True)
class Histogram:
    """Counts one score column. `measure` gives each row's cell, and the values to total.

    If one of those values is 1 in every row, `rows_at` may give its place. A second look at few
    rows is then the last.
    """

    engine: Engine
    column: str
    cells: int
    measure: Callable[[Rows], tuple[Column, Sequence[Column]]]
    grid: int
    rows_at: int | None = None

    def start(self, low: float, high: float, on_grid: bool = False) -> Bins:
        """The first look, at scores from `low` to `high`. `on_grid` bins even a small table."""
        if (self.engine.size <= EXACT_ROWS and not on_grid) or low == high:
            return self._count(lambda score, _: score + 0.0)

        def slot(score: Column, ops: Ops) -> Column:
            return _slot(score, low, high, self.grid, ops, first=True)

        # Where the rows are fewer than the places for them, an engine's groups would be single
        # rows, and finding them would take longer than counting.
        is_sparse = self.engine.size < self.grid * self.cells <= _MOST_PLACES
        rows = self.engine.arrays if is_sparse else None
        return self._count(slot) if rows is None else self._count_arrays(rows, slot)

    def refine(
        self, bins: Bins, urgency: Callable[[Bins], Floats], passes: float = math.inf
    ) -> Bins:
        """Look again at the mixed bins whose urgency is above zero, until there are none."""
        before = math.inf
        while passes > 0 and (urgent := np.where(bins.mixed, urgency(bins), 0)).max() > 0:
            wanted = np.flatnonzero(urgent > 0)
            if len(wanted) > _RANGES and len(wanted) >= before:
                # Wide ranges got nowhere. A bin on its own always splits.
                wanted = np.sort(np.argsort(-urgent)[:_RANGES])
                before = math.inf
            else:
                before = len(wanted)
            bins = self._split(bins, wanted)
            passes -= 1
        return bins

    def roughly(self, low: float, high: float, on_grid: bool = False) -> Bins:
        """The first look, and more only where scores crowd into a bin, as far out in a tail. The
        first value says how much a row counts."""

        def crowding(bins: Bins) -> Floats:
            held = bins.sums[:, :, 0].sum(axis=1)
            return np.asarray(held - _CROWDED * held.sum())

        return self.refine(self.start(low, high, on_grid), crowding, _MOST_ROUGH_PASSES)

    def _split(self, bins: Bins, wanted: Column) -> Bins:
        gaps = bins.low[wanted[1:]] / 2 - bins.high[wanted[:-1]] / 2
        breaks = np.sort(np.argsort(-gaps)[: _RANGES - 1])
        firsts, lasts = wanted[np.append(0, breaks + 1)], wanted[np.append(breaks, -1)]
        ranges = list(zip(bins.low[firsts].tolist(), bins.high[lasts].tolist(), strict=True))
        grid = self.grid // len(ranges)

        def within(score: Column) -> Column:
            inside = reduce(or_, ((score >= low) & (score <= high) for low, high in ranges))
            # One test rules out most rows, and a stream then spares them the others.
            return (score >= ranges[0][0]) & (score <= ranges[-1][1]) & inside

        def slot(score: Column, ops: Ops) -> Column:
            key: Column = 0
            for j, (low, high) in enumerate(ranges):
                inside = _slot(score, low, high, grid, ops) + (1 + j * (grid + 1))
                key = ops.keep(ops.where((score >= low) & (score <= high), inside, key))
            return key

        def itself(score: Column, ops: Ops) -> Column:
            return ops.where(within(score), score, -math.inf)

        is_few = self.rows_at is not None and (
            bins.sums[within(bins.low), :, self.rows_at].sum() <= _FEW_ROWS
        )
        finer = self._count(itself, within, -math.inf) if is_few else self._count(slot, within)
        pieces, done = [], 0
        for first, last, (low, high) in zip(firsts, lasts, ranges, strict=True):
            new = finer[(finer.low >= low) & (finer.high <= high)]
            if len(new.low) > last + 1 - first:
                pieces += [bins[done:first], new]
                done = last + 1
        pieces.append(bins[done:])
        return Bins(
            np.concatenate([piece.low for piece in pieces]),
            np.concatenate([piece.high for piece in pieces]),
            np.concatenate([piece.sums for piece in pieces]),
        )

    def _count(
        self,
        slot: Callable[[Column, Ops], Column],
        within: Callable[[Column], Column] | None = None,
        rest: float = 0,
    ) -> Bins:
        """Count by slot. Where only the scores `within` some ranges matter, one has the `rest`."""

        def ask(rows: Rows) -> Query:
            score = rows.numbers[self.column]
            cell, values = self.measure(rows)
            wanted = within(score) if within else True
            return Query([slot(score, rows.ops), cell], values, [score], [score], wanted)

        found = self.engine.totals(ask)
        first = run_starts(found.keys[0])
        starts, place = first.nonzero()[0], first.cumsum() - 1
        slots = found.keys[0][starts]
        # The bins lie side by side in memory, which makes sums over the cells several times faster.
        sums = np.zeros((len(found.sums), self.cells, len(slots)))
        place += np.asarray(found.keys[1], dtype=np.intp) * len(slots)
        for table, column in zip(sums, found.sums, strict=True):
            table.reshape(-1)[place] = column
        low = np.minimum.reduceat(found.lows[0], starts) + 0.0
        bins = Bins(low, np.maximum.reduceat(found.highs[0], starts) + 0.0, sums.T)
        return bins[slots != rest] if within else bins

    def _count_arrays(self, rows: Rows, slot: Callable[[Column, Ops], Column]) -> Bins:
        """What `_count` gives, for slots on the grid."""
        score = np.asarray(rows.numbers[self.column], dtype=np.float64)
        with np.errstate(all="ignore"):
            slots, (cell, values) = slot(rows.numbers[self.column], rows.ops), self.measure(rows)
        low, high = np.full(self.grid + 1, np.inf), np.full(self.grid + 1, -np.inf)
        np.minimum.at(low, slots, score)
        np.maximum.at(high, slots, score)
        used = low <= high
        size = int(np.count_nonzero(used))
        place = (used.cumsum() - 1).take(slots) + np.asarray(cell, dtype=np.intp) * size
        sums = np.zeros((len(values), self.cells * size))
        for out, value in zip(sums, values, strict=True):
            np.add.at(out, place, np.asarray(value, dtype=np.float64))
        return Bins(low[used] + 0.0, high[used] + 0.0, sums.reshape(-1, self.cells, size).T)


def _slot(
    score: Column, low: float, high: float, grid: int, ops: Ops, first: bool = False
) -> Column:
    """A whole number from 0 to `grid` that never falls as the score rises."""
    if low >= 0 and high <= 1 and high - low > 0.5:
        # The bins of calibration start from the very same log-odds, so a pass takes them once.
        scaled = logit(score, ops, CERTAIN)
        start, end = logit(np.array([low, high]), edge=CERTAIN).tolist()
    else:
        scale = _scale(low, high, first)
        start, end = (float(scale(np.float64(edge), Ops())) for edge in (low, high))
        scaled = scale(ops.keep(ops.clip(score, low, high)), ops)
    along = (scaled - start) / (end - start)
    # Engines differ in a logarithm's last digit, so no end or round share may lie on an edge.
    return ops.floor(ops.clip(along, 0.0, 1.0) * grid + _OFF_EDGE)


def _scale(low: float, high: float, first: bool) -> Callable[[Column, Ops], Column]:
    """A rising function that spreads out the scores in a range, other than probabilities."""
    near, far = sorted((abs(low), abs(high)))
    if (low > 0 or high < 0) and near > far / 16:
        return lambda score, _: score
    # Scores can crowd towards zero for hundreds of powers of ten, but seldom do.
    tiny = max(far * 1e-9 if first else 0, _TINY)

    def signed_log(score: Column, ops: Ops) -> Column:
        size = ops.keep(ops.log(ops.maximum(ops.abs(score), tiny)) - math.log(tiny) + 1)
        return ops.where(score > 0, size, ops.where(score < 0, -size, 0.0))

    return signed_log
