"""A policy's record, period by period: its cost, its drift, its actions and its requirements."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from countcost.core.money import Money
from countcost.core.types import Floats
from countcost.evaluation.monitoring.findings import MonitorFindings
from countcost.report.charts.fonts import width
from countcost.report.charts.style import (
    COLOURS,
    DASHED,
    HEIGHT,
    INK,
    MARKERS,
    PALE,
    RULE,
    SMALL,
    WIDTH,
    Sheet,
)
from countcost.report.charts.watched import Watched
from countcost.report.figures import PER
from countcost.report.monitor_text import Words

_BLUE, _RED, _GREEN, _PINK = COLOURS[:4]
_MOST_DOTTED, _LONGEST_LABEL = 60, 16
# The commonest action is left out where it would flatten all the others.
_NEARLY_ALL = 0.8


def costs(sheet: Sheet) -> None:
    found, at = _begun(sheet)
    ax, money, periods = sheet.ax, sheet.curves.money, found.periods

    shown = partial(per_thousand, money)

    if (promised := found.promised) is not None:
        sheet.level("promised", shown([promised.mean_cost])[0], DASHED)
        if promised.interval:
            ax.axhspan(*shown(promised.interval), color=RULE, zorder=0, linewidth=0)
    for side, colour in (("covariate_shift", _GREEN), ("label_shift", _PINK)):
        if getattr(periods[0].estimated, side) is not None:
            values = shown(getattr(one.estimated, side) for one in periods)
            style = {"color": colour, "linewidth": 1.1, "marker": "_" if len(at) == 1 else ""}
            sheet.guide(f"estimate, {side.replace('_', ' ')}", at, values, style)
    means = shown(one.mean_cost for one in periods)
    ends = [shown(one.interval[j] if one.interval else None for one in periods) for j in (0, 1)]
    alarms = np.array([bool(one.alarm) for one in periods])
    for label, colour, marker, which in (
        (money.noun, _BLUE, "o", ~alarms),
        (f"{money.noun}, in alarm", _RED, "D", alarms),
    ):
        if (which := which & ~np.isnan(means)).any():
            ax.vlines(at[which], ends[0][which], ends[1][which], colour, lw=0.9, alpha=0.55)
            _dots(sheet, label, at[which], means[which], colour, marker)
    # Bounds can be far wider than all else, so they do not set the scale. Their near ends do.
    partly = [(j, one) for j, one in enumerate(periods) if one.bounds]
    if partly:
        low, high = (shown((one.bounds or ())[j] for _, one in partly) for j in (0, 1))
        ax.update_datalim(np.column_stack([[j for j, _ in partly], low]))
        if found.change is None:
            ax.update_datalim(np.column_stack([[j for j, _ in partly], high]))
        ax.autoscale_view()
        bottom, top = ax.set_ylim(ax.get_ylim())
        if high.max() > top or high.min() < bottom:
            sheet.notes.append("A bar runs off the chart. The table gives its ends.")
        colours = [_RED if one.alarm else PALE for _, one in partly]
        bars = ax.bar([j for j, _ in partly], high - low, 0.5, low, color=colours, alpha=0.6)
        sheet.entries.append((bars[0], "partly labelled: what it can be"))
    sheet.label(_axis(found), f"{money.noun.capitalize()}, {Words(found).per}")


def drift(sheet: Sheet) -> None:
    found, at = _begun(sheet)
    psi, limit = (
        np.array([getattr(one, key) for one in found.periods]) for key in ("psi", "psi_limit")
    )
    edges = np.repeat(np.arange(len(at) + 1) - 0.5, 2)[1:-1]
    noise = sheet.ax.fill_between(edges, 0, np.repeat(limit, 2), color=RULE, linewidth=0, zorder=0)
    sheet.guide("PSI", at, psi, _line(_BLUE, "o", len(at)))
    sheet.entries.append((noise, "sampling noise"))
    if (psi > limit).any():
        _dots(sheet, "drift", at[psi > limit], psi[psi > limit], _RED, "D")
    sheet.ax.set_ylim(0, 1.08 * max(psi.max(), 1.3 * float(np.median(limit))))
    sheet.label(_axis(found), f"PSI of the {'scores' if found._has_bands else 'actions'}")


def actions(sheet: Sheet) -> None:
    found, at = _begun(sheet)
    shares = {a: np.array([one.action_shares[a] for one in found.periods]) for a in found.actions}
    by_use = sorted(shares, key=lambda action: -shares[action].mean())
    if len(by_use) > 1 and shares[by_use[0]].min() > _NEARLY_ALL:
        sheet.notes.append(f"The other cases get {by_use.pop(0)}.")
    if len(by_use) > len(COLOURS):
        sheet.notes.append(f"{len(by_use) - len(COLOURS):,} rarer actions are not shown.")
    drawn = [action for action in found.actions if action in by_use[: len(COLOURS)]]
    for action, colour, marker in zip(drawn, COLOURS, MARKERS, strict=False):
        sheet.guide(action, at, shares[action], _line(colour, marker, len(at)))
        if found.promised is not None:
            dashed: dict[str, Any] = DASHED | {"color": colour}
            sheet.ax.axhline(found.promised.action_shares[action], **dashed)
    sheet.ax.set_ylim(bottom=0)
    sheet.percent("y")
    sheet.label(_axis(found), "Share of the cases")


def requirements(sheet: Sheet) -> None:
    found, at = _begun(sheet)
    wanted, broken = found._rule.requirements, []
    colours = [colour for colour in COLOURS if colour != _RED]
    for j, (one, colour, marker) in enumerate(zip(wanted, colours, MARKERS, strict=False)):
        checks = [(period.requirements or ())[j] for period in found.periods]
        values = np.array([check.value for check in checks], dtype=float)
        room = one.sign * (one.bound - values) / (abs(one.bound) or 1 if one.amount else 1)
        if not np.isnan(room).all():
            sheet.guide(one.text, at, room, _line(colour, marker.replace("D", "p"), len(at)))
            broken += [(t, room[t]) for t, check in enumerate(checks) if check.broken]
    if len(wanted) > len(colours):
        sheet.notes.append(f"{len(wanted) - len(colours):,} more are not shown.")
    if broken:
        x, y = np.transpose(broken)
        _dots(sheet, "shown to be broken", x, y, _RED, "D")
    sheet.ax.axhline(0, color=INK, linewidth=0.9, zorder=1)
    sheet.percent("y")
    sheet.label(_axis(found), "Room to spare")


def _begun(sheet: Sheet) -> tuple[MonitorFindings, Floats]:
    """The findings, and each period's place."""
    assert isinstance(sheet.curves, Watched)
    found = sheet.curves.found
    return found, period_axis(sheet, [one.period for one in found.periods])


