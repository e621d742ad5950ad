"""Baselines under requirements. They may choose at random, so each is a linear programme.

Its columns are whole assignments, and the answer is the cheapest mixture of them that meets the
requirements on average. Where there are too many to list, each next one is the cheapest at the
programme's shadow prices (Dantzig and Wolfe's column generation).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from countcost.core.types import Column, Floats
from countcost.evaluation.requirements.evidence import Sample
from countcost.policy.allocation import Allocation, Assignment, settled
from countcost.policy.least_cost import LeastCost, expected_costs
from countcost.policy.requirement import Requirement
from countcost.problem.rows import Rows

_MOST_COLUMNS = 200
# In units of the costs' and the usages' own sizes: the price of breaking a bound, and how much
# of that, or of a saving, is only rounding.
_PENALTY, _TOLERANCE = 1e6, 1e-9


class Mixture(NamedTuple):
    """Each row's probability of each action, and what that is believed to cost in all."""

    probabilities: Floats
    total_cost: float

    @property
    def assignment(self) -> Assignment:
        instead = {a: settled(column) for a, column in enumerate(self.probabilities.T)}
        return Assignment(settled(self.probabilities.argmax(axis=1)), instead)


@dataclass(frozen=True, eq=False)
class Programme:
    """Costs and usages when each row's classes have these `probabilities`."""

    rows: Rows
    sample: Sample
    allocation: Allocation
    requirements: Sequence[Requirement]
    probabilities: Sequence[Column]

    def among(self, assignments: Sequence[Assignment]) -> Mixture | None:
        """The cheapest mixture of some assignments, if one meets the requirements."""
        return self._mixture(assignments, self._solve([self._totals(a) for a in assignments])[0])

    def meets(self, assignment: Assignment) -> bool:
        """Whether one assignment meets the requirements by itself."""
        return bool(self._totals(assignment)[1:].max() <= _TOLERANCE)

    def best(self) -> Mixture | None:
        """The cheapest of all mixtures, if one meets the requirements."""
        prices, assignments = np.zeros(len(self.requirements)), []
        totals: list[Floats] = []
        shares, least = None, np.inf
        while len(totals) < _MOST_COLUMNS:
            priced = list((self._terms[0] + np.tensordot(prices, self._terms[1:], 1)).T)
            chooser = LeastCost(lambda _, priced=priced: priced)  # type: ignore[misc]
            assignment = self.allocation.randomised(chooser, Assignment(lambda _: 0))
            column = self._totals(assignment)
            if column[0] + prices @ column[1:] >= least - _TOLERANCE * (1 + prices.sum()):
                break
            assignments.append(assignment)
            totals.append(column)
            shares, prices = self._solve(totals)
            least = min(one[0] + prices @ one[1:] for one in totals)
        return self._mixture(assignments, shares)

    @cached_property
    def _costs(self) -> Floats:
        return self._table(expected_costs(self.probabilities, self.rows.costs))

    @cached_property
    def _terms(self) -> Floats:
        """Costs and then usages, by row and action, each scaled so that its totals are near 1."""
        terms, weight = [self._costs], self.sample.total_weight
        for one in self.requirements:
            allowed = one.sign * one.bound * self.sample.periods / weight.sum() if one.amount else 0
            terms.append(self._table(one.expected_usage(self.probabilities, self.rows)) - allowed)
        return np.array([term / (weight @ np.abs(term).max(axis=1) or 1) for term in terms])

    def _table(self, by_action: Sequence[Column]) -> Floats:
        size = len(self.sample.actual)
        return np.column_stack([np.broadcast_to(c, size) for c in by_action]).astype(np.float64)

    def _chances(self, assignment: Assignment) -> Floats:
        size, actions = self._costs.shape
        table = self._table([assignment.instead.get(a, _never)(self.rows) for a in range(actions)])
        table[np.arange(size), assignment.actions(self.rows)] += 1 - table.sum(axis=1)
        return table

    def _totals(self, assignment: Assignment) -> Floats:
        weights = self._chances(assignment) * self.sample.total_weight[:, None]
        return np.asarray(np.tensordot(self._terms, weights, 2))

    @staticmethod
    def _solve(totals: Sequence[Floats]) -> tuple[Floats | None, Floats]:
        """Each column's share, or None if a bound must be broken; and the shadow prices."""
        from scipy.optimize import linprog

        table, bounds = np.array(totals).T, len(totals[0]) - 1
        found = linprog(
            np.append(table[0], np.full(bounds, _PENALTY)),
            A_ub=np.column_stack([table[1:], -np.eye(bounds)]),
            b_ub=np.zeros(bounds),
            A_eq=[np.append(np.ones(len(totals)), np.zeros(bounds))],
            b_eq=[1.0],
        )
        assert found.x is not None
        shares, broken = np.split(found.x, [len(totals)])
        return None if broken.max() > _TOLERANCE else shares, -np.asarray(found.ineqlin.marginals)

    def _mixture(self, assignments: Sequence[Assignment], shares: Floats | None) -> Mixture | None:
        if shares is None:
            return None
        used = [(share, one) for share, one in zip(shares, assignments, strict=True) if share > 0]
        table = np.sum([share * self._chances(one) for share, one in used], axis=0)
        return Mixture(table, float(self.sample.total_weight @ (table * self._costs).sum(axis=1)))


def _never(_: Rows) -> float:
    return 0.0
