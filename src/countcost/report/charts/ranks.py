"""How well the scores rank the cases: gains, lift, ROC, and precision against recall."""

from collections.abc import Callable

import numpy as np

from countcost.core.types import Floats
from countcost.core.wording import of_class, percent, ratio
from countcost.evaluation.curves.traces import Trace, equal_cost_slope, joint_hull
from countcost.metrics.operating_points import OperatingPoints
from countcost.report.charts.style import DASHED, DOTTED, PALE, SOLID, SQUARE, Sheet
from countcost.report.charts.subjects import Scores


def gains(sheet: Sheet) -> None:
    overlay(sheet, lambda cuts: (cuts.depth, cuts.recall), more=at_depth)
    sheet.guide("random", [0, 1], [0, 1], DASHED)
    sheet.guide("perfect", [0, sheet.curves.traces[0].prevalence, 1], [0, 1, 1], DOTTED)
    sheet.ax.set_ylim(0, 1.02)
    sheet.percent("y")
    depth_axis(sheet, f"Share of {_positives(sheet)} found")


def lift(sheet: Sheet) -> None:
    models = sheet.curves.traces
    chosen = [trace.chosen for trace in models if trace.chosen and trace.chosen.depth[0] > 0]
    # Nearer the top than this, lift rests on a case or two.
    least = min([0.01, *(float(cuts.depth[0]) for cuts in chosen)])
    overlay(sheet, lambda cuts: (cuts.depth, cuts.lift), lambda t: t.by_depth(least), at_depth)
    highest, ceiling = max(sheet.ax.dataLim.y1, 1), 1 / models[0].prevalence
    depths = np.append(0, np.geomspace(models[0].prevalence, 1, 100))
    sheet.level("random", 1, DASHED)
    sheet.guide("perfect", depths, 1 / np.maximum(depths, models[0].prevalence), DOTTED)
    sheet.ax.set_ylim(0, 1.06 * (ceiling if ceiling < 1.5 * highest else highest))
    depth_axis(sheet, f"Lift in {_positives(sheet)} found")


def roc(sheet: Sheet) -> None:
    subject = sheet.curves
    sheet.resize(SQUARE, SQUARE)
    overlay(sheet, lambda cuts: (cuts.fpr, cuts.recall), more=lambda trace: _auc(sheet, trace))
    # The hull shows what a choice of threshold can reach, and a bare ranking makes no choice.
    if not isinstance(subject, Scores):
        sheet.guide("convex hull", *joint_hull(subject.traces), DOTTED)
    if subject.has_equal_cost:
        best = min(subject.traces, key=lambda trace: trace.chosen_cost)
        slope = equal_cost_slope(best)
        assert best.chosen is not None and slope is not None
        x, y = best.chosen.fpr[0], best.chosen.recall[0]
        ends = np.clip([x - y / slope, x + (1.02 - y) / slope], -0.01, 1)
        sheet.guide(f"equal {subject.money.noun}", ends, y + slope * (ends - x), SOLID)
    sheet.guide("random", [0, 1], [0, 1], DASHED | {"color": PALE})
    sheet.ax.set(xlim=(-0.01, 1), ylim=(0, 1.02))
    sheet.percent("xy")
    sheet.label("1 - specificity", "Sensitivity")


def precision_recall(sheet: Sheet) -> None:
    def steps(cuts: OperatingPoints) -> tuple[Floats, Floats]:
        if len(cuts.tp) == 1:
            return cuts.recall, cuts.precision
        recall, precision = cuts.recall[cuts.tp > 0], cuts.precision[cuts.tp > 0]
        return np.append(0, recall), np.append(precision[0], precision)

    # A straight line between two points would claim a precision that no threshold has.
    overlay(sheet, steps, drawstyle="steps-pre")
    sheet.level("random", sheet.curves.traces[0].prevalence, DASHED)
    sheet.ax.set(xlim=(0, 1), ylim=(0, 1.04 * sheet.ax.dataLim.y1))
    sheet.percent("xy")
    sheet.label("Recall (sensitivity)", "Precision (PPV)")


def overlay(
    sheet: Sheet,
    place: Callable[[OperatingPoints], tuple[Floats, Floats]],
    curve: Callable[[Trace], OperatingPoints | None] = lambda trace: trace.curve,
    more: Callable[[Trace], str] = lambda _: "",
    **style: str,
) -> None:
    """Each model's curve if it has scores, and its marker if it flags cases."""
    for trace in sheet.curves.traces:
        if cuts := trace.ranking and curve(trace):
            sheet.line(trace.name, *place(cuts), **style)
        if trace.chosen:
            sheet.dots(trace.name, *place(trace.chosen))
        sheet.key(trace.name, bool(trace.ranking), bool(trace.chosen), more(trace))


def at_depth(trace: Trace) -> str:
    return f", at {percent(float(trace.chosen.depth[0]))}" if trace.chosen else ""


def depth_axis(sheet: Sheet, y: str) -> None:
    """The axis of depths, with any budget."""
    budget, action = sheet.curves.budget_depth, sheet.curves.action
    if budget is not None and budget < 1:
        sheet.upright("end of the budget", budget)
    sheet.ax.set_xlim(0, 1)
    sheet.percent("x")
    sheet.label(
        f"Share of cases {f'given {action}' if action else 'flagged'}, highest scores first", y
    )


def _positives(sheet: Sheet) -> str:
    return of_class(sheet.curves.positive)


def _auc(sheet: Sheet, trace: Trace) -> str:
    if trace.ranking is None:
        return ""
    text, found = f", AUC {ratio(trace.ranking.auc)}", sheet.curves.evaluation
    limits = (found.models[trace.name].metric_intervals or {}).get("auc") if found else None
    return f"{text} (95% CI {ratio(limits[0])} to {ratio(limits[1])})" if limits else text
