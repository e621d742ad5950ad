"""What other choices would cost: other thresholds, other depths and other costs."""

import math
from typing import Any

import numpy as np
from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import FuncFormatter, NullLocator

from countcost.core.types import Floats
from countcost.core.wording import exact, of_class
from countcost.evaluation.curves import banded
from countcost.evaluation.curves.traces import Trace
from countcost.evaluation.short_thresholds import shortened
from countcost.report import sentences, switches
from countcost.report.charts.ranks import at_depth, depth_axis
from countcost.report.charts.style import DASHED, DOTTED, INK, PALE, SMALL, Sheet, tick


def threshold(sheet: Sheet) -> None:
    subject, ax = sheet.subject, sheet.ax
    first, money, found = subject.scored[0], subject.money, subject.evaluation
    assert found is not None
    models = {name: result._workings.rule.model for name, result in found.models.items()}
    # The axis is in the user's terms, so scores that were turned round cannot share it with others.
    is_turned, shown = bool(models[first.name].negated), models[first.name].shown
    alike = [
        t
        for t in subject.scored
        if _share_a_scale(t, first) and bool(models[t.name].negated) == is_turned
    ]
    marked = [own for t in alike if math.isfinite(own := _mark(t)[0])]
    ends = [*marked, *(end for trace in alike for end in _span(trace))]
    low, high = min(ends), max(ends)
    margin = (high / 2 - low / 2) / 25 or abs(high) / 10 or 1.0
    left, right = low - margin, high + margin
    if not is_turned and low >= 0 and marked and min(marked) > 0 and max(marked) < high / 30:
        left, right = max(low / 1.2, min(marked) / 30), high * 1.2
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter(FuncFormatter(tick))
        ax.xaxis.set_minor_locator(NullLocator())
    for trace in subject.traces:
        if trace.ranking is None:
            sheet.line(
                trace.name, [shown(left), shown(right)], [money.shown(trace.chosen_cost)] * 2
            )
            sheet.key(trace.name, marker=False, more=" (labels)")
        elif trace in alike:
            x, y = trace.cost_by_threshold()
            x = np.clip(np.append(x, left), left, right)
            x, y = np.vectorize(shown)(x), money.shown(np.append(y, y[-1]))
            sheet.line(trace.name, x, y, drawstyle="steps-post")
            own, cost = _mark(trace)
            if found.split and found.split.time and trace.matrix is not None:
                # The periods were charged at earlier thresholds, and the marker is the next one.
                cost = float(trace.at(np.array([own])).total_cost(trace.matrix)[0])
            sheet.dots(trace.name, [shown(min(max(own, left), right))], [money.shown(cost)])
            short = shortened(own, trace.ranking)
            sheet.key(trace.name, more=f", at {exact(shown(short))}" if _is_short(short) else "")
    if subject.decides_by_case:
        sheet.level(f"{first.name}, deciding case by case", money.shown(first.chosen_cost), DOTTED)
    if len(alike) < len(subject.scored):
        sheet.notes.append(f"Scores on other scales are left out: see {money.noun} by depth.")
    ax.set_xlim(*sorted((shown(left), shown(right))))
    _baseline(sheet, [t for t in subject.traces if t in alike or t.ranking is None])
    verb = f"{subject.action} for" if subject.action else "flag"
    side = "below" if is_turned else "above"
    sheet.label(f"Threshold: {verb} scores at or {side} it", _on_these_cases(sheet))


def depth(sheet: Sheet) -> None:
    models, money = sheet.subject.traces, sheet.subject.money
    for trace in models:
        assert trace.chosen is not None
        if trace.ranking:
            depths, costs = trace.cost_by_depth()
            sheet.line(trace.name, depths, money.shown(costs))
        sheet.dots(trace.name, trace.chosen.depth, [money.shown(trace.chosen_cost)])
        sheet.key(trace.name, bool(trace.ranking), more=at_depth(trace))
    _baseline(sheet, models)
    depth_axis(sheet, _on_these_cases(sheet))


