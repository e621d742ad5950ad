"""The top of the page: the verdict, the figures that matter, and what to do."""

from dataclasses import dataclass, field

from countcost.core.errors import join_words
from countcost.core.rounding import Rounded
from countcost.core.wording import percent
from countcost.evaluation.findings import Findings
from countcost.report import figures, sentences
from countcost.report.figures import PER


@dataclass(frozen=True)
class Tile:
    """One large figure."""

    title: str
    figure: str
    unit: str
    below: str


@dataclass(frozen=True)
class Answer:
    """`is_sure` says that the headline is a clear win. `steps` starts with the instruction."""

    headline: str
    summary: str
    is_sure: bool = False
    tiles: list[Tile] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)


def of_evaluation(found: Findings) -> Answer:
    summary = sentences.verdict(found)
    if found.verdict is None:
        return Answer("These models cannot be compared", summary)
    best, baseline = found.verdict.best, sentences.baseline(found)
    savings = {c.kind: c for c in found.verdict.comparisons}
    saved, (costs, marks) = savings["baseline"], figures.expected_costs(found)
    # A pattern such as "{}" is no way to start a headline.
    name = f"The model {best}" if found.models[best].kind == "proba" else best
    alone, steps = len(found.models) == 1, _steps(found, best)
    if lost := sentences.loses_to(found):
        rival = baseline if lost.kind == "baseline" else "the amounts alone"
        headline = sentences.no_win(found, name, lost, rival)
        instead = baseline if lost.kind == "baseline" else "deciding by the amounts alone"
        policy = sentences.policy_of(found, best)
        steps = [
            f"Do not deploy a model on this evidence: {instead} should cost no more.",
            f"The figures here are for this policy: {policy}.",
        ]
    elif not found.verdict.beats_baseline:
        headline = (
            f"{name} looks {'cheaper' if alone else 'cheapest'}, but its saving is not certain"
        )
        steps.insert(1, "These cases do not prove that this pays, so try it on more if you can.")
    elif close := found.verdict.too_close:
        rivals = f"{close[0]} is" if len(close) == 1 else "others are"
        headline = f"{name} is cheapest, but {rivals} close"
    else:
        headline = f"{name} is worth using" if alone else f"{name} is cheapest"

    def tile(title: str, shown: Rounded, otherwise: str) -> Tile:
        below = f"95% interval: {shown.limits}" if shown.limits else otherwise
        return Tile(f"{title} per {PER:,} cases", shown.figure, found.costs.unit or "", below)

    tiles = [
        tile("Saving", figures.saving(found, saved.mean_saving, saved.interval), "No interval"),
        tile("Cost", costs[best], "No interval"),
        tile("Baseline", marks["baseline"], f"For {baseline}"),
    ]
    return Answer(headline, summary, found.verdict.beats_baseline, tiles, steps)


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _steps(found: Findings, best: str) -> list[str]:
    model = found.models[best]
    rule = model._workings.rule
    steps = [f"{capital(sentences.policy_of(found, best))}."]
    given = model._charged.counts.sum(axis=0)
    if len(given) <= 8:
        verb = "treats" if found.actions == found.classes else "gives"
        shares = (
            f"{percent(share)} as {action}" if verb == "treats" else f"{action} to {percent(share)}"
            for action, share in zip(found.actions, (given / given.sum()).tolist(), strict=True)
        )
        where = "At the prevalence given" if found.prevalence else "On these cases"
        steps.append(f"{where}, that {verb} {join_words(shares)}.")
    if use := sentences.capacity(found, best):
        steps.append(f"Capacity: {use}")
    if rule.method != "predicted" and rule.threshold is None:
        steps.append("To apply it, save it with --save-policy and run countcost decide.")
    return steps
