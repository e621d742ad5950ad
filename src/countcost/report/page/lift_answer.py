"""The top of `lift`'s page."""

from countcost.core.money import money_of
from countcost.core.wording import cases, percent
from countcost.evaluation.lift_findings import LiftFindings
from countcost.report import figures, lift_text
from countcost.report.page.answer import Answer, Tile


def of_lift(found: LiftFindings) -> Answer:
    """What to do, what it is worth, and the steps."""
    name, noun = found._cheapest, money_of(found.costs).noun.capitalize()
    best, unit = found.models[name].best, found.costs.unit or ""
    expected, baseline = lift_text.expected(found), lift_text.baseline(found)
    limits = f"95% interval {expected.limits}" if expected.limits else "Too few for an interval"
    seen, base = (figures.outcome(found, one.total_cost) for one in (best, found.baseline))
    tiles = [
        Tile(f"{noun} on as many new cases", expected.figure, unit, limits),
        Tile(f"{noun} on these cases", seen, unit, f"At {percent(best.depth)} depth, in hindsight"),
        Tile("Baseline on these cases", base, unit, f"For {baseline}"),
    ]
    headline, summary = lift_text.instruction(found), lift_text.best_depth(found)
    if best.depth in (0, 1):
        return Answer(headline, summary, tiles=tiles)
    if lift_text.is_lost(found):
        return Answer(f"No depth is shown to beat {baseline}", summary, tiles=tiles)
    stop = f"after {percent(best.depth)} of them, which here is {cases(best.cases)}"
    if cut := lift_text.condition(found):
        stop += f", those with {cut}"
    if who := lift_text.lift_actions(found):
        stop += f". That is, {who}"
    steps = [
        f"Sort the cases by {name}, best first, and stop {stop}.",
        "The scores say who responds, not who responds because of the contact. To learn that, "
        "leave a random part of the list uncontacted, and compare.",
    ]
    return Answer(headline, summary, lift_text.is_clear(found), tiles, steps)
