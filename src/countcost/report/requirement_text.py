"""Requirements in words and as a table: each one's value, whether it holds, and its price."""

from collections.abc import Iterator

from countcost.core.errors import join_words
from countcost.core.money import money_of, with_unit
from countcost.core.rounding import round_together
from countcost.core.wording import about, amount, percent
from countcost.evaluation.findings import Findings, RequirementResult
from countcost.report import figures, split_text
from countcost.report.figures import PER
from countcost.report.grid import MOST_NAMED, Grid, ordered, some_of

_BASELINES = {"baseline": "baseline", "no_model": "no model", "perfect": "perfect"}


def notes(found: Findings) -> Iterator[str]:
    """What each requirement costs the best model, and why any is not met."""
    models = ordered(found)
    (best, first), *others = models.items()
    for one in first.requirements or ():
        if one.reason:
            yield f"For {best}, {_reason(one)}" if others else _reason(one)
        if one.mean_cost is not None:
            yield _price(found, one, one.mean_cost)
    whose: dict[str, list[str]] = {}
    for name, model in others:
        for one in model.requirements or ():
            if one.reason and one._fails:
                whose.setdefault(_reason(one), []).append(name)
    for reason, failing in list(whose.items())[:MOST_NAMED]:
        yield f"For {some_of(found, failing)}, {reason}"
    if len(whose) > MOST_NAMED:
        yield "The JSON gives the reason for each other requirement that is not met."


def unbound_rows(found: Findings) -> str:
    """The note under the table of costs, if some of its baselines break the requirements."""
    names = join_words(f"({_BASELINES[name]})" for name in found._unbound)
    rows = "rows {} do" if found._unbound[1:] else "row {} does"
    return f"The {rows.format(names)} not meet the requirements." if names else ""


def _reason(one: RequirementResult) -> str:
    return f"{one.requirement} {'is met' if one.met else 'is not shown to hold'}. {one.reason}"


def unmet(found: Findings) -> str:
    """The verdict where no model meets the requirements, and what the figures are then of."""
    name, model = next(iter(ordered(found).items()))
    every = model.requirements or ()
    failed = join_words(one.requirement for one in every if one._fails)
    # Out of time, a policy can be held to a requirement where it is learned, and break it later.
    dropped = [one.requirement for one in every if one._is_dropped]
    if not dropped:
        which = "No model's policy is" if len(found.models) > 1 else "The policy is not"
        return f"{which} shown to meet {'the requirements' if len(found.models) > 1 else failed}."
    wanted = "all the requirements" if every[1:] else "the requirement"
    which = f"{name}'s cheapest" if len(found.models) > 1 else "the cheapest"
    without = join_words(dropped)
    return f"No policy is shown to meet {wanted}. What follows is {which} one without {without}."


def _price(found: Findings, one: RequirementResult, mean_cost: float) -> str:
    requirement = one.requirement
    if figures.settled_mean(found, mean_cost) <= 0:
        how = "nothing" if one._best_without is None else "too little to measure"
        return f"Requiring {requirement} costs {how}."
    of_profit = " of profit" if money_of(found.costs).is_profit else ""
    price = with_unit(about(mean_cost * PER, 2), found.costs) + of_profit
    text = f"Requiring {requirement} costs about {price} per {PER:,} cases"
    if one._best_without == next(iter(ordered(found))):
        return f"{text}."
    return f"{text}, against {one._best_without}, which would be the best model without it."


def grids(found: Findings, every_model: bool = False) -> Iterator[Grid]:
    """The requirements under the best model, or under each."""
    for name, model in list(ordered(found).items())[: None if every_model else 1]:
        if model.requirements and model._workings.learned_from:
            yield split_text.requirement_grid(found, name, model)
        elif model.requirements:
            rows = [[r.requirement, *_figures(r), split_text.met(r)] for r in model.requirements]
            sure = f"{'all ' if rows[1:] else ''}hold with {percent(found._confidence)} confidence"
            title = f"Requirements under {name}, to {sure}"
            yield Grid(
                title,
                ["requirement", "on these cases", "on new cases", "met"],
                rows,
                whole_names=True,
            )


def _figures(result: RequirementResult) -> list[str]:
    """The value and its nearer limit, rounded so that neither crosses the bound."""
    requirement = result._requirement
    if result.interval is None:
        return ["undefined", ""]
    scale, sign = (1, "") if requirement.amount else (100, "%")
    bound, side = requirement.bound * scale, "least" if requirement.at_least else "most"
    limit = requirement.loosened(result.interval[0 if requirement.at_least else 1] * scale)
    if result.met:
        limit = max(limit, bound) if requirement.at_least else min(limit, bound)
    value, _ = round_together([(result.value * scale, None)], [bound])
    return [f"{value}{sign}", f"at {side} {amount(limit, 12)}{sign}"]
