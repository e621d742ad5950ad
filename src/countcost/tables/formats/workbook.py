"""Excel workbooks."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from typing import IO

import polars as pl

from countcost.core.errors import InputError, listing, printable, quote, suggest
from countcost.tables.formats.part import SAMPLE_ROWS, Part, TextPart
from countcost.tables.headers import column_names, find_header, matching_columns
from countcost.tables.sources import Source

# A zip archive, or the container of old and of password-protected workbooks.
BEGINS = rb"PK\x03\x04|\xd0\xcf\x11\xe0"
MAX_UNPACKED = 512 << 20
MAX_CELLS = 20_000_000

_BLOCK = 1 << 22
_FILLED_CELL = re.compile(rb"""r\s*=\s*["']([A-Za-z]{1,9})([0-9]{1,18})["'][^<>]{0,400}(?<!/)>""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]{0,400}>\s*<(?:\w+:)?v>([0-9]{1,9})<""")
_ERROR_CELL = b' t="e"'


class _Sheet(TextPart):
    def ends(self) -> list[Sequence[str]]:
        rows = pl.concat([self._cells.head(SAMPLE_ROWS), self._cells.tail(10)])
        return list(rows.fill_null("").rows())


def read(source: Source, sheet: str | None) -> Part:
    name, cells, lines = read_grid(source, sheet)
    first = cells.head(SAMPLE_ROWS).fill_null("").rows()
    at = find_header(first, lines)
    body = cells.slice(at + 1)
    body.columns = list(column_names(first[at], f"{name}, row {lines[at]}"))
    part = _Sheet(name, body, lines[at + 1 :], "row")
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
        book = fastexcel.read_excel(_checked_archive(source))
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
        cause = printable(str(error).partition("\n")[0][:200])
        raise InputError(
            f"{source.name} cannot be read as a workbook ({cause}). "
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


def _checked_archive(source: Source) -> bytes:
    """The workbook, once it is known to fit in memory, with its error cells made text.

    The reader allocates the whole rectangle that a sheet's cells span, and copies a shared string
    for every cell that uses it. It reads #N/A as an empty cell.
    """
    with zipfile.ZipFile(source.path) as archive:
        members = archive.infolist()
        if not any(member.filename.lower() == "xl/workbook.xml" for member in members):
            raise zipfile.BadZipFile("it is another kind of archive")
        if max(source.size, sum(member.file_size for member in members)) > MAX_UNPACKED:
            raise _too_large(source, f"{MAX_UNPACKED >> 20} MiB once unpacked")
        shared = [m for m in members if m.filename.lower().endswith("sharedstrings.xml")]
        lengths = [len(t) for m in shared for t in re.split(rb"</(?:\w+:)?si>", archive.read(m))]
        long_text = max(lengths, default=0) * MAX_CELLS > 8 * MAX_UNPACKED
        text_size, has_errors = 0, False
        for member in members:
            width = height = 0
            with archive.open(member) as file:
                while block := file.read(_BLOCK) + _to_cell_end(file):
                    has_errors |= _ERROR_CELL in block
                    if cells := _FILLED_CELL.findall(block):
                        letters, rows = zip(*cells, strict=True)
                        width = max(width, *map(_column_number, set(letters)))
                        height = max(height, *map(int, set(rows)))
                    if long_text:
                        uses = map(int, _SHARED_TEXT.findall(block))
                        text_size += sum(lengths[use] for use in uses if use < len(lengths))
                    if width * height > MAX_CELLS:
                        raise _too_large(source, f"{MAX_CELLS:,} cells in a sheet, empty or not")
                    if text_size > MAX_UNPACKED:
                        raise _too_large(source, f"{MAX_UNPACKED >> 20} MiB of text")
        if not has_errors:
            return source.path.read_bytes()
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as out:
            for member in members:
                out.writestr(
                    member.filename, archive.read(member).replace(_ERROR_CELL, b' t="str"')
                )
        return copy.getvalue()


def _to_cell_end(file: IO[bytes]) -> bytes:
    """The bytes up to the end of the current cell, so that no cell is split between blocks."""
    rest = b""
    while not rest.endswith(b"c>") and len(rest) < 1024 and (byte := file.read(1)):
        rest += byte
    return rest


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _too_large(source: Source, limit: str) -> InputError:
    return InputError(
        f"{source.name} is past the limit for workbooks, which is {limit}. "
        "Save the table as CSV or Parquet."
    )
