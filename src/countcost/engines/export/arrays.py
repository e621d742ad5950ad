"""A traced policy run on arrays, with the exported SQL's treatment of unsound rows."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countcost.core.errors import InputError
from countcost.core.types import Bools, Column, Floats
from countcost.engines.export import runtime
from countcost.engines.export.program import Program
from countcost.engines.tracing import Expr
from countcost.tables.cells.columns import Columns

_OPERATIONS: dict[str, Callable[..., Column]] = {
    name: getattr(np, name)
    for name in ("where", "minimum", "maximum", "clip", "abs", "log", "exp", "floor")
}
_OPERATIONS |= {"is_nan": np.isnan, "invert": np.logical_not}


def run(
    program: Program, read: Columns, if_missing: str | None, figures: Sequence[Column]
) -> tuple[NDArray[Any], list[Floats]]:
    """Each row's action or None, and the figures, which are NaN unless the row is sound.

    `read` has each of the program's inputs under its name, with its gaps.
    """
    found: dict[int, Column] = {}
    lacking = np.zeros(read.rows, dtype=bool)

    def value(one: Column) -> Column:
        return found[id(one)] if isinstance(one, Expr) else one

    for expr in program.inputs:
        found[id(expr)], gaps = _input(expr, read)
        lacking |= gaps
    sound = ~lacking
    with np.errstate(all="ignore"):
        for expr in program.needed([*(c.value for c in program.checks), program.action, *figures]):
            if id(expr) not in found:
                found[id(expr)] = _worked(expr, list(map(value, expr.arguments)))
    for check in program.checks:
        sound &= (value(check.value) >= check.low) & (value(check.value) <= check.high)
    names = np.array([*program.actions, if_missing, None], dtype=object)
    chosen = np.where(sound, value(program.action), np.where(lacking, -2, -1))
    return names[chosen.astype(np.intp)], [np.where(sound, value(f), np.nan) for f in figures]


def _input(expr: Expr, read: Columns) -> tuple[Column, Bools]:
    """An input's values, and its gaps. A text is its distinct keys, and each row's among them."""
    (source,) = expr.arguments
    if expr.operation == "number":
        values = read.numbers[source.name]
        return values, ~(np.abs(values) < runtime.LARGEST)
    labels = read.labels[source.name]
    understand = runtime.category if expr.operation == "text" else runtime.label

    def meaning(name: str) -> Any:
        try:
            return understand(name, source.name, *source.labels)
        except runtime.Missing:
            return None
        except ValueError as error:
            raise InputError(str(error)) from None

    keys = list(map(meaning, labels.names))
    gaps = np.take([key is None for key in keys], labels.codes)
    if expr.operation == "text":
        return (keys, labels.codes), gaps
    return np.take([key or 0 for key in keys], labels.codes), gaps


def _worked(expr: Expr, arguments: Sequence[Any]) -> Column:
    match expr.operation:
        case "lookup":
            (keys, codes), table, default = arguments
            assert isinstance(table, Mapping)
            return np.take([table.get(key, default) for key in keys], codes)
        case "among":
            (keys, codes), wanted = arguments
            return np.take([key in wanted for key in keys], codes)
        case "cast":
            return arguments[0].astype(np.float64 if expr.kind == "float" else np.int64)
    return (_OPERATIONS.get(expr.operation) or getattr(operator, expr.operation))(*arguments)
