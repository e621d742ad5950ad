"""What models are measured against: one action for all, the amounts alone, and perfection."""

import math

from countcost.core.costs import is_constant
from countcost.core.types import Column, Floats
from countcost.policy.allocation import Assignment, Constant
from countcost.policy.least_cost import LeastCost, expected_costs
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows


def constant_costs(problem: Problem) -> Floats:
    """The total cost of giving every case each action."""
    return problem.class_weights @ problem.cost_sums


def baseline(problem: Problem) -> Constant:
    """The cheapest way to treat every case alike. Of two equal ways, flagging nobody wins."""
    totals = constant_costs(problem)
    order = sorted(range(len(totals)), key=lambda action: action == problem.flagging)
    return problem.allocation.cheapest_constant(totals, order)


def no_model(problem: Problem) -> Assignment | None:
    """With per-row costs: least expected cost when every case has the class shares as its odds."""
    if is_constant(problem.schema.costs):
        return None

    def costs(rows: Rows) -> list[Column]:
        return expected_costs(problem.shares.tolist(), rows.costs, rows.ops)

    return problem.allocation.allocate(LeastCost(costs, problem.flagging), costs).randomised


def perfect(problem: Problem) -> float:
    """The cost if every case got the best action for its class, within any capacity."""
    uncapped = math.fsum((problem.perfect_sums * problem.class_weights).tolist()) + 0.0
    return problem.allocation.least_total(uncapped)
