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
    # The keywords that its reader takes.
    options: tuple[str, ...] = ()


FORMATS = (
    Format((".parquet", ".pq"), rb"PAR1[\x00-\x1f]", parquet.Parquet, text=False),
    Format(
        (".xlsx", ".xlsm"),
        workbook.BEGINS,
        workbook.read,
        text=False,
        options=("sheet", "no_header"),
    ),
    Format((".jsonl", ".ndjson", ".json"), json_lines.BEGINS, json_lines.JsonLines),
    Format((".arff",), arff.BEGINS, arff.read),
    Format((), weka.BEGINS, weka.read),
    Format(
        (".csv", ".tsv", ".tab", ".psv", ".txt"), b"", delimited.Delimited, options=("no_header",)
    ),
)
SUFFIXES = frozenset(suffix for form in FORMATS for suffix in form.suffixes)


def read_part(source: Source, sheet: str | None = None, no_header: bool = False) -> Part:
    """The table in one file."""
    need_polars()
    with unchanged(source.name, source.stamp):
        part = _open(source, sheet, no_header)
    part.size = source.size
    if part.is_lazy:
        part.stamp = source.stamp
    return part


def _open(source: Source, sheet: str | None, no_header: bool) -> Part:
    form = _recognise(source)
    if form.text:
        source = as_utf8(source, whole=False)
        form = _recognise(source)
    if sheet is not None and "sheet" not in form.options:
        raise InputError(f"{source.name} is not a workbook, so it has no sheets. Omit --sheet.")
    if no_header and "no_header" not in form.options:
        raise InputError(f"The format of {source.name} names its own columns. Omit --no-header.")
    given = {"sheet": sheet, "no_header": no_header}
    return form.read(source, **{keyword: given[keyword] for keyword in form.options})


def _recognise(source: Source) -> Format:
    head = source.head.removeprefix(b"\xef\xbb\xbf")
    return next(form for form in FORMATS if re.match(form.begins, head))
