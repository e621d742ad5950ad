"""The queues for several capped actions, served together for the greatest total gain."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from countcost.core.types import Bools, Floats, Ints
from countcost.policy.capacity import ROUNDING
from countcost.policy.queue import Queue
from countcost.policy.transport import Transport, in_order, quantile, solve

# Gains are rounded to this many bits of their period's largest.
_BITS = 46
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class JointlyServed:
    """`whole` is the queue that serves each row, or -1. `part[queue, row]` is as in `Served`.

    `prices[queue, period]` is what one more place would gain, once the cases had moved up.
    """

    whole: Ints
    part: Floats
    prices: Floats


def serve_jointly(
    queues: Sequence[Queue], gains: Floats, ties: Sequence[Floats] = ()
) -> JointlyServed:
    """Serve each row by one queue at most, and only where `gains[queue, row]` is above 0.

    The queues differ only in capacity. Of rows whose gains are all equal, the best places go by
    the first of `ties`, highest first, then by the next, then by row.

    >>> one = Queue(np.zeros(3, int), np.ones(3), np.ones(1))
    >>> serve_jointly([one, one], np.array([[9.0, 8, 3], [7, 1, 2]])).whole.tolist()
    [1, 0, -1]
    """
    capacity = np.array([queue.capacity for queue in queues])
    rows = np.flatnonzero(in_the_running(queues[0], gains, capacity.sum(axis=0)))
    whole, part = np.full(gains.shape[1], -1), np.zeros(gains.shape)
    if not len(rows):
        return JointlyServed(whole, part, np.zeros_like(capacity))
    steps, unit = _rounded(gains.take(rows, axis=1), queues[0].period[rows], capacity.shape[1])
    order, is_first = _by_kind(steps, queues[0].period[rows], capacity.shape[1])
    rows, kind, first = rows[order], np.cumsum(is_first) - 1, order[is_first]
    period, size = queues[0].period[rows], queues[0].size[rows]
    sizes = np.bincount(kind, size).astype(np.float64)
    flow, prices = _flows(steps.take(first, axis=1), period[is_first], sizes, capacity)

    shares = flow / sizes
    shares = np.where(shares * ROUNDING >= 1, 1.0, np.where(shares < ROUNDING - 1, 0.0, shares))
    part[:, rows] = shares.take(kind, axis=1)
    whole[rows] = np.where(shares.max(axis=0) == 1, shares.argmax(axis=0), -1)[kind]
    is_split = np.take(((shares > 0) & (shares < 1)).any(axis=0), kind)
    if is_split.any():
        split, own = rows[is_split], kind[is_split]
        order = np.lexsort([split, *(-tie[split] for tie in reversed(ties)), own])
        split, own = split[order], own[order]
        keys = [tie[split] for tie in ties]
        lined_up = (own, queues[0].size[split], keys, gains[:, split], flow[:, own])
        whole[split], part[:, split] = _divided(*lined_up)
    prices = np.maximum(prices, 0.0) * unit
    if (size != 1).any() or (capacity % 1).any():
        whole[rows] = _fitted(queues, rows, whole[rows], gains[:, rows], prices, ties)
    return JointlyServed(whole, part, prices)


def in_the_running(queue: Queue, gains: Floats, places: Floats) -> Bools:
    """A row can get nothing if, in every queue, those ahead of it could fill all the places."""
    running = np.zeros(gains.shape[1], dtype=bool)
    for gain in gains:
        rows = np.flatnonzero((gain > 0) & (queue.size > 0))
        gain, period = gain[rows], queue.period[rows]
        least = -quantile(-gain, period, queue.size[rows], places * ROUNDING)
        running[rows[gain >= least[period]]] = True
    return running


def _rounded(gains: Floats, period: Ints, periods: int) -> tuple[Floats, Floats]:
    """Gains as whole numbers of each period's unit, with -1 where there is nothing to gain."""
    largest = np.zeros(periods)
    np.maximum.at(largest, period, gains.max(axis=0))
    unit = np.ldexp(1.0, np.maximum(np.frexp(largest)[1] - _BITS, -1_000))
    return np.where(gains > 0, np.ceil(gains / unit[period]), -1.0), unit


