"""Where the money goes: by segment, and case by case."""

import math
from collections.abc import Sequence

import numpy as np

from countcost.core.types import Floats
from countcost.evaluation.findings import CostlyCase, Segment
from countcost.evaluation.policy_costs import PolicyCosts, charge
from countcost.policy.allocation import Assignment
from countcost.policy.least_cost import cheapest
from countcost.problem.problem import Problem


def segments(
    problem: Problem, assignments: Sequence[Assignment], baseline: Assignment
) -> list[tuple[Segment, ...] | None]:
    """Each assignment's cost in each segment."""
    names = problem.schema.segments
    if not names:
        return [None] * len(assignments)
    *policy_costs, base = charge(problem, [*assignments, baseline], lambda rows: rows.segment)

    def by_segment(values: Floats) -> list[float]:
        return list(map(float, np.bincount(base.part, values, len(names))))

    cases, weights = (
        by_segment(base.cases),
        by_segment(base.total_weight * problem.class_weights[base.actual]),
    )
    return [
        tuple(
            Segment(name, count, cost, cost / (weight or math.nan), before - cost)
            for name, count, weight, cost, before in zip(
                names, cases, weights, by_segment(charged.cost), by_segment(base.cost), strict=True
            )
        )
        for charged in policy_costs
    ]


def costliest(problem: Problem, charged: PolicyCosts, most: int) -> tuple[CostlyCase, ...] | None:
    """The rows where one case loses most against the best action for its class."""
    rows = problem.engine.arrays
    if not most or rows is None:
        return None
    size, costs = problem.engine.size, problem.schema.costs
    action = np.broadcast_to(charged.assignment.actions(rows), size)
    cost = rows.ops.pick(action, rows.own_costs)
    excess = cost - cheapest(rows.own_costs, range(len(costs.actions)))[1]
    wrong = np.flatnonzero((excess > 0) & (rows.total_weight > 0))
    wrong = wrong[np.argsort(-excess[wrong], kind="stable")]
    # A row with a count may have been repeated.
    wrong = wrong[np.sort(np.unique(rows.number[wrong], return_index=True)[1])][:most]
    return tuple(
        CostlyCase(
            place=problem.where(int(rows.number[i])),
            actual=costs.classes[rows.actual[i]],
            action=costs.actions[action[i]],
            cost=float(cost[i]),
            excess_cost=float(excess[i]),
        )
        for i in wrong
    )
