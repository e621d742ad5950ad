"""Formulas: arithmetic on a row's own columns, and comparisons with text, and nothing else."""

import ast
import math
import operator
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from itertools import accumulate
from typing import TypeAlias

import numpy as np

from countcost.core.column_names import find_column, matching_columns
from countcost.core.errors import InputError, listing, printable, quote, suggest
from countcost.core.ops import NUMPY, Ops
from countcost.core.types import Column

MAX_LENGTH = 2_000
MAX_DEPTH = 100

_Step: TypeAlias = Callable[[Mapping[str, Column], Ops], Column]

# Gives each row the value that a table has for its text in a column, or else 0.
Lookup: TypeAlias = Callable[[str, Mapping[str, float]], Column]
# Steps find the `Lookup` among the columns, under a name that no column has.
_LOOKUP = ""

_ARITHMETIC = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
}
_COMPARISONS = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
# Each function's method of Ops, and whether it takes two or more arguments rather than one.
_FUNCTIONS = {
    "min": ("minimum", True),
    "max": ("maximum", True),
    "abs": ("abs", False),
    "log": ("log", False),
    "exp": ("exp", False),
}
_ALLOWED = (
    "A formula may use numbers, columns, + - * / **, comparisons, and, or, not, "
    "min, max, abs, log, exp, 'a if condition else b', and text as in country == \"DE\". "
    "Put an odd column name in `backticks`."
)
# A column's name in backticks, or text in quotes, which a word processor may have curled.
_QUOTED = re.compile(r"""`([^`]*)`|"([^"]*)"|'([^']*)'|[“„]([^“”]*)[“”]|‘([^’]*)’""")
_SLIPS = (
    (r"[0-9]\s*%", "Write a percentage as a fraction: 0.05 for 5%."),
    (r"[$€£¥₹]", "Leave out the currency sign; a costs file can name the unit."),
    (r"[0-9],[0-9]", "Write numbers with a decimal point and no thousands separators: 1234.5."),
    (r"\^", "Write a power as **."),
    (r"[^=<>!]=[^=]", "Compare with ==."),
    (r"^=", "Leave out the leading equals sign."),
)


@dataclass(frozen=True)
class Formula:
    """A parsed formula, with the table's own names for the `columns` of numbers that it uses.

    `texts` holds each column that it compares with text, and that text.
    """

    text: str
    columns: tuple[str, ...]
    _step: _Step = field(repr=False, compare=False)
    texts: tuple[tuple[str, str], ...] = ()

    def evaluate(
        self, columns: Mapping[str, Column], ops: Ops = NUMPY, lookup: Lookup | None = None
    ) -> Column:
        """The value for each row of Float64 columns. It may be infinite or NaN."""
        with np.errstate(all="ignore"), ops.doubting():
            return _plain(self._step({**columns, _LOOKUP: lookup} if self.texts else columns, ops))


def parse_formula(text: str, table_columns: Sequence[str], what: str = "cost") -> Formula:
    """Parse a formula over a table's columns. `what` names it in a refusal.

    >>> formula = parse_formula("10 + 0.1 * max(`Net amount`, 0)", ["net amount"])
    >>> formula.evaluate({"net amount": np.array([-5.0, 200.0])}).tolist()
    [10.0, 30.0]
    """
    if len(text) > MAX_LENGTH:
        raise _refusal(
            what, text, f"is over {MAX_LENGTH:,} characters long. Compute it as a column."
        )
    # A plain number stays a number, even where a column is named 5.
    if matching_columns(text, table_columns) and not re.fullmatch(r"[-+]?[0-9.]+", text.strip()):
        name = find_column(text, table_columns, "the table")
        return Formula(text, (name,), lambda columns, _: columns[name])
    if (inner := _negated_part(text)) and matching_columns(inner, table_columns):
        whole = parse_formula(inner, table_columns)
        return Formula(text, whole.columns, lambda *row: whole._step(*row) * -1.0)
    parser = _Parser(text, table_columns, what)
    step = parser.number(parser.tree, 0)
    return Formula(text, tuple(parser.used), step, tuple(parser.texts))


def negation(text: str) -> str:
    """Minus a formula."""
    return _negated_part(text) or f"-({text})"


def _negated_part(text: str) -> str | None:
    """The `x` of a formula that is all one `-(x)`."""
    if not (text.startswith("-(") and text.endswith(")")):
        return None
    depths = accumulate({"(": 1, ")": -1}.get(char, 0) for char in text[2:-1])
    return text[2:-1] if min(depths, default=0) >= 0 else None


