"""A query as Narwhals expressions: the one aggregation that every engine runs."""

import operator
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl

from countcost.core.types import Column
from countcost.engines.tracing import ROW, ROWS, Expr, Tracer
from countcost.problem.engine import Query, Totals

# With `ROW` and `ROWS`, the columns that a query plan may read or give beside the user's own.
DIGEST, WANTED = "digest", "wanted"

_TYPES: dict[type, Any] = {bool: nw.Boolean, int: nw.Int64, float: nw.Float64}
_INPUTS = ("label", "number", ROW)
# Narwhals writes out these operations' arguments several times, for the SQL engines.
_REPEATING = ("truediv", "mod", "log", "clip", "is_nan")
_MOST_NESTED = 12
_OPERATIONS: dict[str, Callable[..., nw.Expr]] = {
    "where": lambda test, then, otherwise: nw.when(test).then(then).otherwise(otherwise),
    "minimum": nw.min_horizontal,
    "maximum": nw.max_horizontal,
    **{name: getattr(nw.Expr, name) for name in ("clip", "abs", "log", "exp", "floor", "is_nan")},
}


@dataclass(frozen=True)
class QueryPlan:
    """Stages of new columns, and then a grouped aggregation.

    It reads codes and Float64 numbers under the plain names that `labels` and `numbers` give to
    the user's columns, and the row number if `numbered`. No user's text enters an expression.
    """

    labels: Mapping[int, str]
    numbers: Mapping[str, str]
    numbered: bool
    # A stage named `WANTED` makes no column, but keeps only those rows.
    stages: Sequence[Mapping[str, nw.Expr]]
    keys: Sequence[str]
    # For each column of the answer, its aggregate and the column that goes into it.
    figures: Mapping[str, tuple[str, str]]

    @property
    def filters(self) -> bool:
        return any(WANTED in stage for stage in self.stages)

    def staged(self, native: Any) -> nw.LazyFrame[Any]:
        """The rows, with the columns that are grouped and totalled."""
        frame: nw.LazyFrame[Any] = nw.from_native(native).lazy()
        for stage in self.stages:
            frame = frame.filter(stage[WANTED]) if WANTED in stage else frame.with_columns(**stage)
        return frame

    def run(self, native: Any, also_sum: Sequence[str] = ()) -> Any:
        """The answer, as a lazy frame of the same engine."""
        return self.grouped(self.staged(native), also_sum)

    def grouped(self, frame: nw.LazyFrame[Any], also_sum: Sequence[str] = ()) -> Any:
        """The answer from the rows that `staged` gives."""
        figures = {name: getattr(nw.col(of), how)() for name, (how, of) in self.figures.items()}
        figures |= {name: nw.col(name).sum() for name in also_sum}
        figures[ROWS] = nw.len().cast(nw.Int64)
        total = frame.group_by(self.keys).agg if self.keys else frame.select
        return total(**figures).to_native()

    def merge(self, answers: Sequence[pl.DataFrame]) -> pl.DataFrame:
        """One answer from those of several runs of rows."""
        figures = [getattr(pl.col(name), how)() for name, (how, _) in self.figures.items()]
        frame = pl.concat(answers)
        total = frame.group_by(self.keys).agg if self.keys else frame.select
        return total([*figures, pl.col(ROWS).sum()])


Compiled: TypeAlias = tuple[QueryPlan, Callable[[pl.DataFrame], Totals]]


def compile_query(query: Query, ops: Tracer) -> Compiled:
    """A query's plan, and the way to read its answer. Plain numbers never reach the engine."""
    return compile_queries([query], ops)[0]


def compile_queries(queries: Sequence[Query], ops: Tracer) -> list[Compiled]:
    """Plans that differ only in their keys and figures, so that one pass can serve them all."""
    typed = [_Typed.of(query, ops) for query in queries]
    names, stages = _stages(ops, [expr for one in typed for expr in one.exprs])
    # A digest is of every row, so a query plan that uses row numbers leaves none out.
    if len(queries) == 1 and isinstance(queries[0].wanted, Expr) and ROW not in names.values():
        stages.insert(0, {WANTED: _inline(queries[0].wanted, names)})
    read = {
        kind: {expr.arguments[0]: name for expr, name in names.items() if expr.operation == kind}
        for kind in _INPUTS
    }
    shared = (read["label"], read["number"], bool(read[ROW]), stages)
    return [
        (QueryPlan(*shared, one.by(names), one.figures(names)), partial(one.totals, names))
        for one in typed
    ]


