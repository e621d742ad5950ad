"""The columns of a table that an engine holds, among them the entries of its vectors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from countcost.core.column_names import ELEMENT, find_column, matching_columns
from countcost.core.errors import InputError, quote
from countcost.engines.projecting import PROJECTIONS, VECTORS, Holds, Projection
from countcost.tables.forks import need_polars
from countcost.tables.headers import column_names

_ENGINES = {
    ("_duckdb", "DuckDBPyRelation"): "DuckDB",
    ("duckdb", "DuckDBPyRelation"): "DuckDB",
    ("dask", "DataFrame"): "Dask",
    ("pyspark", "DataFrame"): "Spark",
}


def engine_of(data: Any) -> str | None:
    """The name of the engine that holds a frame, found without importing any."""
    kind = type(data)
    if kind.__module__.startswith("pyspark.pandas"):
        return None
    return _ENGINES.get((kind.__module__.partition(".")[0], kind.__name__))


class Place(NamedTuple):
    """A column's position and, for a name such as "p[1]", the place in its vectors."""

    at: int
    entry: int | None = None


class EngineTable:
    """A DuckDB relation, or a Dask or Spark frame. To look a column up runs nothing."""

    def __init__(self, native: Any) -> None:
        need_polars()
        engine = engine_of(native)
        assert engine is not None
        self.engine, self.native, self.name = engine, native, f"the {engine} table"
        self.columns = column_names([str(name) for name in native.columns], self.name)
        self._lengths: dict[int, int] = {}

    def projection(self) -> Projection:
        return PROJECTIONS[self.engine](self.native)

    @cached_property
    def holds(self) -> Sequence[Holds]:
        if self.engine != "Dask":
            return self.projection().holds
        # Until a partition is read, any column of objects or of text may prove to hold vectors.
        return [
            "numbers" if kind.kind in "biuf" or "decimal" in str(kind) else "lists"
            for kind in self.native.dtypes
        ]

    def has(self, name: str) -> bool:
        return bool(matching_columns(str(name), self.columns)) or self._entry(str(name)) is not None

    def find(self, name: str) -> str:
        at, entry = self.place(name)
        return self.columns[at] if entry is None else f"{self.columns[at]}[{entry}]"

    def place(self, name: str) -> Place:
        name = str(name)
        if not matching_columns(name, self.columns) and (entry := self._entry(name)) is not None:
            return entry
        return Place(self.columns.index(find_column(name, self.columns, self.name)))

    def _entry(self, name: str) -> Place | None:
        element = ELEMENT.fullmatch(name)
        if element is None or len(found := matching_columns(element[1], self.columns)) != 1:
            return None
        at = self.columns.index(found[0])
        return Place(at, int(element[2])) if self.holds[at] in VECTORS else None

    def declared_classes(self, column: str) -> tuple[str, ...] | None:
        from countcost.engines import dask

        at = self.place(column).at
        if self.engine == "DuckDB" and (kind := self.native.types[at]).id == "enum":
            return tuple(dict(kind.children)["values"])
        return dask.declared(self.native, at) if self.engine == "Dask" else None

    def vector_length(self, name: str) -> int | None:
        return self._length(self.place(name).at) if self.holds_vectors(name) else None

    def holds_vectors(self, name: str) -> bool:
        at, entry = self.place(name)
        return entry is None and self.holds[at] in VECTORS

    def _length(self, at: int) -> int:
        """The one length of a column's vectors, which takes a pass to find."""
        column = quote(self.columns[at])
        if self.engine == "Dask":
            raise InputError(
                f"The column {column} is not of a numeric type, and vectors cannot be counted on "
                "Dask. Give each class a column of its own, as in proba='p_{}'."
            )
        if at not in self._lengths:
            size = (projection := self.projection()).size(at)
            least, most = projection.first_row([f"min({size})", f"max({size})"])
            if not most:
                raise InputError(f"The column {column} holds no vector. Give at least one row.")
            if least != most:
                raise InputError(
                    f"The vectors in {column} have from {least} to {most} entries. Write every "
                    "vector in full, with one entry for each class."
                )
            self._lengths[at] = most
        return self._lengths[at]

    def laid_out(self, names: Sequence[str]) -> tuple[Any, dict[str, int]]:
        """The frame with a column for each entry that is named, and each name's position."""
        places = {name: self.place(name) for name in names}
        entries = [(at, entry) for at, entry in dict.fromkeys(places.values()) if entry is not None]
        if not entries:
            return self.native, {name: place.at for name, place in places.items()}
        for at, entry in entries:
            if entry >= (length := self._length(at)):
                raise InputError(
                    f"The vectors in {quote(self.columns[at])} have {length} entries, counted "
                    f"from 0, so there is no entry {entry}."
                )
        projection = self.projection()
        made = {f"{projection.stem}{k}": projection.entry(*one) for k, one in enumerate(entries)}
        after = {one: len(self.columns) + k for k, one in enumerate(entries)}
        positions = {n: at if k is None else after[at, k] for n, (at, k) in places.items()}
        return projection.finished(made), positions
