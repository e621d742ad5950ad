"""The decision curve, as tables of text."""

import math
from collections.abc import Iterator

from countcost.core.wording import percent
from countcost.evaluation.curves import decision
from countcost.evaluation.curves.banded import Curve
from countcost.evaluation.curves.traces import Trace
from countcost.report.grid import Grid

_HEADER = (
    "threshold\nprobability",
    "net benefit",
    "if all are\nflagged",
    "interventions\navoided per 100",
)
_MEANING = (
    "Net benefit is the true positives per case, less the false positives times the threshold's "
    "odds. Flagging nobody has 0. Interventions avoided are against flagging all, net of misses."
)


def decision_grids(models: list[Trace], given: float) -> Iterator[Grid]:
    """Each model's decision curve, at round threshold probabilities and at the given one."""
    probabilities = decision.around(given)
    for trace in models:
        # Net benefit is at most the prevalence, which therefore sets its digits.
        digits = 2 - math.floor(math.log10(trace.prevalence))
        benefit = decision.net_benefit(trace, probabilities)
        everyone = decision.net_benefit_of_all(trace, probabilities)
        avoided = decision.interventions_avoided(trace, probabilities)
        about = "~" * (trace.is_binned and trace.is_probability)
        rows = [
            [
                percent(probability) + " (yours)" * (probability == given),
                about + _point(benefit, j, digits),
                _fixed(everyone[j], digits),
                about + _point(avoided, j, 1),
            ]
            for j, probability in enumerate(probabilities.tolist())
        ]
        title = f"Decision curve for {trace.name}"
        title += ", with 95% intervals" * decision.has_intervals(trace)
        notes = [*_notes(trace), *[_MEANING] * (trace is models[-1])]
        yield Grid(title, _HEADER, rows, " ".join(notes))


def _notes(trace: Trace) -> Iterator[str]:
    if trace.is_probability:
        moved = ", moved to the prevalence given," * trace.is_adjusted
        yield f"Each row flags the cases whose probability{moved} is at least its threshold."
    else:
        yield "It gives no probabilities, so every row flags the cases that its policy does."
    if trace.is_free and not trace.is_probability:
        yield "Its threshold was chosen on these cases, so there is no interval."
    elif not decision.has_intervals(trace):
        yield "There is no interval with weights, groups or few cases."


def _point(curve: Curve, j: int, digits: int) -> str:
    y, low, high = (_fixed(values[j], digits) for values in (curve.y, curve.low, curve.high))
    return y if math.isnan(curve.low[j]) else f"{y} ({low} to {high})"


def _fixed(value: float, digits: int) -> str:
    return f"{value:z,.{digits}f}"
