"""The top of the page: the verdict, the figures that matter, and what to do."""

from dataclasses import dataclass, field

from countcost.core.rounding import Rounded
from countcost.evaluation.findings import Findings
from countcost.report import figures, policy_text, requirement_text, sentences
from countcost.report.figures import PER
from countcost.report.money import money_of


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
    saved, money, name = (
        sentences.headline_saving(found),
        money_of(found.costs),
        sentences.subject(found, best),
    )
    alone, steps = len(found.models) == 1, _steps(found, best)
    is_sure = found.verdict.beats_baseline and saved.is_clear
    if found.models[best]._fails:
        headline, is_sure = "The requirements are not met", False
        policy = policy_text.policy_of(found, best)
        steps = [
            "Do not deploy this policy.",
            f"The figures here are for it all the same: {policy}.",
        ]
    elif lost := sentences.loses_to(found):
        rival = baseline if lost.kind == "baseline" else "the amounts alone"
        headline = sentences.no_win(found, name, lost, rival)
        instead = baseline if lost.kind == "baseline" else "deciding by the amounts alone"
        policy = policy_text.policy_of(found, best)
        steps = [
            f"Do not deploy a model on this evidence: {instead} should do as well.",
            f"The figures here are for this policy: {policy}.",
        ]
    elif not is_sure:
        better = money.cheaper if alone else money.cheapest
        headline = f"{name} looks {better}, but its {money.saving} is not certain"
        steps.insert(1, "These cases do not prove that this pays, so try it on more if you can.")
    elif close := found.verdict.too_close:
        rivals = f"{close[0]} is" if len(close) == 1 else "others are"
        headline = f"{name} is {money.cheapest}, but {rivals} close behind"
    else:
        headline = f"{name} is worth using" if alone else f"{name} is {money.cheapest}"

    def tile(title: str, shown: Rounded, otherwise: str) -> Tile:
        below = f"95% interval: {shown.limits}" if shown.limits else otherwise
        return Tile(f"{title} per {PER:,} cases", shown.figure, found.costs.unit or "", below)

    costs, marks = figures.expected_costs(found)
    cost = costs[best]
    if found.expected and sentences.allows_for_selection(found):
        (cost,), marks = figures.costs(found, [(found.expected.mean_cost, found.expected.interval)])
    saving = figures.saving(found, saved.mean_saving, saved.interval)
    tiles = [
        tile("Extra profit" if money.is_profit else "Saving", saving, "No interval"),
        tile(capital(money.noun), cost, "No interval"),
        tile(f"Baseline {money.noun}", marks["baseline"], f"For {baseline}"),
    ]
    return Answer(headline, summary, is_sure, tiles, [*steps, *requirement_text.notes(found)])


def capital(text: str) -> str:
    return text[0].upper() + text[1:]


def _steps(found: Findings, best: str) -> list[str]:
    model = found.models[best]
    rule = model._workings.rule
    steps = [f"{capital(policy_text.policy_of(found, best))}.", policy_text.shares(found, best)]
    if use := policy_text.capacity(found, best):
        steps.append(f"Capacity: {use}")
    if rule.method != "predicted" and rule.threshold is None and not policy_text.bands(model):
        steps.append("To apply it, save it with --save-policy and run countcost decide.")
    return steps
