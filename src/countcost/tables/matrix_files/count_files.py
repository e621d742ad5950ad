"""Confusion matrices for the `matrix` command, typed inline or kept in a file."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from countcost.core.errors import InputError, Notice, quote
from countcost.core.labels import check_class_count, listed_names
from countcost.core.types import Floats
from countcost.tables.matrix_files import axes, grids
from countcost.tables.matrix_files.cost_files import naming
from countcost.tables.matrix_files.labelled import find_matrix
from countcost.tables.matrix_files.layouts import Found, other_sheet, read_matrix
from countcost.tables.matrix_files.printed import weka_grid
from countcost.tables.sources import open_source, reading, small_text
from countcost.tables.totals import ends_in_margin

# Far above any real count, and low enough that products of four counts do not overflow.
MAX_COUNT = 1e50
_CARET_POSITIVE = re.compile(r"'Positive' Class : (.*\S)")


@dataclass(frozen=True)
class Counts:
    """Counts with one row per actual class. Bare numbers have no labels; inline ones no name."""

    counts: Floats
    classes: tuple[str, ...] | None
    actions: tuple[str, ...] | None
    name: str | None
    # Whether they are a bare array or its printout, in which scikit-learn sorts the classes.
    from_array: bool = False
    # What the source says that its rows are, and whether they were the predicted classes.
    said: str | None = None
    turned: bool = False
    # Whether a tool put the labels in order, so that the first need not be the positive one.
    tool_order: bool = False
    # The positive class, where the source names it.
    positive: str | None = None
    notices: tuple[Notice, ...] = ()

    def facing(self, rows: str | None) -> "Counts":
        """Counts as they were written, put with the actual classes in rows."""
        if (self.said or rows) != axes.PREDICTED:
            return self
        return replace(
            self, counts=self.counts.T, classes=self.actions, actions=self.classes, turned=True
        )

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


def read_counts(
    text_or_path: str | os.PathLike[str], rows: str | None = None, costs_sheet: str | None = None
) -> Counts:
    """Read a file of counts, or rows typed with semicolons between them.

    `rows` is for a matrix that does not say what they are. `costs_sheet` is a sheet to pass over.

    >>> read_counts("150,40;60,250").counts.tolist()
    [[150.0, 40.0], [60.0, 250.0]]
    """
    text = os.fspath(text_or_path)
    one_row = isinstance(text_or_path, str) and re.fullmatch(r"[-+0-9.,\s\[\]]*", text)
    if grids.is_typed(text_or_path) or (one_row and text != "-" and not os.path.exists(text)):  # noqa: PTH110
        grid = grids.typed_grid(text, f"the matrix {quote(text)}", "count")
        counts = _bare(grids.bare_cells(grid), list(grid.places), grid.name)
        return Counts(counts, None, None, None, bool(grids.ARRAY.fullmatch(text))).facing(rows)
    source = open_source(text)
    with reading(source.name):
        report = "" if grids.is_workbook(source) else small_text(source)
        weka, notices = weka_grid(report, source.name) or (None, [])
        sheet = other_sheet(source, costs_sheet) if costs_sheet else None
        found = Found(find_matrix(weka, 0), []) if weka else read_matrix(source, sheet, "count", 0)
    matrix, name = found.matrix, Path(text).stem
    if matrix.down is None or matrix.across is None:
        counts = _bare(matrix.cells, found.places, source.name)
        return Counts(counts, None, None, name, found.from_array, matrix.said).facing(rows)
    if not (matrix.said or rows):
        raise axes.unsaid(source.name)
    down, across = matrix.down, matrix.across
    with naming(source.name):
        labels = listed_names(down, "classes"), listed_names(across, "actions")
    places = [f"{source.name}, class {quote(label)}" for label in down]
    positive = _CARET_POSITIVE.search(report)
    return Counts(
        _checked(matrix.cells, places, source.name),
        *labels,
        name,
        said=matrix.said,
        tool_order=bool(weka) or not matrix.cornered,
        positive=positive[1] if positive else None,
        notices=tuple(notices),
    ).facing(rows)


def _bare(cells: list[list[float | str]], places: list[str], name: str) -> Floats:
    if len(cells) < 2 or len(cells[0]) < 2:
        raise InputError(
            f"There must be at least two rows and two columns in {name}: a row for each "
            'actual class, as in "150,40;60,250". On a command line, keep the quotes.'
        )
    return _checked(cells, places, name)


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
