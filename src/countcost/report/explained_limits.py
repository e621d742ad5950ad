"""A policy's limits in words: forced actions, capacities, and requirements with their prices."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from countcost.core.costs import outcome_name
from countcost.core.errors import join_words
from countcost.core.wording import about, cases, percent
from countcost.policy.capacity import Capacity
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule, ExpectedCostRule, class_name
from countcost.report import limit_text
from countcost.report.money import money_of
from countcost.report.working import instruction


def forced(rule: DecisionRule) -> Iterator[str]:
    """The rules that come before the model, in their order."""
    if rule.forced:
        first = ", the first of these that fits a case decides it" if rule.forced[1:] else ""
        yield f"Whatever the model says{first}:"
    for place, one in enumerate(rule.forced, start=1):
        told = instruction(rule.costs, rule.costs.actions.index(one.action), "a case")
        yield f"{place}. If {one.condition}, {told}."


def limits(rule: DecisionRule, frozen: Mapping[str, Any] | None) -> Iterator[str]:
    """A paragraph for the queues, and one for each price."""
    if rule.capacities:
        yield (
            f"Capacity: {capacities(rule)}. The policy says what a case asks for, and a queue "
            f"decides: {_queue(rule)}"
        )
    action_prices, prices = (
        (rule.action_prices, rule.prices) if isinstance(rule, ExpectedCostRule) else ((), ())
    )
    for action, price in enumerate(action_prices):
        if price and not frozen:
            yield (
                f"Frozen capacity: the policy acts as if {_giving(rule, action)} "
                f"{_more(rule, price)}. There is no queue, so a busy period can overflow."
            )
    if frozen:
        yield limit_text.frozen(rule, frozen)
    for place, one in enumerate(rule.requirements):
        start = f"Requirement: {one.text}, with {percent(rule.confidence)} confidence."
        if prices and prices[place]:
            yield f"{start} To meet it, the policy acts as if {_priced(rule, one, prices[place])}."
        else:
            yield start


def capacities(rule: DecisionRule) -> str:
    """The caps, as a clause."""
    return join_words(_capacity(rule, one) for one in rule.capacities)


def _queue(rule: DecisionRule) -> str:
    """How places are handed out."""
    if rule.threshold is not None:
        return "the cases furthest from the cut go first, and the rest get the other action."
    return "the places go where they gain most, and other cases get their next best action."


def _capacity(rule: DecisionRule, capacity: Capacity) -> str:
    size = f"{percent(capacity.limit)} of cases" if capacity.is_share else cases(capacity.limit)
    size += capacity._each or " in a batch"
    if rule.costs.actions == rule.costs.classes:
        return f"at most {size} can be classified as {class_name(capacity.action)}"
    return f"at most {size} can get {capacity.action}"


def _priced(rule: DecisionRule, one: Requirement, price: float) -> str:
    """A shadow price as the change in the costs that it comes to."""
    costs, counted, among = rule.costs, np.array(one.counted), np.array(one.among)
    (label, action), change = np.argwhere(counted)[0], one.sign * price
    if counted.any(axis=0).sum() > 1:
        return f"a right decision {_more(rule, change)}"
    if counted[:, action].all():
        return f"{_giving(rule, action)} {_more(rule, change, one.amount)}"
    positive = None if rule.positive is None else costs.classes[rule.positive]
    outcome = outcome_name(costs, costs.classes[label], costs.actions[action], positive)
    if among[label].all():
        return f"{outcome} {_more(rule, change)}"
    # In a rate, the other cases that get the action pull the other way.
    return (
        f"{outcome} {_more(rule, change * (1 - one.bound))}, and doing so to any other case "
        f"{_more(rule, -change * one.bound)}"
    )


def _giving(rule: DecisionRule, action: int) -> str:
    name = rule.costs.actions[action]
    by_class = rule.costs.actions == rule.costs.classes
    return f"classifying a case as {class_name(name)}" if by_class else f"choosing {name}"


def _more(rule: DecisionRule, cost: float, times: str | None = None) -> str:
    money = money_of(rule.costs)
    size = f"{about(abs(cost))} {rule.costs.unit or ''}".rstrip()
    way = "more" if money.shown(cost) > 0 else "less"
    each = f" for each unit of {times}" if times else ""
    return f"{'earned' if money.is_profit else 'cost'} {size} {way}{each}"
