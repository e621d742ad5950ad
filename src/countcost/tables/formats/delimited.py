"""CSV and its kin. Polars reads a regular file in place; any other is first copied out clean."""

import csv
import io
from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from itertools import dropwhile, islice, takewhile
from typing import Any

import polars as pl

from countcost.core.column_names import has_number
from countcost.core.errors import InputError
from countcost.tables import unstable
from countcost.tables.formats.layouts import SPACES, is_spaced, orange_rows
from countcost.tables.formats.part import POLARS_ERRORS, Part, column, damage
from countcost.tables.formats.records import Dialect, Record, doubled_quotes, first_records, records
from countcost.tables.formats.regular import Shape, regular_shape
from countcost.tables.headers import (
    case_as_header,
    column_names,
    find_header,
    is_comment,
    numbered_columns,
)
from countcost.tables.sources import Source, as_utf8, spool

_BATCH = 10_000
_LARGE = 8 << 20


class Delimited(Part):
    """Opening one reads only its head."""

    is_lazy = untyped = True

    def __init__(self, source: Source, *, no_header: bool = False, may_escape: bool = True) -> None:
        self._no_header, self._may_escape = no_header, may_escape
        try:
            self._open(source)
        except InputError:
            if not self._reopen_escaped():
                raise

    def _open(self, source: Source) -> None:
        self.name, self._source = source.name, source
        known = SPACES if is_spaced(source) else None
        try:
            self._dialect, sample = first_records(source, known)
        except UnicodeDecodeError:
            self._source = as_utf8(source)
            self._dialect, sample = first_records(self._source, known)
        line, header = self._number(sample) if self._no_header else self._find_header(sample)
        self.columns = column_names(header, f"{self.name}, line {line}")
        self.padding = [
            self.columns[j]
            for j, cell in enumerate(header)
            if not cell.strip() and not any("".join(row[j : j + 1]).strip() for row in self._first)
        ]
        self.separator = self._dialect.separator
        self.marks = self._dialect.marks(self._first)
        sampled = sum(len(cell) + 1 for row in self._first for cell in row)
        self.estimated_rows = len(self._first) * self._source.size // max(sampled, 1)

    def _number(self, sample: list[Record]) -> tuple[int, list[str]]:
        """The first row's line, below any comments, and a number for each of its cells."""
        sample = list(dropwhile(lambda record: is_comment(record[2]), sample)) or sample
        self._header_end, self._first = sample[0][0] - 1, [cells for _, _, cells in sample]
        header, self.notices = numbered_columns(self._first, self.name)
        return sample[0][0], header

    def _find_header(self, sample: list[Record]) -> tuple[int, list[str]]:
        """The header's line and its cells."""
        if self._dialect == SPACES:
            # A comment has any number of words. NumPy writes its header as the last one.
            notes = list(takewhile(lambda record: record[2][0] == "#", sample[:-1]))
            sample = sample[len(notes) :]
            if notes and has_number(sample[0][2]) and len(notes[-1][2]) == len(sample[0][2]) + 1:
                sample.insert(0, (notes[-1][0], notes[-1][1], notes[-1][2][1:]))
        at = find_header([cells for _, _, cells in sample], [start for start, _, _ in sample])
        line, self._header_end, header = sample[at]
        if more := orange_rows(self._header_end, sample[at + 1 : at + 3]):
            at, self._header_end, self.missing = at + more, sample[at + more][1], ("?",)
        self._first = [cells for _, _, cells in sample[at + 1 :]]
        self.notices = case_as_header(header, self.name)
        return line, ["", *header] if self._has_row_names(header, line) else header

    def _reopen_escaped(self) -> bool:
        """Become the file with backslashes as escapes, if the whole of it is sound that way."""
        with suppress(InputError):
            source = as_utf8(self._source)
            if self._may_escape and any('\\"' in line for line in source.lines()):
                lines = map(str.encode, doubled_quotes(source.lines()))
                other = Delimited(
                    spool(self.name, lines), no_header=self._no_header, may_escape=False
                )
                other._body = other._standard_body()
                other.missing = (*self.missing, *other.missing)
                vars(self).update(vars(other))
                return True
        return False

    def _has_row_names(self, header: list[str], line: int) -> bool:
        """R's write.table quotes its row names and leaves them out of the header.

        Without the quotes, an unquoted decimal comma would look just the same, unless spaces
        part the cells.
        """
        rows, spaces = self._first, self._dialect == SPACES
        top = islice(self._source.lines(), line - 1, line + 1)
        return (
            len(rows) > 0
            and all(len(row) == len(header) + 1 and (spaces or row[0].isdigit()) for row in rows)
            and len({row[0] for row in rows}) == len(rows)
            and (spaces or all(text[0] == '"' for text in top))
        )

    def _records(self) -> Iterator[Record]:
        every = records(self._source.lines(), self._dialect, self.name)
        return (record for record in every if record[0] > self._header_end)

    @cached_property
    def _shape(self) -> Shape | None:
        """The file's shape, if Polars can read it as it is."""
        # Polars would unpack a file that began with "x^", taking that for zlib's signature.
        # Nor does it take a run of spaces for one separator.
        if self._source.head.startswith(b"x^") or self._dialect == SPACES:
            return None
        return regular_shape(self._source, self._header_end, self.separator, len(self.columns))

    @cached_property
    def _body(self) -> tuple[Source, int, Shape]:
        """A file that Polars will read rightly, the lines before its rows, and its shape."""
        try:
            return self._standard_body()
        except InputError:
            if not self._reopen_escaped():
                raise
        return self._body

    def _standard_body(self) -> tuple[Source, int, Shape]:
        if self._shape is not None:
            return self._source, self._header_end, self._shape
        self._source = as_utf8(self._source)
        shapes: list[Shape] = []
        return spool(self.name, self._cleaned(shapes)), 1, shapes[0]

    def _cleaned(self, shapes: list[Shape]) -> Iterator[bytes]:
        yield b"header\n"
        rows, last, remaining = 0, b"", self._checked_rows()
        while batch := list(islice(remaining, _BATCH)):
            rows, last = rows + len(batch), self._encode(batch[-10:])
            yield self._encode(batch)
        shapes.append(Shape(rows, last, trailing=False, one_line_each=False))

    def _encode(self, rows: list[list[str]]) -> bytes:
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator).writerows(rows)
        return text.getvalue().encode()

    def _checked_rows(self) -> Iterator[list[str]]:
        width, top = len(self.columns), "first row" if self._no_header else "header"
        for line, _, cells in self._records():
            if len(cells) != width:
                remedy = (
                    f"Remove the extra, or quote any cell that holds {self.separator!r}."
                    if len(cells) > width
                    else "Complete the row, or remove it if it is a note or a total."
                )
                raise InputError(
                    f"In {self.name}, line {line} has too {'many' if len(cells) > width else 'few'}"
                    f" fields: {len(cells):,}, where the {top} has {width:,}. {remedy}"
                )
            yield cells

    def _lazy(self, names: Sequence[str], numbers: Collection[str] = ()) -> pl.LazyFrame:
        source, skip_lines, shape = self._body
        lazy = self._unchecked(source, skip_lines, names, numbers)
        if not shape.rows:
            return pl.LazyFrame(schema=lazy.collect_schema())
        return lazy.head(shape.rows) if shape.trailing else lazy

    def _unchecked(
        self, source: Source, skip_lines: int, names: Sequence[str], numbers: Collection[str]
    ) -> pl.LazyFrame:
        return pl.scan_csv(
            source.for_polars(),
            has_header=False,
            separator=self.separator,
            skip_lines=skip_lines,
            schema={name: pl.Float64 if name in numbers else pl.String for name in self.columns},
            glob=False,
        ).select(map(column, names))

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        with damage(self.name, "CSV"):
            return self._lazy(names).collect()

    def query(self, names: Sequence[str]) -> pl.LazyFrame:
        return self._lazy(names)

    def _plain(self, numbers: Collection[str]) -> list[str]:
        """The columns whose first rows hold numbers that need no cleaning."""
        if self.marks not in (".", "point"):
            return []
        return [name for name in numbers if _all_floats(self._sample(name))]

    def _sample(self, name: str) -> list[str]:
        at = self.columns.index(name)
        return [cell for row in self._first for cell in row[at : at + 1] if cell]

    def cells(self, names: Sequence[str], numbers: Collection[str]) -> Mapping[str, Any]:
        plain = self._plain(numbers)
        # Coding repeated labels batch by batch spares holding a whole column of text.
        codes = [
            column(name).cast(unstable.private_categorical())
            for name in names
            if name not in numbers and 2 * len(set(self._sample(name))) < len(self._first)
        ]
        # Whatever Polars will not take for a number gets a closer look as text.
        with suppress(*POLARS_ERRORS):
            if self._source.size > _LARGE and not self._source.temporary:
                # A large file is parsed while it is checked. An unpacked one might be a bomb.
                with ThreadPoolExecutor(1) as pool:
                    checking = pool.submit(lambda: self._shape)
                    lazy = self._unchecked(self._source, self._header_end, names, plain)
                    cells = lazy.with_columns(codes).collect()
                if (shape := checking.result()) is not None:
                    return cells.head(shape.rows).to_dict()
                del cells
            return self._lazy(names, plain).with_columns(codes).collect().to_dict()
        return self.frame(names).to_dict()

    def scan(self, names: Sequence[str], numbers: Collection[str]) -> pl.LazyFrame | None:
        return self._lazy(names, numbers) if len(self._plain(numbers)) == len(numbers) else None

    def ends(self) -> list[Sequence[str]]:
        last = io.StringIO(self._body[2].last.decode(), newline="")
        tail = [cells for _, _, cells in records(last, Dialect(self.separator), self.name)]
        return [*self._first, *tail]

    def where(self, row: int) -> str:
        if self._body[2].one_line_each:
            return f"{self.name}, line {self._header_end + row + 1}"
        return f"{self.name}, line {next(islice(self._records(), row, None))[0]}"


def _all_floats(cells: list[str]) -> bool:
    return not pl.Series(cells).cast(pl.Float64, strict=False).has_nulls()
