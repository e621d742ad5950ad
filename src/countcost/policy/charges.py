"""What each limit's price adds to each action's cost, in a form that people can check."""

from dataclasses import replace

from countcost.core.types import Column
from countcost.policy.cases import Cases
from countcost.policy.rules import ExpectedCostRule


def charges(rule: ExpectedCostRule, cases: Cases) -> dict[str, list[Column]]:
    """By the limit's name. A part that is the same for every action is left out."""
    found, actions = {}, rule.costs.actions
    for one, price in zip(rule.requirements, rule.prices, strict=False):
        is_share = all(len(set(row)) == 1 for row in one.among)
        plain = replace(one, bound=0.0) if is_share else one
        usage = plain.expected_usage(rule.probabilities(cases), cases)
        found[f"the requirement {one.text}"] = [price * used for used in usage]
    for action, price in zip(actions, rule.action_prices, strict=False):
        found[f"the capacity for {action}"] = [price * (other == action) for other in actions]
    return found


def with_charges(rule: ExpectedCostRule, cases: Cases) -> list[Column]:
    """Each action's expected cost and its charges. They rank the actions as the rule does."""
    each = zip(rule.expected_costs(cases), *charges(rule, cases).values(), strict=True)
    return [sum(added, cost) for cost, *added in each]
