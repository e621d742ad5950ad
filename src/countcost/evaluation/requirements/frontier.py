"""What a policy would cost under other bounds."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import cached_property

import numpy as np

from countcost.core.types import Floats
from countcost.evaluation.requirements.holding import Holder
from countcost.policy.requirement import Requirement

_BOUNDS = 14


class Frontier:
    """One requirement's bound is moved, and the `others` stay.

    Each bound takes a search of its own, so none is made until a chart asks for the `points`.
    """

    def __init__(self, holder: Holder, one: Requirement, others: Sequence[Requirement]) -> None:
        self._question = holder, one, others

    @cached_property
    def points(self) -> tuple[Floats, Floats]:
        """Rising bounds that can be met, and the cost per case of the file under each."""
        holder, one, others = self._question
        points = []
        for bound in sorted(_bounds(holder, one, others), reverse=not one.at_least):
            if (rule := holder.hold([*others, replace(one, bound=bound)])) is not None:
                points.append((bound, holder.cost(holder.actions(rule), holder.sample)))
            elif one.sign * bound < one.sign * one.bound:
                break
        bounds, costs = np.reshape(sorted(points), (-1, 2)).T
        return bounds, costs / holder.sample.total_weight.sum()

    def __getstate__(self) -> dict[str, tuple[Floats, Floats]]:
        """A pickle holds the points, and none of the rows."""
        return {"points": self.points}


def frontiers(holder: Holder, wanted: Sequence[tuple[Requirement, bool]]) -> list[Frontier]:
    """One for each requirement, given whether each is met."""
    # The rows may be views of the caller's arrays, which may have changed by the time of a chart.
    holder = deepcopy(replace(holder))
    return [
        Frontier(holder, one, [other for other, is_met in wanted if is_met and other is not one])
        for one, _ in wanted
    ]


def _bounds(holder: Holder, one: Requirement, others: Sequence[Requirement]) -> list[float]:
    """From well before the requirement binds to well after."""
    free = holder.actions(holder.hold(others) or holder.rule)
    start = holder.judge([*others, one]).evidence(len(others), free)
    start_at = np.nan_to_num(start.low if one.at_least else start.high, nan=one.bound)
    reach = max(abs(start_at - one.bound), 0.1 * (abs(one.bound) if one.amount else 1))
    low, high = min(start_at, one.bound) - reach / 2, max(start_at, one.bound) + reach / 2
    low, high = (low, high) if one.amount else (max(low, 0.0), min(high, 1.0))
    return [float(bound) for bound in np.union1d(np.linspace(low, high, _BOUNDS), one.bound)]
