"""Where the labels and titles are in a matrix's cells, and what they say."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import polars as pl

from countcost.core.column_names import column_key
from countcost.core.errors import InputError, quote
from countcost.tables.cells.numerals import are_numerals
from countcost.tables.matrix_files import axes
from countcost.tables.matrix_files.axes import axis_of
from countcost.tables.matrix_files.grids import RawMatrix, bare_cells, parse_cells, rectangle

# The words that make a corner wherever they stand. Others, such as "real", may be classes.
_CORNER = re.compile(
    r"(?:actual|true|truth|observed|reference|predict(?:ed|ion)|action|decision)\b.*"
)
# The title of the figures, in a table that has a row for each cell.
AMOUNT = re.compile(r"(?i)freq(?:uency)?|counts?|n|cases|len|size|costs?|profit|gain|value")


@dataclass(frozen=True)
class Matrix:
    """A matrix as it was written. A cell is a number, or else its text."""

    down: list[str] | None
    across: list[str] | None
    cells: list[list[float | str]]
    # What the file says that its rows are.
    said: str | None = None
    # Whether a corner cell alone says so, as in a matrix that was written for us.
    cornered: bool = False
    # Where prefixes were taken off the labels under such a corner: the matrix that has them.
    prefixed: "Matrix | None" = None

    def turned(self) -> "Matrix":
        cells = [list(column) for column in zip(*self.cells, strict=True)]
        return replace(self, down=self.across, across=self.down, cells=cells)


def find_matrix(grid: RawMatrix, absent: float | None) -> Matrix:
    """The matrix under any titles. `absent` stands for a pair that a list of pairs leaves out."""
    at = _header_row(grid.rows)
    if at is None or not _has_labels(grid.rows[at:]):
        return _bare(grid)
    if len(grid.rows) == at + 1:
        raise InputError(f"In {grid.places[at]} has no rows under it. Add one for each class.")
    rows = [list(row) for row in grid.rows[at:]]
    # R's write.table has no cell above the rows' names.
    short = all(len(row) == len(rows[0]) + 1 and row[-1] for row in rows[1:])
    if short and (len(rows[0]) == 3 or _corner(rows[0]) is None or _names_a_row(rows)):
        rows[0].insert(0, "")
    table = replace(grid, rows=rows, places=list(grid.places[at:]))
    matrix = _listed(table, absent) or _crossed(table, grid.rows[:at])
    if matrix.said:
        return matrix
    return replace(matrix, said=axes.captioned(_caption(grid.rows[:at]), grid.name))


def _caption(rows: Sequence[list[str]]) -> str:
    return ", ".join(cell for row in rows for cell in row if cell)


def _filled(row: Sequence[str]) -> list[int]:
    return [j for j, cell in enumerate(row) if cell]


def _numeric(cells: Sequence[str]) -> bool:
    return bool(are_numerals(pl.Series([cell for cell in cells if cell], dtype=pl.String)).all())


def _names_a_row(rows: Sequence[list[str]]) -> bool:
    return axes.share_a_label(rows[0][:1], (row[0] for row in rows[1:]))


def _corner(row: Sequence[str]) -> int | None:
    """Where a row has the title of the labels' column. Beside "false", "true" is a class."""
    keys = [column_key(cell) for cell in row]
    classes = [j for j, key in enumerate(keys) if key == "true" and "false" in keys][-1:]
    titles = (j for j, key in enumerate(keys) if _CORNER.fullmatch(key) and axis_of(key))
    return next((j for j in titles if j not in classes), None)


