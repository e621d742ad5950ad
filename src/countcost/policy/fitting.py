"""From a context to its decision rule: by the costs alone, or fitted to counts by score."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from countcost.core.errors import InputError, listing, quote
from countcost.core.types import Bools
from countcost.policy.adjusted_rules import AdjustedRule, simplest
from countcost.policy.calibration import Calibrator
from countcost.policy.counts import ScoreCounts
from countcost.policy.covariates import covariates, curves_and_effects
from countcost.policy.rules import (
    Context,
    DecisionRule,
    ExpectedCostRule,
    LabelRule,
    ScoreRule,
    ThresholdRule,
)
from countcost.policy.sample import CaseSample
from countcost.policy.scaling import MOST_CLASSES, scalings
from countcost.policy.threshold import implied_threshold, tuned_threshold
from countcost.policy.trust import trusted_calibrations, trusted_thresholds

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
    return ThresholdRule.within(context, "threshold", cut=context.model.shown(float(threshold)))


def trusting(context: Context) -> ScoreRule:
    """The method `bayes`: least expected cost, taking the scores as probabilities."""
    at_stake = context.stakes
    if at_stake is None or (threshold := implied_threshold(*at_stake)) is None:
        return ExpectedCostRule.within(context, "bayes")
    return ThresholdRule.within(context, "bayes", cut=threshold)


def tuned(context: Context, samples: Sequence[Sample]) -> list[ScoreRule]:
    """The method `tuned`, fitted to each sample in turn.

    The first sample is the whole file, and the others are parts of it, over the same bins.
    """
    at_stake = context.stakes
    if at_stake is None:
        return list(calibrated(context, samples))
    counts = [sample[0].occupied() for sample in samples]
    alone = [tuned_threshold(one, *at_stake) for one in counts]
    cuts = trusted_thresholds(alone, implied_threshold(*at_stake), counts)
    return [ThresholdRule.within(context, "tuned", cut=cut) for cut in cuts]


def calibrated(context: Context, samples: Sequence[Sample]) -> list[ExpectedCostRule]:
    """Least expected cost, calibrated on each sample in turn, one class against the rest."""
    by_class = list(zip(*samples, strict=True))
    curves = [curve for own in by_class for curve in Calibrator(own[0]).fit_each(own)]
    curves = trusted_calibrations(curves, [counts for own in by_class for counts in own])
    each = (tuple(curves[j :: len(samples)]) for j in range(len(samples)))
    return [ExpectedCostRule.within(context, "tuned", calibration=own) for own in each]


def is_scaled(context: Context) -> bool:
    """Whether a model's probabilities are scaled together before each is calibrated."""
    return 3 <= len(context.model.columns) <= MOST_CLASSES


def adjusted(
    context: Context,
    sample: CaseSample,
    fits: Sequence[Bools],
    plain: Callable[[], Sequence[ScoreRule]],
) -> list[ScoreRule]:
    """The method `tuned`, with any scaling and shifts, fitted to each set of rows in turn.

    The first set is the whole sample. `plain` gives the rules that counts alone lead to, which
    stand where there is nothing to add to them.
    """
    rules = shifted(context, sample, fits)
    if not rules:
        return list(plain())

    def alone(j: int) -> ScoreRule:
        return simplest(rules[j]) if rules[j].scaling or rules[j].shifts else plain()[j]

    # Folds are merged row by row, or share a queue, and either way must be of one kind.
    if (context.stakes is None or context.capacity) and any(
        r.shifts or r.scaling for r in rules[1:]
    ):
        return [alone(0), *rules[1:]]
    return [alone(j) for j in range(len(rules))]


def shifted(context: Context, sample: CaseSample, fits: Sequence[Bools]) -> list[AdjustedRule]:
    """A rule for each set of rows, over shared knots. None at all if nothing can scale or shift."""
    columns = covariates(sample)
    scales = is_scaled(context) and all(s.min() >= 0 and s.max() <= 1 for s in sample.scores)
    if not (columns or scales):
        return []
    scaled = list(scalings(sample, fits)) if scales else [None] * len(fits)
    scores = [one.scaled(sample.scores) if one else sample.scores for one in scaled]
    classes = [context.positive or 0] if context.model.has_one_score else range(len(scores[0]))
    by_class = [
        curves_and_effects(sample, k, own, fits, columns)
        for k, own in zip(classes, zip(*scores, strict=True), strict=True)
    ]
    rules = []
    for scaling, *found in zip(scaled, *by_class, strict=True):
        curves, effects = zip(*found, strict=True)
        by_column = zip(columns, zip(*effects, strict=True), strict=True)
        shifts = tuple(column.shift(own) for column, own in by_column if np.any(own))
        rules.append(
            AdjustedRule.within(
                context, "tuned", calibration=curves, scaling=scaling, shifts=shifts
            )
        )
    return rules
