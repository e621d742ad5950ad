"""What a policy does with one case, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from countcost.core.errors import Notice, join_words
from countcost.core.money import money_of, with_unit
from countcost.core.wording import amount, capital, class_name, exact, percent
from countcost.policy.adjusted_rules import CutOffRule
from countcost.policy.forced import Forced
from countcost.policy.least_cost import cheapest
from countcost.policy.rules import DecisionRule
from countcost.report import figures
from countcost.report.grid import Grid
from countcost.report.limit_text import capacities
from countcost.report.rule_tables import action_heading, score_name
from countcost.report.sentences import instruction
from countcost.report.terminal import paragraphs, table


@dataclass(frozen=True)
class Explained:
    """One case under a rule. `action` is what it gets if every queue has room.

    `inputs` are as they were read. `cut` is the threshold that applies to it, if any does, and
    `otherwise` what it gets if it must queue and there is no room. The lists are empty where the
    rule has no probabilities. `charges` holds what each limit adds to each action's cost.
    """

    rule: DecisionRule
    inputs: Mapping[str, float | str]
    action: int
    forced: Forced | None
    otherwise: int | None
    score: float | None
    cut: float | None
    probabilities: Sequence[float]
    expected_costs: Sequence[float]
    priced_costs: Sequence[float]
    charges: Mapping[str, Sequence[float]]
    warnings: tuple[Notice, ...]


def case_text(case: Explained) -> str:
    """The action and its reason, and then the figures."""
    rule = case.rule
    told = instruction(rule.costs, case.action, "this case")
    start, note = f"{capital(told)}.", None
    if case.otherwise is not None:
        start, note = f"If there is room, {told}.", queue_note(rule, case.otherwise)
    given = "; ".join(
        f"{name} = {value if isinstance(value, str) else exact(value)}"
        for name, value in case.inputs.items()
    )
    blocks = [paragraphs([start, f"Reason: {_reason(case)}", note])]
    blocks += [table(_figures(case))] if case.expected_costs else []
    return "\n\n".join([*blocks, paragraphs([f"Case: {given}.", _probabilities(case)])])


def _reason(case: Explained) -> str:
    rule, money = case.rule, money_of(case.rule.costs)
    actions = rule.costs.actions
    if case.forced:
        return by_force(case.forced)
    if rule.model.kind == "predicted":
        return f"the policy follows the label in {rule.model.columns[0]}."
    if case.cut is not None:
        return _by_cut(case, case.cut)
    texts = _apart(case.expected_costs, case.action, rule)
    ties = [a for a, text in enumerate(texts) if text == texts[case.action] and a != case.action]
    others = [a for a in range(len(actions)) if a != case.action]
    best = int(cheapest(case.expected_costs, [case.action, *others])[0])
    if rule.is_priced and best not in (case.action, *ties):
        return _priced_out(case, best, texts)
    if ties:
        tied = join_words(actions[a] for a in ties)
        return f"it is the {money.cheapest} action, level with {tied}, and the tie goes its way."
    if not others:
        return "it is the only action."
    second = int(cheapest(case.expected_costs, others)[0])
    own = with_unit(texts[case.action], rule.costs)
    return (
        f"it is the {money.cheapest} action. It should {money.cost} {own}, "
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


def _priced_out(case: Explained, best: int, texts: Sequence[str]) -> str:
    rule, money = case.rule, money_of(case.rule.costs)
    against = [limit for limit, adds in case.charges.items() if adds[best] > adds[case.action]]
    return (
        f"{rule.costs.actions[best]} would be {money.cheaper}, at {texts[best]} against "
        f"{texts[case.action]}, but it is priced out by {join_words(against)}."
    )


def by_force(forced: Forced) -> str:
    """The reason for an action that is forced."""
    return f'it is forced by the rule "{forced}", whatever the model says.'


def queue_note(rule: DecisionRule, otherwise: int) -> str:
    """What becomes of a case that asks for a scarce action."""
    where = " in any queue" if rule.capped[1:] else ""
    return (
        f"The queue decides, as {capacities(rule)}. If there is no room{where}, "
        f"{instruction(rule.costs, otherwise, 'this case')}."
    )


def figures_header(rule: DecisionRule) -> list[str]:
    """The headings of the table of one case's actions."""
    unit = f" ({rule.costs.unit})" if rule.costs.unit else ""
    header = [action_heading(rule), f"expected {money_of(rule.costs).noun}{unit}"]
    return header + ["with the limits' prices"] * rule.is_priced


def _figures(case: Explained) -> Grid:
    rule = case.rule
    each = [case.expected_costs, *[case.priced_costs] * rule.is_priced]
    columns = [rule.costs.actions, *(_apart(costs, case.action, rule) for costs in each)]
    return Grid("", figures_header(rule), list(zip(*columns, strict=True)))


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
