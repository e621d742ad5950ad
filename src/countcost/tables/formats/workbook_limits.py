"""Sizing up a workbook before it is loaded.

The reader allocates the whole rectangle that a sheet's cells span, and copies a shared string for
every cell that uses it, so a file of a few kilobytes can ask for many gigabytes.
"""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence

from countcost.core.errors import InputError
from countcost.tables.sources import Source

MAX_UNPACKED = 512 << 20
MAX_CELLS = 20_000_000

_BLOCK = 1 << 22
_FILLED_CELL = re.compile(rb"""r\s*=\s*["']([A-Za-z]{1,9})([0-9]{1,18})["'][^<>]{0,400}(?<!/)>""")
_UNPLACED_CELL = re.compile(rb"<(?:\w+:)?c(?![^<>]{0,400}\sr\s*=)[\s/>]")
_ROW = re.compile(rb"""<(?:\w+:)?row\b(?:[^<>]{0,400}\sr\s*=\s*["']([0-9]{1,18}))?""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]{0,400}>\s*<(?:\w+:)?v>([0-9]{1,9})<""")
_ERROR_CELL = re.compile(rb' t="e"(?=[^<>]{0,400}>)')
_FORMULA_CELL = re.compile(
    rb'<c r="([A-Z]++)([0-9]++)"(?: s="[0-9]++")?(?: cm="1")?(?: t="n")?>'
    rb"<f\b[^<>]*+(?:(?<=/)>|>[^<]*+</f>)<v(?:>([^<]*+)</v>| ?/>)"
)
# What stands in a cell whose formula has no saved result.
UNCALCULATED = "#UNCALCULATED!"


def checked_archive(source: Source) -> bytes:
    """The workbook, once it is known to fit in memory.

    Error cells such as #N/A are marked as text, because the reader would take them for blanks.
    So are formulas that were never calculated, which it would take for blanks or zeros.
    """
    with zipfile.ZipFile(source.path) as archive:
        members = archive.infolist()
        if not any(member.filename.lower() == "xl/workbook.xml" for member in members):
            raise zipfile.BadZipFile("it is another kind of archive")
        # Reading each member to its end, below, shows that these declared sizes are true.
        if max(source.size, sum(member.file_size for member in members)) > MAX_UNPACKED:
            raise _too_large(source, f"{MAX_UNPACKED >> 20} MiB once unpacked")
        lengths = [
            len(text)
            for member in members
            if member.filename.lower().endswith("sharedstrings.xml")
            for text in re.split(rb"</(?:\w+:)?si>", archive.read(member))
        ]
        found = [_check_member(source, _blocks(archive, member), lengths) for member in members]
        # Libraries that write formulas ask for this. A spreadsheet that has saved them does not.
        unopened = any(
            re.search(rb'fullCalcOnLoad="(?:1|true)"', archive.read(member))
            for member in members
            if member.filename.lower() == "xl/workbook.xml"
        )
        if not any(errors or (formulas and unopened) for errors, formulas in found):
            return source.path.read_bytes()
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as out:
            for name in dict.fromkeys(archive.namelist()):
                data = _ERROR_CELL.sub(b' t="str"', archive.read(name))
                out.writestr(name, _mark_uncalculated(data) if unopened else data)
        return copy.getvalue()


def _mark_uncalculated(sheet: bytes) -> bytes:
    """For a result that it is not given, openpyxl saves nothing and XlsxWriter saves 0."""
    given = {cell[1] for cell in _FORMULA_CELL.finditer(sheet) if cell[3] not in (None, b"", b"0")}

    def mark(cell: re.Match[bytes]) -> bytes:
        if cell[3] and cell[1] in given:
            return cell[0]
        return b'<c r="%s%s" t="str"><v>%s</v>' % (cell[1], cell[2], UNCALCULATED.encode())

    return _FORMULA_CELL.sub(mark, sheet)


def _check_member(
    source: Source, blocks: Iterator[bytes], lengths: Sequence[int]
) -> tuple[bool, bool]:
    """Refuse a sheet that is too large, and say whether it has error cells, and formulas."""
    width = height = run = rows = text_size = 0
    has_errors = has_formulas = False
    for block in blocks:
        has_errors |= _ERROR_CELL.search(block) is not None
        has_formulas |= b"</f>" in block
        if cells := _FILLED_CELL.findall(block):
            letters, numbers = zip(*cells, strict=True)
            width = max(width, *map(_column_number, set(letters)))
            height = max(height, *map(int, set(numbers)))
        if _UNPLACED_CELL.search(block):
            # A cell or a row that gives no address follows the one before it.
            pieces = _ROW.split(block)
            run = max(run, *(len(_UNPLACED_CELL.findall(row)) for row in pieces[::2]))
            height = max([height, *(int(number) for number in pieces[1::2] if number)])
            rows += pieces[1::2].count(None)
        uses = map(int, _SHARED_TEXT.findall(block))
        text_size += sum(lengths[use] for use in uses if use < len(lengths))
        if (width + run) * (height + rows) > MAX_CELLS:
            raise _too_large(source, f"{MAX_CELLS:,} cells in a sheet, empty or not")
        if text_size > MAX_UNPACKED:
            raise _too_large(source, f"{MAX_UNPACKED >> 20} MiB of text")
    return has_errors, has_formulas


def _blocks(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """The member's bytes, cut after a row where there is one."""
    rest = b""
    with archive.open(member) as file:
        while fresh := file.read(_BLOCK):
            block, end, rest = (rest + fresh).rpartition(b"row>")
            block, rest = (block + end, rest) if end else (rest, b"")
            yield block
    yield rest


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(letters.upper()[::-1]))


def _too_large(source: Source, limit: str) -> InputError:
    return InputError(
        f"{source.name} is past the limit for workbooks, which is {limit}. "
        "Save the table as CSV or Parquet."
    )
