"""A policy as Python: one function, to call here or to write to a file of its own."""

import ast
import decimal
import inspect
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from countcost.core.types import Column
from countcost.engines.export import runtime
from countcost.engines.export.notation import (
    ATOM,
    CHOICE,
    COMPARISON,
    OR,
    SIGNS,
    SUM,
    Notation,
    comment,
    short,
)
from countcost.engines.export.program import Program
from countcost.engines.tracing import Expr

_FUNCTIONS = {"minimum": "min", "maximum": "max", "abs": "abs", "clip": "clip"}
_FUNCTIONS |= {"log": "math.log", "exp": "math.exp", "pow": "math.pow"}
_GLOBALS: dict[str, Any] = {**vars(runtime), "math": math}
_TAKEN = {*_GLOBALS, *_FUNCTIONS.values(), "case", "decide", "action", "float", "int", "bool"}
_INDENT = "    "

Working = tuple[str, dict[str, float] | None, dict[str, float] | None]


def compiled(program: Program, classes: Sequence[str]) -> Callable[[Mapping[str, Any]], Working]:
    """A function that gives a case's action, probabilities and expected costs."""
    results = [*program.probabilities, *program.expected_costs]
    writer = _Python(program, results)

    def by_name(names: Sequence[str], values: Sequence[Column]) -> str:
        pairs = zip(names, values, strict=False)
        items = (f"{n!r}: {writer.text(v) if isinstance(v, Expr) else float(v)}" for n, v in pairs)
        return f"{{{', '.join(items)}}}" if values else "None"

    rest = (
        f", {by_name(classes, program.probabilities)}"
        f", {by_name(program.actions, program.expected_costs)}"
    )
    body = [*writer.body(None), f"return ({writer.action(program.action)}){rest}"]
    namespace = dict(_GLOBALS)
    # A policy's own text reaches this source only through repr.
    exec("\n".join([*writer.tables, "def decide(case):", *_indented(body)]), namespace)
    function: Callable[[Mapping[str, Any]], Working] = namespace["decide"]
    return function


def source(program: Program, about: Sequence[str], if_missing: str | None) -> str:
    """A file that needs only the standard library, and has `decide(case) -> str`."""
    writer = _Python(program, [])
    body = ['"""The action for one case, which maps the names of columns to their values."""']
    body += writer.body(if_missing)
    for condition, then in writer.branches(program.action):
        give = f"return {writer.action(then)}"
        body += [give] if condition is None else [f"if {writer.text(condition)}:", _INDENT + give]
    decide = "\n".join(["def decide(case) -> str:", *_indented(body)])
    imports, definitions = set[str](), dict[str, str]()
    _gather("\n".join([*writer.tables, decide]), _GLOBALS, imports, definitions)
    # Python would take "coding:" in a comment on the first two lines for the file's encoding.
    top = ['"""A countcost policy. Call decide(case) for its action."""', "", *comment(about, "#")]
    top += ["", "from __future__ import annotations", "", *sorted(imports, key=_import_order)]
    top += ["", *writer.tables] if writer.tables else []
    return "\n\n\n".join(["\n".join(top).rstrip(), decide, *definitions.values()]) + "\n"


