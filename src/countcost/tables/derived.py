"""Columns that are worked out from others: a vector's elements, and the class that won."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import polars as pl

from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import MISSING
from countcost.tables.cells.arrays import library, to_numbers
from countcost.tables.cells.columns import refuse_cell
from countcost.tables.cells.series import text_series
from countcost.tables.forks import need_polars
from countcost.tables.formats.part import SAMPLE_ROWS, Part

# [0.2, 0.8] and [0.2 0.8], also inside DenseVector() or array(); R's c(0.2, 0.8); SQL's {0.2,0.8}.
_VECTOR = r"^(?:\w+\()?\[([^\[\]]*)\](?:, dtype=\w+)?\)?$|^c?\(([^()]*)\)$|^\{([^{}:]*)\}$"


class Derived(Protocol):
    @property
    def sources(self) -> tuple[str, ...]:
        """The columns that it is made from."""

    def values(self, cells: Sequence[Any], part: Part) -> pl.Series:
        """Its values in one part, from the cells of its sources."""


@dataclass(frozen=True)
class Element:
    """One place in a column of vectors."""

    sources: tuple[str]
    place: int
    length: int

    def values(self, cells: Sequence[Any], part: Part) -> pl.Series:
        given = _held(cells[0])
        vectors, gaps = _vectors(given)
        if (odd := vectors.list.len().ne_missing(self.length) & ~gaps).any():
            row = int(odd.arg_true()[0])
            held = given[row : row + 1].to_list()[0]
            raise refuse_cell(
                part.where(row),
                self.sources[0],
                f"holds {quote(held)}, where the first row has a vector of {self.length} numbers. "
                "Write every vector in full, as in [0.2, 0.8].",
            )
        return vectors.list.get(self.place)


def vector_length(part: Part, name: str) -> int | None:
    """The length of the first vector, if the column starts with one."""
    with part.reading():
        if part.is_lazy:
            first = part.query([name]).drop_nulls().head(SAMPLE_ROWS).collect().to_series()
        else:
            first = part.cells([name], ())[name]
    if getattr(first.dtype, "kind", "O") in "biufmM":
        return None
    vectors, gaps = _vectors(_held(getattr(first, "iloc", first)[:SAMPLE_ROWS]))
    return next(iter(vectors.list.len().filter(~gaps)), None)


def _held(values: Any) -> pl.Series:
    """The cells in Polars. NumPy prints only eight digits, so arrays are first made lists."""
    need_polars()
    if library(values) == "polars" and values.dtype != pl.Object:
        return pl.Series(values)
    cells = (cell.toArray() if hasattr(cell, "toArray") else cell for cell in values)
    return text_series(cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in cells)


def _vectors(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells as lists, with null for any that is no vector; and which cells are gaps."""
    if isinstance(cells.dtype, pl.Struct) and {"type", "values"} <= set(cells.struct.fields):
        # Spark's vector, whose type is 1 if it is dense.
        dense = pl.when(cells.struct["type"] == 1).then(cells.struct["values"])
        return pl.select(dense).to_series(), cells.is_null()
    if isinstance(cells.dtype, pl.List | pl.Array):
        return cells.arr.to_list() if cells.dtype == pl.Array else cells, cells.is_null()
    if not isinstance(cells.dtype, pl.String | pl.Categorical | pl.Enum):
        return pl.Series(dtype=pl.List(pl.String)).clear(len(cells)), cells.is_null()
    text = cells.cast(pl.String).str.strip_chars()
    groups = text.str.replace_all(r"np\.float\d+\(([^()]*)\)", "${1}").str.extract_groups(_VECTOR)
    inside = pl.select(pl.coalesce(groups.struct.unnest().get_columns())).to_series()
    spaced = inside.str.strip_chars().str.replace_all(r"\s+", ",")
    lists = inside.zip_with(inside.str.contains(",").fill_null(True), spaced).str.split(",")
    return lists, text.str.to_lowercase().is_in(MISSING).fill_null(True)


@dataclass(frozen=True)
class Winner:
    """The class whose own column holds 1, where the others hold 0."""

    sources: tuple[str, ...]
    classes: tuple[str, ...]

    @classmethod
    def among(cls, pattern: str, columns: Sequence[str]) -> "Winner | None":
        """The columns that fit a pattern such as "{}_won", if there are two or more."""
        form = re.compile("(.+)".join(map(re.escape, pattern.split("{}", 1))), re.IGNORECASE)
        found = {name: match[1] for name in columns if (match := form.fullmatch(name))}
        return cls(tuple(found), tuple(found.values())) if len(found) > 1 else None

    def values(self, cells: Sequence[Any], part: Part) -> pl.Series:
        pairs = zip(cells, self.sources, strict=True)
        marks = np.column_stack([to_numbers(values, name, part.where) for values, name in pairs])
        won = marks == 1
        for row, k in np.argwhere(~won & (marks != 0) & ~np.isnan(marks))[:1].tolist():
            raise refuse_cell(
                part.where(row),
                self.sources[k],
                f"holds {marks[row, k]:g}, but an outcome's column holds 1 or 0. Give --actual a "
                "pattern that fits only the outcomes.",
            )
        if (several := won.sum(axis=1) > 1).any():
            row = int(several.argmax())
            raise InputError(
                f"In {part.where(row)}, {listing(np.array(self.sources)[won[row]])} each hold 1, "
                f"and a case has one class. Correct such rows: there are {several.sum():,}."
            )
        return pl.Series([*self.classes, None]).gather(
            np.where(won.any(axis=1), won.argmax(axis=1), len(self.classes))
        )
