"""The top of the page: the verdict, the figures that matter, and what to do."""

from dataclasses import dataclass, field, replace

from countcost.core.costs import Costs
from countcost.core.money import money_of
from countcost.core.rounding import Rounded
from countcost.core.wording import capital
from countcost.evaluation.findings import Findings
from countcost.report import (
    figures,
    incumbent_text,
    missing_text,
    policy_text,
    requirement_text,
    sentences,
)
from countcost.report.figures import PER

UNPROVEN = "These cases do not prove that this pays, so try it on more if you can."


@dataclass(frozen=True)
class Tile:
    """One large figure."""

    title: str
    figure: str
    unit: str
    below: str


@dataclass(frozen=True)
class Answer:
    """`is_sure` says that the headline is a clear win. `steps` starts with the instruction.

    `summary` comes before the tiles, and the paragraphs in `more` after them.
    """

    headline: str
    summary: str
    is_sure: bool = False
    tiles: list[Tile] = field(default_factory=list)
    steps: list[str] = field(default_factory=list)
    more: list[str] = field(default_factory=list)


def of_evaluation(found: Findings) -> Answer:
    found = incumbent_text.among_models(found)
    answer = _at_gate(found, _over_incumbent(found, _among_models(found)))
    # That outcomes were estimated is no answer by itself.
    texts, lead = incumbent_text.paragraphs(found), 1 + bool(missing_text.counts(found))
    return replace(answer, summary=" ".join(texts[:lead]), more=texts[lead:])


def _over_incumbent(found: Findings, answer: Answer) -> Answer:
    """Where there is an incumbent, the question is whether to replace it."""
    if found.incumbent is None or found.verdict is None:
        return answer
    saved, money, best = found.incumbent._saving, money_of(found.costs), found.verdict.best
    name, headline, steps = sentences.subject(found, best), answer.headline, answer.steps
    is_lost = sentences.loses_to(found) is not None
    if found.models[best]._fails:
        pass
    elif incumbent_text.is_no_better(found):
        headline = sentences.no_win(found, name, saved, "the incumbent")
        if found.gate is None and not is_lost:
            steps = _held_back(found, "Keep the incumbent: it should do as well.")
    elif not saved.is_clear:
        headline = f"{name} looks {money.cheaper} than the incumbent, but that is not certain"
        if found.gate is None and not is_lost and UNPROVEN not in steps:
            steps = [steps[0], UNPROVEN, *steps[1:]]
    else:
        headline = f"{name} beats the incumbent"
        headline += ", but so should using no model" if is_lost else ""
    saving = figures.saving(found, saved.mean_saving, saved.interval)
    _, cost = figures.incumbent_cost(found)
    title = f"Incumbent's {money.noun}"
    tiles = [
        _saving_tile(found.costs, saving),
        answer.tiles[1],
        _tile(found.costs, title, cost, f"For {saved.against}, on these cases"),
    ]
    return Answer(headline, answer.summary, answer.is_sure and saved.is_clear, tiles, steps)


def _at_gate(found: Findings, answer: Answer) -> Answer:
    if found.gate is None or found.gate.passed:
        return answer
    steps = _held_back(found, "Do not deploy this policy: it fails the gate.")
    return replace(answer, is_sure=False, steps=steps)


def _held_back(found: Findings, why: str) -> list[str]:
    assert found.verdict is not None
    policy = policy_text.policy_of(found, found.verdict.best)
    return [why, f"The figures here are for this policy: {policy}.", *requirement_text.notes(found)]


def _tile(costs: Costs, title: str, shown: Rounded, otherwise: str = "No interval") -> Tile:
    """A figure per thousand cases, above its interval or else another line."""
    below = f"95% interval: {shown.limits}" if shown.limits else otherwise
    return Tile(f"{title} per {PER:,} cases", shown.figure, costs.unit or "", below)


def tiles_of(costs: Costs, saving: Rounded, cost: Rounded, base: Rounded, name: str) -> list[Tile]:
    """The saving, the cost, and the cost of the baseline, which has this `name`."""
    money = money_of(costs)
    return [
        _saving_tile(costs, saving),
        _tile(costs, capital(money.noun), cost),
        _tile(costs, f"Baseline {money.noun}", base, f"For {name}"),
    ]


def _saving_tile(costs: Costs, saving: Rounded) -> Tile:
    return _tile(costs, "Extra profit" if money_of(costs).is_profit else "Saving", saving)


def _among_models(found: Findings) -> Answer:
    summary = incumbent_text.summary(found)
    if found.verdict is None:
        return Answer("These models cannot be compared", summary)
    best, baseline = found.verdict.best, sentences.baseline(found)
    saved, money, name = (
        sentences.headline_saving(found),
        money_of(found.costs),
        sentences.subject(found, best),
    )
    alone, steps = len(found.models) == 1, _steps(found, best)
    marks_to_beat = [saved, *(one for one in found.verdict.comparisons if one.kind != "model")]
    is_sure = all(one.is_clear for one in marks_to_beat if sentences.is_an_option(found, one))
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
        steps.insert(1, UNPROVEN)
    elif close := found.verdict.too_close:
        rivals = f"{close[0]} is" if len(close) == 1 else "others are"
        headline = f"{name} is {money.cheapest}, but {rivals} close behind"
    elif alone and not saved.is_clear:
        # It saves nothing for sure, but the baseline is no option.
        is_sure = all(one.met for one in found.models[best].requirements or ())
        headline = f"{name} {'meets' if is_sure else 'is not shown to break'} the requirements"
    else:
        headline = f"{name} is worth using" if alone else f"{name} is {money.cheapest}"

    costs, marks = figures.expected_costs(found)
    cost = costs[best]
    if found.expected and sentences.allows_for_selection(found):
        (cost,), marks = figures.costs(found, [(found.expected.mean_cost, found.expected.interval)])
    saving = figures.saving(found, saved.mean_saving, saved.interval)
    tiles = tiles_of(found.costs, saving, cost, marks["baseline"], baseline)
    return Answer(headline, summary, is_sure, tiles, [*steps, *requirement_text.notes(found)])


def _steps(found: Findings, best: str) -> list[str]:
    model = found.models[best]
    rule = model._workings.rule
    steps = [f"{capital(policy_text.policy_of(found, best))}.", policy_text.shares(found, best)]
    if use := policy_text.capacity(found, best):
        steps.append(f"Capacity: {use}")
    if rule.method != "predicted" and rule.threshold is None and not policy_text.bands(model):
        steps.append(
            "To apply it, save it with --save-policy and run countcost decide. countcost explain "
            "then says why a case gets its action."
        )
    return steps
