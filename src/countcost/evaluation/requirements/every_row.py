"""A requirement's evidence from every row, where only a sample of them is at hand."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from countcost.core.errors import Notice
from countcost.core.ops import Ops
from countcost.core.types import Column
from countcost.evaluation.requirements.evidence import Evidence, Sample
from countcost.evaluation.requirements.holding import Holder
from countcost.policy.allocation import RowWise
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# Bands to a factor of e. What varies inside one is about 1 / (12 * 16**2) of a mean square.
_BANDS = 16


def counted(problem: Problem, one: Requirement, actions: RowWise) -> tuple[Sample, Column]:
    """Every row in one pass, as a sample of cells with their actions.

    A cell's rows share a class, an action, a period, and a narrow band of weights and of amounts.
    It has their mean weight and amount, so the requirement's value is exact.
    """

    def ask(rows: Rows) -> Query:
        weight, amount = rows.weight, rows.numbers[one.amount] if one.amount else 0.0
        keys = [rows.actual, actions(rows), rows.role("per", 0)]
        keys += [_band(weight, rows.ops), _band(amount, rows.ops)]
        return Query(keys, [1.0, weight, weight * amount], [weight], [weight])

    found = problem.engine.totals(ask)
    (actual, action, period, *_), (count, weight, total) = found.keys, found.sums
    # Weights that are all alike must stay so to the last digit, as they get exact limits.
    mean = np.clip(weight / count, found.lows[0], found.highs[0]) * problem.class_weights[actual]
    amounts = np.divide(total, weight, out=np.zeros(len(total)), where=weight > 0)
    periods = None if problem.schema.options.per is None else period
    sample = Sample(actual, count, mean, {one.amount or "": amounts}, problem.is_adjusted)
    return replace(sample, period=periods), action


def _band(values: Column, ops: Ops) -> Column:
    size = ops.keep(ops.floor(_BANDS * (ops.log(ops.maximum(ops.abs(values), 1e-300)) + 700)))
    return ops.where(values < 0, -size, size)


def evidence(
    problem: Problem, holder: Holder, rule: DecisionRule, wanted: Sequence[Requirement]
) -> list[Evidence]:
    """What `holder.evidence` would be if the holder had every row."""
    if not problem.is_too_large_to_fetch:
        return holder.evidence(rule, wanted)
    found, judge = [], holder.judge(wanted)
    for j, one in enumerate(wanted):
        sample, actions = counted(problem, one, problem.allocation.actions(rule))
        is_sure = holder.is_overruled(rule, one)
        found.append(replace(judge, sample=sample).evidence(j, actions, is_sure))
    return found


def sampled(problem: Problem) -> list[Notice]:
    """A note where the searches under requirements saw only a sample."""
    if not (problem.requirements and problem.is_too_large_to_fetch):
        return []
    message = (
        f"The search for policies and baselines that meet the requirements saw a sample of "
        f"{len(problem.at_hand.actual):,} rows. What it found was tested and charged on all "
        f"{problem.engine.size:,}. A search of every row, in memory, may find a cheaper policy or "
        "meet a tighter bound."
    )
    return [Notice("requirements_sampled", message)]
