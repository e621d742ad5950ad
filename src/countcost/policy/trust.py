"""How far to believe scores that may be sound probabilities, or nearly so.

On a few hundred cases, anything learned freely is noisier than a sound probability. So four
hypotheses are weighed by their Bayes factors: the scores are calibrated; they are off by a small
shift and slope; by those and a wave; or by any amount. The first two draw what was learned towards
the scores, and the last two leave it alone.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from countcost.core.logistic import expit, logit, softplus
from countcost.core.types import Column, Floats
from countcost.policy.calibration import Calibration, posterior, times
from countcost.policy.counts import ScoreCounts, band_starts
from countcost.policy.threshold import CLOSE, shortest

_BANDS = 24
# More evidence would change nothing, and its rounding would swamp the prior.
_MOST_CASES = 1e10
# Prior standard deviations in log-odds, and how many times wider they are for "any amount".
_SHIFT, _SLOPE, _WAVE, _FAR = 0.8, 0.4, 0.25, 4.0
_WAVES = np.arange(2, 7)
# The prior probability that they are calibrated.
_SOUND = 0.5
# A fault too small to detect can still be dear, so full trust moves an estimate by no more than
# this many standard errors (limited translation).
_MOST_MOVED = 1 / 3
_LEAST_SLOPE = 0.25
# A score of exactly 0 or 1 is believed only this far beyond what the cases showed.
_BEYOND = 2.0


@dataclass(frozen=True)
class Trust:
    """The probabilities that scores are `sound`, and that they are `near` it or sound.

    If they are near, the log-odds at a score's log-odds `x` are `x + shift + slope * (x - centre)`,
    and `covariance` is that of the shift and the slope.
    """

    sound: float
    near: float
    centre: float
    shift: float
    slope: float
    covariance: Floats

    def reach(self, x: Column) -> Column:
        """How far trust may move the log-odds at `x`."""
        (shift, both), (_, slope) = self.covariance.tolist()
        away = x - self.centre
        return _MOST_MOVED * np.sqrt(shift + 2 * both * away + slope * away**2)


class _Bands(NamedTuple):
    """Samples by `_BANDS` bands, some of which may be empty. `offset` is the log-odds that the
    scores claim, and `away` how far they are from their sample's `centre`."""

    centre: Floats
    offset: Floats
    away: Floats
    positives: Floats
    trials: Floats


def trust(samples: Sequence[ScoreCounts]) -> list[Trust | None]:
    """What each sample says of its scores as probabilities. None if they cannot be nearly sound.

    Each fit is tiny, so they are all made together.
    """
    found: list[Trust | None] = [None] * len(samples)
    banded = {j: sums for j, counts in enumerate(samples) if (sums := _sums(counts)) is not None}
    if not banded:
        return found
    centres, offset, away, positives, trials = _bands(
        np.array(list(banded.values())), [samples[j] for j in banded]
    )
    rank = (np.cumsum(trials, axis=1) - trials / 2) / trials.sum(axis=1, keepdims=True)
    straight = np.stack([np.full_like(away, _SHIFT), _SLOPE * away], axis=-1)
    waves = _WAVE * np.cos(np.pi * rank[..., None] * _WAVES)
    # A term whose column is zero keeps its prior, and so changes nothing.
    designs = ((straight, 0 * waves), (straight, waves), (_FAR * straight, waves))
    data = (np.tile(one, (len(designs), 1)) for one in (offset, positives, trials))
    factors, terms, hessians = _laplace(np.concatenate([np.dstack(d) for d in designs]), *data)
    spreads, terms = np.array([_SHIFT, _SLOPE]), terms[: len(banded), :2]
    covariances = np.linalg.inv(hessians[: len(banded), :2, :2]) * np.outer(spreads, spreads)
    off = posterior(factors.reshape(len(designs), -1).T, 1 - _SOUND)
    beliefs = (1 - off.sum(axis=1), 1 - off[:, 1:].sum(axis=1))
    figures = np.column_stack([*beliefs, centres, terms * spreads]).tolist()
    for j, own, covariance in zip(banded, figures, covariances, strict=True):
        sound, near, centre, shift, slope = own
        if 1 + slope >= _LEAST_SLOPE:
            found[j] = Trust(sound, near, centre, shift, slope, covariance)
    return found


def _sums(counts: ScoreCounts) -> Floats | None:
    """Each band's weighted scores, positives and negatives, if the scores may be probabilities."""
    if not counts.ranks[-1] or counts.low[-1] < 0 or counts.high[0] > 1:
        return None
    starts, sums = band_starts(counts.ranks, _BANDS), np.zeros((3, _BANDS))
    claimed = counts.weights * (counts.low + counts.high) / 2
    for total, column in zip(sums, (claimed, counts.positives, counts.negatives), strict=True):
        total[: len(starts)] = np.add.reduceat(column, starts)
    return sums if sums.any() else None


