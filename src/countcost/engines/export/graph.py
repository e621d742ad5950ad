"""A tracer whose expressions are fit to be read, and to be run where arithmetic raises errors."""

import math
import operator
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from countcost.core.labels import code_key
from countcost.core.types import Column
from countcost.engines.export.runtime import LARGEST
from countcost.engines.tracing import COMPARISONS, Expr, Tracer, ValueKind, is_just, plain

# Beyond these, exp overflows or comes to zero.
_EXP_LOW, _EXP_HIGH = -745.0, 709.782712893384
_FEW_CHOICES = 8


class Bounds(NamedTuple):
    """The least and the most that a value can be. Unless `is_finite`, it may be NaN too."""

    low: float
    high: float
    is_finite: bool = True


class Graph(Tracer):
    """Leaves out what cannot change a result, and keeps NumPy's order of operations in the rest.

    NumPy takes log(0) and 1 / 0 to be infinite, where Python and most databases raise an error.
    So each such operation is put behind a test, unless interval arithmetic shows it to be safe.
    """

    def __init__(self) -> None:
        super().__init__()
        self._bounds: dict[int, Bounds] = {}
        # By id: what to call an expression, should it become a step; and those that must be steps.
        self.hints: dict[int, str] = {}
        self.named: set[int] = set()
        # By id: the operations that must stay behind their tests.
        self.guarded: set[int] = set()
        # For each key of a text, the ways in which the policy writes it.
        self.written: dict[str, dict[str, None]] = {}

    def name(self, value: Column, name: str, always: bool = True) -> Column:
        """Give a value a name, unless it has one."""
        if isinstance(value, Expr):
            self.hints.setdefault(id(value), name)
            self.named.update([id(value)] if always else [])
        return value

    def bounds(self, value: Column) -> Bounds:
        if isinstance(value, Expr):
            return self._bounds[id(value)]
        if value != value:
            return Bounds(-math.inf, math.inf, False)
        return Bounds(value, value, math.isfinite(value))

    def expr(self, operation: str, kind: ValueKind, *arguments: Any) -> Expr:
        made = super().expr(operation, kind, *arguments)
        if id(made) not in self._bounds:
            with np.errstate(all="ignore"):
                self._bounds[id(made)] = self._bounds_of(made)
        return made

    def _bounds_of(self, expr: Expr) -> Bounds:
        operation, arguments = expr.operation, expr.arguments
        if expr.kind == "bool":
            return Bounds(0, 1)
        if operation in ("number", "text", "label"):
            return Bounds(-LARGEST, LARGEST)
        if operation == "lookup":
            arguments = (*arguments[1].values(), arguments[2])
        each = list(map(self.bounds, arguments[1:] if operation == "where" else arguments))
        lows, highs, finite = zip(*each, strict=True)
        ends = [-math.inf, math.inf]
        if operation in ("where", "lookup", "cast"):
            ends = [*lows, *highs]
        elif operation == "abs":
            ends = [max(lows[0], -highs[0], 0), max(-lows[0], highs[0])]
        elif operation in ("minimum", "maximum", "clip", "log", "exp"):
            ends = [getattr(np, operation)(*side) for side in (lows, highs)]
        elif operation in ("add", "sub", "mul") or (
            operation == "truediv" and not self.may_be_zero(arguments[1])
        ):
            apply = getattr(operator, operation)
            ends = [apply(np.float64(a), b) for a in each[0][:2] for b in each[1][:2]]
        if np.isnan(ends).any():
            ends = [-math.inf, math.inf]
        return Bounds(float(min(ends)), float(max(ends)), all(finite))

    def may_be_zero(self, value: Column) -> bool:
        low, high, _ = self.bounds(value)
        return low <= 0 <= high

    def _nans(self, *values: Column) -> list[Column]:
        return super()._nans(*(value for value in values if not self.bounds(value).is_finite))

    def combine(self, operation: str, left: Column, right: Column) -> Column:
        left, right = plain(left), plain(right)
        if operation in ("and_", "or_"):
            for one, other in ((left, right), (right, left)):
                if not isinstance(one, Expr):
                    return other if bool(one) == (operation == "and_") else np.bool_(one)
        elif operation in COMPARISONS:
            if (known := self._compared(operation, left, right)) is not None:
                return known
        elif operation in ("truediv", "pow"):
            left, right = self.cast(left, "float"), self.cast(right, "float")
            return (
                self._divided(left, right) if operation == "truediv" else self._power(left, right)
            )
        elif operation == "mul" and not self.doubtful and (is_just(left, 0) or is_just(right, 0)):
            return 0.0
        elif operation == "sub" and is_just(right, 0):
            return self.cast(left, "float") if isinstance(right, float) else left
        return super().combine(operation, left, right)

    def _compared(self, operation: str, left: Column, right: Column) -> Column | None:
        """A comparison in a plainer form, if it has one."""
        test = getattr(operator, operation)
        if isinstance(right, Expr):
            return None
        if left.operation == "where" and not any(isinstance(a, Expr) for a in left.arguments[1:]):
            condition, then, otherwise = left.arguments
            if test(then, right) != test(otherwise, right):
                return condition if test(then, right) else ~condition
        if left.operation == "lookup" and operation in ("eq", "ne"):
            text, table, default = left.arguments
            usual = test(default, right)
            keys = tuple(key for key, value in table.items() if test(value, right) != usual)
            among = self.expr("among", "bool", text, keys) if keys else np.False_
            return ~among if usual else among
        low, high, is_finite = self.bounds(left)
        return np.bool_(test(low, right)) if is_finite and not low <= right <= high else None

    def _behind(
        self, test: Column, operation: str, values: list[Column], instead: Column
    ) -> Column:
        done = self.expr(operation, "float", *values)
        self.guarded.update([id(done)] if isinstance(test, Expr) else [])
        return self.where(test, done, instead)

    def _divided(self, left: Column, right: Column) -> Column:
        if is_just(right, 1):
            return left
        if not self.doubtful:
            # A rule divides by zero only in a case that its checks refuse.
            return self.expr("truediv", "float", left, right)
        return self._behind(right != 0, "truediv", [left, right], left * math.inf)

    def _power(self, base: Column, power: Column) -> Column:
        if is_just(power, 2):
            return base * base
        is_fraction = power != self.floor(power) if isinstance(power, Expr) else power % 1 != 0
        no_root = self.combine("and_", base < 0, is_fraction)
        is_pole = self.combine("and_", base == 0, power < 0)
        is_odd = self.combine("or_", no_root, is_pole)
        instead = self.where(is_pole, math.inf, math.nan)
        found = self._behind(_negated(is_odd), "pow", [base, power], instead)
        if self.bounds(base).is_finite and self.bounds(power).is_finite:
            return found
        # Even beside NaN these come to 1, but beside SQL's null they would not.
        return self.where(self.combine("or_", base == 1, power == 0), 1.0, found)

    def floor(self, values: Column) -> Column:
        return self._call("floor", values)

    def log(self, values: Column) -> Column:
        if not isinstance(values, Expr):
            return super().log(values)
        is_odds = values.operation == "truediv" and not self.doubtful
        instead = self.where(values == 0, -math.inf, math.nan)
        found = self._behind(values > 0, "log", [values], instead)
        return self.name(found, "logit" if is_odds else "logarithm", always=is_odds)

    def exp(self, values: Column) -> Column:
        if not isinstance(values, Expr):
            return super().exp(values)
        inner = values.arguments[0]
        if not self.doubtful and isinstance(inner, Expr) and inner.operation == "clip":
            self.name(inner.arguments[0], "log_odds")
        found = self._behind(_negated(values < _EXP_LOW), "exp", [values], 0.0)
        if isinstance(is_over := values > _EXP_HIGH, Expr):
            self.guarded.update([id(found)])
        return self.name(self.where(is_over, math.inf, found), "odds", always=False)

    def clip(self, values: Column, low: float, high: float) -> Column:
        stem = self.hints.get(id(values), "value")
        return self.name(super().clip(values, low, high), f"{stem}_clipped", always=False)

    def minimum(self, left: Column, right: Column) -> Column:
        return self.name(super().minimum(left, right), "lowest", always=False)

    def pick(self, index: Column, choices: list[Column]) -> Column:
        if len(choices) > _FEW_CHOICES or not isinstance(index, Expr):
            return super().pick(index, choices)
        picked = choices[-1]
        for place in reversed(range(len(choices) - 1)):
            picked = self.where(index == place, choices[place], picked)
        return picked

    def lookup(self, text: Expr, values: Mapping[str, float], default: float) -> Column:
        """The value that a table has for a text, which is known by its `code_key`."""
        for name in values:
            self.written.setdefault(code_key(name), {})[name] = None
        table = {code_key(name): float(value) for name, value in values.items()}
        return self.expr("lookup", "float", text, table, float(default)) if table else default


def _negated(truth: Column) -> Column:
    return ~truth if isinstance(truth, Expr) else not truth
