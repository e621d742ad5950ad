"""The incumbent's actions on these cases, and the cases whose action a new policy changes."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from countcost.core.errors import Notice, quote
from countcost.core.types import Column, Floats
from countcost.core.wording import amount, cases, percent
from countcost.evaluation.findings import Swap
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.policy_costs import PolicyCosts, charge
from countcost.evaluation.requirements import every_row
from countcost.evaluation.requirements.by_fold import sample_of
from countcost.evaluation.requirements.mixtures import MixtureSearch
from countcost.policy.allocation import Allocation, Assignment, RowWise
from countcost.policy.capacity import ROUNDING, Capacity
from countcost.policy.forced import overruled
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule, LabelRule
from countcost.problem.engine import Query, Totals, total_of
from countcost.problem.incumbent import action_places
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows
from countcost.problem.schema import Schema

# A place is valued by moving its cap up and down by this share.
_NUDGE = 0.25


class Today(NamedTuple):
    """What the incumbent does with these rows, and what it does on average over their orders."""

    rule: DecisionRule
    in_sample: Assignment
    randomised: Assignment


def today(problem: Problem) -> Today | None:
    """The incumbent's assignments, in this problem's actions."""
    own, costs = problem.schema.incumbent, problem.schema.costs
    if own is None:
        return None
    rule = own.options.saved or LabelRule(
        model=own.models[0],
        costs=costs,
        positive=problem.positive,
        flagging=problem.flagging,
        method="predicted",
    )
    places = action_places(rule.costs, costs)
    if not rule.capacities:
        only = _translated(Assignment(rule.decide), own, places)
        return Today(rule, only, only)
    return _queued(problem, rule, places)


def _translated(assignment: Assignment, own: Schema, places: list[int]) -> Assignment:
    """One of the incumbent's own assignments, from the problem's rows to the problem's actions."""

    def on_own_rows(function: RowWise) -> RowWise:
        return lambda rows: function(own.as_incumbent(rows))

    def actions(rows: Rows) -> Column:
        action = assignment.actions(own.as_incumbent(rows))
        return action if places == [*range(len(places))] else rows.ops.pick(action, places)

    return Assignment(actions, {places[a]: on_own_rows(p) for a, p in assignment.instead.items()})


@dataclass(frozen=True)
class _AsSeen:
    """A problem's engine, with the rows as its incumbent reads them."""

    problem: Problem
    arrays: Rows
    size: int

    def totals(self, ask: Callable[[Rows], Query]) -> Totals:
        own = self.problem.schema.incumbent
        assert own is not None
        return self.problem.engine.totals(lambda rows: ask(own.as_incumbent(rows)))


def _queued(problem: Problem, rule: DecisionRule, places: list[int]) -> Today:
    """An incumbent that fills capacities of its own.

    It may rank by stale costs, or by a score that is no probability, so it cannot say what a place
    is worth here. The shadow price is measured instead, from what a larger cap saves on a smaller.
    """
    own, rows = problem.schema.incumbent, problem.engine.arrays
    assert own is not None and rows is not None
    engine = _AsSeen(problem, own.as_incumbent(rows), problem.engine.size)

    def allocation(capacities: tuple[Capacity, ...]) -> Allocation:
        schema = replace(problem.schema, costs=own.costs, capacities=capacities, forced=own.forced)
        return replace(problem, schema=schema, engine=engine).allocation

    def on_average(queues: Allocation) -> Assignment:
        return _translated(queues.randomised(rule, Assignment(rule.actions)), own, places)

    prices = {}
    for cap in rule.capacities:
        step = _NUDGE * cap.limit if cap.is_share else math.ceil(_NUDGE * cap.limit)
        most = 1.0 if cap.is_share else math.inf
        ends = [replace(cap, limit=min(cap.limit + s, most)) for s in (-step, step)]
        nudged = [tuple(end if one is cap else one for one in rule.capacities) for end in ends]
        less, more = charge(problem, [on_average(allocation(each)) for each in nudged])
        sizes = _by_period(problem, engine.totals, cap, lambda _: 1.0)
        room = [float(end.in_periods(sizes, whole=not problem.is_weighted).sum()) for end in ends]
        if room[1] > room[0]:
            price = (less.total_cost - more.total_cost) / (room[1] - room[0])
            prices[places[rule.costs.actions.index(cap.action)]] = price
    queues = allocation(rule.capacities)
    whole = _translated(Assignment(queues.actions(rule)), own, places)
    return Today(rule, whole, replace(on_average(queues), shadow_prices=prices))


def _by_period(
    problem: Problem,
    totals: Callable[[Callable[[Rows], Query]], Totals],
    cap: Capacity,
    counted: RowWise,
) -> Floats:
    """The weight in deployment of some of the rows, in each of a capacity's periods."""
    return totals(
        lambda rows: Query([rows.period] if cap.per else [], [problem.size(rows) * counted(rows)])
    ).sums[0]


