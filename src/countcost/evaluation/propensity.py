"""Influences on a mean cost, where some labelled cases stand for unlabelled ones.

A case of weight `w` in stratum `h` has the influence `(v * (loss - m_h) + w * (m_h - m)) / W`.
Here `v` is its inverse-propensity weight, or 0 if it is unlabelled, `m_h` is the stratum's mean
loss and `m` the whole mean. Who takes a capacity's places is known for every case, so a shadow
price counts by `w` alone. See `problem.missing_outcomes` for the strata.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from countcost.core.types import Column, Floats
from countcost.evaluation.policy_costs import PolicyCosts
from countcost.problem.engine import Query
from countcost.problem.missing_outcomes import SAMPLED, UNKNOWN
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# A case is thinly sampled if, were it seen, it would stand for more than this share of the file.
THIN = 0.05


class Design(NamedTuple):
    """What the propensities of all the sampled cases imply, whichever of them were seen.

    `unit` is what the next case to be seen should weigh. `thin` is the weight of the cases that
    are thinly sampled, and `thin_seen` the weight that those of them which were seen are given.
    """

    unit: float
    thin: float
    thin_seen: float


def design(problem: Problem) -> Design:
    """Kish's unit weight. A few cases that will hardly ever be seen count for only their own."""
    missing = problem.missing
    assert missing is not None

    def ask(rows: Rows) -> Query:
        ops, is_sampled = rows.ops, missing.stratum(rows) == SAMPLED
        size = ops.keep(ops.where(is_sampled, problem.size(rows), 0.0))
        if_seen = rows.given_weight / ops.maximum(rows.role("propensity"), 1e-100)
        is_thin = ops.where(if_seen > THIN * problem.total_weight, 1, 0)
        return Query([is_thin], [size, size * if_seen, ops.where(is_sampled, rows.total_weight, 0)])

    found = problem.engine.totals(ask)
    sizes, squares, seen = found.by_code(2)
    plain, thin = np.divide(squares, sizes, out=np.zeros(2), where=sizes > 0)
    return Design(float(max(plain, min(thin, sizes[1]))), float(sizes[1]), float(seen[1]))


class Stratified:
    """Some policies' mean losses in each stratum, from one pass, and the influences on them."""

    def __init__(self, problem: Problem, policies: Sequence[PolicyCosts]) -> None:
        missing = problem.missing
        assert missing is not None
        self._problem, self._stratum = problem, missing.stratum
        self._unpriced = {policy: policy.unpriced() for policy in policies}

        def sums(rows: Rows) -> Iterator[Column]:
            size = rows.ops.keep(rows.count * self._own_weight(rows))
            yield from (size, size * rows.given_weight)
            for policy in policies:
                cost, shadow = self._parts(policy, rows)
                yield from (rows.total_weight * cost, size * shadow)

        def ask(rows: Rows) -> Query:
            actions = (policy.assignment.actions(rows) for policy in policies)
            return Query([missing.stratum(rows), *actions], sums(rows))

        found = problem.engine.totals(ask)
        occurs = found.sums[0] > 0
        self._strata, *actions = (np.asarray(key)[occurs].astype(np.intp) for key in found.keys)
        sizes, squares, *rest = (np.bincount(self._strata, x[occurs], 3) for x in found.sums)
        self._shares, sizes = sizes / problem.total_weight, np.where(sizes > 0, sizes, 1.0)
        self._units = squares / sizes
        self._actions = dict(zip(policies, actions, strict=True))
        self._means = {p: costs / sizes for p, costs in zip(policies, rest[::2], strict=True)}
        shadows = (float(totals.sum()) / problem.total_weight for totals in rest[1::2])
        self._shadows = dict(zip(policies, shadows, strict=True))

    def influence(self, one: PolicyCosts, other: PolicyCosts | None, rows: Rows) -> Column:
        """The influence of one of each row's cases on a policy's mean, or on a difference."""
        ops, means = rows.ops, self._mean_losses(one, other)
        cost, shadow = self._parts(one, rows)
        centre = float(means @ self._shares) + self._shadows[one]
        if other is not None:
            less = self._parts(other, rows)
            cost, shadow, centre = cost - less[0], shadow - less[1], centre - self._shadows[other]
        mean = ops.keep(ops.pick(self._stratum(rows), means.tolist()))
        total = rows.weight * (cost - mean) + self._own_weight(rows) * (mean + shadow - centre)
        return ops.keep(ops.where(rows.count > 0, total / self._problem.total_weight, 0.0))

    def of_average_cases(self, one: PolicyCosts, other: PolicyCosts | None, unit: float) -> Floats:
        """The influence of an average case of each class, under each choice made in each stratum.

        The few sampled cases that were seen may happen to hold no dear one. It would weigh `unit`.
        """
        problem, means = self._problem, self._mean_losses(one, other)
        costs = problem.mean_costs[problem.weights > 0]
        losses = costs[:, self._actions[one]] - (costs[:, self._actions[other]] if other else 0.0)
        units, means = self._units[self._strata], means[self._strata]
        if_seen = np.where(self._strata == SAMPLED, unit, units)
        centre = self._mean_losses(one, other) @ self._shares
        found = if_seen * (losses - means) + units * (means - centre)
        return np.asarray(found / problem.total_weight)

    def _mean_losses(self, one: PolicyCosts, other: PolicyCosts | None) -> Floats:
        return np.asarray(self._means[one] - (self._means[other] if other else 0.0))

    def _own_weight(self, rows: Rows) -> Column:
        return rows.ops.where(self._stratum(rows) == UNKNOWN, 0.0, rows.given_weight)

    def _parts(self, policy: PolicyCosts, rows: Rows) -> tuple[Column, Column]:
        """Each row's cost, and the shadow price of any capacity that it takes."""
        cost = self._unpriced[policy].loss(rows)
        return cost, policy.loss(rows) - cost if policy.assignment.shadow_prices else 0.0
