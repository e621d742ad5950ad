"""The records of delimited text, by Python's own CSV reader: slow, exact, and line by line."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from countcost.core.column_names import has_number
from countcost.core.errors import InputError
from countcost.tables.cells.columns import Marks
from countcost.tables.cells.numerals import decimal_marks
from countcost.tables.formats.part import SAMPLE_ROWS
from countcost.tables.headers import find_header
from countcost.tables.sources import MAX_LINE, Source

SEPARATORS = "\t;|,"
# Twice the rows of a worksheet, all of which Excel may save.
MAX_BLANK_LINES = 1 << 21

_SAMPLE_CHARACTERS = 1 << 18
_QUOTED = re.compile(r'(?s)"((?:[^"\\]|\\.)*+)("?)')
_ESCAPE = re.compile(r'\\(["\\])')


@dataclass(frozen=True)
class Dialect:
    separator: str
    # Whether spaces come between a separator and an opening quote.
    spaced: bool = False

    def marks(self, rows: Iterable[list[str]]) -> Marks:
        """The decimal mark that these rows show."""
        cells = (cell for row in rows for cell in row)
        marks = decimal_marks(cells, doubt_point=self.separator == ";")
        # Between commas, a quoted "1,5" may as well be a list.
        return "" if (marks, self.separator) == ("comma", ",") else marks


# A record's first and last lines, and its cells.
Record = tuple[int, int, list[str]]


def records(
    lines: Iterable[str], dialect: Dialect, name: str, *, strict: bool = True
) -> Iterator[Record]:
    """The records that are not blank."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    if dialect.separator == " " and dialect.spaced:
        lines = (line.rstrip(" \r\n") + "\n" for line in lines)
    reader = csv.reader(
        lines, delimiter=dialect.separator, skipinitialspace=dialect.spaced, strict=strict
    )
    end = filled = 0
    try:
        for cells in reader:
            start, end = end + 1, reader.line_num
            if "".join(cells).strip(" \t\x1a"):
                filled = end
                yield start, end, cells
            elif end - filled > MAX_BLANK_LINES:
                raise InputError(
                    f"In {name}, more than {MAX_BLANK_LINES:,} blank lines follow line {filled}. "
                    "Remove them."
                )
    except csv.Error:
        raise InputError(
            f"In {name}, line {end + 1} has a quoted cell that does not end where it should. "
            "Close the quote, and double any quote inside the cell."
        ) from None


def doubled_quotes(lines: Iterable[str]) -> Iterator[str]:
    r"""Lines in which a quoted cell has \" for a quote, as Spark's do, in the standard form.

    The reader's `escapechar` will not do, as a backslash outside quotes stands for itself.
    """
    inside = False
    for line in lines:
        # The pieces are, in turn: what is outside quotes, what is inside, and the closing quote.
        pieces = _QUOTED.split('"' * inside + line)
        pieces[1::3] = [
            '"' + _ESCAPE.sub(lambda match: match[1].replace('"', '""'), cell)
            for cell in pieces[1::3]
        ]
        yield "".join(pieces)[inside:]
        inside = len(pieces) > 1 and not pieces[-2]


def first_records(source: Source, dialect: Dialect | None = None) -> tuple[Dialect, list[Record]]:
    """The file's dialect, unless that is known, and its first records.

    `csv.Sniffer` gives up on a title or a ragged row, which are just the files that need a good
    message. So the separator is the one under which the reader finds the soundest table.
    """
    lines, size = [], 0
    for line in source.lines():
        lines.append(line)
        size += len(line)
        if size > _SAMPLE_CHARACTERS:
            break
    text = "".join(lines)
    dialects = [
        Dialect(mark, bool(re.search(rf'(?m)^(?:[^"\n]*|"[^"\n]*")\{mark} +"', text[:4096])))
        for mark in SEPARATORS
        if mark in text
    ] or [Dialect(",")]
    dialects = [dialect] if dialect else dialects
    dialect = max(dialects, key=lambda one: _soundness(lines, one) if len(dialects) > 1 else ())
    sample, size = [], 0
    for record in islice(records(source.lines(), dialect, source.name), SAMPLE_ROWS):
        sample.append(record)
        size += sum(map(len, record[2])) + len(record[2])
        if (size > _SAMPLE_CHARACTERS and len(sample) > 10) or size > MAX_LINE:
            break
    if not sample:
        raise InputError(f"{source.name} is empty. Give a table with a header and some rows.")
    return dialect, sample


def _soundness(lines: list[str], dialect: Dialect) -> tuple[int, ...]:
    sample = list(islice(records(lines, dialect, "the file", strict=False), SAMPLE_ROWS))
    rows = [cells for _, _, cells in sample]
    if not rows:
        return ()
    at = find_header(rows, [start for start, _, _ in sample])
    header = rows[at]
    width, agreeing = Counter(map(len, rows[at:])).most_common(1)[0]
    mixed = any(mark in cell for cell in header for mark in SEPARATORS)
    return (
        width > 1 and len(header) > 1,
        not mixed,
        not has_number(header),
        agreeing - len(rows[at:]),
        -at,
    )
