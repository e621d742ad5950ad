"""Cases that the file happens not to hold, and how far one of them would move a mean cost."""

from collections.abc import Iterator

import numpy as np

from countcost.core.costs import is_constant
from countcost.core.types import Column, Floats
from countcost.evaluation.policy_costs import PolicyCosts
from countcost.policy.allocation import Assignment
from countcost.policy.least_cost import cheapest
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# A saving allows for the largest case of a file this many times the size. Chosen by simulation.
_LARGER_FILE = 3


def of_average_cases(
    problem: Problem, one: PolicyCosts, other: PolicyCosts | None, centres: Floats
) -> Floats:
    """The influence of an average case of each class, under each choice that the policies make.

    A dear mistake that happens not to occur in the file can still occur on new cases.
    """
    present, actions = problem.weights > 0, problem.cost_sums.shape[1]
    costs, occurs = problem.mean_costs[present], one.total_weight > 0
    if other is None:
        losses = costs[:, np.flatnonzero(np.bincount(one.action, occurs))]
    else:
        pairs = np.flatnonzero(
            np.bincount(one.action.astype(np.intp) * actions + other.action, occurs)
        )
        losses = costs[:, pairs // actions] - costs[:, pairs % actions]
    scale = (problem.units * problem.class_weights / problem.total_weight)[present]
    return np.asarray((losses - centres[present, None]) * scale[:, None])


def of_largest_saving(problem: Problem, baseline: Assignment) -> float:
    """The influence of the case that would save most on the baseline, in a somewhat larger file.

    A class with few cases seldom shows its largest amounts, but the other rows show how large
    amounts get. So every row is tried as each class. For a rare class that is far more rows than
    the file is meant to stand for, and the result is scaled back as for a Pareto tail of index 2.
    """
    if is_constant(problem.schema.costs):
        return 0.0

    def savings(rows: Rows) -> Iterator[Column]:
        ops, action = rows.ops, baseline.actions(rows)
        for costs in rows.costs:
            saving = ops.pick(action, costs) - cheapest(costs, range(len(costs)), ops)[1]
            yield ops.where(rows.total_weight > 0, problem.unless_forced(saving, rows), 0.0)

    largest = np.concatenate(problem.engine.totals(lambda rows: Query(highs=savings(rows))).highs)
    largest *= np.sqrt(np.minimum(_LARGER_FILE * problem.cases / problem.cases.sum(), 1))
    scale = problem.units * problem.class_weights / problem.total_weight
    return float((largest * scale)[problem.weights > 0].max())
