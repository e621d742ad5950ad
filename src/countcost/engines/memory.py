"""The engine for rows in memory: NumPy, a run of rows at a time, on every core."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from countcost.core import threads
from countcost.core.types import Column, Floats, Ints
from countcost.problem.engine import Query, Totals
from countcost.problem.rows import Rows

# Short runs stay in the cache. Long ones suit a query with many groups, which each run repeats.
_RUN, _LONG_RUN = 2**17, 2**19
_WORKERS = min(os.cpu_count() or 1, 8)
DENSE_GROUPS = 2**18
_LANES = 4


@dataclass(frozen=True)
class Memory:
    """Answers queries on arrays."""

    arrays: Rows
    size: int

    def totals(self, ask: Callable[[Rows], Query]) -> Totals:
        if self.size <= _RUN:
            return _answered(ask, replace(self.arrays, span=slice(0, self.size)), self.size)

        def answer(span: slice) -> Totals:
            return _answered(ask, take(self.arrays, span), span.stop - span.start)

        first = answer(slice(0, _RUN))
        spans = threads.blocks(self.size, _run_for(first), _RUN)
        return merged([first, *threads.spread(answer, spans, _WORKERS)])


def _run_for(sample: Totals) -> int:
    """How many rows to take at a time, for a query that gave this answer on some of them."""
    return _LONG_RUN if sample.keys and len(sample.keys[0]) > _RUN // 16 else _RUN


def _answered(ask: Callable[[Rows], Query], rows: Rows, size: int) -> Totals:
    """A query's answer for one run of the rows."""
    with np.errstate(all="ignore"):
        query = ask(rows)
        if not (query.keys and np.ndim(query.wanted)):
            return grouped(query, size)
        kept = np.flatnonzero(query.wanted)
        keys, sums, lows, highs = (
            [_part(column, kept) for column in columns]
            for columns in (query.keys, query.sums, query.lows, query.highs)
        )
        return grouped(Query(keys, sums, lows, highs), len(kept))


def merged(parts: Sequence[Totals]) -> Totals:
    """One answer from those of several runs."""
    if len(parts) == 1:
        return parts[0]
    keys, sums, lows, highs = (
        [np.concatenate(same) for same in zip(*(getattr(p, f) for p in parts), strict=True)]
        for f in ("keys", "sums", "lows", "highs")
    )
    with np.errstate(all="ignore"):
        return grouped(Query(keys, sums, lows, highs), len(keys[0]) if keys else len(parts))


def _part(column: Column, which: slice | Ints) -> Any:
    return column[which] if np.ndim(column) else column


def take(rows: Rows, which: slice | Ints) -> Rows:
    """Some of the rows."""
    part = partial(_part, which=which)
    return replace(
        rows,
        numbers={name: part(column) for name, column in rows.numbers.items()},
        predicted={name: part(column) for name, column in rows.predicted.items()},
        texts={name: text._replace(codes=part(text.codes)) for name, text in rows.texts.items()},
        span=which if isinstance(which, slice) else None,
        number=part(rows.number),
        actual=part(rows.actual),
        fold=part(rows.fold),
        roles={keyword: tuple(map(part, columns)) for keyword, columns in rows.roles.items()},
    )


def grouped(query: Query, size: int) -> Totals:
    """The answer to a query whose columns are arrays of `size` rows, or numbers."""
    if not query.keys:
        return Totals(
            [],
            [np.array([np.sum(c) if np.ndim(c) else c * size], dtype=float) for c in query.sums],
            [np.array([np.min(c)], dtype=float) for c in query.lows],
            [np.array([np.max(c)], dtype=float) for c in query.highs],
        )
    index, slots, values = _index(query.keys, size)
    rows = np.bincount(index, minlength=slots)
    used = np.flatnonzero(rows > 0)
    counts, kept = rows.take(used), used
    if slots > 2 * size:
        # Most slots are empty, and would only crowd the cache.
        rows[used] = kept = np.arange(len(used))
        index, slots = rows.take(index), len(used)

    @cache
    def in_lanes() -> Ints:
        """Each addition to a total waits for the last, so few totals are each kept in parts."""
        return index * _LANES + (np.arange(size) & (_LANES - 1))

    def total(column: Column) -> Floats:
        if not np.ndim(column):
            return np.asarray(counts * float(column), dtype=np.float64)
        if slots > _LANES:
            return np.asarray(np.bincount(index, column, slots).take(kept), dtype=np.float64)
        by_lane = np.bincount(in_lanes(), column, slots * _LANES).reshape(slots, _LANES)
        return np.asarray(by_lane.sum(axis=1).take(kept), dtype=np.float64)

    def extremes(columns: Iterable[Column], reduce: np.ufunc, start: float) -> list[Floats]:
        found = []
        for column in columns:
            values = np.full(slots, start)
            reduce.at(values, index, np.asarray(column, dtype=np.float64))
            found.append(values.take(kept))
        return found

    return Totals(
        values(used),
        [total(column) for column in query.sums],
        extremes(query.lows, np.minimum, np.inf),
        extremes(query.highs, np.maximum, -np.inf),
    )


def _index(keys: Sequence[Column], size: int) -> tuple[Ints, int, Callable[[Ints], list[Column]]]:
    """One number per row that orders the rows by their keys, a bound on those numbers, and the
    way back from them to the keys."""
    index, slots, widths, packed = np.zeros(size, dtype=np.intp), 1, [], True
    for key in keys:
        if not np.ndim(key):
            widths.append(1)
            continue
        if key.dtype.kind == "f":
            key, packed = np.unique(key, return_inverse=True)[1], False
        widths.append(width := int(key.max(initial=0)) + 1)
        if slots == 1:
            index = key.astype(np.intp)
        else:
            index *= width
            index += key
        slots *= width
        if slots > max(DENSE_GROUPS, 4 * size):
            distinct, index = np.unique(index, return_inverse=True)
            slots, packed = len(distinct), False

    def values(used: Ints) -> list[Column]:
        if packed:
            pairs = zip(keys, _digits(used, widths), strict=True)
            return [at if np.ndim(key) else np.full(len(at), key) for key, at in pairs]
        example = np.empty(slots, dtype=np.intp)
        example[index] = np.arange(size)
        return [np.broadcast_to(key, size)[example[used]] for key in keys]

    return index, slots, values


def _digits(numbers: Ints, widths: Sequence[int]) -> list[Ints]:
    """What `np.unravel_index` gives, by NumPy's far quicker division by a constant."""
    digits = []
    for width in widths[:0:-1]:
        numbers, whole = numbers // width, numbers
        digits.append(whole - numbers * width)
    return [numbers, *digits[::-1]]
