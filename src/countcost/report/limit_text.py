"""What forced actions took, and what freezing the capacities would change."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from countcost.core.errors import join_words, quote
from countcost.core.wording import about, amount, cases, exact
from countcost.evaluation.findings import Findings
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule
from countcost.report.figures import PER
from countcost.report.grid import Grid, ordered
from countcost.report.money import money_of


def forced(taken: Iterable[tuple[object, float]]) -> str:
    """How many cases each forced action took."""
    parts = (f"{quote(rule)} took {cases(count)}" for rule, count in taken)
    return f"Forced: {join_words(parts)}."


def frozen(rule: DecisionRule, figures: Mapping[str, Any]) -> str:
    """What a rule's capacities become when they are frozen, and what that did on its own cases."""
    if (cut := figures["threshold"]) is None:
        each = (f"{_money(rule, price)} on {action}" for action, price in _prices(rule, figures))
        start = f"a price of {join_words(each)}"
    elif isinstance(cut, str):
        start = f"a rule that gives no case {figures['uses'][0]['action']}"
    else:
        start = f"the threshold {exact(rule.model.shown(cut))}"
    becomes = "capacities become" if figures["uses"][1:] else "capacity becomes"
    return f"Frozen, the {becomes} {start}. {_consequences(rule, figures)}"


def about_freezing(stored: PolicyFile, was_asked: bool) -> str | None:
    """What freezing did to a policy that is now in use, or that it had nothing to do."""
    if stored.frozen is not None and not stored.rule.capacities:
        return frozen(stored.rule, stored.frozen)
    return "The policy has no capacity, so --freeze changes nothing." if was_asked else None


def frozen_grids(found: Findings) -> Iterator[Grid]:
    """For the best model, each capacity's use if it were frozen."""
    name, model = next(iter(ordered(found).items()))
    rule, figures = model._workings.rule, model._workings.frozen
    if figures is None:
        return
    keys = ("mean_capacity", "mean_use", "most_use")
    rows = [[use["action"], *(amount(use[key]) for key in keys)] for use in figures["uses"]]
    header = ["action", "capacity\nof a period", "mean\nuse", "most\nuse"]
    yield Grid(f"If {name} is frozen, to decide case by case", header, rows, frozen(rule, figures))


def _prices(rule: DecisionRule, figures: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    for use in figures["uses"]:
        yield use["action"], figures["action_prices"][rule.costs.actions.index(use["action"])]


def _money(rule: DecisionRule, value: float) -> str:
    return f"{about(value)} {rule.costs.unit or ''}".rstrip()


def _consequences(rule: DecisionRule, figures: Mapping[str, Any]) -> str:
    money, extra = money_of(rule.costs), figures["mean_cost"]
    periods, overflowing = figures["periods"], figures["overflowing_periods"]
    change = "the same as"
    if extra:
        way = "more" if money.shown(extra) > 0 else "less"
        change = f"{_money(rule, abs(extra) * PER)} {way} per {PER:,} cases than"
    text = f"On the cases that it was made on, that {money.costs} {change} the queue"
    if periods == 1 and not overflowing:
        text += ". They were one period, so they cannot show how often another would overflow."
    else:
        text += f", and a capacity overflows in {overflowing:,} of {periods:,} periods."
    if rule.requirements:
        text += " The requirements were checked with the queue, so evaluate the frozen policy too."
    return text
