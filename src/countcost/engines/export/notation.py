"""What writing Python and writing SQL share: operators, brackets and comments."""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from countcost.core.errors import printable
from countcost.core.types import Column
from countcost.engines.tracing import COMPARISONS, Expr, plain

# How tightly each kind of expression binds.
CHOICE, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, ATOM = range(9)
_BINDING = {"or_": OR, "and_": AND, "add": SUM, "sub": SUM, "mul": PRODUCT, "truediv": PRODUCT}
_BINDING |= dict.fromkeys(COMPARISONS, COMPARISON)
SIGNS = {"add": "+", "sub": "-", "mul": "*", "truediv": "/"}
SIGNS |= {"lt": "<", "le": "<=", "gt": ">", "ge": ">="}
_WIDTH = 88


class Notation(ABC):
    """Writes expressions in one language. `names` has each step's name, by id."""

    signs: ClassVar[Mapping[str, str]]
    names: Mapping[int, str]

    @abstractmethod
    def constant(self, value: float) -> str:
        """A number, exactly."""

    @abstractmethod
    def other(self, expr: Expr) -> tuple[str, int]:
        """An expression that is no operator, and how tightly it binds."""

    def text(self, value: Column, binding: int = CHOICE) -> str:
        """A value, in brackets if it binds less tightly than is needed."""
        if not isinstance(value, Expr):
            written = self.constant(plain(value))
            # Two minus signs would start a comment in SQL.
            return f"({written})" if written.startswith("-") and binding > SIGN else written
        if id(value) in self.names:
            return self.names[id(value)]
        written, own = self.worked(value)
        return written if own >= binding else f"({written})"

    def worked(self, expr: Expr) -> tuple[str, int]:
        """An expression itself, even if it has a name, and how tightly it binds."""
        operation = expr.operation
        if operation == "invert":
            return f"{self.signs[operation]} {self.text(expr.arguments[0], SUM)}", NOT
        if operation not in _BINDING:
            return self.other(expr)
        (left, right), binding = expr.arguments, _BINDING[operation]
        if operation == "mul" and not isinstance(right, Expr) and right == -1:
            return f"-{self.text(left, ATOM)}", SIGN
        if operation in ("add", "sub") and not isinstance(right, Expr) and right < 0:
            operation, right = "add" if operation == "sub" else "sub", -right
        # The order of a sum or a product decides its rounding, so it is kept.
        first = self.text(left, binding + (binding == COMPARISON))
        return f"{first} {self.signs[operation]} {self.text(right, binding + 1)}", binding

    def lines(self, expr: Expr) -> list[str]:
        """A step's working: one line or, for a long sum, a line for each term."""
        if len(whole := self.worked(expr)[0]) <= _WIDTH:
            return [whole]
        terms: list[str] = []
        rest: Column = expr
        while self._is_inline(rest, "add") or (rest is expr and expr.operation == "add"):
            terms.append(f"+ {self.text(rest.arguments[1], PRODUCT)}")
            rest = rest.arguments[0]
        return [self.text(rest, SUM), *reversed(terms)] if terms else [whole]

    def branches(self, value: Column, start: Expr | None = None) -> Iterator[tuple[Column, Column]]:
        """A chain of choices as conditions and values. The last has the condition None."""
        while self._is_inline(value, "where") or (start is not None and value is start):
            condition, then, value = value.arguments
            yield condition, then
        yield None, value

    def _is_inline(self, value: Column, operation: str) -> bool:
        is_own = isinstance(value, Expr) and id(value) not in self.names
        return is_own and value.operation == operation


def short(value: float) -> str:
    """The fewest digits that give a finite number back."""
    return str(int(value)) if value == int(value) and abs(value) < 1e9 else repr(value)


def comment(paragraphs: Sequence[str], mark: str) -> list[str]:
    """Text as lines of comment, which nothing in it can end."""
    lines = [line for text in paragraphs for line in textwrap.wrap(printable(text), _WIDTH) or [""]]
    return [f"{mark} {line}".rstrip() for line in lines]
