"""Requirements on the charged rows: did what was shown beforehand go on holding?"""

import math
from dataclasses import replace

import numpy as np

from countcost.core.types import Column, Floats
from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.requirements.by_fold import (
    ENOUGH_PERIODS,
    Checked,
    as_fixed,
    holder_of,
    sample_of,
)
from countcost.evaluation.requirements.evidence import Evidence
from countcost.policy.allocation import Assignment
from countcost.policy.requirement import Requirement
from countcost.problem.problem import Problem


def checked_later(problem: Problem, final: Fitted, assignment: Assignment) -> list[Checked]:
    """For a policy that was held to its requirements, with a margin, where it was learned.

    That margin is spent, so a second one is not asked of the charged rows. A requirement is met if
    it holds on them, and it takes evidence to rule the model out.
    """
    checked = []
    for before, (by_case, found) in zip(
        final.checked, _evidence(problem, final, assignment), strict=True
    ):
        one, value = before.requirement, found.value
        shown = "The cases that were learned from showed it"
        met, fails, reason = False, False, before.reason
        if not before.met:
            fails = True
        elif math.isnan(value):
            reason = f"{shown}, but here it is a share of no cases."
        elif not by_case.may_meet(one):
            fails, reason = True, f"{shown}, but these break it by more than luck explains."
        elif not (met := one.is_met_by(value)):
            reason = f"{shown}, but these miss it, though by no more than luck explains."
        checked.append(Checked(one, found, met, fails, reason, before.is_dropped))
    return checked


def checked_over_time(problem: Problem, fitted: Fitted) -> Fitted:
    """A fixed policy's checks, with limits that allow for the periods differing."""
    pairs = zip(fitted.checked, _evidence(problem, fitted, fitted.in_sample), strict=True)
    return replace(fitted, checked=[as_fixed(problem, c.requirement, e) for c, (_, e) in pairs])


def _evidence(
    problem: Problem, fitted: Fitted, assignment: Assignment
) -> list[tuple[Evidence, Evidence]]:
    """Each requirement's limits for these periods, and then for periods like them."""
    wanted = problem.requirements
    if not wanted:
        return []
    holder = holder_of(problem, fitted.rule)
    judge, actions = holder.judge(wanted), _actions(problem, assignment)
    over_time, time = judge, holder.rows.role("time")
    if time is not None:
        periods, codes = np.unique(time, return_inverse=True)
        if len(periods) >= ENOUGH_PERIODS:
            over_time = replace(judge, sample=replace(judge.sample, period=codes))
    found = []
    for j, one in enumerate(wanted):
        is_sure = (fitted.holder or holder).is_overruled(fitted.rule, one)
        own = judge.evidence(j, actions, is_sure)
        # A total has periods of its own, for which its limits allow already.
        other = own if one.amount else over_time.evidence(j, actions, is_sure)
        found.append((own, Evidence(own.value, min(own.low, other.low), max(own.high, other.high))))
    return found


def by_period(problem: Problem, assignment: Assignment, one: Requirement) -> Floats:
    """A requirement's value in each period. A total is the mean over the values of `--per`."""
    rows, periods = problem.engine.arrays, len(problem.schema.periods)
    assert rows is not None
    sample = sample_of(problem)
    time, cell = rows.role("time"), (sample.actual, _actions(problem, assignment))
    top, bottom = (np.array(mask)[cell] * sample.total_weight for mask in (one.counted, one.among))
    sizes = np.bincount(time, bottom, periods)
    if one.amount is not None:
        top = top * sample.amounts[one.amount]
        # One of them that lies across two periods counts in each by its share of the cases.
        shares = sample.count / np.bincount(rows.period, sample.count)[rows.period]
        sizes = np.bincount(time, shares, periods)
    return np.asarray(np.bincount(time, top, periods) / np.where(sizes > 0, sizes, np.nan))


def _actions(problem: Problem, assignment: Assignment) -> Column:
    return np.broadcast_to(assignment.actions(problem.engine.arrays), problem.engine.size)
