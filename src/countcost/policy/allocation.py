"""Allocation: from what a rule or a baseline would choose, to what the cases really get.

Whatever depends on whether an action is capped goes through here.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from countcost.core.errors import Notice, quote
from countcost.core.types import Column, Floats
from countcost.core.wording import about
from countcost.policy.capacity import Capacity, CapacityUse
from countcost.policy.cases import Chooser
from countcost.policy.least_cost import gain_of
from countcost.policy.queue import Queue, Served
from countcost.policy.rules import DecisionRule
from countcost.policy.threshold import midway

# Where the classes weigh differently, a period needs capacity for this many of the heavier cases.
_LEAST_CAPACITY = 10

# Rows are `problem.rows.Rows`, which are `Cases` that also know their place and their own costs.
RowWise = Callable[[Any], Column]


@dataclass(frozen=True, eq=False)
class Assignment:
    """Gives rows their actions.

    `instead` holds, for a capped action, each row's probability of getting it in place of
    `actions`. `shadow_prices` holds what one more place would save: a case that takes a place
    displaces another, which is part of its influence on the total.
    """

    actions: RowWise
    instead: Mapping[int, RowWise] = field(default_factory=dict)
    shadow_prices: Mapping[int, float] = field(default_factory=dict)


class Allocated(NamedTuple):
    """What really happens to these rows, and what happens on average over their orders."""

    in_sample: Assignment
    randomised: Assignment
    uses: tuple[CapacityUse, ...] = ()
    # How many cases each forced action took, and what `freeze` needs.
    forced: tuple[float, ...] = ()
    frozen: Mapping[str, Any] | None = None


class Constant(NamedTuple):
    """One action for every case. With `fills`, a capped one is handed out at random as well."""

    action: int
    assignment: Assignment
    fills: bool = False


class Allocation:
    """No action is capped, so every case gets what was chosen for it, on any engine."""

    capped: tuple[int, ...] = ()

    def actions(self, chooser: Chooser) -> RowWise:
        """What each row really gets."""
        return chooser.actions

    def allocate(self, chooser: Chooser, believed: RowWise) -> Allocated:
        """`believed` gives each action's expected cost, by which a place is valued."""
        assignment = Assignment(chooser.actions)
        return Allocated(assignment, assignment)

    def randomised(self, chooser: Chooser, priced_as: Assignment) -> Assignment:
        """The average over the rows' orders, at another assignment's shadow prices."""
        return Assignment(chooser.actions)

    def cheapest_constant(self, totals: Floats, order: Sequence[int]) -> Constant:
        """The cheapest way to treat all alike, from each action's total. Ties go by `order`."""
        return _constant(min(order, key=lambda action: totals[action]))

    def constants(self, totals: Floats, order: Sequence[int]) -> list[Constant]:
        """Every way to treat all cases alike, whether or not it pays."""
        return [_constant(action) for action in order]

    def least_total(self, uncapped: float) -> float:
        """The cost if the classes were known, given what it would be with no cap."""
        return uncapped

    def allows(self, thresholds: Floats, column: str, flagging: int | None) -> Column:
        """Which thresholds on a column keep within the capacity of every period."""
        return True

    def too_small(self, units: Mapping[str, float]) -> list[Notice]:
        """Why there can be no intervals, given what one case of each class weighs."""
        return []


