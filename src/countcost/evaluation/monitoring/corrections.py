"""Factors that make a policy's probabilities right on the cases that its promise is of.

EM reads any gap between the mean probabilities and the promised class shares as a shift in those
shares, and magnifies it. There is such a gap where the probabilities were fitted to other cases: to
those before a test set, to an older file, or without regard to the forced actions. So each class's
probability is multiplied by the factor that closes it, which is the likeliest bias of its
log-odds. The cases of each forced rule, and the rest, have factors of their own.
"""

from collections.abc import Iterator

import numpy as np

from countcost.core.sums import total_by
from countcost.core.types import Column, Floats
from countcost.evaluation.monitoring.estimates import MOST_CLASSES, pool_of
from countcost.evaluation.monitoring.promise import Beliefs, calibrated, corrected, is_calibrated
from countcost.evaluation.monitoring.remembered import kept_calibration
from countcost.metrics.ranking import Ranking
from countcost.policy.forced import first_match
from countcost.policy.rules import DecisionRule
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

_ROUNDS, _SETTLED = 2_000, 1e-6
# With three classes or more, a pool hides how its other classes differ, so the rows are pooled
# again until no factor moves by this part of itself.
_STILL, _MOST_PASSES = 0.01, 4
_LEAST = 1e-12


def corrections(
    problem: Problem, rule: DecisionRule, ranking: Ranking | None, worth: Floats
) -> list[list[float]] | None:
    """For each forced rule and then for the other cases, a factor for each class.

    It is None where the probabilities were fitted to just these cases, or there are none.
    """
    options, classes = problem.schema.options, len(problem.weights)
    is_from_elsewhere = is_calibrated(rule) and (options.saved is not None or options.is_split)
    if classes > MOST_CLASSES or not (rule.forced or is_from_elsewhere):
        return None
    curves = None if ranking is None else kept_calibration(rule, ranking, worth)
    if (beliefs := calibrated(rule, curves)) is None:
        return None
    factors = np.ones((len(rule.forced) + 1, classes))
    for _ in range(1 if classes == 2 else _MOST_PASSES):
        step = _step(problem, rule, corrected(beliefs, rule, factors.tolist()))
        factors *= step
        factors = np.maximum(factors / factors.max(axis=1, keepdims=True), _LEAST)
        if np.ptp(np.log(step), axis=1).max() < _STILL:
            break
    return [list(row) for row in factors.tolist()]


def _step(problem: Problem, rule: DecisionRule, beliefs: Beliefs) -> Floats:
    """The factors for some beliefs, from one pass over the rows."""

    def ask(rows: Rows) -> Query:
        ops, weight = rows.ops, rows.ops.keep(problem.adjusted(rows))
        chances = [ops.keep(chance) for chance in beliefs(rows, 0)]

        def sums() -> Iterator[Column]:
            yield weight * rows.weight * problem.class_weight(rows)
            yield from (weight * chance for chance in chances)

        return Query([first_match(rule.forced, rows), rows.actual, pool_of(chances, ops)], sums())

    found = problem.engine.totals(ask)
    part, actual = (np.asarray(key, dtype=np.intp) for key in found.keys[:2])
    squares, pools = found.sums[0], np.column_stack(found.sums[1:])
    step = np.ones((len(rule.forced) + 1, pools.shape[1]))
    for j in np.unique(part[squares > 0]):
        own = (part == j) & (squares > 0)
        seen = total_by(actual[own], pools[own].sum(axis=1), pools.shape[1])
        step[j] = _closing(pools[own], seen, float(squares[own].sum() / seen.sum()))
    return step


def _closing(pools: Floats, seen: Floats, unit: float) -> Floats:
    """Proportional fitting of the pools' expected weights by class to those that were `seen`.

    One more case, of weight `unit`, is as was believed, so that no class becomes impossible.
    """
    sizes, total = pools.sum(axis=1, keepdims=True), seen.sum()
    wanted = (seen + unit * pools.sum(axis=0) / total) * total / (total + unit)
    factors = np.ones(len(seen))
    for _ in range(_ROUNDS):
        moved = pools * factors
        ratios = wanted / (moved * sizes / moved.sum(axis=1, keepdims=True)).sum(axis=0)
        factors *= ratios
        if np.abs(ratios - 1).max() < _SETTLED:
            break
    return factors
