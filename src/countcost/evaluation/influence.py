"""The variance of a mean cost, from its influence function.

A mean cost is `m = sum(w * loss) / W`, over cases of weight `w` that add up to `W`. A case's
influence on it is `w * (loss - m) / W`, and the variance of `m` is the sum of the squared
influences. Four things adjust that:

- Under a capacity, `loss` includes the shadow price of the place that the case takes.
- Under a given prevalence the class mix is fixed, so `m` is the mean of the case's own class.
- Where cases come in groups, a group's influences are added up before they are squared.
- Where a capacity or `--time` has periods, so are a period's, if that gives more. See
  `evaluation.clusters`.

Where some cases stand for others that have no class, see `evaluation.propensity`.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import combinations_with_replacement
from typing import TypeAlias

import numpy as np

from countcost.core.types import Column, Floats
from countcost.evaluation import extra_case
from countcost.evaluation.clusters import Clusters, across_periods
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.policy_costs import PolicyCosts, costs_follow_counts
from countcost.evaluation.propensity import Stratified, design
from countcost.policy.allocation import RowWise
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# One policy's cost, or its excess over another's that has the same cells.
Contrast: TypeAlias = tuple[PolicyCosts, PolicyCosts | None]
# The variance, the sum of the cubed influences, and the least and the greatest influence.
_Moments: TypeAlias = tuple[float, float, float, float]

# SQL engines limit the columns of a result.
_MOST_SUMS = 500
# Another class's amounts may be on another scale, so they stretch a class's own only so far.
_MOST_STRETCH = 6


def estimates(
    problem: Problem, wanted: Sequence[Contrast], baseline: PolicyCosts | None = None
) -> list[Estimate]:
    """Each contrast's mean per case, with the moments of its influences.

    A cost, or a saving on `baseline`, allows for any sign that groups or periods differ. Other
    differences need evidence of it, since what raises one policy's cost mostly raises the other's.
    """
    options = problem.schema.options
    needs_evidence = [other is not None and one != baseline for one, other in wanted]
    if options.group is None:
        moments, groups = _by_case(problem, wanted), None
    else:
        by_group = _by_cluster(problem, wanted, wanted, lambda rows: rows.group)
        moments = [_of_groups(*each) for each in zip(by_group, needs_evidence, strict=True)]
        groups = by_group[0].count if wanted else None
    largest = extra_case.of_largest_saving(problem, baseline.assignment) if baseline else 0.0
    results, averages = [], _of_average_cases(problem, wanted)
    for (one, other), moment, average in zip(wanted, moments, averages, strict=True):
        variance, third, down, up = moment
        best = max(up, float(average.max()), 0.0)
        if one == baseline and other is not None:
            best = max(best, min(largest, _MOST_STRETCH * best))
        results.append(
            Estimate(
                mean=one.mean_cost - (other.mean_cost if other else 0.0),
                variance=variance,
                third=third,
                up=best,
                down=min(down, float(average.min()), 0.0),
                groups=groups,
            )
        )
    capacity = problem.schema.capacity
    keys: list[RowWise] = []
    plain = wanted
    if capacity is not None and capacity.per is not None:
        keys.append(lambda rows: rows.period)
        # A case displaces another of its own period, so a period's total needs no shadow price.
        unpriced = {policy: policy.unpriced() for policy in _policies(wanted)}
        plain = [(unpriced[one], unpriced[other] if other else None) for one, other in wanted]
    if options.time is not None and not options.watching:
        keys.append(lambda rows: rows.role("time"))
    for key in keys:
        by_period = _by_cluster(problem, plain, wanted, key)
        results = list(map(across_periods, results, by_period, needs_evidence))
    return results


def products(problem: Problem, wanted: Sequence[Contrast]) -> Floats:
    """The sums of the products of the contrasts' influences: their covariance, to a factor.

    All the contrasts have the same cells.
    """
    if problem.schema.options.group is not None:
        by_group = _by_cluster(problem, wanted, wanted, lambda rows: rows.group)
        sums = np.array([groups.influences for groups in by_group])
        return sums @ sums.T
    if _cells_are_alike(problem, wanted):
        root = np.sqrt(wanted[0][0].cases)
        by_cell = np.array([_by_cell(problem, *pair) * root for pair in wanted])
        return np.asarray(by_cell @ by_cell.T)
    influences, found = _influences(problem, wanted), np.zeros((len(wanted), len(wanted)))
    pairs = list(combinations_with_replacement(range(len(wanted)), 2))
    for start in range(0, len(pairs), _MOST_SUMS):
        some = pairs[start : start + _MOST_SUMS]

        def ask(rows: Rows, some: Sequence[tuple[int, int]] = some) -> Query:
            each = list(influences(rows))
            return Query([], (each[i] * each[j] * rows.count for i, j in some))

        for (i, j), total in zip(some, problem.engine.totals(ask).sums, strict=True):
            found[i, j] = found[j, i] = total[0]
    return found


def _policies(wanted: Sequence[Contrast]) -> list[PolicyCosts]:
    return list(dict.fromkeys(policy for pair in wanted for policy in pair if policy is not None))


def _of_average_cases(problem: Problem, wanted: Sequence[Contrast]) -> list[Floats]:
    if problem.is_sampled:
        strata, unit = Stratified(problem, _policies(wanted)), design(problem).unit
        return [strata.of_average_cases(*pair, unit) for pair in wanted]
    return [extra_case.of_average_cases(problem, *p, _centres(problem, *p)) for p in wanted]


def _share(problem: Problem, rows: Rows) -> Column:
    """The share of the whole weight that one of a row's cases has."""
    weight = rows.given_weight if problem.is_sampled else rows.weight
    share = weight * problem.class_weight(rows) / problem.total_weight
    return rows.ops.keep(rows.ops.where(rows.count > 0, share, 0.0))


