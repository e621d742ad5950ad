"""An engine that speaks SQL, and runs each query plan as one query of its own."""

import math
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import narwhals.stable.v2 as nw
import polars as pl

from countcost.core.errors import InputError, quote
from countcost.core.types import Column
from countcost.engines.compiling import DIGEST, QueryPlan, compile_query
from countcost.engines.counting import (
    FILL_OR_FILTER,
    NO_ROWS,
    NeedsMemory,
    Profile,
    changed,
    check_digests,
    most_spellings,
    too_many,
)
from countcost.engines.projecting import OnDuckDB
from countcost.engines.tracing import ROW, ROWS, Tracer
from countcost.problem.engine import Query, Totals
from countcost.problem.options import Options
from countcost.problem.schema import Coded
from countcost.tables.cells.arrays import to_labels
from countcost.tables.cells.columns import MissingValue, refuse_cell, row_number

# Small enough that the digests of any table add up exactly in 64 bits.
DIGEST_RANGE = 1_000_003
# A query with no more stages than this is quick to plan in any form.
_MOST_UNFENCED = 8


class Lookup(NamedTuple):
    """The code for each text of a column, and for any other text or a null."""

    column: str
    codes: Mapping[str, int]
    default: int


class SqlEngine(Protocol):
    """What Narwhals cannot do alike on both engines."""

    def select(self, native: Any, columns: Mapping[str, int]) -> Any:
        """Columns by position, under new names, since the engines parse a name as SQL."""

    def numbered(self, native: Any) -> Any:
        """The frame with each row's number from 0, and a digest of that number and the row."""

    def coded(self, native: Any, lookups: Mapping[str, Lookup]) -> Any:
        """The frame with a new column of codes under each name."""

    def fenced(self, native: Any) -> Any:
        """The same rows, in a form that stops the planner from writing staged columns out."""
        return native

    def collect(self, native: Any) -> pl.DataFrame: ...

    def where(self, row: int) -> str:
        return row_number(row)


class DuckDB(SqlEngine):
    def select(self, native: Any, columns: Mapping[str, int]) -> Any:
        frame = OnDuckDB(native)
        return native.project(", ".join(f"{frame.plain(at)} as {n}" for n, at in columns.items()))

    def numbered(self, native: Any) -> Any:
        digest = f'hash(hash("{ROW}", {", ".join(native.columns)})) % {DIGEST_RANGE}'
        counted = native.project(f'*, row_number() over () - 1 as "{ROW}"')
        return counted.project(f"*, ({digest})::bigint as {DIGEST}")

    def coded(self, native: Any, lookups: Mapping[str, Lookup]) -> Any:
        frame = nw.from_native(native)
        for name, (column, codes, default) in lookups.items():
            text = nw.col(column).cast(nw.String)
            found = text.replace_strict(codes, default=default, return_dtype=nw.Int64)
            frame = frame.with_columns(found.alias(name))
        return frame.to_native()

    def fenced(self, native: Any) -> Any:
        # With a date among the keys, DuckDB 2.0 tries to push the grouping below the stages, and
        # takes time that is exponential in their number. It does not look past an unnest.
        return native.project("*, unnest([0]) as fence")

    def collect(self, native: Any) -> pl.DataFrame:
        return pl.DataFrame(native)


@dataclass(frozen=True)
class Relation:
    """Columns under plain names. `spelt` leads from the engine's text for a label to ours."""

    dialect: SqlEngine
    native: Any
    own: Mapping[str, str]
    spelt: dict[str, dict[str, str]] = field(default_factory=dict)
    digests: dict[str, int] = field(default_factory=dict)

    @cached_property
    def _numbered(self) -> Any:
        return self.dialect.numbered(self.native)

    def total(self, query_plan: QueryPlan, coded: Sequence[Coded]) -> pl.DataFrame:
        rows = query_plan.staged(self.inputs(query_plan, coded))
        if query_plan.keys and len(query_plan.stages) > _MOST_UNFENCED:
            rows = nw.from_native(self.dialect.fenced(rows.to_native()))
        run = query_plan.grouped(rows, [DIGEST] * query_plan.numbered)
        return self.unchanged(self.dialect.collect(run))

    def inputs(self, query_plan: QueryPlan, coded: Sequence[Coded]) -> Any:
        """The engine's frame of the columns that a query plan reads."""
        columns = {
            name: nw.col(self.own[column]).cast(nw.Float64)
            for column, name in query_plan.numbers.items()
        }
        lookups = {name: self._codes(coded[j]) for j, name in query_plan.labels.items()}
        extra = [ROW, DIGEST] if query_plan.numbered else []
        native = self.dialect.coded(self._numbered if extra else self.native, lookups)
        return nw.from_native(native).select(*extra, *lookups, **columns).to_native()

    def unchanged(self, answer: pl.DataFrame) -> pl.DataFrame:
        """An answer, unless it has a digest of the rows that is not what it was before."""
        if DIGEST in answer.columns:
            check_digests(self.digests, {"": int(answer[DIGEST].cast(pl.Int64).sum())})
        return answer

    def where(self, row: int) -> str:
        return self.dialect.where(row)

    def _codes(self, coded: Coded) -> Lookup:
        """A gap, or a label that has appeared since the profile, has the code -1.

        Where empty cells are allowed, they have a code of their own.
        """
        spelt = self.spelt[coded.column].items()
        codes = {text: coded.codes[name] for text, name in spelt if name in coded.codes}
        return Lookup(self.own[coded.column], codes or {"": -1}, coded.codes.get("", -1))


