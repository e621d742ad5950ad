"""The cost of each period from its scores alone, under two assumptions.

Under covariate shift the mix of cases moves, but a score means what it did, so the calibrated
probabilities hold. Under label shift the class shares move, but each class's scores are spread as
they were. The shares are then found by EM (Saerens, Latinne and Decaestecker), and each
probability is multiplied by its class's new share over its old one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from countcost.core.logistic import logit
from countcost.core.ops import Ops
from countcost.core.sums import normalised, total_by
from countcost.core.types import Column, Floats, Ints
from countcost.evaluation.monitoring.promise import Beliefs
from countcost.policy.allocation import RowWise
from countcost.policy.least_cost import cheapest
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows

MOST_CLASSES = 30
# Cases are pooled whose likeliest class is the same, and whose log-odds on it differ by less than
# this step. Beyond the reach, they are all alike.
_STEP, _REACH = 0.25, 10.0
_SLOTS = int(2 * _REACH / _STEP) + 1
_ROUNDS, _SETTLED = 5_000, 1e-7
# With three classes or more, a pool hides how its other classes differ, and EM on pools overshoots.
# So the rows are pooled again at the new shares, going this part of the way, until the costs move
# by less than this part of themselves. The fixed point is that of EM on the rows.
_STRIDE, _STILL, _MOST_PASSES = 0.7, 0.003, 8


class Estimates(NamedTuple):
    """Each period's mean cost under each assumption.

    `least_shares` holds each class's share of each period, by whichever expects less of it.
    """

    covariate_shift: Floats
    label_shift: Floats | None
    least_shares: Floats


@dataclass(frozen=True)
class _Pools:
    """Each pool's period, and by class its expected weight and its expected cost."""

    periods: int
    period: Ints
    weights: Floats
    costs: Floats

    def mean(self, values: Floats) -> Floats:
        """By period and class, for each unit of weight. It is 0 for a period with none."""
        sums = np.column_stack([total_by(self.period, x, self.periods) for x in values.T])
        totals = total_by(self.period, self.weights.sum(axis=1), self.periods)
        return sums / np.where(totals > 0, totals, 1.0)[:, None]


def without_outcomes(
    engine: Engine, actions: RowWise, beliefs: Beliefs, prior: Floats | None, periods: int
) -> Estimates:
    """One pass for two classes. `prior` holds the class shares that the beliefs are right at."""
    pools = _pooled(engine, actions, beliefs, periods)
    first, believed = pools.mean(pools.costs).sum(axis=1), pools.mean(pools.weights)
    if prior is None:
        return Estimates(first, None, believed)
    at, second = np.tile(prior, (periods, 1)), first
    for passes in range(1, _MOST_PASSES + 1):
        factors, before = _factors(pools, at), second
        shares, parts = (pools.mean(x * factors) for x in (pools.weights, pools.costs))
        second = parts.sum(axis=1)
        is_still = (np.abs(second - before) <= _STILL * np.abs(parts).sum(axis=1)).all()
        if len(prior) == 2 or (is_still and passes > 1) or passes == _MOST_PASSES:
            break
        at = np.where(prior > 0, _STRIDE * shares + (1 - _STRIDE) * pools.mean(pools.weights), 0)
        pools = _pooled(engine, actions, _moved(beliefs, _ratios(at, prior)), periods)
    return Estimates(first, second, np.minimum(believed, shares))


def pool_of(chances: Sequence[Column], ops: Ops) -> Column:
    """The pool of like cases that each row falls in, by its classes' probabilities."""
    likeliest, least = cheapest([-chance for chance in chances], range(len(chances)), ops)
    slot = ops.floor((ops.clip(logit(-least, ops), -_REACH, _REACH) + _REACH) / _STEP + 0.3)
    return likeliest * _SLOTS + slot


def _pooled(engine: Engine, actions: RowWise, beliefs: Beliefs, periods: int) -> _Pools:
    def ask(rows: Rows) -> Query:
        ops, action = rows.ops, rows.ops.keep(actions(rows))
        chances = [ops.keep(chance) for chance in beliefs(rows, action)]

        def sums() -> Iterator[Column]:
            for chance, costs in zip(chances, rows.costs, strict=True):
                yield (weight := ops.keep(rows.total_weight * chance))
                yield weight * ops.pick(action, costs)

        return Query([rows.role("time"), pool_of(chances, ops), action], sums())

    found = engine.totals(ask)
    period = np.asarray(found.keys[0], dtype=np.intp)
    weights, costs = np.column_stack(found.sums[::2]), np.column_stack(found.sums[1::2])
    used = weights.sum(axis=1) > 0
    return _Pools(periods, period[used], weights[used], costs[used])


def _moved(beliefs: Beliefs, ratios: Floats) -> Beliefs:
    """Beliefs with each class's probability multiplied by its ratio in the row's period."""

    def moved(rows: Rows, action: Column) -> list[Column]:
        pairs = zip(beliefs(rows, action), np.maximum(ratios.T, 1e-9).tolist(), strict=True)
        ops, time = rows.ops, rows.role("time")
        return normalised((p * ops.pick(time, each) for p, each in pairs), ops)

    return moved


def _ratios(new: Floats, old: Floats) -> Floats:
    """A class that was never seen keeps its probability."""
    return np.where(old > 0, new / np.where(old > 0, old, 1.0), 1.0)


def _factors(pools: _Pools, old: Floats) -> Floats:
    """What each pool's probabilities are multiplied by, at its period's likeliest class shares.

    `old` holds each period's shares at which the pools' probabilities are right.
    """
    period, weights = pools.period, pools.weights
    sizes = weights.sum(axis=1, keepdims=True)
    is_first = np.diff(period, prepend=-1) > 0
    starts, place = is_first.nonzero()[0], is_first.cumsum() - 1
    shares = old = old[period[starts]]
    totals = np.add.reduceat(sizes, starts)
    for _ in range(_ROUNDS):
        ratios = _ratios(shares, old)[place]
        factors = ratios * sizes / np.maximum((ratios * weights).sum(axis=1, keepdims=True), 1e-300)
        before, shares = shares, np.add.reduceat(weights * factors, starts) / totals
        if np.abs(shares - before).max() < _SETTLED:
            break
    return np.asarray(factors)
