"""What the policies cost: by model, and by cell of the confusion matrix."""

from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch, Rectangle

from countcost.core.money import Money
from countcost.core.wording import amount, cases
from countcost.evaluation.curves.traces import mean_baselines
from countcost.evaluation.findings import Findings
from countcost.report import figures, sentences
from countcost.report.charts.fonts import fold, width
from countcost.report.charts.style import GREY, INK, PALE, SIZE, SMALL, WIDTH, Sheet, tick
from countcost.report.figures import PER

_MOST_BARS = 20
_MOST_STRIPS = 20
_LINE = 11.5


def costs(sheet: Sheet) -> None:
    found, ax, ranked = sheet.subject.evaluation, sheet.ax, sheet.subject.ranked
    assert found is not None
    sheet.resize(WIDTH + 40, 0)
    money = sheet.subject.money
    shown, marks = figures.expected_costs(found)
    bars = [
        (name, sheet.colour(name), expected.mean_cost, expected.interval, str(shown[name]))
        for name in ranked[:_MOST_BARS]
        for expected in [found.models[name].expected]
    ]
    words = {
        "no_model": "the amounts alone, with no model",
        "baseline": sentences.baseline(found),
        "perfect": "a perfect model",
    }
    words |= {key: f"{words[key]}, {sentences.UNBOUND}" for key in found._unbound}
    if found.incumbent is not None:
        mean, today = figures.incumbent_cost(found)
        bars.append((f"the incumbent ({found.incumbent.name})", GREY, mean, None, str(today)))
    bars += [
        (words[key], PALE, mean, None, str(marks[key]))
        for key, mean in mean_baselines(found).items()
    ]

    down = 0.0
    for name, colour, mean, interval, figure in bars:
        down = named_bar(sheet, down, name, figure)
        ax.barh(down + 8, money.shown(mean) * PER, height=12, color=colour, label=name)
        if interval:
            ends = [money.shown(end) * PER for end in interval]
            ax.plot(ends, [down + 8] * 2, color=INK, linewidth=1.2, marker="|", markersize=7)
        down += 14
    ax.axvline(0, color=GREY, linewidth=0.8)
    end_bars(sheet, down)
    some = f", for the {_MOST_BARS} {money.cheapest} models" if len(ranked) > _MOST_BARS else ""
    some += ", at the prevalence given" if found.prevalence else ""
    sheet.label(sheet.in_unit(f"{money.noun.capitalize()} per {PER:,} new cases") + some, "")


