"""The action of least expected cost, row by row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import add, getitem
from typing import Any

import numpy as np

from countcost.core.ops import NUMPY, Ops
from countcost.core.types import Column, Floats
from countcost.policy.cases import Cases, Preferences, Priorities

# Costs this close are equal. Rounding, which differs between engines, must not settle a tie.
_TIE = 1e-12
# With more classes than this, a matrix product is worth setting up.
_FEW_CLASSES = 30


@dataclass(frozen=True)
class LeastCost:
    """Chooses by what `costs` says that each action will cost."""

    costs: Callable[[Any], Sequence[Column]]
    flagging: int | None = None

    def actions(self, cases: Cases) -> Column:
        return least_cost_action(self.costs(cases), self.flagging, cases.ops)

    def priorities(self, cases: Cases, capped: int, size: int) -> Priorities:
        """The capped action goes where it saves most, and only where it saves something."""
        otherwise, gain = gain_of(self.costs(cases), capped, size)
        return Priorities(gain > 0, [gain], otherwise)

    def preferences(self, cases: Cases) -> Preferences:
        return Preferences(self.costs(cases), [])


def expected_costs(
    probabilities: Sequence[Column], costs: Sequence[Sequence[Column]], ops: Ops = NUMPY
) -> list[Column]:
    """Each action's expected cost, from each class's probability and a cost per class and action.

    >>> expected_costs([0.5, 0.5], [[0, 10_000], [10, 0]])
    [5.0, 5000.0]
    """
    if ops.has_arrays(*probabilities):
        return _of_arrays(probabilities, costs, ops)
    return [
        ops.keep(sum(p * row[action] for p, row in zip(probabilities, costs, strict=True)))
        for action in range(len(costs[0]))
    ]


def _of_arrays(
    probabilities: Sequence[Column], costs: Sequence[Sequence[Column]], ops: Ops
) -> list[Column]:
    """The same sums, without the terms of costs that are 0."""
    if len(costs) > _FEW_CLASSES and all(set(map(type, row)) <= {int, float} for row in costs):
        product = ops.call(_product, tuple(map(tuple, costs)), *probabilities)
        return [ops.call(getitem, product, action) for action in range(len(costs[0]))]
    found = []
    for column in zip(*costs, strict=True):
        pairs = list(zip(probabilities, column, strict=True))
        kept = [(p, cost) for p, cost in pairs if ops.has_arrays(cost) or cost != 0]
        found.append(reduce(add, (p * cost for p, cost in kept or pairs[:1])))
    return found


def _product(costs: Sequence[Sequence[float]], *probabilities: Floats) -> Floats:
    return np.asarray(np.array(costs, dtype=float).T @ np.array(probabilities))


def least_cost_action(
    costs: Sequence[Column], flagging: int | None = None, ops: Ops = NUMPY
) -> Column:
    """The cheapest action. Of equal ones the first wins, except that a tie flags, as `>=` does."""
    return cheapest(costs, sorted(range(len(costs)), key=lambda a: a != flagging), ops)[0]


def cheapest(
    costs: Sequence[Column], among: Sequence[int], ops: Ops = NUMPY
) -> tuple[Column, Column]:
    """The cheapest of some actions and its cost. Of equal ones, the first in `among` wins."""
    action: Column = among[0]
    least = costs[among[0]]
    for candidate in among[1:]:
        cheaper = costs[candidate] < least - _TIE * ops.abs(least)
        action = ops.keep(ops.where(cheaper, candidate, action))
        least = ops.keep(ops.minimum(costs[candidate], least))
    return action, least


def gain_of(costs: Sequence[Column], capped: int, size: int) -> tuple[Column, Floats]:
    """Each case's best other action, and what the capped action saves against it."""
    otherwise, (gain,) = gains_of(costs, [capped], size)
    return otherwise, gain


def gains_of(costs: Sequence[Column], capped: Sequence[int], size: int) -> tuple[Column, Floats]:
    """Each case's best action that has no cap, and what each capped one saves against it."""
    otherwise, least = cheapest(costs, [a for a in range(len(costs)) if a not in capped])
    gains = np.array([np.broadcast_to(least - costs[action], size) for action in capped])
    return otherwise, np.where(abs(gains) > _TIE * abs(least), gains, 0.0)
