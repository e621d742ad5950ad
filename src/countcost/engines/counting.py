"""The engine for rows that stay where they are: each query is one pass, and only totals return."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import polars as pl

from countcost.core.errors import InputError, Notice, quote
from countcost.core.labels import MAX_CLASSES
from countcost.core.types import Column
from countcost.engines.building import build_rows
from countcost.engines.tracing import ROW, ROWS, Tracer
from countcost.problem.engine import Query, Totals
from countcost.problem.options import Options
from countcost.problem.roles import ROLES, over_limit
from countcost.problem.rows import Rows
from countcost.problem.schema import Coded, Schema

if TYPE_CHECKING:
    from countcost.engines.compiling import QueryPlan

FILL_OR_FILTER = "Fill it in, or filter out the incomplete rows first."
NO_ROWS = "There are no cases. Give at least one row."


class NeedsMemory(InputError):
    """Rows that only the in-memory reader can take. The message is a clause that says why."""


class Frame(Protocol):
    """Some columns of a source, which hold no gaps."""

    def where(self, row: int) -> str: ...


@runtime_checkable
class Remote(Frame, Protocol):
    """A frame whose own engine does the counting."""

    def total(self, query_plan: "QueryPlan", coded: Sequence[Coded]) -> pl.DataFrame:
        """Run a query plan in one pass. Its `labels` are positions in `coded`."""


@dataclass(frozen=True)
class Profile:
    """A frame, and what a first look at it found: the rows, and how many have each spelling."""

    frame: Frame
    size: int
    seen: Mapping[str, Counter[str]]
    notices: Sequence[Notice] = ()

    def spellings(self, column: str) -> list[str]:
        seen = self.seen[column]
        return sorted(seen, key=lambda spelling: (-seen[spelling], spelling))

    def where(self, row: int) -> str:
        return self.frame.where(row)

    def engine(self, schema: Schema) -> "Counted":
        return Counted(self, schema)


@dataclass(frozen=True)
class Counted:
    """Answers queries on a frame."""

    profile: Profile
    schema: Schema

    @property
    def size(self) -> int:
        return self.profile.size

    @property
    def arrays(self) -> None:
        return None

    def totals(self, ask: Callable[[Rows], Query]) -> Totals:
        # A stream compiles nothing, and is spared the import of Narwhals.
        from countcost.engines.compiling import compile_query

        ops = Tracer()
        query_plan, read = compile_query(ask(self.rows(ops)), ops)
        if not (query_plan.keys or query_plan.figures):
            return read(pl.DataFrame({ROWS: [self.size]}))
        return read(self.checked(query_plan, self.run(query_plan)))

    def run(self, query_plan: "QueryPlan") -> pl.DataFrame:
        assert isinstance(self.profile.frame, Remote)
        return self.profile.frame.total(query_plan, self.coded)

    @property
    def coded(self) -> list[Coded]:
        """The codings. One column may play two parts, with other codes in each."""
        return _coded(self.schema)

    def rows(self, ops: Tracer) -> Rows:
        return _rows(self.schema, self.coded, ops)

    def checked(self, query_plan: "QueryPlan", answer: pl.DataFrame) -> pl.DataFrame:
        if answer[ROWS].sum() != self.size and not query_plan.filters:
            raise changed()
        return answer


def _coded(schema: Schema) -> list[Coded]:
    roles = [one for columns in schema.codes.values() for one in columns]
    roles += schema.texts.values()
    coded = [one for one in (schema.actual, *roles, *schema.predicted) if one is not None]
    more = _coded(schema.incumbent) if schema.incumbent else []
    return coded + [one for one in more if one not in coded]


def number_columns(schema: Schema) -> tuple[str, ...]:
    return (*schema.numbers, *(schema.incumbent.numbers if schema.incumbent else ()))


def _rows(schema: Schema, coded: Sequence[Coded], ops: Tracer) -> Rows:
    def codes(one: Coded) -> Column:
        return ops.expr("label", "int", coded.index(one))

    numbers = {name: ops.expr("number", "float", name) for name in number_columns(schema)}
    rows = build_rows(schema, ops, ops.expr(ROW, "int", ROW), numbers, codes)
    return replace(rows, fold=schema.split.fold(rows)) if schema.options.folds else rows


def changed() -> InputError:
    """The refusal of rows that differ from pass to pass, which would leak cases across folds."""
    return InputError(
        "The rows, or their order, changed from one pass over the table to the next, so cases "
        "cannot be held out or counted reliably. A shuffle, join or random sample can do that, as "
        "can a file that is still being written. Save the table first, as Parquet or in a "
        "database table, and give that."
    )


def check_digests(known: dict[str, int], found: Mapping[str, int]) -> None:
    """Refuse a column whose digest, of values and their row numbers, is not what it was before."""
    if any(known.setdefault(column, digest) != digest for column, digest in found.items()):
        raise changed()


def most_spellings(labels: Iterable[str], options: Options) -> dict[str, int]:
    """How many spellings of each column may come back, before it is refused unseen."""
    limits = {column: ROLES[key].limit for key, column in options.columns_read_as("code")}
    # Twice the limit, so that a narrow miss is refused later, with its exact count.
    return {column: 2 * limits.get(column, MAX_CLASSES) for column in labels}


def too_many(column: str, most: int, options: Options) -> InputError:
    """The refusal of a column with more than `most` spellings."""
    found = f"column {quote(column)} has more than {most:,} distinct values"
    keyword = {name: key for key, name in options.columns_read_as("code")}.get(column)
    if keyword is not None:
        if ROLES[keyword].more_in_memory:
            return NeedsMemory(f"the {found}")
        return InputError(f"The {found}, and {over_limit(keyword)}")
    models = [options.saved.model.columns[0]] if options.saved else [m for _, m in options.models]
    models += [options.against.name] if options.against else []
    if not any(name.endswith(column) for name in (options.actual or "", *models)):
        # It is text that a formula compares.
        return NeedsMemory(f"the {found}")
    return InputError(
        f"The {found}, and the limit is {MAX_CLASSES:,} classes. If it holds a model's scores, "
        "give it as --score (score= in Python)."
    )
