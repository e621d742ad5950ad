"""Calibration: from any real-valued score to a probability.

The log-odds are a rising broken line in the score. A prior draws the line towards the two shapes
that need few cases (straight in the score, or in its normal rank), and the data bend it from there.
So it behaves like Platt scaling on a small file and like isotonic regression on a large one.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from countcost.core.logistic import EDGE, expit, logit, softplus
from countcost.core.ops import NUMPY, Ops
from countcost.core.sums import running_totals
from countcost.core.types import Bools, Column, Floats, Ints
from countcost.policy.counts import ScoreCounts

_PIECES = 12
# Knots are on the log-odds only if less than this share of the scores lies within their `EDGE`.
_MOST_MERGED = 0.1
_MAX_LOG_ODDS = 35.0
# Prior standard deviations, in log-odds: of the level, of each shape's slope per standard
# deviation of the score, and of the free bending per unit of normal rank.
_LEVEL, _SLOPE, _BEND = 10.0, 3.0, 0.35


@dataclass(frozen=True)
class Calibration:
    """Log-odds at each knot. With `logit`, the knots are on the log-odds of the score."""

    logit: bool
    knots: tuple[float, ...]
    log_odds: tuple[float, ...]

    def probability(self, score: Column, ops: Ops = NUMPY, shifts: Sequence[Column] = ()) -> Column:
        """The calibrated probability, with any shifts added to the log-odds.

        It is level beyond the first and last knots.
        """
        position = ops.keep(logit(score, ops) if self.logit else score)
        line = sum(shifts, self._line(position, ops))
        return ops.keep(1 / (1 + ops.exp(-ops.clip(line, -_MAX_LOG_ODDS, _MAX_LOG_ODDS))))

    def _line(self, position: Column, ops: Ops) -> Column:
        return _broken_line(position, self.knots, [self.log_odds], 0, ops)

    def rising(self, least: float) -> "Calibration":
        """The same, but rising by at least so much from knot to knot. The middle stays put."""
        added = running_totals(np.maximum(least - np.diff(self.log_odds), 0))
        heights = np.add(self.log_odds, added - np.median(added))
        return replace(self, log_odds=tuple(heights.tolist()))


@dataclass(frozen=True)
class _PerKey(Calibration):
    each: Sequence[Calibration]
    key: Column

    def _line(self, position: Column, ops: Ops) -> Column:
        heights = [curve.log_odds for curve in self.each]
        return _broken_line(position, self.knots, heights, self.key, ops)


def per_key(each: Sequence[Calibration], key: Column) -> Calibration:
    """The calibration that is `each[key]` in each row. They share their knots."""
    return _PerKey(each[0].logit, each[0].knots, each[0].log_odds, each, key)


def _broken_line(
    position: Column,
    knots: Sequence[float],
    heights: Sequence[Sequence[float]],
    key: Column,
    ops: Ops,
) -> Column:
    """The line through `heights[key]` at the knots, as a sum of ramps."""
    if ops.has_arrays(position) and len(knots) > 1:
        # Rules that share their knots share these two steps.
        piece = ops.call(_piece, position, tuple(knots))
        along = ops.call(_along, position, piece, tuple(knots))
        return ops.call(_looked_up, piece, along, tuple(map(tuple, heights)), key)
    own = list(heights[0])
    if len(heights) > 1:
        own = [ops.keep(ops.pick(key, list(same))) for same in zip(*heights, strict=True)]
    line = own[0] + 0.0 * position
    for j in range(1, len(knots)):
        start, end = knots[j - 1], knots[j]
        along = (ops.clip(position, start, end) - start) / (end - start)
        line = line + along * (own[j] - own[j - 1])
    return line


def _piece(position: Floats, knots: Sequence[float]) -> Ints:
    """Which piece of the line each row is on."""
    # Comparing with a dozen knots is several times faster than searching them.
    passed = np.zeros(position.shape, dtype=np.min_scalar_type(len(knots)))
    for knot in knots[1:-1]:
        passed += (position >= knot).view(np.uint8)
    return passed.astype(np.intp)


def _along(position: Floats, piece: Ints, knots: Sequence[float]) -> Floats:
    """How far along its piece each row is, from 0 to 1."""
    along = np.clip(position, knots[0], knots[-1])
    along -= np.take(knots, piece)
    along /= np.diff(knots).take(piece)
    return along


def _looked_up(
    piece: Ints, along: Floats, heights: Sequence[Sequence[float]], key: Column
) -> Floats:
    """The sum of ramps to its last bit, from each row's own piece: the others are 0 or whole."""
    rises = np.diff(heights)
    levels = np.cumsum(np.column_stack([[own[0] for own in heights], rises[:, :-1]]), axis=1)
    if len(heights) > 1:
        piece = piece + np.multiply(key, rises.shape[1], dtype=np.intp)
    line: Floats = rises.take(piece)
    line *= along
    line += levels.take(piece)
    return line


