"""Cost curves with their bands, and calibration, for one model's trace."""

from dataclasses import dataclass

import numpy as np

from countcost.core.types import Floats
from countcost.evaluation.curves.traces import Trace
from countcost.metrics import curves
from countcost.metrics.bands import cost_band, normalised_costs, wilson
from countcost.metrics.ranking import reweight

HUNDREDTHS = np.arange(101) / 100
_BAND_POINTS = 400
_CALIBRATION_BINS = 10
_LEAST_IN_A_BIN = 20


@dataclass(frozen=True, eq=False)
class Curve:
    """A height at each `x`, with its 95 % limits. They are NaN where they cannot be given."""

    x: Floats
    y: Floats
    low: Floats
    high: Floats


def probability_cost(trace: Trace, cost_ratio: Floats) -> Floats:
    """The share of all that can be lost that rides on the positives, at each cost ratio."""
    return 1 - trace.negatives / (cost_ratio * trace.positives + trace.negatives)


def cost_ratio(trace: Trace, x: Floats) -> Floats:
    """What a miss loses over what a false alarm does, at each probability cost."""
    with np.errstate(divide="ignore"):
        return x * trace.negatives / ((1 - x) * trace.positives)


def cost_curve(trace: Trace, x: Floats | None = None, seed: int = 0) -> Curve:
    """Drummond and Holte's curve, at `x` or else at the hundredths and every corner.

    Scores are at their best threshold for each `x`, unless the threshold was fixed.
    """
    cuts = trace.sample(_BAND_POINTS) if trace.is_free else trace.chosen
    assert cuts is not None
    if x is None:
        x = HUNDREDTHS
        if trace.ranking and trace.is_free:
            x = np.union1d(x, curves.cost_curve(trace.ranking)[0])
    y = normalised_costs(x, cuts.fpr, cuts.recall).min(axis=1)
    if trace.cases is None:
        return Curve(x, y, *np.full((2, len(x)), np.nan))
    return Curve(x, y, *cost_band(x, cuts.fpr, cuts.recall, trace.cases, seed))


def calibration(trace: Trace) -> tuple[Curve, Floats]:
    """The share of positives against the mean probability in each bin, and each bin's weight.

    It is at the file's own prevalence, since that is what the probabilities are taken to be for.
    """
    assert trace.ranking is not None
    observed = reweight(trace.ranking, 1 / trace.class_weights[0], 1 / trace.class_weights[1])
    total = observed.positives + observed.negatives
    least = _LEAST_IN_A_BIN / (sum(trace.cases) if trace.cases else total)
    bins = int(np.clip(1 / least, 2, _CALIBRATION_BINS))
    # Where positives are rare, the decisions are all made inside the top bin, so it is split.
    top = 1 / bins / 2.0 ** np.arange(1, 8)
    top = top[top >= max(least, observed.positives / total / 2)]
    depths = np.append(top, np.arange(1, bins) / bins)
    said, positives, negatives = curves.reliability(observed, depths)
    weight = positives + negatives
    share = positives / weight
    if trace.cases is None:
        return Curve(said, share, *np.full((2, len(said)), np.nan)), weight
    # With weights, a bin is worth the number of equal cases that would give the same variance.
    units = observed.positives / trace.cases[0], observed.negatives / trace.cases[1]
    cases = weight / ((1 - share) * units[0] + share * units[1])
    return Curve(said, share, *wilson(share, cases)), weight
