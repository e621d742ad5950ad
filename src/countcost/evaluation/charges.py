"""Charge policies on a problem: what each one costs, and how the cases pull on that figure."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from countcost.core.costs import is_constant
from countcost.core.types import Column, Floats, Ints
from countcost.evaluation.intervals import Spread
from countcost.policy.plan import Rationed
from countcost.tables.problem import Problem
from countcost.tables.rows import Query, Rows, Totals


@dataclass(frozen=True, eq=False)
class Decider:
    """Gives rows their actions.

    `chance` is each row's chance of the capped action instead. `price` is what a unit of that is
    worth at the margin: a case that takes one displaces another, which is part of its pull on the
    total.
    """

    act: Callable[[Rows], Column]
    chance: Callable[[Rows], Column] | None = None
    price: float = 0.0


def settled(values: Column) -> Callable[[Rows], Column]:
    """A column that is already worked out, for rows in memory."""
    return lambda rows: values[rows.span] if rows.span else values


def shared_evenly(rationed: Rationed, price: float) -> Decider:
    """A capacity as it works out on average, whatever the order and the weights of the rows."""
    part = rationed.served.part
    actions = np.where(part == 1, rationed.capped, rationed.otherwise)
    chance = np.where(part == 1, 0.0, part)
    return Decider(settled(actions), settled(chance) if chance.any() else None, price)


def _by_chance(decider: Decider, rows: Rows, capped: int | None) -> tuple[Column, Column]:
    """Each row's chance of the capped action, and what that adds to its cost."""
    if decider.chance is None or capped is None:
        return 0.0, 0.0
    chance, costs = decider.chance(rows), rows.own_costs
    return chance, chance * (costs[capped] - rows.ops.pick(decider.act(rows), costs))


@dataclass(frozen=True, eq=False)
class Account:
    """One decider's charges, for each cell of rows that share a part, a class and all actions.

    `mass` and `squares` total the weights as observed, and `taken` is the part of `mass` that gets
    the capped action. `cost` is at the class mix in deployment. Accounts that were charged
    together have the same cells.
    """

    problem: Problem
    decider: Decider
    part: Ints
    actual: Ints
    action: Ints
    cases: Floats
    mass: Floats
    squares: Floats
    taken: Floats
    cost: Floats

    @cached_property
    def total_cost(self) -> float:
        return math.fsum(self.cost.tolist()) + 0.0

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
        """Each row's cost, plus the price of any capacity that it takes."""
        action = rows.ops.keep(self.decider.act(rows))
        loss = rows.ops.pick(action, rows.own_costs)
        if (capped := self.problem.capped) is not None:
            chance, extra = _by_chance(self.decider, rows, capped)
            loss = loss + extra + self.decider.price * ((action == capped) + chance)
        return rows.ops.keep(loss)

    @property
    def class_losses(self) -> Floats:
        """The total of `loss` for each class, in deployment."""
        losses = self.cost + self.decider.price * self.taken * self.problem.factors[self.actual]
        return np.bincount(self.actual, losses, len(self.problem.weights)).astype(np.float64)


def charge(
    problem: Problem, deciders: Sequence[Decider], part: Callable[[Rows], Column] = lambda _: 0
) -> list[Account]:
    """Charge every decider in one pass over the rows."""
    constant = is_constant(problem.layout.costs)

    def sums(rows: Rows) -> Iterator[Column]:
        yield from (rows.count, rows.mass, rows.mass * rows.weight)
        for decider in (d for d in deciders if d.chance):
            yield from (rows.mass * x for x in _by_chance(decider, rows, problem.capped))
        if not constant:
            yield from (rows.mass * cost for cost in rows.own_costs)

    found = problem.engine.totals(
        lambda rows: Query([part(rows), rows.actual, *(d.act(rows) for d in deciders)], sums(rows))
    )
    parts, actual, *actions = found.keys
    cases, mass, squares, *rest = found.sums
    by_chance = {d: (rest.pop(0), rest.pop(0)) for d in deciders if d.chance}
    by_action = None if constant else np.column_stack(rest)
    accounts = []
    for decider, action in zip(deciders, actions, strict=True):
        chance, extra = by_chance.get(decider, (0.0, 0.0))
        taken = mass * (action == problem.capped) + chance
        if by_action is None:
            cost = mass * problem.mean_costs[actual, action]
        else:
            cost = by_action[np.arange(len(action)), action]
        cost = (cost + extra) * problem.factors[actual]
        accounts.append(
            Account(problem, decider, parts, actual, action, cases, mass, squares, taken, cost)
        )
    return accounts