class Calibrator:
    """Fits calibrations that share their knots, which depend on the scores but on no label."""

    def __init__(self, counts: ScoreCounts) -> None:
        middle = counts.low / 2 + counts.high / 2
        edge = np.minimum(middle, 1 - middle)
        merged = np.average((edge > 0) & (edge < EDGE), weights=counts.cases)
        self._logit = bool(counts.low[-1] >= 0 and counts.high[0] <= 1 and merged < _MOST_MERGED)
        position = logit(middle) if self._logit else middle
        self._knots, normal = _knots(position[::-1], counts.cases[::-1])
        steps, normal_steps = np.diff(self._knots), np.diff(normal)
        ramps = np.clip((position[:, None] - self._knots[:-1]) / steps, 0, 1)
        self._centre = np.average(ramps, axis=0, weights=counts.cases)
        self.design = np.column_stack([np.ones(len(position)), ramps - self._centre])

        covariance = np.diag(np.append(_LEVEL**2, _BEND**2 * normal_steps))
        for shape in (steps, normal_steps) if len(steps) else ():
            shape = shape / shape.max()
            spread = np.sqrt(np.average((self.design[:, 1:] @ shape) ** 2, weights=counts.cases))
            covariance[1:, 1:] += np.outer(shape, shape) * (_SLOPE / max(spread, 1e-3)) ** 2
        self.precision = np.linalg.inv(covariance)
        # The first fit starts from the likelier of even odds and the scores as they are.
        self._starts = np.zeros((1 + self._logit, len(self._knots)))
        if self._logit:
            self._starts[1] = np.append(self._knots[0] + self._centre @ steps, steps)

    def fit(self, counts: ScoreCounts) -> Calibration:
        """The most probable rising line, given counts over the same bins."""
        positives, negatives = counts.evidence
        return self.curve(self.maximise(positives, positives + negatives), counts.tilt)

    def fit_each(self, samples: Sequence[ScoreCounts]) -> list[Calibration]:
        """The same for a sample and then for some like it, which take their steps together."""
        first, *others = samples
        curves = [self.fit(first)]
        if others:
            positives, negatives = np.array([counts.evidence for counts in others]).swapaxes(0, 1)
            each = zip(self._newton(positives, positives + negatives), others, strict=True)
            curves += [self.curve(terms, counts.tilt) for terms, counts in each]
        return curves

    def curve(self, terms: Floats, tilt: float) -> Calibration:
        """The line whose log-odds in each bin are `design @ terms + tilt`."""
        heights = np.full(len(terms), terms[0] - self._centre @ terms[1:] + tilt)
        heights[1:] += terms[1:].cumsum()
        return Calibration(self._logit, tuple(self._knots.tolist()), tuple(heights.tolist()))

    def maximise(
        self, positives: Floats, trials: Floats, place: Ints | None = None, offset: Column = 0.0
    ) -> Floats:
        """The most probable terms, none of whose rises is below zero.

        The counts are by bin, or else by row, with each row's `place` among the bins and an
        `offset` to its log-odds. Each fit starts from the last, which only saves steps.
        """
        self._starts = self._newton(positives[None], trials[None], place, offset)
        return np.asarray(self._starts[0])

    def _newton(
        self, positives: Floats, trials: Floats, place: Ints | None = None, offset: Column = 0.0
    ) -> Floats:
        """Projected Newton steps on a concave posterior. The first axis is the sample."""
        design, precision = self.design, self.precision

        def by_bin(values: Floats) -> Column:
            if place is None:
                return values
            return np.array([np.bincount(place, own, len(design)) for own in values])

        def line_and_misfit(terms: Floats) -> tuple[Floats, Floats]:
            line = terms @ design.T
            line = line if place is None else line.take(place, axis=1) + offset
            prior = (terms @ precision * terms).sum(axis=1) / 2
            return line, (trials * softplus(line) - positives * line).sum(axis=1) + prior

        starts = self._starts
        start = starts[line_and_misfit(starts)[1].argmin() if len(starts) > 1 else 0]
        terms = np.tile(start, (len(trials), 1))
        line, current = line_and_misfit(terms)
        for _ in range(100):
            probability = expit(line)
            expected = trials * probability
            gradient = by_bin(expected - positives) @ design + terms @ precision
            variances = by_bin(expected * (1 - probability))
            hessian = np.array([(design.T * own) @ design for own in variances]) + precision
            target = times(hessian, terms) - gradient
            step = _rising_minimum(hessian, target, (terms == 0) & terms.any()) - terms
            unsettled = -(gradient * step).sum(axis=1) >= 1e-9 * (1 + current)
            if not unsettled.any():
                return np.asarray(terms + step)
            for _ in range(60):
                moved = terms + step
                line, tried = line_and_misfit(moved)
                if not (worse := unsettled & (tried > current)).any():
                    break
                step[worse] /= 2
            terms, current = moved, tried
        return terms


