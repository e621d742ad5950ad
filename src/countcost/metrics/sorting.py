"""Sorting scores, highest first.

The functions work on keys, which are the scores negated: ascending keys are descending scores,
as NumPy's sort and search need. `0.0 - score` also turns -0.0 into 0.0.
"""

from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countcost.core import threads
from countcost.core.types import Bools, Floats

_Rows = NDArray[np.int64]
_Packed = NDArray[np.uint64]


def sorted_keys(is_positive: Bools, scores: Floats) -> tuple[Floats, Floats]:
    """The keys of the positives and those of the negatives, each sorted by value."""
    rows = len(scores)
    blocks = threads.blocks(rows)
    starts = [0, *accumulate(int(np.count_nonzero(is_positive[block])) for block in blocks)]
    positives, negatives = np.empty(starts[-1]), np.empty(rows - starts[-1])

    def split(number: int) -> None:
        block, start, stop = blocks[number], starts[number], starts[number + 1]
        chosen, keys = is_positive[block], np.subtract(0.0, scores[block], dtype=np.float64)
        rest = negatives[block.start - start : block.stop - stop]
        # Indexing with a mask would branch on every row.
        _take(keys, chosen.nonzero()[0], positives[start:stop])
        _take(keys, (~chosen).nonzero()[0], rest)

    threads.each(split, range(len(blocks)), rows)
    _sort([positives, negatives])
    return positives, negatives


def sort_rows(scores: Floats, first: Bools | None = None) -> tuple[_Rows, Floats]:
    """The row numbers by descending score, equal scores in row order, and their keys.

    The rows marked `first` are sorted apart from the rest, and come before them.

    A value sort is several times faster than `argsort`, so each key's high bits and its row
    number are sorted as one integer. The few runs whose high bits collide are then repaired.
    """
    scores, rows = np.ascontiguousarray(scores, dtype=np.float64), len(scores)
    order, keys = np.empty(rows, dtype=np.int64), np.empty(rows)
    if not rows:
        return order, keys
    row_bits = (rows - 1).bit_length()
    packed = _pack(scores, first, row_bits)
    _sort([packed])

    def unpack(block: slice) -> None:
        np.bitwise_and(packed[block].view(np.int64), (1 << row_bits) - 1, out=order[block])
        _take(scores, order[block], keys[block])
        np.subtract(0.0, keys[block], out=keys[block])

    threads.each_block(unpack, rows)
    if first is None:
        # The halves are repaired side by side, so no run may straddle them.
        split = int(packed.searchsorted(packed[rows // 2] >> row_bits << row_bits))
    else:
        split = int(np.count_nonzero(first))
    halves = [slice(split), slice(split, rows)]
    threads.each(
        lambda half: _repair(packed[half], row_bits, order[half], keys[half]), halves, rows
    )
    return order, keys


def gather(values: Floats, order: _Rows) -> Floats:
    """`values[order]`, on threads: most of its time is spent waiting for memory."""
    # `take` would copy a strided or narrower array once for every block.
    source, taken = np.ascontiguousarray(values, dtype=np.float64), np.empty(len(order))
    threads.each_block(lambda part: _take(source, order[part], taken[part]), len(order))
    return taken


def run_starts(keys: Floats) -> Bools:
    """Which sorted keys differ from the one before."""
    first = np.ones(len(keys), dtype=np.bool_)
    np.not_equal(keys[1:], keys[:-1], out=first[1:])
    return first


def sums_by_score(scores: Floats, columns: list[Floats]) -> tuple[Floats, list[Floats]]:
    """The distinct scores, highest first, and each column's sum at each of them.

    >>> sums_by_score(np.array([0.2, 0.7, 0.2]), [np.array([1.0, 2.0, 4.0])])
    (array([0.7, 0.2]), [array([2., 5.])])
    """
    order, keys = sort_rows(scores)
    sums = [gather(column, order) for column in columns]
    first = run_starts(keys)
    if not first.all():
        starts = np.flatnonzero(first)
        keys = keys.take(starts)
        sums = threads.each(lambda column: np.add.reduceat(column, starts), sums, len(scores))
    return np.subtract(0.0, keys, out=keys), sums


def _take(values: Floats, rows: _Rows, out: Floats) -> None:
    # With any mode but "raise", `take` writes straight to `out`. No row is out of range.
    values.take(rows, out=out, mode="clip")


def _sort(arrays: list[NDArray[Any]]) -> None:
    """Sort each array in place. Large ones are first cut at their median, to share the work."""
    rows = sum(map(len, arrays))
    parts = sorted(arrays, key=len)
    while len(parts[-1]) > max(threads.THREADED, 1.3 * rows / threads.WORKERS):
        largest = parts.pop()
        middle = len(largest) // 2
        largest.partition(middle)
        parts = sorted([*parts, largest[:middle], largest[middle:]], key=len)
    threads.each(np.ndarray.sort, parts[::-1], rows)


def ordinals(scores: Floats) -> _Packed:
    """Integers in the same order as the keys of the scores."""
    bits = np.subtract(0.0, scores, dtype=np.float64).view(np.int64)
    flip = bits >> 63
    flip |= np.int64(-(1 << 63))
    bits ^= flip
    return bits.view(np.uint64)


def _pack(scores: Floats, first: Bools | None, row_bits: int) -> _Packed:
    top, bottom = threads.each(lambda end: end(scores), [np.max, np.min], len(scores))
    # Counting from the lowest key keeps more bits of scores that crowd into a narrow range.
    low, high = ordinals(np.array([top, bottom]))
    dropped = max(0, int(high - low).bit_length() + row_bits + (first is not None) - 64)
    packed = np.empty(len(scores), dtype=np.uint64)

    def pack(block: slice) -> None:
        if bottom < 0:
            part = ordinals(scores[block])
            part -= low
        else:
            # The same in fewer passes: without a sign, the bits are already in order.
            part = np.abs(scores[block]).view(np.uint64)
            np.subtract(np.abs(top).view(np.uint64), part, out=part)
        part >>= dropped
        part <<= row_bits
        if first is not None:
            part |= np.left_shift(~first[block], 63, dtype=np.uint64)
        np.bitwise_or(part, np.arange(block.start, block.stop, dtype=np.uint64), out=packed[block])

    threads.each_block(pack, len(scores))
    return packed


def _repair(packed: _Packed, row_bits: int, order: _Rows, keys: Floats) -> None:
    """Sort, in place, the runs of equal high bits in which a key is out of order."""
    wrong = np.flatnonzero(keys[1:] < keys[:-1])
    if not len(wrong):
        return
    row_mask = np.uint64((1 << row_bits) - 1)
    runs = packed[wrong] & ~row_mask
    runs = runs[np.append(True, runs[1:] != runs[:-1])]
    starts = packed.searchsorted(runs)
    lengths = packed.searchsorted(runs | row_mask, side="right") - starts
    places = np.repeat(starts - (lengths.cumsum() - lengths), lengths) + np.arange(lengths.sum())
    # The runs are in order among themselves, so one sort serves them all.
    sources = places[keys[places].argsort(kind="stable")]
    order[places], keys[places] = order[sources], keys[sources]
