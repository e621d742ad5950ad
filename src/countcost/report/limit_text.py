"""A policy's limits in words: forced actions, capacities, freezing, and requirements' prices."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from countcost.core.costs import outcome_name
from countcost.core.errors import join_words, quote
from countcost.core.money import money_of, with_unit
from countcost.core.wording import about, amount, cases, class_name, exact, percent
from countcost.evaluation.findings import Findings
from countcost.policy.capacity import Capacity
from countcost.policy.policy_file import PolicyFile
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule, ExpectedCostRule
from countcost.report.figures import PER
from countcost.report.grid import Grid, ordered
from countcost.report.sentences import instruction, room

NOTHING_TO_FREEZE = "The policy has no capacity, so --freeze changes nothing."


def forced(taken: Iterable[tuple[object, float]]) -> str:
    """How many cases each forced action took."""
    parts = (f"{quote(rule)} took {cases(count)}" for rule, count in taken)
    return f"Forced: {join_words(parts)}."


def forced_first(rule: DecisionRule) -> Iterator[str]:
    """The rules that come before the model, in their order."""
    if rule.forced:
        first = ", the first of these that fits a case decides it" if rule.forced[1:] else ""
        yield f"Whatever the model says{first}:"
    for place, one in enumerate(rule.forced, start=1):
        told = instruction(rule.costs, rule.costs.actions.index(one.action), "the case")
        yield f"{place}. If {one.condition}, {told}."


def limits(stored: PolicyFile) -> Iterator[str]:
    """A paragraph for the queues, one for freezing them, and one for each requirement."""
    rule = stored.rule
    if rule.capacities:
        yield (
            f"Capacity: {capacities(rule)}. The policy says what a case asks for, and a queue "
            f"decides: {_queue(rule)}"
        )
    if stored.frozen:
        yield _frozen(rule, stored.frozen)
    prices = rule.prices if isinstance(rule, ExpectedCostRule) else ()
    for place, one in enumerate(rule.requirements):
        start = f"Requirement: {one.text}, with {percent(rule.confidence)} confidence."
        if prices and prices[place]:
            yield f"{start} To meet it, the policy acts as if {_priced(rule, one, prices[place])}."
        else:
            yield start


def capacities(rule: DecisionRule) -> str:
    """The caps, as a clause."""
    return join_words(_capacity(rule, one) for one in rule.capacities)


def about_freezing(stored: PolicyFile, was_asked: bool) -> str | None:
    """What freezing did to a policy that is now in use, or that it had nothing to do."""
    if stored.frozen and stored.is_frozen:
        return _frozen(stored.rule, stored.frozen)
    return NOTHING_TO_FREEZE if was_asked else None


def frozen_grids(found: Findings) -> Iterator[Grid]:
    """For the best model, each capacity's use if it were frozen."""
    name, model = next(iter(ordered(found).items()))
    rule, figures = model._workings.rule, model._workings.frozen
    if figures is None:
        return
    keys = ("mean_capacity", "mean_use", "most_use")
    rows = [[use["action"], *(amount(use[key]) for key in keys)] for use in figures["uses"]]
    header = ["action", "capacity\nof a period", "mean\nuse", "most\nuse"]
    note = _frozen(rule, figures, with_uses=False)
    yield Grid(f"If {name} is frozen, to decide case by case", header, rows, note)


def _queue(rule: DecisionRule) -> str:
    """How places are handed out."""
    if rule.threshold is not None:
        return "the cases furthest from the cut go first, and the rest get the other action."
    return "the places go where they gain most, and other cases get their next best action."


def _capacity(rule: DecisionRule, capacity: Capacity) -> str:
    size = room(capacity) + ("" if capacity.per else " in a batch")
    if rule.costs.actions == rule.costs.classes:
        return f"at most {size} can be classified as {class_name(capacity.action)}"
    return f"at most {size} can get {capacity.action}"


