"""A policy outside a table: for one case, as SQL, or as a Python file."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from countcost.core.errors import InputError, join_words, listing, quote
from countcost.core.labels import Names
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule
from countcost.report import limit_text, sentences

if TYPE_CHECKING:
    from countcost.engines.export.program import Program
    from countcost.engines.export.python import Working


class Decision(NamedTuple):
    """One case's action. The rest is None unless the policy has probabilities."""

    action: str
    probabilities: dict[str, float] | None
    expected_costs: dict[str, float] | None


def missing_action(rule: DecisionRule, if_missing: object) -> str | None:
    """The policy's own spelling of the action for a case that lacks an input."""
    if if_missing is None:
        return None
    actions = rule.costs.actions
    if (place := Names(actions).find(if_missing)) is None:
        raise InputError(
            f"--if-missing (if_missing= in Python) is {quote(if_missing)}, which is no action of "
            f"this policy. Choose from {listing(actions)}."
        )
    if place in rule.capped:
        raise InputError(
            f"{quote(actions[place])} has a capacity, which cases with a missing value could "
            "overfill. Give --if-missing (if_missing= in Python) another action."
        )
    return actions[place]


def one_case_function(stored: PolicyFile) -> Callable[[Mapping[str, Any]], "Working"]:
    from countcost.engines.export import python

    return python.compiled(row_wise(stored), stored.rule.costs.classes)


def as_python(stored: PolicyFile, if_missing: object) -> str:
    from countcost.engines.export import python

    program, action = row_wise(stored), missing_action(stored.rule, if_missing)
    return python.source(program, _about(stored, program, action, "raises ValueError"), action)


def as_sql(stored: PolicyFile, dialect: str, table: str, if_missing: object) -> str:
    from countcost.engines.export import sql

    program, action = row_wise(stored), missing_action(stored.rule, if_missing)
    return sql.query(program, _about(stored, program, action, "gets NULL"), action, dialect, table)


def row_wise(stored: PolicyFile) -> "Program":
    """The traced rule of a policy that decides each case by itself."""
    from countcost.engines.export.program import trace

    if capped := [stored.rule.costs.actions[action] for action in stored.rule.capped]:
        raise InputError(
            f"This policy has a capacity for {listing(capped)}, so a case's action depends on the "
            "other cases. Turn the capacity into a price first, with policy.freeze() or --freeze."
        )
    return trace(stored)


def _about(stored: PolicyFile, program: "Program", if_missing: str | None, fails: str) -> list[str]:
    """The policy in words, for the top of its code."""
    rule = stored.rule
    costs = sentences.entries(rule.costs, rule.positive_class)
    about = [f"Policy: {sentences.policy(rule)}.", costs]
    if forced := [str(one) for one in rule.forced if one.condition not in about[0]]:
        about.append(f"Before all else: {'; '.join(forced)}.")
    if required := [one.text for one in rule.requirements if one.text not in about[0]]:
        about.append(f"It is made to meet {join_words(required)}.")
    if frozen := limit_text.about_freezing(stored, was_asked=False):
        about.append(frozen)
    if stored.prevalence:
        about.append(f"It is made for {sentences.mix(stored.prevalence)}.")
    columns = listing(dict.fromkeys(expr.arguments[0].name for expr in program.inputs))
    gap = fails if if_missing is None else f"gets {quote(if_missing)}"
    odd = f" One with an impossible value {fails}." if program.checks else ""
    return [*about, f"It reads {columns}. A case with a missing value {gap}.{odd}"]
