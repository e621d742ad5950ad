"""A policy as one SELECT."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import ClassVar

from sqlglot import exp

from countcost.core.column_names import column_key
from countcost.core.errors import InputError, quote
from countcost.core.types import Column
from countcost.engines.export import spellings
from countcost.engines.export.dialects import Dialect, dialect_of
from countcost.engines.export.notation import (
    ATOM,
    COMPARISON,
    OR,
    PRODUCT,
    SIGNS,
    SUM,
    Notation,
    comment,
)
from countcost.engines.export.program import Program
from countcost.engines.export.runtime import LARGEST
from countcost.engines.tracing import Expr

_FUNCTIONS = {"minimum": exp.Least, "maximum": exp.Greatest, "abs": exp.Abs, "floor": exp.Floor}
_FUNCTIONS |= {"log": exp.Ln, "exp": exp.Exp, "pow": exp.Pow}
_TAKEN = {"action", "cases", "whole_row"}
# With more operations than this, once every step is copied to its uses, forbid the copying.
_MOST_INLINED = 3_000


def query(
    program: Program, about: Sequence[str], if_missing: str | None, dialect: str, table: str
) -> str:
    """Every column of a table, and then each row's action."""
    speech = dialect_of(dialect)
    if not isinstance(table, str) or not all(table.split(".")):
        raise InputError(f"The table is {quote(table)}. Give a name such as 'risk.payments'.")
    source = ".".join(map(speech.identifier, table.split(".")))
    source += "" if table == "cases" else " AS cases"
    result, read = "action", {column_key(expr.arguments[0].column) for expr in program.inputs}
    while result in read:
        result = f"new_{result}"
    if result != "action":
        about = [*about, f"The policy reads a column named action, so its own is {result}."]
    writer = SqlWriter(program, speech)
    lines = writer.select(source, speech.identifier(result), if_missing, table)
    # Spark fills in ${variables} even in a comment, and carries one on after a backslash.
    header = [re.sub(r"\$(?=\{)|\\$", r"\g<0> ", line) for line in comment(about, "--")]
    return "\n".join([*header, *lines]) + "\n"


