"""What `lift` found, in plain words."""

import math

from countcost.core.money import money_of, with_unit
from countcost.core.rounding import Rounded, round_together
from countcost.core.wording import a_case, amount, cases, exact, percent
from countcost.evaluation.curves.traces import flagging_of
from countcost.evaluation.lift_findings import LiftFindings
from countcost.evaluation.short_thresholds import shortened
from countcost.report import figures, sentences
from countcost.report.sentences import flagged_action, prevalence, who_gets_what


def lift_sample(found: LiftFindings) -> str:
    """How many cases a lift table is of."""
    return f"{cases(found.cases)}{prevalence(found)}; the positive class is {found.positive}."


def lift_costs(found: LiftFindings) -> str:
    """The costs in plain words, as those of a contact where the actions have no names."""
    money, costs = money_of(found.costs), found.costs
    phrases = []
    if flagged_action(found) is not None or set(costs.actions) != set(costs.classes):
        return f"{money.entries}: {sentences.costs(costs)}"
    for label, row in zip(costs.classes, costs.entries, strict=True):
        for action, entry in zip(costs.actions, row, strict=True):
            if isinstance(entry, str):
                worth = f"{money.costs} {money.entry(entry)}"
            elif entry:
                worth = f"{'costs' if entry > 0 else 'earns'} {abs(entry):,.12g}"
            else:
                continue
            doing = "contacting" if action == found.positive else "not contacting"
            phrases.append(f"{doing} {a_case(label)} {with_unit(worth, costs)}")
    return f"{money.entries}: {'; '.join(phrases) or 'nothing costs anything'}."


def lift_actions(found: LiftFindings) -> str | None:
    """Who gets what, unless the actions are the classes."""
    flagging = flagging_of(found)
    who = who_gets_what(found.costs, found.classes.index(found.positive), flagging)
    if who is None or flagging is None:
        return None
    return f"{who}, and {found.actions[1 - flagging]} for the rest"


def baseline(found: LiftFindings) -> str:
    """The best that can be done with no model, as a noun phrase."""
    if found._baseline_fills:
        return "spending the budget at random"
    if flagged_action(found) is not None:
        return f"choosing {found.baseline.action} for everyone"
    return f"contacting {'everyone' if found.baseline.action == found.positive else 'nobody'}"


def instruction(found: LiftFindings) -> str:
    """What to do, in a few words."""
    name, action = found._cheapest, flagged_action(found)
    best = found.models[name].best
    if best.cases == 0:
        other = next(one for one in found.actions if one != action)
        return f"Choose {other} for everyone" if action else "Contact nobody"
    if _takes_all(found):
        return f"Choose {action} for everyone" if action else "Contact everyone"
    verb = f"Choose {action} for" if action else "Contact"
    return f"{verb} the top {percent(best.depth)} by {name}"


def condition(found: LiftFindings) -> str | None:
    """The scores that the best depth takes, unless a budget ends among equal ones."""
    model = found.models[found._cheapest]
    if model.best.threshold is None or model.best.cases == 0 or _takes_all(found):
        return None
    return model._rule.model.condition(shortened(model.best.threshold, model._ranking), exact)


def _takes_all(found: LiftFindings) -> bool:
    return found.models[found._cheapest]._rule.threshold == -math.inf


def expected(found: LiftFindings) -> Rounded:
    """The best depth's cost or profit on as many new cases."""
    money, estimate = money_of(found.costs), found.models[found._cheapest].best.expected
    shown = money.shown(figures.settled(found, estimate.total_cost))
    mark = money.shown(figures.settled(found, found.baseline.total_cost))
    return round_together([(shown, money.interval(estimate.interval))], [mark], abs(mark))[0]


def is_clear(found: LiftFindings) -> bool:
    """Whether the best depth's whole interval beats the baseline."""
    interval = found.models[found._cheapest].best.expected.interval
    return interval is not None and interval[1] < found.baseline.total_cost


def is_lost(found: LiftFindings) -> bool:
    """Whether the best depth should do no better on new cases than the baseline did."""
    cost = found.models[found._cheapest].best.expected.total_cost
    return figures.settled(found, found.baseline.total_cost - cost) <= 0


def best_depth(found: LiftFindings) -> str:
    """What to do, what that should come to on new cases, and what it came to on these."""
    money, best = money_of(found.costs), found.models[found._cheapest].best
    within = "" if found.budget is None else f" within a budget of {amount(found.budget)}"
    seen = with_unit(figures.outcome(found, best.total_cost), found.costs)
    cut, who, estimate = condition(found), lift_actions(found), expected(found)
    figure = with_unit(estimate.figure, found.costs)
    limits = f" (95% interval {estimate.limits})" if estimate.limits else ""
    if best.cases == 0 or _takes_all(found):
        text = (
            f"{instruction(found)}: no other depth{within} is {money.cheaper}. That "
            f"{money.costs} {seen} on these {cases(found.cases)}."
        )
        ends = best.expected.interval
        if ends is None or ends[0] == ends[1]:
            return text
        return f"{text} On as many new cases, expect about {figure}{limits}."
    text = f"{instruction(found)}: {cases(best.cases)}{f', those with {cut}' if cut else ''}."
    if found.budget is not None and found.contact_cost is not None:
        spent = amount(best.cases * found.contact_cost)
        text += f" That uses {spent} of the budget."
    text += f" That is, {who}." if who else ""
    text += (
        f" On as many new cases, expect a {money.noun} of about {figure}{limits}, "
        f"against {figures.outcome(found, found.baseline.total_cost)} for {baseline(found)}."
    )
    if is_lost(found):
        text += f" So this depth is not shown to beat {baseline(found)}."
    elif estimate.limits and not is_clear(found):
        text += " The difference could be luck."
    return (
        f"{text} It {money.costs} {seen} on these cases, where in hindsight it is the "
        f"{money.cheapest} depth{within}."
    )
