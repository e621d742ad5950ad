"""One face for every table, whether it is a file, many files or a data frame."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from countcost.core.column_names import ELEMENT, find_column, has_number, matching_columns
from countcost.core.errors import InputError, Notice, listing, printable, quote
from countcost.core.labels import Labels, label_key
from countcost.core.types import Bools, Floats
from countcost.tables import totals
from countcost.tables.cells.arrays import to_labels, to_numbers
from countcost.tables.cells.codes import named
from countcost.tables.cells.columns import Columns, Marks, complete_columns
from countcost.tables.cells.series import series_feature
from countcost.tables.derived import Derived, Element, Winner, vector_length
from countcost.tables.formats import SUFFIXES, frames, json_lines, parquet, read_part
from countcost.tables.formats.bundles import bundled
from countcost.tables.formats.part import Part
from countcost.tables.headers import NO_HEADER
from countcost.tables.sources import find_files, open_source, reading

FILL_OR_DROP = (
    "Fill it in, or drop incomplete rows with --drop-missing (drop_missing=True in Python)."
)


def open_table(
    source: Any, *, sheet: str | None = None, no_header: bool = False, missing: Sequence[str] = ()
) -> "Table":
    """Open a local file, folder or glob, standard input ("-"), a data frame or a dict of columns.

    >>> table = open_table({"Actual ": ["bad", "good"], "score": ["0,9", "0,2"]})
    >>> table.read(["actual"], ["score"]).numbers["score"].tolist()
    [0.9, 0.2]
    """
    if isinstance(source, str | os.PathLike):
        table = _open_files(os.fsdecode(source), sheet, no_header)
    elif sheet is not None:
        raise InputError("Only the path of a workbook takes a sheet. Omit sheet=.")
    elif no_header:
        raise InputError("A data frame names its own columns. Omit no_header=.")
    else:
        table = source if isinstance(source, Table) else Table("the table", [frames.read(source)])
    for part in table._parts:
        part.missing += tuple(missing)
    return table


def _open_files(text: str, sheet: str | None, no_header: bool) -> "Table":
    with reading(printable(text)):
        files = find_files(text, SUFFIXES)
        sources = [open_source(file) for file in files]
        # Spark writes an empty file for a partition of JSON that has no rows.
        filled = [one for one in sources if one.size or ".json" not in Path(one.name).suffixes]
        parts = [read_part(one, sheet, no_header) for one in filled or sources]
    json_lines.align(parts)
    parquet.type_folders(parts)
    name = parts[0].name if files == [text] else printable(text)
    parts = bundled(name, parts)
    if len(files) > 1:
        stacked = Notice(
            "files_stacked",
            f"The {len(files):,} files of {name} were stacked as one table, each row a case of its "
            "own. If they hold different models for the same cases, name each file instead.",
        )
        for part in parts:
            part.notices = (stacked, *part.notices)
    return Table(name, parts, [Path("/dev/stdin" if file == "-" else file) for file in files])


@dataclass(frozen=True)
class Gathered:
    """Columns with their gaps still in them, and what it takes to explain or to drop a gap."""

    columns: Columns
    locate_cell: Callable[[str, int], str]
    describe_gap: Callable[[str, int], str]
    check_dropped: Callable[[Bools], None]


class Table:
    """Rows under named columns. Use `open_table` to get one."""

    def __init__(self, name: str, parts: Sequence[Part], paths: Sequence[Path] = ()) -> None:
        self.name, self.paths, self._parts = name, tuple(paths), parts
        first = parts[0]
        self.columns = tuple(name for name in first.columns if name not in first.padding)
        # For each part, its own spelling of each column.
        self._spellings = [self._match(part) for part in parts]
        self._derived: dict[str, Derived] = {}

    def _match(self, part: Part) -> dict[str, str]:
        own = [name for name in part.columns if name not in part.padding]
        if tuple(own) == self.columns:
            return {name: name for name in own}
        found = {name: m[0] for name in self.columns if len(m := matching_columns(name, own)) == 1}
        odd = [name for name in self.columns if name not in found]
        odd += [name for name in own if name not in found.values()]
        if odd or len(own) != len(found):
            raise InputError(
                f"{part.first_name} and {self._parts[0].first_name} do not have the same columns: "
                f"they differ in {listing(odd)}. Give only files with the same columns."
            )
        return found

    @property
    def estimated_rows(self) -> int:
        """About how many rows there are; for CSV this is judged from the first few."""
        return sum(part.estimated_rows for part in self._parts)

    @property
    def is_lazy(self) -> bool:
        """Whether there are rows that are not yet in memory."""
        return any(part.is_lazy for part in self._parts)

    @property
    def size(self) -> int:
        """The bytes in its files, unpacked."""
        return sum(part.size for part in self._parts)

    def only(self, names: Sequence[str]) -> "Table":
        """This table, for one `read` of these columns. A lazy frame then computes no others."""
        found, narrow = self._sources(map(self.find, names)), copy(self)
        pairs = zip(self._parts, self._spellings, strict=True)
        narrow._parts = [part.only([own[n] for n in found or self.columns]) for part, own in pairs]
        return narrow

    @property
    def style(self) -> tuple[str, Marks]:
        """The separator and the decimal mark, for writing a table like this one."""
        return self._parts[0].separator, self._parts[0].marks

    @property
    def untyped(self) -> bool:
        """Whether its numbers are held as text, as in CSV."""
        return all(part.untyped for part in self._parts)

    def count_rows(self) -> int:
        """Exactly how many rows there are."""
        rows = 0
        for part in self._parts:
            with part.reading():
                rows += part.query(part.columns[:1]).select(pl.len()).collect().item()
        return rows

    def has(self, name: str) -> bool:
        return bool(self._matches(str(name)))

    def find(self, name: str) -> str:
        """The table's spelling of a name, forgiving case, stray spaces and Unicode form."""
        if len(matches := self._matches(name := str(name))) == 1:
            return matches[0]
        try:
            return find_column(name, self.columns, self.name)
        except InputError as error:
            headless = self.untyped and (name.isdigit() or has_number(self.columns))
            hint = NO_HEADER if headless and self.columns[:2] != ("1", "2") else ""
            raise InputError(f"{error}{hint}") from None

    def _matches(self, name: str) -> list[str]:
        if found := [name] if name in self._derived else matching_columns(name, self.columns):
            return found
        element = ELEMENT.fullmatch(name)
        if element and (place := int(element[2])) < (length := self.vector_length(element[1]) or 0):
            vector = self.find(element[1])
            self._derived[f"{vector}[{place}]"] = Element((vector,), place, length)
            return [f"{vector}[{place}]"]
        return []

    def vector_length(self, name: str) -> int | None:
        """The length of a column's vectors, whose elements are NAME[0], NAME[1]...; or None."""
        found = self._matches(name) if name.count("[") < 3 else []
        if len(found) != 1 or found[0] in self._derived:
            return None
        pairs = zip(self._parts, self._spellings, strict=True)
        return next(filter(None, (vector_length(part, own[found[0]]) for part, own in pairs)), None)

    def add_outcomes(self, pattern: str) -> None:
        """Make a pattern such as "{}_won" a column of labels, if each class has its column."""
        if not self.has(pattern) and (winner := Winner.among(pattern, self.columns)):
            self._derived[pattern] = winner

    def _sources(self, found: Iterable[str]) -> list[str]:
        """The stored columns behind these."""
        each = (self._derived[n].sources if n in self._derived else [n] for n in found)
        return list(dict.fromkeys(name for names in each for name in names))

    def why_in_memory(self, names: Sequence[str]) -> str | None:
        """Why these columns cannot be streamed, as a clause; or None."""
        derived = [name for name in names if self.find(name) in self._derived]
        return f"{quote(derived[0])} is worked out from other cells" if derived else None

    def declared_classes(self, column: str) -> tuple[str, ...] | None:
        """The classes in the order that ARFF, Weka's output or an ordered category declares."""
        name = self.find(column)
        if derived := self._derived.get(name):
            return derived.classes if isinstance(derived, Winner) else None
        orders = set()
        for part, own in zip(self._parts, self._spellings, strict=True):
            with part.reading():
                order = part.declared_classes(own[name])
            gaps = set(map(label_key, part.missing))
            order = order and tuple(label for label in order if label_key(label) not in gaps)
            # Spark leaves empty files, which have no categories.
            if order or part.estimated_rows:
                orders.add(order)
        return orders.pop() if len(orders) == 1 else None

    @cached_property
    def parts(self) -> list[tuple[Part, dict[str, str]]]:
        """Each part, cleared of totals rows, with its own spelling of each column."""
        for part in self._parts:
            with part.reading():
                totals.check_named_totals(part)
        return list(zip(self._parts, self._spellings, strict=True))

    def read(
        self,
        labels: Sequence[str],
        numbers: Sequence[str],
        *,
        drop_missing: bool = False,
        may_be_empty: Collection[str] = (),
    ) -> Columns:
        """These columns, checked, under the names as they are given here."""
        found = self.gather(labels, numbers)
        return complete_columns(
            found.columns.labels,
            found.columns.numbers,
            found.columns.rows,
            found.columns.locate,
            drop_missing=drop_missing,
            may_be_empty=may_be_empty,
            describe_gap=found.describe_gap,
            remedy=FILL_OR_DROP,
            check_dropped=found.check_dropped if drop_missing else lambda _: None,
            locate_cell=found.locate_cell,
            notices=found.columns.notices,
        )

    def gather(self, labels: Sequence[str], numbers: Sequence[str]) -> Gathered:
        """These columns, with their gaps."""
        found = {name: self.find(name) for name in [*labels, *numbers]}
        pieces = []
        for part, own in zip(self._parts, self._spellings, strict=True):
            spelt = {name: own.get(found[name], found[name]) for name in found}
            only_numbers = {spelt[n] for n in numbers} - {spelt[n] for n in labels}
            with part.reading():
                cells = self._cells(part, own, list(found.values()), only_numbers)
                piece = _read(part, cells, spelt, labels, numbers)
            pieces += [(part, piece)] if piece.rows else []
        if not pieces:
            raise self.no_rows()
        parts = [part for part, _ in pieces]
        starts = np.cumsum([0, *(piece.rows for _, piece in pieces)])

        def locate(row: int) -> str:
            part, at = _place(parts, starts, row)
            with part.reading():
                return part.where(at)

        def describe_gap(name: str, row: int) -> str:
            part, at = _place(parts, starts, row)
            own = self._spellings[self._parts.index(part)].get(found[name])
            with part.reading():
                return no_value(own and part.frame([own]).to_series()[at])

        def check_dropped(dropped: Bools) -> None:
            for part, mask in zip(parts, np.split(dropped, starts[1:-1]), strict=True):
                if mask.any():
                    with part.reading():
                        totals.check_dropped_rows(part, mask)

        columns = Columns(
            int(starts[-1]),
            {name: _join_labels([piece.labels[name] for _, piece in pieces]) for name in labels},
            {name: _join_numbers([piece.numbers[name] for _, piece in pieces]) for name in numbers},
            tuple(dict.fromkeys(notice for part in parts for notice in part.notices)),
            locate,
        )
        return Gathered(columns, lambda _, row: locate(row), describe_gap, check_dropped)

    def _cells(
        self, part: Part, own: dict[str, str], names: Sequence[str], numbers: Collection[str]
    ) -> dict[str, Any]:
        """One part's cells in these columns, under its own spellings."""
        stored = [own[name] for name in self._sources(names)] or part.columns[:1]
        read = part.cells(stored, [name for name in stored if name in numbers])
        cells = {name: part.blank(values) for name, values in read.items()}
        for name in names:
            if (derived := self._derived.get(name)) and len(cells[stored[0]]):
                cells[name] = derived.values([cells[own[n]] for n in derived.sources], part)
        return cells

    def frame(self) -> pl.DataFrame:
        """Every row and column, in order. Cells of text files stay text, as they were written."""
        return self._stack([self._frame(part, own) for part, own in self.parts])

    def features(self) -> pl.DataFrame:
        """Every column as Float64 if all its values are numbers, or else as String.

        A missing value is null. A column with declared classes is always String.
        """
        pieces = [(part, self._frame(part, own)) for part, own in self.parts]
        typed = {}
        for name in self.columns:
            nominal = self.declared_classes(name) is not None
            kinds = [_feature(part, text[name], nominal) for part, text in pieces]
            if len({values.dtype for values in kinds}) > 1:
                kinds = [_feature(part, text[name], True) for part, text in pieces]
            typed[name] = pl.concat(kinds)
        return self._stack([pl.DataFrame(typed)])

    def _frame(self, part: Part, own: dict[str, str]) -> pl.DataFrame:
        with part.reading():
            cells = part.frame(part.columns)
        renamed = {spelling: name for name, spelling in own.items()}
        return pl.DataFrame(
            {
                renamed.get(values.name, values.name): values
                for values in cells
                if values.name in renamed or (values.str.strip_chars() != "").any()
            }
        )

    def stack(self, pieces: list[pl.DataFrame]) -> pl.DataFrame:
        """The pieces one below another, in types that hold them all."""
        try:
            return pl.concat(pieces, how="diagonal_relaxed") if len(pieces) > 1 else pieces[0]
        except pl.exceptions.PolarsError:
            raise InputError(
                f"The files of {self.name} give one column different types. Make them agree."
            ) from None

    def _stack(self, pieces: list[pl.DataFrame]) -> pl.DataFrame:
        if (whole := self.stack(pieces)).is_empty():
            raise self.no_rows()
        return whole

    def no_rows(self) -> InputError:
        return InputError(f"There are no rows under the header of {self.name}. Give at least one.")


