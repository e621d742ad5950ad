"""Each chart, declared once: its name, its title, when it applies and how to read it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from countcost.core.errors import InputError, listing, quote, suggest
from countcost.evaluation.curves.traces import Trace, equal_cost_slope, traces
from countcost.evaluation.findings import Findings
from countcost.evaluation.lift_findings import LiftFindings
from countcost.report import grid, grids

FORMATS = (".png", ".svg", ".pdf")
# There are no more colours that everyone can tell apart.
MOST_MODELS = 7


@dataclass(frozen=True)
class Subject:
    """A result, and what its charts have in common."""

    found: Findings | LiftFindings
    seed: int = 0

    @cached_property
    def ranked(self) -> list[str]:
        """The models, cheapest first."""
        found = self.found
        if isinstance(found, Findings):
            return list(grid.ordered(found))
        return sorted(found.models, key=lambda name: found.models[name].best.total_cost)

    @cached_property
    def shown(self) -> list[str]:
        """The models that get a colour, in the order given."""
        return [name for name in self.found.models if name in self.ranked[:MOST_MODELS]]

    @cached_property
    def traces(self) -> list[Trace]:
        every = traces(self.found)
        return [every[name] for name in self.ranked[:MOST_MODELS] if name in every]

    @property
    def scored(self) -> list[Trace]:
        return [trace for trace in self.traces if trace.ranking is not None]

    @property
    def evaluation(self) -> Findings | None:
        return self.found if isinstance(self.found, Findings) else None

    @property
    def is_comparable(self) -> bool:
        """Whether the models were tested on the same cases."""
        return self.found.baseline is not None

    @property
    def has_break_even(self) -> bool:
        return self.evaluation is not None and self.evaluation.break_even is not None

    @property
    def has_equal_cost(self) -> bool:
        return self.is_comparable and equal_cost_slope(self.traces[0]) is not None

    @property
    def decides_by_case(self) -> bool:
        """Whether the policies of scores weigh each case's own costs, and so have no threshold."""
        cuts = self.scored[0].chosen
        return bool(self.evaluation and cuts and math.isnan(cuts.thresholds[0]))

    @property
    def dot(self) -> str:
        """What the marker on each curve stands for."""
        return "policy" if self.evaluation else "cheapest depth"


@dataclass(frozen=True)
class Chart:
    """`needs` completes the sentence "It needs ..."."""

    title: str
    applies: Callable[[Subject], object]
    needs: str
    reading: Callable[[Subject], str]


def _costs(subject: Subject) -> str:
    text = "Each model's bar is what it should cost on new cases: less is better."
    assert subject.evaluation is not None
    models = subject.evaluation.models.values()
    if any(model.expected.mean_cost < 0 for model in models):
        text += " Below zero, it earns money."
    if any(model.expected.interval for model in models):
        text += " The thin line is its 95% interval."
        if len(models) > 1:
            text += (
                " Two lines can overlap while one model is clearly cheaper, so go by the verdict."
            )
    return text


def _confusion(subject: Subject) -> str:
    text = "Rows are what the cases really were, and columns what was done with them. "
    text += "More colour means more cost." if subject.is_comparable else ""
    return text.strip()


def _marked(text: str) -> Callable[[Subject], str]:
    def reading(subject: Subject) -> str:
        if not any(trace.chosen for trace in subject.traces):
            return text
        return f"{text} A marker shows each model's {subject.dot}."

    return reading


def _threshold(subject: Subject) -> str:
    text = "Lower is better, and a flat valley means that the exact threshold matters little."
    if not subject.decides_by_case:
        return _marked(text)(subject)
    return (
        f"{text} A marker shows the best single threshold, in hindsight. The policy weighs each "
        "case's own costs, so it can cost less than any."
    )


def _roc(subject: Subject) -> str:
    text = "Nearer the top left is better: more found, for fewer false alarms. The hull joins the "
    text += "best that these models can do."
    if subject.has_equal_cost:
        text += " Any point above the line of equal cost would be cheaper on these cases."
    return _marked(text)(subject)


def _cost_curves(subject: Subject) -> str:
    text = (
        "The lowest line is the cheapest model as misses get dearer or commoner, from left to "
        "right, and the strip below shows where each one wins."
    )
    if any(trace.is_free for trace in subject.traces):
        text += " Scores are at their best threshold for each point, in hindsight."
    if any(trace.cases for trace in subject.traces):
        text += " A band is the 95% interval, point by point, for the cost on new cases."
    return text


_SCORES = "scores for a positive class, and cases of both classes"
_PRICED = "scores, with two classes, two actions and no capacity"
_STAKES = "two classes, two actions, no capacity, and costs that are the same for every case"

CHARTS = {
    "costs": Chart(
        "What each model should cost",
        lambda s: s.evaluation and s.is_comparable,
        "an evaluation of models on the same cases",
        _costs,
    ),
    "confusion": Chart(
        "Where the cost falls",
        lambda s: (
            s.evaluation
            and max(len(s.found.classes), len(s.found.actions)) <= grids.MOST_CLASSES_SHOWN
        ),
        f"an evaluation with at most {grids.MOST_CLASSES_SHOWN} classes and actions",
        _confusion,
    ),
    "threshold": Chart(
        "Cost at each threshold",
        lambda s: s.evaluation and any(trace.is_priced for trace in s.scored),
        f"an evaluation of {_PRICED}",
        _threshold,
    ),
    "depth": Chart(
        "Cost at each depth",
        lambda s: any(trace.is_priced for trace in s.scored),
        _PRICED,
        _marked("Going down from the highest score, stop at the lowest point within any budget."),
    ),
    "cost_curves": Chart(
        "Which model wins at other costs",
        lambda s: s.has_break_even,
        f"an evaluation with {_STAKES}, by which mistakes lose",
        _cost_curves,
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
        "ROC",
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
        "Net benefit",
        lambda s: s.has_break_even and any(trace.is_probability for trace in s.traces),
        f"an evaluation of probabilities, with {_STAKES}, by which mistakes lose",
        lambda _: (
            "Higher is better: the cases found, less the false alarms at what they are worth. "
            "Scores are taken at their word as probabilities, and a model helps where it is above "
            "both ways of treating everyone alike."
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


def names(subject: Subject) -> tuple[str, ...]:
    """The charts that apply."""
    return tuple(name for name, chart in CHARTS.items() if chart.applies(subject))


def check(name: str, subject: Subject | None = None) -> None:
    """Refuse a chart that does not exist, or that does not apply to a result."""
    if not isinstance(name, str) or name not in CHARTS:
        choices = names(subject) if subject else CHARTS
        raise InputError(f"There is no chart {quote(name)}. {suggest(str(name), choices)}")
    if subject is not None and not CHARTS[name].applies(subject):
        raise InputError(
            f"The chart {quote(name)} does not apply here: it needs {CHARTS[name].needs}. "
            f"The charts that apply are {listing(names(subject))}."
        )