def _influences(problem: Problem, wanted: Sequence[Contrast]) -> Callable[[Rows], Iterator[Column]]:
    """For each contrast, the influence of one of each row's cases."""
    if problem.is_sampled:
        strata = Stratified(problem, _policies(wanted))
        return lambda rows: (strata.influence(one, other, rows) for one, other in wanted)
    centres = [_centres(problem, one, other) for one, other in wanted]

    def influences(rows: Rows) -> Iterator[Column]:
        ops, share = rows.ops, _share(problem, rows)
        losses = {policy: policy.loss(rows) for policy in _policies(wanted)}
        for (one, other), centre in zip(wanted, centres, strict=True):
            loss = losses[one] if other is None else losses[one] - losses[other]
            middle = ops.pick(rows.actual, centre.tolist()) if problem.is_adjusted else centre[0]
            yield ops.keep((loss - middle) * share)

    return influences


def _by_case(problem: Problem, wanted: Sequence[Contrast]) -> list[_Moments]:
    cases = float(problem.cases.sum())
    bessel = cases / max(cases - 1, 1)
    if _cells_are_alike(problem, wanted):
        by_cell = (_by_cell(problem, *pair) for pair in wanted)
        return [
            (
                float(one.cases @ x**2) * bessel,
                float(one.cases @ (x * x * x)),
                float(x.min()),
                float(x.max()),
            )
            for (one, _), x in zip(wanted, by_cell, strict=True)
        ]
    influences = _influences(problem, wanted)

    def ask(rows: Rows) -> Query:
        each = list(influences(rows))
        return Query([], (power for one in each for power in _powers(one, rows)), each, each)

    found = problem.engine.totals(ask)
    columns = zip(found.sums[::2], found.sums[1::2], found.lows, found.highs, strict=True)
    return [
        (float(square[0]) * bessel, float(cube[0]), float(low[0]), float(high[0]))
        for square, cube, low, high in columns
    ]


def _cells_are_alike(problem: Problem, wanted: Sequence[Contrast]) -> bool:
    """Whether all the cases of a cell have the same influence, so that no pass is needed."""
    return costs_follow_counts(problem, (policy.assignment for policy in _policies(wanted)))


def _by_cell(problem: Problem, one: PolicyCosts, other: PolicyCosts | None) -> Floats:
    """The influence of one of each cell's cases, where they are alike."""
    actual = one.actual.astype(np.intp)
    first_of_class = actual * problem.cost_sums.shape[1]

    def loss(policy: PolicyCosts) -> Column:
        return (problem.mean_costs + policy.shadow_prices).take(first_of_class + policy.action)

    excess = loss(one) - (loss(other) if other else 0.0) - _centres(problem, one, other)[actual]
    share = (problem.class_weights / problem.total_weight)[actual]
    return np.asarray(excess * share * (one.cases > 0))


def _by_cluster(
    problem: Problem, summed: Sequence[Contrast], squared: Sequence[Contrast], key: RowWise
) -> list[Clusters]:
    """Each cluster's sum of the influences on `summed`, and of their squares on `squared`."""
    plain, for_squares = _influences(problem, summed), _influences(problem, squared)

    def sums(rows: Rows) -> Iterator[Column]:
        share = _share(problem, rows)
        yield from (rows.count * share, rows.count * share * share)
        others = None if squared is summed else for_squares(rows)
        for each in plain(rows):
            other = each if others is None else next(others)
            yield from (rows.count * each, rows.count * other * other)

    found = problem.engine.totals(lambda rows: Query([key(rows)], sums(rows))).sums
    shares, squares, *rest = (column[found[0] > 0] for column in found)
    return [Clusters(shares, squares, *pair) for pair in zip(rest[::2], rest[1::2], strict=True)]


def _of_groups(groups: Clusters, needs_evidence: bool) -> _Moments:
    sums = groups.influences
    return (
        groups.variance(needs_evidence),
        float(np.sum(sums**3)),
        float(sums.min()),
        float(sums.max()),
    )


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
