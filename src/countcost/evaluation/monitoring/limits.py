"""Whether a policy still meets its requirements, and how it fills its capacities.

A requirement says that the mean of a usage is not above zero, so the alarm for costs serves it too.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from countcost.core.sums import total_by
from countcost.core.types import Bools, Floats, Ints
from countcost.evaluation.monitoring.alarm import EXACTLY_ZERO, alarms
from countcost.evaluation.monitoring.findings import RequirementCheck
from countcost.evaluation.monitoring.moments import (
    POWERS,
    Moments,
    greatest,
    power_terms,
)
from countcost.evaluation.monitoring.promise import Beliefs
from countcost.evaluation.monitoring.tally import Tally
from countcost.policy.allocation import Assignment, RowWise
from countcost.policy.least_cost import expected_costs
from countcost.policy.queued_allocation import allocation_for
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows


def assignment_of(engine: Engine, rule: DecisionRule, beliefs: Beliefs | None) -> Assignment:
    """What each row gets. A capacity is filled afresh in each batch, from rows in memory."""
    if not rule.capacities:
        return Assignment(rule.decide)
    assert engine.arrays is not None
    rows = in_batches(rule, engine.arrays)
    allocation = allocation_for(rule, rows)
    if beliefs is None:
        return Assignment(allocation.actions(rule))

    def believed(cases: Rows) -> list[Floats]:
        return expected_costs(beliefs(cases, rule.actions(cases)), cases.costs, cases.ops)

    allocated = allocation.allocate(rule, believed)
    return replace(allocated.in_sample, shadow_prices=allocated.randomised.shadow_prices)


def in_batches(rule: DecisionRule, rows: Rows) -> Rows:
    """Rows in memory, with the batches of any capacity or required total as their `per`."""
    if not (rule.capacities or any(one.amount for one in rule.requirements)):
        return rows
    batches = _batch_codes(rows.role("time"), rows.period)
    return replace(rows, roles={**rows.roles, "per": (batches,)})


def _batch_codes(time: Ints, per: Ints | None) -> Ints:
    """The batch that a limit holds for: each value of its column `per`, or else each period.

    A column whose values recur, such as a branch or a day of the week, gives a batch for each
    value in each period.
    """
    if per is None:
        return np.unique(time, return_inverse=True)[1]
    width = int(per.max()) + 1
    pairs, both = np.unique(time.astype(np.int64) * width + per, return_inverse=True)
    when, value = np.divmod(pairs, width)
    spans = (np.unique(side, return_counts=True)[1] for side in (when, value))
    is_crossed = all(np.median(span) > 1 for span in spans)
    # A value comes back if it is in two periods with one between that lacks it.
    order = np.lexsort((when, value))
    steps = np.diff(np.unique(when, return_inverse=True)[1][order])
    returning = np.unique(value[order][1:][(steps > 1) & (np.diff(value[order]) == 0)])
    recurs = is_crossed or 2 * len(returning) > len(np.unique(value))
    return both if recurs else np.unique(per, return_inverse=True)[1]


def checks(
    engine: Engine, counts: Tally, wanted: Sequence[Requirement], actions: RowWise, looks: int
) -> list[tuple[RequirementCheck, ...]]:
    """For each period, each requirement's value and its alarm."""
    each = [
        _of_total(engine, counts, one, actions, looks)
        if one.amount
        else _of_share(counts, one, looks)
        for one in wanted
    ]
    return list(zip(*each, strict=True))


def _of_share(counts: Tally, one: Requirement, looks: int) -> list[RequirementCheck]:
    counted, among, usage = np.array(one.counted), np.array(one.among), one.usage
    # A share of all the cases needs no outcomes, and a rate among one action needs only its own.
    matters = ((counted != counted[0]) | (among != among[0])).any(axis=0)[counts.action]
    whole = (counts.weights > 0) & ~counts.lacks(matters)

    def of_groups(table: Floats, missing: Floats) -> Floats:
        return np.asarray(np.vstack([table, missing])[counts.actual, counts.action], dtype=float)

    top, bottom = (of_groups(table, table[0]) for table in (counted, among))
    unit = counts.total(counts.weighed(2)) / np.maximum(counts.weights, 1e-300)
    floor = one.bound * (1 - one.bound) * counts.total(bottom * counts.weighed(2))

    def moments(missing: Floats) -> Moments:
        value = of_groups(usage, missing)
        sums = np.column_stack([counts.total(counts.weighed(i) * value**j) for i, j in POWERS])
        return Moments(sums, unit * usage.max(), unit * usage.min(), floor, np.zeros(len(unit)))

    least, most = moments(usage.min(axis=0)), moments(usage.max(axis=0))
    states = alarms(least, most, whole, counts.begun, EXACTLY_ZERO, looks).states
    hits, sizes = (counts.total(side * counts.weighed()) for side in (top, bottom))
    return _listed(one, hits, sizes, whole, states)


def _of_total(
    engine: Engine, counts: Tally, one: Requirement, actions: RowWise, looks: int
) -> list[RequirementCheck]:
    """The bound is on the mean over batches, so here a case is a whole batch."""
    counted = np.array(one.counted)[0].astype(float).tolist()

    def ask(rows: Rows) -> Query:
        used = rows.ops.pick(actions(rows), counted) * rows.numbers[one.amount or ""]
        per = [] if rows.period is None else [rows.period]
        return Query([rows.role("time"), *per], [rows.total_weight * used])

    found, periods = engine.totals(ask), counts.periods
    time, *per = (np.asarray(key, dtype=np.intp) for key in found.keys)
    batch = _batch_codes(time, per[0] if per else None)
    totals = total_by(batch, found.sums[0])
    # A batch that is longer than a period belongs to the last that it reaches.
    period = greatest(batch, time.astype(np.float64), len(totals)).astype(np.intp)
    usage, none = one.sign * (totals - one.bound), np.zeros(periods)
    terms = power_terms(np.ones(len(usage)), 1.0, usage)
    sums = np.column_stack([total_by(period, x, periods) for x in terms])
    high, low = greatest(period, usage, periods), -greatest(period, -usage, periods)
    moments, sizes = Moments(sums, high, low, none, none, are_batches=True), sums[:, 0]
    states = alarms(moments, moments, sizes > 0, sizes > 0, EXACTLY_ZERO, looks).states
    return _listed(one, total_by(period, totals, periods), sizes, sizes > 0, states)


def _listed(
    one: Requirement, tops: Floats, sizes: Floats, known: Bools, states: Sequence[bool | None]
) -> list[RequirementCheck]:
    return [
        RequirementCheck(one.text, float(top / size) if is_known and size else None, state)
        for top, size, is_known, state in zip(tops, sizes, known, states, strict=True)
    ]
