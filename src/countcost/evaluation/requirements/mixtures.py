"""Baselines under requirements. They may choose at random, so each is a linear programme.

Its columns are whole assignments, and the answer is the cheapest mixture of them that meets the
requirements on average. Where there are too many to list, each next one is the cheapest at the
programme's shadow prices (Dantzig and Wolfe's column generation).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from countcost.core.types import Column, Floats
from countcost.evaluation.requirements.evidence import Sample
from countcost.policy.allocation import Allocation, Assignment, precomputed
from countcost.policy.least_cost import LeastCost, cheapest, expected_costs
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
    assignment: Assignment


@dataclass(frozen=True, eq=False)
class MixtureSearch:
    """Costs and usages when each row's classes have these `probabilities`.

    Where `rows` were fetched from an engine, `believed` gives those probabilities for any rows.
    """

    rows: Rows
    sample: Sample
    allocation: Allocation
    requirements: Sequence[Requirement]
    probabilities: Sequence[Column]
    believed: Callable[[Rows], Sequence[Column]] | None = None

    def among(self, assignments: Sequence[Assignment]) -> Mixture | None:
        """The cheapest mixture of some assignments, if one meets the requirements."""
        return self._mixture(assignments, self._solve([self._totals(a) for a in assignments])[0])

    def meets(self, assignment: Assignment) -> bool:
        """Whether one assignment meets the requirements by itself."""
        return bool(self._totals(assignment)[1:].max() <= _TOLERANCE)

    def best(self) -> Mixture | None:
        """The cheapest of all mixtures, if one meets the requirements.

        Each row chooses alone, so it must weigh the same in its cost and in every usage.
        """
        assert self.sample.with_unlabelled is None
        prices, assignments = np.zeros(len(self.requirements)), []
        totals: list[Floats] = []
        shares, least = None, np.inf
        while len(totals) < _MOST_COLUMNS:
            chooser = LeastCost(partial(self._priced, np.append(1.0, prices) / self._scaled[1]))
            assignment = self.allocation.randomised(chooser, Assignment(lambda _: 0))
            column = self._totals(assignment)
            if column[0] + prices @ column[1:] >= least - _TOLERANCE * (1 + prices.sum()):
                break
            assignments.append(assignment)
            totals.append(column)
            shares, prices = self._solve(totals)
            least = min(one[0] + prices @ one[1:] for one in totals)
        return self._mixture(assignments, shares)

    def _priced(self, factors: Floats, rows: Rows) -> list[Column]:
        """The same arithmetic serves the rows at hand and an engine's, so that ties fall alike."""
        terms = self._own_terms
        if self.believed is not None and rows is not self.rows:
            terms = self._terms_of(self.believed(rows), rows)
        used = [(f, term) for f, term in zip(factors.tolist(), terms, strict=True) if f]
        actions = range(len(terms[0]))
        return [rows.ops.keep(sum(f * term[a] for f, term in used)) for a in actions]

    def _terms_of(self, probabilities: Sequence[Column], rows: Rows) -> list[list[Column]]:
        """Costs and then usages, by action."""
        usages = (one.expected_usage(probabilities, rows) for one in self.requirements)
        return [expected_costs(probabilities, rows.costs, rows.ops), *usages]

    @cached_property
    def _own_terms(self) -> list[list[Column]]:
        return self._terms_of(self.probabilities, self.rows)

    @cached_property
    def _costs(self) -> Floats:
        return self._table(self._own_terms[0])

    @cached_property
    def _scaled(self) -> tuple[Floats, Floats]:
        """The weighted terms by row and action, less their bounds, over scales that put totals
        near 1. A requirement that needs no classes counts every row, as it does for a model."""
        terms = [self._costs * self.sample.total_weight[:, None]]
        for one, usage in zip(self.requirements, self._own_terms[1:], strict=True):
            weight = (self.sample if one.needs_classes else self.sample.every_case).total_weight
            allowed = one.sign * one.bound * self.sample.periods / weight.sum() if one.amount else 0
            terms.append((self._table(usage) - allowed) * weight[:, None])
        scales = np.array([np.abs(term).max(axis=1).sum() or 1 for term in terms])
        return np.array(terms) / scales[:, None, None], scales

    def _table(self, by_action: Sequence[Column]) -> Floats:
        size = len(self.sample.actual)
        return np.column_stack([np.broadcast_to(c, size) for c in by_action]).astype(np.float64)

    def _chances(self, assignment: Assignment) -> Floats:
        return self._table(_chances(assignment, self.rows))

    def _totals(self, assignment: Assignment) -> Floats:
        return np.asarray(np.tensordot(self._scaled[0], self._chances(assignment), 2))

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
        total = float(self.sample.total_weight @ (table * self._costs).sum(axis=1))
        if self.believed is not None:
            return Mixture(table, total, _row_wise(used, table.shape[1]))
        instead = {a: precomputed(column) for a, column in enumerate(table.T)}
        return Mixture(table, total, Assignment(precomputed(table.argmax(axis=1)), instead))


def _chances(assignment: Assignment, rows: Rows) -> list[Column]:
    """Each row's probability of each action."""
    instead = [assignment.instead.get(a, _never)(rows) for a in range(len(rows.entries[0]))]
    action, left = assignment.actions(rows), 1 - sum(instead)
    return [p + rows.ops.where(action == a, left, 0.0) for a, p in enumerate(instead)]


def _row_wise(used: Sequence[tuple[float, Assignment]], actions: int) -> Assignment:
    """A mixture that can be worked out on an engine."""

    def mixed(rows: Rows) -> list[Column]:
        each = ([float(share) * p for p in _chances(one, rows)] for share, one in used)
        return [sum(parts) for parts in zip(*each, strict=True)]

    def chance(action: int, rows: Rows) -> Column:
        return mixed(rows)[action]

    def likeliest(rows: Rows) -> Column:
        return cheapest([-p for p in mixed(rows)], range(actions), rows.ops)[0]

    return Assignment(likeliest, {a: partial(chance, a) for a in range(actions)})


def _never(_: Rows) -> float:
    return 0.0
