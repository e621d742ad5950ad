"""What a policy does with one case, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from countcost.core.errors import Notice, join_words
from countcost.core.wording import amount, exact, percent
from countcost.policy.adjusted_rules import CutOffRule
from countcost.policy.least_cost import cheapest
from countcost.policy.rules import DecisionRule, class_name
from countcost.report import figures
from countcost.report.explanation import capacity_text, queue_text
from countcost.report.grid import Grid
from countcost.report.money import money_of
from countcost.report.page.answer import capital
from countcost.report.rule_tables import action_heading, score_name
from countcost.report.terminal import paragraphs, table
from countcost.report.working import instruction


@dataclass(frozen=True)
class Explained:
    """One case under a rule. `action` is what it gets if every queue has room.

    `inputs` are as they were read. `cut` is the threshold that applies to it, if any does.
    The last two lists are empty where the rule has no probabilities.
    """

    rule: DecisionRule
    inputs: Mapping[str, float | str]
    action: int
    score: float | None
    cut: float | None
    probabilities: Sequence[float]
    expected_costs: Sequence[float]
    warnings: tuple[Notice, ...]


def case_text(case: Explained) -> str:
    """The action and its reason, and then the figures."""
    rule = case.rule
    told = instruction(rule.costs, case.action, "this case")
    is_queued = case.action in rule.capped
    start = f"If there is room, {told}." if is_queued else f"{capital(told)}."
    given = "; ".join(
        f"{name} = {value if isinstance(value, str) else exact(value)}"
        for name, value in case.inputs.items()
    )
    blocks = [paragraphs([start, f"Reason: {_reason(case)}", _queue(case) if is_queued else None])]
    blocks += [table(_figures(case))] if case.expected_costs else []
    return "\n\n".join([*blocks, paragraphs([f"Case: {given}.", _probabilities(case)])])


def _reason(case: Explained) -> str:
    rule, money = case.rule, money_of(case.rule.costs)
    actions = rule.costs.actions
    if rule.model.kind == "predicted":
        return f"the policy follows the label in {rule.model.columns[0]}."
    if case.cut is not None:
        return _by_cut(case, case.cut)
    texts = _apart(case.expected_costs, case.action, rule)
    ties = [a for a, text in enumerate(texts) if text == texts[case.action] and a != case.action]
    if ties:
        tied = join_words(actions[a] for a in ties)
        return f"it is the {money.cheapest} action, level with {tied}, and the tie goes its way."
    others = [a for a in range(len(actions)) if a != case.action]
    if not others:
        return "it is the only action."
    second = int(cheapest(case.expected_costs, others)[0])
    unit = f" {rule.costs.unit}" if rule.costs.unit else ""
    return (
        f"it is the {money.cheapest} action. It should {money.cost} {texts[case.action]}{unit}, "
        f"against {texts[second]} for {actions[second]}."
    )


def _by_cut(case: Explained, cut: float) -> str:
    rule, money = case.rule, money_of(case.rule.costs)
    assert case.score is not None
    whose = f" for its {rule.cut_offs.column}" if isinstance(rule, CutOffRule) else ""
    if abs(cut) == float("inf"):
        return f"the policy gives that action at any score{whose}."
    is_near = f"{cut:.5g}" == f"{case.score:.5g}" or rule.threshold is None
    shown = exact(cut) if is_near else figures.policy_cut(rule, None)
    condition = rule.model.condition(cut, lambda _: shown, case.score >= cut)
    score = exact(rule.model.shown(case.score))
    text = f"{score_name(rule)} is {score}, and the rule{whose} gives that action when {condition}."
    if case.expected_costs:
        best = int(cheapest(case.expected_costs, [case.action, 1 - case.action])[0])
        if best != case.action:
            text += f" By the probabilities below, {rule.costs.actions[best]} would be "
            text += f"{money.cheaper}, but the cut decides."
    return text


def _queue(case: Explained) -> str:
    rule = case.rule
    assert rule.capacity is not None
    free = [a for a in range(len(rule.costs.actions)) if a not in rule.capped]
    otherwise = int(cheapest(case.expected_costs, free)[0]) if case.expected_costs else free[0]
    return (
        f"The queue decides, as {capacity_text(rule, rule.capacity)}: {queue_text(rule)} If there "
        f"is no room, {instruction(rule.costs, otherwise, 'this case')}."
    )


def _figures(case: Explained) -> Grid:
    rule = case.rule
    unit = f" ({rule.costs.unit})" if rule.costs.unit else ""
    header = [action_heading(rule), f"expected {money_of(rule.costs).noun}{unit}"]
    columns = [rule.costs.actions, _apart(case.expected_costs, case.action, rule)]
    return Grid("", header, list(zip(*columns, strict=True)))


def _apart(costs: Sequence[float], chosen: int, rule: DecisionRule) -> list[str]:
    """Costs as shown, with enough digits to tell the chosen one from any that is not level."""
    shown = [money_of(rule.costs).shown(cost) for cost in costs]
    each = [[amount(value, digits) for value in shown] for digits in range(4, 13)]
    return min(each, key=lambda texts: texts.count(texts[chosen]))


def _probabilities(case: Explained) -> str:
    rule = case.rule
    if not case.probabilities:
        return "The policy has no probabilities, so it cannot say what an action should cost."
    steps = ["calibrated"] if rule.method == "tuned" else []
    steps += ["moved to the policy's prevalence"] if rule.class_weights else []
    pairs = zip(rule.costs.classes, case.probabilities, strict=True)
    listed = "; ".join(f"{percent(p)} for {class_name(label)}" for label, p in pairs)
    return f"Probabilities{', ' if steps else ''}{join_words(steps)}: {listed}."
