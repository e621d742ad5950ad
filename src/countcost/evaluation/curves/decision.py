"""The decision curve (Vickers and Elkin): net benefit, and the interventions that it avoids."""

import numpy as np

from countcost.core.types import Floats
from countcost.evaluation.curves.banded import HUNDREDTHS, Curve
from countcost.evaluation.curves.traces import Trace
from countcost.metrics import curves
from countcost.metrics.bands import wilson
from countcost.metrics.operating_points import OperatingPoints

_ROUND = np.array(
    [float(f"{digit}e{power}") for power in range(-12, -1) for digit in (1, 2, 5)]
    + [0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99]
)
_EACH_SIDE = 3


def break_even_probability(trace: Trace) -> float:
    """The probability of being positive at which the two actions cost the same."""
    assert trace.matrix is not None
    (tp, fn), (fp, tn) = trace.matrix.tolist()
    exact = float((fp - tn) / ((fp - tn) + (fn - tp)))
    # Costs made from 10% must give back 0.1 itself, or a score of 0.1 could go unflagged.
    return short if 0 < (short := float(f"{exact:.14g}")) < 1 else exact


def benefit_thresholds(trace: Trace) -> Floats:
    """A hundred round threshold probabilities, which reach well past the one that matters."""
    wanted = 3 * max(break_even_probability(trace), trace.prevalence)
    ends = (digit * 10.0**power for power in range(-12, 0) for digit in (1, 2, 5))
    end = next((end for end in ends if end >= wanted), 1.0)
    return np.array([float(f"{end * share:.6g}") for share in HUNDREDTHS[:-1]])


def around(given: float) -> Floats:
    """A threshold probability, between a few round ones.

    >>> around(0.2).tolist()
    [0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5]
    """
    others = _ROUND[abs(_ROUND - given) > 1e-3 * given]
    below, above = others[others < given], others[others > given]
    return np.concatenate([below[-_EACH_SIDE:], [given], above[:_EACH_SIDE]])


def net_benefit(trace: Trace, probabilities: Floats) -> Curve:
    """The net benefit of flagging by the model's probabilities, or else as its policy does."""
    cuts = _flagged(trace, probabilities)
    y = curves.benefit(trace.positives + trace.negatives, probabilities, cuts.tp, cuts.fp)
    odds = probabilities / (1 - probabilities)
    return _limited(trace, probabilities, y, (cuts.tp, 1.0), (cuts.fp, -odds))


def interventions_avoided(trace: Trace, probabilities: Floats) -> Curve:
    """Per 100 cases, against flagging everybody: true negatives, less misses at their worth."""
    cuts = _flagged(trace, probabilities)
    fn, tn = trace.positives - cuts.tp, trace.negatives - cuts.fp
    worth = (1 - probabilities) / np.where(probabilities > 0, probabilities, np.nan)
    y = 100 * (tn - fn * worth) / (trace.positives + trace.negatives)
    return _limited(trace, probabilities, y, (fn, -100 * worth), (tn, 100.0))


def net_benefit_of_all(trace: Trace, probabilities: Floats) -> Floats:
    """The net benefit of flagging everybody."""
    return curves.benefit(1.0, probabilities, trace.prevalence, 1 - trace.prevalence)


def has_intervals(trace: Trace) -> bool:
    """They need independent cases that weigh alike, and a threshold not chosen on those cases."""
    if trace.cases is None or (trace.is_free and not trace.is_probability):
        return False
    weights = np.array([trace.positives, trace.negatives]) / trace.class_weights
    return bool(np.allclose(weights, trace.cases, rtol=1e-9))


def _flagged(trace: Trace, probabilities: Floats) -> OperatingPoints:
    """Probabilities are moved to the prevalence in deployment, as the bayes rule moves them."""
    if not trace.is_probability:
        assert trace.chosen is not None
        return trace.chosen
    positive, negative = trace.class_weights
    moved = probabilities * negative / (probabilities * negative + (1 - probabilities) * positive)
    return trace.at(probabilities if positive == negative else moved)


def _limited(trace: Trace, x: Floats, y: Floats, *cells: tuple[Floats, Floats | float]) -> Curve:
    """Limits for a sum of two cells' shares, a positive and a negative one, each times its worth.

    Zou and Donner's rule joins the shares' Wilson limits. At a prevalence that was given, the
    classes are separate samples. Otherwise they are one, and the shares are correlated.
    """
    if trace.cases is None or not has_intervals(trace):
        return Curve(x, y, *np.full((2, len(x)), np.nan))
    total, odds, downs, ups = trace.positives + trace.negatives, [], [], []
    sizes = (trace.positives, trace.negatives)
    for (count, worth), size, cases in zip(cells, sizes, trace.cases, strict=True):
        whole, sample = (size, cases) if trace.is_adjusted else (total, sum(trace.cases))
        share = np.clip(count / whole, 0, 1)
        moves = [worth * (limit - share) * whole / total for limit in wilson(share, sample)]
        downs.append(-np.minimum(*moves))
        ups.append(np.maximum(*moves))
        odds.append(0.0 if trace.is_adjusted else share / (1 - share))
    # The shares move apart and their worths differ in sign, so the terms move together.
    correlation = np.sqrt(odds[0] * odds[1])
    down, up = (np.sqrt(a * a + b * b + 2 * correlation * a * b) for a, b in (downs, ups))
    return Curve(x, y, y - down, y + up)
