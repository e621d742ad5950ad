"""The transportation problem behind several capacities, solved exactly in every period at once.

There are many kinds of case and few nodes: node 0 for the actions without a cap, and one for each
capacity. At any prices, sending each kind to its node of greatest `gain - price` is the best way
to reach the loads that result. So a line search on the prices brings the loads near the
capacities, and successive shortest paths between the nodes move what is left.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from countcost.core.sums import running_totals
from countcost.core.types import Bools, Floats, Ints

# With weights, this share of a period's total is rounding.
_DUST = 1e-13
_MOST_SWEEPS = 30


@dataclass(frozen=True)
class Transport:
    """`gains[node, kind]` are whole numbers, so that their sums are exact and ties are real.

    The kinds are in order of `period`, and every period has one. `capacity[node, period]` adds up
    to the period's total `size`, so every node must be filled exactly.
    """

    gains: Floats
    period: Ints
    size: Floats
    capacity: Floats

    @cached_property
    def starts(self) -> Ints:
        return np.searchsorted(self.period, np.arange(self.capacity.shape[1]))

    @cached_property
    def dust(self) -> Floats:
        return np.asarray(_DUST * self.capacity.sum(axis=0))

    def within(self, periods: Bools) -> tuple["Transport", Ints]:
        """The problem of some periods alone, and where its kinds are in this one."""
        kinds = np.flatnonzero(periods[self.period])
        period = (np.cumsum(periods) - 1)[self.period[kinds]]
        gains, capacity = self.gains.take(kinds, axis=1), self.capacity[:, periods]
        return Transport(gains, period, self.size[kinds], capacity), kinds

    def totals(self, values: Floats) -> Floats:
        """Sums over each period's kinds."""
        return np.add.reduceat(values, self.starts, axis=-1)


def solve(problem: Transport) -> tuple[Floats, Floats]:
    """How much of each kind goes to each node, and what one more place would gain in each period.

    That gain is the shadow price: the best chain of moves that starts at node 0.
    """
    net = problem.gains - _rough_prices(problem).take(problem.period, axis=1)
    flow = (net.argmax(axis=0) == np.arange(len(net))[:, None]) * problem.size
    prices = np.zeros_like(problem.capacity)
    rest, periods, kinds = problem, np.arange(prices.shape[1]), np.arange(len(problem.size))
    while len(periods):
        part = flow.take(kinds, axis=1)
        excess, losses = rest.totals(part) - rest.capacity, _losses(rest, part)
        is_open = (excess.max(axis=0) > rest.dust) & (excess.min(axis=0) < -rest.dust)
        sources = np.where(is_open, excess.argmax(axis=0), 0)
        distance, previous = _shortest_paths(losses, sources)
        prices[:, periods] = 0.0 - distance
        _augment(rest, part, excess * is_open, losses, previous)
        flow[:, kinds] = part
        if not is_open.all():
            rest, kept = rest.within(is_open)
            periods, kinds = periods[is_open], kinds[kept]
    return flow, prices


def in_order(values: Floats | Ints, period: Ints, periods: int) -> Ints:
    """The order by period and then by value. A radix sort of the periods outruns `lexsort`."""
    order = np.argsort(values)
    if periods == 1:
        return order
    return order[np.argsort(period[order].astype(np.min_scalar_type(periods)), kind="stable")]


def quantile(values: Floats, period: Ints, size: Floats, amount: Floats) -> Floats:
    """In each period, the least value at which the sizes so far exceed `amount`, or else inf."""
    order = in_order(values, period, len(amount))
    ends = np.cumsum(np.bincount(period, minlength=len(amount)))
    so_far = running_totals(size[order])
    place = np.searchsorted(so_far[1:], so_far[np.append(0, ends[:-1])] + amount, side="right")
    found = np.full(len(amount), np.inf)
    found[place < ends] = values[order[place[place < ends]]]
    return found


