"""Rows of a problem, and the one operation that an engine offers on them: grouped totals."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, TypeAlias

from countcost.core.formulas import Formula
from countcost.core.ops import Ops
from countcost.core.types import Column, Floats

Entries: TypeAlias = Sequence[Sequence[float | Formula]]


@dataclass(frozen=True)
class Rows:
    """Columns of all the rows or of a run of them, as arrays or as an engine's expressions.

    `number` is the row's place in the source, from 0. `actual` and `fold` are indices. `roles`
    holds, by keyword, the numbers or codes in each column of the roles that are in use. `span` is
    where a run of arrays lies among all the rows.
    """

    ops: Ops
    entries: Entries
    numbers: Mapping[str, Column]
    predicted: Mapping[str, Column]
    number: Column
    actual: Column = 0
    fold: Column = 0
    roles: Mapping[str, tuple[Column, ...]] = field(default_factory=dict)
    group: Column = None
    span: slice | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "group", self.role("group", self.group))

    def role(self, keyword: str, default: Column = None) -> Column:
        """The values of a role that has one column, or `default` if it is not in use."""
        (values,) = self.roles.get(keyword, (default,))
        return values

    @property
    def count(self) -> Column:
        """How many cases a row stands for."""
        return self.role("count", 1.0)

    @property
    def weight(self) -> Column:
        """What each of a row's cases weighs."""
        return self.role("weight", 1.0)

    @property
    def segment(self) -> Column:
        return self.role("by", 0)

    @property
    def period(self) -> Column:
        return self.role("per")

    @cached_property
    def costs(self) -> list[list[Column]]:
        """Each row's cost for every class and action. Constants stay constants."""
        return [[self._value(entry) for entry in row] for row in self.entries]

    @cached_property
    def own_costs(self) -> list[Column]:
        """What each action costs for the row's actual class."""
        by_action = zip(*self.costs, strict=True)
        return [self.ops.keep(self.ops.pick(self.actual, list(column))) for column in by_action]

    @cached_property
    def total_weight(self) -> Column:
        """The row's whole weight."""
        return self.count * self.weight

    def _value(self, entry: float | Formula) -> Column:
        if isinstance(entry, Formula):
            return self.ops.keep(entry.evaluate(self.numbers, self.ops))
        return entry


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
