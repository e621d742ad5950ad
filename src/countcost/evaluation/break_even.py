"""When the answer would change: who is cheapest at each cost ratio, and at each prevalence."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from countcost.core.costs import constant_matrix, is_constant
from countcost.evaluation.findings import BreakEven, ModelResult, Ranges, Stretch
from countcost.metrics.hull import upper_hull
from countcost.policy.threshold import stakes

# A choice's false alarms and its misses, each as a share of its class.
_Point = tuple[float, float]
_DIGITS = 13
# A corner no sharper than this is rounding, and would give a range of no width.
_TOLERANCE = 1e-9


def break_even(models: Mapping[str, ModelResult]) -> BreakEven | None:
    """Exact ranges on these cases, each score at its best threshold unless that was fixed.

    They need two classes, two actions, nothing capped or forced, and constant costs by which
    mistakes lose.
    """
    first = next(iter(models.values()))
    rule = first._workings.rule
    if rule.positive is None or rule.flagging is None or rule.capacities or rule.forced:
        return None
    if not is_constant(rule.costs):
        return None
    gain, loss = stakes(constant_matrix(rule.costs), rule.positive, rule.flagging)
    totals = (first.adjusted_confusion or first.confusion).counts.sum(axis=1)
    positives, negatives = float(totals[rule.positive]), float(totals[1 - rule.positive])
    if min(gain, loss, positives, negatives) <= 0:
        return None

    owners: dict[_Point, list[str]] = {}
    for name, model in models.items():
        for fpr, recall in _choices(model, rule.positive, rule.flagging):
            point = (round(fpr, _DIGITS), round(1 - recall, _DIGITS))
            owners.setdefault(point, []).append(name)
    actions = rule.costs.actions
    constants = {(0.0, 1.0): actions[1 - rule.flagging], (1.0, 0.0): actions[rule.flagging]}
    hull = _frontier(sorted({*owners, *constants}))

    # Neighbours on the hull cost the same where the odds-weighted cost ratio equals their slope.
    slopes = [(b[0] - a[0]) / (a[1] - b[1]) for a, b in pairwise(hull)]
    stretches: list[Stretch] = []
    for point, (low, high) in zip(hull, pairwise([0.0, *slopes, math.inf]), strict=True):
        action = constants.get(point)
        stretch = Stretch(low, high, () if action else tuple(dict.fromkeys(owners[point])), action)
        if stretches and (stretches[-1].models, stretches[-1].action) == (stretch.models, action):
            stretch = replace(stretch, low=stretches.pop().low)
        stretches.append(stretch)

    ratio, odds = gain / loss, positives / negatives
    return BreakEven(
        cost_ratio=_ranges(stretches, ratio * odds, lambda slope: slope / odds, ratio),
        prevalence=_ranges(
            stretches,
            ratio * odds,
            lambda slope: 1.0 if math.isinf(slope) else slope / (slope + ratio),
            positives / (positives + negatives),
        ),
        is_exact=not any(model.error_bounds for model in models.values()),
    )


def _choices(model: ModelResult, positive: int, flagging: int) -> list[tuple[float, float]]:
    """The false positive rate and the recall of each threshold that might be best.

    Each is a share of its own total. Another sum of the same weights may differ by rounding, which
    would leave a few misses to a threshold that has none.
    """
    workings = model._workings
    if workings.ranking is not None and workings.hull_applies:
        fpr, recall = workings.ranking.roc_hull()
        return list(zip(fpr.tolist(), recall.tolist(), strict=True))
    flagged = model._charged.counts[:, flagging] / model._charged.counts.sum(axis=1)
    return [(float(flagged[1 - positive]), float(flagged[positive]))]


def _frontier(points: list[_Point]) -> list[_Point]:
    """Of points in rising order, those that are cheapest over some range of positive ratios."""
    alarms, misses = np.array(points).T
    # More false alarms are worth having only for fewer misses.
    useful = np.flatnonzero(np.append(True, misses[1:] < np.minimum.accumulate(misses)[:-1]))
    return [points[i] for i in useful[upper_hull(alarms[useful], -misses[useful], _TOLERANCE)]]


def _ranges(
    stretches: list[Stretch], slope: float, convert: Callable[[float], float], given: float
) -> Ranges:
    here = next(stretch for stretch in stretches if slope <= stretch.high)
    return Ranges(
        given,
        switch_below=convert(here.low) if here.low > 0 else None,
        switch_above=convert(here.high) if here.high < math.inf else None,
        ranges=tuple(replace(s, low=convert(s.low), high=convert(s.high)) for s in stretches),
    )
