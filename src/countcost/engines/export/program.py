"""A stored policy as named steps: what is read, what is checked, and what is worked out."""

import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from countcost.core.errors import InputError, quote
from countcost.core.types import Column
from countcost.engines.export.graph import Graph
from countcost.engines.export.inputs import TracedCases
from countcost.engines.export.runtime import LARGEST
from countcost.engines.tracing import Expr
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule, ExpectedCostRule
from countcost.problem import checks

MAX_COSTS = 10_000
# Parsers limit nesting, and so do readers.
_DEEPEST = 24
_LONGEST_NAME = 40
_BY_OPERATION = {"add": "total", "truediv": "ratio", "where": "choice", "lookup": "listed"}


class Check(NamedTuple):
    """A value that must lie between two limits, as `decide` insists."""

    value: Column
    low: float
    high: float
    what: str


@dataclass(frozen=True)
class Program:
    """A rule's results as expressions. `action` indexes `actions`.

    Only a rule with probabilities has the last three. `costs` is by class, and then by action.
    """

    graph: Graph
    actions: tuple[str, ...]
    inputs: tuple[Expr, ...]
    checks: tuple[Check, ...]
    action: Column
    probabilities: tuple[Column, ...]
    expected_costs: tuple[Column, ...]
    costs: Sequence[Sequence[Column]]

    def steps(self, results: Sequence[Column], taken: Collection[str]) -> list[tuple[str, Expr]]:
        """The inputs, and then whatever has a name or is used twice, each after what it needs."""
        graph, needed = self.graph, self.needed([*(c.value for c in self.checks), *results])
        uses = Counter(id(part) for expr in needed for part in expr.parts)
        uses.update(id(result) for result in results)
        uses.update(id(check.value) for check in self.checks)
        steps, depths, names = list(self.inputs), dict[int, int](), set(taken)
        for expr in needed:
            inner = [depths.get(id(part), 0) + 1 for part in expr.parts]
            if expr.operation == "where" and isinstance(expr.arguments[2], Expr):
                inner[-1] -= 1  # A chain of choices is written flat.
            depth = max(inner, default=0)
            is_step = id(expr) in graph.named or uses[id(expr)] > 1 or depth > _DEEPEST
            if is_step and inner and id(expr) not in graph.guarded:
                steps.append(expr)
            else:
                depths[id(expr)] = depth
        return [(_new_name(_hint(expr, graph), names), expr) for expr in steps]

    def needed(self, results: Sequence[Column]) -> list[Expr]:
        """All that goes into some results, in the order of working."""
        wanted = set(map(id, results))
        for expr in reversed(self.graph.exprs.values()):
            if id(expr) in wanted:
                wanted.update(map(id, expr.parts))
        return [expr for expr in self.graph.exprs.values() if id(expr) in wanted]


def trace(stored: PolicyFile, checked: Sequence[str] = ()) -> Program:
    """Run a policy's own rule on expressions in place of arrays.

    Of two classes' probabilities a rule reads one. Both may be named, to be `checked`.
    """
    rule, cases = stored.rule, TracedCases(stored)
    costs, graph = rule.costs, cases.ops
    if rule.has_probabilities and (size := len(costs.classes) * len(costs.actions)) > MAX_COSTS:
        raise InputError(
            f"This policy has {size:,} costs, and one that is written out as code can have at "
            f"most {MAX_COSTS:,}. Give its cases to decide as a table."
        )
    with np.errstate(all="ignore"):
        limits = {(id(check.value), check.low): check for check in _checks(rule, cases, checked)}
        for column in rule.number_columns:
            cases.number(column)
        for column in rule.text_columns:
            cases.text(column)
        probabilities, expected = [], []
        if rule.has_probabilities:
            probabilities, expected = rule.probabilities(cases), rule.expected_costs(cases)
            for label, value in zip(costs.classes, probabilities, strict=True):
                graph.name(value, f"p_{label}")
            for name, value in zip(costs.actions, expected, strict=True):
                graph.name(value, f"cost_{name}")
        if isinstance(rule, ExpectedCostRule):
            for name, value in zip(costs.actions, rule.priced_costs(cases), strict=True):
                graph.name(value, f"priced_{name}")
        action = rule.decide(cases)
    return Program(
        graph,
        costs.actions,
        tuple(cases.inputs.values()),
        tuple(check for check in limits.values() if _may_fail(check, graph)),
        action,
        tuple(probabilities),
        tuple(expected),
        cases.costs if rule.has_probabilities else (),
    )


def _checks(rule: DecisionRule, cases: Any, checked: Sequence[str]) -> Iterator[Check]:
    def traced(check: checks.RowCheck, what: str) -> Check:
        return Check(check.value(cases), max(check.low, -LARGEST), min(check.high, LARGEST), what)

    columns = checked or (rule.model.columns if rule.model.kind != "predicted" else ())
    for column in columns:
        if rule.needs_probabilities:
            yield traced(checks.is_probability(column), f"The probability {quote(column)}")
        else:
            yield traced(checks.is_finite("score", column), f"The score {quote(column)}")
    if len(columns) > 1:
        yield (total := traced(checks.sum_to_one(columns), "The sum of the probabilities"))
        cases.ops.name(total.value, "total")
    formulas = [one.condition for one in rule.forced] + [one.amount for one in rule.requirements]
    for text in filter(None, formulas):
        yield traced(checks.is_finite("formula", text), f"The formula {quote(text)}")
    for k, row in enumerate(rule.costs.entries):
        for a, entry in enumerate(row):
            if isinstance(entry, str):
                yield traced(checks.is_cost(entry, k, a), f"The cost {quote(entry)}")


def _may_fail(check: Check, graph: Graph) -> bool:
    low, high, is_finite = graph.bounds(check.value)
    return not (is_finite and check.low <= low and high <= check.high)


def _hint(expr: Expr, graph: Graph) -> str:
    usual = "test" if expr.kind == "bool" else _BY_OPERATION.get(expr.operation, "part")
    return graph.hints.get(id(expr), usual)


def _new_name(hint: str, taken: set[str]) -> str:
    """A name that Python and SQL both take, and that is not in use."""
    letters = unicodedata.normalize("NFKD", hint).encode("ascii", "ignore").decode().lower()
    stem = "_".join(re.findall("[a-z0-9]+", letters))[:_LONGEST_NAME]
    if not stem[:1].isalpha() or keyword.iskeyword(stem):
        stem = f"column_{stem}".rstrip("_")
    name, count = stem, 1
    while name in taken:
        count += 1
        name = f"{stem}_{count}"
    taken.add(name)
    return name
