"""Warnings where a split cuts through rows that belong together: a limit's batch, or a group."""

from collections.abc import Iterator, Sequence

import numpy as np

from countcost.core.errors import Notice, join_words, quote
from countcost.core.types import Floats, Ints
from countcost.core.wording import percent
from countcost.evaluation.cross_fitting import is_learned
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows
from countcost.problem.schema import Schema
from countcost.problem.splits import Onward

# A cut by date divides one batch of many, which matters little.
_NEARLY_WHOLE = 0.9


def cut_through(problem: Problem, split: Onward) -> Iterator[Notice]:
    """The warnings for the models' batches, for the incumbent's, and for groups."""
    schema, rows = problem.schema, problem.engine.arrays
    if rows is None:
        return
    charged = rows.count * (np.asarray(split.fold(rows)) > 0)
    totals = [quote(one.text) for one in problem.requirements if one.amount]
    yield from _batches(schema, rows, charged, "the", totals)
    if (old := schema.incumbent) is not None:
        yield from _batches(old, old.as_incumbent(rows), charged, "the incumbent's", [])
    learns = any(is_learned(problem, model) for model in schema.models)
    # Through time, a group's past is known in use as well.
    if learns and rows.group is not None and schema.options.test is not None:
        yield from _groups(quote(schema.options.group), rows.group, rows.count - charged, charged)


def _batches(
    schema: Schema, rows: Rows, charged: Floats, whose: str, totals: Sequence[str]
) -> Iterator[Notice]:
    """Each value of `--per` has its whole limit, however few of its cases are charged."""
    capacities, batch = schema.capacities, rows.period
    counted = (one for one in capacities if not one.is_share)
    limits = [*(f"{whose} capacity for {quote(one.action)}" for one in counted), *totals]
    if batch is None or not (limits or capacities):
        return
    column = quote(capacities[0].per if capacities else schema.options.per)
    sizes = np.bincount(batch, np.broadcast_to(rows.count, len(batch)))
    charged = np.bincount(batch, charged).astype(np.float64)
    if limits and (share := charged.sum() / sizes[charged > 0].sum()) < _NEARLY_WHOLE:
        yield Notice(
            "batch_divided",
            f"The charged rows are only {percent(share)} of the cases with their values of "
            f"{column}, but each value has the whole of {join_words(limits)}. If the limit is for "
            "all of a value's cases, the cost under it is too low and the limit may not hold in "
            f"use. Then keep each value of {column} on one side.",
        )
    elif (time := rows.role("time")) is not None:
        first, last = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
        np.minimum.at(first, batch, time)
        np.maximum.at(last, batch, time)
        if charged[first < last].sum() > charged.sum() / 2:
            names = join_words(limits or [f"{whose} capacity"])
            yield Notice(
                "batch_divided",
                f"Most values of {column} span several periods of --time, and each shares {names} "
                "among all of them, so later cases compete with earlier ones. For a limit in each "
                f"period, give --per a column that crosses {column} with the period. Or else give "
                "a longer --period.",
            )


def _groups(column: str, group: Ints, learned: Floats, charged: Floats) -> Iterator[Notice]:
    """Random folds keep a group together, but a test set is whatever its condition says."""
    share = charged[np.bincount(group, learned)[group] > 0].sum() / charged.sum()
    if share > 1 - _NEARLY_WHOLE:
        yield Notice(
            "group_divided",
            f"For {percent(share)} of the test cases, the policy was learned on other cases with "
            f"the same {column}. If it will meet new groups in use, the cost may be too low. Then "
            "give --test a condition that keeps each group on one side.",
        )
