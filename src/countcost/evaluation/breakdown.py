"""Where the money goes: by segment, and case by case."""

import math
from collections.abc import Sequence

import numpy as np

from countcost.core.types import Floats
from countcost.evaluation.charges import Account, Decider, charge
from countcost.evaluation.results import CostlyCase, Segment
from countcost.policy.plan import cheapest
from countcost.tables.problem import Problem


def segments(
    problem: Problem, deciders: Sequence[Decider], baseline: Decider
) -> list[tuple[Segment, ...] | None]:
    """Each decider's cost in each segment."""
    names = problem.layout.segments
    if not names:
        return [None] * len(deciders)
    *accounts, base = charge(problem, [*deciders, baseline], lambda rows: rows.segment)

    def by_segment(values: Floats) -> list[float]:
        return list(map(float, np.bincount(base.part, values, len(names))))

    cases, weights = by_segment(base.cases), by_segment(base.mass * problem.factors[base.actual])
    return [
        tuple(
            Segment(name, count, cost, cost / (weight or math.nan), before - cost)
            for name, count, weight, cost, before in zip(
                names, cases, weights, by_segment(account.cost), by_segment(base.cost), strict=True
            )
        )
        for account in accounts
    ]


def costliest(problem: Problem, account: Account, most: int) -> tuple[CostlyCase, ...] | None:
    """The rows where one case loses most against the best action for its class."""
    rows = problem.engine.arrays
    if not most or rows is None:
        return None
    size, costs = problem.engine.size, problem.layout.costs
    action = np.broadcast_to(account.decider.act(rows), size)
    cost = rows.ops.pick(action, rows.own_costs)
    excess = cost - cheapest(rows.own_costs, range(len(costs.actions)))[1]
    wrong = np.flatnonzero((excess > 0) & (rows.mass > 0))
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
