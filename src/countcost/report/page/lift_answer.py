"""The top of `lift`'s page."""

from countcost.core.wording import percent
from countcost.evaluation.lift_findings import LiftFindings
from countcost.report import figures, lift_text, sentences
from countcost.report.page.answer import Answer, Tile, capital


def of_lift(found: LiftFindings) -> Answer:
    name = lift_text.cheapest_lift(found)
    best, unit = found.models[name].best, found.costs.unit or ""
    saving, baseline = (
        found.baseline.total_cost - best.total_cost,
        f"For {sentences.baseline(found)}",
    )
    tiles = [
        Tile("Saving on these cases", figures.total(found, saving), unit, "In hindsight"),
        Tile(
            "Cost on these cases",
            figures.total(found, best.total_cost),
            unit,
            f"At {percent(best.depth)} depth",
        ),
        Tile(
            "Baseline on these cases",
            figures.total(found, found.baseline.total_cost),
            unit,
            baseline,
        ),
    ]
    if best.cases == 0:
        return Answer(
            capital(lift_text.flag_nobody(found)), lift_text.best_depth(found), tiles=tiles
        )
    if figures.settled(found, saving) <= 0:
        headline = f"No depth beats {sentences.baseline(found)}"
        return Answer(headline, lift_text.best_depth(found), tiles=tiles)
    stop = f"after {percent(best.depth)} of them"
    if best.threshold is not None:
        cut = figures.threshold(best.threshold, found.models[name]._ranking)
        stop += f", which here is at a score of {cut}"
    if who := lift_text.lift_actions(found):
        stop += f". That is, {who}"
    steps = [
        f"Sort the cases by {name}, highest first, and stop {stop}.",
        "That depth was chosen on the cases it is charged on, so new cases will tend to cost more.",
    ]
    action = sentences.flagged_action(found)
    headline = (
        f"{f'Choose {action} for' if action else 'Flag'} the top {percent(best.depth)} by {name}"
    )
    return Answer(headline, lift_text.best_depth(found), False, tiles, steps)
