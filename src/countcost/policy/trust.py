"""How far to believe scores that may be sound probabilities, or nearly so.

On a few hundred cases, anything learned freely is noisier than a sound probability. So four
hypotheses are weighed by their Bayes factors: the scores are calibrated; they are off by a small
shift and slope; by those and a wave; or by any amount. The first two draw what was learned towards
the scores, and the last two leave it alone.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.types import Column, Floats
from countcost.policy.calibration import Calibration, expit, logit, posterior
from countcost.policy.counts import ScoreCounts, band_starts
from countcost.policy.threshold import CLOSE, shortest

_BANDS = 24
# Prior standard deviations in log-odds, and how many times wider they are for "any amount".
_SHIFT, _SLOPE, _WAVE, _FAR = 0.8, 0.4, 0.25, 4.0
_WAVES = np.arange(2, 7)
# The prior probability that they are calibrated.
_SOUND = 0.5
# A fault too small to detect can still be dear, so full trust moves an estimate by no more than
# this many standard errors (limited translation).
_MOST_MOVED = 0.5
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


def trust(counts: ScoreCounts) -> Trust | None:
    """What the counts say of the scores as probabilities. None if they cannot be nearly sound."""
    if not counts.cases.any() or counts.low[-1] < 0 or counts.high[0] > 1:
        return None
    starts = band_starts(counts.cases, _BANDS)
    weight = counts.positives + counts.negatives
    columns = (weight, weight * (counts.low + counts.high) / 2, *counts.evidence)
    weight, claimed, positives, negatives = (np.add.reduceat(c, starts) for c in columns)
    if not (seen := weight > 0).any():
        return None
    claimed = np.clip(claimed[seen] / weight[seen], 1e-6, 1 - 1e-6)
    odds, positives, trials = logit(claimed), positives[seen], (positives + negatives)[seen]
    centre = float(np.average(odds, weights=weight[seen] * claimed * (1 - claimed)))
    rank = (np.cumsum(trials) - trials / 2) / trials.sum()
    straight = np.column_stack([np.full(len(odds), _SHIFT), _SLOPE * (odds - centre)])
    waves = _WAVE * np.cos(np.pi * np.outer(rank, _WAVES))
    designs = (straight, np.hstack([straight, waves]), np.hstack([_FAR * straight, waves]))
    fits = [_laplace(design, odds - counts.tilt, positives, trials) for design in designs]
    off = posterior(np.array([fit[0] for fit in fits]), 1 - _SOUND)
    spreads, (_, terms, hessian) = np.array([_SHIFT, _SLOPE]), fits[0]
    shift, slope = (terms * spreads).tolist()
    if 1 + slope < _LEAST_SLOPE:
        return None
    covariance = np.linalg.pinv(hessian) * np.outer(spreads, spreads)
    return Trust(1 - off.sum(), 1 - off[1:].sum(), centre, shift, slope, covariance)


def _laplace(
    design: Floats, offset: Floats, positives: Floats, trials: Floats
) -> tuple[float, Floats, Floats]:
    """For standard normal coefficients: their log Bayes factor against none, by Laplace's
    approximation, with their posterior mode and precision."""

    def misfit(terms: Floats) -> float:
        line = offset + design @ terms
        return float(trials @ np.logaddexp(0, line) - positives @ line + terms @ terms / 2)

    terms = np.zeros(design.shape[1])
    current = without = misfit(terms)
    for _ in range(50):
        probability = expit(offset + design @ terms)
        gradient = design.T @ (trials * probability - positives) + terms
        hessian = (design.T * (trials * probability * (1 - probability))) @ design
        hessian += np.eye(len(terms))
        step = np.linalg.lstsq(hessian, gradient)[0]
        if gradient @ step < 1e-12 * (1 + current):
            break
        while (tried := misfit(terms - step)) > current and abs(step).max() > 1e-9:
            step /= 2
        terms, current = terms - step, tried
    return without - current - float(np.linalg.slogdet(hessian)[1]) / 2, terms, hessian


def trusted_threshold(tuned: float, implied: float | None, counts: ScoreCounts) -> float:
    """A tuned threshold, moved in log-odds towards the one that the costs imply."""
    counts = counts.occupied()
    flagged = counts.low >= tuned
    errs = counts.positives[~flagged].any() or counts.negatives[flagged].any()
    if implied is None or not 0 < implied < 1 or not errs or (found := trust(counts)) is None:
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


def trusted_calibration(curve: Calibration, counts: ScoreCounts, share: float = 1.0) -> Calibration:
    """A calibration, moved towards leaving the scores as they are, by a share of what is due."""
    if not curve.logit or (found := trust(counts)) is None:
        return curve
    knots, heights = np.array(curve.knots), np.array(curve.log_odds)
    fitted = knots + found.shift + found.slope * (knots - found.centre)
    moved = heights + found.near * (fitted - heights)
    moved += np.clip(found.sound * (knots - moved), -found.reach(knots), found.reach(knots))
    moved = np.clip(np.maximum.accumulate(moved), heights[0] - _BEYOND, heights[-1] + _BEYOND)
    return replace(curve, log_odds=tuple(((1 - share) * heights + share * moved).tolist()))
