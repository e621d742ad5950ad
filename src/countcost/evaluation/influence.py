"""The variance of a mean cost, from its influence function.

A mean cost is `m = sum(w * loss) / W`, over cases of weight `w` that add up to `W`. A case's
influence on it is `w * (loss - m) / W`, and the variance of `m` is the sum of the squared
influences. Three things adjust that:

- Under a capacity, `loss` includes the shadow price of the place that the case takes.
- Under a given prevalence the class mix is fixed, so `m` is the mean of the case's own class.
- Where cases come in groups, a group's influences are added up before they are squared.
"""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from countcost.core.costs import is_constant
from countcost.core.types import Column, Floats
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.policy_costs import PolicyCosts
from countcost.problem.engine import Query, Totals
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# One policy's cost, or its excess over another's.
Contrast: TypeAlias = tuple[PolicyCosts, PolicyCosts | None]


def estimates(problem: Problem, wanted: Sequence[Contrast]) -> list[Estimate]:
    """Each contrast's mean per case, with the moments of its influences, in one pass."""
    total, options = problem.total_weight, problem.schema.options
    centres = [_centres(problem, one, other) for one, other in wanted]
    policies = dict.fromkeys(policy for pair in wanted for policy in pair if policy is not None)
    grouped = options.group is not None

    def influences(rows: Rows) -> Iterator[Column]:
        ops, weight = rows.ops, rows.weight * problem.class_weight(rows)
        scale = ops.keep(ops.where(rows.count > 0, weight / total, 0.0))
        losses = {policy: policy.loss(rows) for policy in policies}
        for (one, other), centre in zip(wanted, centres, strict=True):
            loss = losses[one] if other is None else losses[one] - losses[other]
            middle = ops.pick(rows.actual, centre.tolist()) if problem.is_adjusted else centre[0]
            yield ops.keep((loss - middle) * scale)

    def ask(rows: Rows) -> Query:
        if grouped:
            return Query([rows.group], (rows.count * each for each in influences(rows)))
        each = list(influences(rows))
        return Query([], (power for one in each for power in _powers(one, rows)), each, each)

    alike = is_constant(problem.schema.costs) and options.weight is None
    if alike and not grouped and not any(policy.assignment.instead for policy in policies):
        found = _by_cell(problem, wanted, centres)
    else:
        found = problem.engine.totals(ask)
    units = len(found.keys[0]) if grouped else problem.cases.sum()
    bessel = units / max(units - 1, 1)
    results = []
    for j, (one, other) in enumerate(wanted):
        if grouped:
            by_group = found.sums[j]
            moments = (by_group @ by_group, np.sum(by_group**3), by_group.min(), by_group.max())
        else:
            square, cube = found.sums[2 * j : 2 * j + 2]
            moments = (square[0], cube[0], found.lows[j][0], found.highs[j][0])
        variance, third, down, up = map(float, moments)
        unseen = _of_unseen_cases(problem, one, other, centres[j])
        results.append(
            Estimate(
                mean=one.mean_cost - (other.mean_cost if other else 0.0),
                variance=variance * bessel,
                third=third,
                up=max(up, float(unseen.max()), 0.0),
                down=min(down, float(unseen.min()), 0.0),
                groups=int(units) if grouped else None,
            )
        )
    return results


def _by_cell(problem: Problem, wanted: Sequence[Contrast], centres: Sequence[Floats]) -> Totals:
    """Where all the cases of a cell have the same influence, no pass over the rows is needed."""

    def loss(policy: PolicyCosts | None) -> Column:
        if policy is None:
            return 0.0
        return (problem.mean_costs + policy.shadow_prices)[policy.actual, policy.action]

    found = Totals([], [], [], [])
    for (one, other), centre in zip(wanted, centres, strict=True):
        scale = (one.cases > 0) * problem.class_weights[one.actual] / problem.total_weight
        influence = (loss(one) - loss(other) - centre[one.actual]) * scale
        found.sums.extend(np.array([one.cases @ influence**power]) for power in (2, 3))
        found.lows.append(influence.min(keepdims=True))
        found.highs.append(influence.max(keepdims=True))
    return found


def _powers(influence: Column, rows: Rows) -> Iterator[Column]:
    square = influence * influence
    square = square if isinstance(rows.count, float) else square * rows.count
    yield square
    yield square * influence


def _centres(problem: Problem, one: PolicyCosts, other: PolicyCosts | None) -> Floats:
    """The mean that each class's losses vary about: its own, if the class mix is fixed."""
    losses = one.class_losses - (other.class_losses if other else 0.0)
    if not problem.is_adjusted:
        return np.full(len(losses), losses.sum() / problem.total_weight)
    weights = problem.weights * problem.class_weights
    return np.divide(losses, weights, out=np.zeros_like(losses), where=weights > 0)


def _of_unseen_cases(
    problem: Problem, one: PolicyCosts, other: PolicyCosts | None, centres: Floats
) -> Floats:
    """The influence of an average case of each class, under each choice that the policies make.

    A dear mistake that happens not to occur in the file can still occur on new cases.
    """
    present, actions = problem.weights > 0, problem.cost_sums.shape[1]
    costs, occurs = problem.mean_costs[present], one.total_weight > 0
    if other is None:
        losses = costs[:, np.unique(one.action[occurs])]
    else:
        pairs = np.unique((one.action.astype(np.intp) * actions + other.action)[occurs])
        losses = costs[:, pairs // actions] - costs[:, pairs % actions]
    scale = (problem.units * problem.class_weights / problem.total_weight)[present]
    return np.asarray((losses - centres[present, None]) * scale[:, None])