class _Python(Notation):
    signs: ClassVar = SIGNS | {"eq": "==", "ne": "!=", "and_": "and", "or_": "or", "invert": "not"}

    def __init__(self, program: Program, results: Sequence[Column]) -> None:
        self.program, self.steps = program, program.steps([program.action, *results], _TAKEN)
        self.names = {id(expr): name for name, expr in self.steps}
        self._tables: dict[str, str] = {}

    @property
    def tables(self) -> list[str]:
        """The definitions of the tables that have been used so far."""
        return [f"{name} = {text}" for text, name in self._tables.items()]

    def _table(self, stem: str, text: str) -> str:
        count = sum(name.startswith(stem) for name in self._tables.values())
        return self._tables.setdefault(text, f"{stem}_{count + 1}" if count else stem)

    def body(self, if_missing: str | None) -> list[str]:
        """Read the case, check it, and work out every step."""
        program, count = self.program, len(self.program.inputs)
        lines = [f"{name} = {self._read(expr)}" for name, expr in self.steps[:count]]
        if if_missing is not None:
            lines = [
                "try:",
                *_indented(lines),
                "except Missing:",
                f"{_INDENT}return {if_missing!r}",
            ]
        early = set(map(id, program.needed([check.value for check in program.checks])))
        lines += self._assigned(step for step in self.steps[count:] if id(step[1]) in early)
        for value, low, high, what in program.checks:
            lines.append(f"require({self.text(value)}, {short(low)}, {short(high)}, {what!r})")
        return [*lines, *self._assigned(s for s in self.steps[count:] if id(s[1]) not in early)]

    def _assigned(self, steps: Iterable[tuple[str, Expr]]) -> Iterator[str]:
        for name, expr in steps:
            lines = self.lines(expr)
            if len(lines) == 1:
                yield f"{name} = {lines[0]}"
            else:
                yield from (f"{name} = (", *_indented(lines), ")")

    def _read(self, expr: Expr) -> str:
        (read,) = expr.arguments
        value = f"cell(case, {read.column!r})"
        if read.place is not None:
            value = f"entry(case, {read.column!r}, {read.place})"
        tables = "".join(f", {self._table('LABELS', repr(table))}" for table in read.labels)
        function = "category" if expr.operation == "text" else expr.operation
        return f"{function}({value}, {read.name!r}{tables})"

    def action(self, value: Column) -> str:
        """An action's name, from its index."""
        *tests, (_, last) = self.branches(value)
        chain = "".join(f"({self.action(then)}) if {self.text(c, OR)} else " for c, then in tests)
        if not isinstance(last, Expr):
            return chain + repr(self.program.actions[int(last)])
        index = self.text(last) if last.kind == "int" else f"int({self.text(last)})"
        return f"{chain}{self._table('ACTIONS', repr(self.program.actions))}[{index}]"

    def constant(self, value: float) -> str:
        # A float stays one, since Python's arithmetic on integers is exact where NumPy's rounds.
        return repr(value) if math.isfinite(value) else re.sub("(?=inf|nan)", "math.", repr(value))

    def other(self, expr: Expr) -> tuple[str, int]:
        first, *rest = expr.arguments
        match expr.operation:
            case "where":
                *tests, (_, last) = self.branches(expr, expr)
                each = (f"{self.text(then, OR)} if {self.text(c, OR)} else " for c, then in tests)
                return "".join(each) + self.text(last, OR), CHOICE
            case "cast":
                return f"{expr.kind}({self.text(first)})", ATOM
            case "floor":
                return f"{self.text(first, SUM + 1)} // 1", SUM
            case "is_nan":
                return f"math.isnan({self.text(first)})", ATOM
            case "among":
                return f"{self.text(first)} in {rest[0]!r}", COMPARISON
            case "lookup":
                pairs = (f"{key!r}: {self.constant(value)}" for key, value in rest[0].items())
                table = self._table(f"BY_{self.text(first).upper()}", f"{{{', '.join(pairs)}}}")
                return f"{table}.get({self.text(first)}, {self.text(rest[1])})", ATOM
        return f"{_FUNCTIONS[expr.operation]}({', '.join(map(self.text, expr.arguments))})", ATOM


def _indented(lines: Iterable[str]) -> list[str]:
    return [_INDENT + line for line in lines]


def _import_order(line: str) -> tuple[bool, str]:
    return line.startswith("from"), line


def _gather(
    code: str, scope: Mapping[str, Any], imports: set[str], definitions: dict[str, str]
) -> None:
    """Add the imports and the source of everything that some code uses from its module."""
    for node in ast.walk(ast.parse(code)):
        if not isinstance(node, ast.Name) or node.id not in scope or node.id in definitions:
            continue
        name, value = node.id, scope[node.id]
        if inspect.ismodule(value):
            imports.add(f"import {name}")
        elif isinstance(value, decimal.Context):
            imports.add("from decimal import Context")
            definitions[name] = f"{name} = Context(prec={value.prec})"
        elif not callable(value):
            imports.update(["import re"] if isinstance(value, re.Pattern) else [])
            definitions[name] = f"{name} = {value!r}"
        elif value.__module__.startswith("countcost."):
            definitions[name] = inspect.getsource(value).rstrip()
            _gather(definitions[name], vars(inspect.getmodule(value)), imports, definitions)
        else:
            imports.add(f"from {value.__module__} import {name}")
