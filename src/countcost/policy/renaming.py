"""The same policy, reading its columns under other names."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from countcost.core.costs import as_profit, from_rows, is_profit
from countcost.policy.adjusted_rules import AdjustedRule, CutOffRule
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule

Rename = Callable[[str], str]


def renamed(stored: PolicyFile, rename: Rename) -> PolicyFile:
    """`rename` is given each column's name, and each text that may hold some: a formula, a
    pattern or a requirement. A model keeps its own name."""
    known = stored.learned_on
    if known is not None:
        quantiles = {rename(column): values for column, values in known["quantiles"].items()}
        per = known["per"] and {**known["per"], "column": rename(known["per"]["column"])}
        known = {**known, "columns": list(quantiles), "quantiles": quantiles, "per": per}
    return replace(
        stored,
        rule=_rule(stored.rule, rename),
        weight=stored.weight and rename(stored.weight),
        count=stored.count and rename(stored.count),
        learned_on=known,
    )


def _rule(rule: DecisionRule, rename: Rename) -> DecisionRule:
    model, costs = rule.model, rule.costs
    columns = tuple(map(rename, model.columns))
    if columns != model.columns:
        model = replace(model, columns=columns, source=rename(model.source or model.name))
    entries = [[rename(e) if isinstance(e, str) else e for e in row] for row in costs.entries]
    costs = from_rows(costs.classes, costs.actions, entries, costs.unit)
    own: dict[str, Any] = {}
    if isinstance(rule, AdjustedRule):
        own["shifts"] = tuple(replace(one, column=rename(one.column)) for one in rule.shifts)
    if isinstance(rule, CutOffRule):
        own["cut_offs"] = rule.cut_offs._replace(column=rename(rule.cut_offs.column))
    return replace(
        rule,
        model=model,
        costs=as_profit(costs) if is_profit(rule.costs) else costs,
        capacities=tuple(replace(one, per=one.per and rename(one.per)) for one in rule.capacities),
        forced=tuple(replace(one, condition=rename(one.condition)) for one in rule.forced),
        requirements=tuple(
            replace(one, text=rename(one.text), amount=rename(one.amount)) if one.amount else one
            for one in rule.requirements
        ),
        **own,
    )
