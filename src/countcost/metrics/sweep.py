"""Each class's scores, sorted, and the corners of the ROC curve that they trace.

The curve rises only at a positive's score. Locating those among the negatives gives every
corner without merging the two classes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from countcost.core import threads
from countcost.core.types import Floats, Ints
from countcost.metrics.hull import rising_hull
from countcost.metrics.operating_points import OperatingPoints
from countcost.metrics.sorting import run_starts

# With up to this many keys for each one wanted, merging the two beats a binary search.
MERGE = 3


@dataclass(frozen=True, eq=False)
class Side:
    """One class: its keys (negated scores) in ascending order, none of them of weight 0.

    `running[i]` is the weight of the first `i` keys. None means that each weighs 1.
    """

    keys: Floats
    running: Floats | None = None

    @property
    def total(self) -> float:
        return float(len(self.keys) if self.running is None else self.running[-1])

    def weight_of_first(self, counts: Ints) -> Floats:
        return counts.astype(np.float64) if self.running is None else self.running.take(counts)

    def flagged(self, thresholds: Floats) -> Floats:
        """The weight at or above each threshold."""
        return self.weight_of_first(self.keys.searchsorted(-thresholds, side="right"))


@dataclass(frozen=True, eq=False)
class Steps:
    """One entry per distinct score of a positive, highest first.

    `tp` and `fp` are the weights at or above that score, and `fp_above` is that of the negatives
    strictly above it. `tp_above` is the same for positives, and `gained` their weight at it.
    """

    keys: Floats
    tp: Floats
    fp: Floats
    tp_above: Floats
    fp_above: Floats

    def gained(self, block: slice) -> Floats:
        return self.tp[block] - self.tp_above[block]


@dataclass(frozen=True, eq=False)
class Sweep:
    """Both classes, with whatever has been worked out from them so far."""

    positives: Side
    negatives: Side

    @cached_property
    def steps(self) -> Steps:
        keys, running = _distinct(self.positives)
        fp, fp_above = np.empty(len(keys)), np.empty(len(keys))
        others = self.negatives.keys

        def locate(block: slice) -> None:
            wanted = keys[block]
            places = _search(others, wanted, "left")
            fp_above[block] = fp[block] = self.negatives.weight_of_first(places)
            if len(others):
                tied = np.flatnonzero(others.take(places, mode="clip") == wanted)
                ends = _search(others, wanted[tied], "right")
                fp[block][tied] = self.negatives.weight_of_first(ends)

        threads.each_block(locate, len(keys))
        return Steps(keys, running[1:], fp, running[:-1], fp_above)

    @cached_property
    def hull(self) -> OperatingPoints:
        """The vertices of the ROC convex hull, from flagging nobody to flagging everybody."""
        steps = self.steps
        inner = rising_hull(steps.fp, steps.tp)
        sides = (self.positives, self.negatives)
        last = max((side.keys[-1] for side in sides if len(side.keys)), default=-np.inf)
        keys = np.concatenate([[-np.inf], steps.keys[inner], [last]])
        fp = np.concatenate([[0.0], steps.fp[inner], [self.negatives.total]])
        tp = np.concatenate([[0.0], steps.tp[inner], [self.positives.total]])
        kept = rising_hull(fp, tp)
        return self._points(0.0 - keys[kept], tp[kept], fp[kept])

    @cached_property
    def auc(self) -> float:
        pairs = self.positives.total * self.negatives.total
        if not pairs:
            return float("nan")
        steps, twice = self.steps, 2 * self.negatives.total

        def won(block: slice) -> float:
            return float(
                (steps.gained(block) * (twice - steps.fp[block] - steps.fp_above[block])).sum()
            )

        return min(sum(threads.each_block(won, len(steps.keys))) / (2 * pairs), 1.0)

    @cached_property
    def swapped(self) -> "Sweep":
        """The classes exchanged. Its hull is the underside of this curve."""
        return Sweep(self.negatives, self.positives)

    @cached_property
    def table(self) -> OperatingPoints:
        """Every threshold. Nothing else needs this much memory, so it is built on request."""
        keys = np.concatenate([[-np.inf], self.positives.keys, self.negatives.keys])
        keys.sort()
        keys = keys[run_starts(keys)]
        fp, tp = threads.each(
            lambda side: side.weight_of_first(_search(side.keys, keys, "right")),
            [self.negatives, self.positives],
            len(keys),
        )
        return self._points(0.0 - keys, tp, fp)

    def at(self, thresholds: Floats) -> OperatingPoints:
        fp, tp = self.negatives.flagged(thresholds), self.positives.flagged(thresholds)
        return self._points(thresholds, tp, fp)

    def _points(self, thresholds: Floats, tp: Floats, fp: Floats) -> OperatingPoints:
        return OperatingPoints(thresholds, tp, fp, self.positives.total, self.negatives.total)


def positives_within(sweep: Sweep, units: tuple[float, float], wanted: Floats) -> Floats:
    """The positives among the top `wanted` cases. `units` scales the positives and negatives."""
    steps, (positive_unit, negative_unit) = sweep.steps, units
    if not len(steps.keys):
        return np.zeros_like(wanted)

    def reach(step: Ints) -> Floats:
        return steps.tp[step] * positive_unit + steps.fp[step] * negative_unit

    # Bisect for the first step that reaches each depth, or else the last one.
    step, last = np.zeros(wanted.shape, dtype=np.intp), np.full(wanted.shape, len(steps.keys) - 1)
    for _ in range(len(steps.keys).bit_length()):
        middle = (step + last) // 2
        short = reach(middle) < wanted
        step, last = (
            np.where(short, np.minimum(middle + 1, last), step),
            np.where(short, last, middle),
        )
    before, after = steps.tp_above[step] * positive_unit, steps.tp[step] * positive_unit
    start, end = before + steps.fp_above[step] * negative_unit, reach(step)
    with np.errstate(invalid="ignore", divide="ignore"):
        partway = before + np.maximum(wanted - start, 0) * ((after - before) / (end - start))
    return np.where(wanted >= end, after, np.fmin(partway, after))


def spread_points(sweep: Sweep, most: int) -> OperatingPoints:
    """Every point if there are at most `most`; otherwise the hull and each class's quantiles."""
    sides = [side for side in (sweep.positives, sweep.negatives) if len(side.keys)]
    firsts = [run_starts(side.keys) for side in sides]
    if all(np.count_nonzero(first) < most for first in firsts):
        distinct = [side.keys[first] for side, first in zip(sides, firsts, strict=True)]
        keys = np.unique(np.concatenate([[-np.inf], *distinct]))
        if len(keys) <= most:
            return sweep.at(0.0 - keys)
    chosen = [-sweep.hull.thresholds]
    shares = np.linspace(0, 1, max(most - len(chosen[0]), 0) // 2, endpoint=False)
    for side in sides:
        reach = shares * side.total
        places = reach if side.running is None else side.running.searchsorted(reach, "right") - 1
        chosen.append(side.keys[places.astype(np.intp)])
    return sweep.at(0.0 - np.unique(np.concatenate(chosen)))


def _distinct(side: Side) -> tuple[Floats, Floats]:
    """The distinct keys, and the weight before each of them and in all."""
    first = run_starts(side.keys)
    if first.all():
        if side.running is None:
            return side.keys, np.arange(len(first) + 1, dtype=np.float64)
        return side.keys, side.running
    starts = np.flatnonzero(np.append(first, True))
    return side.keys.take(starts[:-1]), side.weight_of_first(starts)


def _search(keys: Floats, wanted: Floats, side: Literal["left", "right"]) -> Ints:
    """`keys.searchsorted(wanted, side)`, where `wanted` is sorted too."""
    if not len(wanted):
        return np.zeros(0, dtype=np.intp)
    low, high = (int(keys.searchsorted(key, side)) for key in (wanted[0], wanted[-1]))
    stretch = keys[low:high]
    if len(stretch) > MERGE * len(wanted):
        return stretch.searchsorted(wanted, side) + low
    # A stable sort merges two sorted runs in one pass, and the first run wins ties.
    if side == "left":
        is_wanted = np.concatenate([wanted, stretch]).argsort(kind="stable") < len(wanted)
    else:
        is_wanted = np.concatenate([stretch, wanted]).argsort(kind="stable") >= len(stretch)
    places = np.flatnonzero(is_wanted)
    places -= np.arange(-low, len(wanted) - low)
    return places
