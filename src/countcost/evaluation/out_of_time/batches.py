"""Warnings where a split cuts through the batches that a capacity or a required total is for."""

from collections.abc import Iterator

import numpy as np

from countcost.core.errors import Notice, join_words, quote
from countcost.core.wording import percent
from countcost.problem.problem import Problem
from countcost.problem.splits import Onward

# A cut by date divides one batch of many, which matters little.
_NEARLY_WHOLE = 0.9


def divided(problem: Problem, split: Onward) -> Iterator[Notice]:
    """Each value of `--per` has its whole limit, however few of its cases are charged."""
    capacities, rows = problem.schema.capacities, problem.engine.arrays
    limits = [f"the capacity for {quote(one.action)}" for one in capacities if not one.is_share]
    limits += [quote(one.text) for one in problem.requirements if one.amount]
    if rows is None or rows.period is None or not (limits or capacities):
        return
    column = quote(capacities[0].per if capacities else problem.schema.options.per)
    fold, batch = np.asarray(split.fold(rows)), rows.period
    count = np.broadcast_to(rows.count, len(batch))
    sizes, charged = np.bincount(batch, count), np.bincount(batch, count * (fold > 0))
    if limits and (share := charged.sum() / sizes[charged > 0].sum()) < _NEARLY_WHOLE:
        yield Notice(
            "batch_divided",
            f"The charged rows are only {percent(share)} of the cases with their values of "
            f"{column}, but each value has the whole of {join_words(limits)}, as it has among the "
            "rows learned from. If the limit is for all of a value's cases, the cost is too low "
            f"and the limit may not hold in use. Then keep each value of {column} on one side.",
        )
    elif (time := rows.role("time")) is not None:
        first, last = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
        np.minimum.at(first, batch, time)
        np.maximum.at(last, batch, time)
        if charged[first < last].sum() > charged.sum() / 2:
            names = join_words(limits or ["the capacity"])
            yield Notice(
                "batch_divided",
                f"Most values of {column} span several periods of --time, and each shares {names} "
                "among all of them, so later cases compete with earlier ones. For a limit in each "
                f"period, give --per a column that crosses {column} with the period. Or else give "
                "a longer --period.",
            )
