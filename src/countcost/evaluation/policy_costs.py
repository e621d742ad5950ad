"""Charge assignments on a problem: what each one costs, by class and action."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from countcost.core.costs import is_constant
from countcost.core.types import Column, Floats, Ints
from countcost.policy.allocation import Assignment
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows


@dataclass(frozen=True, eq=False)
class PolicyCosts:
    """One assignment's costs, for each cell of rows that share a part, a class and all actions.

    `total_weight` and `squares` total the weights as observed. `cost` is at the class mix in
    deployment, and so is `shadow_cost`, the shadow price of the capacity that the cell takes.
    Assignments that were charged together have the same cells. Two charges of one assignment are
    equal whatever their cells, so that its losses are worked out once in a pass.
    """

    problem: Problem
    assignment: Assignment
    part: Ints
    actual: Ints
    action: Ints
    cases: Floats
    total_weight: Floats
    squares: Floats
    cost: Floats
    shadow_cost: Floats

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PolicyCosts) and other.assignment is self.assignment

    def __hash__(self) -> int:
        return hash(self.assignment)

    @cached_property
    def total_cost(self) -> float:
        costs, problem = self.cost, self.problem
        if costs_follow_counts(problem, [self.assignment]):
            # Counts add up exactly, so this does not depend on what was charged beside it.
            costs = self.table(self.cases) * problem.mean_costs * problem.class_weights[:, None]
        return math.fsum(costs[costs != 0].tolist()) + 0.0

    @property
    def mean_cost(self) -> float:
        return self.total_cost / self.problem.total_weight

    def table(self, values: Floats, parts: int | None = None) -> Floats:
        """Add up the cells' values by class and action, and by part if their number is given."""
        classes, actions = self.problem.cost_sums.shape
        cell = self.actual.astype(np.intp) * actions + self.action
        if parts is not None:
            cell += self.part.astype(np.intp) * classes * actions
        sums = np.bincount(cell, values, (parts or 1) * classes * actions).astype(np.float64)
        return sums.reshape((classes, actions) if parts is None else (parts, classes, actions))

    def loss(self, rows: Rows) -> Column:
        """Each row's cost, plus the shadow price of any capacity that it takes."""
        ops, assignment = rows.ops, self.assignment
        action = ops.keep(assignment.actions(rows))
        loss = ops.pick(action, rows.own_costs)
        if assignment.shadow_prices:
            loss = loss + ops.pick(action, self.shadow_prices.tolist())
        return ops.keep(sum(_randomness(self.problem, assignment, rows), start=loss))

    def unpriced(self) -> "PolicyCosts":
        """The same costs with no shadow prices."""
        assignment = replace(self.assignment, shadow_prices={})
        return replace(self, assignment=assignment, shadow_cost=np.zeros_like(self.shadow_cost))

    @property
    def shadow_prices(self) -> Floats:
        """Each action's shadow price, which is 0 unless it is capped."""
        return _shadow_prices(self.problem, self.assignment)

    @cached_property
    def class_losses(self) -> Floats:
        """The total of `loss` for each class, in deployment."""
        losses = self.cost + self.shadow_cost
        return np.bincount(self.actual, losses, len(self.problem.weights)).astype(np.float64)


def costs_follow_counts(problem: Problem, assignments: Iterable[Assignment]) -> bool:
    """Whether every case of a cell costs the same, and weighs the same."""
    alike = is_constant(problem.schema.costs) and not problem.has_weights
    return alike and not any(assignment.instead for assignment in assignments)


def charge(
    problem: Problem,
    assignments: Sequence[Assignment],
    part: Callable[[Rows], Column] = lambda _: 0,
) -> list[PolicyCosts]:
    """Charge every assignment in one pass over the rows."""
    constant = is_constant(problem.schema.costs)
    random = [assignment for assignment in assignments if assignment.instead]

    def sums(rows: Rows) -> Iterator[Column]:
        yield from (rows.count, rows.total_weight, rows.total_weight * rows.weight)
        for assignment in random:
            yield from (rows.total_weight * x for x in _randomness(problem, assignment, rows))
        if not constant:
            yield from (rows.total_weight * cost for cost in rows.own_costs)

    def ask(rows: Rows) -> Query:
        return Query([part(rows), rows.actual, *(a.actions(rows) for a in assignments)], sums(rows))

    found = problem.engine.totals(ask)
    parts, actual, *actions = found.keys
    cases, weight, squares, *rest = found.sums
    added = {assignment: (rest.pop(0), rest.pop(0)) for assignment in random}
    by_action = None if constant else np.column_stack(rest)
    class_weight, charged = problem.class_weights[actual], []
    first_of_class = actual.astype(np.intp) * problem.cost_sums.shape[1]
    for assignment, action in zip(assignments, actions, strict=True):
        more_cost, more_shadow = added.get(assignment, (0.0, 0.0))
        if by_action is None:
            cost = weight * problem.mean_costs.take(first_of_class + action)
        else:
            cost = by_action[np.arange(len(action)), action]
        shadow = weight * _shadow_prices(problem, assignment).take(action) + more_shadow
        cells = (parts, actual, action, cases, weight, squares)
        costs = ((cost + more_cost) * class_weight, shadow * class_weight)
        charged.append(PolicyCosts(problem, assignment, *cells, *costs))
    return charged


def action_shares(problem: Problem, assignment: Assignment) -> dict[str, float]:
    """Each action's share of all the cases, whether or not they have a class."""
    actions = problem.schema.costs.actions
    found = problem.engine.totals(lambda r: Query([assignment.actions(r)], [problem.size(r)]))
    given = np.bincount(found.keys[0], found.sums[0], len(actions))
    return dict(zip(actions, (given / given.sum()).tolist(), strict=True))


def _shadow_prices(problem: Problem, assignment: Assignment) -> Floats:
    actions = range(len(problem.schema.costs.actions))
    return np.array([assignment.shadow_prices.get(action, 0.0) for action in actions])


def _randomness(problem: Problem, assignment: Assignment, rows: Rows) -> list[Column]:
    """What the chance of a capped action adds to each row's cost, and to its shadow price."""
    if not assignment.instead:
        return []
    action, prices = assignment.actions(rows), _shadow_prices(problem, assignment).tolist()
    return [
        sum(p(rows) * (of[a] - rows.ops.pick(action, of)) for a, p in assignment.instead.items())
        for of in (rows.own_costs, prices)
    ]
