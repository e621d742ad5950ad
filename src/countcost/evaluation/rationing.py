"""A capacity for cases that come in batches: find where each period's line is cut, then apply it.

The first pass counts the claims in bins of priority. The second keeps only the best claims in the
bin where the room runs out. Equal claims share one entry, so ties take no memory.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from countcost.core.sorting import ordinals
from countcost.core.types import Column, Floats, Ints
from countcost.policy.capacity import ROUNDING, room_of
from countcost.policy.plan import Plan, claims
from countcost.tables.rows import Rows

_MOST_BINS = 1 << 16
_KEYS = ["period", "first", "second"]


@dataclass(frozen=True)
class Cutoffs:
    """For each period, the best claim that is not met in full, and the room left for its like.

    Claims are keys that rise with priority. `left` is used up as the batches go by, in order.
    """

    plan: Plan
    first: Column
    second: Column
    left: Floats

    def actions(self, rows: Rows) -> Ints:
        """The actions of the next batch."""
        claimed, otherwise = _claims(self.plan, rows)
        period, first, second = (claimed[key].to_numpy() for key in _KEYS)
        level = first == self.first[period]
        met = (first > self.first[period]) | (level & (second > self.second[period]))
        tied = level & (second == self.second[period])
        ties = claimed.filter(tied)
        used = ties.select(pl.col("size").cum_sum().over("period")).to_series().to_numpy()
        met[tied] = used <= self.left[period[tied]]
        self.left[:] -= np.bincount(period[tied], ties["size"].to_numpy(), len(self.left))
        actions = np.array(np.broadcast_to(otherwise, len(rows.number)))
        actions[claimed["row"].to_numpy()[met]] = self.plan.capped
        return actions


def cutoffs(plan: Plan, periods: int, batches: Callable[[], Iterable[Rows]]) -> Cutoffs:
    """Cut the lines as `ration` would on all the rows at once."""
    assert plan.capacity is not None
    totals, shift, weighted = np.zeros(periods), 0, False
    bins = pl.DataFrame()
    for rows in batches():
        weighted = bool(np.ndim(rows.mass))
        totals += np.bincount(_period(rows), rows.mass if weighted else None, periods)
        bins = _totalled(bins, _coarse(_claims(plan, rows)[0], shift))
        while bins.height > _MOST_BINS + 32 * periods:
            bins, shift = _totalled(_coarse(bins, 4)), shift + 4
    room = room_of(plan.capacity, totals, whole=not weighted) * ROUNDING
    coarse = _cut(plan, _best(bins, room), room)

    best = bins.clear()
    for rows in batches() if np.isfinite(coarse.left).any() else ():
        claimed = _claims(plan, rows)[0]
        period, first = claimed["period"].to_numpy(), claimed["first"].to_numpy()
        inside = (first >> shift == coarse.first[period]) & np.isfinite(coarse.left[period])
        best = _best(_totalled(best, claimed.filter(inside)), coarse.left).drop("used")
    # Rounding in a sum of weights may let a whole bin fit after all. Its last claim is the cut.
    return _cut(plan, _best(best, coarse.left), coarse.left, always=True)


def _period(rows: Rows) -> Ints:
    return np.zeros(len(rows.number), np.int64) if rows.period is None else rows.period


def _claims(plan: Plan, rows: Rows) -> tuple[pl.DataFrame, Column]:
    """The rows that want the capped action, and what every row gets otherwise."""
    wants, priorities, otherwise = claims(plan, rows, plan.capped, len(rows.number))
    row = np.flatnonzero(wants)
    # Whole numbers above 0, in the order of the priorities.
    first, *others = (ordinals(-values[row]) for values in priorities)
    second = others[0] if others else np.zeros(len(row), np.uint64)
    size = np.broadcast_to(rows.mass, len(wants))[row]
    period = _period(rows)[row].astype(np.int64)
    columns = {"period": period, "first": first, "second": second, "size": size, "row": row}
    return pl.DataFrame(columns), otherwise


def _coarse(claimed: pl.DataFrame, shift: int) -> pl.DataFrame:
    first = claimed["first"].to_numpy() >> shift
    return claimed.with_columns(first=first, second=pl.lit(0, pl.UInt64))


def _totalled(*claimed: pl.DataFrame) -> pl.DataFrame:
    together = pl.concat(part.select(*_KEYS, "size") for part in claimed if part.width)
    return together.group_by(_KEYS).agg(pl.col("size").sum())


def _best(claimed: pl.DataFrame, room: Floats) -> pl.DataFrame:
    """In order, the claims that fit in each period and the first that does not."""
    line = claimed.sort(_KEYS, descending=True)
    line = line.with_columns(used=pl.col("size").cum_sum().over("period"))
    ahead = pl.col("used").shift(fill_value=0.0).over("period")
    return line.filter(ahead <= room[line["period"].to_numpy()])


def _cut(plan: Plan, line: pl.DataFrame, room: Floats, *, always: bool = False) -> Cutoffs:
    last = line.unique("period", keep="last")
    if not always:
        last = last.filter(pl.col("used") > room[last["period"].to_numpy()])
    period = last["period"].to_numpy()
    first, second = np.zeros((2, len(room)), np.uint64)
    first[period], second[period] = last["first"].to_numpy(), last["second"].to_numpy()
    left = np.full(len(room), np.inf)
    left[period] = np.maximum(room[period] - (last["used"] - last["size"]).to_numpy(), 0)
    return Cutoffs(plan, first, second, left)