def spreads(problem: Problem, wanted: Sequence[tuple[Account, Account | None]]) -> list[Spread]:
    """The spread of each account's mean cost, or of its excess over another's, in one pass."""
    total = problem.total_weight
    centres = [_centres(problem, one, other) for one, other in wanted]
    grouped = problem.layout.options.group is not None

    def pulls(rows: Rows) -> Iterator[Column]:
        ops = rows.ops
        scale = ops.keep(ops.where(rows.count > 0, rows.weight * problem.factor(rows) / total, 0.0))
        accounts = dict.fromkeys(a for pair in wanted for a in pair if a is not None)
        losses = {account: account.loss(rows) for account in accounts}
        for (one, other), centre in zip(wanted, centres, strict=True):
            loss = losses[one] if other is None else losses[one] - losses[other]
            middle = ops.pick(rows.actual, centre.tolist()) if problem.is_adjusted else centre[0]
            yield ops.keep((loss - middle) * scale)

    def ask(rows: Rows) -> Query:
        if grouped:
            return Query([rows.group], (rows.count * pull for pull in pulls(rows)))
        each = list(pulls(rows))
        return Query([], (s for pull in each for s in _powers(pull, rows)), each, each)

    alike = is_constant(problem.layout.costs) and problem.layout.options.weight is None
    if alike and not grouped and not any(a.decider.chance for pair in wanted for a in pair if a):
        found = _cell_pulls(problem, wanted, centres)
    else:
        found = problem.engine.totals(ask)
    units = len(found.keys[0]) if grouped else problem.cases.sum()
    bessel = units / max(units - 1, 1)
    results = []
    for j, (one, other) in enumerate(wanted):
        if grouped:
            pull = found.sums[j]
            moments = (pull @ pull, np.sum(pull**3), pull.min(), pull.max())
        else:
            moments = (
                *(found.sums[2 * j + i][0] for i in (0, 1)),
                found.lows[j][0],
                found.highs[j][0],
            )
        variance, third, down, up = map(float, moments)
        unseen = _unseen_pulls(problem, one, other, centres[j])
        results.append(
            Spread(
                mean=one.mean_cost - (other.mean_cost if other else 0.0),
                variance=variance * bessel,
                third=third,
                up=max(up, float(unseen.max()), 0.0),
                down=min(down, float(unseen.min()), 0.0),
                groups=int(units) if grouped else None,
            )
        )
    return results


def _cell_pulls(
    problem: Problem, wanted: Sequence[tuple[Account, Account | None]], centres: Sequence[Floats]
) -> Totals:
    """Where all the cases of a cell pull alike, the accounts spare a pass over the rows."""

    def loss(account: Account | None) -> Column:
        if account is None:
            return 0.0
        price = account.decider.price * (account.action == problem.capped)
        return problem.mean_costs[account.actual, account.action] + price

    found = Totals([], [], [], [])
    for (one, other), centre in zip(wanted, centres, strict=True):
        scale = (one.cases > 0) * problem.factors[one.actual] / problem.total_weight
        pull = (loss(one) - loss(other) - centre[one.actual]) * scale
        found.sums.extend(np.array([one.cases @ pull**power]) for power in (2, 3))
        found.lows.append(pull.min(keepdims=True))
        found.highs.append(pull.max(keepdims=True))
    return found


def _powers(pull: Column, rows: Rows) -> Iterator[Column]:
    square = pull * pull if isinstance(rows.count, float) else pull * pull * rows.count
    yield square
    yield square * pull


def _centres(problem: Problem, one: Account, other: Account | None) -> Floats:
    """The mean that each class's losses vary about: its own, if the class mix is fixed."""
    losses = one.class_losses - (other.class_losses if other else 0.0)
    if not problem.is_adjusted:
        return np.full(len(losses), losses.sum() / problem.total_weight)
    weights = problem.weights * problem.factors
    return np.divide(losses, weights, out=np.zeros_like(losses), where=weights > 0)


def _unseen_pulls(problem: Problem, one: Account, other: Account | None, centres: Floats) -> Floats:
    """The pull of an average case of each class, under each choice that the deciders do make.

    A dear mistake that happens not to occur in the file can still occur on new cases.
    """
    present, actions = problem.weights > 0, problem.cost_sums.shape[1]
    costs = problem.mean_costs[present]
    if other is None:
        losses = costs[:, np.unique(one.action[one.mass > 0])]
    else:
        pairs = np.unique((one.action.astype(np.intp) * actions + other.action)[one.mass > 0])
        losses = costs[:, pairs // actions] - costs[:, pairs % actions]
    scale = (problem.units * problem.factors / problem.total_weight)[present]
    return np.asarray((losses - centres[present, None]) * scale[:, None])