def _header_row(rows: Sequence[list[str]]) -> int | None:
    """The first row that is as wide as the matrix, unless that is a title above a corner cell."""
    several = [i for i, row in enumerate(rows) if len(_filled(row)) > 1]
    if not several:
        return None
    # pandas repeats the columns' title over each of them.
    several = [i for i in several if len(set(rows[i]) - {""}) > 1 or not axis_of(max(rows[i]))]
    if not several:
        return None
    width = len(_filled(rows[several[-1]]))
    edge = _filled(rows[several[-1]])[-1]
    first = next(i for i in several if _filled(rows[i])[-1] >= edge or _is_short(rows[i], width))
    cornered = next((i for i in several if _corner(rows[i]) is not None), None)
    if cornered is None or cornered <= first:
        return first if cornered is None else cornered
    corner = rows[cornered][_corner(rows[cornered]) or 0]
    indented = _filled(rows[first])[0] > _filled(rows[cornered])[0]
    is_label = axes.share_a_label([corner], rows[first])
    titled = indented and not axes.share_a_label(
        rows[first][_filled(rows[first])[0] :],
        [cell for row in rows[cornered:] for cell in row if cell],
    )
    return cornered if not is_label and (titled or not indented) else first


def _is_short(row: list[str], width: int) -> bool:
    return len(row) == len(_filled(row)) == width - 1 and width > 2


def _has_labels(rows: Sequence[list[str]]) -> bool:
    """Whether the first row is a header. pandas numbers the columns that have no names."""
    header, *body = rows
    cells = [cell for cell in header if cell]
    if not _numeric(cells):
        # A title may fall into as many cells as a row has.
        start = [row[_filled(row)[0]] for row in body]
        return (
            _corner(header) is not None
            or not _numeric(start)
            or axes.share_a_label(start, cells)
            or bool(body and _filled(body[0])[0] < _filled(header)[0])
            or len(cells) == len(_filled(rows[-1]))
            or (
                len(cells) == len(body)
                and len(_filled(rows[-1])) == len(cells) + 1
                and set(start) <= {"0", "1"}
            )
        )
    if not body:
        return False
    indexed = _filled(body[0])[0] < _filled(header)[0] or (
        len(body[0]) == len(header) + 1 and _names_a_row(rows)
    )
    return indexed or (len(body) == len(cells) and cells == list(map(str, range(len(cells)))))


def _bare(grid: RawMatrix) -> Matrix:
    """The rows of numbers under any title."""
    rows = grid.rows
    if rows and len(rows[-1]) == 1:
        rows = [
            row[0].strip("[] ").split()
            if len(row) == 1 and re.fullmatch(r"[-+0-9.eE\s\[\]]*[0-9][\s\]]*", row[0])
            else row
            for row in rows
        ]
    at = next((i for i, row in enumerate(rows) if len(_filled(row)) > 1 and _numeric(row)), 0)
    # A row of counts with a slip in it is no title.
    if any(are_numerals(pl.Series(row, dtype=pl.String)).any() for row in rows[:at]):
        at = 0
    body = replace(grid, rows=rows[at:], places=grid.places[at:])
    if body.rows and _has_labels(body.rows) and _numeric(body.rows[0]):
        return _crossed(body, rows[:at])
    return Matrix(None, None, bare_cells(body), axes.captioned(_caption(rows[:at]), grid.name))


def _listed(grid: RawMatrix, absent: float | None) -> Matrix | None:
    """A table with a row for each cell: two labels and a figure, after any row names."""
    header, *body = grid.rows
    span = _filled(header)
    if len(span) != 3 or any(len(row) <= span[-1] for row in body):
        return None
    titled = [j for j in span if axis_of(header[j])]
    figure = next(j for j in span[::-1] if j not in titled[:2])
    i, j = (k for k in span if k != figure)
    repeated = len({row[i] for row in body}) < len(body)
    named = AMOUNT.fullmatch(header[figure])
    alike = axes.share_a_label((row[i] for row in body), (row[j] for row in body))
    if sum(map(bool, (repeated, named, len(titled) == 2))) < 2 or not (repeated or alike):
        return None
    _, *rows = rectangle(replace(grid, rows=[row[span[0] :] for row in grid.rows]), 0)
    i, j, figure = map(span.index, (i, j, figure))
    names = [header[k] for k in span]
    figures = parse_cells([[r[figure]] for r in rows], grid.places[1:], [names[figure]], grid.marks)
    found: dict[tuple[str, str], float | str] = {}
    for row, (value,), place in zip(rows, figures, grid.places[1:], strict=True):
        if (row[i], row[j]) in found:
            raise InputError(
                f"In {place} repeats the pair {quote(row[i])} and {quote(row[j])}. Give each pair "
                "once. For a table with a row for each case, use countcost evaluate."
            )
        found[row[i], row[j]] = value
    down, across = (list(dict.fromkeys(side)) for side in zip(*found, strict=True))
    for pair in ((a, b) for a in down for b in across if (a, b) not in found):
        if absent is None:
            raise InputError(
                f"{grid.name} has no row for {quote(pair[0])} and {quote(pair[1])}. Give every "
                "pair, even where it is 0."
            )
        found[pair] = absent
    said = axes.rows_by([axis_of(names[i])], [axis_of(names[j])], grid.name)
    return Matrix(down, across, [[found[a, b] for b in across] for a in down], said)


