"""The AUC within each segment: from the rows in memory, or from bins of scores on an engine."""

from dataclasses import dataclass

import numpy as np

from countcost.core.sums import divided, total_by
from countcost.core.types import Bools, Column, Floats, Ints
from countcost.evaluation.diagnostics import MIN_CASES, MIN_GROUPS
from countcost.evaluation.intervals import critical_value
from countcost.evaluation.segments.noise import Figure, Pieces, Spread
from countcost.metrics.delong import auc_interval, placements
from countcost.policy.allocation import RowWise
from countcost.problem.engine import Query
from countcost.problem.histograms import EXACT_ROWS, Bins, Histogram
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# The segments share this many bins, so that few totals come back however many they are.
_ALL_BINS, _MOST_BINS = 2**19, 2**15
# A bin is split while the order inside it could move a segment's AUC by more than this.
_COARSE = 1e-4
_MOST_REFINEMENTS = 4


@dataclass(frozen=True)
class _Scores:
    """Rows, or sets of them that share a segment, a side and a score or a bin.

    The side is 1 for the class that is ranked. `error` is the most that bins hide of each AUC.
    """

    segment: Ints
    side: Ints
    score: Floats
    weights: Floats
    squares: Floats
    group: Ints | None = None
    error: Floats | float = 0.0


def auc(
    problem: Problem, name: str, column: str, positive: int, segment_of: RowWise, segments: int
) -> Figure:
    """One class against the rest, by one score. It is NaN where a segment lacks either."""
    scores = _scores(problem, column, positive, segment_of, segments)
    segment, cell = scores.segment, scores.segment.astype(np.intp) * 2 + scores.side

    def by_side(values: Floats) -> Floats:
        return total_by(cell, values, 2 * segments).reshape(segments, 2)

    totals = by_side(scores.weights)
    defined = np.asarray(totals.all(axis=1))
    placed = _placements(scores, defined)
    scale = np.nan_to_num(divided(defined[:, None].astype(np.float64), totals)).ravel()[cell]
    shares, squares = scores.weights * scale, scores.squares * scale**2
    values = np.where(defined, by_side(shares * placed)[:, 1], np.nan).clip(0, 1)
    cases = divided(np.ones((segments, 2)), by_side(squares))
    # An AUC is as sure as a mean of this many cases.
    sizes = np.nan_to_num(1 / (1 / cases).sum(axis=1))
    enough = np.asarray((cases > MIN_CASES - 1e-6).all(axis=1))

    common = float(np.nan_to_num(values) @ sizes / (sizes.sum() or 1))
    misses, from_common = placed - np.nan_to_num(values)[segment], placed - common
    variance = (by_side(squares * misses**2) * cases / np.maximum(cases - 1, 1)).sum(axis=1)
    spread = Spread.of_cases(by_side(squares * from_common**2).sum(axis=1) * sizes**2)
    groups = np.full(segments, np.inf)
    if scores.group is not None:
        pieces = Pieces.cut(segment, scores.group)
        holding = [np.sign(pieces.total(shares * (scores.side == side))) for side in (0, 1)]
        groups = total_by(pieces.segment, np.maximum(*holding), segments)
        held = np.column_stack([total_by(pieces.segment, one, segments) for one in holding])
        enough &= (groups >= MIN_GROUPS) & (held >= MIN_CASES).all(axis=1)
        cases = np.minimum(cases, held)
        variance = total_by(pieces.segment, pieces.total(shares * misses) ** 2, segments)
        variance *= groups / np.maximum(groups - 1, 1)
        deviations = pieces.total(shares * from_common * sizes[segment])
        spread = Spread.of_groups(pieces, deviations, segments)

    def limits(tail: float) -> Floats:
        found = np.full((2, segments), np.nan)
        for j in np.flatnonzero(enough):
            z, (one, other) = critical_value(tail, groups[j]), cases[j].tolist()
            found[:, j] = auc_interval(float(values[j]), float(variance[j]), (one, other), z)
        return np.asarray(np.clip(found + np.array([[-1.0], [1.0]]) * scores.error, 0, 1))

    return Figure(
        name, values, sizes, enough, limits, spread, sizes / (sizes.sum() or 1), scores.error
    )


def _placements(scores: _Scores, defined: Bools) -> Floats:
    """The share of its segment's other side that each is rightly ordered against."""
    order = np.argsort(scores.segment.astype(np.uint16), kind="stable")
    starts = np.append(0, np.cumsum(np.bincount(scores.segment, minlength=len(defined))))
    placed = np.zeros(len(order))
    for j in np.flatnonzero(defined):
        own = order[starts[j] : starts[j + 1]]
        placed[own] = placements(scores.side[own] == 1, scores.score[own], scores.weights[own])
    return placed


def _scores(
    problem: Problem, column: str, positive: int, segment_of: RowWise, segments: int
) -> _Scores:
    engine = problem.engine

    def side(rows: Rows) -> Column:
        return rows.ops.where(rows.actual == positive, 1, 0)

    def sums(rows: Rows) -> list[Column]:
        weight = rows.ops.keep(rows.weight * problem.class_weight(rows) / problem.total_weight)
        return [rows.count * weight, rows.count * weight * weight]

    if (rows := engine.arrays) is not None:
        weights, squares = (np.broadcast_to(one, engine.size) for one in sums(rows))
        keys = (segment_of(rows), side(rows), rows.numbers[column])
        return _Scores(*keys, weights, squares, rows.group)
    if engine.size <= EXACT_ROWS:
        found = engine.totals(
            lambda rows: Query(
                [segment_of(rows), side(rows), rows.numbers[column] + 0.0], sums(rows)
            )
        )
        return _Scores(found.keys[0], found.keys[1], found.keys[2], found.sums[0], found.sums[1])

    def hidden(bins: Bins) -> Floats:
        """For each bin and segment, the most that the order inside the bin could move the AUC."""
        weights = bins.sums[:, :, 0]
        shares = np.nan_to_num(divided(weights, weights.sum(axis=0)))
        return np.asarray(shares[:, ::2] * shares[:, 1::2] * bins.mixed[:, None] / 2)

    def urgency(bins: Bins) -> Floats:
        # The mean over the segments, as any bin may be coarse for some tiny one.
        by_bin = hidden(bins)
        return np.asarray(np.maximum(by_bin.mean(axis=1), by_bin.max(axis=1) / 100) - _COARSE)

    histogram = Histogram(
        engine,
        column,
        2 * segments,
        lambda rows: (segment_of(rows) * 2 + side(rows), sums(rows)),
        min(_ALL_BINS // segments, _MOST_BINS),
    )
    bins = histogram.refine(histogram.start(*problem.ranges[column]), urgency, _MOST_REFINEMENTS)
    at, cell = np.nonzero(bins.sums[:, :, 0])
    weights, squares = bins.sums[at, cell].T
    error = hidden(bins).sum(axis=0)
    return _Scores(cell // 2, cell % 2, bins.low[at], weights, squares, error=error)
