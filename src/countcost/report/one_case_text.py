"""The decision for one case whose probabilities were typed, and its arithmetic."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from countcost.core.costs import constant_matrix
from countcost.core.errors import Notice, join_words
from countcost.core.money import money_of, with_unit
from countcost.core.rounding import denoised
from countcost.core.wording import amount, capital, class_name
from countcost.policy.rules import DecisionRule
from countcost.report import sentences
from countcost.report.arithmetic import Term, line, minus, number, over, plus, times
from countcost.report.cost_grid import cost_grid
from countcost.report.grid import Grid
from countcost.report.rule_tables import action_heading
from countcost.report.sentences import instruction
from countcost.report.terminal import paragraphs, table
from countcost.report.working import implied_threshold, section


@dataclass(frozen=True)
class OneCase:
    """`typed` holds the probabilities given, by class, and `probabilities` all those used."""

    rule: DecisionRule
    typed: Mapping[str, float]
    probabilities: Sequence[float]
    action: int
    expected_costs: Sequence[float]
    warnings: tuple[Notice, ...]


def as_text(case: OneCase, working: bool) -> str:
    """The action, and what each action is expected to cost."""
    costs, money = case.rule.costs, money_of(case.rule.costs)
    gross = float((case.probabilities @ abs(constant_matrix(costs))).max())
    each = [money.shown(denoised(cost, gross)) for cost in case.expected_costs]
    ties = [
        a for a, cost in enumerate(each) if math.isclose(cost, each[case.action], rel_tol=1e-12)
    ]
    # Enough digits to tell the choice from an action that is nearly as good.
    for digits in range(6, 15):
        texts = [amount(cost, digits) for cost in each]
        if texts.count(texts[case.action]) <= len(ties):
            break
    answer = f"{capital(instruction(costs, case.action, 'this case'))}. Its expected {money.noun} "
    answer += f"is {with_unit(texts[case.action], costs)}"
    others = join_words(costs.actions[a] for a in ties if a != case.action)
    answer += f", the same as for {others}." if others else "."
    rows = list(zip(costs.actions, texts, strict=True))
    head = action_heading(case.rule)
    shares = zip(costs.classes, case.probabilities, strict=True)
    given = "; ".join(f"{number(p)} for {class_name(label)}" for label, p in shares)
    entries = sentences.entries(costs, case.rule.positive_class)
    blocks = [
        paragraphs([answer]),
        table(Grid("", [head, f"expected {money.noun}"], rows)),
        paragraphs([f"Probabilities: {given}.", None if working else entries]),
    ]
    return "\n\n".join(filter(None, [*blocks, *(_working(case) if working else ())]))


def _working(case: OneCase) -> Iterator[str]:
    costs, money, typed = case.rule.costs, money_of(case.rule.costs), case.typed
    yield table(cost_grid(costs))
    derived: dict[str, Term] = {
        label: minus(1, plus(typed.values())) for label in costs.classes if label not in typed
    }
    if not derived and not math.isclose(math.fsum(typed.values()), 1, rel_tol=1e-12):
        derived = {label: over(p, plus(typed.values())) for label, p in typed.items()}
    if derived:
        lines = (
            line(f"Probability of {class_name(label)}", term) for label, term in derived.items()
        )
        yield section("The probabilities add up to 1", lines)
    yield section(
        f"Each action's expected {money.noun}: probability x {money.noun}, over the classes",
        (
            line(capital(instruction(costs, a, "it")), plus(map(times, case.probabilities, column)))
            for a, column in enumerate(money.shown(constant_matrix(costs)).T)
        ),
    )
    yield implied_threshold(costs, case.rule.positive, case.rule.flagging)
