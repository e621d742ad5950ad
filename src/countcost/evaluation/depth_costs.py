"""What a depth that was chosen on some cases should cost on as many new ones.

The cheapest depth is partly the luckiest. Down the list, the error in the total cost is a sum of
independent cases, and so is close to a Brownian motion whose clock is the sum of their squared
costs. Adding such noise to the observed costs and choosing again shows how much of a choice is
luck, as the bootstrap does (Efron's optimism). It needs only totals by bin, so the answer is the
same on every engine and in any order of the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from countcost.core.costs import is_constant
from countcost.core.types import Column, Floats
from countcost.evaluation.influence import estimates
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.lift_findings import ExpectedAtDepth
from countcost.evaluation.policy_costs import PolicyCosts, charge
from countcost.policy.allocation import Assignment
from countcost.policy.rules import ThresholdRule
from countcost.problem.histograms import Histogram
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

_GRID, _TICKS, _DRAWS = 4_096, 256, 1_000
# A depth this many standard errors dearer than the best is never chosen in its place.
_OUT_OF_REACH = 4
# Choosing again doubles the noise's variance, and optimism grows as its power 2/3, of which the
# added noise accounts for half. So the plain estimate is too low by this factor.
_CUBE_ROOT = 2 ** (1 / 3)
# Regression alone gives 1. The best of several also varies less than any one. Chosen by simulation.
_TILT = 1.25


@dataclass(frozen=True)
class Choice:
    """A model's chosen depth, on the cases that chose it.

    The rule wants the weight `wanted`, and gets `cases`. Where a budget ends among the cases that
    score exactly its threshold, `edge_share` of them are flagged.
    """

    rule: ThresholdRule
    total_cost: float
    cases: float
    wanted: float
    edge_share: float | None = None


@dataclass(frozen=True)
class _Path:
    """From flagging nobody down to the budget: running totals of the weight, of what flagging
    adds to the cost, and of the squares of each."""

    flagged: Floats
    change: Floats
    flagged_variance: Floats
    variance: Floats


def expected_at_depths(
    problem: Problem, choices: Sequence[Choice], most: float, has_intervals: bool
) -> list[ExpectedAtDepth]:
    """Each choice's cost on new cases. The cheapest one's allows for its pick among the models.

    `most` is the greatest depth that was open to them.
    """
    total = problem.total_weight
    paths = [_path(problem, choice.rule.model.columns[0], most) for choice in choices]
    charged = charge(problem, [_assignment(choice) for choice in choices])
    own, overall = _optimisms(paths, _correlations(problem, charged))
    winner = min(range(len(choices)), key=lambda j: choices[j].total_cost)
    own[winner] = max(own[winner], overall)
    spreads = estimates(problem, [(one, None) for one in charged])
    found = []
    for choice, path, optimism, spread in zip(choices, paths, own, spreads, strict=True):
        # Flagging nobody, or everybody, owes nothing to the scores' luck.
        optimism = optimism if 0 < choice.cases < total * (1 - 1e-12) else 0.0
        cost = choice.total_cost + optimism + _unspent(choice, path, total)
        low, high = _unflattered(spread, cost / total, optimism / total).interval()
        # A very short list says little of its own variance, and may not have been luck at all.
        ends = (min(low * total, choice.total_cost), high * total)
        found.append(ExpectedAtDepth(cost, ends if has_intervals else None))
    return found


def _unflattered(spread: Estimate, mean: float, optimism: float) -> Estimate:
    """The lucky cases that flatter the cost swell its variance too, by third moment / variance
    for each unit of luck."""
    swelling = -_TILT * spread.third * optimism / (spread.variance**2 or math.inf)
    share = 1 - min(max(swelling, 0.0), 0.5)
    return replace(spread, mean=mean, variance=spread.variance * share, third=spread.third * share)


def _assignment(choice: Choice) -> Assignment:
    rule, share = choice.rule, choice.edge_share
    if share is None:
        return Assignment(rule.actions)
    assert rule.flagging is not None
    column, flagging = rule.model.columns[0], rule.flagging
    return Assignment(
        lambda rows: rows.ops.where(rows.numbers[column] > rule.cut, flagging, 1 - flagging),
        {flagging: lambda rows: rows.ops.where(rows.numbers[column] == rule.cut, share, 0.0)},
    )


def _path(problem: Problem, column: str, most: float) -> _Path:
    flagging = problem.flagging
    assert flagging is not None
    constant = is_constant(problem.schema.costs)

    def measure(rows: Rows) -> tuple[Column, list[Column]]:
        """Whatever depends only on the class is multiplied in afterwards, which saves time."""
        change = rows.weight
        if not constant:
            change = change * (rows.own_costs[flagging] - rows.own_costs[1 - flagging])
        terms = (rows.weight, change, rows.weight * rows.weight, change * change)
        return rows.actual, [rows.count * term for term in terms]

    bins = Histogram(problem.engine, column, 2, measure, _GRID).roughly(*problem.ranges[column])
    weight = problem.class_weights
    change = weight * (_class_changes(problem) if constant else 1.0)
    sums = (bins.sums[::-1] * np.column_stack([weight, change, weight**2, change**2])).sum(axis=1)
    running = np.vstack([np.zeros(4), np.cumsum(sums[sums[:, 0] > 0], axis=0)])
    flagged = running[:, 0]
    places = np.append(flagged[flagged < most * flagged[-1]], most * flagged[-1])
    return _Path(*(np.interp(places, flagged, totals) for totals in running.T))


def _class_changes(problem: Problem) -> Floats:
    """What flagging adds to the cost of an average case of each class."""
    costs, flagging = np.nan_to_num(problem.mean_costs), problem.flagging
    assert flagging is not None
    return costs[:, flagging] - costs[:, 1 - flagging]


def _correlations(problem: Problem, charged: Sequence[PolicyCosts]) -> Floats:
    """How alike the models' luck is, from the cases that their choices flag in common."""
    cells, flagging = charged[0], problem.flagging
    size = np.sqrt(cells.squares) * (_class_changes(problem) * problem.class_weights)[cells.actual]
    parts = np.array([size * (one.action == flagging) for one in charged])
    lengths = np.linalg.norm(parts, axis=1, keepdims=True)
    parts = np.divide(parts, lengths, out=np.zeros_like(parts), where=lengths > 0)
    found: Floats = parts @ parts.T
    np.fill_diagonal(found, 1.0)
    return found


