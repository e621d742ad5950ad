"""Every use of what Polars marks unstable, and so may change in a minor release."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import polars as pl

WIDE_INTEGERS = (pl.Int128, pl.UInt128)


class Extension(NamedTuple):
    """A series of an Arrow extension type, taken apart."""

    name: str
    metadata: str | None
    stored: pl.Series


def extension_of(series: pl.Series) -> Extension | None:
    if not isinstance(dtype := series.dtype, pl.BaseExtension):
        return None
    return Extension(dtype.ext_name(), dtype.ext_metadata(), series.ext.storage())


def private_categorical() -> pl.Categorical:
    """A type whose categories are freed with it, and not kept among the process's global ones."""
    return pl.Categorical(pl.Categories.random())


def from_codes(codes: pl.Series, dtype: pl.DataType) -> pl.Series:
    """The categorical or enum series that has these physical values."""
    return codes.cat.to(dtype)


def collect_batches(query: pl.LazyFrame, rows: int) -> Iterator[pl.DataFrame]:
    return iter(query.collect_batches(chunk_size=rows, engine="streaming"))


def scan_parquet(source: Any, schema: dict[str, Any] | None) -> pl.LazyFrame:
    """One file or, given a `schema`, only those of its columns."""
    return pl.scan_parquet(
        source,
        glob=False,
        hive_partitioning=False,
        schema=schema,
        extra_columns="ignore",
        # The files are local, and looking for a provider takes time for each.
        credential_provider=None,
    )
