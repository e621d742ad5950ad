"""Confusion matrices for the `matrix` command, typed inline or kept in a file."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from countcost.core.errors import InputError, quote
from countcost.core.labels import check_class_count, listed_names
from countcost.core.types import Floats
from countcost.tables.cells.numerals import are_numerals
from countcost.tables.matrix_files import labelled
from countcost.tables.matrix_files.cost_files import naming
from countcost.tables.matrix_files.labelled import RawMatrix
from countcost.tables.sources import open_source, reading, small_text
from countcost.tables.totals import ends_in_margin

# Far above any real count, and low enough that products of four counts do not overflow.
MAX_COUNT = 1e50
# An array or a list of lists, as Python shows it.
_PRINTED = re.compile(r"\s*+(?:array\()?(\[\[[-+0-9.e,\s\[\]]*\])(?:, dtype=\w+)?\)?\s*")


@dataclass(frozen=True)
class Counts:
    """Counts with one row per actual class. Bare numbers have no labels; inline ones no name."""

    counts: Floats
    classes: tuple[str, ...] | None
    actions: tuple[str, ...] | None
    name: str | None
    # Whether they are a bare array or its printout, in which scikit-learn sorts the classes.
    from_array: bool = False

    def without_margins(self) -> "Counts":
        """The counts less a last row, or a last column, that totals the others."""
        height, width = self.counts.shape
        height -= ends_in_margin(self.counts, self.classes)
        width -= ends_in_margin(self.counts.T, self.actions)
        return self.cut(height, width)

    def cut(self, height: int, width: int) -> "Counts":
        return replace(
            self,
            counts=self.counts[:height, :width],
            classes=self.classes and self.classes[:height],
            actions=self.actions and self.actions[:width],
        )


def read_counts(text_or_path: str | os.PathLike[str]) -> Counts:
    """Read a file of counts, or rows typed with semicolons between them.

    >>> read_counts("150,40;60,250").counts.tolist()
    [[150.0, 40.0], [60.0, 250.0]]
    """
    text = os.fspath(text_or_path)
    typed = isinstance(text_or_path, str) and not os.path.exists(text)  # noqa: PTH110
    if typed and (printed := _PRINTED.fullmatch(text)):
        return Counts(_bare(_inline(printed[1])), None, None, None, from_array=True)
    if typed and (";" in text or re.fullmatch(r"[-+0-9.,\s\[\]]*", text)) and text != "-":
        return Counts(_bare(_inline(text)), None, None, None)
    source = open_source(text)
    name = Path(text).stem
    with reading(source.name):
        if b"[[" in source.head[:20] and (printed := _PRINTED.fullmatch(small_text(source))):
            return Counts(_bare(_inline(printed[1])), None, None, name, from_array=True)
        grid = labelled.read_grid(source)
    matrix = labelled.labelled_matrix(grid)
    if matrix is None:
        # NumPy prints brackets, and saves numbers with exponents.
        from_array = bool(grid.rows and re.search(r"\]|e[-+]", grid.rows[-1][-1]))
        return Counts(_bare(_unlabelled(grid)), None, None, name, from_array)
    with naming(source.name):
        classes = listed_names(matrix.classes, "classes")
        actions = listed_names(matrix.actions, "actions")
    places = [f"{source.name}, class {quote(label)}" for label in classes]
    return Counts(_checked(matrix.cells, places, source.name), classes, actions, name)


def _inline(text: str) -> RawMatrix:
    name = f"the matrix {quote(text)}"
    lines = [line.strip(" \t\r[]") for line in re.split(r"\][\s,]*\[|[;\n]", text)]
    rows = [re.split(r"\s*,\s*" if "," in line else r"\s+", line) for line in lines if line]
    labelled.check_size(rows, name)
    for cell in (cell for row in rows for cell in row):
        if re.fullmatch("0[0-9]+|", cell):
            raise InputError(
                f"In {name}, {quote(cell)} is not a count. Put one comma between counts, and "
                "leave out thousands separators."
            )
    return RawMatrix(name, rows, [f"{name}, row {i}" for i in range(1, len(rows) + 1)])


def _unlabelled(grid: RawMatrix) -> RawMatrix:
    """The rows of numbers under any title. Labels with no corner cell are refused."""
    rows = grid.rows
    if all(len(row) == 1 for row in rows):
        rows = [
            row[0].strip("[] ").split()
            if re.fullmatch(r"[-+0-9.eE\s\[\]]*[0-9][\s\]]*", row[0])
            else row
            for row in rows
        ]
    at = next((i for i, row in enumerate(rows) if sum(map(bool, row)) > 1), 0)
    first = pl.Series([cell for row in rows[at : at + 1] for cell in row if cell], dtype=pl.String)
    # pandas writes classes 0 and 1 under an empty corner.
    indexed = len(rows) > at + 1 and not rows[at][0] and rows[at + 1][0]
    if indexed or not are_numerals(first).all():
        raise labelled.no_corner(grid.name)
    if at and are_numerals(pl.Series(["".join(row) for row in rows[:at]])).any():
        at = 0
    if len(rows) - at == len(first) + 1 and first.to_list() == list(map(str, range(len(first)))):
        raise labelled.no_corner(grid.name)
    return RawMatrix(grid.name, rows[at:], grid.places[at:], grid.marks)


def _bare(grid: RawMatrix) -> Floats:
    rows = labelled.rectangle(grid, 0) if grid.rows else []
    cells = []
    if rows and rows[0]:
        columns = [str(j) for j in range(1, len(rows[0]) + 1)]
        cells = labelled.parse_cells(rows, grid.places, columns, grid.marks)
    if len(cells) < 2 or len(cells[0]) < 2:
        raise InputError(
            f"There must be at least two rows and two columns in {grid.name}: a row for each "
            'actual class, as in "150,40;60,250". On a command line, keep the quotes.'
        )
    return _checked(cells, list(grid.places), grid.name)


def _checked(cells: list[list[float | str]], places: list[str], name: str) -> Floats:
    check_class_count(max(len(cells), len(cells[0])), name)
    for row, place in zip(cells, places, strict=True):
        for cell in row:
            if isinstance(cell, str) or not 0 <= cell <= MAX_COUNT:
                raise InputError(
                    f"In {place} holds {quote(cell)}, which is not a count. "
                    f"Give a number from 0 to {MAX_COUNT:g}."
                )
    return np.array(cells, dtype=np.float64)
