"""Cost curves, net benefit, reliability and the H-measure, read off a ranking."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from countcost.core.errors import InputError, quote
from countcost.core.types import Floats
from countcost.metrics.sorted_scores import (
    SortedScores,
    hull_points,
    points_at,
    rates,
    sample_points,
)


def cost_curve(ranking: SortedScores) -> tuple[Floats, Floats]:
    """The corners of the lowest `x * (1 - recall) + (1 - x) * fpr` over all thresholds.

    `x` is Drummond and Holte's probability cost of the positive class, from 0 to 1.
    """
    if not (ranking.positives and ranking.negatives):
        return np.array([0.0, 1.0]), np.full(2, np.nan)
    fpr, recall = rates(hull_points(ranking))
    run, rise = np.diff(fpr), np.diff(recall)
    sloped = (run > 0) & (rise > 0)
    x = run[sloped] / (run + rise)[sloped]
    y = x * (1 - recall[1:][sloped]) + (1 - x) * fpr[1:][sloped]
    return np.concatenate([[0.0], x, [1.0]]), np.concatenate([[0.0], y, [0.0]])


def net_benefit(ranking: SortedScores, thresholds: ArrayLike) -> Floats:
    """`(TP - FP * t / (1 - t)) / cases` at each threshold probability `t`; NaN at 1."""
    sweep = ranking._sweep
    for keys in (sweep.positives.keys, sweep.negatives.keys):
        if len(keys) and (keys[0] < -1 or keys[-1] > 0):
            score = -keys[0] if keys[0] < -1 else -keys[-1]
            raise InputError(
                f"Net benefit needs probabilities, but one score is {score:.12g}. "
                "Give scores from 0 to 1."
            )
    probabilities = _probabilities(thresholds)
    points = points_at(ranking, probabilities)
    return benefit(ranking.positives + ranking.negatives, probabilities, points.tp, points.fp)


def benefit(cases: float, probabilities: Floats, tp: Floats | float, fp: Floats | float) -> Floats:
    """The net benefit of some true and false positives, at each threshold probability."""
    odds = probabilities / np.where(probabilities < 1, 1 - probabilities, np.nan)
    return (tp - fp * odds) / cases


def reliability(ranking: SortedScores, depths: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean score, the positives and the negatives in bins that end near some depths.

    The lowest scores come first. Equal scores share a bin, so there may be fewer than asked for.
    """
    points = sample_points(ranking)
    thresholds, tp, fp = points.thresholds, points.tp, points.fp
    shares = depths * (1 - 1e-12)
    ends = np.unique(np.append((tp + fp).searchsorted(shares * (tp + fp)[-1]), [0, len(tp) - 1]))
    sweep, sums = ranking._sweep, np.zeros(len(ends) - 1)
    for side, unit in zip((sweep.positives, sweep.negatives), ranking._units, strict=True):
        weighted = side.keys if side.running is None else side.keys * np.diff(side.running)
        edges = side.keys.searchsorted(-thresholds[ends], side="right")
        sums -= [unit * weighted[start:end].sum() for start, end in pairwise(edges)]
    positives, negatives = np.diff(tp[ends]), np.diff(fp[ends])
    kept = np.flatnonzero(positives + negatives > 0)[::-1]
    return sums[kept] / (positives + negatives)[kept], positives[kept], negatives[kept]


def h_measure(ranking: SortedScores, severity_ratio: float | None = None) -> float:
    """The share of the baseline's loss that the best threshold saves, over a range of costs.

    A false positive costs `c` and a false negative `1 - c`, with `c` drawn from
    Beta(2, 1 + 1 / severity_ratio). The ratio is the likeliest `c / (1 - c)`, and is
    positives / negatives unless given.
    """
    if severity_ratio is not None and not 0 < severity_ratio < math.inf:
        raise InputError(f"The severity ratio is {quote(severity_ratio)}. Give a number above 0.")
    positives, negatives = ranking.positives, ranking.negatives
    if not (positives and negatives):
        return math.nan
    b = 1 + (negatives / positives if severity_ratio is None else 1 / severity_ratio)
    hull = hull_points(ranking)
    # The baseline's hull is a single edge, which goes last.
    run, rise = np.append(np.diff(hull.fp), negatives), np.append(np.diff(hull.tp), positives)
    # An edge's cases are flagged while c is below this, and missed above it.
    c = rise / (rise + run)
    with np.errstate(divide="ignore"):
        tail = np.exp(b * np.log1p(-c))
    # The integrals of c up to that point and of 1 - c beyond it, each times b + 2.
    below = 2 * (1 - tail * (1 + b * c + b * c * (b + 1) * c / 2))
    beyond = b * tail * (1 - c) * (1 + (b + 1) * c)
    loss = run * below + rise * beyond
    return float(np.clip(1 - loss[:-1].sum() / (loss[-1] or math.nan), 0, 1))


def _probabilities(thresholds: ArrayLike) -> Floats:
    try:
        probabilities = np.asarray(thresholds, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"The thresholds are {quote(thresholds)}. Give numbers.") from None
    outside = ~((probabilities >= 0) & (probabilities <= 1))
    if outside.any():
        raise InputError(
            f"Net benefit has no meaning at the threshold {probabilities[outside][0]:.12g}. "
            "Give probabilities, from 0 to 1."
        )
    return probabilities
