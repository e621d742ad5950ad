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

from countcost.core.types import Column, Floats
from countcost.policy.calibration import Calibration, expit, logit, posterior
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
        (shift, both), (_, slope) = self.covariance
        away = x - self.centre
        return _MOST_MOVED * np.sqrt(shift + 2 * both * away + slope * away**2)


class _Bands(NamedTuple):
    """A sample in `_BANDS` bands, the last of which may be empty. `offset` is the log-odds that
    its scores claim, and `away` how far they are from their `centre`."""

    centre: float
    offset: Floats
    away: Floats
    positives: Floats
    trials: Floats


def trust(samples: Sequence[ScoreCounts]) -> list[Trust | None]:
    """What each sample says of its scores as probabilities. None if they cannot be nearly sound.

    Each fit is tiny, so they are all made together.
    """
    found: list[Trust | None] = [None] * len(samples)
    banded = {j: bands for j, counts in enumerate(samples) if (bands := _banded(counts))}
    if not banded:
        return found
    centres, offset, away, positives, trials = map(np.array, zip(*banded.values(), strict=True))
    rank = (np.cumsum(trials, axis=1) - trials / 2) / trials.sum(axis=1, keepdims=True)
    straight = np.stack([np.full_like(away, _SHIFT), _SLOPE * away], axis=-1)
    waves = _WAVE * np.cos(np.pi * rank[..., None] * _WAVES)
    designs = (straight, np.dstack([straight, waves]), np.dstack([_FAR * straight, waves]))
    fits = [_laplace(design, offset, positives, trials) for design in designs]
    spreads, (_, terms, hessians) = np.array([_SHIFT, _SLOPE]), fits[0]
    covariances = np.linalg.inv(hessians) * np.outer(spreads, spreads)
    factors = np.column_stack([fit[0] for fit in fits])
    for i, j in enumerate(banded):
        off, (shift, slope) = posterior(factors[i], 1 - _SOUND), (terms[i] * spreads).tolist()
        if 1 + slope >= _LEAST_SLOPE:
            line = (float(centres[i]), shift, slope, covariances[i])
            found[j] = Trust(1 - off.sum(), 1 - off[1:].sum(), *line)
    return found


def _banded(counts: ScoreCounts) -> _Bands | None:
    if not counts.cases.any() or counts.low[-1] < 0 or counts.high[0] > 1:
        return None
    starts = band_starts(counts.cases, _BANDS)
    weight = counts.positives + counts.negatives
    columns = (weight, weight * (counts.low + counts.high) / 2, *counts.evidence)
    weight, claimed, positives, negatives = (np.add.reduceat(c, starts) for c in columns)
    if not (seen := weight > 0).any():
        return None
    claimed = np.clip(claimed[seen] / weight[seen], 1e-6, 1 - 1e-6)
    odds, spread = logit(claimed), weight[seen] * claimed * (1 - claimed)
    centre, padded = float(odds @ spread / spread.sum()), np.zeros((4, _BANDS))
    trials = (positives + negatives)[seen]
    padded[:, : len(odds)] = odds - counts.tilt, odds - centre, positives[seen], trials
    padded[2:] *= min(_MOST_CASES / trials.sum(), 1)
    return _Bands(centre, *padded)


def _laplace(
    design: Floats, offset: Floats, positives: Floats, trials: Floats
) -> tuple[Floats, Floats, Floats]:
    """For standard normal coefficients: their log Bayes factor against none, by Laplace's
    approximation, with their posterior mode and precision. The first axis is the sample."""

    def times(matrices: Floats, vectors: Floats) -> Floats:
        return np.asarray(matrices @ vectors[..., None])[..., 0]

    def misfit(terms: Floats) -> Floats:
        line = offset + times(design, terms)
        by_band = trials * np.logaddexp(0, line) - positives * line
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
    flagged = counts.low >= tuned
    if not (counts.positives[~flagged].any() or counts.negatives[flagged].any()):
        return tuned
    low, high, wanted = (float(logit(x)) for x in (counts.low[-1], counts.high[0], implied))
    start = min(max(float(logit(tuned)), low), high)
    fitted = found.centre + (wanted - found.centre - found.shift) / (1 + found.slope)
    moved = start + found.near * (fitted - start)
    reach = found.reach(fitted) / (1 + found.slope)
    moved += float(np.clip(found.sound * (wanted - moved), -reach, reach))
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
    is due. The calibrations have the same knots."""
    if not curves[0].logit:
        return list(curves)
    each = zip(curves, trust(samples), shares or [1.0] * len(curves), strict=True)
    return [_calibration(curve, found, share) if found else curve for curve, found, share in each]


def _calibration(curve: Calibration, found: Trust, share: float) -> Calibration:
    knots, heights = np.array(curve.knots), np.array(curve.log_odds)
    fitted = knots + found.shift + found.slope * (knots - found.centre)
    moved = heights + found.near * (fitted - heights)
    moved += np.clip(found.sound * (knots - moved), -found.reach(knots), found.reach(knots))
    moved = np.clip(np.maximum.accumulate(moved), heights[0] - _BEYOND, heights[-1] + _BEYOND)
    return replace(curve, log_odds=tuple(((1 - share) * heights + share * moved).tolist()))
