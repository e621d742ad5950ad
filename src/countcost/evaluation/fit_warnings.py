"""What fitting a policy can show: risk that turns back along the score, and idle columns."""

from collections.abc import Sequence

import numpy as np

from countcost.core.errors import Notice, quote
from countcost.core.types import Floats
from countcost.core.wording import percent
from countcost.policy.counts import ScoreCounts, band_starts
from countcost.policy.covariates import LEAST_SEGMENT
from countcost.policy.rules import DecisionRule

_BANDS = 14
# A turn must gain this much deviance, and this share of all that the score explains.
_CLEAR, _MATERIAL = 18.0, 0.03


def not_monotone(rule: DecisionRule, counts: ScoreCounts) -> list[Notice]:
    """A likelihood-ratio test of a U or a hump against the best curve that goes only one way."""
    counts = counts.occupied()
    starts = band_starts(counts.ranks, _BANDS)
    if len(starts) < 3:
        return []
    positives, negatives = (np.add.reduceat(side, starts)[::-1] for side in counts.evidence)
    trials = positives + negatives

    def deviance(risk: Floats) -> float:
        risk = np.clip(risk, 1e-15, 1 - 1e-15)
        return float(-2 * (positives @ np.log(risk) + negatives @ np.log1p(-risk)))

    def turning(at: int, way: int) -> Floats:
        before = _rising(-way * positives[:at], trials[:at])
        return way * np.append(-before, _rising(way * positives[at:], trials[at:]))

    one_way = min(deviance(turning(0, way)) for way in (1, -1))
    # No curve fits better than each band's own share.
    if one_way - deviance(positives / trials) < _CLEAR:
        return []
    turns = [(at, way) for at in range(1, len(trials)) for way in (1, -1)]
    at, way = min(turns, key=lambda turn: round(deviance(turning(*turn)), 6))
    risk = turning(at, way)
    explained = deviance(np.full(len(trials), positives.sum() / trials.sum())) - deviance(risk)
    if one_way - deviance(risk) < max(_CLEAR, _MATERIAL * explained):
        return []
    # Single bands in the tails are too noisy to quote, so quote the two arms and the turn.
    turn = np.flatnonzero(way * risk <= (way * risk).min() + 0.1 * np.ptp(risk))
    edges = [0, max(turn[0], 1), min(turn[-1] + 1, len(trials) - 1)]
    hits, misses = (np.add.reduceat(side, edges) for side in (positives, negatives))
    hits, misses = hits * counts.units[0], misses * counts.units[1]
    shares = [percent(round(share, 3)) for share in (hits / (hits + misses)).tolist()]
    low, middle, high = shares[:: -1 if rule.model.negated else 1]
    label = rule.costs.classes[rule.positive or 0]
    message = (
        f"Risk is not monotone in {quote(rule.model.name)}: it is "
        f"{'U-shaped' if way > 0 else 'hump-shaped'}. The share of {quote(label)} is {low} at low "
        f"scores, {middle} in between and {high} at high ones. A policy takes the score to point "
        "one way, so it gets one end wrong. Look for a code such as 0 for 'no score', or refit "
        "the model."
    )
    return [Notice("risk_not_monotone", message)]


def _rising(sums: Floats, weights: Floats) -> Floats:
    """Isotonic regression of the means, by pooling adjacent violators."""
    pools: list[tuple[float, float, int]] = []
    for pool in zip(sums.tolist(), weights.tolist(), [1] * len(sums), strict=True):
        while pools and pools[-1][0] / pools[-1][1] > pool[0] / pool[1]:
            last = pools.pop()
            pool = (last[0] + pool[0], last[1] + pool[1], last[2] + pool[2])
        pools.append(pool)
    return np.array([total / weight for total, weight, size in pools for _ in range(size)])


def not_adjusted(rule: DecisionRule, asked: Sequence[str]) -> list[Notice]:
    """The columns of --adjust-for to which the evidence gave no weight."""
    return [
        Notice(
            "not_adjusted",
            f"These cases do not show that {quote(column)} says anything of the class beyond what "
            f"{quote(rule.model.name)} does, so its policy does not use that column. Leave it out "
            f"of --adjust-for, or give more cases; a segment needs at least {LEAST_SEGMENT}.",
        )
        for column in asked
        if column not in (*rule.number_columns, *rule.text_columns)
    ]
