"""From a context to its decision rule: by the costs alone, or fitted to counts by score."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from countcost.core.costs import constant_matrix, is_constant
from countcost.core.errors import InputError, listing, quote
from countcost.policy.calibration import Calibrator
from countcost.policy.counts import ScoreCounts
from countcost.policy.rules import (
    Context,
    DecisionRule,
    ExpectedCostRule,
    LabelRule,
    ScoreRule,
    ThresholdRule,
)
from countcost.policy.threshold import implied_threshold, stakes, tuned_threshold

# One summary for each of a model's columns.
Sample = Sequence[ScoreCounts]


def fixed(
    context: Context, saved: DecisionRule | None, threshold: float | None, method: str | None
) -> DecisionRule | None:
    """The rule that the options ask for, if it needs nothing from the actual classes."""
    if saved is not None:
        return replace(saved, model=context.model)
    if context.model.kind == "predicted":
        return LabelRule.within(context, "predicted", class_weights=None)
    if threshold is None:
        return trusting(context) if method == "bayes" else None
    if context.flagging is None or not context.model.has_one_score:
        raise InputError(
            f"A threshold needs two classes, a positive one, and two actions. For "
            f"{quote(context.model.name)} the classes are {listing(context.costs.classes)} and the "
            f"actions {listing(context.costs.actions)}. Name --positive, or leave out --threshold."
        )
    return ThresholdRule.within(context, "threshold", cut=float(threshold))


def trusting(context: Context) -> ScoreRule:
    """The method `bayes`: least expected cost, taking the scores as probabilities."""
    at_stake = _stakes(context)
    if at_stake is None or (threshold := implied_threshold(*at_stake)) is None:
        return ExpectedCostRule.within(context, "bayes")
    return ThresholdRule.within(context, "bayes", cut=threshold)


def tuned(context: Context, samples: Sequence[Sample]) -> list[ScoreRule]:
    """The method `tuned`, fitted to each sample in turn.

    The first sample is the whole file, and the others are parts of it, over the same bins.
    """
    at_stake = _stakes(context)
    if at_stake is None:
        return list(calibrated(context, samples))
    cuts = (tuned_threshold(sample[0], *at_stake) for sample in samples)
    return [ThresholdRule.within(context, "tuned", cut=cut) for cut in cuts]


def calibrated(context: Context, samples: Sequence[Sample]) -> list[ExpectedCostRule]:
    """Least expected cost, calibrated on each sample in turn, one class against the rest."""
    calibrators = [Calibrator(counts) for counts in samples[0]]
    each = (tuple(map(Calibrator.fit, calibrators, sample)) for sample in samples)
    return [ExpectedCostRule.within(context, "tuned", calibration=curves) for curves in each]


def _stakes(context: Context) -> tuple[float, float] | None:
    """The gain and loss of flagging, where one threshold can be the whole policy."""
    if context.positive is None or context.flagging is None:
        return None
    if not context.model.has_one_score or not is_constant(context.costs):
        return None
    matrix = constant_matrix(context.costs) * np.reshape(context.class_weights or 1.0, (-1, 1))
    gain, loss = stakes(matrix, context.positive, context.flagging)
    # A threshold fills a capacity from the highest score down, and here those cases gain least.
    return None if context.capacity and gain + loss < 0 else (gain, loss)