def cost_curves(sheet: Sheet) -> None:
    found, ax, models = sheet.subject.evaluation, sheet.ax, sheet.subject.traces
    assert found is not None and found.break_even is not None
    ratios, first = found.break_even.cost_ratio, models[0]
    money, top = sheet.subject.money, 0.55

    def height(lost: Floats) -> Floats:
        """Under profit, what is not lost of the stakes is won."""
        return 1 - lost if money.is_profit else lost

    for trace in models:
        curve = banded.cost_curve(trace, seed=sheet.subject.seed)
        sheet.line(trace.name, curve.x, height(curve.y))
        sheet.key(trace.name, marker=False)
        if trace.cases:
            one, other, colour = height(curve.low), height(curve.high), sheet.colour(trace.name)
            ax.fill_between(curve.x, one, other, color=colour, alpha=0.14, linewidth=0)
        top = max(top, 1.1 * float(np.interp(0.5, curve.x, curve.y)))
    sheet.guide("flagging all or none", [0, 0.5, 1], height(np.array([0, 0.5, 0])), DASHED)
    given = banded.probability_cost(first, np.array([ratios.given]))[0]
    these = "these gains" if money.is_profit else "these costs"
    sheet.upright(f"{these} (ratio {switches.marks(ratios)[ratios.given]})", given)

    floor, ceiling = sorted(height(np.array([0, top])))
    strip, shown, used = top / 16, sheet.subject.shown, set()
    for stretch in ratios.ranges:
        start, end = banded.probability_cost(first, np.array([stretch.low, stretch.high]))
        # Models that tie share the strip.
        colours = [sheet.colour(name) if name in shown else INK for name in stretch.models]
        colours = list(dict.fromkeys(colours)) or [PALE]
        used.update(colours)
        for j, colour in enumerate(colours):
            bottom = floor - strip * (0.3 + (j + 1) / len(colours))
            look: dict[str, Any] = {"facecolor": colour, "edgecolor": "white", "linewidth": 0.5}
            ax.add_patch(Rectangle((start, bottom), end - start, strip / len(colours), **look))
    for colour, winner in ((PALE, "no model helps"), (INK, "another model wins")):
        if colour in used:
            sheet.entries.append((Patch(color=colour), winner))
    ax.set(xlim=(0, 1), ylim=(floor - 1.3 * strip, ceiling))
    heights = [y for y in ax.get_yticks() if floor <= y <= ceiling + 1e-9]
    ax.set_yticks(
        [floor - 0.9 * strip, *heights],
        ["best" if money.is_profit else "cheapest", *(f"{y:.0%}" for y in heights)],
    )
    sheet.percent("x")
    stake = of_class(found.positive or "")
    fate = "won" if money.is_profit else "lost"
    sheet.label(f"Share of the stakes on {stake} (probability cost)", f"Share of the stakes {fate}")
    _ratio_axis(sheet, first)


def _baseline(sheet: Sheet, models: list[Trace]) -> None:
    """Draw the baseline, and keep the dearest choices from flattening the valley."""
    found, ax = sheet.subject.found, sheet.ax
    assert found.baseline is not None
    base, money = found.baseline.total_cost, sheet.subject.money
    sheet.level(sentences.baseline(found), money.shown(base), DASHED)
    drawn = [base, *money.shown(ax.dataLim.intervaly)]
    low, high = min(drawn), max(drawn)
    needed = max(base, *(trace.chosen_cost for trace in models))
    high = min(high, needed + max(1.5 * (needed - low), (high - low) / 20))
    margin = (high - low) / 14 or abs(high) / 10 or 1.0
    ax.set_ylim(*sorted(map(money.shown, (low - margin, high + margin))))


def _on_these_cases(sheet: Sheet) -> str:
    return sheet.in_unit(f"{sheet.subject.money.noun.capitalize()} on these cases")


def _ratio_axis(sheet: Sheet, trace: Trace) -> None:
    """Round cost ratios along the top, at this prevalence."""
    middle = round(math.log10(trace.negatives / trace.positives))
    powers = 10.0 ** np.arange(middle - 2, middle + 3)
    ratios = np.concatenate([powers, 5 * powers, 2 * powers])
    ticks: dict[float, str] = {}
    for ratio, x in zip(ratios, banded.probability_cost(trace, ratios).tolist(), strict=True):
        gap = (12 + 5.5 * len(tick(ratio))) / sheet.size[0]
        if 0.03 < x < 0.97 and all(abs(x - other) > gap for other in ticks):
            ticks[x] = tick(ratio)
    above = sheet.ax.secondary_xaxis("top")
    above.set_xticks(list(ticks), list(ticks.values()))
    above.tick_params(color=PALE, labelcolor=INK, labelsize=SMALL, length=3)
    above.spines["top"].set_color(PALE)
    miss = "What a miss loses" if sheet.subject.money.is_profit else "Cost of a miss"
    above.set_xlabel(f"{miss}, in false alarms", color=INK, fontsize=SMALL)


def _mark(trace: Trace) -> tuple[float, float]:
    """The policy's threshold and cost or, if it has no threshold, those of the best one."""
    assert trace.chosen is not None
    own = float(trace.chosen.thresholds[0])
    if math.isnan(own) and (steps := trace.steps) is not None:
        return float(steps.thresholds[steps.cheapest()]), float(steps.costs[steps.cheapest()])
    return own, trace.chosen_cost


def _span(trace: Trace) -> tuple[float, float]:
    assert trace.curve is not None
    return float(trace.curve.thresholds[-1]), float(trace.curve.thresholds[1])


def _share_a_scale(one: Trace, other: Trace) -> bool:
    if one is other or (one.is_probability and other.is_probability):
        return True
    spans = np.array([_span(one), _span(other)]) / 2
    return bool(np.ptp(spans, axis=1).min() >= np.ptp(spans) / 5)


def _is_short(threshold: float) -> bool:
    """Whether a threshold can be shown whole, since a rounded one flags other cases."""
    return math.isfinite(threshold) and len(exact(threshold)) <= 10
