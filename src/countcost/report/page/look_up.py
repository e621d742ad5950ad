"""The page's look-up: its fields, its words, and the rule that it runs."""

from dataclasses import dataclass
from typing import Any

from countcost.core.errors import printable
from countcost.core.labels import code_key
from countcost.core.money import money_of
from countcost.core.wording import class_name
from countcost.engines.export.inputs import TracedCases
from countcost.engines.export.program import Program, trace
from countcost.engines.tracing import Expr
from countcost.policy.adjusted_rules import CutOffRule
from countcost.policy.charges import with_charges
from countcost.policy.forced import overruled
from countcost.policy.least_cost import cheapest
from countcost.policy.policy_file import PolicyFile
from countcost.policy.probes import asked, without_room
from countcost.policy.rules import DecisionRule, ExpectedCostRule
from countcost.report import grids
from countcost.report.explained_case import by_force, figures_header, queue_note
from countcost.report.grid import Grid
from countcost.report.page.steps import Steps
from countcost.report.rule_tables import ANY_OTHER

# Expected costs this close, as a share, are level.
_LEVEL = 1e-11


@dataclass(frozen=True)
class Field:
    """One input. A text has `choices`, of which the last stands for any other."""

    name: str
    is_probability: bool
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class LookUp:
    """`tables` are to be filled in, and are by their ids. `data` is for the script."""

    fields: list[Field]
    tables: dict[str, Grid]
    data: dict[str, Any]


def look_up(stored: PolicyFile | None) -> LookUp | None:
    """The look-up for a policy that weighs costs case by case. A threshold speaks for itself."""
    if stored is None:
        return None
    rule, costs = stored.rule, stored.rule.costs
    if max(len(costs.classes), len(costs.actions)) > grids.MOST_CLASSES_SHOWN:
        return None
    program = trace(stored)
    known = {id(expr): _texts(program, expr) for expr in program.inputs if expr.operation == "text"}
    fields = [
        Field(name, False, (*known[id(expr)], ANY_OTHER))
        if id(expr) in known
        else Field(name, rule.needs_probabilities and name in rule.model.columns)
        for expr in program.inputs
        for name in [expr.arguments[0].name]
    ]
    steps = Steps(program, {text: [*map(code_key, names)] for text, names in known.items()})
    tables = {
        "case-costs": Grid("", figures_header(rule), [[action] for action in costs.actions]),
        "case-classes": Grid("", ["class", "probability"], [[label] for label in costs.classes]),
    }
    return LookUp(fields, tables, _places(stored, program, steps) | _words(rule))


def _texts(program: Program, text: Expr) -> list[str]:
    """The values of a column that the rule tells apart, as the policy spells them."""
    tables = (
        expr.arguments[1]
        for expr in program.graph.exprs.values()
        if expr.operation == "lookup" and expr.arguments[0] is text
    )
    keys = dict.fromkeys(key for table in tables for key in table)
    return [next(iter(program.graph.written[key])) for key in keys]


def _places(stored: PolicyFile, program: Program, steps: Steps) -> dict[str, Any]:
    """The steps, and which of them holds each result."""
    rule, cases, place = stored.rule, TracedCases(stored), steps.place
    assert isinstance(rule, ExpectedCostRule)
    # On the same graph, what has been traced already is not traced again.
    cases.ops = graph = program.graph
    actions, expected = rule.costs.actions, list(program.expected_costs)
    action = overruled(asked(rule, cases), rule.forced, actions, cases)
    priced = [with_charges(rule, cases)] if rule.is_priced else []
    least = cheapest(expected, range(len(actions)), graph)[1]
    has_range = rule.model.has_one_score and rule.method != "bayes"
    return {
        "action": place(action),
        "otherwise": place(without_room(rule, cases)),
        "cheapest": place(graph.pick(action, expected) <= least + _LEVEL * graph.abs(least)),
        "costs": [[*map(place, costs)] for costs in (expected, *priced)],
        "probabilities": [*map(place, program.probabilities)],
        "forced": [place(one.holds(cases)) for one in rule.forced],
        "checks": [
            {"step": place(value), "low": low, "high": high, "what": what}
            for value, low, high, what in program.checks
        ],
        "score": place(cases.numbers[rule.model.columns[0]]),
        "range": stored.score_range if has_range else None,
        "steps": steps.listed,
    }


def _words(rule: DecisionRule) -> dict[str, Any]:
    """Whatever the look-up may say. The middle part of an instruction is the action's name."""
    money, actions = money_of(rule.costs), rule.costs.actions
    reasons = [
        f"it is the {money.cheapest} action.",
        f"a {money.cheaper} action is priced out by a limit.",
    ]
    if isinstance(rule, CutOffRule):
        reasons = [f"the cut for its {rule.cut_offs.column} decides."] * 2
    told = [["Choose ", printable(action), " for this case."] for action in actions]
    if actions == rule.costs.classes:
        told = [["Classify this case as ", printable(class_name(name)), "."] for name in actions]
    return {
        "sign": money.sign,
        "capped": rule.capped,
        "instructions": told,
        "reasons": [printable(f"Reason: {why}") for why in [*reasons, *map(by_force, rule.forced)]],
        "queue": [printable(queue_note(rule, a)) for a in range(len(actions)) if rule.capped],
    }
