"""The best policy in each segment: what it costs, and which actions it gives."""

import math
from collections.abc import Callable

from matplotlib.colors import to_rgba
from matplotlib.patches import Patch

from countcost.core.wording import percent
from countcost.evaluation.findings import Segment
from countcost.report.charts.fonts import fold, width
from countcost.report.charts.style import COLOURS, DASHED, PALE, SMALL, WIDTH, Sheet

_MOST_ROWS, _FEWEST_OF_A_COLUMN = 30, 5
_ROW, _NAME = 17.0, 110.0


def costs(sheet: Sheet) -> None:
    subject, ax = sheet.subject, sheet.ax
    assert subject.evaluation is not None
    name, money = subject.ranked[0], subject.money
    rows = _rows(sheet, lambda one: not math.isnan(one.mean_cost))
    for y, one in rows:
        if ends := money.interval(one.interval):
            ax.plot(ends, [y, y], color=sheet.colour(name), linewidth=1.4, label=one.segment)
    sheet.dots(name, [money.shown(one.mean_cost) for _, one in rows], [y for y, _ in rows])
    whole = money.shown(subject.evaluation.models[name].mean_cost)
    sheet.entries.append((ax.axvline(whole, label="all cases", zorder=1, **DASHED), "all cases"))
    if any(one.interval is None for _, one in rows):
        sheet.notes.append("A segment with too few cases has no interval.")
    sheet.label(sheet.in_unit(f"{money.noun.capitalize()} per case"), "")


def shares(sheet: Sheet) -> None:
    subject, ax = sheet.subject, sheet.ax
    assert subject.evaluation is not None
    model = subject.evaluation.models[subject.ranked[0]]
    given = {action: share for action, share in model.action_shares.items() if share > 0}
    named = sorted(given, key=lambda action: -given[action])[: len(COLOURS)]
    parts = {action: [action] for action in given if action in named}
    if (flagging := model._workings.rule.flagging) is not None:
        # First, so that its bars start from one line.
        parts = dict(sorted(parts.items(), key=lambda p: p[0] != subject.found.actions[flagging]))
    if rest := [action for action in given if action not in named]:
        parts[f"the other {len(rest):,}"] = rest
    rows = _rows(sheet, lambda one: not math.isnan(sum(one.action_shares.values())))
    given_as = "classified as " * (subject.found.actions == subject.found.classes)
    starts = [0.0] * len(rows)
    for (label, actions), colour in zip(parts.items(), (*COLOURS, PALE), strict=False):
        lengths = [sum(one.action_shares[action] for action in actions) for _, one in rows]
        fill = to_rgba(colour, 0.45)
        ax.barh([y for y, _ in rows], lengths, 0.8, starts, color=fill, label=label, ec="white")
        sheet.entries.append((Patch(facecolor=fill), given_as + label))
        for (y, _), start, length in zip(rows, starts, lengths, strict=True):
            if width(text := percent(length), SMALL) + 4 < length * sheet.size[0]:
                ax.text(start + length / 2, y, text, size=SMALL, ha="center", va="center_baseline")
        starts = [start + length for start, length in zip(starts, lengths, strict=True)]
    ax.set_xlim(0, 1)
    ax.grid(False)
    sheet.percent("x")
    sheet.label("Share of the segment's cases", "")


def _rows(sheet: Sheet, has_figure: Callable[[Segment], bool]) -> list[tuple[float, Segment]]:
    """The segments that fit, each with its height. A column's name heads its segments."""
    ax, columns = sheet.ax, dict[str, list[Segment]]()
    for one in filter(has_figure, sheet.subject.segments):
        columns.setdefault(one.column, []).append(one)
    most = max(_MOST_ROWS // len(columns), _FEWEST_OF_A_COLUMN)
    rows, names, headings = list[tuple[float, Segment]](), list[str](), []
    for column, segments in columns.items():
        largest = {one.segment for one in sorted(segments, key=lambda one: -one.cases)[:most]}
        if len(segments) > most:
            sheet.notes.append(f"The {most} largest of {len(segments):,} segments by {column}.")
        headings.append(len(names))
        names.append(column)
        for one in segments:
            if one.segment in largest:
                rows.append((len(names), one))
                names.append(one.segment)
    sheet.resize(WIDTH - 30, _ROW * len(names))
    labels = [fold(name, _NAME, SMALL, 1) for name in names]
    ax.set_yticks(range(len(names)), labels, parse_math=False)
    for place in headings:
        ax.get_yticklabels()[place].set_fontweight("bold")
    ax.set_ylim(len(names) - 0.3, -0.5)
    ax.tick_params(axis="y", length=0)
    ax.grid(False, axis="y")
    return rows
