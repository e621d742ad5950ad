"""Lines of arithmetic that are true as they are printed.

A line's result is worked out from its printed numbers, in exact fractions, so that a reader with a
calculator gets the same. A result that had to be rounded says "about".
"""

import math
import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

from countcost.core.errors import printable
from countcost.core.wording import UNDEFINED, amount
from countcost.report.terminal import WIDTH

_OPERATIONS = {"+": operator.add, "-": operator.sub, "x": operator.mul, "/": operator.truediv}
# A number that ends within this many digits is printed whole.
_WHOLE = 10
# The digits tried for the other numbers, until the result is right to the digits that it shows.
_DIGITS = (6, 9, 12, 15)


@dataclass(frozen=True)
class Term:
    """Numbers and other terms, joined by one sign."""

    sign: str
    parts: tuple["Term | float", ...]


def plus(parts: Iterable[Term | float]) -> Term | float:
    """A sum, which is 0 if it has no parts."""
    each = tuple(parts)
    return Term("+", each) if len(each) > 1 else each[0] if each else 0.0


def minus(first: Term | float, second: Term | float) -> Term:
    return Term("-", (first, second))


def times(first: Term | float, second: Term | float) -> Term:
    return Term("x", (first, second))


def over(top: Term | float, bottom: Term | float) -> Term:
    return Term("/", (top, bottom))


def line(label: str, term: Term | float) -> str:
    """The label, the term, one step of it where that helps, and the result.

    >>> print(line("Kappa", over(minus(140, 82), minus(200, 82))))
      Kappa = (140 - 82) / (200 - 82) = 58 / 118 = about 0.4915
    """
    if not isinstance(term, Term):
        text = number(term)
        return _wrapped(label, [text if _ends(term) else f"about {text}"])
    truth = _value(term, _DIGITS[-1])
    digits = next(d for d in _DIGITS if _agree(_value(term, d), truth))
    steps, result = [_text(term, digits)], _value(term, digits)
    if result is None:
        return _wrapped(label, [*steps, UNDEFINED])
    is_exact = all(map(_ends, _numbers(term)))
    values = [_value(part, digits) for part in term.parts]
    shorter = Term(term.sign, tuple(float(value or 0) for value in values))
    if is_exact and all(map(_is_short, values)) and _text(shorter, digits) != steps[0]:
        steps.append(_text(shorter, digits))
    is_exact = (is_exact or not result) and _is_short(result)
    return _wrapped(label, [*steps, number(float(result)) if is_exact else _rounded(result)])


def number(value: float, digits: int = _DIGITS[0]) -> str:
    """A number with all of its digits, if it has few."""
    return amount(value, _DIGITS[-1] if _ends(value) else digits)


def _ends(value: float) -> bool:
    is_whole = float(value).is_integer() and abs(value) < 1e15
    return is_whole or math.isclose(float(f"{value:.{_WHOLE}g}"), value, rel_tol=1e-15)


def _is_short(value: Fraction | None) -> bool:
    return value is not None and _ends(float(value)) and _read(number(float(value))) == value


def _rounded(value: Fraction) -> str:
    """Four digits, or more where a rate would pass for 1."""
    texts = (amount(float(value), digits) for digits in range(4, _WHOLE))
    return f"about {next((text for text in texts if text != '1'), '1')}"


def _agree(value: Fraction | None, truth: Fraction | None) -> bool:
    if value is None or truth is None:
        return value is truth
    # What should cancel leaves a trace in floating point, which more digits would only bring out.
    return _rounded(value) == _rounded(truth) or (not value and abs(truth) < 1e-13)


def _read(text: str) -> Fraction:
    return Fraction(text.replace(",", ""))


def _numbers(term: Term | float) -> Iterator[float]:
    if isinstance(term, Term):
        for part in term.parts:
            yield from _numbers(part)
    else:
        yield term


def _value(term: Term | float, digits: int) -> Fraction | None:
    """What the printed term comes to, or None if it divides by zero."""
    if not isinstance(term, Term):
        return _read(number(term, digits))
    values = [value for part in term.parts if (value := _value(part, digits)) is not None]
    if len(values) < len(term.parts) or (term.sign == "/" and not values[1]):
        return None
    return reduce(_OPERATIONS[term.sign], values)


def _text(term: Term | float, digits: int) -> str:
    if not isinstance(term, Term):
        return number(term, digits)
    adds, texts = term.sign in "+-", []
    for place, part in enumerate(term.parts):
        if isinstance(part, Term):
            bracket = part.sign in "+-" or (place > 0 and not adds)
        else:
            bracket = adds and place > 0 and part < 0
        texts.append(f"({_text(part, digits)})" if bracket else _text(part, digits))
    return f" {term.sign} ".join(texts)


def _wrapped(label: str, steps: list[str]) -> str:
    """A long line goes on below, and breaks only before a sign."""
    lines = [f"  {printable(label)}"]
    for step in steps:
        pieces = [f"= {step}"] if len(step) < WIDTH - 8 else re.split(r" (?=[+/] )", f"= {step}")
        for piece in pieces:
            if len(lines[-1]) + len(piece) >= WIDTH:
                lines.append("   " if piece.startswith("=") else "     ")
            lines[-1] += f" {piece}"
    return "\n".join(lines)
