"""A capacity for cases that come in batches: find where each period's queue is cut, then apply it.

The first pass counts the cases in bins of priority. The second keeps only the best cases in the
bin where the capacity runs out. Equal priorities share one entry, so ties take no memory.

With several capacities, the second pass keeps the cases that could get any of the places, and
they are served together in memory.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from countcost.core.types import Column, Floats, Ints
from countcost.metrics.sorting import ordinals
from countcost.policy.capacity import ROUNDING
from countcost.policy.forced import is_free, overruled
from countcost.policy.joint_queue import in_the_running, serve_jointly
from countcost.policy.least_cost import gains_of
from countcost.policy.queue import Queue
from countcost.policy.rules import DecisionRule

# A batch of `problem.rows.Rows`.
Rows = Any

_MOST_BINS = 1 << 16
_KEYS = ["period", "first", "second"]


@dataclass(frozen=True)
class QueueEnds:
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


@dataclass
class _Room:
    """By period: the size of all the cases so far, and of those forced into each capped action."""

    rule: DecisionRule
    sizes: Floats
    is_weighted: bool = False

    def count(self, rows: Rows) -> None:
        self.is_weighted = bool(np.ndim(rows.total_weight))
        forced, period = _after_forced(self.rule, -1, rows), _period(rows)
        for sizes, counts in zip(
            self.sizes, [True, *(forced == a for a in self.rule.capped)], strict=True
        ):
            weights = np.broadcast_to(rows.total_weight * counts, len(period))
            sizes += np.bincount(period, weights, len(sizes))

    def left(self) -> list[Floats]:
        """The places that the forced cases leave."""
        each = (
            c.in_periods(self.sizes[0], whole=not self.is_weighted) for c in self.rule.capacities
        )
        return [
            np.maximum(places - taken, 0.0)
            for places, taken in zip(each, self.sizes[1:], strict=True)
        ]


def allocate_batches(
    rule: DecisionRule, periods: int, batches: Callable[[], Iterable[Rows]]
) -> Callable[[Rows], Column]:
    """Gives each batch in turn the actions that it would get if all the rows were together."""
    if not rule.capacities:
        return rule.decide
    room = _Room(rule, np.zeros((1 + len(rule.capacities), periods)))
    if len(rule.capacities) > 1:
        for rows in batches():
            room.count(rows)
        return _jointly(rule, room.left(), batches())
    bins, shift = pl.DataFrame(), 0
    for rows in batches():
        room.count(rows)
        bins = _totalled(bins, _coarse(_waiting(rule, rows)[0], shift))
        while bins.height > _MOST_BINS + 32 * periods:
            bins, shift = _totalled(_coarse(bins, 4)), shift + 4
    capacity = room.left()[0] * ROUNDING
    coarse = _cut(rule, _best(bins, capacity), capacity)

    best = bins.clear()
    for rows in batches() if np.isfinite(coarse.left).any() else ():
        waiting = _waiting(rule, rows)[0]
        period, first = waiting["period"].to_numpy(), waiting["first"].to_numpy()
        inside = (first >> shift == coarse.first[period]) & np.isfinite(coarse.left[period])
        best = _best(_totalled(best, waiting.filter(inside)), coarse.left).drop("used")
    # Rounding in a sum of weights may let a whole bin fit after all. Its last case is the cut.
    return _cut(rule, _best(best, coarse.left), coarse.left, always=True).actions


def _jointly(
    rule: DecisionRule, capacities: Sequence[Floats], batches: Iterable[Rows]
) -> Callable[[Rows], Column]:
    """Serve several queues from the cases in the running, and look the answers up by row."""
    places, queues, kept = np.sum(capacities, axis=0), len(capacities), None
    for rows in batches:
        costs, ties = rule.preferences(rows)
        gains = gains_of(costs, rule.capped, len(rows.number))[1] * is_free(rule.forced, rows)
        size = np.broadcast_to(rows.total_weight, len(rows.number))
        table = np.vstack([rows.number, _period(rows), size, gains, *ties])
        table = table if kept is None else np.hstack([kept, table])
        line = Queue(table[1].astype(np.intp), table[2], places)
        kept = table.compress(in_the_running(line, table[3 : 3 + queues], places), axis=1)
    assert kept is not None
    lines = [Queue(kept[1].astype(np.intp), kept[2], capacity) for capacity in capacities]
    queue = serve_jointly(lines, kept[3 : 3 + queues], list(kept[3 + queues :])).whole
    numbers = np.append(kept[0, queue >= 0], np.inf)
    given = np.append(np.take(rule.capped, queue[queue >= 0]), -1)

    def actions(rows: Rows) -> Column:
        otherwise = gains_of(rule.preferences(rows).costs, rule.capped, len(rows.number))[0]
        at = np.searchsorted(numbers, rows.number)
        return np.where(numbers[at] == rows.number, given[at], _after_forced(rule, otherwise, rows))

    return actions


def _after_forced(rule: DecisionRule, chosen: Column, rows: Rows) -> Column:
    return overruled(chosen, rule.forced, rule.costs.actions, rows)


def _period(rows: Rows) -> Ints:
    return np.zeros(len(rows.number), np.int64) if rows.period is None else rows.period


def _waiting(rule: DecisionRule, rows: Rows) -> tuple[pl.DataFrame, Column]:
    """The rows that want the capped action, and what every row gets otherwise."""
    wants, priorities, otherwise = rule.priorities(rows, rule.capped[0], len(rows.number))
    row = np.flatnonzero(wants & is_free(rule.forced, rows))
    # Whole numbers above 0, in the order of the priorities.
    first, *others = (ordinals(-values[row]) for values in priorities)
    second = others[0] if others else np.zeros(len(row), np.uint64)
    size = np.broadcast_to(rows.total_weight, len(wants))[row]
    period = _period(rows)[row].astype(np.int64)
    columns = {"period": period, "first": first, "second": second, "size": size, "row": row}
    return pl.DataFrame(columns), _after_forced(rule, otherwise, rows)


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
) -> QueueEnds:
    last = queue.unique("period", keep="last")
    if not always:
        last = last.filter(pl.col("used") > capacity[last["period"].to_numpy()])
    period = last["period"].to_numpy()
    first, second = np.zeros((2, len(capacity)), np.uint64)
    first[period], second[period] = last["first"].to_numpy(), last["second"].to_numpy()
    left = np.full(len(capacity), np.inf)
    left[period] = np.maximum(capacity[period] - (last["used"] - last["size"]).to_numpy(), 0)
    return QueueEnds(rule, first, second, left)