def _rough_prices(problem: Transport) -> Floats:
    """Move the prices of sets of nodes together, each time to where that set is just full.

    Close substitutes would outbid each other in tiny steps if they only moved one at a time.
    """
    nodes = range(1, len(problem.gains))
    sets = dict.fromkeys([tuple(nodes), *combinations(nodes, 1), *combinations(nodes, 2)])
    prices = np.zeros_like(problem.capacity)
    rest, periods = problem, np.arange(prices.shape[1])
    for _ in range(_MOST_SWEEPS):
        net = rest.gains - prices[:, periods].take(rest.period, axis=1)
        moved = np.zeros(len(periods))
        for inside in sets:
            step, passed = _line_search(rest, net, inside)
            for node in inside:
                prices[node, periods] += step
                net[node] -= step[rest.period]
            moved += passed
        # A path moves one kind for about the work of one search.
        if not (is_far := moved > 2 * len(sets)).all():
            if not is_far.any():
                break
            rest, periods = rest.within(is_far)[0], periods[is_far]
    return prices


def _line_search(problem: Transport, net: Floats, inside: tuple[int, ...]) -> tuple[Floats, Ints]:
    """The change in some nodes' prices that just fills them, and how many kinds it moves."""
    outside = [node for node in range(len(net)) if node not in inside]
    margin = _highest(net, inside) - _highest(net, outside)
    capacity = problem.capacity[list(inside)].sum(axis=0)
    over = problem.totals(problem.size * (margin > 0)) - capacity
    under = capacity - problem.totals(problem.size * (margin >= 0))
    sign = (over > problem.dust) * 1.0 - (under > problem.dust)
    margin *= sign[problem.period]
    movers = np.flatnonzero(margin > 0)
    margin, period = margin[movers], problem.period[movers]
    step = quantile(margin, period, problem.size[movers], np.maximum(over, under) - problem.dust)
    step = np.where(np.isfinite(step) & (sign != 0), step, 0.0)
    return sign * step, np.bincount(period[margin < step[period]], minlength=len(step))


def _highest(net: Floats, nodes: tuple[int, ...] | list[int]) -> Floats:
    highest: Floats = net[nodes[0]]
    for node in nodes[1:]:
        highest = np.maximum(highest, net[node])
    return highest


def _losses(problem: Transport, flow: Floats) -> Floats:
    """`[a, b, period]`: the least that is lost by moving a case from node `a` to node `b`."""
    gains = problem.gains
    return np.array(
        [
            np.minimum.reduceat(np.where(held > 0, own, np.inf) - gains, problem.starts, axis=1)
            for own, held in zip(gains, flow, strict=True)
        ]
    )


def _shortest_paths(losses: Floats, sources: Ints) -> tuple[Floats, Ints]:
    """Bellman-Ford: each node's distance from its period's source, and the node before it."""
    distance = np.where(np.arange(len(losses))[:, None] == sources, 0.0, np.inf)
    previous = np.full(distance.shape, -1)
    for _ in range(len(losses) - 1):
        by_way_of = distance[:, None] + losses
        is_shorter = by_way_of.min(axis=0) < distance
        previous = np.where(is_shorter, by_way_of.argmin(axis=0), previous)
        distance = np.minimum(by_way_of.min(axis=0), distance)
    return distance, previous


def _augment(
    problem: Transport, flow: Floats, excess: Floats, losses: Floats, previous: Ints
) -> None:
    """Move as much as the path allows from each period's fullest node to its emptiest."""
    periods, kinds = np.arange(excess.shape[1]), np.arange(flow.shape[1])
    amount = np.minimum(excess.max(axis=0), -excess.min(axis=0))
    end, edges = excess.argmin(axis=0), []
    while (goes_on := (previous[end, periods] >= 0) & (amount > 0)).any():
        start = np.where(goes_on, previous[end, periods], end)
        least = np.where(goes_on, losses[start, end, periods], np.nan)
        a, b = start[problem.period], end[problem.period]
        is_least = problem.gains[a, kinds] - problem.gains[b, kinds] == least[problem.period]
        tied = np.flatnonzero(is_least)
        held = flow[a[tied], tied]
        on_offer = np.bincount(problem.period[tied], held, len(periods))
        amount = np.where(goes_on, np.minimum(amount, on_offer), amount)
        edges.append((tied, a[tied], b[tied], held))
        end = start
    for tied, a, b, held in edges:
        period, ahead = problem.period[tied], np.cumsum(held) - held
        left = amount[period] - (ahead - ahead[np.searchsorted(period, period)])
        dust = problem.dust[period] / (4 * len(flow))
        moved = np.where(left >= held - dust, held, np.where(left > dust, left, 0.0))
        flow[a, tied] -= moved
        flow[b, tied] += moved
