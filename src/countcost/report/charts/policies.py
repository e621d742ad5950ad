"""The winner's policy: where each action falls, and what its requirements cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axis import Axis
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from countcost.core.types import Floats
from countcost.policy.probes import asked_for, at_scores, beside
from countcost.report.charts.fonts import width
from countcost.report.charts.style import COLOURS, MARKERS, SMALL, Sheet, tick
from countcost.report.figures import PER
from countcost.report.rule_tables import amounts_of, score_name, typical_values, where

# Points along each side of the map, which is more than it has in print.
_FINE = 500


def actions(sheet: Sheet) -> None:
    from scipy.ndimage import distance_transform_edt

    stored, ax = sheet.subject.policy, sheet.ax
    assert stored is not None and stored.score_range is not None
    rule, other = stored.rule, beside(stored.rule, stored.columns)
    column, amounts = other.numbers[0], amounts_of(stored, other)
    rest = {name: x for name, x in typical_values(other, amounts).items() if name != column}
    up, is_log = _up_the_side(amounts[column])

    def given(scores: Floats) -> Floats:
        """The action at each amount and score, or -1 where such a case would be refused."""
        x, y = np.meshgrid(scores, up)
        cases = at_scores(rule, x.ravel(), {**rest, column: y.ravel()})
        return np.where(cases.are_sound, asked_for(cases), -1).reshape(x.shape)

    low, high = stored.score_range
    margin = 0 if low < high else abs(low) / 100 or 0.01
    scores = np.linspace(low - margin, high + margin, _FINE)
    grid = given(scores)
    # With a rare class, the choices are made among scores that a plain scale would squeeze.
    changes = np.nonzero(np.diff(grid))[1]
    if low >= 0 and not rule.model.negated and len(changes) and np.median(changes) < _FINE / 20:
        scores = np.geomspace(max(low, high / 1e4), high, _FINE)
        grid = given(scores)
        ax.set_xscale("log")
        _plain_ticks(ax.xaxis)
    if is_log:
        ax.set_yscale("log")
        _plain_ticks(ax.yaxis)
    across = np.vectorize(rule.model.shown)(scores)
    for place, action in enumerate(np.unique(grid[grid >= 0])):
        colour, name, inside = (
            COLOURS[place % len(COLOURS)],
            rule.costs.actions[action],
            grid == action,
        )
        fill = to_rgba(colour, 0.35)
        area = ax.contourf(across, up, 1.0 * inside, [0.5, 2], colors=[fill])
        area.set(edgecolor=colour, linewidth=0.8, label=name)
        sheet.entries.append((Patch(facecolor=fill, edgecolor=colour), name))
        # Named where there is room, so that the map can be read in grey.
        depth = distance_transform_edt(np.pad(inside, 1), (1, 0.5))[1:-1, 1:-1]
        j, i = np.unravel_index(depth.argmax(), depth.shape)
        if depth[j, i] > _FINE * max(width(name, SMALL) / 3, SMALL) / sheet.size[0]:
            ax.text(across[i], up[j], name, size=SMALL, ha="center", va="center")
    ax.grid(False)
    sheet.notes += [f"Where {where(rest)}."] if rest else []
    sheet.label(score_name(rule), column)


def _up_the_side(values: Sequence[float]) -> tuple[Floats, bool]:
    """Amounts a little beyond some percentiles, and whether they are on a log scale."""
    low, high = values[0], values[-1]
    if 0 < 10 * low < high:
        return np.geomspace(low / 2, high * 4, _FINE), True
    margin = (high - low or abs(high) or 1) / 5
    start = low - margin if low < 0 else max(low - margin, 0)
    return np.linspace(start, high + margin, _FINE), False


def _plain_ticks(axis: Axis) -> None:
    axis.set_major_locator(LogLocator())
    axis.set_major_formatter(FuncFormatter(tick))
    axis.set_minor_locator(NullLocator())


def requirements(sheet: Sheet) -> None:
    subject, ax = sheet.subject, sheet.ax
    every, money = subject.frontiers, subject.money
    totals = [one._requirement.amount for one in every if one._requirement.amount]
    # Totals have units of their own, so among others each bound is set against the one given.
    is_relative = bool(totals) and len(every) > 1
    for place, one in enumerate(every):
        assert one._frontier is not None
        (bounds, costs), given = one._frontier.points, one._requirement.bound
        if is_relative and not given:
            sheet.notes.append(f"Left out, as its bound is 0: {one.requirement}.")
            continue
        unit, heights = given if is_relative else 1.0, money.shown(PER * costs)
        colour, marker = COLOURS[place % len(COLOURS)], MARKERS[place % len(MARKERS)]
        ax.plot(bounds / unit, heights, color=colour, linewidth=1.6, label=one.requirement)
        dot: dict[str, Any] = {"color": colour, "marker": marker, "markeredgecolor": "white"}
        # Markers that share a point stay visible, each smaller than the last.
        dot["markersize"] = 7 + 4 * (len(every) - 1 - place) * is_relative
        is_met = given in bounds
        if is_met:
            chosen = [given / unit], heights[bounds == given][:1]
            ax.plot(
                *chosen, linestyle="none", zorder=5, clip_on=False, label=one.requirement, **dot
            )
        else:
            ax.axvline(given / unit, color=colour, linewidth=0.9, linestyle=":")
        dot.update(marker=marker if is_met else "", markersize=7)
        key = Line2D([], [], linewidth=1.6, **dot)
        sheet.entries.append((key, one.requirement + ("" if is_met else " (not met)")))
    if is_relative or not totals:
        sheet.percent("x")
    across = "Bound, as a share of the one asked for" if is_relative else "Bound"
    sheet.label(
        across, sheet.in_unit(f"{money.noun.capitalize()} per {PER:,} of {subject.learned_on}")
    )
