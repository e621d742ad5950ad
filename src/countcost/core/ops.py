"""The few row-wise operations that formulas and policies are written in.

Code that uses only these, with arithmetic and comparisons, runs unchanged on NumPy arrays and
on an engine's expressions.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from countcost.core.types import Column


class Ops:
    """Row-wise operations on NumPy arrays. Engines subclass this. Any argument may be a number."""

    def where(self, condition: Column, then: Column, otherwise: Column) -> Column:
        # `np.where` branches on every row, which is several times slower than arithmetic.
        if isinstance(condition, np.ndarray) and condition.dtype.kind == "b":
            if type(then) is type(otherwise) is float and (then, repr(otherwise)) == (1.0, "0.0"):
                return condition.astype(np.float64)
            if type(then) is type(otherwise) is int and max(abs(then), abs(otherwise)) < 2**62:
                chosen = condition.astype(np.int64)
                chosen *= then - otherwise
                chosen += otherwise
                return chosen
        return np.where(condition, then, otherwise)

    def minimum(self, left: Column, right: Column) -> Column:
        return np.minimum(left, right)

    def maximum(self, left: Column, right: Column) -> Column:
        return np.maximum(left, right)

    def clip(self, values: Column, low: float, high: float) -> Column:
        if isinstance(values, float):
            return np.float64(min(max(values, low), high))
        return np.clip(values, low, high)

    def abs(self, values: Column) -> Column:
        return np.abs(values)

    def log(self, values: Column) -> Column:
        return np.log(values)

    def exp(self, values: Column) -> Column:
        return np.exp(values)

    def floor(self, values: Column) -> Column:
        """Round down, to 64-bit integers."""
        return np.floor(values).astype(np.int64)

    def remainder(self, values: Column, divisor: int) -> Column:
        """`values % divisor` for 64-bit integers from 0.

        NumPy divides by a constant far faster than that, and faster still without signs.
        """
        whole = (np.asarray(values, np.int64).view(np.uint64) // divisor).view(np.int64)
        whole *= -divisor
        whole += values
        return whole

    def pick(self, index: Column, choices: list[Column]) -> Column:
        """`choices[index]`, row by row."""
        if all(np.ndim(choice) == 0 for choice in choices):
            return np.asarray(choices).take(index)
        picked = choices[0]
        for position, choice in enumerate(choices[1:], start=1):
            picked = np.where(index == position, choice, picked)
        return picked

    def has_arrays(self, *columns: Column) -> bool:
        """Whether these are, or will be, NumPy arrays. Only then may they be given to `call`."""
        return all(isinstance(column, np.ndarray) and column.ndim for column in columns)

    def call(self, function: Callable[..., Column], *arguments: Any) -> Column:
        """A step that NumPy has a quicker way to take.

        The function is a module's own. It takes columns, numbers and tuples of numbers, writes to
        none of them, and returns no part of a column.
        """
        return function(*arguments)

    def doubting(self) -> AbstractContextManager[None]:
        """A block in which values may be NaN, which an engine must then treat as NumPy does."""
        return nullcontext()

    def keep(self, values: Column) -> Column:
        """Mark a result that is used more than once, so that an engine computes it once."""
        return values


NUMPY = Ops()