def with_unseen_swaps(saving: Estimate, was: PolicyCosts, now: PolicyCosts) -> Estimate:
    """Allow for one more case, of any class, that goes from any action to any other in use.

    Two policies that seldom differ may happen not to differ in the file, or only harmlessly. That
    does not show that they never will.
    """
    problem = was.problem
    present = problem.weights > 0
    scale, occurs = problem.units * problem.class_weights / problem.total_weight, was.total_weight
    if problem.is_sampled:
        # Every case's actions are known, so a swap that none has would be of one plain case.
        scale, occurs = np.full(len(scale), 1 / problem.all_cases), was.cases
    costs = (problem.mean_costs * scale[:, None])[present]
    old, new = (costs[:, np.unique(one.action[occurs > 0])] for one in (was, now))
    up, down = (old.max(axis=1) - new.min(axis=1)).max(), (old.min(axis=1) - new.max(axis=1)).min()
    return replace(saving, up=max(saving.up, float(up)), down=min(saving.down, float(down)))


def cannot_differ(one: DecisionRule, other: DecisionRule) -> bool:
    """Whether two rules are the same, or follow the same column of labels."""
    if isinstance(one, LabelRule) and isinstance(other, LabelRule):
        return (one.model.columns, one.forced) == (other.model.columns, other.forced)
    return one == other


def swaps(was: PolicyCosts, now: PolicyCosts) -> tuple[Swap, ...]:
    """Each change of action, the greatest saving first. The two were charged together."""
    problem, found = was.problem, []
    costs = problem.schema.costs
    if problem.missing is not None:
        pair = [was.assignment, now.assignment]
        was, now = charge(problem, pair, lambda rows: rows.ops.where(rows.labelled, 0, 1))
    changed = (was.action != now.action) & (was.cases > 0)
    for old, new in sorted(set(zip(was.action[changed], now.action[changed], strict=True))):
        cells = (was.action == old) & (now.action == new)
        labelled = cells & (was.part == 0)
        counts = np.bincount(was.actual[labelled], was.cases[labelled], len(costs.classes))
        classes = dict(zip(costs.classes, map(int, counts), strict=True))
        saving = math.fsum((was.cost - now.cost)[cells].tolist()) + 0.0
        names = (costs.actions[old], costs.actions[new])
        found.append(Swap(*names, int(was.cases[cells].sum()), classes, saving))
    return tuple(sorted(found, key=lambda swap: -swap.saving))


def unfair(problem: Problem, incumbent: Assignment) -> Iterator[Notice]:
    """A warning for each limit that binds the models, and that the incumbent breaks."""
    schema, totals = problem.schema, problem.engine.totals
    actions, unlike = schema.costs.actions, "so the comparison is not of like with like."
    for cap in schema.capacities:

        def takes(rows: Rows, action: int = actions.index(cap.action)) -> Column:
            return rows.ops.where(incumbent.actions(rows) == action, 1.0, 0.0)

        sizes, used = (_by_period(problem, totals, cap, each) for each in (lambda _: 1.0, takes))
        room = cap.in_periods(sizes, whole=not problem.is_weighted)
        if not (over := used > room * ROUNDING).any():
            continue
        given, allowed = used[over].sum(), room[over].sum()
        excess = f"{cases(given)} where there is room for {amount(allowed)}"
        if problem.is_weighted:
            share, limit = percent(given / sizes[over].sum()), percent(cap.limit)
            excess = f"{share} of the cases where there is room for {limit}"
        where = f"in {over.sum():,} of {len(over):,} periods " if cap.per else ""
        yield Notice(
            "incumbent_over_capacity",
            f"The incumbent breaks the capacity: {where}it gives {quote(cap.action)} to {excess}. "
            f"The models are held to it, {unlike}",
        )
    if schema.forced:

        def unforced(rows: Rows) -> Column:
            chosen = incumbent.actions(rows)
            differs = overruled(chosen, schema.forced, actions, rows) != chosen
            return rows.ops.where(differs, rows.count, 0.0)

        if broken := total_of(problem.engine, unforced):
            yield Notice(
                "incumbent_not_forced",
                f"The incumbent does not give the forced action to {cases(broken)}. The models "
                f"must, {unlike}",
            )
    for one in problem.requirements:
        if not _meets(problem, incumbent, one):
            yield Notice(
                "incumbent_fails_requirement",
                f"The incumbent does not meet {quote(one.text)} on these cases. The models "
                f"must, {unlike}",
            )


def _meets(problem: Problem, incumbent: Assignment, one: Requirement) -> bool:
    """Whether it meets a requirement on these cases, with no margin."""
    if problem.is_too_large_to_fetch:
        cells, actions = every_row.counted(problem, one, incumbent.actions)
        value = cells.evidence(one, actions, tail=0.05).value
        return not one.sign * value > one.sign * one.bound
    rows, sample = problem.at_hand, sample_of(problem)
    known = [(rows.actual == k) * 1.0 for k in range(len(problem.schema.classes))]
    return MixtureSearch(rows, sample, problem.allocation, [one], known).meets(incumbent)
