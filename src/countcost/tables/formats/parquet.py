"""Parquet files."""

import json
import os
import struct
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from countcost.core.column_names import matching_columns
from countcost.core.errors import InputError, quote
from countcost.tables import unstable
from countcost.tables.cells.arrow import POLARS_ERRORS, dictionary_order, from_arrow
from countcost.tables.formats.part import Lazy, Part, column, damage, declared_order
from countcost.tables.sources import Source

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_FOLDER_TYPES = (pl.Int64(), pl.Float64(), pl.Date())
_MOST_DIGITS = 38
_INTERVAL = pl.Struct({"months": pl.Int32, "days": pl.Int32, "nanoseconds": pl.Duration("ns")})
# Without these switches, Polars opens no file that has an interval or a zone such as +05:30.
_SWITCHES = ("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "POLARS_IMPORT_INTERVAL_AS_STRUCT")


class Parquet(Lazy):
    """Only the footer is read until a column is asked for."""

    def __init__(self, source: Source) -> None:
        if unset := [switch for switch in _SWITCHES if switch not in os.environ]:
            os.environ.update(dict.fromkeys(unset, "1"))
            pl.Config.reload_env_vars()
        self.source = source
        super().__init__(source.name, self._scan, "Parquet")
        self._stored = dict(self._schema)
        self._settled: dict[str, Any] = {}
        self.folders = {
            name: value
            for name, value in _folders(source.path).items()
            if not matching_columns(name, self.columns)
        }
        self.columns += tuple(self.folders)
        self._schema.update(dict.fromkeys(self.folders, pl.String()))

    @property
    def plain_columns(self) -> list[tuple[str, Any]] | None:
        """The stored columns and their types, unless one needs more than a scan to be read."""
        columns = list(self._stored.items())
        return columns if all(_is_plain(dtype) for _, dtype in columns) else None

    @contextmanager
    def reading(self) -> Iterator[None]:
        with super().reading(), damage(self.name, "Parquet"):
            yield

    def retype(self, folder: str, dtype: pl.DataType) -> None:
        self._schema[folder] = dtype

    def _scan(self, schema: dict[str, Any] | None = None) -> pl.LazyFrame:
        return unstable.scan_parquet(self.source.whole or self.source.for_polars(), schema)

    def query(self, names: Sequence[str]) -> pl.LazyFrame:
        stored = [name for name in names if name in self._stored]
        foreign = [name for name in stored if _is_foreign(self._stored[name])]
        types = {name: self._type(name) for name in stored if name not in foreign}
        query = self._scan(types or None).with_columns(
            *(self._by_arrow(name) for name in foreign),
            *(
                _typed(pl.lit(value, pl.String), self._schema[name]).alias(name)
                for name, value in self.folders.items()
            ),
        )
        return query.select(map(column, names))

    def _type(self, name: str) -> Any:
        """The type to read a column in.

        Spark's timestamps (INT96) are read in nanoseconds unless another unit is asked for, and
        then any date outside 1677 to 2262 becomes the greatest integer.
        """
        if name not in self._settled:
            stored = self._settled[name] = self._stored[name]
            if (coarse := _in_microseconds(stored)) != stored:
                # Polars refuses this for any timestamp that is stored in nanoseconds.
                with suppress(pl.exceptions.SchemaError):
                    self._scan({name: coarse}).head(1).collect()
                    if stored.is_nested() or self._overflows(name):
                        self._settled[name] = coarse
        return self._settled[name]

    def _overflows(self, name: str) -> bool:
        last = self._scan().select(column(name).to_physical().max())
        return bool(last.collect(engine="streaming").item() == 2**63 - 1)

    def _by_arrow(self, name: str) -> pl.Series:
        if find_spec("pyarrow") is None:
            raise InputError(
                f"In {self.name}, column {quote(name)} holds intervals or very long decimals, "
                "which need PyArrow. Run pip install pyarrow, or leave the column out."
            )
        import pyarrow.parquet as pq

        with self.source.path.open("rb") as file:
            values = from_arrow(pq.ParquetFile(file).read([name]).column(0))
        return (_durations(values) if values.dtype == pl.Binary else values).alias(name)

    def declared_classes(self, name: str) -> tuple[str, ...] | None:
        """Polars drops the order of an ordered category, so PyArrow is asked for it."""
        if self._schema.get(name) != pl.Categorical:
            return super().declared_classes(name)
        if find_spec("pyarrow") is None:
            self._warn_of_unread_order(name)
            return None
        import pyarrow as pa
        import pyarrow.parquet as pq

        # A damaged file is refused when its rows are read.
        with self.source.path.open("rb") as file, suppress(pa.ArrowException):
            for batch in pq.ParquetFile(file).iter_batches(1, columns=[name]):
                return declared_order(dictionary_order(batch.column(0))) or None
        return None

    def _warn_of_unread_order(self, name: str) -> None:
        with damage(self.name, "Parquet"), suppress(ValueError, LookupError, TypeError):
            saved = json.loads(pl.read_parquet_metadata(self.source.for_polars())["pandas"])
            if any(one["name"] == name and one["metadata"]["ordered"] for one in saved["columns"]):
                warnings.warn(
                    f"The order of the categories in {quote(name)} cannot be read without PyArrow, "
                    "so they are sorted unless --classes lists them. Run pip install pyarrow.",
                    stacklevel=2,
                )


def type_folders(parts: Sequence[Part]) -> None:
    """Make a folders' column numbers or dates only if every value would be written back as is."""
    files = [part for part in parts if isinstance(part, Parquet)]
    for name in {name for part in files for name in part.folders}:
        having = [part for part in files if name in part.folders]
        written = pl.Series([part.folders[name] for part in having], dtype=pl.String)
        for dtype in _FOLDER_TYPES:
            with suppress(*POLARS_ERRORS):
                if _typed(written, dtype).cast(pl.String).equals(written):
                    for part in having:
                        part.retype(name, dtype)
                    break


def _typed(text: Any, dtype: pl.DataType) -> Any:
    return text.str.to_date("%Y-%m-%d") if dtype == pl.Date else text.cast(dtype)


def _folders(path: Path) -> dict[str, str | None]:
    """Spark moves a partition's column out of the file, into a folder named "day=3"."""
    if "=" not in path.parent.name:
        return {}
    pairs = (folder.split("=") for folder in path.absolute().parent.parts if folder.count("=") == 1)
    return {
        unquote(name): None if value in ("", _NO_VALUE) else unquote(value)
        for name, value in pairs
        if name and f"{name}{value}".isprintable()
    }


def _durations(intervals: pl.Series) -> pl.Series:
    """Parquet's intervals, which are months, days and milliseconds, as ISO 8601 text."""
    parts = (None if cell is None else struct.unpack("<3I", cell) for cell in intervals)
    return pl.Series([p and f"P{p[0]}M{p[1]}DT{p[2] / 1000:.3f}S" for p in parts], dtype=pl.String)


def _is_plain(dtype: Any) -> bool:
    is_coarse_time = dtype == pl.Datetime and dtype.time_unit != "ns"
    is_number = dtype.is_integer() or dtype.is_float()
    return bool(is_number or is_coarse_time or dtype in (pl.Boolean, pl.String, pl.Date))


def _is_foreign(dtype: Any) -> bool:
    """Whether Polars names this type, but cannot read it."""
    if isinstance(dtype, pl.Struct):
        return dtype == _INTERVAL or any(_is_foreign(field.dtype) for field in dtype.fields)
    if isinstance(dtype, pl.List | pl.Array):
        return _is_foreign(dtype.inner)
    return isinstance(dtype, pl.Decimal) and dtype.precision > _MOST_DIGITS


def _in_microseconds(dtype: Any) -> Any:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({field.name: _in_microseconds(field.dtype) for field in dtype.fields})
    if isinstance(dtype, pl.List):
        return pl.List(_in_microseconds(dtype.inner))
    return pl.Datetime("us") if dtype == pl.Datetime("ns") and not dtype.time_zone else dtype