def constant_value(text: str, table_columns: Sequence[str]) -> float | None:
    """What a formula comes to, if it can be read and uses no column.

    >>> constant_value("10/2", []), constant_value("30-60", ["30-60"]), constant_value("fee", [])
    (5.0, None, None)
    """
    try:
        formula = parse_formula(text, table_columns)
    except InputError:
        return None
    return None if formula.columns or formula.texts else float(formula.evaluate({}))


class _Parser:
    """Turns Python's syntax tree into nested functions, refusing every node that is not listed."""

    def __init__(self, text: str, columns: Sequence[str], what: str) -> None:
        self.text, self.columns, self.refusal = text, columns, partial(_refusal, what, text)
        self.texts: dict[tuple[str, str], None] = {}
        self.literals: dict[str, str] = {}
        self.used: dict[str, None] = {}
        self.quoted: dict[str, str] = {}
        self.stem = "_" * (text.count("_") + 1) + "q"
        self.code = " ".join(_QUOTED.sub(self._stand_in, text).split())
        try:
            # Python would drop what follows a #.
            if "#" in self.code:
                raise SyntaxError
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(self.code, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._not_allowed() from None

    def _stand_in(self, match: re.Match[str]) -> str:
        name = f"{self.stem}{len(self.quoted) + len(self.literals)}"
        (self.quoted if match.lastindex == 1 else self.literals)[name] = match[match.lastindex or 0]
        return f" {name} "

    def _not_allowed(self) -> InputError:
        remedy = next((hint for slip, hint in _SLIPS if re.search(slip, self.code)), _ALLOWED)
        nearest = suggest(self.text, self.columns)
        if remedy == _ALLOWED and nearest.endswith("?"):
            remedy = f"{nearest} {remedy}"
        return self.refusal(f"cannot be read. {remedy}")

    def number(self, node: ast.expr, depth: int) -> _Step:
        if depth > MAX_DEPTH:
            raise self.refusal(f"is nested over {MAX_DEPTH} deep. Compute it as a column.")
        depth += 1
        match node:
            case ast.Constant(value=int() | float() as value):
                constant = np.float64(value if abs(value) < 1e308 else math.inf)
                return lambda *_: constant
            case ast.Name(id=written) if written not in self.literals:
                name = self._column(self.quoted.get(written, written))
                self.used[name] = None
                return lambda columns, _: columns[name]
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
                inner = self.number(node.operand, depth)
                factor = np.float64(-1 if isinstance(sign, ast.USub) else 1)
                return lambda *row: _apply(operator.mul, inner(*row), factor)
            case ast.BinOp() if type(node.op) in _ARITHMETIC:
                left, right = self.number(node.left, depth), self.number(node.right, depth)
                return lambda *row: _apply(_ARITHMETIC[type(node.op)], left(*row), right(*row))
            case ast.IfExp():
                then, otherwise = self.number(node.body, depth), self.number(node.orelse, depth)
                return self._choice(self._condition(node.test, depth), then, otherwise)
            case ast.Compare() | ast.UnaryOp(op=ast.Not()):
                return self._choice(self._condition(node, depth), _one, _zero)
            case ast.BoolOp() if all(map(_is_condition, node.values)):
                return self._choice(self._condition(node, depth), _one, _zero)
            case ast.Call(func=ast.Name(id=function), keywords=[]):
                return self._call(function, node, depth)
        raise self._not_allowed()

    def _column(self, written: str) -> str:
        if not matching_columns(written, self.columns):
            hint = suggest(written, self.columns) if self.columns else "Give a number."
            if (whole := suggest(self.text, self.columns)).endswith("?") and not hint.endswith("?"):
                hint = whole
            elif re.search(rf"[=!]= ?{re.escape(written)}\b", self.code):
                hint = f'If it is text, write "{printable(written)}", in quotes. {hint}'
            raise self.refusal(f"uses {quote(written)}, which is not a column. {hint}")
        return find_column(written, self.columns, "the table")

    def _text_test(self, node: ast.Compare) -> _Step | None:
        """`column == "a"`, `column != "a"` or `column in ("a", "b")`, if that is what it is."""
        if len(node.ops) > 1:
            return None
        column, other, op = node.left, node.comparators[0], type(node.ops[0])
        if op in (ast.Eq, ast.NotEq):
            column, other = (
                (other, column) if self._literal(column) is not None else (column, other)
            )
            values = [self._literal(other)]
        elif op in (ast.In, ast.NotIn):
            values = list(map(self._literal, getattr(other, "elts", [other])))
        else:
            return None
        if not isinstance(column, ast.Name) or column.id in self.literals or None in values:
            return None
        name, wanted = self._column(self.quoted.get(column.id, column.id)), list(map(str, values))
        self.texts |= dict.fromkeys((name, value) for value in wanted)
        found = 1.0 if op in (ast.Eq, ast.In) else 0.0
        table = dict.fromkeys(wanted, 1.0)
        return lambda columns, _: _apply(operator.eq, columns[_LOOKUP](name, table), found)

    def _literal(self, node: ast.expr) -> str | None:
        return self.literals.get(node.id) if isinstance(node, ast.Name) else None

    def _call(self, function: str, node: ast.Call, depth: int) -> _Step:
        if function.lower() not in _FUNCTIONS:
            called = quote(self.quoted.get(function, function))
            raise self.refusal(f"calls {called}. The functions are {listing(_FUNCTIONS)}.")
        method, many = _FUNCTIONS[function.lower()]
        if (len(node.args) > 1) != many or not node.args:
            needs = "two or more values" if many else "one value"
            raise self.refusal(f"must give {function} {needs}, from the same row.")
        for one, other in zip(node.args, node.args[1:], strict=False):
            between = self.code.encode()[(one.end_col_offset or 1) - 1 : other.col_offset + 1]
            if len(node.args) > 2 and re.fullmatch(rb"[0-9],[0-9]", between):
                raise self.refusal(
                    "has a comma between digits. Write numbers as 1234.5, and put a space after "
                    "a comma between values.",
                )
        steps = [self.number(argument, depth) for argument in node.args]

        def call(columns: Mapping[str, Column], ops: Ops) -> Column:
            def run(*values: Column) -> Column:
                engine = NUMPY if all(map(_is_constant, values)) else ops
                return getattr(engine, method)(*map(_plain, values))

            values = [step(columns, ops) for step in steps]
            return reduce(run, values) if many else run(*values)

        return call

    def _condition(self, node: ast.expr, depth: int) -> _Step:
        """A step that gives truth values. As in Python, a number is true unless it is 0."""
        match node:
            case ast.Compare() if test := self._text_test(node):
                return test
            case ast.Compare() if all(type(op) in _COMPARISONS for op in node.ops):
                sides = [self.number(side, depth + 1) for side in [node.left, *node.comparators]]
                tests = [_COMPARISONS[type(op)] for op in node.ops]

                def compare(columns: Mapping[str, Column], ops: Ops) -> Column:
                    values = [side(columns, ops) for side in sides]
                    return _combine(operator.and_, list(map(_apply, tests, values, values[1:])))

                return compare
            case ast.Compare():
                raise self._not_allowed()
            case ast.BoolOp() if depth <= MAX_DEPTH:
                join = operator.and_ if isinstance(node.op, ast.And) else operator.or_
                parts = [self._condition(value, depth + 1) for value in node.values]
                return lambda *row: _combine(join, [part(*row) for part in parts])
            case ast.UnaryOp(op=ast.Not()) if depth <= MAX_DEPTH:
                inner = self._condition(node.operand, depth + 1)
                return lambda *row: ~inner(*row)
        value = self.number(node, depth)
        return lambda *row: _apply(operator.ne, value(*row), np.float64(0))

    @staticmethod
    def _choice(test: _Step, then: _Step, otherwise: _Step) -> _Step:
        def choose(columns: Mapping[str, Column], ops: Ops) -> Column:
            truth = test(columns, ops)
            if _is_constant(truth):
                return (then if truth else otherwise)(columns, ops)
            return ops.where(truth, _plain(then(columns, ops)), _plain(otherwise(columns, ops)))

        return choose


def _one(*_: object) -> Column:
    return np.float64(1)


def _zero(*_: object) -> Column:
    return np.float64(0)


def _is_condition(node: ast.expr) -> bool:
    """Whether Python would give a truth value. Its `amount or 5` is not one, so is refused."""
    if isinstance(node, ast.BoolOp):
        return all(map(_is_condition, node.values))
    negation = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
    return negation or isinstance(node, ast.Compare)


def _is_constant(value: Column) -> bool:
    return isinstance(value, np.generic | float)


def _plain(value: Column) -> Column:
    """Constants are NumPy's, so that 1 / 0 is infinite; but engines want Python's."""
    return value.item() if isinstance(value, np.generic) else value


def _apply(function: Callable[[Column, Column], Column], left: Column, right: Column) -> Column:
    if _is_constant(left) and _is_constant(right):
        return function(np.asarray(left)[()], right)
    return function(_plain(left), _plain(right))


def _combine(join: Callable[[Column, Column], Column], truths: list[Column]) -> Column:
    return reduce(lambda left, right: _apply(join, left, right), truths)


def _refusal(what: str, text: str, problem: str) -> InputError:
    # A gain was negated to make it a cost, and is shown as it was typed.
    text = _negated_part(text) or text
    return InputError(f"The {what} {quote(text)} {problem}")
