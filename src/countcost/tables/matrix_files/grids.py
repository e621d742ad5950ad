"""The cells of a small matrix, from a file or as typed. Costs and counts share them."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from countcost.core.errors import InputError, quote
from countcost.core.labels import MAX_CLASSES
from countcost.tables.cells.columns import Marks
from countcost.tables.cells.numerals import are_numerals, parse_numerals
from countcost.tables.forks import need_polars
from countcost.tables.formats import workbook
from countcost.tables.formats.records import first_records, records
from countcost.tables.sources import Source, as_utf8, check_small

_MOST_LINES = MAX_CLASSES + 100
# An array or a list of lists, as Python shows it.
ARRAY = re.compile(r"\s*+(?:array\()?(\[\[[-+0-9.e,\s\[\]]*\])(?:, dtype=\w+)?\)?\s*")
# The line under a Markdown table's header, or a fence around it.
_RULE = re.compile(r"(?::-+:?|-+:|-{3,}|```\w*)?")


@dataclass(frozen=True)
class RawMatrix:
    """Rows of trimmed cells, none of them blank, and each row's place for messages."""

    name: str
    rows: Sequence[list[str]]
    places: Sequence[str]
    marks: Marks = "."


def read_grid(source: Source, sheet: str | None = None) -> RawMatrix:
    """The cells of a workbook or of delimited text."""
    need_polars()
    check_small(source)
    marks: Marks = "."
    if is_workbook(source):
        name, cells, numbers = workbook.read_grid(source, sheet)
        rows = [list(row) for row in cells.head(_MOST_LINES).fill_null("").rows()]
        places = [f"{name}, row {number}" for number in numbers[:_MOST_LINES]]
    else:
        source = as_utf8(source)
        dialect, _ = first_records(source)
        found = list(islice(records(source.lines(), dialect, source.name), _MOST_LINES))
        rows = [cells for _, _, cells in found]
        places = [f"{source.name}, line {line}" for line, _, _ in found]
    check_size(rows, source.name)
    if not is_workbook(source):
        marks = dialect.marks(rows)
    rows = [[cell.strip() for cell in row] for row in rows]
    kept = [i for i, row in enumerate(rows) if not all(map(_RULE.fullmatch, row))]
    used = {j for i in kept for j, cell in enumerate(rows[i]) if cell}
    rows = [[cell for j, cell in enumerate(rows[i]) if j in used] for i in kept]
    return RawMatrix(source.name, rows, [places[i] for i in kept], marks)


def is_workbook(source: Source) -> bool:
    return bool(re.match(workbook.BEGINS, source.head))


def is_typed(given: object) -> bool:
    """Whether this is a matrix's rows, and not the path of a file."""
    if not isinstance(given, str) or os.path.exists(given):  # noqa: PTH110
        return False
    return ";" in given or bool(ARRAY.fullmatch(given))


def typed_grid(text: str, name: str, what: str) -> RawMatrix:
    """Rows with semicolons or brackets between them. `what` is an entry's kind: "count"."""
    if array := ARRAY.fullmatch(text):
        text = array[1]
    # NumPy wraps a long row, so in brackets a line's end does not end the row.
    between = r"\][\s,]*\[|;" if array else r"\][\s,]*\[|[;\n]"
    lines = [line.strip(" \t\r\n[]") for line in re.split(between, text)]
    # A comma in brackets is a formula's own, as in min(amount, 50).
    rows = [
        [cell.strip() for cell in re.split(r",(?![^(),]*+(?:,[^(),]*+){0,9}\))", line)]
        if "," in line
        else line.split()
        for line in lines
        if line
    ]
    check_size(rows, name)
    for cell in (cell for row in rows for cell in row):
        if re.fullmatch("0[0-9]+|", cell):
            raise InputError(
                f"In {name}, {quote(cell)} is not a {what}. Put one comma between {what}s, and "
                "leave out thousands separators."
            )
    return RawMatrix(name, rows, [f"{name}, row {i}" for i in range(1, len(rows) + 1)])


def bare_cells(grid: RawMatrix) -> list[list[float | str]]:
    """The entries of a matrix that has no labels."""
    rows = rectangle(grid, 0) if grid.rows else []
    if not rows or not rows[0]:
        return []
    columns = [str(j) for j in range(1, len(rows[0]) + 1)]
    return parse_cells(rows, grid.places, columns, grid.marks)


def check_size(rows: Sequence[Sequence[str]], name: str) -> None:
    if max([len(rows), *map(len, rows)]) >= _MOST_LINES:
        raise InputError(
            f"{name} has more than {MAX_CLASSES:,} rows or columns, the limit for a matrix. "
            "Check that it is the right file."
        )


def rectangle(grid: RawMatrix, at: int) -> list[list[str]]:
    """The rows from `at` on, cut to the first one's span, which each must fill exactly."""
    span = [j for j, cell in enumerate(grid.rows[at]) if cell]
    for row, place in zip(grid.rows[at:], grid.places[at:], strict=True):
        filled = [j for j, cell in enumerate(row) if cell]
        if filled != span:
            lacking = [j for j in span if j not in filled]
            problem = (
                f"has nothing under {quote(grid.rows[at][lacking[0]])}"
                if lacking
                else f"has {len(filled)} cells, where the first row has {len(span)}"
            )
            raise InputError(
                f"In {place} {problem}. Give every class one entry for every action, even where "
                "it is 0, and remove any notes below the matrix."
            )
    return [[row[j] for j in span] for row in grid.rows[at:]]


def parse_cells(
    rows: Sequence[Sequence[str]], places: Sequence[str], columns: Sequence[str], marks: Marks
) -> list[list[float | str]]:
    """The rows with their numbers parsed, all under one decimal mark. Percentages stay text."""
    need_polars()
    width = len(columns)
    cells = pl.Series([cell for row in rows for cell in row], dtype=pl.String)
    numeric = are_numerals(cells) & ~cells.str.contains("%", literal=True)
    numbers = parse_numerals(
        cells.set(~numeric, None),
        lambda i: columns[i % width],
        lambda i: places[i // width],
        marks,
    )
    flat = [text if n is None else n for text, n in zip(cells, numbers, strict=True)]
    return [flat[start : start + width] for start in range(0, len(flat), width)]
