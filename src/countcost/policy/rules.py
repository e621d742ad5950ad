"""The rules: each completes a bare plan, from the costs alone or from counts by score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from countcost.core.costs import constant_matrix, is_constant
from countcost.policy.calibration import Calibrator
from countcost.policy.counts import ScoreCounts
from countcost.policy.plan import Plan
from countcost.policy.threshold import implied_threshold, stakes, tuned_threshold


def trusting(plan: Plan) -> Plan:
    """The `bayes` rule: least expected cost, taking the scores as probabilities."""
    at_stake = _stakes(plan)
    threshold = implied_threshold(*at_stake) if at_stake else None
    return replace(plan, rule="bayes", threshold=threshold, calibration=None)


def tuned(plan: Plan, samples: Sequence[Sequence[ScoreCounts]]) -> list[Plan]:
    """The `tuned` rule, fitted to each sample in turn.

    A sample holds one summary for each of the model's columns. The first is the whole file, and
    the others are parts of it, over the same bins.
    """
    plan = replace(plan, rule="tuned")
    at_stake = _stakes(plan)
    if at_stake is None:
        return calibrated(plan, samples)
    return [replace(plan, threshold=tuned_threshold(sample[0], *at_stake)) for sample in samples]


def calibrated(plan: Plan, samples: Sequence[Sequence[ScoreCounts]]) -> list[Plan]:
    """The plan with a calibration fitted to each sample in turn, one class against the rest."""
    calibrators = [Calibrator(counts) for counts in samples[0]]
    return [
        replace(plan, calibration=tuple(map(Calibrator.fit, calibrators, sample)))
        for sample in samples
    ]


def _stakes(plan: Plan) -> tuple[float, float] | None:
    """The gain and loss of flagging, where one threshold can be the whole policy."""
    if plan.positive is None or plan.flagging is None:
        return None
    if not plan.model.has_one_score or not is_constant(plan.costs):
        return None
    matrix = constant_matrix(plan.costs) * np.reshape(plan.factors or 1.0, (-1, 1))
    gain, loss = stakes(matrix, plan.positive, plan.flagging)
    # A threshold fills a capacity from the highest score down, and here those cases gain least.
    return None if plan.capacity and gain + loss < 0 else (gain, loss)
