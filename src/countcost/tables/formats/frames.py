"""Tables that are already in Python: data frames of any library, and dicts of columns."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from countcost.core.errors import InputError, quote
from countcost.tables.cells.arrays import common_length, library, one_column
from countcost.tables.cells.arrow import dictionary_order, from_arrow
from countcost.tables.cells.columns import row_number
from countcost.tables.cells.series import text_series
from countcost.tables.forks import need_polars
from countcost.tables.formats.part import SAMPLE_ROWS, Lazy, Part, declared_order
from countcost.tables.headers import column_names


class Frame(Part):
    """Columns stay in their own library until they are asked for, so pandas needs no PyArrow."""

    name = "the table"

    def __init__(self, columns: Sequence[tuple[object, Any]]) -> None:
        if not columns:
            raise InputError("The table has no columns. Give the actual classes and a model's.")
        self.columns = column_names([str(key) for key, _ in columns], self.name)
        self._values = {
            name: values if _is_arrow(values) else _column(values, name)
            for name, (_, values) in zip(self.columns, columns, strict=True)
        }
        self.estimated_rows = common_length(list(self._values.items()))

    def declared_classes(self, name: str) -> tuple[str, ...] | None:
        values = self._values[name]
        if hasattr(getattr(values, "dtype", None), "pyarrow_dtype"):
            values = getattr(values, "array", values).__arrow_array__()
        return (
            declared_order(dictionary_order(values) if _is_arrow(values) else values.dtype) or None
        )

    def cells(self, names: Sequence[str], numbers: Collection[str]) -> Mapping[str, Any]:
        return {name: one_column(self._values[name], name) for name in names}

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        return pl.DataFrame({name: _series(self._values[name]) for name in names})

    def blank(self, values: Any) -> Any:
        return super().blank(_series(values)) if self.missing else values

    def head(self) -> pl.DataFrame:
        need_polars()
        first = {n: getattr(v, "iloc", v)[:SAMPLE_ROWS] for n, v in self._values.items()}
        return pl.DataFrame({name: _series(values) for name, values in first.items()})

    def where(self, row: int) -> str:
        return row_number(row)


class CallersQuery(Lazy):
    """A caller's lazy frame. A join or `unique` gives another order each time that it is run.

    So its columns are collected together, once. A stream runs it again, and compares digests.
    """

    def __init__(self, query: pl.LazyFrame) -> None:
        need_polars()
        super().__init__("the table", lambda: query, "a data frame")

    @cached_property
    def _held(self) -> pl.DataFrame:
        return super().frame(self.columns)

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        return self._held[list(names)]

    def only(self, names: Sequence[str]) -> Part:
        narrow = CallersQuery(self.query(names))
        # Any column of text may show the decimal mark.
        narrow.head = self.head  # type: ignore[method-assign]
        narrow.missing = self.missing
        return narrow


def read(source: Any) -> Part:
    if isinstance(source, pl.LazyFrame):
        return CallersQuery(source)
    if isinstance(source, pl.DataFrame):
        return Frame(list(source.to_dict().items()))
    if isinstance(source, Mapping) or (library(source) == "pandas" and source.ndim == 2):
        return Frame(list(source.items()))
    if library(source) == "pyarrow" and hasattr(source, "column_names"):
        return Frame(list(zip(source.column_names, source.columns, strict=True)))
    if isinstance(source, np.ndarray) and source.dtype.names:
        return Frame([(name, source[name]) for name in source.dtype.names])
    raise InputError(
        f"A table cannot be read from a value of type {quote(type(source).__name__)}. Give a "
        "path, a pandas, Polars or Arrow table, or a dict of columns."
    )


def _column(values: Any, name: str) -> Any:
    """One column. A matrix, such as `predict_proba` gives, is a column of vectors."""
    if isinstance(values, list) and values and isinstance(values[0], list | tuple | np.ndarray):
        with suppress(TypeError, ValueError):
            values = np.array(values, dtype=float) if len(values[0]) > 1 else values
    is_matrix = type(values) is np.ndarray and values.ndim == 2 and values.shape[1] > 1
    if is_matrix and values.dtype.kind == "f":
        need_polars()
        return pl.Series(values.astype(np.float64))
    return one_column(values, name)


def _is_arrow(values: Any) -> bool:
    return (
        library(values) == "pyarrow" and hasattr(values, "type") and hasattr(values, "null_count")
    )


def _series(values: Any) -> pl.Series:
    if _is_arrow(values):
        return from_arrow(values)
    if isinstance(values, pl.Series):
        return values
    plain = isinstance(values.dtype, np.dtype) and type(values).__name__ != "MaskedArray"
    if plain and values.dtype.kind in "biuf":
        return pl.Series(np.asarray(values), nan_to_null=True)
    if (
        plain
        and values.dtype.kind == "M"
        and np.datetime_data(values.dtype)[0] in ("D", "ms", "us", "ns")
    ):
        return pl.Series(np.asarray(values))
    items = list(values)
    text = text_series(items)
    kinds = {type(item) for item, cell in zip(items, text, strict=True) if cell is not None}
    if kinds and kinds <= {bool, np.bool_}:
        return text == "True"
    if kinds and all(issubclass(kind, int | float | np.number) for kind in kinds - {bool}):
        whole = all(issubclass(kind, int | np.integer) for kind in kinds)
        numbers = text.cast(pl.Int64 if whole else pl.Float64, strict=False)
        return numbers if numbers.null_count() == text.null_count() else text
    return text