@dataclass(frozen=True)
class QueuedAllocation(Allocation):
    """The action `scarce` goes to the rows at the head of each period's queue."""

    rows: Any
    scarce: int
    queue: Queue

    @property
    def capped(self) -> tuple[int, ...]:  # type: ignore[override]
        return (self.scarce,)

    def actions(self, chooser: Chooser) -> RowWise:
        return self._whole(*self._serve(chooser))

    def allocate(self, chooser: Chooser, believed: RowWise) -> Allocated:
        served, otherwise = self._serve(chooser)
        periods, full = len(self.queue.capacity), len(served.turned_away)
        gain = gain_of(believed(self.rows), self.scarce, len(self.queue.size))[1]
        worth = float(gain[served.turned_away].sum() / periods)
        used, cut = float(self.queue.size[served.whole].sum()), self._cut(chooser, served)
        return Allocated(
            Assignment(self._whole(served, otherwise)),
            self._shared(served, otherwise, {self.scarce: max(worth, 0.0)}),
            (CapacityUse(used, periods, full, worth, cut),),
        )

    def randomised(self, chooser: Chooser, priced_as: Assignment) -> Assignment:
        return self._shared(*self._serve(chooser), priced_as.shadow_prices)

    def cheapest_constant(self, totals: Floats, order: Sequence[int]) -> Constant:
        return min(self._constants(totals, order), key=lambda option: option[0])[1]

    def constants(self, totals: Floats, order: Sequence[int]) -> list[Constant]:
        plain = [_constant(action) for action in order if action != self.scarce]
        instead = {self.scarce: settled(self._share)}
        return plain + [
            Constant(one.action, Assignment(one.assignment.actions, instead), True) for one in plain
        ]

    @property
    def _share(self) -> Floats:
        """Each row's chance of a place, if they went at random."""
        sizes = np.bincount(self.queue.period, self.queue.size)
        share = np.divide(self.queue.capacity, sizes, out=np.ones_like(sizes), where=sizes > 0)
        return np.asarray(share[self.queue.period])

    def least_total(self, uncapped: float) -> float:
        """A weighted case may get part of the last place, so that no policy can do better."""
        costs = self.rows.own_costs
        otherwise, gain = gain_of(costs, self.scarce, len(self.queue.size))
        part = self.queue.serve(gain > 0, [gain]).part
        return float(self.queue.size @ (self.rows.ops.pick(otherwise, costs) - part * gain)) + 0.0

    def allows(self, thresholds: Floats, column: str, flagging: int | None) -> Column:
        score, flags = self.rows.numbers[column], self.scarce == flagging
        everyone = np.ones(len(score), dtype=bool)
        unserved = score[self.queue.serve(everyone, [score if flags else -score]).turned_away]
        if flags:
            return thresholds > unserved.max(initial=-np.inf)
        return thresholds <= unserved.min(initial=np.inf)

    def too_small(self, units: Mapping[str, float]) -> list[Notice]:
        """A queue of a few weighted rows is unlike the real one: light rows slip in ahead."""
        label = max(units, key=lambda label: units[label])
        places = float(self.queue.capacity.mean() / units[label])
        if units[label] < 1.5 * min(units.values()) or not 0 < places < _LEAST_CAPACITY:
            return []
        message = (
            f"The capacity has room for only {about(places, 2)} of the rows of {quote(label)} at a "
            "time, and those outweigh the other rows, so the costs are likely to be off and get no "
            f"intervals. It needs room for {_LEAST_CAPACITY}: leave out --per, or use a fair "
            "sample."
        )
        return [Notice("too_few_cases", message)]

    def _serve(self, chooser: Chooser) -> tuple[Served, Column]:
        wants, keys, otherwise = chooser.priorities(self.rows, self.scarce, len(self.queue.size))
        return self.queue.serve(wants, keys), otherwise

    def _whole(self, served: Served, otherwise: Column) -> RowWise:
        return settled(np.where(served.whole, self.scarce, otherwise))

    def _shared(self, served: Served, otherwise: Column, prices: Mapping[int, float]) -> Assignment:
        is_sure = served.part == 1
        probability = np.where(is_sure, 0.0, served.part)
        instead = {self.scarce: settled(probability)} if probability.any() else {}
        return Assignment(settled(np.where(is_sure, self.scarce, otherwise)), instead, prices)

    def _constants(self, totals: Floats, order: Sequence[int]) -> Iterator[tuple[float, Constant]]:
        """Each way to treat all cases alike, with its total cost."""
        queue, costs, share = self.queue, self.rows.own_costs, self._share
        for action in (a for a in order if a != self.scarce):
            plain = _constant(action)
            yield totals[action], plain
            change = float(share * (costs[self.scarce] - costs[action]) @ queue.size)
            if change < 0 and (share == 1).all():
                yield totals[self.scarce], _constant(self.scarce)
            elif change < 0:
                filled = Assignment(plain.assignment.actions, {self.scarce: settled(share)})
                yield totals[action] + change, Constant(action, filled, fills=True)

    def _cut(self, rule: Chooser, served: Served) -> float | None:
        """The threshold that the capacity came to, in the median period of those that ran out."""
        if not isinstance(rule, DecisionRule) or rule.threshold is None:
            return None
        sign, period = 1 if self.scarce == rule.flagging else -1, self.queue.period
        priority = sign * self.rows.numbers[rule.model.columns[0]]
        least = np.full(len(self.queue.capacity), np.inf)
        np.minimum.at(least, period[served.whole], priority[served.whole])
        last, first_out = least[period[served.turned_away]], priority[served.turned_away]
        full = np.argsort(last)[: np.isfinite(last).sum()]
        if not len(full):
            return None
        middle = full[len(full) // 2]
        below, above = sorted([float(sign * last[middle]), float(sign * first_out[middle])])
        return above if above == float(f"{above:.4g}") else midway(below, above)


def allocation_of(
    capacity: Capacity | None, actions: Sequence[str], rows: Any, weights: Callable[[], Any]
) -> Allocation:
    """The allocation for some rows, which must be arrays if an action is capped."""
    if capacity is None:
        return Allocation()
    queue = Queue.of(capacity, len(rows.number), rows.period, weights())
    return QueuedAllocation(rows, actions.index(capacity.action), queue)


def _constant(action: int) -> Constant:
    return Constant(action, Assignment(lambda _: action))


def settled(values: Column) -> RowWise:
    """A column that is already worked out, for rows in memory."""
    return lambda rows: values[rows.span] if rows.span else values