def _crossed(grid: RawMatrix, above: Sequence[list[str]]) -> Matrix:
    """A table with labels down and across, and titles wherever a tool puts them."""
    rows, places = [list(row) for row in grid.rows], list(grid.places)
    start = min(_filled(row)[0] for row in rows)
    down_says: list[str | None] = []
    across_says: list[str | None] = []
    side = {row[start] for row in rows[1:]} - {""}
    if not any(rows[0][start : start + 2]) and len(side) == 1:
        # The rows' title has a column of its own.
        down_says.append(axis_of(side.pop()))
        for row in rows:
            row[start] = ""
        start += 1
    if len(rows) > 2 and _filled(rows[1]) == [start]:
        # pandas and ftable put the rows' title on the next line, and the columns' in the corner.
        across_says.append(axis_of(rows[0][start]))
        rows[0][start] = rows.pop(1)[start]
        del places[1]
    if above and len(titles := set(above[-1][start + 1 :]) - {""}) == 1:
        across_says.append(axis_of(titles.pop()))
    title = rows[0][start]
    rows[0][start] = title or "the corner"
    header, *body = rectangle(replace(grid, rows=rows, places=places), 0)
    corner = _corner(header) if title and not axis_of(title) else None
    if corner is not None and axes.share_a_label([header[corner]], [row[0] for row in body]):
        corner = None
    title = header[corner] if corner else title
    down = [row[corner or 0] for row in body]
    if title and _lacks_row_labels(header, down, title):
        down, across = header, header
    else:
        across = [cell for j, cell in enumerate(header) if j != (corner or 0)]
        body = [[cell for j, cell in enumerate(row) if j != (corner or 0)] for row in body]
        down_says.append(axis_of(title))
    cells = parse_cells(body, places[1:], across, grid.marks)
    return titled(
        Matrix(down, across, cells), down_says, across_says, grid.name, _corner([title]) == 0
    )


def _lacks_row_labels(header: list[str], first: list[str], title: str) -> bool:
    """Whether a square table was saved without its index, so that its first column is figures."""
    if len(header) != len(first) or not _numeric(first) or _corner([title]) == 0:
        return False
    return _numeric(header) or not (axis_of(title) or axes.share_a_label(first, header))


def titled(
    matrix: Matrix,
    down_says: Sequence[str | None],
    across_says: Sequence[str | None],
    name: str,
    cornered: bool,
) -> Matrix:
    """A labelled matrix with what its titles say, and what its labels do, as in "Actual ok"."""
    (down, first), (across, second) = axes.unprefixed(matrix.down or [], matrix.across or [])
    said = axes.rows_by([*down_says, first], [*across_says, second], name)
    if cornered and not (first and axes.share_a_label(down, across)):
        # Under a corner, "predict ok" may be an action's whole name.
        return replace(matrix, said=said, cornered=not any(across_says))
    whole = replace(matrix, said=said) if cornered else None
    return Matrix(down, across, matrix.cells, said, prefixed=whole)
