"""The cost of each period from its scores alone, under two assumptions.

Under covariate shift the mix of cases moves, but a score means what it did, so the calibrated
probabilities hold. Under label shift the class shares move, but each class's scores are spread as
they were. The shares are then found by EM (Saerens, Latinne and Decaestecker), and each
probability is multiplied by its class's new share over its old one.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from countcost.core.types import Column, Floats, Ints
from countcost.evaluation.monitoring.moments import by_period
from countcost.evaluation.monitoring.promise import Beliefs
from countcost.policy.allocation import RowWise
from countcost.policy.calibration import logit
from countcost.policy.least_cost import cheapest
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows

MOST_CLASSES = 30
# Cases are pooled whose likeliest class is the same, and whose log-odds on it differ by less than
# this step. Beyond the reach, they are all alike.
_STEP, _REACH = 0.25, 10.0
_SLOTS = int(2 * _REACH / _STEP) + 1
_ROUNDS, _SETTLED = 5_000, 1e-7


class Estimates(NamedTuple):
    """Each period's mean cost under each assumption.

    `least_shares` holds each class's share of each period, by whichever expects less of it.
    """

    covariate_shift: Floats
    label_shift: Floats | None
    least_shares: Floats


def without_outcomes(
    engine: Engine, actions: RowWise, beliefs: Beliefs, prior: Floats | None, periods: int
) -> Estimates:
    """One pass. `prior` holds the class shares that the beliefs were calibrated at."""

    def ask(rows: Rows) -> Query:
        ops, action = rows.ops, rows.ops.keep(actions(rows))
        chances = [ops.keep(chance) for chance in beliefs(rows, action)]
        likeliest, least = cheapest([-chance for chance in chances], range(len(chances)), ops)
        slot = ops.floor((ops.clip(logit(-least, ops), -_REACH, _REACH) + _REACH) / _STEP + 0.3)

        def sums() -> Iterator[Column]:
            for chance, costs in zip(chances, rows.costs, strict=True):
                yield (weight := ops.keep(rows.total_weight * chance))
                yield weight * ops.pick(action, costs)

        return Query([rows.role("time"), likeliest * _SLOTS + slot, action], sums())

    found = engine.totals(ask)
    period = np.asarray(found.keys[0], dtype=np.intp)
    weights, costs = np.column_stack(found.sums[::2]), np.column_stack(found.sums[1::2])
    used = weights.sum(axis=1) > 0
    period, weights, costs = period[used], weights[used], costs[used]
    totals = by_period(period, weights.sum(axis=1), periods)

    def mean(values: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return by_period(period, values.sum(axis=1), periods) / totals

    def shares(values: Floats) -> Floats:
        return np.column_stack([mean(column[:, None]) for column in values.T])

    if prior is None:
        return Estimates(mean(costs), None, shares(weights))
    factors = _factors(period, weights, prior, totals)
    least = np.minimum(shares(weights), shares(weights * factors))
    return Estimates(mean(costs), mean(costs * factors), least)


def _factors(period: Ints, weights: Floats, prior: Floats, totals: Floats) -> Floats:
    """What each pool's probabilities are multiplied by, at its period's likeliest class shares."""
    sizes = weights.sum(axis=1, keepdims=True)
    # A class that was never seen keeps its probability.
    old, is_seen = np.where(prior > 0, prior, 1.0), prior > 0
    starts = np.flatnonzero(np.diff(period, prepend=-1))
    place = np.cumsum(np.diff(period, prepend=-1) > 0) - 1
    shares = np.tile(prior, (len(starts), 1))
    for _ in range(_ROUNDS):
        ratios = np.where(is_seen, shares / old, 1.0)[place]
        factors = ratios * sizes / np.maximum((ratios * weights).sum(axis=1, keepdims=True), 1e-300)
        before = shares
        shares = np.add.reduceat(weights * factors, starts) / totals[period[starts], None]
        if np.abs(shares - before).max() < _SETTLED:
            break
    return np.asarray(factors)