def no_value(cell: object) -> str:
    """What is wrong with a cell that is a gap."""
    shown = f": it holds {quote(cell)}" if isinstance(cell, str) and cell.strip() else ""
    return f"has no value{shown}"


def _read(
    part: Part,
    cells: dict[str, Any],
    own: dict[str, str],
    labels: Sequence[str],
    numbers: Sequence[str],
) -> Columns:
    """One part's columns, with their gaps still in them."""
    totals.check_named_totals(part)
    rows = len(next(iter(cells.values())))
    if not rows:
        return Columns(0, {}, {})
    coded = {name: to_labels(cells[own[name]], own[name]) for name in labels}
    marks = partial(getattr, part, "marks")
    parsed = {name: to_numbers(cells[own[name]], own[name], part.where, marks) for name in numbers}
    totals.check_read_rows({own[name]: coded[name] for name in labels}, parsed, part.where)
    return Columns(rows, coded, parsed)


def _place(parts: Sequence[Part], starts: Any, row: int) -> tuple[Part, int]:
    index = int(np.searchsorted(starts, row, side="right")) - 1
    return parts[index], row - int(starts[index])


def _join_labels(pieces: list[Labels]) -> Labels:
    if len(pieces) == 1:
        return pieces[0]
    names = [name for piece in pieces for name in piece.names]
    offsets = np.cumsum([0, *(len(piece.names) for piece in pieces[:-1])], dtype=np.int32)
    codes = [piece.codes + offset for piece, offset in zip(pieces, offsets, strict=True)]
    return named(np.concatenate(codes), names)


def _join_numbers(pieces: list[Floats]) -> Floats:
    return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)


def _feature(part: Part, values: pl.Series, nominal: bool) -> pl.Series:
    return series_feature(part.blank(values), part.where, part.marks, nominal=nominal)
