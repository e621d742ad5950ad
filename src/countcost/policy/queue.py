"""The queue for a capped action: who is served in each period, in order of priority."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.types import Bools, Floats, Ints
from countcost.policy.capacity import ROUNDING, Capacity


@dataclass(frozen=True)
class Served:
    """Who got a place, and the first case turned away in each period that was full.

    `whole` is what really happens: earlier rows go first, and a row goes whole or not at all.
    Both can give away the class, in a sorted file or where the classes weigh differently. So
    estimates use `part`, where equal priorities share evenly and the last place is split.
    """

    whole: Bools
    part: Floats
    turned_away: Ints


@dataclass(frozen=True)
class Queue:
    """Each case's period and how much capacity it takes, and the capacity of each period."""

    period: Ints
    size: Floats
    capacity: Floats

    @classmethod
    def of(
        cls, capacity: Capacity, rows: int, period: Ints | None, weights: Floats | None
    ) -> "Queue":
        """Without weights, each period's capacity is a whole number of cases."""
        period = np.zeros(rows, dtype=np.intp) if period is None else period
        size = np.ones(rows) if weights is None else weights
        totals = np.bincount(period, size).astype(np.float64)
        return cls(period, size, capacity.in_periods(totals, whole=weights is None))

    def load(self, chosen: Bools) -> Floats:
        """How much capacity some cases take in each period."""
        load = np.bincount(self.period[chosen], self.size[chosen], len(self.capacity))
        return load.astype(np.float64)

    def less(self, taken: Bools) -> "Queue":
        """The queue for what is left once some cases have had their places."""
        return replace(self, capacity=np.maximum(self.capacity - self.load(taken), 0.0))

    def serve(self, wants: Bools, priorities: Sequence[Floats]) -> Served:
        """Serve by the first of `priorities`, highest first, then by the next, then by row."""
        waiting = np.flatnonzero(wants)
        keys = [-priority[waiting] for priority in reversed(priorities)]
        waiting = waiting[np.lexsort([*keys, self.period[waiting]])]
        period, size = self.period[waiting], self.size[waiting]
        used = np.cumsum(size)
        first = np.searchsorted(period, period)
        used -= used[first] - size[first]
        capacity = self.capacity[period]
        fits = used <= capacity * ROUNDING
        starts = first == np.arange(len(fits))
        turned_away = np.flatnonzero(~fits & (starts | np.roll(fits, 1)))

        for priority in priorities:
            starts[1:] |= np.diff(priority[waiting]) != 0
        tie = np.cumsum(starts) - 1
        sizes, cut = np.bincount(tie, size), tie[turned_away]
        shares = fits[starts].astype(np.float64)
        left = (capacity - used + size)[starts][cut]
        is_left = left > capacity[turned_away] * (ROUNDING - 1)
        shares[cut] = np.where(is_left, left / sizes[cut], 0.0)

        whole, part = np.zeros(len(wants), dtype=bool), np.zeros(len(wants))
        whole[waiting], part[waiting] = fits, shares[tie]
        return Served(whole, part, waiting[turned_away])
