"""Text that is laid out unlike CSV: columns between spaces, and Orange's three header rows."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from countcost.core.column_names import has_number
from countcost.tables.formats.part import SAMPLE_ROWS
from countcost.tables.formats.records import Dialect, Record, records
from countcost.tables.headers import is_comment
from countcost.tables.sources import Source

SPACES = Dialect(" ", spaced=True)

_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"')
_ORANGE_TYPE = re.compile(r"continuous|discrete|string|time|[cdst]|.+ .+|")
_ORANGE_FLAGS = re.compile(r"(?:(?:class|meta|ignore|weight|[cmiw]|[^ =]++=\S*+)(?: |$))*+")


def is_spaced(source: Source) -> bool:
    """Whether spaces part the columns: nothing else does, and most rows have as many cells.

    There must be numbers or quotes too, or this may be one column of labels of two words.
    """
    head = source.head.decode("utf-8-sig", errors="replace").splitlines()
    whole = head if source.size == len(source.head) else head[:-1]
    lines = [line for line in whole if line.strip() and not is_comment([line])][:SAMPLE_ROWS]
    bare = [_QUOTED.sub('""', line) for line in lines]
    # Under a header that has no comma, one between digits is a decimal mark.
    rest = re.sub(r"(?<=[0-9]),(?=[0-9])", "", "\n".join(bare[1:]))
    if len(lines) < 2 or re.search(r"[\t;|,]", bare[0] + rest):
        return False
    rows = [cells for _, _, cells in records(lines, SPACES, source.name, strict=False)]
    width, agreeing = Counter(map(len, rows[1:] or rows)).most_common(1)[0]
    named = len(rows[0]) > 1 or '"' in bare[0] or len(rows[1]) != width
    shown = '"' in rest or any(map(has_number, islice(rows, 1, None)))
    return width > 1 and named and shown and 4 * agreeing >= 3 * (len(rows) - 1)


def orange_rows(header_end: int, below: Sequence[Record]) -> int:
    """How many of the records below a header are Orange's rows of types and of roles."""
    if len(below) < 2 or not all(_ORANGE_TYPE.fullmatch(cell.strip()) for cell in below[0][2]):
        return 0
    line, _, flags = below[1]
    if line == header_end + 3:
        # No column has a role, so that row is blank.
        return int("continuous" in below[0][2])
    words = {word for cell in flags for word in cell.split()}
    all_flags = all(_ORANGE_FLAGS.fullmatch(cell.strip()) for cell in flags)
    return 2 if all_flags and words & {"class", "meta"} else 0
