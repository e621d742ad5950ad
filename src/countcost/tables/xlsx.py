"""Writing a workbook, in which text stays text and no number loses a digit."""

import math
import re
from collections.abc import Callable, Collection, Iterable
from datetime import date
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from countcost.core.errors import InputError, quote
from countcost.core.labels import MISSING
from countcost.core.wording import exact
from countcost.tables.cells.arrow import familiar
from countcost.tables.cells.columns import Marks

MAX_ROWS, MAX_COLUMNS, MAX_TEXT = 1_048_575, 16_384, 32_767
# Excel shows 15 digits, and its calendar is wrong before March 1900.
_LARGEST, _FIRST_YEAR = 1e15, 1901
# A leading zero or plus sign marks a code, and so does the bare exponent in 12E3.
_NUMERAL = re.compile(r"-?(?:0|[1-9][0-9]*)(?:\.([0-9]+))?([eE][-+][0-9]{1,3})?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_REMEDY = "Write CSV or Parquet instead."


class _Exact(float):
    """XlsxWriter formats a number with 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return exact(self)


def check_size(rows: int, columns: int) -> None:
    for count, most, what in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > most:
            raise InputError(
                f"A worksheet holds {most:,} {what} of data, and there are {count:,}. {_REMEDY}"
            )


def write_xlsx(
    frames: Iterable[pl.DataFrame], path: Path, untyped: Collection[str], marks: Marks
) -> None:
    """Write one sheet. The `untyped` columns came from a text file, so may be numbers."""
    import xlsxwriter

    held: list[pl.DataFrame] = []
    for frame in frames:
        held.append(frame)
        check_size(sum(map(len, held)), frame.width)
    whole = pl.concat(held, how="vertical_relaxed") if held else pl.DataFrame()
    columns = [_cells(values, marks if values.name in untyped else None) for values in whole]
    try:
        with xlsxwriter.Workbook(path, {"constant_memory": True, "use_zip64": True}) as book:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            style = cache(lambda code: book.add_format({"num_format": code}) if code else None)
            for j, name in enumerate(whole.columns):
                sheet.set_column(j, j, min(max(len(name) + 2, 12), 40))
                _write(sheet, 0, j, name, style)
            for i, row in enumerate(zip(*columns, strict=True), start=1):
                for j, cell in enumerate(row):
                    _write(sheet, i, j, cell, style)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from None


def _cells(values: pl.Series, marks: Marks | None) -> list[Any]:
    """A column as text, truth values, and pairs of a number or date and its format."""
    values = familiar(values).alias(values.name)
    cells = values.to_list()
    if values.dtype == pl.Boolean:
        return cells
    if values.dtype.is_float():
        return [(_Exact(x), "") if x is not None and math.isfinite(x) else _text(x) for x in cells]
    naive = values.dtype in (pl.Date, pl.Datetime) and not getattr(values.dtype, "time_zone", None)
    if naive and (values.dt.year() >= _FIRST_YEAR).all():
        form = "yyyy-mm-dd" if values.dtype == pl.Date else "yyyy-mm-dd hh:mm:ss"
        return [cell and (cell, form) for cell in cells]
    texts = list(map(_text, cells))
    if (longest := max(len(text or "") for text in [values.name, *texts])) > MAX_TEXT:
        raise InputError(
            f"A worksheet's cell holds {MAX_TEXT:,} characters, and one in the column "
            f"{quote(values.name)} has {longest:,}. {_REMEDY}"
        )
    if (marks := "point" if values.dtype.is_numeric() else marks) is None:
        return texts
    # One code that only looks like a number, such as 007, keeps its whole column text.
    numbers: list[Any] = []
    for text in texts:
        numbers.append(
            text if not text or text.strip().lower() in MISSING else _number(text, marks)
        )
        if text and numbers[-1] is None:
            return texts
    return numbers


def _text(cell: object) -> str | None:
    return None if cell is None else str(cell)


def _number(text: str, marks: Marks) -> tuple[float, str] | None:
    """The number that the text spells and a format for its trailing zeros, if nothing is lost."""
    if marks in ("comma", "") and _THOUSANDS.fullmatch(text):
        return None
    text = text.replace(",", ".") if marks == "comma" else text
    if not (match := _NUMERAL.fullmatch(text)) or abs(number := float(text)) >= _LARGEST:
        return None
    # NumPy and C print more digits than a float has.
    printed = (f"{number:.18e}", f"{number:.17g}")
    if Decimal(repr(number)) != Decimal(text) and text not in printed:
        return None
    zeros = match[1] and match[1].endswith("0") and not match[2]
    return _Exact(number), "0." + "0" * min(len(match[1]), 30) if zeros else ""


def _write(sheet: Any, i: int, j: int, cell: Any, style: Callable[[str], Any]) -> None:
    if isinstance(cell, tuple):
        write = sheet.write_datetime if isinstance(cell[0], date) else sheet.write_number
        write(i, j, cell[0], style(cell[1]))
    elif isinstance(cell, bool):
        sheet.write_boolean(i, j, cell)
    elif cell and cell.startswith("<r>") and cell.endswith("</r>"):
        # XlsxWriter would take this for its own markup, and copy it into the file unescaped.
        sheet.write_rich_string(i, j, cell[:1], cell[1:2], cell[2:])
    elif cell:
        sheet.write_string(i, j, cell)
