"""Freezing: each capacity becomes the price at which it was met on average.

The periods are pooled into one, whose capacity is their sum. A price then lies midway between the
last case that is served and the first that is not, so equal cases are all in or all out.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from countcost.core.types import Bools, Column, Floats, Ints
from countcost.policy.capacity import ROUNDING
from countcost.policy.joint_queue import serve_jointly
from countcost.policy.least_cost import gains_of
from countcost.policy.queue import Queue
from countcost.policy.rules import DecisionRule, ExpectedCostRule, ThresholdRule
from countcost.policy.stored_values import cut_value, is_cut, is_numbers, with_keys
from countcost.policy.threshold import midway
from countcost.policy.transport import quantile

_KEYS = ("threshold", "action_prices", "mean_cost", "periods", "overflowing_periods", "uses")
_USE_KEYS = ("action", "mean_capacity", "mean_use", "most_use")
# Gains this close, as a share of the largest, differ only by rounding.
_TIE = 1e-11
# No prices can share cases between two actions that suit them all equally, so the search ends.
_MOST_ROUNDS = 20
# An action with no places is priced at this many times the largest gain.
_PROHIBITIVE = 1e6


def prices(
    rule: DecisionRule, rows: Any, queues: Sequence[Queue], is_free: Bools
) -> dict[str, Any]:
    """The threshold, or else each action's price, that stands in for these queues."""
    size = queues[0].size * is_free
    places = [float(queue.capacity.sum()) for queue in queues]
    if isinstance(rule, ThresholdRule):
        cut = _threshold(rule, rows, size, places[0])
        return {"threshold": cut_value(cut), "action_prices": None}
    gains = gains_of(rule.preferences(rows).costs, rule.capped, len(size))[1]
    counts = (gains > 0).any(axis=0) & (size > 0)
    found = _action_prices(gains.compress(counts, axis=1), size[counts], places)
    by_action = dict(zip(rule.capped, found, strict=True))
    each = [by_action.get(action, 0.0) for action in range(len(rule.costs.actions))]
    return {"threshold": None, "action_prices": each}


def frozen_rule(rule: DecisionRule, frozen: Mapping[str, Any]) -> DecisionRule:
    """The rule with its `prices` in place of its capacities."""
    if isinstance(rule, ThresholdRule):
        return replace(rule, capacities=(), cut=float(frozen["threshold"]))
    assert isinstance(rule, ExpectedCostRule)
    return replace(rule, capacities=(), action_prices=tuple(frozen["action_prices"]))


def figures(
    rule: DecisionRule,
    rows: Any,
    limits: Sequence[Queue],
    size: Floats,
    frozen: Column,
    queued: Ints,
) -> dict[str, Any]:
    """What the `frozen` actions cost per case beyond the `queued` ones, and how they overflow.

    `size` is each row's weight in a cost, which is 0 if it has no class.
    """
    frozen, uses = np.broadcast_to(frozen, len(size)), []
    extra = rows.ops.pick(frozen, rows.own_costs) - rows.ops.pick(queued, rows.own_costs)
    overflows = np.zeros(len(limits[0].capacity), dtype=bool)
    for action, cap, queue in zip(rule.capped, rule.capacities, limits, strict=True):
        load = queue.load(frozen == action)
        overflows |= load > queue.capacity * ROUNDING
        values = (
            rule.costs.actions[action],
            # A queue has no more places than its period has cases.
            float(queue.capacity.mean() if cap.is_share else cap.limit),
            float(load.mean()),
            float(load.max()),
        )
        uses.append(dict(zip(_USE_KEYS, values, strict=True)))
    return {
        "mean_cost": float(size @ extra / size.sum()) + 0.0,
        "periods": len(overflows),
        "overflowing_periods": int(overflows.sum()),
        "uses": uses,
    }


def is_sound(value: Any, rule: DecisionRule) -> bool:
    """Whether a file's `frozen` is whole, and fits its rule."""
    cut, by_action, cost, periods, overflowing, uses = with_keys(
        value, _KEYS, "its 'frozen'"
    ).values()
    if isinstance(rule, ThresholdRule):
        fits = is_cut(cut) and by_action is None
    else:
        fits = cut is None and is_numbers(by_action) and len(by_action) == len(rule.costs.actions)
    # Where outcomes were missing, the cost is not known.
    numbers = [0.0 if cost is None else cost, periods, overflowing]
    if not (fits and is_numbers(numbers) and isinstance(uses, list)):
        return False
    each = [list(with_keys(use, _USE_KEYS, "its 'frozen'").values()) for use in uses]
    if not each or not all(name in rule.costs.actions and is_numbers(x) for name, *x in each):
        return False
    # A policy that is frozen already has no capacities left.
    return [one.action for one in rule.capacities] in ([], [name for name, *_ in each])


def _threshold(rule: ThresholdRule, rows: Any, size: Floats, places: float) -> float:
    wants, (priority,), _ = rule.priorities(rows, rule.capped[0], len(size))
    flags, waiting = rule.flagging in rule.capped, wants & (size > 0)
    first_out, last_in = _edge(priority[waiting], size[waiting], places, 0.0)
    if places and first_out == -math.inf:
        return rule.threshold
    if not places or last_in == math.inf:
        return math.inf if flags else -math.inf
    return midway(first_out, last_in) if flags else midway(-last_in, -first_out)


def _action_prices(gains: Floats, size: Floats, places: Sequence[float]) -> list[float]:
    """From the least prices that clear the queues, raise each past the cases that it leaves out."""
    found, tie = np.zeros(len(gains)), _TIE * gains.max(initial=0.0)
    if len(gains) > 1:
        pooled = [Queue(np.zeros(len(size), np.intp), size, np.array([n])) for n in places]
        found = serve_jointly(pooled, gains).prices[:, 0]
    found[np.equal(places, 0)] = float(f"{_PROHIBITIVE * gains.max(initial=1.0):.0e}")
    for _ in range(_MOST_ROUNDS):
        before = found.copy()
        for place, gain in enumerate(gains):
            others = np.delete(gains - found[:, None], place, axis=0).max(axis=0, initial=0.0)
            # The price up to which each case would take this action.
            bid = gain - others
            takes = bid >= found[place] - tie
            first_out, last_in = _edge(bid[takes], size[takes], places[place], 2 * tie)
            if first_out > -math.inf:
                above = last_in if last_in < math.inf else 1.02 * first_out + 8 * tie
                found[place] = midway(max(first_out, 0.0) + tie, above)
        if (found == before).all():
            break
    return list(map(float, found))


def _edge(priority: Floats, size: Floats, places: float, tie: float) -> tuple[float, float]:
    """The highest priority that does not fit, or -inf; and the next above it, or inf."""
    period = np.zeros(len(size), np.intp)
    first_out = -float(quantile(-priority, period, size, np.array([places * ROUNDING]))[0])
    return first_out, float(priority[priority > first_out + tie].min(initial=math.inf))
