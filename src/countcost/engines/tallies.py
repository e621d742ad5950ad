"""A query's answer, added up a batch at a time.

Any thread may `count` a batch. One thread then `add`s the counts in the batches' order, so that
sums round alike every time.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from threading import Lock
from typing import Any, Protocol

import numpy as np

from countcost.core.types import Column, Floats, Ints
from countcost.engines import memory
from countcost.engines.extents import extent
from countcost.engines.tracing import Expr
from countcost.problem.engine import Query, Totals
from countcost.problem.schema import Coded

_MERGED_EVERY = 16
# Among this few groups, one usually has most of the rows.
_FEW_GROUPS, _GLANCE = 255, 512


class Tally(Protocol):
    @property
    def needs(self) -> list[Column]:
        """The columns that `count` asks for, each as often as it does."""

    def count(self, result: Callable[[Column], Column], size: int) -> Any:
        """Count a batch of `size` rows, whose columns `result` works out."""

    def add(self, counted: Any) -> None: ...

    def totals(self) -> Totals: ...


def tally_for(query: Query, coded: Sequence[Coded]) -> Tally:
    widths = [(extent(key, coded) or 0) if isinstance(key, Expr) else 1 for key in query.keys]
    is_dense = not isinstance(query.wanted, Expr) and 1 < math.prod(widths) <= memory.DENSE_GROUPS
    return _Table(query, widths) if is_dense else _List(query)


class _List:
    """Lists the groups that occur, which suits any query."""

    def __init__(self, query: Query) -> None:
        self._query, self._parts = query, list[Totals]()
        self.needs = [*query.keys, *query.sums, *query.lows, *query.highs]

    def count(self, result: Callable[[Column], Column], size: int) -> Totals:
        query = self._query
        keys = [_widened(result(key)) for key in query.keys]
        figures = (map(result, part) for part in (query.sums, query.lows, query.highs))
        return memory.grouped(Query(keys, *figures), size)

    def add(self, counted: Totals) -> None:
        self._parts.append(counted)
        earlier, *later = (len(part.keys[0]) if part.keys else 0 for part in self._parts)
        # Waiting for as many groups again keeps a long list from being merged over and over.
        if len(later) >= _MERGED_EVERY and sum(later) >= earlier:
            self._parts = [self.totals()]

    def totals(self) -> Totals:
        return memory.merged(self._parts)


class _Table:
    """Has a place for every group that could occur, so that batches add up place by place.

    `widths` has the number of values that each key can take.
    """

    def __init__(self, query: Query, widths: Sequence[int]) -> None:
        self._query, self._widths, self._lock = query, widths, Lock()
        self._rows = np.zeros(math.prod(widths), dtype=np.intp)

        def tables(columns: Iterable[Column], start: float) -> dict[Expr, Floats]:
            return {c: np.full(len(self._rows), start) for c in columns if isinstance(c, Expr)}

        self._sums = tables(query.sums, 0.0)
        self._lows, self._highs = tables(query.lows, np.inf), tables(query.highs, -np.inf)
        self.needs = [*query.keys, *self._sums, *self._lows, *self._highs]

    def count(self, result: Callable[[Column], Column], size: int) -> tuple[Ints, list[Floats]]:
        groups, columns = len(self._rows), map(result, self._sums)
        if groups <= _FEW_GROUPS:
            index = self._index(result, np.uint8)
            counted = _mostly_one_group(index, groups, columns)
        else:
            index = self._index(result, np.intp)
            sums: list[Column] = [np.bincount(index, column, groups) for column in columns]
            counted = np.bincount(index, None, groups), sums
        # Extremes come out the same in any order, so they are entered at once. Soon few rows set
        # one, and finding those is quicker than entering every row.
        for tables, enter, is_within in (
            (self._lows, np.minimum.at, np.greater_equal),
            (self._highs, np.maximum.at, np.less_equal),
        ):
            for column, table in tables.items():
                values = np.asarray(result(column), dtype=np.float64)
                beyond = np.flatnonzero(~is_within(values, table.take(index, mode="wrap")))
                places, values = index.take(beyond), values.take(beyond)
                with self._lock:
                    enter(table, places, values)
        return counted

    def _index(self, result: Callable[[Column], Column], dtype: type) -> Column:
        """Each row's place in the table. The first key varies fastest, which keeps the score bins
        of a common class together in the cache."""
        keys = zip(self._query.keys[::-1], self._widths[::-1], strict=True)
        (first, _), *others = (pair for pair in keys if isinstance(pair[0], Expr))
        index = result(first).astype(dtype)
        for key, width in others:
            index *= width
            np.add(index, result(key), out=index, dtype=dtype, casting="unsafe")
        return index

    def add(self, counted: tuple[Ints, list[Floats]]) -> None:
        self._rows += counted[0]
        for table, sums in zip(self._sums.values(), counted[1], strict=True):
            table += sums

    def totals(self) -> Totals:
        query, used = self._query, np.flatnonzero(self._rows)
        rest, codes = used, []
        for width in self._widths:
            rest, values = np.divmod(rest, width)
            codes.append(values)
        order = np.lexsort(codes[::-1])
        used = used[order]

        def figures(
            columns: Iterable[Column], tables: dict[Expr, Floats], times: Column
        ) -> list[Floats]:
            return [tables[c][used] if isinstance(c, Expr) else times * float(c) for c in columns]

        ones, keys = np.ones(len(used)), zip(query.keys, codes, strict=True)
        return Totals(
            [own[order] if isinstance(key, Expr) else np.full(len(used), key) for key, own in keys],
            figures(query.sums, self._sums, self._rows[used]),
            figures(query.lows, self._lows, ones),
            figures(query.highs, self._highs, ones),
        )


def _mostly_one_group(
    index: Column, groups: int, columns: Iterable[Column]
) -> tuple[Ints, list[Floats]]:
    """Rows and sums by group. `bincount` is slow where row after row adds to the same total, so
    the commonest group is added up apart."""
    common = int(np.bincount(index[:_GLANCE]).argmax())
    others = np.flatnonzero(index != common)
    theirs = index.take(others).astype(np.intp)
    rows, found = np.bincount(theirs, None, groups), []
    rows[common] = len(index) - len(others)
    for column in columns:
        values = column.astype(np.float64)
        sums = np.bincount(theirs, values.take(others), groups).astype(np.float64)
        values[others] = 0
        sums[common] = values.sum()
        found.append(sums)
    return rows, found


def _widened(key: Column) -> Column:
    """Whoever asked may do arithmetic on the keys."""
    is_whole = isinstance(key, np.ndarray) and key.dtype.kind != "f"
    return key.astype(np.intp, copy=False) if is_whole else key