def _bands(sums: Floats, samples: Sequence[ScoreCounts]) -> _Bands:
    claimed, positives, negatives = sums.swapaxes(0, 1)
    weight = positives + negatives
    claimed = np.clip(claimed / np.where(weight > 0, weight, 1), 1e-6, 1 - 1e-6)
    odds, spread = logit(claimed), weight * claimed * (1 - claimed)
    centre = (odds * spread).sum(axis=1) / spread.sum(axis=1)
    units, tilt = np.array([one.units for one in samples]), np.c_[[one.tilt for one in samples]]
    positives = positives / units[:, :1]
    trials = positives + negatives / units[:, 1:]
    scale = np.minimum(_MOST_CASES / trials.sum(axis=1, keepdims=True), 1)
    return _Bands(centre, odds - tilt, odds - centre[:, None], positives * scale, trials * scale)


def _laplace(
    design: Floats, offset: Floats, positives: Floats, trials: Floats
) -> tuple[Floats, Floats, Floats]:
    """For standard normal coefficients: their log Bayes factor against none, by Laplace's
    approximation, with their posterior mode and precision. The first axis is the sample."""

    def misfit(terms: Floats) -> Floats:
        line = offset + times(design, terms)
        by_band = trials * softplus(line) - positives * line
        return np.asarray(by_band.sum(axis=1) + (terms**2).sum(axis=1) / 2)

    across, terms = design.swapaxes(1, 2), np.zeros((len(design), design.shape[2]))
    current = without = misfit(terms)
    for _ in range(50):
        probability = expit(offset + times(design, terms))
        gradient = times(across, trials * probability - positives) + terms
        hessian = (across * (trials * probability * (1 - probability))[:, None]) @ design
        hessian += np.eye(terms.shape[1])
        step = np.linalg.solve(hessian, gradient[..., None])[..., 0]
        step[(gradient * step).sum(axis=1) < 1e-12 * (1 + current)] = 0
        if not step.any():
            break
        tried = misfit(terms - step)
        while (worse := (tried > current) & (abs(step).max(axis=1) > 1e-9)).any():
            step[worse] /= 2
            tried = misfit(terms - step)
        terms, current = terms - step, tried
    return without - current - np.linalg.slogdet(hessian)[1] / 2, terms, hessian


def trusted_thresholds(
    tuned: Sequence[float], implied: float | None, samples: Sequence[ScoreCounts]
) -> list[float]:
    """Each sample's tuned threshold, moved in log-odds towards the one that the costs imply."""
    if implied is None or not 0 < implied < 1:
        return list(tuned)
    samples = [counts.occupied() for counts in samples]
    each = zip(tuned, samples, trust(samples), strict=True)
    return [
        _threshold(cut, implied, counts, found) if found else cut for cut, counts, found in each
    ]


def _threshold(tuned: float, implied: float, counts: ScoreCounts, found: Trust) -> float:
    flagged = np.count_nonzero(counts.low >= tuned)
    if not (counts.negatives[:flagged].any() or counts.positives[flagged:].any()):
        return tuned
    ends = (counts.low[-1], counts.high[0])
    low, high, wanted, start = (float(logit(score)) for score in (*ends, implied, tuned))
    start = min(max(start, low), high)
    fitted = found.centre + (wanted - found.centre - found.shift) / (1 + found.slope)
    moved = start + found.near * (fitted - start)
    reach = found.reach(fitted) / (1 + found.slope)
    moved += float(min(max(found.sound * (wanted - moved), -reach), reach))
    if math.isinf(tuned) and (found.near < 0.5 or not low < moved < high):
        return tuned
    if abs(moved - start) <= CLOSE and math.isfinite(tuned):
        return tuned
    return shortest(float(expit(moved)), lambda short: abs(logit(short) - moved) <= CLOSE)


def trusted_calibrations(
    curves: Sequence[Calibration],
    samples: Sequence[ScoreCounts],
    shares: Sequence[float] | None = None,
) -> list[Calibration]:
    """Each sample's calibration, moved towards leaving the scores as they are, by a share of what
    is due."""
    each = zip(curves, trust(samples), shares or [1.0] * len(curves), strict=True)
    return [
        _calibration(curve, found, share) if found and curve.logit else curve
        for curve, found, share in each
    ]


def _calibration(curve: Calibration, found: Trust, share: float) -> Calibration:
    knots, heights = np.array(curve.knots), np.array(curve.log_odds)
    fitted = knots + found.shift + found.slope * (knots - found.centre)
    moved = heights + found.near * (fitted - heights)
    reach = found.reach(knots)
    moved += (found.sound * (knots - moved)).clip(-reach, reach)
    moved = np.maximum.accumulate(moved).clip(heights[0] - _BEYOND, heights[-1] + _BEYOND)
    return replace(curve, log_odds=tuple(((1 - share) * heights + share * moved).tolist()))
