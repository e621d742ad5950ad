"""A large local table, read a batch at a time on Polars' streaming engine, once for each pass."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count

import numpy as np
import polars as pl

from countcost.core import progress, threads
from countcost.engines import batches
from countcost.engines.array_tracing import ArrayTracer
from countcost.engines.batches import Result
from countcost.engines.counting import Profile, changed, most_spellings, too_many
from countcost.engines.jottings import Jotter
from countcost.engines.sharing import SharedProfile
from countcost.engines.streamed_passes import one_pass
from countcost.problem.options import Options
from countcost.tables import unstable
from countcost.tables.cells.columns import Columns, Locate, complete_columns, holes_in, rows_dropped
from countcost.tables.cells.dropped import Dropped
from countcost.tables.formats.part import POLARS_ERRORS, Part, column, damage
from countcost.tables.table import FILL_OR_DROP, Table, no_value
from countcost.tables.totals import check_read_rows

BATCH_ROWS = 1 << 18
_BATCH_CELLS = 1 << 22
_LARGEST_KEPT = 31 << 20


@dataclass(frozen=True)
class Batch:
    cells: pl.DataFrame
    part: Part
    locate: Locate

    def read(
        self, own: Mapping[str, str], labels: Sequence[str], numbers: Sequence[str]
    ) -> Columns:
        cells = {name: self.part.blank(self.cells[own[name]]) for name in own}
        return batches.read_cells(cells, labels, numbers, self.locate, lambda: self.part.marks)

    def without_gaps(self, read: Columns, may_be_empty: Collection[str]) -> "Batch":
        if not (masks := [mask for _, mask in holes_in(read.labels, read.numbers, may_be_empty)]):
            return self
        kept = np.flatnonzero(~np.logical_or.reduce(masks))
        return Batch(self.cells[kept], self.part, lambda row: self.locate(int(kept[row])))


@dataclass(frozen=True)
class Stream:
    """Some columns of a table. With `typed`, Polars parses numbers as it reads a text file."""

    table: Table
    labels: Sequence[str]
    numbers: Sequence[str]
    may_be_empty: Collection[str]
    typed: bool = True
    drops: bool = False
    size: int | None = None
    digests: dict[str, int] = field(default_factory=dict)
    passes: Iterator[int] = field(default_factory=partial(count, 1))

    def each(
        self, work: Callable[[int, Columns], Result], labels: Sequence[str], numbers: Sequence[str]
    ) -> Iterator[Result]:
        """Work on some columns of each batch, on every core, given the number of its first row."""

        def numbered() -> Iterator[tuple[int, Columns]]:
            start = 0
            for read in self._reads(labels, numbers):
                yield start, read
                start += read.rows
            if start != self.size:
                raise changed()

        with damage(self.table.name, "a table"):
            yield from threads.ahead(lambda batch: work(*batch), numbered())

    def where(self, row: int) -> str:
        for read in self._reads([], []):
            if row < read.rows:
                return read.where(row)
            row -= read.rows
        raise changed()

    def own(self, labels: Sequence[str], numbers: Sequence[str]) -> dict[str, str]:
        """The table's spelling of each name. A pass reads one column at least."""
        names = [*labels, *numbers] or [*self.labels, *self.numbers][:1]
        return {name: self.table.find(name) for name in names}

    def batches(self, own: Mapping[str, str]) -> Iterator[Batch]:
        names = list(dict.fromkeys(own.values()))
        as_labels = set(map(self.table.find, self.labels))
        for part, spelt in self.table.parts:
            wanted = [spelt[name] for name in names]
            parsed = [spelt[name] for name in names if name not in as_labels and self.typed]
            with part.reading():
                query = part.scan(wanted, parsed)
                query = part.query(wanted) if query is None else query
            yield from _batches(part, query.select(column(spelt[n]).alias(n) for n in names))

    def _reads(self, labels: Sequence[str], numbers: Sequence[str]) -> Iterator[Columns]:
        own = self.own(*((self.labels, self.numbers) if self.drops else (labels, numbers)))
        for batch in self.watched(self.batches(own), "Reading"):
            if self.drops:
                batch = batch.without_gaps(
                    batch.read(own, self.labels, self.numbers), self.may_be_empty
                )
            if batch.cells.height:
                yield batch.read(own, labels, numbers)

    def whole_rows(self) -> Iterator[Batch]:
        """Batches with the columns and types that `Table.frame` would give."""
        queries, empties = [], []
        for part, spelt in self.table.parts:
            names = {spelling: name for name, spelling in spelt.items()}
            with part.reading():
                kept = [name for name in part.columns if name in names or _is_used(part, name)]
                query = part.query(kept).select(column(n).alias(names.get(n, n)) for n in kept)
                empties.append(pl.DataFrame(schema=query.collect_schema()))
            queries.append((part, query))
        common = self.table.stack(empties)
        for part, query in queries:
            for batch in _batches(part, query):
                yield replace(batch, cells=self.table.stack([common, batch.cells]))

    def watched(self, source: Iterator[Batch], doing: str) -> Iterator[Batch]:
        task, done = f"{doing} {self.table.name}, pass {next(self.passes)}", 0
        total = self.size if self.size and not self.drops else self.table.estimated_rows
        try:
            for batch in source:
                progress.report(task, done, max(total, done + 1))
                yield batch
                done += batch.cells.height
        finally:
            progress.report(task, done, done)