def per_thousand(money: Money, means: Iterable[float | None]) -> Floats:
    """Costs per case as they are drawn. One that is not known is NaN."""
    return money.shown(np.array(list(means), dtype=float)) * PER


def period_axis(sheet: Sheet, labels: list[str]) -> Floats:
    """Each period's place along an axis that names as many as fit."""
    sheet.resize(WIDTH + 40, HEIGHT)
    labels = [x if len(x) <= _LONGEST_LABEL else f"...{x[3 - _LONGEST_LABEL :]}" for x in labels]
    widest = max(width(label, SMALL) for label in labels) + 12
    step = math.ceil(len(labels) / max(sheet.size[0] // widest, 1))
    sheet.ax.set_xticks(range(0, len(labels), step), labels[::step])
    sheet.ax.set_xlim(-0.6, len(labels) - 0.4)
    sheet.ax.grid(visible=False, axis="x")
    return np.arange(len(labels), dtype=np.float64)


def _axis(found: MonitorFindings) -> str:
    return found.period.capitalize() if found.period else found.time


def marker_size(points: int) -> float:
    """Smaller as the periods crowd."""
    return 4.5 if points <= _MOST_DOTTED / 2 else 3.5 if points <= _MOST_DOTTED else 2


def _line(colour: str, marker: str, points: int) -> dict[str, Any]:
    return {"color": colour, "linewidth": 1.4, "marker": marker, "markersize": marker_size(points)}


def _dots(sheet: Sheet, label: str, x: Floats, y: Floats, colour: str, marker: str) -> None:
    size = marker_size(int(sheet.ax.get_xlim()[1])) + 0.5
    style: dict[str, Any] = {"color": colour, "marker": marker, "markersize": size, "zorder": 4}
    sheet.entries.append((sheet.ax.plot(x, y, linestyle="none", label=label, **style)[0], label))


DRAW: dict[str, Callable[[Sheet], None]] = {
    one.__name__: one for one in (costs, drift, actions, requirements)
}