def confusion(sheet: Sheet) -> None:
    found, ax, subject = sheet.subject.evaluation, sheet.ax, sheet.subject
    assert found is not None
    rows, columns = len(found.classes), len(found.actions)
    names = [name for name in subject.ranked if name in subject.shown]
    if len(names) > 1 and (rows * len(names) > _MOST_STRIPS or columns > 5):
        names = names[:1]
        sheet.notes.append("Only one model fits. The tables have the others.")
    cell_height = 18.0 * len(names) + 8 if len(names) > 1 else max(180 / rows, 26)
    sheet.resize(max(WIDTH, (78 if len(names) > 1 else 30) * columns), cell_height * rows)
    if len(names) > 1:
        _strips(sheet, found, names)
    else:
        _shades(sheet, found, names[0])

    ax.grid(False)
    ax.spines[:].set_visible(False)
    ax.hlines(range(rows + 1), 0, columns, color=PALE, linewidth=0.8, clip_on=False)
    ax.vlines(range(columns + 1), 0, rows, color=PALE, linewidth=0.8, clip_on=False)
    ax.set(xlim=(0, columns), ylim=(rows, 0))
    across, down = sheet.size[0] / columns, sheet.size[1] / rows
    is_turned = across < 50 and max(width(a, SMALL) for a in found.actions) > across - 4
    room, most = (110, max(int(across // _LINE), 1)) if is_turned else (across - 6, 6)
    heads = [fold(action, room, SMALL, most) for action in found.actions]
    sides = [fold(label, 90, SMALL, max(int(down // _LINE), 1)) for label in found.classes]
    ax.xaxis.tick_top()
    ax.xaxis.set_label_position("top")
    ax.set_xticks(np.arange(columns) + 0.5, heads, rotation=90 * is_turned, parse_math=False)
    ax.set_yticks(np.arange(rows) + 0.5, sides, parse_math=False)
    ax.tick_params(length=0)
    ax.xaxis.labelpad = 7
    sheet.label("Classified as" if found.actions == found.classes else "Action", "Actual")


def _strips(sheet: Sheet, found: Findings, names: list[str]) -> None:
    """In each cell a line for each model, on a bar as long as its cost or profit."""
    ax, models = sheet.ax, [found.models[name] for name in names]
    money = sheet.subject.money
    sums = [money.shown(figures.cell_costs(found, model)) for model in models]
    largest = max(max(cells.max() for cells in sums), 0) or 1.0
    room, height = sheet.size[0] / len(found.actions), 0.88 / len(names)
    counts = [model._charged.counts for model in models]
    texts = {
        (j, k, a): (_short(float(counts[j][k, a]), room / 2), _short(cost, room / 2 - 3))
        for j, cells in enumerate(sums)
        for (k, a), cost in np.ndenumerate(cells)
    }
    is_roomy = all(
        width(f"{n} cases {_spent(c, money)}", SMALL) < room - 20 for n, c in texts.values()
    )
    for (j, k, a), (count, cost) in texts.items():
        top, colour = k + 0.06 + j * height, sheet.colour(names[j])
        share = max(float(sums[j][k, a]), 0) / largest * sheet.subject.is_comparable
        for length, shade in ((0.94 * share, 0.28), (3 / room, 1.0)):
            place = (a + 0.03, top + 0.06 * height), length, 0.88 * height
            ax.add_patch(Rectangle(*place, facecolor=to_rgba(colour, shade), linewidth=0))
        if is_roomy:
            count, cost = f"{count} case{'s' * (count != '1')}", _spent(cost, money)
        middle = top + height / 2
        ax.text(a + 0.03 + 6 / room, middle, count, va="center_baseline", size=SMALL)
        ink, weight = (INK, "bold") if models[j].cell_costs[k, a] else (GREY, "normal")
        look: dict[str, Any] = {"color": ink, "weight": "normal" if is_roomy else weight}
        ax.text(a + 0.94, middle, cost, ha="right", va="center_baseline", size=SMALL, **look)
    sheet.notes.append(sheet.in_unit(f"Cases on the left, their {money.noun} on the right"))
    sheet.entries += [(Patch(color=sheet.colour(name)), name) for name in names]


def _shades(sheet: Sheet, found: Findings, name: str) -> None:
    """One model, each cell shaded by its cost or profit. One below zero is left white."""
    ax, model = sheet.ax, found.models[name]
    counts = model._charged.counts
    money = sheet.subject.money
    sums = money.shown(figures.cell_costs(found, model))
    largest, room = max(sums.max(), 0) or 1.0, sheet.size[0] / len(found.actions)
    size = SIZE if room > 60 else SMALL if room > 36 else 7.5
    for (k, a), cost in np.ndenumerate(sums):
        count = float(counts[k, a])
        if cost > 0:
            shade = to_rgba(sheet.colour(name), 0.06 + 0.4 * cost / largest)
            ax.add_patch(Rectangle((a, k), 1, 1, linewidth=0, facecolor=shade))
        if not count and counts.size > 36:
            continue
        lines = [cases(count), _spent(amount(cost), money)]
        if room < 66 or width("\n".join(lines), size) > room - 6:
            lines = [_short(count, room), _short(cost, room)]
        for text, side in zip(lines, ("bottom", "top"), strict=True):
            ink = GREY if side == "top" and not cost else INK
            y = k + 0.5 + (side == "top") * 1.5 * len(counts) / sheet.size[1]
            ax.text(a + 0.5, y, text, ha="center", va=side, size=size, color=ink)
    sheet.notes.append(sheet.in_unit(f"Cases above, their {money.noun} below"))
    sheet.entries.append((Patch(color=to_rgba(sheet.colour(name), 0.46)), name))


def _spent(figure: str, money: Money) -> str:
    above, below = ("earned", "lost") if money.is_profit else ("cost", "earned")
    return f"{below} {figure[1:]}" if figure.startswith("-") else f"{above} {figure}"


def _short(value: float, room: float) -> str:
    """A number in full if it fits, and otherwise to three digits or two."""
    forms = (amount(value), *(tick(float(f"{value:.{digits}g}")) for digits in (3, 2)))
    return next((form for form in forms if 5.6 * len(form) < room - 5), forms[-1])


def named_bar(sheet: Sheet, down: float, name: str, figure: str) -> float:
    """Write a bar's name and figure below `down`, and give the place below them.

    Names go above their bars, where long ones have room. The vertical unit is about a point.
    """
    label = fold(name, max(sheet.size[0] - width(figure, SIZE) - 18, 60), SIZE)
    down += 11 + 12 * (1 + label.count("\n"))
    place = sheet.ax.get_yaxis_transform()
    on_white = {"facecolor": "white", "edgecolor": "none", "pad": 0.8}
    for x, text, side in ((0.005, label, "left"), (0.995, figure, "right")):
        sheet.ax.text(x, down, text, transform=place, ha=side, va="bottom", bbox=on_white)
    return down


def end_bars(sheet: Sheet, down: float) -> None:
    """Fit the plot to bars that reach `down`. They need no vertical axis."""
    sheet.resize(sheet.size[0], down + 8)
    sheet.ax.set_ylim(down + 8, 0)
    sheet.ax.set_yticks([])
    sheet.ax.spines["left"].set_visible(False)
