"""Allocation under capacities, for rows in memory: each capped action has a queue."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from countcost.core.errors import Notice, quote
from countcost.core.types import Bools, Column, Floats, Ints
from countcost.core.wording import about
from countcost.policy import freezing
from countcost.policy.allocation import (
    Allocated,
    Allocation,
    Assignment,
    Constant,
    Forcing,
    RowWise,
    precomputed,
)
from countcost.policy.capacity import Capacity, CapacityUse
from countcost.policy.cases import Chooser
from countcost.policy.forced import overruled
from countcost.policy.joint_queue import serve_jointly
from countcost.policy.least_cost import LeastCost, gain_of, gains_of
from countcost.policy.queue import Queue
from countcost.policy.rules import DecisionRule
from countcost.policy.threshold import midway

# Where the classes weigh differently, a period needs capacity for this many of the heavier cases.
_LEAST_CAPACITY = 10


class _Outcome(NamedTuple):
    """What each row gets, what it would get without a place, and its part of one in each queue.

    With one queue there is the first row `turned_away` in each full period. With several there
    are `prices`, by queue and period.
    """

    actions: Ints
    otherwise: Column
    parts: Sequence[Floats]
    turned_away: Ints | None = None
    prices: Floats | None = None


@dataclass(frozen=True)
class QueuedAllocation(Allocation):
    """The actions `scarce` go to the rows that gain most from them in each period.

    `limits` has a queue for each, with its whole capacity. `charged` is each row's weight in a
    cost, where that is not the room that it takes, as some rows have no class.
    """

    rows: Any
    scarce: tuple[int, ...]
    limits: tuple[Queue, ...]
    charged: Floats | None = None

    @property
    def _weights(self) -> Floats:
        return self.limits[0].size if self.charged is None else self.charged

    @property
    def capped(self) -> tuple[int, ...]:
        return self.scarce

    @cached_property
    def _forced(self) -> Ints:
        """Each row's forced action, or -1."""
        forced = overruled(-1, self.forcing.rules, self.forcing.actions, self.rows)
        return np.broadcast_to(forced, len(self.rows.number))

    @cached_property
    def _is_free(self) -> Bools:
        return self._forced < 0

    @cached_property
    def _queues(self) -> list[Queue]:
        """With the capacity that the forced cases leave."""
        pairs = zip(self.scarce, self.limits, strict=True)
        return [queue.less(self._forced == action) for action, queue in pairs]

    def actions(self, chooser: Chooser) -> RowWise:
        return precomputed(self._serve(chooser).actions)

    def allocate(self, chooser: Chooser, believed: RowWise) -> Allocated:
        outcome = self._serve(chooser)
        uses = tuple(self._uses(chooser, outcome, believed))
        worths = (max(use.worth_of_one_more, 0.0) for use in uses)
        return Allocated(
            Assignment(precomputed(outcome.actions)),
            self._shared(outcome, dict(zip(self.scarce, worths, strict=True))),
            uses,
            self.forcing.cases,
            self._frozen(chooser, outcome) if isinstance(chooser, DecisionRule) else None,
        )

    def randomised(self, chooser: Chooser, priced_as: Assignment) -> Assignment:
        return self._shared(self._serve(chooser), priced_as.shadow_prices)

    def cheapest_constant(self, totals: Floats, order: Sequence[int]) -> Constant:
        options = self._constants(totals + self.forcing.on_constants, order)
        worthwhile = ((total, constant) for total, constant, pays in options if pays)
        return min(worthwhile, key=lambda option: option[0])[1]

    def constants(self, totals: Floats, order: Sequence[int]) -> list[Constant]:
        options = self._constants(totals + self.forcing.on_constants, order)
        return [constant for _, constant, _ in options]

    def among_labelled(self) -> Allocation:
        if self.charged is None:
            return self
        # The forced cases are known, and take their own places whether or not they are labelled.
        size = np.where(self._is_free, self.charged, self.limits[0].size)
        return replace(self, limits=tuple(replace(queue, size=size) for queue in self.limits))

    def least_total(self, uncapped: float) -> float:
        """A weighted case may get part of the last place, so that no policy can do better."""
        costs, size = self.rows.own_costs, self._weights
        outcome = self._serve(LeastCost(lambda _: costs))
        without = self.rows.ops.pick(outcome.otherwise, costs)
        pairs = zip(self.scarce, outcome.parts, strict=True)
        return float(size @ (without - sum(p * (without - costs[a]) for a, p in pairs))) + 0.0

    def allows(self, thresholds: Floats, column: str, flagging: int | None) -> Column:
        (queue,), score, flags = self._queues, self.rows.numbers[column], flagging in self.scarce
        unserved = score[queue.serve(self._is_free, [score if flags else -score]).turned_away]
        if flags:
            return thresholds > unserved.max(initial=-np.inf)
        return thresholds <= unserved.min(initial=np.inf)

    def too_small(self, units: Mapping[str, float]) -> list[Notice]:
        """A queue of a few weighted rows is unlike the real one: light rows slip in ahead."""
        label = max(units, key=lambda label: units[label])
        each = (float(queue.capacity.mean() / units[label]) for queue in self.limits)
        places = min(filter(None, each), default=0.0)
        if units[label] < 1.5 * min(units.values()) or not 0 < places < _LEAST_CAPACITY:
            return []
        message = (
            f"{'A' if self.scarce[1:] else 'The'} capacity has room for only {about(places, 2)} of "
            f"the rows of {quote(label)} at a time, and those outweigh the other rows, so the "
            "costs are likely to be off and get no intervals. It needs room for "
            f"{_LEAST_CAPACITY}: leave out --per, or use a fair sample."
        )
        return [Notice("too_few_cases", message)]

    def _serve(self, chooser: Chooser) -> _Outcome:
        size, is_free = len(self.rows.number), self._is_free
        if len(self.scarce) == 1:
            wants, keys, otherwise = chooser.priorities(self.rows, self.scarce[0], size)
            otherwise = np.where(is_free, otherwise, self._forced)
            served = self._queues[0].serve(wants & is_free, keys)
            actions = np.where(served.whole, self.scarce[0], otherwise)
            return _Outcome(actions, otherwise, [served.part], turned_away=served.turned_away)
        costs, ties = chooser.preferences(self.rows)
        otherwise, gains = gains_of(costs, self.scarce, size)
        otherwise = np.where(is_free, otherwise, self._forced)
        jointly = serve_jointly(self._queues, gains * is_free, ties)
        actions = np.where(jointly.whole < 0, otherwise, np.take(self.scarce, jointly.whole))
        return _Outcome(actions, otherwise, list(jointly.part), prices=jointly.prices)

    def _shared(self, outcome: _Outcome, prices: Mapping[int, float]) -> Assignment:
        actions, instead = outcome.otherwise, {}
        for action, part in zip(self.scarce, outcome.parts, strict=True):
            actions = np.where(part == 1, action, actions)
            if (probability := np.where(part == 1, 0.0, part)).any():
                instead[action] = precomputed(probability)
        return Assignment(precomputed(actions), instead, prices)

    def _uses(
        self, chooser: Chooser, outcome: _Outcome, believed: RowWise
    ) -> Iterator[CapacityUse]:
        size, periods = self.limits[0].size, len(self.limits[0].capacity)
        for place, action in enumerate(self.scarce):
            if outcome.prices is None:
                worths = gain_of(believed(self.rows), action, len(size))[1][outcome.turned_away]
            else:
                worths = outcome.prices[place][outcome.prices[place] > 0]
            used, worth = float(size[outcome.actions == action].sum()), worths.sum() / periods
            name, cut = self.forcing.actions[action], self._cut(chooser, outcome)
            yield CapacityUse(used, periods, len(worths), float(worth), cut, name)

    def _frozen(self, rule: DecisionRule, outcome: _Outcome) -> dict[str, Any]:
        own = freezing.prices(rule, self.rows, self._queues, self._is_free)
        actions = freezing.frozen_rule(rule, own).decide(self.rows)
        size, queued = self._weights, outcome.actions
        return own | freezing.figures(rule, self.rows, self.limits, size, actions, queued)

    def _constants(
        self, totals: Floats, order: Sequence[int]
    ) -> Iterator[tuple[float, Constant, bool]]:
        """Each way to treat all cases alike, its total cost, and whether each filling pays."""
        costs, size = self.rows.own_costs, self._weights
        best = sorted(self.scarce, key=lambda action: totals[action])
        fillings = [[action] for action in best]
        fillings += [best[:end] for end in range(2, len(best) + 1)]
        by_filling = [self._at_random(filled) for filled in fillings]
        for action in (a for a in order if a not in self.scarce):
            plain = self._constant(action)
            yield totals[action], plain, True
            for shares in by_filling:
                changes = [float(p * (costs[a] - costs[action]) @ size) for a, p in shares.items()]
                if len(shares) == 1 and (shares[only := min(shares)] == self._is_free).all():
                    yield totals[only], self._constant(only), changes[0] < 0
                    continue
                instead = {filled: precomputed(share) for filled, share in shares.items()}
                constant = Constant(action, Assignment(plain.assignment.actions, instead), True)
                yield totals[action] + sum(changes), constant, max(changes) < 0

    def _at_random(self, filled: Sequence[int]) -> dict[int, Floats]:
        """Each row's chance of each of some capped actions, if they go at random in this order."""
        sizes = self.limits[0].load(self._is_free)
        left, shares = np.ones_like(sizes), {}
        for action in filled:
            queue = self._queues[self.scarce.index(action)]
            share = np.divide(queue.capacity, sizes, out=np.ones_like(sizes), where=sizes > 0)
            shares[action] = np.minimum(share, left)[queue.period] * self._is_free
            left = np.maximum(left - share, 0.0)
        return shares

    def _cut(self, rule: Chooser, outcome: _Outcome) -> float | None:
        """The threshold that the capacity came to, in the median period of those that ran out."""
        if not isinstance(rule, DecisionRule) or rule.threshold is None:
            return None
        (queue,), turned_away = self.limits, outcome.turned_away
        sign, period = 1 if rule.flagging in self.scarce else -1, queue.period
        priority = sign * self.rows.numbers[rule.model.columns[0]]
        served = (outcome.actions == self.scarce[0]) & self._is_free
        least = np.full(len(queue.capacity), np.inf)
        np.minimum.at(least, period[served], priority[served])
        last, first_out = least[period[turned_away]], priority[turned_away]
        full = np.argsort(last)[: np.isfinite(last).sum()]
        if not len(full):
            return None
        middle = full[len(full) // 2]
        below, above = sorted([float(sign * last[middle]), float(sign * first_out[middle])])
        return above if above == float(f"{above:.4g}") else midway(below, above)


def allocation_of(
    capacities: Sequence[Capacity],
    forcing: Forcing,
    rows: Any,
    weights: Callable[[], Any],
    charged: Floats | None = None,
) -> Allocation:
    """The allocation for some rows, which must be arrays if an action is capped."""
    if not capacities:
        return Allocation(forcing)
    sizes = weights()
    scarce = tuple(forcing.actions.index(one.action) for one in capacities)
    limits = tuple(Queue.of(one, len(rows.number), rows.period, sizes) for one in capacities)
    return QueuedAllocation(forcing, rows, scarce, limits, charged)


def allocation_for(rule: DecisionRule, rows: Any) -> Allocation:
    """The allocation under a finished rule's own limits, for rows that need have no classes."""
    weights = rows.total_weight if np.ndim(rows.total_weight) else None
    forcing = Forcing(rule.forced, rule.costs.actions)
    return allocation_of(rule.capacities, forcing, rows, lambda: weights)
