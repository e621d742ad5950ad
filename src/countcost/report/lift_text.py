"""What `lift` found, in plain words."""

from countcost.core.wording import amount, cases, percent
from countcost.evaluation.curves.traces import flagging_of
from countcost.evaluation.lift_findings import LiftFindings
from countcost.report import figures
from countcost.report.sentences import baseline, flagged_action, prevalence, who_gets_what


def lift_sample(found: LiftFindings) -> str:
    """How many cases a lift table is of."""
    return f"{cases(found.cases)}{prevalence(found)}; the positive class is {found.positive}."


def cheapest_lift(found: LiftFindings) -> str:
    """The model whose best depth costs least."""
    return min(found.models, key=lambda name: found.models[name].best.total_cost)


def lift_actions(found: LiftFindings) -> str | None:
    """Who gets what, unless the actions are the classes."""
    flagging = flagging_of(found)
    who = who_gets_what(found.costs, found.classes.index(found.positive), flagging)
    if who is None or flagging is None:
        return None
    return f"{who}, and {found.actions[1 - flagging]} for the rest"


def flag_nobody(found: LiftFindings) -> str:
    """A depth of 0, as an instruction."""
    others = [action for action in found.actions if action != flagged_action(found)]
    return f"choose {others[0]} for everyone" if len(others) == 1 else "flag nobody"


def best_depth(found: LiftFindings) -> str:
    """The cheapest depth of the cheapest model."""
    name = cheapest_lift(found)
    best, ranking = found.models[name].best, found.models[name]._ranking
    within = "" if found.budget is None else f" within a budget of {amount(found.budget)}"
    unit = f" {found.costs.unit}" if found.costs.unit else ""
    cost = f"{figures.total(found, best.total_cost)}{unit}"
    if best.cases == 0:
        return f"The cheapest depth{within} is 0: {flag_nobody(found)}, which costs {cost}."
    cut = ""
    if best.threshold is not None:
        cut = f", down to a score of {figures.threshold(best.threshold, ranking)}"
    who = lift_actions(found)
    return (
        f"The cheapest depth{within}, in hindsight, is the top {percent(best.depth)} by {name} "
        f"({cases(best.cases)}{cut}){f': {who}' if who else ''}. It costs {cost}, against "
        f"{figures.total(found, found.baseline.total_cost)} for {baseline(found)}."
    )
