"""Where the money goes: case by case."""

import numpy as np

from countcost.evaluation.findings import CostlyCase
from countcost.evaluation.policy_costs import PolicyCosts
from countcost.policy.least_cost import cheapest
from countcost.problem.problem import Problem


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
