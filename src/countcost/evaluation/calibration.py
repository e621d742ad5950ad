"""How well probabilities of two classes are calibrated, with intervals, from one pass."""

import math
from dataclasses import replace

import numpy as np

from countcost.core.logistic import CERTAIN, logit
from countcost.core.types import Floats
from countcost.evaluation.findings import Interval
from countcost.evaluation.intervals import TAIL, critical_value
from countcost.metrics.calibration import Forecasts, log_odds
from countcost.metrics.registry import calibration_metrics
from countcost.policy.cases import Model
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# Each bin of log odds stands at its mean, so the error is of the order of its width squared.
_WIDEST, _NARROWEST, _LEAST_BINS = 1 / 512, 1e-7, 4_096
# A slope needs this many bins to a standard deviation, and to a unit of fitted log odds.
_RESOLUTION = 20


def calibration(
    problem: Problem, model: Model, brier: float, sure: bool
) -> tuple[dict[str, float], dict[str, Interval]]:
    """The calibration metrics, and intervals for them and for the Brier score.

    Like that score, they are for the probabilities as they stand, at the prevalence in deployment.
    """
    assert problem.positive is not None
    observed, squares, width = _binned(problem, model)
    factors = problem.class_weights[[1 - problem.positive, problem.positive]]
    forecasts = replace(observed, weights=observed.weights * factors[1 * observed.is_positive])
    metrics = calibration_metrics(forecasts)
    if not _RESOLUTION * width < min(forecasts.spread, 1 / (abs(forecasts.slope) or 1)):
        metrics["calibration_slope"] = math.nan
    if not sure:
        return metrics, {}

    rows, groups, cases, weights = problem.engine.arrays, None, forecasts, observed.weights
    if rows is not None and rows.group is not None:
        weights = np.broadcast_to(rows.total_weight, len(rows.group))
        cases = Forecasts(rows.actual == problem.positive, problem.chance(model, rows), weights)
        groups = int(rows.group.max()) + 1
    is_positive, probabilities = cases.is_positive, cases.probabilities

    def reach(influence: Floats) -> float:
        if problem.is_adjusted:
            # A prevalence that was given is not estimated, so only what varies in a class counts.
            side = 1 * is_positive
            means = np.bincount(side, weights * influence) / np.bincount(side, weights)
            influence = (influence - means[side]) * factors[side]
        if rows is None or groups is None:
            return critical_value(TAIL) * math.sqrt(squares @ influence**2)
        by_group = np.bincount(rows.group, weights * influence)
        return critical_value(TAIL, groups) * math.sqrt(by_group @ by_group * groups / (groups - 1))

    intervals = {}
    for name, influence in forecasts.influences(cases).items():
        value, far = metrics[name], reach(influence)
        if name == "observed_to_expected":
            intervals[name] = (value * math.exp(-far), value * math.exp(far))
        elif math.isfinite(value + far):
            intervals[name] = (value - far, value + far)
    if 0 < brier < 1:
        # On the scale of log odds, which follows the skew and stays between 0 and 1.
        far = reach(((probabilities - is_positive) ** 2 - brier) / problem.total_weight)
        factor = math.exp(min(far / (brier * (1 - brier)), 100))
        intervals["brier"] = (
            brier / (brier + (1 - brier) * factor),
            brier / (brier + (1 - brier) / factor),
        )
    return metrics, intervals


def _binned(problem: Problem, model: Model) -> tuple[Forecasts, Floats, float]:
    """Each class's cases in narrow bins of log odds, their squared weights, and the bins' width.

    Every engine has the same bins, so all give the same figures.
    """
    assert problem.positive is not None
    column = model.columns[problem.positive if len(model.columns) > 1 else 0]
    ends = log_odds(np.clip(problem.ranges[column], 2 * CERTAIN, 1 - 2 * CERTAIN))
    width = float(np.clip((ends[1] - ends[0]) / _LEAST_BINS, _NARROWEST, _WIDEST))
    # No round probability lies on an edge, where engines might round it to different sides.
    start, last = float(ends[0]) - width / math.e, float(ends[1] - ends[0]) / width + 2

    def ask(rows: Rows) -> Query:
        ops, chance = rows.ops, problem.chance(model, rows)
        # Certainties fall beyond both ends, and get bins of their own.
        place = ops.clip((logit(chance, ops, CERTAIN) - start) / width + 1, 0.0, last + 1)
        weight = rows.total_weight
        return Query(
            [ops.floor(place), rows.actual], [weight, weight * chance, weight * rows.weight]
        )

    found = problem.engine.totals(ask)
    kept = found.sums[0] > 0
    weights, sums, squares = (column[kept] for column in found.sums)
    is_positive = np.asarray(found.keys[1])[kept] == problem.positive
    return Forecasts(is_positive, np.clip(sums / weights, 0, 1), weights), squares, width