def relation_of(
    dialect: SqlEngine, native: Any, positions: Mapping[str, int], numbers: Sequence[str]
) -> Relation:
    """The columns at some positions, of which the `numbers` must be of a numeric type."""
    own = {name: f"v{j}" for j, name in enumerate(positions)}
    native = dialect.select(native, {own[name]: at for name, at in positions.items()})
    types = nw.from_native(native).collect_schema()
    for name in numbers:
        if not (types[own[name]].is_numeric() or types[own[name]] == nw.Boolean):
            raise NeedsMemory(f"the column {quote(name)} is not of a numeric type")
    return Relation(dialect, native, own)


def profile_of(
    relation: Relation, labels: Sequence[str], numbers: Sequence[str], options: Options
) -> Profile:
    """Count the spellings of each column of labels, and then check for gaps and infinities."""
    seen = {}
    for name, most in most_spellings(labels, options).items():
        value = nw.col(relation.own[name])
        both = nw.from_native(relation.native).select(label=value, spelt=value.cast(nw.String))
        counts = both.group_by("label", "spelt").agg(nw.len().alias(ROWS)).head(most + 1)
        found = relation.dialect.collect(counts.to_native())
        seen[name] = spellings(relation, name, found, most, options)
    return Profile(relation, check_cells(relation, seen, numbers), seen)


def spellings(
    relation: Relation, name: str, found: pl.DataFrame, most: int, options: Options
) -> Counter[str]:
    """Values are spelt by the in-memory reader, and found again by the engine's own text.

    `found` has each `label`, the text that it is `spelt` as, and its number of rows.
    """
    if found.is_empty():
        raise InputError(NO_ROWS)
    if found.height > most:
        raise too_many(name, most, options)
    labels, seen = to_labels(found["label"], name), Counter[str]()
    relation.spelt[name] = {}
    for code, text, rows in zip(labels.codes, found["spelt"], found[ROWS], strict=True):
        if (spelling := labels.names[code]).strip():
            seen[spelling] += rows
            # Grouping takes -0.0 for 0.0, which the engine may then spell either way.
            signed = ["0.0", "-0.0"] if found["label"].dtype.is_float() and spelling == "0" else []
            relation.spelt[name] |= dict.fromkeys([text, *signed], spelling)
        elif name in options.may_be_empty:
            seen[""] += rows
    return seen


def check_cells(
    relation: Relation, seen: Mapping[str, Counter[str]], numbers: Sequence[str]
) -> int:
    """Refuse the first infinity, or else the first gap. Return the number of rows."""
    ops, coded = Tracer(), [Coded(name, dict.fromkeys(found, 0)) for name, found in seen.items()]
    sizes = {name: ops.abs(ops.expr("number", "float", name)) for name in numbers}
    # A null fails every test, so each is put the way round that makes a null a gap.
    infinite = [(name, ops.where(size == math.inf, 1, 0)) for name, size in sizes.items()]
    gaps = [(one.column, -ops.expr("label", "int", j)) for j, one in enumerate(coded)]
    gaps += [(n, ops.where(size <= sys.float_info.max, 0, 1)) for n, size in sizes.items()]

    def totals(query: Query) -> Totals:
        query_plan, read = compile_query(query, ops)
        return read(relation.total(query_plan, coded))

    def firsts(faults: Sequence[tuple[str, Column]]) -> list[tuple[float, str]]:
        number = ops.expr(ROW, "int", ROW)
        found = totals(Query(lows=[ops.where(fault > 0, number, math.inf) for _, fault in faults]))
        return [(row[0], name) for row, (name, _) in zip(found.lows, faults, strict=True)]

    rows, *faults = (sums[0] for sums in totals(Query(sums=[1, *(f for _, f in gaps)])).sums)
    if not rows:
        raise InputError(NO_ROWS)
    if not any(faults):
        return int(rows)
    found = firsts([*infinite, *gaps])
    for row, name in found[: len(infinite)]:
        if row < math.inf:
            raise refuse_cell(relation.where(int(row)), name, "is infinite. Give a finite number.")
    row, name = min(found, key=lambda pair: pair[0])
    if row == math.inf:
        raise changed()
    fault = refuse_cell(relation.where(int(row)), name, "has no value")
    raise MissingValue(str(fault), FILL_OR_FILTER, name)
