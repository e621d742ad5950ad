"""The engine for rows in memory: NumPy, a run of rows at a time, on every core."""

import os
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from countcost.core.types import Column, Floats, Ints
from countcost.tables.rows import Query, Rows, Totals

_RUN = 2**19
_MOST_THREADS = 8
_DENSE_GROUPS = 2**18
_ROW_FIELDS = ("number", "actual", "count", "weight", "fold", "segment", "group", "period")

T = TypeVar("T")


@dataclass(frozen=True)
class Memory:
    """Answers queries on arrays."""

    arrays: Rows
    size: int

    def totals(self, ask: Callable[[Rows], Query]) -> Totals:
        def answer(span: slice) -> Totals:
            with np.errstate(all="ignore"):
                return _group(ask(take(self.arrays, span)), span.stop - span.start)

        parts = in_runs(answer, self.size)
        if len(parts) == 1:
            return parts[0]
        keys, sums, lows, highs = (
            [np.concatenate(same) for same in zip(*(getattr(p, f) for p in parts), strict=True)]
            for f in ("keys", "sums", "lows", "highs")
        )
        return _group(Query(keys, sums, lows, highs), len(keys[0]) if keys else len(parts))


def in_runs(work: Callable[[slice], T], size: int) -> list[T]:
    """Do some work on each run of rows. Short runs stay in cache and bound the memory used."""
    spans = [slice(start, min(start + _RUN, size)) for start in range(0, size, _RUN)]
    if len(spans) == 1:
        return [work(spans[0])]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, spans))


def take(rows: Rows, which: slice | Ints) -> Rows:
    """Some of the rows."""

    def part(column: Column) -> Any:
        return column[which] if np.ndim(column) else column

    return replace(
        rows,
        numbers={name: part(column) for name, column in rows.numbers.items()},
        predicted={name: part(column) for name, column in rows.predicted.items()},
        span=which if isinstance(which, slice) else None,
        **{field: part(getattr(rows, field)) for field in _ROW_FIELDS},
    )


def _group(query: Query, size: int) -> Totals:
    if not query.keys:
        return Totals(
            [],
            [np.array([np.sum(c) if np.ndim(c) else c * size], dtype=float) for c in query.sums],
            [np.array([np.min(c)], dtype=float) for c in query.lows],
            [np.array([np.max(c)], dtype=float) for c in query.highs],
        )
    index, slots = _index(query.keys, size)
    rows = np.bincount(index, minlength=slots)
    used = np.flatnonzero(rows)
    example = np.empty(slots, dtype=np.intp)
    example[index] = np.arange(size)

    def total(column: Column) -> Floats:
        sums = np.bincount(index, column, slots) if np.ndim(column) else rows * float(column)
        return np.asarray(sums[used], dtype=np.float64)

    def extremes(columns: Iterable[Column], reduce: np.ufunc, start: float) -> list[Floats]:
        found = []
        for column in columns:
            values = np.full(slots, start)
            reduce.at(values, index, np.asarray(column, dtype=np.float64))
            found.append(values[used])
        return found

    return Totals(
        [np.broadcast_to(key, size)[example[used]] for key in query.keys],
        [total(column) for column in query.sums],
        extremes(query.lows, np.minimum, np.inf),
        extremes(query.highs, np.maximum, -np.inf),
    )


def _index(keys: Sequence[Column], size: int) -> tuple[Ints, int]:
    """One number per row that orders the rows by their keys, and a bound on those numbers."""
    index, slots = np.zeros(size, dtype=np.intp), 1
    for key in keys:
        if not np.ndim(key):
            continue
        if key.dtype.kind == "f":
            key = np.unique(key, return_inverse=True)[1]
        width = int(key.max()) + 1
        index *= width
        index += key
        slots *= width
        if slots > max(_DENSE_GROUPS, 4 * size):
            distinct, index = np.unique(index, return_inverse=True)
            slots = len(distinct)
    return index, slots
