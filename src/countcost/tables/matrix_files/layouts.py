"""A file's matrix, in whichever layout it was written."""

from dataclasses import dataclass

from countcost.core.column_names import matching_columns
from countcost.core.errors import InputError, listing
from countcost.tables.formats.workbook_limits import checked_archive
from countcost.tables.matrix_files import axes, grids, printed
from countcost.tables.matrix_files.labelled import Matrix, find_matrix
from countcost.tables.sources import Source, small_text


@dataclass(frozen=True)
class Found:
    matrix: Matrix
    # Each row's place, for messages about a matrix that has no labels.
    places: list[str]
    # Whether NumPy wrote it.
    from_array: bool = False


def read_matrix(source: Source, sheet: str | None, what: str, absent: float | None) -> Found:
    """`what` is an entry's kind, and `absent` the entry of a pair that a list leaves out."""
    grid = None
    if not grids.is_workbook(source):
        text = small_text(source)
        if array := printed.printed_array(text, source.name, what):
            grid, caption = array
            matrix = Matrix(
                None, None, grids.bare_cells(grid), axes.captioned(caption, source.name)
            )
            return Found(matrix, list(grid.places), from_array=True)
        grid = printed.printed_grid(text, source.name)
    grid = grid or grids.read_grid(source, sheet)
    matrix = find_matrix(grid, absent)
    # NumPy saves numbers with exponents.
    saved = bool(grid.rows) and any(mark in grid.rows[-1][-1] for mark in ("]", "e+", "e-"))
    places = list(grid.places[len(grid.places) - len(matrix.cells) :])
    return Found(matrix, places, saved and matrix.down is None)


def other_sheet(source: Source, taken: str) -> str | None:
    """The sheet beside the one that holds the costs, which has been read."""
    import fastexcel

    titles = fastexcel.read_excel(checked_archive(source)).sheet_names
    others = [title for title in titles if title not in matching_columns(taken, titles)]
    if len(others) != 1:
        raise InputError(
            f"{source.name} must have one sheet of counts beside its costs, but its sheets are "
            f"{listing(titles)}. Save the counts in a file of their own."
        )
    return others[0]