class SqlWriter(Notation):
    """Writes a program's action, and the steps that lead to it and to any other `figures`."""

    signs: ClassVar = SIGNS | {"eq": "=", "ne": "<>", "and_": "AND", "or_": "OR", "invert": "NOT"}

    def __init__(self, program: Program, dialect: Dialect, figures: Sequence[Column] = ()) -> None:
        self.program, self.dialect, self._results = program, dialect, [program.action, *figures]
        steps = program.steps(self._results, _TAKEN)
        is_short = len(steps) == 1 and steps[0][1].operation == "number"
        self.steps = [] if is_short else [expr for _, expr in steps]
        # Only a name that is a column's might be a keyword.
        self.names = {
            id(expr): dialect.prefix + name
            if dialect.prefix or expr.parts
            else dialect.identifier(name)
            for name, expr in steps[: len(self.steps)]
        }

    def select(self, source: str, result: str, if_missing: str | None, table: str) -> list[str]:
        dialect, choice = self.dialect, self.choice(if_missing)
        if not self.steps:
            return [
                "SELECT",
                "  *,",
                f"  CASE {' '.join(choice)} END AS {result}",
                f"FROM {source}",
            ]
        stages, case = self.stages(), ["CASE", *_indented(choice), "END"]
        stem = "stage" if re.match(r"(?i)step_", table) else "step"
        names = [f"{stem}_{k + 1}" for k in range(len(stages))]
        is_nested = not (dialect.pack or dialect.prefix)
        keep = "MATERIALIZED " if dialect.inlines and self._inlined() > _MOST_INLINED else ""
        lines = []
        for k, stage in enumerate(stages):
            items = [self.step(expr) for expr in stage]
            if k or not is_nested:
                items.insert(0, [f"{dialect.pack} AS whole_row" if dialect.pack and not k else "*"])
            start = [f"FROM {names[k - 1]}"] if k else [] if is_nested else [f"FROM {source}"]
            lines.append(f"{'), ' if k else 'WITH '}{names[k]} AS {keep}(")
            lines += _indented(["SELECT", *_listed(items), *start])
        lines.append(")")
        if is_nested:
            inner = [*lines, "SELECT", *_indented(case), f"FROM {names[-1]}"]
            items = [["*"], ["(", *_indented(inner), f") AS {result}"]]
            return ["SELECT", *_listed(items), f"FROM {source}"]
        columns = "whole_row.*" if dialect.pack else f"* EXCLUDE ({', '.join(self.names.values())})"
        items = [[columns], [*case[:-1], f"END AS {result}"]]
        return [*lines, "SELECT", *_listed(items), f"FROM {names[-1]}"]

    def _needed(self) -> list[Expr]:
        program = self.program
        return program.needed([*program.inputs, *(c.value for c in program.checks), *self._results])

    def stages(self) -> list[list[Expr]]:
        """The steps in groups, since one cannot use another of the same SELECT."""
        ready: dict[int, int] = {}
        stages = defaultdict(list)
        for expr in self._needed():
            level = max((ready[id(part)] for part in expr.parts), default=0)
            ready[id(expr)] = level + (id(expr) in self.names)
            if id(expr) in self.names:
                stages[level].append(expr)
        return [stages[level] for level in sorted(stages)]

    def _inlined(self) -> int:
        sizes: dict[int, int] = {}
        for expr in self._needed():
            sizes[id(expr)] = 1 + sum(sizes[id(part)] for part in expr.parts)
        return max(sizes.values())

    def step(self, expr: Expr) -> list[str]:
        lines = self.lines(expr)
        if expr.operation in ("label", "lookup") and len(lines[0]) > 100:
            start, *branches = self._matches(expr)
            lines = [start, *_indented(branches), "END"]
            if expr.operation == "lookup":
                lines = self.dialect.cast("\0".join(lines), "double").split("\0")
        return [*lines[:-1], f"{lines[-1]} AS {self.names[id(expr)]}"]

    def choice(self, if_missing: str | None) -> list[str]:
        """The branches that give the action: a missing input, an impossible one, and the rule."""
        return [*self.refusals(if_missing), *self._actions(self.program.action)]

    def refusals(self, if_missing: str | None) -> list[str]:
        """The branches for a row that the rule cannot decide."""
        program = self.program
        instead = "NULL" if if_missing is None else self.dialect.string(if_missing)
        branches = [f"WHEN {self._is_missing(expr)} THEN {instead}" for expr in program.inputs]
        for value, low, high, _ in program.checks:
            text = self.text(value, SUM)
            test = f"{text} NOT BETWEEN {self.constant(low)} AND {self.constant(high)}"
            if not program.graph.bounds(value).is_finite:
                test = f"{text} IS NULL OR {test}"
            branches.append(f"WHEN {test} THEN NULL")
        return branches

    def _is_missing(self, expr: Expr) -> str:
        text = self.text(expr)
        if expr.operation == "number":
            return f"{text} IS NULL OR NOT ABS({text}) < {self.constant(LARGEST)}"
        return f"{text} IS NULL" + (f" OR {text} = ''" if expr.operation == "text" else "")

    def _actions(self, value: Column) -> list[str]:
        """Branches that give an action's name, from its index."""
        names = self.program.actions

        def named(index: Column) -> str:
            if isinstance(index, Expr):
                return f"CASE {' '.join(self._actions(index))} END"
            return self.dialect.string(names[int(index)])

        *tests, (_, last) = self.branches(value)
        branches = [f"WHEN {self.text(condition)} THEN {named(then)}" for condition, then in tests]
        if not isinstance(last, Expr):
            return [*branches, f"ELSE {named(last)}"]
        index = self.text(last, SUM)
        return [*branches, *(f"WHEN {index} = {k} THEN {named(k)}" for k in range(len(names)))]

    def constant(self, value: float) -> str:
        return str(value).upper() if isinstance(value, bool) else self.dialect.number(value)

    def worked(self, expr: Expr) -> tuple[str, int]:
        graph = self.program.graph
        if expr.operation == "truediv" and id(expr) not in graph.guarded:
            left, right = expr.arguments
            if graph.may_be_zero(right):
                return f"{self.text(left, PRODUCT)} / NULLIF({self.text(right)}, 0)", PRODUCT
        return super().worked(expr)

    def other(self, expr: Expr) -> tuple[str, int]:
        dialect, (first, *rest) = self.dialect, expr.arguments
        match expr.operation:
            case "number":
                return dialect.as_number(self.column(expr)), ATOM
            case "text":
                return f"LOWER({self._trimmed(expr)})", ATOM
            case "label":
                return f"{' '.join(self._matches(expr))} END", ATOM
            case "lookup":
                return dialect.cast(f"{' '.join(self._matches(expr))} END", "double"), ATOM
            case "among":
                return self._among(self.text(first), self._categories(rest[0], ())), COMPARISON
            case "where":
                *tests, (_, last) = branches = list(self.branches(expr, expr))
                each = "".join(f"WHEN {self.text(c)} THEN {self.text(then)} " for c, then in tests)
                text = f"CASE {each}ELSE {self.text(last)} END"
                # A constant may be an integer or a decimal, and in SQLite it would stay one.
                constants = [not isinstance(then, Expr) for _, then in branches]
                is_loose = any(constants) if dialect.name == "sqlite" else all(constants)
                needs_cast = is_loose and expr.kind == "float"
                return dialect.cast(text, "double") if needs_cast else text, ATOM
            case "cast":
                text = self.text(first)
                text = f"CASE WHEN {text} THEN 1 ELSE 0 END" if first.kind == "bool" else text
                return dialect.cast(text, "double" if expr.kind == "float" else "bigint"), ATOM
            case "is_nan":
                text = self.text(first, SUM)
                nan = f" OR {dialect.is_nan.format(text)}" if dialect.is_nan else ""
                return f"{text} IS NULL{nan}", OR
            case "clip":
                raised = dialect.call(exp.Greatest, self.text(first), self._double(rest[0]))
                return dialect.call(exp.Least, raised, self._double(rest[1])), ATOM
        return dialect.call(_FUNCTIONS[expr.operation], *map(self._double, expr.arguments)), ATOM

    def _double(self, value: Column) -> str:
        """An argument that SQLite's MIN or MAX might return as it is, so not as an integer."""
        text = self.text(value)
        return f"{text}.0" if self.dialect.name == "sqlite" and text.strip("-").isdigit() else text

    def column(self, expr: Expr) -> str:
        # With the table's name, or else SQLite would take a column that is not there for text.
        (read,) = expr.arguments
        column = f"cases.{self.dialect.identifier(read.column)}"
        return column if read.place is None else self.dialect.entry(column, read.place)

    def _trimmed(self, expr: Expr) -> str:
        return self.dialect.trimmed(self.dialect.cast(self.column(expr), "text"))

    def _among(self, text: str, values: Iterable[str]) -> str:
        listed = list(map(self.dialect.string, values))
        return f"{text} = {listed[0]}" if len(listed) == 1 else f"{text} IN ({', '.join(listed)})"

    def _categories(self, keys: Iterable[str], others: Iterable[str]) -> list[str]:
        written, every = self.program.graph.written, {*keys, *others}
        return [form for key in keys for form in spellings.of_category(key, written[key], every)]

    def _matches(self, expr: Expr) -> list[str]:
        """The start and the branches of a CASE that looks up a category or a label."""
        if expr.operation == "lookup":
            text, table, default = expr.arguments
            tests = (self._among(self.text(text), self._categories([key], table)) for key in table)
            pairs = zip(tests, map(self.text, table.values()), strict=True)
            return ["CASE", *(f"WHEN {a} THEN {b}" for a, b in pairs), f"ELSE {self.text(default)}"]
        trimmed, string = self._trimmed(expr), self.dialect.string
        exact, loose = spellings.of_labels(expr.arguments[0].labels)
        start = f"CASE LOWER({trimmed})"
        branches = [f"WHEN {string(form)} THEN {code}" for form, code in loose.items()]
        if not exact:
            return [start, *branches]
        first = [f"WHEN {string(form)} THEN {code}" for form, code in exact.items()]
        rest = [f"ELSE {start}", *_indented(branches), "END"] if loose else []
        return [f"CASE {trimmed}", *first, *rest]


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def _listed(items: Sequence[list[str]]) -> list[str]:
    """Items of several lines each, indented and with commas between them."""
    ended = [[*item[:-1], f"{item[-1]},"] for item in items[:-1]]
    return _indented(line for item in [*ended, items[-1]] for line in item)