def _frozen(rule: DecisionRule, figures: Mapping[str, Any], with_uses: bool = True) -> str:
    """What a rule's capacities become when they are frozen, and what that did on its own cases."""
    several, periods = bool(figures["uses"][1:]), figures["periods"]
    if rule.capacities:
        start = f"If it is frozen, the {'capacities become' if several else 'capacity becomes'}"
    else:
        start = "The policy is frozen, so it has no queue and keeps no cap. Its "
        start += "capacities became" if several else "capacity became"
    parts = [f"{start} {_in_place_of_queues(rule, figures)}.", _consequences(rule, figures)]
    parts += [_use(one, periods) for one in figures["uses"] if with_uses]
    if rule.requirements:
        parts.append(
            "The requirements were met with the queue, so check them without it: evaluate "
            "--policy FILE --freeze."
        )
    return " ".join(parts)


def _in_place_of_queues(rule: DecisionRule, figures: Mapping[str, Any]) -> str:
    actions = rule.costs.actions
    if figures["threshold"] is None:
        return join_words(
            _price(rule, one, figures["action_prices"][actions.index(one["action"])])
            for one in figures["uses"]
        )
    assert rule.flagging is not None
    if math.isinf(cut := float(figures["threshold"])):
        only = rule.flagging if cut < 0 else 1 - rule.flagging
        whom = "every unforced case" if rule.forced else "every case"
        return f"the rule to {instruction(rule.costs, only, whom)}"
    told = instruction(rule.costs, rule.flagging, "a case")
    return f"the rule to {told} when {rule.model.condition(cut, exact)}"


def _price(rule: DecisionRule, use: Mapping[str, Any], price: float) -> str:
    if price and not use["mean_capacity"]:
        return f"a price that rules {use['action']} out"
    return f"a price of {with_unit(about(price), rule.costs)} on {use['action']}"


def _consequences(rule: DecisionRule, figures: Mapping[str, Any]) -> str:
    money, extra = money_of(rule.costs), figures["mean_cost"]
    periods, overflowing = figures["periods"], figures["overflowing_periods"]
    change = "the same as"
    if extra:
        change = f"{_more(rule, extra * PER)} per {PER:,} cases than"
    text = f"On the cases that it was made on, that {money.costs} {change} the queue"
    if extra is None:
        text = f"Some of its cases had no outcome, so what that {money.costs} is not known"
    if periods == 1 and not overflowing:
        return f"{text}. Being one period, they cannot show how often another would overflow."
    return f"{text}, and a capacity overflows in {overflowing:,} of {periods:,} periods."


def _use(use: Mapping[str, Any], periods: int) -> str:
    mean, most, cap = (amount(use[key], 3) for key in ("mean_use", "most_use", "mean_capacity"))
    spread = f" a period on average and {most} at most" if periods > 1 else ""
    return f"The use of {use['action']} is {mean}{spread}, against a capacity of {cap}."


def _priced(rule: DecisionRule, one: Requirement, price: float) -> str:
    """A shadow price as the change in the costs that it comes to."""
    costs, counted, among = rule.costs, np.array(one.counted), np.array(one.among)
    (label, action), change = np.argwhere(counted)[0], one.sign * price
    if counted.any(axis=0).sum() > 1:
        return f"a right decision {_as_if(rule, change)}"
    if counted[:, action].all():
        return f"{_giving(rule, action)} {_as_if(rule, change, one.amount)}"
    outcome = outcome_name(costs, costs.classes[label], costs.actions[action], rule.positive_class)
    if among[label].all():
        return f"{outcome} {_as_if(rule, change)}"
    # In a rate, the other cases that get the action pull the other way.
    return (
        f"{outcome} {_as_if(rule, change * (1 - one.bound))}, and doing so to any other case "
        f"{_as_if(rule, -change * one.bound)}"
    )


def _giving(rule: DecisionRule, action: int) -> str:
    name = rule.costs.actions[action]
    by_class = rule.costs.actions == rule.costs.classes
    return f"classifying a case as {class_name(name)}" if by_class else f"choosing {name}"


def _as_if(rule: DecisionRule, cost: float, times: str | None = None) -> str:
    verb = money_of(rule.costs).did
    return f"{verb} {_more(rule, cost)}" + (f" for each unit of {times}" if times else "")


def _more(rule: DecisionRule, cost: float) -> str:
    """A change in cost, as so much more or less of the policy's costs or earnings."""
    way = "more" if money_of(rule.costs).shown(cost) > 0 else "less"
    return f"{with_unit(about(abs(cost)), rule.costs)} {way}"
