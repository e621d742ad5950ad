"""The file formats, one per module. To add one, write its reader and give it a row in FORMATS."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from countcost.core.errors import InputError
from countcost.tables.forks import need_polars
from countcost.tables.formats import arff, delimited, json_lines, parquet, weka, workbook
from countcost.tables.formats.part import Part
from countcost.tables.sources import Source, as_utf8, unchanged


@dataclass(frozen=True)
class Format:
    """A file is known by how it begins, so pipes work too. Suffixes pick files from a folder."""

    suffixes: tuple[str, ...]
    begins: bytes
    read: Callable[..., Part]
    text: bool = True
    sheets: bool = False


FORMATS = (
    Format((".parquet", ".pq"), rb"PAR1[\x00-\x1f]", parquet.Parquet, text=False),
    Format((".xlsx", ".xlsm"), workbook.BEGINS, workbook.read, text=False, sheets=True),
    Format((".jsonl", ".ndjson", ".json"), json_lines.BEGINS, json_lines.JsonLines),
    Format((".arff",), arff.BEGINS, arff.read),
    Format((), weka.BEGINS, weka.read),
    Format((".csv", ".tsv", ".tab", ".psv", ".txt"), b"", delimited.Delimited),
)
SUFFIXES = frozenset(suffix for form in FORMATS for suffix in form.suffixes)


def read_part(source: Source, sheet: str | None = None) -> Part:
    """The table in one file."""
    need_polars()
    with unchanged(source.name, source.stamp):
        part = _open(source, sheet)
    part.size = source.size
    if part.is_lazy:
        part.stamp = source.stamp
    return part


def _open(source: Source, sheet: str | None) -> Part:
    form = _recognise(source)
    if form.text:
        source = as_utf8(source, whole=False)
        form = _recognise(source)
    if sheet is not None and not form.sheets:
        raise InputError(f"{source.name} is not a workbook, so it has no sheets. Omit --sheet.")
    return form.read(source, sheet) if form.sheets else form.read(source)


def _recognise(source: Source) -> Format:
    head = source.head.removeprefix(b"\xef\xbb\xbf")
    return next(form for form in FORMATS if re.match(form.begins, head))
