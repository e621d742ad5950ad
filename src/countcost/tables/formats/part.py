"""What a format hands over: one file's table, or one data frame."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import polars as pl

from countcost.core.errors import InputError, Notice, cause_of
from countcost.tables.cells.arrow import POLARS_ERRORS as POLARS_ERRORS
from countcost.tables.cells.codes import cell_text
from countcost.tables.cells.columns import Marks, row_number
from countcost.tables.cells.numerals import decimal_marks
from countcost.tables.cells.series import blanked
from countcost.tables.sources import Stamp, reading, unchanged

SAMPLE_ROWS = 200


class Part:
    """A table whose cells are not yet checked. A format overrides what it can do better."""

    name: str
    columns: tuple[str, ...]
    estimated_rows: int
    declared: Mapping[str, tuple[str, ...]] = {}
    notices: Sequence[Notice] = ()
    # More spellings of a missing value, for labels as well as numbers.
    missing: tuple[str, ...] = ()
    # Whether numbers come as text, as in CSV, so that text may be a number.
    untyped = False
    separator = ","
    # Whether the rows stay on disk, or uncomputed, until they are asked for.
    is_lazy = False
    # Unnamed columns that seem empty, which spreadsheets leave around a table.
    padding: Collection[str] = ()
    # The bytes in its file, and the file's state when it was opened if it will be read again.
    size = 0
    stamp: Stamp | None = None

    @property
    def first_name(self) -> str:
        """The name of its first file, if it has several."""
        return self.name

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Goes around every read, so that all of them see the same rows."""
        with unchanged(self.name, self.stamp), reading(self.name):
            yield

    def only(self, names: Sequence[str]) -> "Part":
        """This part, for a reader who will ask for no other columns."""
        return self

    def declared_classes(self, name: str) -> tuple[str, ...] | None:
        return self.declared.get(name)

    def blank(self, values: Any) -> Any:
        """One column's cells, with null for each of the `missing` spellings."""
        return blanked(values, self.missing) if self.missing else values

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        """These columns, with every data row."""
        raise NotImplementedError

    def query(self, names: Sequence[str]) -> pl.LazyFrame:
        """What `frame` gives, lazily."""
        return self.frame(names).lazy()

    def cells(self, names: Sequence[str], numbers: Collection[str]) -> Mapping[str, Any]:
        """These columns as arrays or series. Those in `numbers` may come ready parsed."""
        return self.frame(names).to_dict()

    def scan(self, names: Sequence[str], numbers: Collection[str]) -> pl.LazyFrame | None:
        """These columns, lazily, with `numbers` fit to be cast to Float64; or None."""
        return None

    def where(self, row: int) -> str:
        return f"{self.name}, {row_number(row)}"

    def head(self) -> pl.DataFrame:
        """The first rows, in the columns of text at least."""
        return self.frame(self.columns).head(SAMPLE_ROWS)

    def ends(self) -> list[Sequence[str]]:
        """The first and last rows as text, in formats where people add totals rows."""
        return []

    @cached_property
    def marks(self) -> Marks:
        """Typed cells use a point whatever the text cells use, so a comma only casts doubt."""
        with self.reading():
            text = self.head().select(pl.col(pl.String))
        marks = decimal_marks(cell for column in text for cell in column.drop_nulls())
        return "." if marks in (".", "point") else ""


class TextPart(Part):
    """A table of text that is held in memory, with each row's line in its file."""

    untyped = True

    def __init__(
        self, name: str, cells: pl.DataFrame, lines: Sequence[int], unit: str = "line"
    ) -> None:
        self.name, self.columns, self.estimated_rows = name, tuple(cells.columns), cells.height
        self._cells, self._lines, self._unit = cells, lines, unit

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        return self._cells[list(names)]

    def where(self, row: int) -> str:
        return f"{self.name}, {self._unit} {self._lines[row]}"


class Lazy(Part):
    """A typed Polars query, of which only the columns asked for are collected."""

    is_lazy = True

    def __init__(self, name: str, query: Callable[[], pl.LazyFrame], kind: str) -> None:
        self.name, self._query, self._kind = name, query, kind
        with damage(name, kind):
            self._schema = query().collect_schema()
        self.columns = tuple(self._schema)
        orders = {name: declared_order(dtype) for name, dtype in self._schema.items()}
        self.declared = {name: order for name, order in orders.items() if order}

    @cached_property
    def estimated_rows(self) -> int:  # type: ignore[override]
        with self.reading(), damage(self.name, self._kind):
            return int(self._query().select(pl.len()).collect().item())

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        with self.reading(), damage(self.name, self._kind):
            return self.query(names).collect()

    def query(self, names: Sequence[str]) -> pl.LazyFrame:
        return self._query().select(map(column, names))

    def head(self) -> pl.DataFrame:
        with damage(self.name, self._kind):
            return self._query().select(pl.col(pl.String)).head(SAMPLE_ROWS).collect()

    def scan(self, names: Sequence[str], numbers: Collection[str]) -> pl.LazyFrame | None:
        if any(self._schema[name].is_nested() for name in names) or not all(
            self._schema[name].is_numeric() or self._schema[name] == pl.Boolean for name in numbers
        ):
            return None
        return self.query(names)


def declared_order(dtype: Any) -> tuple[str, ...]:
    """The classes of a Polars Enum, of an ordered pandas categorical, or in a list."""
    if isinstance(dtype, list):
        return tuple(cell_text(value) for value in dtype if value is not None)
    if isinstance(dtype, pl.Enum) or getattr(dtype, "ordered", False):
        return tuple(map(cell_text, dtype.categories))
    return ()


def text_frame(columns: Sequence[str], rows: Sequence[Sequence[str | None]]) -> pl.DataFrame:
    return pl.DataFrame(rows, schema=dict.fromkeys(columns, pl.String), orient="row")


def column(name: str) -> pl.Expr:
    """The column of this name. Given "*" or "^a$", `pl.col` would take it for a pattern."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


@contextmanager
def damage(name: str, kind: str) -> Iterator[None]:
    """Turn Polars' refusal of a file into ours."""
    try:
        yield
    except POLARS_ERRORS as error:
        raise InputError(
            f"{name} cannot be read as {kind} ({cause_of(error)}). Export it again."
        ) from None