@dataclass(frozen=True)
class _Typed:
    """A query's keys as numbers, and by aggregate the floats that it totals."""

    keys: Sequence[Column]
    asked: Mapping[str, Sequence[Column]]

    @classmethod
    def of(cls, query: Query, ops: Tracer) -> "_Typed":
        keys = [ops.cast(key, "int") if _is_truth(key) else ops.keep(key) for key in query.keys]
        asked = {"sum": query.sums, "min": query.lows, "max": query.highs}
        return cls(keys, {how: [ops.cast(c, "float") for c in each] for how, each in asked.items()})

    @property
    def exprs(self) -> list[Expr]:
        return [c for c in chain(self.keys, *self.asked.values()) if isinstance(c, Expr)]

    def by(self, names: Mapping[Expr, str]) -> list[str]:
        return list(dict.fromkeys(names[key] for key in self.keys if isinstance(key, Expr)))

    def figures(self, names: Mapping[Expr, str]) -> dict[str, tuple[str, str]]:
        return {
            f"{how}_{names[column]}": (how, names[column])
            for how, columns in self.asked.items()
            for column in columns
            if isinstance(column, Expr)
        }

    def totals(self, names: Mapping[Expr, str], answer: pl.DataFrame) -> Totals:
        answer = answer.sort(by) if (by := self.by(names)) else answer
        rows = answer[ROWS].to_numpy()

        def values(column: Column, how: str = "") -> Column:
            if not isinstance(column, Expr):
                return rows * column if how == "sum" else np.full(len(rows), column)
            return answer[f"{how}_{names[column]}" if how else names[column]].to_numpy().copy()

        found = ([values(c, how) for c in columns] for how, columns in self.asked.items())
        return Totals([values(key) for key in self.keys], *found)


def _is_truth(key: Column) -> bool:
    return isinstance(key, Expr) and key.kind == "bool"


def _stages(
    ops: Tracer, wanted: Sequence[Expr]
) -> tuple[dict[Expr, str], list[dict[str, nw.Expr]]]:
    """A column for each wanted or shared expression, in as few stages as their order allows."""
    uses = Counter([*wanted, *wanted])
    for expr in reversed(ops.exprs.values()):
        for argument in expr.parts if expr in uses else ():
            uses[argument] += 2 if expr.operation in _REPEATING else 1

    names: dict[Expr, str] = {}
    stages: list[dict[str, nw.Expr]] = []
    # Each expression's translation, the first stage that may use it, and how deeply it nests.
    built: dict[Expr, tuple[nw.Expr, int, int]] = {}
    for expr in (expr for expr in ops.exprs.values() if expr in uses):
        name = ROW if expr.operation == ROW else f"c{len(names)}"
        if expr.operation in _INPUTS:
            names[expr], built[expr] = name, (nw.col(name), 0, 0)
            continue
        expression = _expression(
            expr, [built[a][0] if isinstance(a, Expr) else _literal(a) for a in expr.arguments]
        )
        stage = max(built[argument][1] for argument in expr.parts)
        depth = max(built[argument][2] for argument in expr.parts) + 1
        if uses[expr] == 1 and depth < _MOST_NESTED:
            built[expr] = expression, stage, depth
            continue
        stages += [{}] if stage == len(stages) else []
        stages[stage][name] = expression
        names[expr], built[expr] = name, (nw.col(name), stage + 1, 0)
    return names, stages


def _inline(expr: Expr, names: Mapping[Expr, str]) -> nw.Expr:
    """A short expression on columns that are read anyway, translated in one piece."""
    if expr.operation in _INPUTS:
        return nw.col(names[expr])
    parts = [_inline(a, names) if isinstance(a, Expr) else _literal(a) for a in expr.arguments]
    return _expression(expr, parts)


def _literal(value: float) -> nw.Expr:
    """Typed, or else DuckDB could take a float for a decimal, and Spark an integer for 32 bits."""
    return nw.lit(value, _TYPES[type(value)])


def _expression(expr: Expr, arguments: Sequence[nw.Expr]) -> nw.Expr:
    if expr.operation == "cast":
        return arguments[0].cast(nw.Float64 if expr.kind == "float" else nw.Int64)
    return (_OPERATIONS.get(expr.operation) or getattr(operator, expr.operation))(*arguments)
