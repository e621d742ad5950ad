"""What a policy's file keeps of its cases so that it can be monitored. It holds no rows."""

from typing import Any

import numpy as np

from countcost.core.costs import constant_matrix, is_constant
from countcost.core.types import Floats
from countcost.evaluation.monitoring.promise import is_calibrated
from countcost.metrics.ranking import Ranking
from countcost.metrics.sorted_scores import points_at, sample_points
from countcost.policy.calibration import Calibrator
from countcost.policy.counts import ScoreCounts
from countcost.policy.rules import DecisionRule, ThresholdRule
from countcost.policy.stored_parts import PARTS


def remembered(
    rule: DecisionRule, ranking: Ranking | None, worth: Floats, counts: Floats, costs: Floats | None
) -> dict[str, Any]:
    """`counts` and `costs` are totals by class and action, at the class mix in deployment.

    `worth` is how many unweighted cases each class is worth.
    """
    weights = counts.sum(axis=1)
    shares, is_seen = weights / weights.sum(), weights > 0
    by_class = None if costs is None else costs.sum(axis=1) / np.where(is_seen, weights, 1)
    return {
        "effective_cases": float(1 / (shares[is_seen] ** 2 / worth[is_seen]).sum()),
        "cells": (counts / counts.sum()).tolist(),
        "class_costs": None if by_class is None else by_class.tolist(),
        "calibration": None if ranking is None else kept_calibration(rule, ranking, worth),
        "corrections": None,
        "per": None,
    }


def of_threshold(rule: ThresholdRule, ranking: Ranking, worth: Floats) -> dict[str, Any]:
    """The same from the scores alone, which do not say what each class cost if costs vary."""
    assert rule.positive is not None and rule.flagging is not None
    flagged = points_at(ranking, np.array([rule.threshold]))
    tp, fp = flagged.tp[0], flagged.fp[0]
    counts = np.maximum([[tp, ranking.positives - tp], [fp, ranking.negatives - fp]], 0.0)
    counts = counts[:: -1 if rule.positive else 1, :: -1 if rule.flagging else 1]
    costs = counts * constant_matrix(rule.costs) if is_constant(rule.costs) else None
    return remembered(rule, ranking, worth, counts, costs)


def kept_calibration(rule: DecisionRule, ranking: Ranking, worth: Floats) -> Any:
    """What a score meant, for a rule that does not need to know, such as a threshold."""
    if is_calibrated(rule) or not (ranking.positives and ranking.negatives):
        return None
    points, own = sample_points(ranking), worth[rule.positive or 0]
    positives, negatives, scores = np.diff(points.tp), np.diff(points.fp), points.thresholds[1:]
    units = (ranking.positives / own, ranking.negatives / (worth.sum() - own))
    cases = positives / units[0] + negatives / units[1]
    counts = ScoreCounts(scores, scores, cases, positives, negatives, units).occupied()
    return PARTS["calibration"].write([Calibrator(counts).fit(counts)])