def profile_of(
    table: Table, labels: Sequence[str], numbers: Sequence[str], options: Options
) -> Profile:
    """Check every row in one pass, as the in-memory reader would, and count the spellings."""
    # Once a block this large has been freed, glibc keeps smaller ones for reuse. Otherwise each
    # batch's arrays go back to the system, and faulting them in again takes a fifth of the time.
    np.empty(_LARGEST_KEPT, dtype=np.uint8)
    with damage(table.name, "a table"):
        try:
            return _profile(Stream(table, labels, numbers, options.may_be_empty), options)
        except POLARS_ERRORS:
            # Whatever Polars will not take for a number gets a closer look as text.
            return _profile(
                Stream(table, labels, numbers, options.may_be_empty, typed=False), options
            )


def _profile(stream: Stream, options: Options) -> Profile:
    labels, numbers = stream.labels, stream.numbers
    own, limits = stream.own(labels, numbers), most_spellings(labels, options)
    seen: dict[str, Counter[str]] = {name: Counter() for name in labels}
    rows, kept, first, lacking = 0, 0, "", set[str]()
    compared, ranges = Dropped(), dict.fromkeys(numbers, (np.inf, -np.inf))
    for batch in stream.watched(stream.batches(own), "Reading"):
        read, rows = batch.read(own, labels, numbers), rows + batch.cells.height
        for name, values in read.numbers.items():
            marks = partial(getattr, batch.part, "marks")
            batches.check_plain(batch.cells[own[name]], values, name, marks)
        check_read_rows({own[name]: read.labels[name] for name in labels}, {}, batch.locate)
        holes = list(
            holes_in(read.labels, read.numbers, stream.may_be_empty) if options.drop_missing else ()
        )
        if options.drop_missing:
            dropped = np.logical_or.reduce([np.zeros(read.rows, bool), *(m for _, m in holes)])
            compared.add(read.numbers, dropped, read.labels)
        if holes:
            lacking.update(name for name, _ in holes)
            first, rest = (
                first or batch.locate(int(dropped.argmax())),
                batch.without_gaps(read, stream.may_be_empty),
            )
            if not rest.cells.height:
                continue
            batch, read = rest, rest.read(own, labels, numbers)
        describe = partial(_describe_gap, batch.cells, own)
        complete_columns(
            read.labels,
            read.numbers,
            read.rows,
            read.locate,
            may_be_empty=stream.may_be_empty,
            describe_gap=describe,
            remedy=FILL_OR_DROP,
        )
        kept += read.rows
        for name, values in read.numbers.items():
            low, high = ranges[name]
            ranges[name] = min(low, float(values.min())), max(high, float(values.max()))
        for name in labels:
            seen[name].update(batches.count_spellings(read.labels[name]))
            if len(seen[name]) > limits[name]:
                raise too_many(name, limits[name], options)
    if not rows:
        raise stream.table.no_rows()
    notices = list(dict.fromkeys(n for part, _ in stream.table.parts for n in part.notices))
    if kept < rows:
        notices.append(rows_dropped(rows, kept, (name for name in own if name in lacking), first))
        notices += compared.notices([*numbers, *labels])
    stream = replace(stream, drops=kept < rows, size=kept)
    # A file that changes is refused as it is read. A lazy frame may shuffle its rows unnoticed.
    passes = partial(one_pass, stream, Jotter(kept) if stream.table.paths else None)
    return SharedProfile(
        stream, kept, seen, notices, ranges=ranges, one_pass=passes, tracer=ArrayTracer
    )


def _describe_gap(cells: pl.DataFrame, own: Mapping[str, str], name: str, row: int) -> str:
    return no_value(cells[own[name]][row])


def _batches(part: Part, query: pl.LazyFrame) -> Iterator[Batch]:
    with part.reading():
        size, start = max(min(BATCH_ROWS, _BATCH_CELLS // len(query.collect_schema())), 1), 0
        source = unstable.collect_batches(query, size)
    while True:
        # Each batch is checked before it is used, since standard output cannot be taken back.
        with part.reading():
            cells = next(source, None)
        if cells is None:
            return
        if cells.height:
            yield Batch(cells, part, partial(_place, part, start))
        start += cells.height


def _place(part: Part, start: int, row: int) -> str:
    with part.reading():
        return part.where(start + row)


def _is_used(part: Part, padding: str) -> bool:
    filled = (column(padding).str.strip_chars() != "").any()
    return bool(part.query([padding]).select(filled).collect(engine="streaming").item())
