"""Parquet files."""

import polars as pl

from countcost.tables.formats.part import Lazy, Part
from countcost.tables.sources import Source


def read(source: Source) -> Part:
    """Only the footer is read until a column is asked for."""
    # Spark moves a partition's column out of the file, into a folder named "day=3".
    partitioned = "=" in source.path.parent.name
    return Lazy(
        source.name,
        lambda: pl.scan_parquet(source.for_polars(), glob=False, hive_partitioning=partitioned),
        "Parquet",
    )
