"""Each chart, declared once: its name, its title, when it applies and how to read it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from countcost.core.errors import InputError, listing, quote, suggest
from countcost.core.wording import of_class
from countcost.report import grids
from countcost.report.charts.subjects import Curves
from countcost.report.charts.subjects import Subject as Subject

FORMATS = (".png", ".svg", ".pdf")
_ALIASES = {"decision_curve": "net_benefit"}


@dataclass(frozen=True)
class Chart:
    """`needs` completes the sentence "It needs ..."."""

    title: str
    applies: Callable[[Subject], object]
    needs: str
    reading: Callable[[Subject], str]
    title_in_profit: str | None = None

    def title_for(self, subject: Curves) -> str:
        """The title, in the terms in which the money was given."""
        return (subject.money.is_profit and self.title_in_profit) or self.title


def _costs(subject: Subject) -> str:
    money = subject.money
    better = "more" if money.is_profit else "less"
    text = f"Each model's bar is what it should {money.cost} on new cases: {better} is better."
    assert subject.evaluation is not None
    models = subject.evaluation.models.values()
    if any(money.shown(model.expected.mean_cost) < 0 for model in models):
        text += f" Below zero, it {'loses' if money.is_profit else 'earns'} money."
    if any(model.expected.interval for model in models):
        text += " The thin line is its 95% interval."
        if len(models) > 1:
            text += f" Two lines can overlap while one model is clearly {money.cheaper}, so go by "
            text += "the verdict."
    if subject.evaluation.incumbent:
        text += " The incumbent's bar is for these cases."
    return text


def _periods(subject: Subject) -> str:
    split = subject.evaluation.split if subject.evaluation else None
    text = "Each period was decided by a policy learned before it. " * bool(split and split.fits)
    text += "Thin lines are the best model's 95% intervals, each for its own period."
    if split and split.random_folds_mean_cost is not None:
        text += " The level line is what random folds, which mix the periods, would have promised."
    return text


def _confusion(subject: Subject) -> str:
    text = "Rows are what the cases really were, and columns what was done with them. "
    text += f"More colour means more {subject.money.noun}." if subject.is_comparable else ""
    return text.strip()


def _actions(subject: Subject) -> str:
    assert subject.winner is not None
    rule = subject.winner._workings.rule
    text = "Find a case's score along the bottom and its amount up the side: the colour there is "
    text += "its action."
    text += " Forced actions come first, and are not shown." if rule.forced else ""
    return text + (" The queue decides whether there is room for it." if rule.capped else "")


def _marked(text: str) -> Callable[[Subject], str]:
    def reading(subject: Subject) -> str:
        if not any(trace.chosen for trace in subject.traces):
            return text
        return f"{text} A marker shows each model's {subject.dot}."

    return reading


def _threshold(subject: Subject) -> str:
    is_profit = subject.money.is_profit
    text = "Higher is better, and a flat top" if is_profit else "Lower is better, and a flat valley"
    text += " means that the exact threshold matters little."
    if not subject.decides_by_case:
        return _marked(text)(subject)
    own = "gains, so it can earn more" if is_profit else "costs, so it can cost less"
    return (
        f"{text} A marker shows the best single threshold, in hindsight. The policy weighs each "
        f"case's own {own} than any."
    )


def _depth(subject: Subject) -> str:
    best = "highest profit" if subject.money.is_profit else "lowest point"
    text = f"Going down from the highest score, stop at the {best} within any budget."
    return _marked(text)(subject)


def _roc(subject: Subject) -> str:
    text = f"Nearer the top left is better: more {of_class(subject.positive)} found, for fewer "
    text += "false alarms. The hull joins the best that these models can do."
    if subject.has_equal_cost:
        money = subject.money
        text += f" Any point above the line of equal {money.noun} would be {money.cheaper} on "
        text += "these cases."
    return _marked(text)(subject)


def _cost_curves(subject: Subject) -> str:
    is_profit = subject.money.is_profit
    text = (
        f"The {'highest' if is_profit else 'lowest'} line is the {subject.money.cheapest} model as "
        "misses get dearer or commoner, from left to right, and the strip below shows where each "
        "one wins."
    )
    if any(trace.is_free for trace in subject.traces):
        text += " Scores are at their best threshold for each point, in hindsight."
    if any(trace.cases for trace in subject.traces):
        text += " A band is the 95% interval, point by point, for new cases."
    return text


_SCORES = "scores for a positive class, and cases of both classes"
_SEGMENTS = "an evaluation with --by"
_PRICED = "scores, with two classes, two actions, and no capacity or forced action"
_STAKES = (
    "two classes, two actions, no capacity or forced action, and costs that are the same for "
    "every case"
)

CHARTS = {
    "costs": Chart(
        "What each model should cost",
        lambda s: s.evaluation and s.is_comparable,
        "an evaluation of models on the same cases",
        _costs,
        "What each model should earn",
    ),
    "periods": Chart(
        "Cost in each period",
        lambda s: s.winner and s.winner.periods,
        "an evaluation with --time",
        _periods,
        "Profit in each period",
    ),
    "confusion": Chart(
        "Where the cost falls",
        lambda s: (
            s.evaluation
            and max(len(s.found.classes), len(s.found.actions)) <= grids.MOST_CLASSES_SHOWN
        ),
        f"an evaluation with at most {grids.MOST_CLASSES_SHOWN} classes and actions",
        _confusion,
        "Where the profit comes from",
    ),
    "actions": Chart(
        "Which case gets which action",
        lambda s: s.has_action_map,
        "an evaluation whose best policy weighs an amount beside one score, as per-row costs do",
        _actions,
    ),
    "requirements": Chart(
        "What each requirement costs",
        lambda s: s.frontiers,
        "an evaluation with --require, whose best policy can be moved to meet other bounds",
        lambda s: (
            f"Each line shows what the policy would {s.money.cost} on {s.learned_on} if one bound "
            "moved and any others stayed. A marker shows the bound that was asked for. Where a "
            "line is level, the bound makes no difference."
        ),
        "What each requirement takes from the profit",
    ),
    "segment_costs": Chart(
        "Cost in each segment",
        lambda s: s.segments,
        _SEGMENTS,
        lambda s: (
            f"A dot is the {s.money.noun} per case on these cases, and a line its 95% interval. "
            "Among many segments some stand apart by chance, so go by the list of differences."
        ),
        "Profit in each segment",
    ),
    "segment_shares": Chart(
        "Actions in each segment",
        lambda s: s.segments,
        _SEGMENTS,
        lambda _: (
            "Each bar divides a segment's cases by what the policy does with them. It does not say "
            "why segments differ."
        ),
    ),
    "threshold": Chart(
        "Cost at each threshold",
        lambda s: s.evaluation and any(trace.is_priced for trace in s.scored),
        f"an evaluation of {_PRICED}",
        _threshold,
        "Profit at each threshold",
    ),
    "depth": Chart(
        "Cost at each depth",
        lambda s: any(trace.is_priced for trace in s.scored),
        _PRICED,
        _depth,
        "Profit at each depth",
    ),
    "cost_curves": Chart(
        "Which model wins at other costs",
        lambda s: s.has_break_even,
        f"an evaluation with {_STAKES}, by which mistakes lose",
        _cost_curves,
        "Which model wins at other gains and losses",
    ),
    "gains": Chart(
        "Gains",
        lambda s: s.scored,
        _SCORES,
        _marked("The sooner a line climbs, the more is found near the top of the list."),
    ),
    "lift": Chart(
        "Lift",
        lambda s: s.scored,
        _SCORES,
        _marked("At a lift of 2, the top of the list finds twice what a random choice would."),
    ),
    "roc": Chart(
        "ROC curve",
        lambda s: s.traces,
        f"{_SCORES}, or labels for two classes and two actions",
        _roc,
    ),
    "precision_recall": Chart(
        "Precision and recall",
        lambda s: s.scored,
        _SCORES,
        _marked("Nearer the top right is better: more found, and more of the flags right."),
    ),
    "net_benefit": Chart(
        "Decision curve",
        lambda s: s.has_break_even and any(trace.is_probability for trace in s.traces),
        f"an evaluation of probabilities, with {_STAKES}, by which mistakes lose",
        lambda _: (
            "Higher is better: the cases found, less the false alarms at what they are worth. "
            "Scores are taken at their word as probabilities, and a model helps where it is above "
            "both flagging all and flagging none."
        ),
    ),
    "calibration": Chart(
        "Calibration",
        lambda s: any(trace.is_probability for trace in s.traces),
        "an evaluation of probabilities for a positive class",
        lambda s: (
            "On the diagonal, a model's probabilities can be taken at their word; below it they "
            "are too high, and above it too low."
            + (" Thin lines are 95% intervals." if any(t.cases for t in s.traces) else "")
        ),
    ),
}


_WHOLE = "an outcome for every case, or a --propensity above 0"
_OF_BOUNDS = {
    name: replace(chart, applies=lambda _: False, needs=_WHOLE) for name, chart in CHARTS.items()
} | {
    "segment_shares": CHARTS["segment_shares"],
    "costs": replace(
        CHARTS["costs"],
        title="The least and the most that each can cost",
        title_in_profit="The least and the most that each can earn",
        reading=lambda s: (
            f"Each bar spans every {s.money.noun} that the missing outcomes allow. Two bars can "
            f"overlap while one policy is always the {s.money.cheaper}, so go by the verdict."
        ),
    ),
}


def charts_of(subject: Curves | None) -> Mapping[str, Chart]:
    """The charts as they are for a subject. Under bounds, most do not apply, and those of `monitor`
    are declared beside its own subject."""
    return _OF_BOUNDS if subject and subject.is_bounded else getattr(subject, "charts", CHARTS)


def names(subject: Any) -> tuple[str, ...]:
    """The charts that apply."""
    return tuple(name for name, chart in charts_of(subject).items() if chart.applies(subject))


def check(name: str, subject: Any = None, known: Mapping[str, Chart] | None = None) -> str:
    """A chart's own name. One that does not exist, or does not apply to a result, is refused."""
    charts = known or charts_of(subject)
    name = _ALIASES.get(name, name) if isinstance(name, str) else name
    if not isinstance(name, str) or name not in charts:
        choices = names(subject) if subject else charts
        raise InputError(f"There is no chart {quote(name)}. {suggest(str(name), choices)}")
    if subject is not None and not charts[name].applies(subject):
        raise InputError(
            f"The chart {quote(name)} does not apply here: it needs {charts[name].needs}. "
            f"The charts that apply are {listing(names(subject))}."
        )
    return name
