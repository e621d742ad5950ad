"""The one operation that an engine offers on rows: grouped totals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias, runtime_checkable

from countcost.core.sums import total_by
from countcost.core.types import Column, Floats
from countcost.problem.rows import Rows


@dataclass(frozen=True)
class Query:
    """Sums, minima and maxima for each combination of keys that occurs.

    A key is a score or a small index. Anything here may be a plain number, the same on every row.
    To save work, an engine may leave out the rows that are not `wanted`.
    """

    keys: Sequence[Column] = ()
    sums: Iterable[Column] = ()
    lows: Iterable[Column] = ()
    highs: Iterable[Column] = ()
    wanted: Column = True


@dataclass(frozen=True)
class Totals:
    """A query's answer, sorted by its keys: for each thing asked, an array over the groups."""

    keys: list[Column]
    sums: list[Floats]
    lows: list[Floats]
    highs: list[Floats]

    def by_code(self, size: int) -> list[Floats]:
        """Each sum for every code of the first key, from 0, whether or not that code occurs."""
        return [total_by(self.keys[0], column, size) for column in self.sums]


class Engine(Protocol):
    """Where the rows are."""

    @property
    def size(self) -> int:
        """The number of rows."""

    @property
    def arrays(self) -> Rows | None:
        """All the rows as arrays, if they are in memory."""

    def totals(self, ask: Callable[[Rows], Query]) -> Totals:
        """Answer a query in one pass. `ask` may be called for several runs of rows at once."""


def total_of(engine: Engine, values: Callable[[Rows], Column]) -> float:
    """The sum of one value over all the rows."""
    return float(engine.totals(lambda rows: Query(sums=[values(rows)])).sums[0][0])


# Work that asks an engine some queries, and has no other effect.
Task: TypeAlias = Callable[[], object]


@runtime_checkable
class Sharing(Engine, Protocol):
    """An engine whose passes are dear, and which can answer several queries in one."""

    def expect(self, tasks: Iterable[Task]) -> None:
        """Say what will be asked, in place of what was said before, so that it is answered early.

        This changes no answer. A task that is never really done only wastes some work.
        """

    def outline(self) -> tuple[Floats, Mapping[str, tuple[float, float]]]:
        """What is known before any query: each class's rows, and each number column's range."""


def expect(engine: Engine, tasks: Iterable[Task]) -> None:
    """Tell an engine what will be asked, if it can use that."""
    if isinstance(engine, Sharing):
        engine.expect(tasks)