def _by_kind(steps: Floats, period: Ints, periods: int) -> tuple[Ints, Bools]:
    """An order in which rows of one period and equal gains are together, and the first of each.

    It goes by a hash of the gains, so that the order of the rows settles no tie between kinds.
    """
    mixed = np.zeros(len(period), np.uint64)
    for gain in steps:
        mixed = (mixed + gain.astype(np.int64).view(np.uint64)) * _MIXER
        mixed ^= mixed >> np.uint64(32)
    order = in_order(mixed.view(np.int64), period, periods)
    differs = np.diff(period[order]) != 0
    for gain in steps:
        differs |= np.diff(gain[order]) != 0
    return order, np.append(True, differs)


def _flows(gains: Floats, period: Ints, size: Floats, capacity: Floats) -> tuple[Floats, Floats]:
    """How much of each kind each queue serves, and the shadow prices.

    Each period gains a kind that stands for idle places. It gains nothing anywhere, and there is
    enough of it to fill every queue.
    """
    periods = np.arange(capacity.shape[1])
    total = np.bincount(period, size, len(periods))
    spare = np.maximum(total, capacity.sum(axis=0)) + (total == 0)
    at = np.searchsorted(period, periods)
    problem = Transport(
        np.insert(np.vstack([np.zeros(len(size)), gains]), at, 0.0, axis=1),
        np.insert(period, at, periods),
        np.insert(size, at, capacity.sum(axis=0) + spare),
        np.vstack([total + spare, capacity]),
    )
    flow, prices = solve(problem)
    return np.delete(flow[1:], at + periods, axis=1), prices[1:]


def _divided(
    kind: Ints, size: Floats, ties: Sequence[Floats], gains: Floats, flow: Floats
) -> tuple[Ints, Floats]:
    """Share each kind's places among its rows, which are in line, the best places first."""
    ahead = np.cumsum(size) - size
    ahead -= ahead[np.searchsorted(kind, kind)]
    is_first = np.append(True, np.any([np.diff(key) != 0 for key in (kind, *ties)], axis=0))
    tie = np.cumsum(is_first) - 1
    low, width = ahead[is_first][tie], np.bincount(tie, size)[tie]
    # Each queue's stretch of the line.
    best = np.argsort(-gains, axis=0, kind="stable")
    ends = np.empty_like(flow)
    np.put_along_axis(ends, best, np.take_along_axis(flow, best, 0).cumsum(axis=0), 0)
    starts, middle = ends - flow, ahead + size / 2
    part = np.clip((ends - low) / width, 0, 1) - np.clip((starts - low) / width, 0, 1)
    holds = (starts <= middle) & (middle < ends)
    return np.where(holds.any(axis=0), holds.argmax(axis=0), -1), part


def _fitted(
    queues: Sequence[Queue],
    rows: Ints,
    whole: Ints,
    gains: Floats,
    prices: Floats,
    ties: Sequence[Floats],
) -> Ints:
    """Weighted rows go whole, so a queue may overflow. Its last rows then try their next best."""
    period, size = queues[0].period[rows], queues[0].size[rows]
    net = np.where(gains > 0, gains - prices[:, period], -np.inf)
    is_settled = False
    while not is_settled:
        is_settled = True
        for place, queue in enumerate(queues):
            load = Queue(period, size, queue.capacity).load(whole == place)
            held = np.flatnonzero((whole == place) & (load > queue.capacity * ROUNDING)[period])
            others = net[:, held]
            others[place] = -np.inf
            margin = net[place, held] - np.maximum(others.max(axis=0), 0)
            keys = [margin, *(tie[rows[held]] for tie in ties), -rows[held].astype(float)]
            line = Queue(period[held], size[held], queue.capacity)
            out = ~line.serve(np.ones(len(held), dtype=bool), keys).whole
            net[place, held[out]] = -np.inf
            whole[held[out]] = np.where(others.max(axis=0) > 0, others.argmax(axis=0), -1)[out]
            is_settled &= not out.any()
    return whole
