"""A traced rule as a list of steps, which the page's script runs in order."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from countcost.core.types import Column
from countcost.engines.export.program import Program
from countcost.engines.tracing import Expr


class Steps:
    """Each step is an operation and the places of its arguments, or a constant, or an input.

    A text is given as its place among its `keys`, and the place after those is any other text.
    """

    def __init__(self, program: Program, keys: Mapping[int, Sequence[str]]) -> None:
        self._program, self._keys = program, keys
        self._places: dict[object, int] = {}
        self.listed: list[list[Any]] = []
        for place, expr in enumerate(program.inputs):
            self._add(id(expr), ["input", place])

    def place(self, value: Column) -> int:
        """Where a value is worked out. Whatever it needs is listed first."""
        if isinstance(value, Expr) and id(value) not in self._places:
            for expr in self._program.needed([value]):
                if id(expr) not in self._places:
                    self._add(id(expr), self._step(expr))
        key = id(value) if isinstance(value, Expr) else _constant(value)
        return self._places[key] if key in self._places else self._add(key, ["constant", key])

    def _add(self, key: object, step: list[Any]) -> int:
        self.listed.append(step)
        return self._places.setdefault(key, len(self.listed) - 1)

    def _step(self, expr: Expr) -> list[Any]:
        operation, (first, *rest) = expr.operation, expr.arguments
        if operation in ("lookup", "among"):
            table, default = rest if operation == "lookup" else (dict.fromkeys(rest[0], 1), 0)
            operation = "pick"
            rest = [*(table.get(key, default) for key in self._keys[id(first)]), default]
        return [operation, *map(self.place, [first, *rest])]


def _constant(value: float) -> str:
    """A number as JavaScript reads it. JSON has no infinity."""
    return "NaN" if math.isnan(value) else repr(float(value)).replace("inf", "Infinity")
