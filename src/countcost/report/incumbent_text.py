"""The saving over the incumbent, who changes action, and the gate, in words and as a table."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeVar

from countcost.core.money import money_of, with_unit
from countcost.core.wording import about, amount, cases, percent
from countcost.evaluation.findings import Findings
from countcost.report import figures, missing_text, sentences, split_text
from countcost.report.figures import PER
from countcost.report.grid import Grid

_Found = TypeVar("_Found", bound=Findings)
_MOST_SWAPS, _MOST_CLASSES = 30, 6


def among_models(found: _Found) -> _Found:
    """The findings with a verdict on the models and baselines alone, as `sentences` reads it."""
    if found.incumbent is None or found.verdict is None:
        return found
    rest = tuple(one for one in found.verdict.comparisons if one.kind != "incumbent")
    return replace(found, verdict=replace(found.verdict, comparisons=rest))


def summary(found: Findings) -> str:
    """The whole answer: against the incumbent, among the models, and at the gate."""
    return " ".join(paragraphs(found))


def paragraphs(found: Findings) -> list[str]:
    """The parts of `summary`. A requirement that no model meets comes before any saving."""
    parts = [_saving(found), sentences.verdict(among_models(found))]
    if all(model._fails for model in found.models.values()):
        parts.reverse()
    parts += [gate_text(found), split_text.which_rows(found)]
    return [part for part in (missing_text.counts(found), *parts) if part]


def is_no_better(found: Findings) -> bool:
    """Whether there is an incumbent on which the best model should save nothing."""
    old = found.incumbent
    return old is not None and figures.settled_mean(found, old._saving.mean_saving) <= 0


def is_turned_down(found: Findings) -> bool:
    """Whether the best policy fails its gate or, with no gate, is no better than the incumbent."""
    return not found.gate.passed if found.gate else is_no_better(found)


def _saving(found: Findings) -> str | None:
    if found.incumbent is None or found.verdict is None:
        return None
    saved, money = found.incumbent._saving, money_of(found.costs)
    name, rival = sentences.subject(found, found.verdict.best), f"the incumbent ({saved.against})"
    picked = ", allowing for luck in picking it" if sentences.allows_for_selection(found) else ""
    if figures.settled_mean(found, saved.mean_saving) == 0:
        if not found.swaps:
            return f"{name} gives each of these cases the same action as {rival}."
        return f"{name} {money.costs} the same as {rival}{picked}."
    if saved.mean_saving < 0:
        text = f"{name} {money.costs} {sentences.loss_to(found, saved)} than {rival}"
    elif money.is_profit:
        text = f"{name} earns {sentences.saving_on(found, saved, 'more')} than {rival}"
    else:
        text = f"{name} saves {sentences.saving_on(found, saved)} against {rival}"
    if saved.interval is None:
        return f"{text}{picked}, but these cases cannot say how sure that is."
    if saved.is_clear or saved.interval[1] < 0:
        return f"{text}{picked}."
    text += f"{picked}, but that could be luck."
    if saved.cases_to_settle is None:
        return text
    return f"{text} Settling that would take on the order of {cases(saved.cases_to_settle)}."


def gate_text(found: Findings, throughout: str = "") -> str | None:
    """The outcome at any gate. Under bounds, `throughout` takes the place of the headroom."""
    if (gate := found.gate) is None or found.verdict is None:
        return None
    best, money = found.verdict.best, money_of(found.costs)
    name = "the model" if "{}" in best else best
    claim = f"beat the {gate.against}"
    if gate.margin:
        claim = f"{money.cost} at most {percent(gate.margin)} {money.more} than the {gate.against}"
    if gate.against in found._unbound:
        claim += f", {sentences.UNBOUND}"
    if found.models[best]._fails:
        return f"The gate fails: {name} is not shown to meet the requirements."
    if gate.headroom is None:
        return f"The gate fails: with no interval, {name} cannot be shown to {claim}."
    if throughout:
        state, shown = ("passes", "shown") if gate.passed else ("fails", "not shown")
        return f"The gate {state}: {name} is {shown} to {claim} {throughout}."
    size = about(figures.settled_mean(found, abs(gate.headroom)) * PER, 2)
    gap = f"{with_unit(size, found.costs)} per {PER:,} cases"
    if gate.passed:
        return f"The gate passes: {name} is shown to {claim}, with {gap} to spare."
    short = f", and could fall short of that by {gap}" if size != "0" else ""
    remedy = " For a rival that meets them, add --against." * (gate.against in found._unbound)
    return f"The gate fails: {name} is not shown to {claim}{short}.{remedy}"


def grids(found: Findings) -> Iterator[Grid]:
    """Who changes action, their classes and the money."""
    if not found.swaps or found.incumbent is None or found.verdict is None:
        return
    money, best = money_of(found.costs), found.verdict.best
    classes = found.classes if len(found.classes) <= _MOST_CLASSES else ()
    parts = [(f"{swap.was} -> {swap.now}", [swap]) for swap in found.swaps]
    if len(parts) > _MOST_SWAPS:
        kept = sorted(parts, key=lambda part: -abs(part[1][0].saving))[: _MOST_SWAPS - 1]
        rest = [part[1][0] for part in parts if part not in kept]
        parts = [*(part for part in parts if part in kept), (f"({len(rest):,} more)", rest)]
    parts += [("(all changes)", list(found.swaps))] if len(parts) > 1 else []
    rows = [
        [
            name,
            amount(sum(swap.cases for swap in some)),
            *(amount(sum(swap.classes[label] for swap in some)) for label in classes),
            figures.total(found, sum(swap.saving for swap in some)),
        ]
        for name, some in parts
    ]
    old, new = (
        figures.outcome(found, one.total_cost) for one in (found.incumbent, found.models[best])
    )
    where = "At the prevalence given" if found.prevalence else "On these cases"
    note = f"{where}, the incumbent {money.costs} {old} and {best} {money.costs} {new}."
    if missing_text.are_estimates(found):
        note += " The money is estimated, and the classes are of the cases with an outcome."
    header = ["was -> now", "cases", *(f"actual\n{label}" for label in classes), money.saving]
    yield Grid(f"Who changes action under {best}", header, rows, note, whole_names=True)
