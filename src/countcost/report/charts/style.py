"""The one style, and the strokes that the charts share."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from countcost.core.rounding import denoised
from countcost.core.wording import amount
from countcost.report.charts.fonts import fold, width
from countcost.report.charts.subjects import Curves, Subject

# Six of Okabe and Ito's colours, and Tol's wine. Markers differ too, for print in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255")
MARKERS = ("o", "s", "D", "^", "v", "<", ">")
INK, GREY, PALE, RULE = "#1f2933", "#66707a", "#b8bfc6", "#e6e9ec"
SIZE, SMALL = 10.0, 9.0
# The plot's own size in points. It is small, so that its text stays legible on a phone.
WIDTH, HEIGHT = 280.0, 200.0
# Where both axes have one scale, so that the diagonal is at 45 degrees.
SQUARE = 260.0

DASHED: dict[str, Any] = {"color": GREY, "linewidth": 1.1, "linestyle": (0, (4, 2.5))}
DOTTED: dict[str, Any] = {"color": GREY, "linewidth": 1.2, "linestyle": (0, (1, 1.8))}
SOLID: dict[str, Any] = {"color": INK, "linewidth": 0.9, "linestyle": "-"}

SETTINGS: dict[str, Any] = {
    "font.size": SIZE,
    "text.color": INK,
    # Users' text is never mathematics.
    "text.parse_math": False,
    "text.usetex": False,
}


@dataclass
class Sheet:
    """The axes that a chart is drawn on, and the legend that it gathers.

    On a figure of our own (`is_ours`), a chart may change `size`, and the figure grows to fit.
    """

    ax: Axes
    curves: Curves
    is_ours: bool
    size: tuple[float, float]
    entries: list[tuple[Artist, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def subject(self) -> Subject:
        """The whole result, for the charts that need more than the curves."""
        assert isinstance(self.curves, Subject)
        return self.curves

    def colour(self, model: str) -> str:
        shown = self.curves.shown
        return COLOURS[shown.index(model)] if model in shown else PALE

    def resize(self, across: float, down: float) -> None:
        if self.is_ours:
            self.size = across, down

    def line(self, model: str, x: ArrayLike, y: ArrayLike, **style: Any) -> None:
        """A model's curve. The cheapest model's is on top."""
        style.setdefault("linewidth", 1.6)
        style.update(linestyle="-", zorder=3 - self.curves.ranked.index(model) / 100)
        self.ax.plot(x, y, color=self.colour(model), label=model, **style)

    def dots(self, model: str, x: ArrayLike, y: ArrayLike, size: float = 7) -> None:
        style = self._marker(model)
        style.update(markersize=size, linestyle="none")
        above = 5 - self.curves.ranked.index(model) / 100
        self.ax.plot(x, y, zorder=above, clip_on=False, in_layout=False, label=model, **style)

    def key(self, model: str, line: bool = True, marker: bool = True, more: str = "") -> None:
        """Put a model in the legend."""
        style = self._marker(model) if marker else {"color": self.colour(model)}
        handle = Line2D([], [], linewidth=1.6, linestyle="-" if line else "none", **style)
        self.entries.append((handle, model + more))

    def guide(self, label: str, x: ArrayLike, y: ArrayLike, style: dict[str, Any]) -> None:
        """A line to judge the models by."""
        self.entries.append((self.ax.plot(x, y, label=label, zorder=2, **style)[0], label))

    def level(self, label: str, y: float, style: dict[str, Any]) -> None:
        self.entries.append((self.ax.axhline(y, label=label, zorder=2, **style), label))

    def upright(self, label: str, x: float) -> None:
        self.entries.append((self.ax.axvline(x, label=label, zorder=2, **SOLID), label))

    def label(self, x: str, y: str) -> None:
        self.ax.set_xlabel(fold(x, self.size[0], SIZE), color=INK, fontsize=SIZE)
        self.ax.set_ylabel(fold(y, self.size[1] + 20, SIZE), color=INK, fontsize=SIZE)

    def percent(self, axes: str) -> None:
        for name in axes:
            ticks = FuncFormatter(lambda value, _: amount(round(100 * value, 10)) + "%")
            getattr(self.ax, f"{name}axis").set_major_formatter(ticks)

    def in_unit(self, text: str) -> str:
        unit = self.subject.found.costs.unit
        return f"{text} ({unit})" if unit else text

    def begin(self) -> None:
        ax = self.ax
        ax.spines[["top", "right"]].set_visible(False)
        ax.spines[["left", "bottom"]].set_color(PALE)
        ax.tick_params(color=PALE, labelcolor=INK, labelsize=SMALL, length=3)
        ax.grid(color=RULE, linewidth=0.7, linestyle="-")
        ax.set_axisbelow(True)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(FuncFormatter(partial(_tick_on, axis)))

    def finish(self) -> None:
        """Set the legend below the plot, or inside the caller's axes where they have room."""
        if not self.entries:
            return
        room = self.size[0] + (20 if self.is_ours else -20)
        handles = [handle for handle, _ in self.entries]
        labels = [fold(label, room - 30, SMALL) for _, label in self.entries]
        style: dict[str, Any] = {"fontsize": SMALL, "title_fontsize": SMALL, "alignment": "left"}
        style |= {"handlelength": 1.8, "handletextpad": 0.5, "columnspacing": 1.2}
        if self.notes:
            style["title"] = "\n".join(fold(note, room, SMALL) for note in self.notes)
        is_matrix = self.ax.xaxis.get_label_position() == "top"
        if self.is_ours or is_matrix:
            drop = 0 if is_matrix else 34 + 12 * self.ax.get_xlabel().count("\n")
            figure = self.ax.get_figure(root=True)
            below = offset_copy(self.ax.transAxes, figure, -20, -drop - 6, units="points")
            style |= {"loc": "upper left", "bbox_to_anchor": (0, 0), "bbox_transform": below}
            style |= {"frameon": False, "borderpad": 0, "borderaxespad": 0}
            style["ncols"] = _columns([width(label, SMALL) + 32 for label in labels], room)
        legend = self.ax.legend(handles, labels, **style)
        legend.get_title().set_color(GREY)

    def _marker(self, model: str) -> dict[str, Any]:
        return {
            "color": self.colour(model),
            "marker": MARKERS[self.curves.shown.index(model)],
            "markersize": 7,
            "markeredgecolor": "white",
            "markeredgewidth": 0.8,
        }


def tick(value: float, _: object = None) -> str:
    """A short number for an axis.

    >>> tick(250.0), tick(2500.0), tick(250_000.0), tick(-1.5e6)
    ('250', '2.5k', '250k', '-1.5M')
    """
    for unit, suffix in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if unit <= abs(value) < 1e12:
            return amount(value / unit, 7) + suffix
    return amount(value, 8) if abs(value) < 1e12 else f"{value:.6g}"


def _tick_on(axis: Axis, value: float, _: object) -> str:
    low, high = axis.get_view_interval()
    value = denoised(value, high - low)
    # The axis's reach decides, and not each tick's size, or 8,000 would stand beside 10k.
    return amount(value, 8) if max(abs(low), abs(high)) < 1e5 else tick(value)


def _columns(widths: list[float], room: float) -> int:
    """The most columns that fit, when they are filled from the top as Matplotlib fills them."""
    for count in range(min(len(widths), 4), 1, -1):
        rows, longer = divmod(len(widths), count)
        starts = [j * rows + min(j, longer) for j in range(count + 1)]
        if sum(max(widths[starts[j] : starts[j + 1]]) for j in range(count)) <= room + 10:
            return count
    return 1
