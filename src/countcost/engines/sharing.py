"""An engine that answers several queries in one pass, by rehearsing the work that is to come.

Before a pass, each expected task is run until it asks something that has no answer yet. That query
joins the pass, and the task is abandoned. When the work is really done, it finds its answers
waiting. An answer is kept under the very expressions that were asked for, so a rehearsal on wrong
guesses can waste work but cannot change a result.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from countcost.core.errors import InputError
from countcost.core.types import Column, Floats
from countcost.engines.counting import Counted, Profile
from countcost.engines.tracing import Expr, Tracer, plain
from countcost.problem.engine import Query, Task, Totals
from countcost.problem.rows import Rows
from countcost.problem.schema import Coded, Schema

if TYPE_CHECKING:
    from countcost.engines.compiling import QueryPlan

# Each query of a pass adds to the code that the engine compiles, and to the groups that it holds.
_MOST_QUERIES = 16


@dataclass(frozen=True, kw_only=True)
class SharedProfile(Profile):
    """`one_pass` answers several queries together, which a `tracer` has made."""

    ranges: Mapping[str, tuple[float, float]]
    one_pass: Callable[["SharedPasses", Sequence[Query]], list[Totals]]
    tracer: type[Tracer] = Tracer

    def engine(self, schema: Schema) -> "SharedPasses":
        return SharedPasses(self, schema, _Kept(self.tracer()))


class _Unanswered(Exception):
    """Ends a rehearsal. Its arguments are the query's key and the query."""


def _identity(column: Column) -> Hashable:
    return id(column) if isinstance(column, Expr) else repr(plain(column))


def _of_constants(query: Query, size: int) -> Totals:
    """The answer to a query that reads no column."""
    parts = (query.keys, [size * column for column in query.sums], query.lows, query.highs)
    keys, *figures = ([np.array([column]) for column in part] for part in parts)
    return Totals(keys, *([column.astype(np.float64) for column in part] for part in figures))


@dataclass
class _Kept:
    # One tracer for all queries, so that the same work is the same expression.
    ops: Tracer
    answers: dict[Hashable, Totals] = field(default_factory=dict)
    tasks: list[Task] = field(default_factory=list)
    is_rehearsing: bool = False


@dataclass(frozen=True)
class SharedPasses(Counted):
    """Answers queries on a frame, each of them once."""

    profile: SharedProfile
    _kept: _Kept

    @property
    def ops(self) -> Tracer:
        return self._kept.ops

    def expect(self, tasks: Iterable[Task]) -> None:
        self._kept.tasks = list(tasks)

    def outline(self) -> tuple[Floats, Mapping[str, tuple[float, float]]]:
        actual, classes = self.schema.actual, len(self.schema.classes)
        assert actual is not None
        seen = self.profile.seen[actual.column]
        rows = np.bincount([actual.codes[name] for name in seen], list(seen.values()), classes)
        return rows[:classes].astype(np.float64), self.profile.ranges

    def totals(self, ask: Callable[[Rows], Query]) -> Totals:
        kept = self._kept
        asked = ask(self.rows(kept.ops))
        parts = [list(part) for part in (asked.keys, asked.sums, asked.lows, asked.highs)]
        query = Query(parts[0], parts[1], parts[2], parts[3], asked.wanted)
        key = tuple(tuple(map(_identity, part)) for part in (*parts, [asked.wanted]))
        if not any(isinstance(column, Expr) for part in parts for column in part):
            return _of_constants(query, self.size)
        if key not in kept.answers:
            if kept.is_rehearsing:
                raise _Unanswered(key, query)
            waiting = self._with_expected({key: query})
            found = self.profile.one_pass(self, list(waiting.values()))
            kept.answers.update(zip(waiting, found, strict=True))
        return deepcopy(kept.answers[key])

    def _with_expected(self, queries: dict[Hashable, Query]) -> dict[Hashable, Query]:
        kept = self._kept
        kept.is_rehearsing = True
        try:
            for task in list(kept.tasks):
                if len(queries) == _MOST_QUERIES:
                    break
                try:
                    task()
                except _Unanswered as unanswered:
                    queries.setdefault(*unanswered.args)
                    continue
                except InputError:
                    # If it is no fault of a guess, the real work will raise it in its turn.
                    pass
                kept.tasks.remove(task)
        finally:
            kept.is_rehearsing = False
        return queries


def by_plans(
    total_each: Callable[[Sequence["QueryPlan"], Sequence[Coded]], list[pl.DataFrame]],
    engine: SharedPasses,
    queries: Sequence[Query],
) -> list[Totals]:
    """One pass on a remote engine. `total_each` runs plans that share their stages."""
    from countcost.engines.compiling import compile_queries

    compiled = compile_queries(queries, engine.ops)
    plans = [plan for plan, _ in compiled]
    answers = total_each(plans, engine.coded) if plans[1:] else [engine.run(plans[0])]
    each = zip(compiled, answers, strict=True)
    return [read(engine.checked(plan, answer)) for (plan, read), answer in each]