def _rising_minimum(hessian: Floats, target: Floats, guess: Bools | bool = False) -> Floats:
    """Minimise x'Hx/2 - target'x with x[1:] >= 0, by pivoting on the last wrong term (Murty).

    A good `guess` at which terms are 0 saves pivots. Any axes before x's own hold other problems.
    """
    places = np.arange(target.shape[-1])
    bounded, identity = places > 0, np.eye(len(places))
    free = np.broadcast_to(~(bounded & guess), target.shape)
    for _ in range(500):
        system = np.where(free[..., None] & free[..., None, :], hessian, identity)
        x = np.asarray(np.linalg.solve(system, (target * free)[..., None])[..., 0], dtype=float)
        wrong = bounded & (np.where(free, x, times(hessian, x) - target) < -1e-10)
        if not wrong.any():
            break
        free = free ^ (wrong & (places == (wrong * places).max(axis=-1, keepdims=True)))
    return np.where(bounded, np.maximum(x, 0), x)


def times(matrices: Floats, vectors: Floats) -> Floats:
    """Each matrix times its own vector."""
    return np.asarray(matrices @ vectors[..., None])[..., 0]


def _knots(position: Floats, cases: Floats) -> tuple[Floats, Floats]:
    """Distinct knots evenly spaced in normal rank, so that both tails get some, and those ranks."""
    normal = NormalDist()
    distinct, group = np.unique(position, return_inverse=True)
    cases = np.bincount(group, cases).astype(np.float64)
    upto = np.cumsum(cases) / cases.sum()
    middle = np.clip(upto - cases / cases.sum() / 2, 1e-15, 1 - 1e-15)
    grid = np.linspace(normal.inv_cdf(middle[0]), normal.inv_cdf(middle[-1]), _PIECES + 1)
    inner = np.searchsorted(upto, [normal.cdf(z) for z in grid[1:-1]])
    chosen = np.unique(np.concatenate([[0], np.minimum(inner, len(upto) - 1), [len(upto) - 1]]))
    return distinct[chosen], np.array([normal.inv_cdf(share) for share in middle[chosen]])


def posterior(log_bayes_factors: Floats, prior: float) -> Floats:
    """The probability of each of some hypotheses, which share `prior`, against a null one.

    They lie along the last axis.
    """
    odds = log_bayes_factors + np.log(prior / (1 - prior) / log_bayes_factors.shape[-1])
    return np.asarray(np.exp(odds - np.logaddexp.reduce(odds, -1, keepdims=True, initial=0.0)))
