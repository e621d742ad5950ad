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

from countcost.core.errors import InputError, Notice
from countcost.report.charts import choices, fonts, outcomes, ranks, style
from countcost.report.charts.catalogue import CHARTS, Subject, check
from countcost.report.charts.style import Sheet

_DRAW: dict[str, Callable[[Sheet], None]] = {
    "costs": outcomes.costs,
    "confusion": outcomes.confusion,
    "threshold": choices.threshold,
    "depth": choices.depth,
    "cost_curves": choices.cost_curves,
    "gains": ranks.gains,
    "lift": ranks.lift,
    "roc": ranks.roc,
    "precision_recall": ranks.precision_recall,
    "net_benefit": choices.net_benefit,
    "calibration": choices.calibration,
}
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


def plot(subject: Subject, name: str, ax: Axes | None) -> Axes:
    """Draw on some axes, or on a new pyplot figure."""
    check(name, subject)
    if not isinstance(ax, Axes | None):
        raise InputError(
            f"ax= takes one Matplotlib Axes, not a value of type {type(ax).__name__}. "
            "Give one of those that plt.subplots() returns, or leave it out."
        )
    figure = None
    with _turn:
        if ax is None:
            from matplotlib import pyplot

            # Outside our settings: a notebook's back end makes its own when the first figure opens.
            figure, ax = pyplot.subplots(schema="none")
        with _styled(subject) as notices:
            _draw(subject, name, ax, figure, titled=True)
        if figure is not None:
            figure.set_layout_engine("constrained")
    for notice in notices:
        warnings.warn(notice.message, stacklevel=3)
    return ax


def render(
    subject: Subject, name: str, kind: str, titled: bool = True
) -> tuple[bytes, list[Notice]]:
    """A chart as "png", "svg" or "pdf", whatever the user's settings, and any warning about it."""
    check(name, subject)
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


def inline_svg(subject: Subject, name: str) -> tuple[str, float]:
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
def _styled(subject: Subject) -> Iterator[list[Notice]]:
    found = subject.found
    words = [*found.models, *found.classes, *found.actions, found.costs.unit or ""]
    families, notices = fonts.families(words)
    settings: Any = style.SETTINGS | {"font.family": [*families, "sans-serif"]}
    with mpl.rc_context(settings), warnings.catch_warnings():
        # Matplotlib would warn of each character, each time that it is measured.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        yield notices


def _draw(subject: Subject, name: str, ax: Axes, ours: Figure | None, titled: bool) -> None:
    scale = _POINTS_PER_INCH / ax.figure.dpi
    size = (style.WIDTH, style.HEIGHT) if ours else (ax.bbox.width * scale, ax.bbox.height * scale)
    sheet = Sheet(ax, subject, ours is not None, size)
    if len(subject.shown) < len(subject.ranked):
        some = "cheapest" if subject.is_comparable else "first"
        sheet.notes.append(f"The {len(subject.shown)} {some} of {len(subject.ranked)} models.")
    if subject.found.prevalence:
        whose = "file's own prevalence" if name == "calibration" else "prevalence given"
        sheet.notes.append(f"At the {whose}.")
    if name != "confusion" and any(trace.is_binned for trace in subject.traces):
        sheet.notes.append("Drawn from bins of scores.")
    sheet.begin()
    _DRAW[name](sheet)
    sheet.finish()
    if titled:
        ax.set_title(CHARTS[name].title, loc="left", size=11, weight="bold", color=style.INK, pad=9)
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