def _optimisms(paths: Sequence[_Path], correlations: Floats) -> tuple[list[float], float]:
    """The optimism of each model's choice of depth, and of the choice among all of them."""
    near = [_within_reach(path) for path in paths]
    start = min(float(clock[0]) for clock, _ in near)
    tick = (max(float(clock[-1]) for clock, _ in near) - start) / _TICKS
    costs = np.full((len(paths), _TICKS + 1), np.inf)
    for row, (clock, change) in zip(costs, near, strict=True):
        # The odd offset keeps round totals off the edges, where engines could differ.
        ticks = (clock - start) / (tick or 1.0) + 1 / math.pi
        np.minimum.at(row, ticks.astype(np.intp), change)
    draws = _DRAWS // min(len(paths), 4)
    steps = np.random.default_rng(0).standard_normal((draws, *costs.shape))
    steps *= np.sqrt(np.append(start, np.full(_TICKS, tick)))
    # The small ridge lets two models be the same.
    noise = np.linalg.cholesky(correlations + 1e-6 * np.eye(len(paths))) @ steps.cumsum(axis=2)
    own = [_luck(row, noise[:, j]) for j, row in enumerate(costs)]
    return own, own[0] if len(own) == 1 else _luck(costs.ravel(), noise.reshape(draws, -1))


def _within_reach(path: _Path) -> tuple[Floats, Floats]:
    """The variances and costs of the depths that could have been the cheapest."""
    best = path.change.argmin()
    reach = _OUT_OF_REACH * np.sqrt(np.abs(path.variance - path.variance[best]))
    near = path.change - path.change[best] <= reach * (1 + 1e-7)
    return path.variance[near], path.change[near]


def _luck(costs: Floats, noise: Floats) -> float:
    """The mean noise in favour of the cheapest choice, with each draw used both ways round."""
    draws = np.arange(len(noise))
    up, down = (costs + noise).argmin(axis=1), (costs - noise).argmin(axis=1)
    return _CUBE_ROOT * float(np.mean(noise[draws, down] - noise[draws, up])) / 2


def _unspent(choice: Choice, path: _Path, total: float) -> float:
    """What the budget's cap adds on new cases.

    More of them may reach the threshold than here, or fewer. The cap turns the extra ones away,
    and nothing makes up for a shortfall. Each is worth about what the list's lower half is.
    """
    if choice.rule.capacity is None or not 0 < choice.wanted < total * (1 - 1e-9):
        return 0.0
    variance = float(np.interp(choice.cases, path.flagged, path.flagged_variance))
    # The threshold's own place varies as much as the new cases do.
    spread = math.sqrt(2 * variance * (1 - choice.wanted / total))
    if spread == 0:
        return 0.0
    z, normal = (choice.wanted - choice.rule.capacity.limit) / spread, NormalDist()
    turned_away = spread * (normal.pdf(z) + z * normal.cdf(z))
    half, whole = np.interp([choice.cases / 2, choice.cases], path.flagged, path.change)
    worth = max(float(half - whole) / (choice.cases / 2), 0.0)
    return worth * min(turned_away - (choice.wanted - choice.cases), choice.cases)
