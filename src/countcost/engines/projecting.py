"""New columns on a DuckDB relation or a Spark frame, written in that engine's SQL.

The user's columns are read by position, so that no name of theirs is parsed.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal, TypeAlias

Holds: TypeAlias = Literal["fractions", "numbers", "lists", "records", "text", "other"]

# MLlib's vector. One of type 1 is dense, and a sparse one lists only what is not 0.
_RECORD = ("type", "size", "indices", "values")


class Projection(ABC):
    """A frame that gains working columns, whose names start with `stem`. Nothing is run."""

    dialect: ClassVar[str]
    # A list's length; its entry at a place from 0, or else null; and a value's place from 1.
    _size: ClassVar[str]
    _entry: ClassVar[str]
    _position: ClassVar[str]

    native: Any
    holds: Sequence[Holds]

    def __init__(self, native: Any) -> None:
        self.names, self.stem = list(native.columns), "countcost_"
        while any(name.lower().startswith(self.stem) for name in self.names):
            self.stem += "x"

    @abstractmethod
    def column(self, at: int) -> str: ...

    @abstractmethod
    def add(self, items: Sequence[str]) -> None:
        """Add columns, each written as `expression AS name`."""

    @abstractmethod
    def finished(self, results: Mapping[str, str]) -> Any:
        """The user's own columns, and then an expression under each of these names."""

    @abstractmethod
    def first_row(self, aggregates: Sequence[str]) -> Sequence[Any]:
        """Run some aggregates over all the rows."""

    @abstractmethod
    def plain(self, at: int) -> str:
        """A column as the engine shows it: in the session's time zone, and without any collation,
        under which two spellings would be one."""

    def _vector(self, at: int) -> str:
        return self.column(at)

    def text(self, at: int) -> str:
        """A column of labels or categories, fit to be cast to text and compared as in memory."""
        column = self.column(at)
        if self.holds[at] != "fractions":
            return self.plain(at)
        is_whole = f"ABS({column}) < 9e15 AND {column} = FLOOR({column})"
        return (
            f"CASE WHEN {is_whole} THEN CAST(CAST({column} AS BIGINT) AS STRING) "
            f"WHEN NOT ISNAN({column}) THEN CAST({column} AS STRING) END"
        )

    def size(self, at: int) -> str:
        """The length of each vector in a column."""
        vector = self._vector(at)
        if self.holds[at] == "lists":
            return self._size.format(vector)
        kind, size, _, values = (f"({vector})['{field}']" for field in _RECORD)
        return f"CASE WHEN {kind} = 1 THEN {self._size.format(values)} ELSE {size} END"

    def entry(self, at: int, place: int) -> str:
        """One entry of each vector, which is null if the vector is too short."""
        vector = self._vector(at)
        if self.holds[at] == "lists":
            return self._entry.format(vector, place)
        kind, size, indices, values = (f"({vector})['{field}']" for field in _RECORD)
        listed = self._entry.format(values, f"{self._position.format(indices, place)} - 1")
        return (
            f"CASE WHEN {kind} = 1 THEN {self._entry.format(values, place)} "
            f"WHEN {size} > {place} THEN COALESCE({listed}, 0) END"
        )


class OnDuckDB(Projection):
    dialect = "duckdb"
    _size, _entry, _position = "len({})", "list_extract({}, {} + 1)", "list_position({}, {})"

    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self.native, self.holds = native, list(map(self._holds, native.types))

    def _holds(self, kind: Any) -> Holds:
        if kind.id in ("list", "array"):
            return "lists" if self._holds(kind.children[0][1]) in NUMERIC else "other"
        if kind.id == "struct":
            return "records" if {name for name, _ in kind.children} == set(_RECORD) else "other"
        if re.fullmatch(r"u?(tiny|small|big|huge)int|u?integer|decimal|boolean", kind.id):
            return "numbers"
        if kind.id in ("float", "double"):
            return "fractions"
        return "text" if kind.id == "varchar" else "other"

    def column(self, at: int) -> str:
        return f"#{at + 1}"

    def plain(self, at: int) -> str:
        column = self.column(at)
        return f"decode(encode({column}))" if self.holds[at] == "text" else column

    def add(self, items: Sequence[str]) -> None:
        self.native = self.native.project(", ".join(["*", *items]))

    def finished(self, results: Mapping[str, str]) -> Any:
        from duckdb import SQLExpression

        own = [(name, self.column(at)) for at, name in enumerate(self.names)]
        pairs = [*own, *results.items()]
        return self.native.project(*(SQLExpression(sql).alias(name) for name, sql in pairs))

    def first_row(self, aggregates: Sequence[str]) -> Sequence[Any]:
        return list(self.native.aggregate(", ".join(aggregates)).fetchall()[0])


class OnSpark(Projection):
    dialect = "spark"
    _size, _entry, _position = "array_size({})", "get({}, {})", "int(array_position({}, {}))"

    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self._types = [kind for _, kind in native.dtypes]
        self.holds = list(map(self._holds, self._types))
        self.native = native.toDF(*map(self.column, range(len(self.names))))
        self._unwrapped: set[int] = set()

    def _holds(self, kind: str) -> Holds:
        if inner := re.fullmatch(r"array<(.*)>", kind):
            return "lists" if self._holds(inner[1]) in NUMERIC else "other"
        if kind == "vector" or tuple(re.findall(r"(\w+):", kind)) == _RECORD:
            return "records"
        if re.fullmatch(r"(tiny|small|big)?int|decimal\(.*|boolean", kind):
            return "numbers"
        if kind in ("float", "double"):
            return "fractions"
        return "text" if kind.startswith("string") else "other"

    def column(self, at: int) -> str:
        return f"_{at}"

    def plain(self, at: int) -> str:
        column, kind = self.column(at), self._types[at]
        if kind == "timestamp":
            # Arrow would bring it back in UTC, and so on another day than the session shows.
            return f"cast({column} as timestamp_ntz)"
        return f"string(binary({column}))" if kind.startswith("string collate ") else column

    def _vector(self, at: int) -> str:
        if self._types[at] != "vector":
            return self.column(at)
        from pyspark.sql.functions import unwrap_udt

        # MLlib's own vector_to_array fails on a null.
        if at not in self._unwrapped:
            self._unwrapped.add(at)
            self.native = self.native.withColumn(f"_record_{at}", unwrap_udt(self.column(at)))
        return f"_record_{at}"

    def add(self, items: Sequence[str]) -> None:
        self.native = self.native.selectExpr("*", *items)

    def finished(self, results: Mapping[str, str]) -> Any:
        own = map(self.column, range(len(self.names)))
        return self.native.selectExpr(*own, *results.values()).toDF(*self.names, *results)

    def first_row(self, aggregates: Sequence[str]) -> Sequence[Any]:
        return list(self.native.selectExpr(*aggregates).collect()[0])


NUMERIC: tuple[Holds, ...] = ("fractions", "numbers")
VECTORS: tuple[Holds, ...] = ("lists", "records")
PROJECTIONS: dict[str, type[OnDuckDB | OnSpark]] = {"DuckDB": OnDuckDB, "Spark": OnSpark}
