"""A capacity for cases that come in batches: find where each period's queue is cut, then apply it.

The first pass counts the cases in bins of priority. The second keeps only the best cases in the
bin where the capacity runs out. Equal priorities share one entry, so ties take no memory.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from countcost.core.types import Column, Floats, Ints
from countcost.metrics.sorting import ordinals
from countcost.policy.capacity import ROUNDING
from countcost.policy.rules import DecisionRule

# A batch of `problem.rows.Rows`.
Rows = Any

_MOST_BINS = 1 << 16
_KEYS = ["period", "first", "second"]


@dataclass(frozen=True)
class Cutoffs:
    """For each period, the first priority that is not served in full, and what is left for it.

    `first` and `second` rise with priority. `left` is used up as the batches go by, in order.
    """

    rule: DecisionRule
    first: Column
    second: Column
    left: Floats

    def actions(self, rows: Rows) -> Ints:
        """The actions of the next batch."""
        waiting, otherwise = _waiting(self.rule, rows)
        period, first, second = (waiting[key].to_numpy() for key in _KEYS)
        level = first == self.first[period]
        met = (first > self.first[period]) | (level & (second > self.second[period]))
        tied = level & (second == self.second[period])
        ties = waiting.filter(tied)
        used = ties.select(pl.col("size").cum_sum().over("period")).to_series().to_numpy()
        met[tied] = used <= self.left[period[tied]]
        self.left[:] -= np.bincount(period[tied], ties["size"].to_numpy(), len(self.left))
        actions = np.array(np.broadcast_to(otherwise, len(rows.number)))
        actions[waiting["row"].to_numpy()[met]] = self.rule.capped[0]
        return actions


def allocate_batches(
    rule: DecisionRule, periods: int, batches: Callable[[], Iterable[Rows]]
) -> Callable[[Rows], Column]:
    """Gives each batch in turn the actions that it would get if all the rows were together."""
    if rule.capacity is None:
        return rule.actions
    totals, shift, weighted = np.zeros(periods), 0, False
    bins = pl.DataFrame()
    for rows in batches():
        weighted = bool(np.ndim(rows.total_weight))
        totals += np.bincount(_period(rows), rows.total_weight if weighted else None, periods)
        bins = _totalled(bins, _coarse(_waiting(rule, rows)[0], shift))
        while bins.height > _MOST_BINS + 32 * periods:
            bins, shift = _totalled(_coarse(bins, 4)), shift + 4
    capacity = rule.capacity.in_periods(totals, whole=not weighted) * ROUNDING
    coarse = _cut(rule, _best(bins, capacity), capacity)

    best = bins.clear()
    for rows in batches() if np.isfinite(coarse.left).any() else ():
        waiting = _waiting(rule, rows)[0]
        period, first = waiting["period"].to_numpy(), waiting["first"].to_numpy()
        inside = (first >> shift == coarse.first[period]) & np.isfinite(coarse.left[period])
        best = _best(_totalled(best, waiting.filter(inside)), coarse.left).drop("used")
    # Rounding in a sum of weights may let a whole bin fit after all. Its last case is the cut.
    return _cut(rule, _best(best, coarse.left), coarse.left, always=True).actions


def _period(rows: Rows) -> Ints:
    return np.zeros(len(rows.number), np.int64) if rows.period is None else rows.period


def _waiting(rule: DecisionRule, rows: Rows) -> tuple[pl.DataFrame, Column]:
    """The rows that want the capped action, and what every row gets otherwise."""
    wants, priorities, otherwise = rule.priorities(rows, rule.capped[0], len(rows.number))
    row = np.flatnonzero(wants)
    # Whole numbers above 0, in the order of the priorities.
    first, *others = (ordinals(-values[row]) for values in priorities)
    second = others[0] if others else np.zeros(len(row), np.uint64)
    size = np.broadcast_to(rows.total_weight, len(wants))[row]
    period = _period(rows)[row].astype(np.int64)
    columns = {"period": period, "first": first, "second": second, "size": size, "row": row}
    return pl.DataFrame(columns), otherwise


def _coarse(waiting: pl.DataFrame, shift: int) -> pl.DataFrame:
    first = waiting["first"].to_numpy() >> shift
    return waiting.with_columns(first=first, second=pl.lit(0, pl.UInt64))


def _totalled(*waiting: pl.DataFrame) -> pl.DataFrame:
    together = pl.concat(part.select(*_KEYS, "size") for part in waiting if part.width)
    return together.group_by(_KEYS).agg(pl.col("size").sum())


def _best(waiting: pl.DataFrame, capacity: Floats) -> pl.DataFrame:
    """In order, the priorities that fit in each period and the first that does not."""
    queue = waiting.sort(_KEYS, descending=True)
    queue = queue.with_columns(used=pl.col("size").cum_sum().over("period"))
    ahead = pl.col("used").shift(fill_value=0.0).over("period")
    return queue.filter(ahead <= capacity[queue["period"].to_numpy()])


def _cut(
    rule: DecisionRule, queue: pl.DataFrame, capacity: Floats, *, always: bool = False
) -> Cutoffs:
    last = queue.unique("period", keep="last")
    if not always:
        last = last.filter(pl.col("used") > capacity[last["period"].to_numpy()])
    period = last["period"].to_numpy()
    first, second = np.zeros((2, len(capacity)), np.uint64)
    first[period], second[period] = last["first"].to_numpy(), last["second"].to_numpy()
    left = np.full(len(capacity), np.inf)
    left[period] = np.maximum(capacity[period] - (last["used"] - last["size"]).to_numpy(), 0)
    return Cutoffs(rule, first, second, left)
