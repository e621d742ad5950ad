"""A Dask frame. Each worker reads and totals its own partitions, and the totals meet in a tree."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import accumulate
from typing import Any, TypeVar

import polars as pl

from countcost.core.errors import InputError
from countcost.engines import batches
from countcost.engines.compiling import QueryPlan
from countcost.engines.counting import (
    FILL_OR_FILTER,
    NO_ROWS,
    Profile,
    changed,
    check_digests,
    most_spellings,
    too_many,
)
from countcost.problem.options import Options
from countcost.problem.schema import Coded
from countcost.tables.cells.arrays import one_column
from countcost.tables.cells.columns import Columns, complete_columns, row_number
from countcost.tables.formats.part import declared_order

T = TypeVar("T")

_BRANCHES = 8


def declared(frame: Any, position: int) -> tuple[str, ...] | None:
    values = frame[frame.columns[position]]
    if not getattr(values.dtype, "ordered", False):
        return None
    # Read from Parquet, the categories are known only to the partitions.
    return declared_order((values if values.cat.known else values.cat.as_known()).dtype) or None


@dataclass(frozen=True)
class Partitions:
    """The partitions that hold rows, each with the numbers of its rows."""

    pieces: Sequence[tuple[Any, range]]
    own: Mapping[str, Any]
    digests: dict[str, int] = field(default_factory=dict)

    def total(self, query_plan: QueryPlan, coded: Sequence[Coded]) -> pl.DataFrame:
        work = partial(_tally, own=self.own, query_plan=query_plan, coded=coded)
        whole: batches.BatchTotals = self.reduce(work, partial(batches.merge, query_plan))
        check_digests(self.digests, whole.digests)
        return whole.answer

    def where(self, row: int) -> str:
        return row_number(row)

    def reduce(self, work: Callable[[Any, range], T], merge: Callable[[Sequence[T]], T]) -> T:
        from dask import delayed

        do, join = delayed(partial(_attempt, work)), delayed(partial(_first_or_merged, merge))
        found = [do(piece, rows.start, rows.stop) for piece, rows in self.pieces]
        while len(found) > 1:
            found = [join(found[j : j + _BRANCHES]) for j in range(0, len(found), _BRANCHES)]
        result: T | InputError = found[0].compute()
        if isinstance(result, InputError):
            raise result
        return result


def profile_of(
    frame: Any,
    positions: Mapping[str, int],
    labels: Sequence[str],
    numbers: Sequence[str],
    options: Options,
) -> Profile:
    """Measure the partitions, check every row as the in-memory reader would, and count labels."""
    from dask import compute, delayed

    own = {name: frame.columns[position] for name, position in positions.items()}
    # Dask picks its partitions afresh for each query, so they are settled here, once.
    pieces = frame[list(dict.fromkeys(own.values()))].to_delayed()
    ends = [0, *accumulate(compute(*map(delayed(len), pieces)))]
    if not ends[-1]:
        raise InputError(NO_ROWS)
    spans = map(range, ends, ends[1:])
    whole = Partitions([pair for pair in zip(pieces, spans, strict=True) if pair[1]], own)
    limits = most_spellings(labels, options)
    look = partial(
        _look, own=own, limits=limits, numbers=numbers, may_be_empty=options.may_be_empty
    )
    seen = whole.reduce(look, partial(_merge_spellings, limits))
    for name, most in limits.items():
        if len(seen[name]) > most:
            raise too_many(name, most, options)
    return Profile(whole, ends[-1], seen)


def _attempt(work: Callable[[Any, range], T], piece: Any, start: int, end: int) -> T | InputError:
    """A refusal is returned, so that the earliest row's is the one that the user sees."""
    try:
        return work(piece, range(start, end)) if len(piece) == end - start else changed()
    except InputError as error:
        return error


def _first_or_merged(merge: Callable[[Sequence[T]], T], found: Sequence[Any]) -> T | InputError:
    return next((one for one in found if isinstance(one, InputError)), None) or merge(found)


def _read(
    piece: Any, rows: range, own: Mapping[str, Any], labels: Sequence[str], numbers: Sequence[str]
) -> Columns:
    cells = {name: one_column(piece[own[name]], name) for name in [*labels, *numbers] or own}
    return batches.read_cells(cells, labels, numbers, lambda row: row_number(rows[row]))


def _look(
    piece: Any,
    rows: range,
    own: Mapping[str, Any],
    limits: Mapping[str, int],
    numbers: Sequence[str],
    may_be_empty: Sequence[str],
) -> dict[str, Counter[str]]:
    read = _read(piece, rows, own, list(limits), numbers)
    for name, values in read.numbers.items():
        batches.check_plain(piece[own[name]], values, name, lambda: ".")
    complete_columns(
        read.labels,
        read.numbers,
        read.rows,
        read.locate,
        may_be_empty=may_be_empty,
        remedy=FILL_OR_FILTER,
    )
    seen = {name: batches.count_spellings(labels) for name, labels in read.labels.items()}
    return _merge_spellings(limits, [seen])


def _merge_spellings(
    limits: Mapping[str, int], found: Sequence[Mapping[str, Counter[str]]]
) -> dict[str, Counter[str]]:
    """One spelling over the limit is enough to refuse a column, so no more are sent on."""
    merged = {name: sum((one[name] for one in found), Counter[str]()) for name in limits}
    return {
        name: Counter(dict(merged[name].most_common(most + 1))) for name, most in limits.items()
    }


def _tally(
    piece: Any, rows: range, own: Mapping[str, Any], query_plan: QueryPlan, coded: Sequence[Coded]
) -> batches.BatchTotals:
    read = _read(piece, rows, own, *batches.needed(query_plan, coded))
    return batches.tally(read, rows.start, query_plan, coded)
