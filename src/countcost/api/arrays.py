"""The arrays, lists or series that `confusion` and `ranking` are given."""

import warnings
from collections.abc import Sequence
from typing import Any

from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import (
    Names,
    check_class_count,
    merged_spellings,
)
from countcost.core.weights import check_weights
from countcost.tables.cells.arrays import read_arrays
from countcost.tables.cells.columns import Columns


def read_columns(labels: dict[str, Any], numbers: dict[str, Any], weights: Any) -> Columns:
    """Checked columns. Any weights are among the numbers, as "weights"."""
    columns = read_arrays(labels, numbers if weights is None else {**numbers, "weights": weights})
    for name, column in columns.labels.items():
        check_class_count(len(column.names), quote(name))
    if weights is not None:
        check_weights(columns.numbers["weights"], "weights", columns.where)
    return columns


def class_positions(columns: Columns, name: str, classes: Sequence[str]) -> list[int]:
    """The class of each of a column's spellings."""
    labels, known = columns.labels[name], Names(classes)
    positions = []
    for code, spelling in enumerate(labels.names):
        position = known.find(spelling)
        if position is None:
            row = int((labels.codes == code).argmax())
            raise InputError(
                f"{quote(name)} is {quote(spelling)} at {columns.where(row)}, but the classes are "
                f"{listing(classes)}. Correct the label, or add it to the classes."
            )
        positions.append(position)
    for notice in merged_spellings(labels.names, positions, quote(name)):
        warnings.warn(notice.message, stacklevel=3)
    return positions
