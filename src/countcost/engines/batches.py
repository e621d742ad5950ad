"""One batch of a large file, or one Dask partition: read as in memory, and then totalled."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np
import polars as pl

from countcost.core.errors import quote
from countcost.core.labels import Labels, label_key
from countcost.core.types import Floats, Ints
from countcost.engines.counting import NeedsMemory, changed
from countcost.engines.tracing import ROW
from countcost.problem.schema import Coded
from countcost.tables.cells.arrays import library, to_labels, to_numbers
from countcost.tables.cells.columns import Columns, Locate, Marks
from countcost.tables.cells.series import text_series

if TYPE_CHECKING:
    from countcost.engines.compiling import QueryPlan

_MIX = np.uint64(0x9E3779B97F4A7C15)
# Up to this many spellings are counted sooner one by one than together.
_FEW_NAMES = 16
Result = TypeVar("Result")


class Batched(Protocol):
    """Rows that come a batch at a time."""

    @property
    def digests(self) -> dict[str, int]:
        """The columns' digests in earlier passes."""

    def each(
        self, work: Callable[[int, Columns], Result], labels: Sequence[str], numbers: Sequence[str]
    ) -> Iterator[Result]:
        """Work on some columns of each batch, given the number of its first row."""


@dataclass(frozen=True)
class BatchTotals:
    """A query's answer for some rows, and a digest of each column that it read by row number."""

    answer: pl.DataFrame
    digests: Mapping[str, int]


def read_cells(
    cells: Mapping[str, Any],
    labels: Sequence[str],
    numbers: Sequence[str],
    locate: Locate,
    marks: Callable[[], Marks] = lambda: ".",
) -> Columns:
    """Some columns of a batch, with their gaps still in them."""
    return Columns(
        len(next(iter(cells.values()))),
        {name: to_labels(cells[name], name) for name in labels},
        {name: to_numbers(cells[name], name, locate, marks) for name in numbers},
        locate=locate,
    )


def check_plain(cells: Any, values: Floats, name: str, marks: Callable[[], Marks]) -> None:
    """Units and thousands separators are settled for a whole column, which a batch cannot see."""
    if library(cells) == "polars":
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            return
    elif cells.dtype.kind in "biuf":
        return
    text = cells.cast(pl.String) if library(cells) == "polars" else text_series(cells)
    if marks() == "comma":
        text = text.str.replace(",", ".", literal=True)
    plain = text.str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
    if not ((plain == values) | np.isnan(values)).all():
        raise NeedsMemory(f"the column {quote(name)} holds text that is not a plain number")


def count_spellings(labels: Labels) -> Counter[str]:
    if (names := len(labels.names)) <= _FEW_NAMES:
        counts = [int(np.count_nonzero(labels.codes == code)) for code in range(names)]
    else:
        counts = np.bincount(labels.codes, minlength=names).tolist()
    return Counter(dict(zip(labels.names, counts, strict=True)))


def recode(read: Columns, coded: Coded) -> Ints:
    """Each row's code. JSON Lines spells a label one way as text and another way when typed."""
    labels, codes = read.labels[coded.column], coded.codes
    if not all(name in codes for name in labels.names):
        by_key = {label_key(name): code for name, code in codes.items()}
        codes = {name: codes.get(name, by_key.get(label_key(name), -1)) for name in labels.names}
        if -1 in codes.values():
            raise changed()
    return labels.recode([codes[name] for name in labels.names])


def needed(query_plan: "QueryPlan", coded: Sequence[Coded]) -> tuple[list[str], list[str]]:
    """The columns of labels and of numbers that a query plan reads."""
    return list({coded[j].column: None for j in query_plan.labels}), list(query_plan.numbers)


def tally(
    read: Columns, start: int, query_plan: "QueryPlan", coded: Sequence[Coded]
) -> BatchTotals:
    """Run a query plan on the batch whose first row has the number `start`."""
    columns: dict[str, Any] = {name: read.numbers[own] for own, name in query_plan.numbers.items()}
    columns |= {name: recode(read, coded[j]) for j, name in query_plan.labels.items()}
    found = {}
    if query_plan.numbered:
        columns[ROW] = np.arange(start, start + read.rows)
        found = digests(read, start)
    frame = pl.LazyFrame(columns).cast(dict.fromkeys(query_plan.labels.values(), pl.Int64))
    return BatchTotals(query_plan.run(frame).collect(engine="streaming"), found)


def merge(query_plan: "QueryPlan", tallies: Sequence[BatchTotals]) -> BatchTotals:
    answer = query_plan.merge([one.answer for one in tallies])
    return BatchTotals(answer, added([one.digests for one in tallies]))


def added(parts: Sequence[Mapping[str, int]]) -> dict[str, int]:
    """The digests of whole columns, from those of their batches."""
    return {name: sum(part[name] for part in parts) % 2**64 for name in parts[0]}


def digests(read: Columns, start: int) -> dict[str, int]:
    """A sum over each column that changes if a value moves to another row."""
    weights = np.arange(start + 1, start + 1 + read.rows, dtype=np.uint64)
    weights *= _MIX
    weights ^= weights >> np.uint64(29)
    found = {}
    for name, values in read.numbers.items():
        bits = values.view(np.uint64)
        found[f"number {name}"] = int((bits ^ (bits >> np.uint64(32))) @ weights)
    for name, labels in read.labels.items():
        hashes = np.array([zlib.crc32(ascii(text).encode()) for text in labels.names], np.uint64)
        found[f"label {name}"] = int(hashes.take(labels.codes) @ weights)
    return found
