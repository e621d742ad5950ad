"""Capacity: one action is scarce, and goes to the cases that gain most from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import Names
from countcost.core.types import Bools, Floats, Ints
from countcost.core.wording import typed_share

# 0.29 * 100 is 28.999999999999996, and must still buy 29 cases.
ROUNDING = 1 + 1e-11


@dataclass(frozen=True)
class Capacity:
    """At most `limit` cases, or that share of them, get `action` for each value of `per`."""

    action: str
    limit: float
    is_share: bool
    per: str | None = None


@dataclass(frozen=True)
class Queue:
    """Each case's period and the room it takes, and the room that each period has."""

    period: Ints
    size: Floats
    room: Floats


@dataclass(frozen=True)
class Served:
    """Who got a place, and the first case turned away in each period that was full.

    `whole` is what really happens: earlier rows go first, and a row goes whole or not at all.
    Both can give away the class, in a sorted file or where the classes weigh differently. So
    estimates use `part`, where equal claims share evenly and the last place is split.
    """

    whole: Bools
    part: Floats
    turned_away: Ints


def parse_capacity(
    given: Mapping[object, object], actions: Sequence[str], per: str | None
) -> Capacity:
    """Read {action: limit}, where the limit is a number of cases, a fraction or a percentage."""
    if len(given) != 1:
        raise InputError(f"Exactly one action may be capped, but {listing(given)} are.")
    ((action, value),) = given.items()
    limit = typed_share(value)
    is_share = "%" in str(value) or 0 < limit < 1
    if not (0 <= limit <= 1 if is_share else limit >= 0 and limit.is_integer()):
        raise InputError(
            f"The capacity {quote(value)} is impossible. Give a whole number of cases, such as "
            "200, or a share of them, such as 5% or 0.05."
        )
    return Capacity(actions[Names(actions).index(action, "action")], limit, is_share, per)


def queue(capacity: Capacity, rows: int, period: Ints | None, weights: Floats | None) -> Queue:
    """Line cases up for a capacity. Without weights, the room is a whole number of cases."""
    period = np.zeros(rows, dtype=np.intp) if period is None else period
    size = np.ones(rows) if weights is None else weights
    totals = np.bincount(period, size).astype(np.float64)
    return Queue(period, size, room_of(capacity, totals, whole=weights is None))


def room_of(capacity: Capacity, totals: Floats, *, whole: bool) -> Floats:
    """The room in periods of these sizes, which may have to be a whole number of cases."""
    room: Floats = (
        totals * capacity.limit if capacity.is_share else np.minimum(totals, capacity.limit)
    )
    return np.floor(room * ROUNDING) if whole else room


def served(line: Queue, wants: Bools, priorities: Sequence[Floats]) -> Served:
    """Serve cases by the first of `priorities`, highest first, then by the next, then by row."""
    waiting = np.flatnonzero(wants)
    keys = [-priority[waiting] for priority in reversed(priorities)]
    waiting = waiting[np.lexsort([*keys, line.period[waiting]])]
    period, size = line.period[waiting], line.size[waiting]
    used = np.cumsum(size)
    first = np.searchsorted(period, period)
    used -= used[first] - size[first]
    room = line.room[period]
    fits = used <= room * ROUNDING
    starts = first == np.arange(len(fits))
    turned_away = np.flatnonzero(~fits & (starts | np.roll(fits, 1)))

    for priority in priorities:
        starts[1:] |= np.diff(priority[waiting]) != 0
    tie = np.cumsum(starts) - 1
    sizes, cut = np.bincount(tie, size), tie[turned_away]
    shares = fits[starts].astype(np.float64)
    left = (room - used + size)[starts][cut]
    shares[cut] = np.where(left > room[turned_away] * (ROUNDING - 1), left / sizes[cut], 0.0)
    whole, part = np.zeros(len(wants), dtype=bool), np.zeros(len(wants))
    whole[waiting], part[waiting] = fits, shares[tie]
    return Served(whole, part, waiting[turned_away])
