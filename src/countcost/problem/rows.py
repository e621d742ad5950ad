"""The rows of a problem, as arrays or as expressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from countcost.core.formulas import Formula
from countcost.core.labels import code_key
from countcost.core.ops import Ops
from countcost.core.types import Column

Entries: TypeAlias = Sequence[Sequence[float | Formula]]


class Text(NamedTuple):
    """A column of text: row `i` holds `names[codes[i]]`."""

    names: tuple[str, ...]
    codes: Column

    def lookup(self, values: Mapping[str, float], default: float, ops: Ops) -> Column:
        """The value that a table has for each row's text, forgiving case and spaces."""
        by_key = {code_key(name): value for name, value in values.items()}
        return ops.pick(self.codes, [float(by_key.get(code_key(n), default)) for n in self.names])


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
    texts: Mapping[str, Text] = field(default_factory=dict)
    span: slice | None = None

    def lookup(self, column: str, values: Mapping[str, float], default: float = 0.0) -> Column:
        """The value that a table has for each row's text in a column, or else the default."""
        return self.texts[column].lookup(values, default, self.ops)

    def value(self, entry: float | Formula) -> Column:
        """What a number or a formula comes to in each row."""
        if isinstance(entry, Formula):
            return self.ops.keep(entry.evaluate(self.numbers, self.ops, self.lookup))
        return entry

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
        """What each of a row's cases weighs in a cost. In a `Problem` it is 0 without a class."""
        return self.role("weight", 1.0)

    @property
    def given_weight(self) -> Column:
        """What the file says that each of a row's cases weighs, whether or not it has a class."""
        return self.role("given_weight", self.weight)

    @property
    def labelled(self) -> Column:
        """Whether a row's class is known. Where it is not, `actual` is 0 and means nothing."""
        return self.role("labelled", True)

    @property
    def group(self) -> Column:
        return self.role("group")

    @property
    def period(self) -> Column:
        return self.role("per")

    @cached_property
    def costs(self) -> list[list[Column]]:
        """Each row's cost for every class and action. Constants stay constants."""
        return [
            list(map(self.value, row) if Formula in map(type, row) else row) for row in self.entries
        ]

    @cached_property
    def own_costs(self) -> list[Column]:
        """What each action costs for the row's actual class."""
        by_action = zip(*self.costs, strict=True)
        return [self.ops.keep(self.ops.pick(self.actual, list(column))) for column in by_action]

    @cached_property
    def total_weight(self) -> Column:
        """The row's whole weight."""
        return self.count * self.weight
