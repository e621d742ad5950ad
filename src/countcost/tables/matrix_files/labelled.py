"""Small matrices as people type and save them, shared by costs and counts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import polars as pl

from countcost.core.column_names import column_key
from countcost.core.errors import InputError, quote
from countcost.core.labels import MAX_CLASSES
from countcost.tables.cells.columns import Marks
from countcost.tables.cells.numerals import are_numerals, parse_numerals
from countcost.tables.forks import need_polars
from countcost.tables.formats import workbook
from countcost.tables.formats.records import first_records, records
from countcost.tables.sources import Source, as_utf8, check_small

_ACTUAL = r"(?:actual|true|truth|observed|reference)(?: class| label)?"
_PREDICTED = r"(?:predicted|prediction|action|decision)(?: class| label)?"
_THEN = r"\s*(?:[\\/|]|vs\.?)\s*"
_CORNER = re.compile(f"{_ACTUAL}(?:{_THEN}{_PREDICTED})?|{_PREDICTED}(?:{_THEN}{_ACTUAL})?")
_MOST_LINES = MAX_CLASSES + 100


@dataclass(frozen=True)
class RawMatrix:
    """Rows of trimmed cells, none of them blank, and each row's place for messages."""

    name: str
    rows: Sequence[list[str]]
    places: Sequence[str]
    marks: Marks = "."


@dataclass(frozen=True)
class Matrix:
    """One row per actual class. A cell is a number, or else its text."""

    classes: list[str]
    actions: list[str]
    cells: list[list[float | str]]


def read_grid(source: Source) -> RawMatrix:
    """The cells of a workbook or of delimited text."""
    need_polars()
    check_small(source)
    marks: Marks = "."
    if re.match(workbook.BEGINS, source.head):
        name, cells, numbers = workbook.read_grid(source, None)
        rows = [list(row) for row in cells.head(_MOST_LINES).fill_null("").rows()]
        places = [f"{name}, row {number}" for number in numbers[:_MOST_LINES]]
    else:
        source = as_utf8(source)
        dialect, _ = first_records(source)
        found = list(islice(records(source.lines(), dialect, source.name), _MOST_LINES))
        rows = [cells for _, _, cells in found]
        places = [f"{source.name}, line {line}" for line, _, _ in found]
    check_size(rows, source.name)
    if not re.match(workbook.BEGINS, source.head):
        marks = dialect.marks(rows)
    rows = [[cell.strip() for cell in row] for row in rows]
    kept = [i for i, row in enumerate(rows) if any(row)]
    return RawMatrix(source.name, [rows[i] for i in kept], [places[i] for i in kept], marks)


def check_size(rows: Sequence[Sequence[str]], name: str) -> None:
    if max([len(rows), *map(len, rows)]) >= _MOST_LINES:
        raise InputError(
            f"{name} has more than {MAX_CLASSES:,} rows or columns, the limit for a matrix. "
            "Check that it is the right file."
        )


def labelled_matrix(grid: RawMatrix) -> Matrix | None:
    """The matrix under a corner cell that says what its rows are; None if there is none."""
    at = next((at for at, row in enumerate(grid.rows) if _is_header(row)), None)
    if at is None:
        return None
    header, *rows = rectangle(grid, at)
    if not rows:
        raise InputError(f"In {grid.places[at]} has no rows under it. Add one for each class.")
    corner = next(j for j, cell in enumerate(header) if _CORNER.fullmatch(column_key(cell)))
    transposed = is_transposed(header.pop(corner))
    down = [row.pop(corner) for row in rows]
    cells = parse_cells(rows, grid.places[at + 1 :], header, grid.marks)
    turned = [list(column) for column in zip(*cells, strict=True)]
    return Matrix(header, down, turned) if transposed else Matrix(down, header, cells)


def _is_header(row: list[str]) -> bool:
    cells = [column_key(cell) for cell in row if cell]
    return len(cells) > 1 and any(map(_CORNER.fullmatch, cells))


def is_transposed(rows: str, columns: str = "") -> bool:
    """Whether the titles of a matrix's rows and columns say that the rows are the actions."""
    if _CORNER.fullmatch(column_key(rows)):
        return bool(re.match(_PREDICTED, column_key(rows)))
    return bool(re.fullmatch(_ACTUAL, column_key(columns)))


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


def no_corner(name: str) -> InputError:
    return InputError(
        f"{name} does not say what its rows are. Write 'actual' in its top left cell if they are "
        "the actual classes, or 'predicted' if they are the actions, and label each row and column."
    )
