"""Draw a chart on the caller's axes, or into the bytes of a file."""

import io
import os
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from countcost.core.errors import InputError, Notice, listing, quote
from countcost.metrics.ranking import Ranking
from countcost.report.charts import (
    by_period,
    choices,
    fonts,
    out_of_time,
    outcomes,
    policies,
    probabilities,
    ranks,
    segments,
    style,
)
from countcost.report.charts.catalogue import charts_of, check
from countcost.report.charts.ranges import ranges
from countcost.report.charts.style import Sheet
from countcost.report.charts.subjects import MOST_MODELS, Curves, Scores, Subject
from countcost.report.charts.watched import Watched

_DRAW: dict[str, Callable[[Sheet], None]] = {
    "costs": outcomes.costs,
    "periods": out_of_time.periods,
    "confusion": outcomes.confusion,
    "actions": policies.actions,
    "requirements": policies.requirements,
    "segment_costs": segments.costs,
    "segment_shares": segments.shares,
    "threshold": choices.threshold,
    "depth": choices.depth,
    "cost_curves": choices.cost_curves,
    "gains": ranks.gains,
    "lift": ranks.lift,
    "roc": ranks.roc,
    "precision_recall": ranks.precision_recall,
    "net_benefit": probabilities.decision_curve,
    "calibration": probabilities.calibration,
}
_OF_RANKINGS = ("roc", "precision_recall", "gains", "lift")
_POINTS_PER_INCH, _PAD, _LEAST_WIDTH = 72, 6, 346
# With no date in it, the same chart has the same bytes.
_METADATA: dict[str, dict[str, Any]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]),
    "pdf": dict.fromkeys(["CreationDate", "Creator", "Producer"]),
}

# Matplotlib's settings and fonts belong to the whole process, so threads draw one at a time.
_turn = threading.RLock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of a chart would inherit our settings, and wait for ever.
    os.register_at_fork(
        before=_turn.acquire, after_in_parent=_turn.release, after_in_child=_turn.release
    )


def plot(subject: Subject | Watched, name: str, ax: Axes | None) -> Axes:
    """Draw on some axes, or on a new pyplot figure."""
    return _plot(subject, check(name, subject), _checked(ax))


def plot_ranking(ranking: Ranking, name: str, ax: Axes | None, label: str | None) -> Axes:
    """Draw a bare ranking, beside any that are on the axes already."""
    if name not in _OF_RANKINGS:
        raise InputError(
            f"A ranking has no chart {quote(name)}. It has {listing(_OF_RANKINGS)}; evaluate "
            "gives the others."
        )
    if not (ranking.positives and ranking.negatives):
        raise InputError("A chart needs cases of both classes, with weights above 0.")
    lines = ax.lines if _checked(ax) and ax else ()
    earlier = tuple(str(line.get_label()) for line in lines if line.get_color() in style.COLOURS)
    earlier = tuple(dict.fromkeys(earlier))
    if len(earlier) >= MOST_MODELS:
        raise InputError(f"These axes have {MOST_MODELS} models, the most that fit. Use new ones.")
    label = f"model {len(earlier) + 1}" if label is None else str(label)
    return _plot(Scores(ranking, label, earlier), name, ax)


def _checked(ax: Axes | None) -> Axes | None:
    if not isinstance(ax, Axes | None):
        raise InputError(
            f"ax= takes one Matplotlib Axes, not a value of type {type(ax).__name__}. "
            "Give one of those that plt.subplots() returns, or leave it out."
        )
    return ax


def _plot(subject: Curves, name: str, ax: Axes | None) -> Axes:
    figure = None
    with _turn:
        if ax is None:
            from matplotlib import pyplot

            # Outside our settings: a notebook's back end makes its own when the first figure opens.
            figure, ax = pyplot.subplots(layout="none")
        with _styled(subject) as notices:
            _draw(subject, name, ax, figure, titled=True)
        if figure is not None:
            figure.set_layout_engine("constrained")
    for notice in notices:
        warnings.warn(notice.message, stacklevel=4)
    return ax


