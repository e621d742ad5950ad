"""Arrow's columns, and the types among them that Polars lacks or cannot write as text."""

import json
import re
from contextlib import suppress
from datetime import timedelta
from typing import Any

import polars as pl

from countcost.tables import unstable

POLARS_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
# Polars panics at these, which prints a backtrace even if it is caught.
_FOREIGN = re.compile(r"decimal256\(|_union<|run_end_encoded<|list_view<")
_OFFSET = re.compile(r"([-+])(\d\d):(\d\d)")


def from_arrow(values: Any) -> pl.Series:
    """An Arrow array as a series, which holds text if Polars has no such type."""
    if not _FOREIGN.search(str(values.type)):
        with suppress(*POLARS_ERRORS):
            return pl.Series(values)
    texts = [None if value is None else str(value) for value in values.to_pylist()]
    return pl.Series(texts, dtype=pl.String)


def dictionary_order(values: Any) -> list[Any]:
    """The values of an ordered dictionary array, in their order; none for any other array."""
    if not getattr(values.type, "ordered", False):
        return []
    chunks = getattr(values, "chunks", [values])
    return list(dict.fromkeys(v for chunk in chunks for v in chunk.dictionary.to_pylist()))


def familiar(series: pl.Series) -> pl.Series:
    """The series without an extension type or a time zone such as +05:30, which have no text."""
    dtype = series.dtype
    if (extension := unstable.extension_of(series)) is not None:
        name, metadata, stored = extension
        if name == "pandas.period":
            return _periods(stored, json.loads(metadata or "{}").get("freq"))
        if name == "pandas.interval":
            return _bands(stored, json.loads(metadata or "{}").get("closed"))
        return familiar(stored)
    if isinstance(dtype, pl.Datetime) and (zone := _OFFSET.fullmatch(dtype.time_zone or "")):
        ahead = timedelta(hours=int(zone[2]), minutes=int(zone[3])) * int(f"{zone[1]}1")
        local = series.to_physical().cast(pl.Datetime(dtype.time_unit)) + ahead
        return local.dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + zone[0]
    return series


def _bands(ends: pl.Series, closed: str) -> pl.Series:
    """The intervals of `pandas.cut`, as pandas writes them."""
    opens = "[" if closed in ("left", "both") else "("
    closes = "]" if closed in ("right", "both") else ")"
    left, right = (ends.struct.field(side).cast(pl.String) for side in ("left", "right"))
    return opens + left + ", " + right + closes


def _periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    """Periods are stored as numbers, which only pandas can name."""
    try:
        import pandas as pd
    except ImportError:
        return ordinals
    distinct = ordinals.drop_nulls().unique().to_list()
    names = [str(pd.Period(ordinal=ordinal, freq=frequency)) for ordinal in distinct]
    return ordinals.replace_strict(distinct, names, default=None, return_dtype=pl.String)
