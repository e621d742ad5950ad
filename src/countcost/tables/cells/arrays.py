"""Columns from arrays, lists and series. Plain numeric arrays never touch Polars."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set, Sized
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from countcost.core.errors import InputError, join_words, quote
from countcost.core.labels import Labels
from countcost.core.types import Floats
from countcost.tables.cells.codes import cell_text, code_integers, code_type, named, numeric_labels
from countcost.tables.cells.columns import Columns, Locate, Marks, complete_columns, row_number


def read_arrays(labels: dict[str, Any], numbers: dict[str, Any]) -> Columns:
    """Check columns that are matched by position. The keys name them in messages.

    >>> read_arrays({"actual": [1, 0, 1]}, {"score": [0.9, 0.2, 0.4]}).labels["actual"].names
    ('0', '1')
    """
    labels = {name: one_column(values, name) for name, values in labels.items()}
    numbers = {name: one_column(values, name) for name, values in numbers.items()}
    rows = common_length([*labels.items(), *numbers.items()])
    return complete_columns(
        {name: to_labels(values, name) for name, values in labels.items()},
        {name: to_numbers(values, name) for name, values in numbers.items()},
        rows,
    )


def library(value: object) -> str:
    """The package that defines the value or a base class of it, found without importing any."""
    packages = [kind.__module__.partition(".")[0] for kind in type(value).__mro__]
    return next((name for name in packages if name in ("pandas", "polars", "pyarrow")), "")


def one_column(values: Any, name: str) -> Any:
    """The values as a one-dimensional NumPy array, or a pandas or Polars series."""
    origin = library(values)
    if (origin == "pyarrow" and isinstance(values, Iterable | Sized)) or (
        origin == "polars" and hasattr(values, "shape")
    ):
        import polars as pl

        from countcost.tables.cells.arrow import from_arrow

        if origin == "pyarrow":
            values = from_arrow(values) if hasattr(values, "type") else pl.from_arrow(values)
        values = values.to_series() if values.shape[1:] == (1,) else values
    elif origin == "pandas" and hasattr(values, "shape"):
        import pandas as pd

        if values.shape[1:] == (1,):
            values = values.iloc[:, 0]
        elif values.ndim == 1 and not isinstance(values, pd.Series):
            values = values.to_flat_index() if isinstance(values, pd.Index) else values
            values = pd.Series(values, copy=False)
            values = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    else:
        values = _array(values, name)
        if values.shape[1:] == (1,):
            values = (np.asarray(values) if isinstance(values, np.matrix) else values)[:, 0]
    if len(values.shape) != 1:
        raise InputError(
            f"{quote(name)} has the shape {tuple(values.shape)}, but it needs one value per case. "
            "Give a single column, such as probabilities[:, 1]."
        )
    return values


def _array(values: Any, name: str) -> Any:
    if hasattr(values, "__array__"):
        return np.asanyarray(values)
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(
            f"{quote(name)} is {quote(values)}, but it needs one value per case. "
            "Give a list, an array or a series."
        )
    items = values if isinstance(values, list | tuple) else list(values)
    kinds = set(map(type, items))
    # Left to itself, NumPy would turn a NaN among words into the word "nan".
    if len(kinds) == 1 and issubclass(next(iter(kinds)), Real | np.bool_):
        array = np.array(items)
        if array.dtype.kind != "f" or kinds != {int}:
            return array
    try:
        return np.array(items, dtype=object)
    except ValueError:
        raise InputError(f"{quote(name)} holds arrays. Give one value per case.") from None


def common_length(columns: Sequence[tuple[str, Any]]) -> int:
    """The number of rows. Columns that cannot be matched by position are refused."""
    lengths = {len(values) for _, values in columns}
    if len(lengths) > 1:
        sizes = join_words(f"{quote(name)} has {len(values):,}" for name, values in columns[:12])
        raise InputError(
            f"The columns differ in length: {sizes}, so {row_number(min(lengths))} is "
            "incomplete. Give one value per case in each."
        )
    if not any(lengths):
        raise InputError("There are no cases. Give at least one row.")
    indexed = [(name, values.index) for name, values in columns if hasattr(values, "iloc")]
    for name, index in indexed[1:]:
        if not index.equals(indexed[0][1]):
            raise InputError(
                f"{quote(indexed[0][0])} and {quote(name)} have different pandas indexes, and "
                "rows are matched by position. Align them with .reindex(), or pass .to_numpy() "
                "if they are already in the same order."
            )
    return lengths.pop()


def to_labels(values: Any, name: str) -> Labels:
    """A column from `one_column` as labels. A missing value has the empty name."""
    origin = library(values)
    if origin == "polars":
        from countcost.tables.cells.series import series_labels

        return series_labels(values, name)
    if origin == "pandas" and not isinstance(values.dtype, np.dtype):
        if values.dtype.type in (list, dict):
            raise InputError(f"{quote(name)} holds lists. Give one label per case.")
        if hasattr(values.dtype, "categories"):
            values = getattr(values, "array", values)
            codes, distinct = values.codes, values.categories
        elif hasattr(getattr(values.dtype, "pyarrow_dtype", None), "storage_type"):
            # Arrow cannot number the values of an extension type, such as a UUID.
            return to_labels(values.to_numpy(dtype=object), name)
        else:
            codes, distinct = values.factorize()
        codes, present = code_integers(codes)
        known = list(distinct)
        return named(codes, [cell_text(known[code]) if code >= 0 else "" for code in present])
    values = _unmasked(values)
    if values.dtype.kind in "biuf":
        return numeric_labels(values)
    if values.dtype.kind in "mM":
        distinct, codes = np.unique(values, return_inverse=True)
        return named(codes, [cell_text(value) for value in distinct])
    items = values.tolist()
    try:
        positions = {value: code for code, value in enumerate(dict.fromkeys(items))}
    except TypeError:
        raise InputError(f"{quote(name)} holds lists. Give one label per case.") from None
    codes = np.fromiter(map(positions.__getitem__, items), code_type(len(positions)), len(items))
    return named(codes, [cell_text(value) for value in positions])


def to_numbers(
    values: Any, name: str, locate: Locate = row_number, marks: Callable[[], Marks] = lambda: "."
) -> Floats:
    """A column from `one_column` as Float64, with NaN for a gap. Only text calls `marks`."""
    origin = library(values)
    if origin == "pandas" and not isinstance(values.dtype, np.dtype):
        if values.dtype.kind in "biuf":
            return np.asarray(values.to_numpy(dtype=np.float64, na_value=np.nan))
        values = values.to_numpy(dtype=object)
    if origin != "polars":
        values = _unmasked(values)
        if values.dtype.kind in "biuf":
            return np.asarray(values, dtype=np.float64)
        if values.dtype.kind == "O" and set(map(type, values)) <= {float, int, bool, type(None)}:
            # An integer too large for a float is refused below, by row.
            with suppress(OverflowError):
                return np.asarray(values, dtype=np.float64)
    from countcost.tables.cells.series import series_numbers, text_series

    return series_numbers(
        values if origin == "polars" else text_series(values), name, locate, marks
    )


def _unmasked(values: Any) -> Any:
    """A plain array, with None wherever a mask hid a value."""
    plain = np.asarray(values)
    if type(values).__name__ == "MaskedArray" and values.mask.any():
        plain = plain.astype(object)
        plain[values.mask] = None
    return plain
