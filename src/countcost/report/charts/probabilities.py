"""Probabilities taken at their word: the decision curve, and calibration."""

import numpy as np

from countcost.core.wording import percent, ratio
from countcost.evaluation.curves import banded, decision
from countcost.report.charts.style import DASHED, DOTTED, SQUARE, Sheet


def decision_curve(sheet: Sheet) -> None:
    ax, models = sheet.ax, sheet.subject.traces
    first = models[0]
    probabilities, given = (
        decision.benefit_thresholds(first),
        decision.break_even_probability(first),
    )
    x = np.union1d(probabilities, [given])
    for trace in models:
        sheet.line(trace.name, x, decision.net_benefit(trace, x).y)
        sheet.key(trace.name, marker=False, more="" if trace.is_probability else " (its policy)")
    sheet.guide("flag all", x, decision.net_benefit_of_all(first, x), DASHED)
    sheet.level("flag none", 0, DOTTED)
    sheet.upright(f"threshold probability {percent(given)}", given)
    ax.set_xlim(0, probabilities[-1] + probabilities[1])
    ax.set_ylim(-0.15 * first.prevalence, 1.05 * first.prevalence)
    sheet.percent("x")
    sheet.label("Threshold probability", "Net benefit")


def calibration(sheet: Sheet) -> None:
    ax, top = sheet.ax, 0.0
    sheet.resize(SQUARE, SQUARE)
    for trace in sheet.subject.traces:
        if trace.is_probability:
            curve, _ = banded.calibration(trace)
            sheet.line(trace.name, curve.x, curve.y, linewidth=1.2)
            sheet.dots(trace.name, curve.x, curve.y, size=5.5)
            sheet.key(trace.name, more=_fit(sheet, trace.name))
            if trace.cases:
                colour = sheet.colour(trace.name)
                ax.vlines(curve.x, curve.low, curve.high, color=colour, linewidth=0.8, alpha=0.7)
            top = max(top, float(np.nanmax([curve.x, curve.y, curve.high])))
    sheet.guide("perfect calibration", [0, 1], [0, 1], DASHED)
    top = min(1.08 * top, 1.0) or 1.0
    ax.set(xlim=(-0.01 * top, 1.01 * top), ylim=(-0.01 * top, 1.01 * top))
    sheet.percent("xy")
    sheet.label("Predicted probability", "Observed proportion")


def _fit(sheet: Sheet, name: str) -> str:
    """The slope and intercept, unless they are for another prevalence than the chart is."""
    found = sheet.subject.evaluation
    assert found is not None
    metrics = found.models[name].metrics
    if found.prevalence or "calibration_slope" not in metrics:
        return ""
    return "".join(
        f", {part} {ratio(metrics[f'calibration_{part}'])}" for part in ("slope", "intercept")
    )
