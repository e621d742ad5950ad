"""Header rows: finding one under a title, and naming its columns."""

import re
from collections import Counter
from collections.abc import Sequence

from countcost.core.column_names import has_number
from countcost.core.errors import InputError, Notice, listing
from countcost.core.labels import MISSING

MAX_COLUMNS = 20_000
NO_HEADER = (
    " If the file has no header, add --no-header (no_header=True in Python): its columns are "
    "then 1, 2 and so on."
)


def find_header(rows: Sequence[Sequence[str]], lines: Sequence[int]) -> int:
    """Which of a table's first rows, none of them blank, is its header.

    It is the first that names every well-filled column, bar an index column on the left.
    A wrong choice cannot give a wrong figure: the columns asked for would not be found.

    >>> find_header([["Results", ""], ["actual", "score"], ["a", "1"], ["b", "0"]], [1, 2, 3, 4])
    1
    """
    filled = [{j for j, cell in enumerate(row) if cell.strip()} for row in rows]
    tally = Counter(j for row in filled for j in row)
    used = sorted(j for j, count in tally.items() if 2 * count >= len(rows))
    full = [i for i, row in enumerate(filled) if row.issuperset(used[1:] or used)]
    if not full:
        return 0
    first = full[0]
    if has_number(rows[first]) and not is_comment(rows[first]):
        # That may be data, under a header that leaves some columns unnamed.
        named = [i for i in range(first) if len(filled[i]) > 1 and not has_number(rows[i])]
        if named:
            return named[-1]
    # A title or a comment can have as many commas as the header. A blank line or a # tells.
    at = first + 1
    if is_comment(rows[first]):
        at = next((i for i in range(at, len(rows)) if not is_comment(rows[i])), at)
    elif at < len(rows) and lines[at] - lines[first] == 1 + "".join(rows[first]).count("\n"):
        return first
    if at in full[:-1] and _only_names(rows[at]) and has_number(rows[at + 1]):
        return at
    return first


def is_comment(row: Sequence[str]) -> bool:
    return re.match(r"#\s*[^\s0-9]", row[0]) is not None


def _only_names(row: Sequence[str]) -> bool:
    return not has_number(row) and not any(cell.strip().lower() in MISSING for cell in row if cell)


def column_names(header: Sequence[str], place: str) -> tuple[str, ...]:
    """The header's names, trimmed. The third column, if it has none, is "unnamed_3"."""
    if len(header) > MAX_COLUMNS:
        raise InputError(
            f"In {place}, there are {len(header):,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only the columns that are needed."
        )
    names = tuple(cell.strip() or f"unnamed_{j}" for j, cell in enumerate(header, start=1))
    twice = [name for name, count in Counter(names).items() if count > 1]
    if twice:
        raise InputError(
            f"In {place}, more than one column is named {listing(twice)}. "
            "Start the table with a header that gives each column its own name."
            + (NO_HEADER if has_number(header) else "")
        )
    return names


def numbered_columns(rows: Sequence[Sequence[str]], name: str) -> tuple[list[str], list[Notice]]:
    """The names 1, 2, ... for a table with no header, and a warning if it seems to have one."""
    first, names = rows[0], [str(j + 1) for j in range(len(rows[0]))]
    recurs = any(a == b for row in rows[1:] for a, b in zip(first, row, strict=False))
    if recurs or has_number(first) or len(rows) < 5:
        return names, []
    message = (
        f"The first row of {name}, {listing(first)}, looks like a header but is read as a case."
    )
    return names, [Notice("header_in_doubt", f"{message} If it is one, leave out --no-header.")]


def case_as_header(columns: Sequence[str], name: str) -> list[Notice]:
    """A warning if every name is a number, unless they count from 0, as pandas' own do."""
    counted = list(columns) == [str(j) for j in range(len(columns))]
    if counted or not all(has_number([column]) for column in columns):
        return []
    message = f"The first row of {name} holds only numbers, and is read as the columns' names."
    return [Notice("header_in_doubt", message + NO_HEADER)]
