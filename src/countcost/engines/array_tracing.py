"""Expressions that will be worked out on NumPy arrays, and the working out.

Tracing first means that whatever several queries or rules have in common, such as a score's
log-odds, is worked out once.
"""

import operator
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from countcost.core.ops import NUMPY
from countcost.core.types import Column
from countcost.engines.tracing import COMPARISONS, Expr, Tracer, plain

_TYPES = {"bool": np.bool_, "int": np.int64, "float": np.float64}
# These can write their result over an argument, which is quicker than filling a new array.
_IN_PLACE: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    **{n: getattr(np, n) for n in ("minimum", "maximum", "clip", "abs", "log", "exp", "floor")},
}
# These take whole numbers in any type. For the others, which could overflow, they are widened.
_ANY_WIDTH = (*COMPARISONS, "cast", "pick", "call")


class ArrayTracer(Tracer):
    """Records what only NumPy can do in one step, and spells out nothing that it does anyway."""

    @contextmanager
    def doubting(self) -> Iterator[None]:
        yield

    def divisor(self, left: Column, right: Column) -> Column:
        return right

    def remainder(self, values: Column, divisor: int) -> Column:
        if not isinstance(values, Expr):
            return values % divisor
        return self.expr("remainder", "int", values, divisor)

    def pick(self, index: Column, choices: list[Column]) -> Column:
        if not isinstance(index, Expr) or any(isinstance(choice, Expr) for choice in choices):
            return super().pick(index, choices)
        kind, table = self._alike(*choices)
        if len(set(table)) == 1:
            return table[0]
        return self.expr("pick", kind, self.cast(index, "int"), tuple(table))

    def has_arrays(self, *columns: Column) -> bool:
        return all(isinstance(column, Expr) for column in columns)

    def call(self, function: Callable[..., Column], *arguments: Any) -> Column:
        return self.expr("call", "float", function, *map(plain, arguments))


def uses_of(results: Iterable[Column], given: Container[Expr]) -> Counter[Expr]:
    """How often each expression is needed for some results, if those `given` are at hand."""
    uses = Counter[Expr]()
    waiting = list(results)
    while waiting:
        if isinstance(expr := waiting.pop(), Expr):
            uses[expr] += 1
            if uses[expr] == 1 and expr not in given:
                waiting += expr.arguments
    return uses


class Calculation:
    """Works out expressions on one run of rows, each once, and drops each after its last use.

    `uses` is from `uses_of`, and `values` has an array for each input.
    """

    def __init__(self, uses: Counter[Expr], values: dict[Expr, Column]) -> None:
        self._uses, self._values = dict(uses), values
        # The arrays that were made here and have not been handed out, so may be overwritten.
        self._own = set[Expr]()

    def result(self, column: Column) -> Column:
        """One of the results that `uses` was counted for. It must not be written to."""
        if not isinstance(column, Expr):
            return column
        # A sum over a thousand classes nests too deeply for recursion.
        waiting = [column]
        while waiting:
            if (expr := waiting[-1]) in self._values:
                waiting.pop()
            elif more := [part for part in expr.parts if part not in self._values]:
                waiting += reversed(more)
            else:
                self._values[expr] = self._worked_out(expr)
        self._own.discard(column)
        return self._used(column)

    def _used(self, expr: Expr) -> Column:
        self._uses[expr] -= 1
        return self._values[expr] if self._uses[expr] else self._values.pop(expr)

    def _worked_out(self, expr: Expr) -> Column:
        name, spare = expr.operation, None
        arguments = list(expr.arguments)
        for j, argument in enumerate(expr.arguments):
            if isinstance(argument, Expr):
                arguments[j] = self._used(argument)
                if argument.kind == "int" and name not in _ANY_WIDTH:
                    arguments[j] = arguments[j].astype(np.int64, copy=False)
                if argument in self._own and not self._uses[argument]:
                    spare = arguments[j]
        if name in _IN_PLACE:
            self._own.add(expr)
            return _IN_PLACE[name](*arguments, out=spare)
        if name == "cast":
            return _cast(arguments[0], _TYPES[expr.kind])
        return (_OTHERS.get(name) or getattr(operator, name))(*arguments)


def _cast(values: Column, dtype: type) -> Column:
    is_truth = values.dtype == np.bool_ and dtype is np.int64
    return values.view(np.int8) if is_truth else values.astype(dtype)


def _where(condition: Column, then: Column, otherwise: Column) -> Column:
    """Two numbers are chosen between without branches, which a mixed condition makes slow."""
    if isinstance(then, np.ndarray) or isinstance(otherwise, np.ndarray):
        return np.where(condition, then, otherwise)
    truth = condition.astype(bool, copy=False).view(np.int8)
    if isinstance(then, int) and min(then, otherwise) >= 0 and max(then, otherwise) < 128:
        return truth * (then - otherwise) + otherwise
    if (then, otherwise) == (1, 0):
        return truth.astype(np.float64)
    return np.array([otherwise, then]).take(truth)


_OTHERS: dict[str, Callable[..., Any]] = {
    "where": _where,
    "pick": lambda index, table: np.array(table).take(index),
    "remainder": NUMPY.remainder,
    "call": NUMPY.call,
}
