"""Row-wise arithmetic, recorded rather than done, with NumPy's meaning on every engine."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from countcost.core.ops import Ops
from countcost.core.types import Column

ValueKind: TypeAlias = Literal["bool", "int", "float"]

COMPARISONS = ("lt", "le", "gt", "ge", "eq", "ne")
# The names of a row's number, and of a count of rows.
ROW, ROWS = "row", "rows"


def _operator(name: str, reflected: bool = False) -> Callable[["Expr", Any], Any]:
    def apply(expr: "Expr", other: Column) -> Column:
        return expr.ops.combine(name, *((other, expr) if reflected else (expr, other)))

    return apply


@dataclass(frozen=True, eq=False, repr=False)
class Expr:
    """A column: one operation on other expressions and plain numbers."""

    ops: "Tracer"
    operation: str
    arguments: tuple[Any, ...]
    kind: ValueKind

    # Otherwise a NumPy scalar on the left would wrap the expression in an array.
    __array_ufunc__ = None

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __and__, __rand__ = _operator("and_"), _operator("and_", True)
    __or__, __ror__ = _operator("or_"), _operator("or_", True)
    __mod__ = _operator("mod")
    __lt__, __le__, __gt__, __ge__, __eq__, __ne__ = map(_operator, COMPARISONS)
    __hash__ = object.__hash__

    @property
    def parts(self) -> list["Expr"]:
        """Those of its arguments that are expressions."""
        return [argument for argument in self.arguments if isinstance(argument, Expr)]

    def __neg__(self) -> Column:
        return self * -1

    def __invert__(self) -> "Expr":
        return self.ops.expr("invert", "bool", self)

    def __bool__(self) -> bool:
        raise TypeError("A column is neither true nor false. Use Ops.where.")


def plain(value: Column) -> Column:
    """An expression as it is, and any other number as Python's."""
    return value.item() if isinstance(value, np.generic | np.ndarray) else value


def _kind(value: Column) -> ValueKind:
    if isinstance(value, Expr):
        return value.kind
    return "bool" if isinstance(value, bool) else "int" if isinstance(value, int) else "float"


def is_just(value: Column, number: float) -> bool:
    """Whether a value is this plain number, and no expression."""
    return not isinstance(value, Expr) and value == number


def _some_input(expr: Expr) -> Expr:
    """A column that an expression is made from, which is finite."""
    return _some_input(expr.parts[0]) if expr.parts else expr


class Tracer(Ops):
    """Makes expressions. The same work asked for twice gives the same expression.

    Engines sort NaN above every number, where NumPy's comparisons fail on it and its minimum
    passes it on. While `doubtful` is set, as for a user's formula, NumPy's way is spelt out.
    """

    def __init__(self) -> None:
        # In order of creation, so that every expression follows its arguments.
        self.exprs: dict[tuple[object, ...], Expr] = {}
        self.doubtful = False

    @contextmanager
    def doubting(self) -> Iterator[None]:
        before, self.doubtful = self.doubtful, True
        try:
            yield
        finally:
            self.doubtful = before

    def expr(self, operation: str, kind: ValueKind, *arguments: Any) -> Expr:
        key = (operation, kind, *(id(a) if isinstance(a, Expr) else repr(a) for a in arguments))
        return self.exprs.setdefault(key, Expr(self, operation, arguments, kind))

    def cast(self, value: Column, kind: ValueKind) -> Column:
        value = plain(value)
        if not isinstance(value, Expr):
            return {"bool": bool, "int": int, "float": float}[kind](value)
        return value if value.kind == kind else self.expr("cast", kind, value)

    def _alike(self, *values: Column) -> tuple[ValueKind, list[Column]]:
        """The values as one kind of number, since engines differ in what they convert unasked."""
        kind: ValueKind = "float" if any(_kind(plain(v)) == "float" for v in values) else "int"
        return kind, [self.cast(value, kind) for value in values]

    def combine(self, operation: str, left: Column, right: Column) -> Column:
        if operation in ("and_", "or_"):
            return self.expr(operation, "bool", plain(left), plain(right))
        if operation in ("truediv", "pow"):
            left = self.cast(left, "float")
        kind, (left, right) = self._alike(left, right)
        if operation in COMPARISONS:
            truth = self.expr(operation, "bool", left, right)
            for missing in self._nans(left, right):
                truth = truth | missing if operation == "ne" else truth & ~missing
            return truth
        if operation == "truediv":
            right = self.divisor(left, right)
        neutral = {"add": 0, "mul": 1}.get(operation, np.nan)
        if is_just(left, neutral) or is_just(right, neutral):
            return right if is_just(left, neutral) else left
        return self.expr(operation, kind, left, right)

    def divisor(self, left: Column, right: Column) -> Column:
        """Polars would multiply by a constant's reciprocal, and make 49 / 49 less than 1."""
        return right if isinstance(right, Expr) else _some_input(left) * 0.0 + right

    def _nans(self, *values: Column) -> list[Column]:
        """Tests for NaN, on those of the values that might hold it."""
        return [
            self.expr("is_nan", "bool", value) if isinstance(value, Expr) else np.True_
            for value in values
            if self.doubtful
            and (value.operation != "number" if isinstance(value, Expr) else value != value)
        ]

    def _call(self, operation: str, *values: Column) -> Column:
        kind, arguments = self._alike(*values)
        if any(isinstance(value, Expr) for value in arguments):
            return self.expr(operation, kind, *arguments)
        return plain(getattr(super(), operation)(*arguments))

    def where(self, condition: Column, then: Column, otherwise: Column) -> Column:
        kind, (then, otherwise) = self._alike(then, otherwise)
        if not isinstance(condition, Expr):
            return then if condition else otherwise
        if then is otherwise or (not isinstance(otherwise, Expr) and is_just(then, otherwise)):
            return then
        return self.expr("where", kind, condition, then, otherwise)

    def _extreme(self, operation: str, left: Column, right: Column) -> Column:
        found = self._call(operation, left, right)
        for missing in self._nans(left, right):
            found = self.where(missing, np.nan, found)
        return found

    def minimum(self, left: Column, right: Column) -> Column:
        return self._extreme("minimum", left, right)

    def maximum(self, left: Column, right: Column) -> Column:
        return self._extreme("maximum", left, right)

    def clip(self, values: Column, low: float, high: float) -> Column:
        return self._call("clip", values, low, high)

    def abs(self, values: Column) -> Column:
        return self._call("abs", values)

    def log(self, values: Column) -> Column:
        return self._call("log", self.cast(values, "float"))

    def exp(self, values: Column) -> Column:
        return self._call("exp", self.cast(values, "float"))

    def floor(self, values: Column) -> Column:
        return self.cast(self._call("floor", values), "int")

    def remainder(self, values: Column, divisor: int) -> Column:
        return values % divisor

    def pick(self, index: Column, choices: list[Column]) -> Column:
        if not isinstance(index, Expr):
            return plain(choices[index])

        # Halving keeps the nesting shallow, even for a thousand classes.
        def among(start: int, end: int) -> Column:
            if end - start == 1:
                return plain(choices[start])
            middle = (start + end) // 2
            return self.where(index < middle, among(start, middle), among(middle, end))

        return among(0, len(choices))

    def has_arrays(self, *columns: Column) -> bool:
        return False

    def keep(self, values: Column) -> Column:
        """A query plan stages every expression that is used twice, so none needs marking."""
        return plain(values)
