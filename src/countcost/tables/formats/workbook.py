"""Excel workbooks."""

import zipfile
import zlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import polars as pl

from countcost.core.column_names import matching_columns
from countcost.core.errors import InputError, cause_of, listing, quote, suggest
from countcost.tables.cells.columns import refuse_cell
from countcost.tables.formats.part import SAMPLE_ROWS, Part, TextPart
from countcost.tables.formats.workbook_limits import UNCALCULATED, checked_archive
from countcost.tables.headers import case_as_header, column_names, find_header, numbered_columns
from countcost.tables.sources import Source

# A zip archive, or the container of old and of password-protected workbooks.
BEGINS = rb"PK\x03\x04|\xd0\xcf\x11\xe0"


class _Sheet(TextPart):
    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        return super().frame(names).select(pl.all().replace(UNCALCULATED, None))

    def cells(self, names: Sequence[str], numbers: Collection[str]) -> Mapping[str, Any]:
        for name in names:
            if (row := self._cells[name].index_of(UNCALCULATED)) is not None:
                raise refuse_cell(
                    self.where(row),
                    name,
                    "has no value, as its formula was never calculated. Recalculate the workbook "
                    "in a spreadsheet program and save it, or write values in place of formulas.",
                )
        return super().cells(names, numbers)

    def ends(self) -> list[Sequence[str]]:
        rows = pl.concat([self._cells.head(SAMPLE_ROWS), self._cells.tail(10)])
        return list(rows.fill_null("").rows())


def read(source: Source, sheet: str | None = None, no_header: bool = False) -> Part:
    name, cells, lines = read_grid(source, sheet)
    first = cells.head(SAMPLE_ROWS).fill_null("").rows()
    if no_header:
        cells.columns, notices = numbered_columns(first, name)
        part = _Sheet(name, cells, lines, "row")
        part.notices = notices
        return part
    at = find_header(first, lines)
    body = cells.slice(at + 1)
    body.columns = list(column_names(first[at], f"{name}, row {lines[at]}"))
    part = _Sheet(name, body, lines[at + 1 :], "row")
    part.notices = case_as_header(first[at], name)
    part.padding = [
        values.name
        for values, cell in zip(body, first[at], strict=True)
        if not cell.strip() and values.is_null().all()
    ]
    return part


def read_grid(source: Source, sheet: str | None) -> tuple[str, pl.DataFrame, list[int]]:
    """The sheet's name for messages, its rows that are not blank as text, and their numbers."""
    import fastexcel

    try:
        book = fastexcel.read_excel(checked_archive(source))
        titles = book.sheet_names
        if sheet is not None and len(titles := matching_columns(sheet, titles)) != 1:
            raise InputError(
                f"There is no sheet {quote(sheet)} in {source.name}. "
                f"{suggest(sheet, book.sheet_names)}"
            )
        sizes = {}
        for title in titles:
            page = book.load_sheet(title, header_row=None, dtypes="string")
            if page.width and (sheet is not None or page.visible == "visible"):
                sizes[title] = min(page.width, page.height)
        # A sheet of notes, in one column or one row, is no rival to a table.
        titles = [title for title, size in sizes.items() if size > 1] or list(sizes)
        if len(titles) > 1:
            raise InputError(
                f"{source.name} has several sheets: {listing(titles)}. Choose the table's with "
                "--sheet (sheet= in Python), or save that sheet alone."
            )
        grids = [
            pl.DataFrame(book.load_sheet(title, header_row=None, skip_rows=0, dtypes=kind))
            for title in titles
            for kind in ("string", "float")
        ]
    except InputError:
        raise
    except BaseException as error:
        damaged = fastexcel.FastExcelError | zipfile.BadZipFile | zlib.error | RuntimeError
        # A panic in the reader's Rust code has no class that can be imported.
        if not isinstance(error, damaged | ValueError) and "Panic" not in type(error).__name__:
            raise
        raise InputError(
            f"{source.name} cannot be read as a workbook ({cause_of(error)}). "
            "Save it as .xlsx with no password, or as CSV."
        ) from None
    if grids:
        cells = pl.DataFrame([_exact(*pair) for pair in zip(*grids, strict=True)])
        filled = cells.select(pl.any_horizontal(pl.all().str.strip_chars() != "")).to_series()
        if filled.any():
            name = f"{source.name}, sheet {quote(titles[0])}"
            return name, cells.filter(filled), (filled.arg_true() + 1).to_list()
    raise InputError(f"{source.name} is empty. Give a table with a header and some rows.")


def _exact(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """The text, with the digits restored that the reader rounds off after the ninth place."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return numbers.cast(pl.String).zip_with(rounded, text)
