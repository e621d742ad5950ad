"""How many values a key can take, from the expression that makes it: interval arithmetic."""

import math
import operator
from collections.abc import Sequence
from itertools import product
from typing import TypeAlias

from countcost.core.types import Column
from countcost.engines.tracing import Expr
from countcost.problem.schema import Coded

_Range: TypeAlias = tuple[float, float]
# A key is made in a few steps from something whose range is known, or else it is not worth knowing.
_DEEPEST = 40


def extent(key: Column, coded: Sequence[Coded]) -> int | None:
    """A number that a key of whole numbers from 0 is sure to stay below, if one is known."""
    if not isinstance(key, Expr) or key.kind == "float":
        return None
    found = _range(key, coded, {}, _DEEPEST)
    return int(found[1]) + 1 if found and found[0] >= 0 else None


def _range(
    column: Column, coded: Sequence[Coded], known: dict[Expr, _Range | None], depth: int
) -> _Range | None:
    if not isinstance(column, Expr):
        return (column, column) if math.isfinite(column) else None
    if column.kind == "bool":
        return 0, 1
    if column in known or not depth:
        return known.get(column)
    found: Sequence[float] = ()
    match column.operation, column.arguments:
        case "label", (j,):
            found = list(coded[j].codes.values())
        case "pick", (_, table):
            found = table
        case "remainder" | "mod", (_, int(divisor)):
            found = 0, divisor - 1
        case "clip", (_, float(low) | int(low), float(high) | int(high)):
            found = low, high
        case "cast" | "floor", (inner,):
            found = _range(inner, coded, known, depth - 1) or ()
            if column.operation == "floor" or column.kind == "int":
                found = list(map(math.floor, found))
        case "where" | "add" | "sub" | "mul" as name, (*_, left, right):
            one, other = (_range(side, coded, known, depth - 1) for side in (left, right))
            if one and other and name == "where":
                found = *one, *other
            elif one and other:
                found = [getattr(operator, name)(*pair) for pair in product(one, other)]
    known[column] = (min(found), max(found)) if found and all(map(math.isfinite, found)) else None
    return known[column]