def render(
    subject: Subject | Watched, name: str, kind: str, titled: bool = True
) -> tuple[bytes, list[Notice]]:
    """A chart as "png", "svg" or "pdf", whatever the user's settings, and any warning about it."""
    name = check(name, subject)
    with _turn, matplotlib.style.context("default"), _styled(subject) as notices:
        # TrueType keeps a PDF's text as text, but cannot hold every installed font.
        is_plain = len(mpl.rcParams["font.family"]) == 2
        mpl.rcParams["pdf.fonttype"] = 42 if is_plain else 3
        mpl.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": name})
        figure, file = Figure(dpi=_POINTS_PER_INCH * 2), io.BytesIO()
        FigureCanvasAgg(figure)
        _draw(subject, name, figure.add_subplot(), figure, titled)
        figure.savefig(file, format=kind, dpi=240, metadata=_METADATA[kind])
    return file.getvalue(), [] if kind == "svg" else notices


def inline_svg(subject: Subject | Watched, name: str) -> tuple[str, float]:
    """A chart as an element of a page, and its width in points."""
    svg = render(subject, name, "svg", titled=False)[0].decode()
    root = re.search(r'<svg [^>]*viewBox="0 0 (\S+) (\S+)"[^>]*>', svg)
    assert root is not None
    # Every chart numbers its groups alike, and a page's ids must differ. Users' text has no "<".
    body = re.sub(r'<g id="[^"]*"', "<g", svg[root.end() :])
    body = re.sub(r"<style.*?</style>", "", body, count=1)
    body = re.sub(r' d="M[^"<>]*"(?=[^<>]*/>)', _shortened, body)
    return f'<svg viewBox="0 0 {root[1]} {root[2]}" aria-hidden="true">{body}', float(root[1])


def _shortened(path: re.Match[str]) -> str:
    """A path to a hundredth of a point."""
    return re.sub(r"(\.\d\d)\d+", r"\1", path[0]).replace(" \n", "").replace("L ", "L")


@contextmanager
def _styled(subject: Curves) -> Iterator[list[Notice]]:
    families, notices = fonts.families(subject.words)
    settings: Any = style.SETTINGS | {"font.family": [*families, "sans-serif"]}
    with mpl.rc_context(settings), warnings.catch_warnings():
        # Matplotlib would warn of each character, each time that it is measured.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield notices


def _draw(subject: Curves, name: str, ax: Axes, ours: Figure | None, titled: bool) -> None:
    scale = _POINTS_PER_INCH / ax.figure.dpi
    size = (style.WIDTH, style.HEIGHT) if ours else (ax.bbox.width * scale, ax.bbox.height * scale)
    sheet = Sheet(ax, subject, ours is not None, size)
    sheet.notes += subject.notes(name)
    if isinstance(subject, Scores) and (legend := ax.get_legend()):
        # The earlier models keep their entries. The guides are drawn again.
        pairs = zip(legend.legend_handles, legend.get_texts(), strict=True)
        sheet.entries += [(h, text.get_text()) for h, text in pairs if h][: len(subject.earlier)]
    sheet.begin()
    draw = by_period.DRAW if isinstance(subject, Watched) else _DRAW
    (ranges if subject.is_bounded and name == "costs" else draw[name])(sheet)
    sheet.finish()
    if titled:
        title = charts_of(subject)[name].title_for(subject)
        ax.set_title(title, loc="left", size=11, weight="bold", color=style.INK, pad=9)
    if ours is not None:
        _fit(ours, ax, *sheet.size)


def _fit(figure: Figure, ax: Axes, across: float, down: float) -> None:
    """Give the plot its size in points, and the figure whatever its labels need around that."""
    figure.set_size_inches(across / _POINTS_PER_INCH, down / _POINTS_PER_INCH)
    ax.set_position((0, 0, 1, 1))
    box = ax.get_tightbbox()
    assert box is not None
    left, bottom, right, top = (edge * _POINTS_PER_INCH / figure.dpi for edge in box.extents)
    width, height = max(right - left + 2 * _PAD, _LEAST_WIDTH), top - bottom + 2 * _PAD
    figure.set_size_inches(width / _POINTS_PER_INCH, height / _POINTS_PER_INCH)
    start = (width - right - left) / 2
    ax.set_position((start / width, (_PAD - bottom) / height, across / width, down / height))
    # Placing the axes takes them out of any layout that the user applies later.
    ax.set_in_layout(True)
