"""A score's ranking and its cost by depth: sorted in memory, or counted in bins on an engine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from countcost.core.costs import is_constant
from countcost.core.sums import running_totals
from countcost.core.types import Column, Floats
from countcost.evaluation.baselines import constant_costs
from countcost.evaluation.findings import Hindsight
from countcost.evaluation.short_thresholds import BinnedRanking
from countcost.evaluation.threshold_costs import ThresholdCosts
from countcost.metrics.operating_points import oriented
from countcost.metrics.ranking import Ranking, from_counts, rank, reweight
from countcost.metrics.registry import ranking_metrics
from countcost.metrics.sorted_scores import cheapest_cut
from countcost.metrics.sorting import sums_by_score
from countcost.problem.histograms import Bins, Histogram
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

_GRID = 65_536
# A bin is split while it holds more than this share of either class.
_COARSE = 1 / 1_000
_WEIGHT, _ADJUSTED, _SQUARES, _ROWS, _CHANGE, _GAINS = range(6)


@dataclass(frozen=True)
class Ranked:
    """One class against the rest by one score.

    `observed` has the file's weights, and `ranking` those in deployment. `steps` is set for two
    actions, unless the ranking alone gives the costs. `bins` is set if they were the source,
    highest first.
    """

    observed: Ranking
    ranking: Ranking
    steps: ThresholdCosts | None = None
    bins: Bins | None = None


def ranked(
    problem: Problem, column: str, positive: int, depths: Sequence[float] = (), most: float = 1.0
) -> Ranked:
    """Rank a column. On an engine, the cheapest threshold down to depth `most` is exact, and so
    are the counts at `depths`."""
    names = problem.schema.classes
    classes = (
        names[positive],
        names[1 - positive] if len(names) == 2 else f"not {names[positive]}",
    )
    rows = problem.engine.arrays
    if rows is None:
        return _from_bins(problem, column, positive, classes, depths, most)
    scores, is_positive = rows.numbers[column], rows.actual == positive
    observed = rank(
        is_positive, scores, rows.total_weight if np.ndim(rows.total_weight) else None, classes
    )
    if len(names) == 2:
        ranking = reweight(
            observed, problem.class_weights[positive], problem.class_weights[1 - positive]
        )
    else:
        adjusted = problem.is_adjusted
        ranking = (
            rank(is_positive, scores, problem.adjusted(rows), classes) if adjusted else observed
        )
    if problem.flagging is None or not (_varies_by_row(problem) or problem.allocation.capped):
        return Ranked(observed, ranking)
    weights = np.broadcast_to(problem.adjusted(rows), len(scores))
    distinct, sums = sums_by_score(scores, [weights, weights * _change(problem, rows)])
    return Ranked(observed, ranking, _steps(problem, distinct, *sums))


def oriented_costs(problem: Problem) -> Floats:
    """Constant costs as [[tp, fn], [fp, tn]]."""
    assert problem.positive is not None and problem.flagging is not None
    return oriented(problem.mean_costs, problem.positive, problem.flagging)


def hindsight(problem: Problem, scores: Ranked, column: str) -> Hindsight:
    """The best single threshold on the file, for the cases that are not forced.

    It keeps within any capacity.
    """
    if scores.steps is None:
        cut = cheapest_cut(scores.ranking, oriented_costs(problem))
        return Hindsight(cut.threshold, cut.total_cost)
    steps = scores.steps
    best = steps.cheapest(problem.allocation.allows(steps.thresholds, column, problem.flagging))
    return Hindsight(float(steps.thresholds[best]), float(steps.costs[best]))


def error_bounds(scores: Ranked) -> dict[str, float] | None:
    """The most by which each ranking metric can be off, whatever the order inside the bins."""
    if scores.bins is None or not scores.bins.mixed.any():
        return None
    mixed, (positives, negatives) = scores.bins.mixed, scores.bins.sums[:, :, _ADJUSTED].T
    places = -np.arange(2.0 * len(mixed))

    def ordered(first: Floats, second: Floats) -> tuple[Floats, Floats]:
        """Each mixed bin as two, with all of the first class above all of the second."""
        late = second * mixed
        return np.ravel([first, 0 * first], "F"), np.ravel([second - late, late], "F")

    best = ranking_metrics(from_counts(places, *ordered(positives, negatives)))
    worst = ranking_metrics(from_counts(places, *ordered(negatives, positives)[::-1]))
    # Positives spread out after the negatives are less precise than positives tied after them.
    tp, fp = np.cumsum(positives) - positives * mixed, np.cumsum(negatives)
    precision = np.divide(tp, tp + fp, out=np.zeros_like(tp), where=tp + fp > 0)
    worst["average_precision"] = float(positives @ precision / (positives.sum() or np.nan))
    found = ranking_metrics(scores.ranking)
    return {name: max(best[name] - found[name], found[name] - worst[name], 0.0) for name in found}


def weighted_auc_variance(scores: Ranked, cases: Floats) -> float:
    """DeLong's variance under sampling weights, from bins. `cases` has the positives first."""
    assert scores.bins is not None
    total_weight, squares = scores.bins.sums[:, :, _WEIGHT], scores.bins.sums[:, :, _SQUARES]
    above = (np.cumsum(total_weight, axis=0) - total_weight / 2) / total_weight.sum(axis=0)
    misses = np.column_stack([1 - above[:, 1], above[:, 0]]) - scores.observed.auc
    by_class = (squares * misses**2).sum(axis=0) / total_weight.sum(axis=0) ** 2
    return float(by_class @ (cases / (cases - 1)))


def _varies_by_row(problem: Problem) -> bool:
    """Whether what flagging a case changes depends on more than its class."""
    return bool(problem.schema.forced) or not is_constant(problem.schema.costs)


def _change(problem: Problem, rows: Rows) -> Column:
    """What flagging adds to each row's cost."""
    if problem.flagging is None:
        return 0.0
    change = rows.own_costs[problem.flagging] - rows.own_costs[1 - problem.flagging]
    return problem.unless_forced(change, rows)


def _steps(
    problem: Problem, thresholds: Floats, weights: Floats, changes: Floats
) -> ThresholdCosts:
    assert problem.flagging is not None
    totals = constant_costs(problem) + problem.allocation.forcing.on_constants
    nobody = totals[1 - problem.flagging]
    flagged, change = map(running_totals, (weights, changes))
    return ThresholdCosts(np.append(np.inf, thresholds), flagged, nobody + change, problem.flagging)


def _from_bins(
    problem: Problem,
    column: str,
    positive: int,
    classes: tuple[str, str],
    depths: Sequence[float],
    most: float,
) -> Ranked:
    by_steps = problem.flagging is not None and _varies_by_row(problem)

    def measure(rows: Rows) -> tuple[Column, list[Column]]:
        weight = rows.ops.keep(problem.adjusted(rows))
        values = [rows.total_weight, weight, rows.total_weight * rows.weight, 1.0]
        if by_steps:
            change = rows.ops.keep(weight * _change(problem, rows))
            values += [change, rows.ops.minimum(change, 0.0)]
        return rows.ops.where(rows.actual == positive, 0, 1), values

    def changes(bins: Bins) -> tuple[Floats, Floats]:
        """What flagging each bin adds to the cost, and the most that flagging a part could save."""
        if by_steps:
            return bins.sums[:, :, _CHANGE].sum(axis=1), bins.sums[:, :, _GAINS].sum(axis=1)
        by_class, total_weight = oriented_costs(problem) @ [1, -1], bins.sums[:, :, _ADJUSTED]
        return total_weight @ by_class, total_weight @ np.minimum(by_class, 0)

    def steps_of(bins: Bins) -> ThresholdCosts:
        return _steps(problem, bins.low, bins.sums[:, :, _ADJUSTED].sum(axis=1), changes(bins)[0])

    def urgency(rising: Bins) -> Floats:
        bins = rising[::-1]
        total_weight = bins.sums[:, :, _ADJUSTED]
        share = (total_weight / np.maximum(total_weight.sum(axis=0), 1e-300)).max(axis=1)
        # A bin of one class alone hides nothing about the order.
        wanted = (share > _COARSE) & total_weight.all(axis=1)
        edges = running_totals(total_weight.sum(axis=1)) / problem.total_weight
        for depth in (*depths, most):
            wanted |= (edges[:-1] < depth) & (depth < edges[1:]) & (depth < 1)
        if problem.flagging is not None:
            steps = steps_of(bins)
            within = (edges <= most) | (most >= 1)
            best, slack = steps.cheapest(within), steps.rounding
            floor = steps.costs[:-1] + changes(bins)[1] - steps.costs[best]
            # Above the best cut, even a tie would win.
            limit = np.where(np.arange(len(floor)) < best, slack, -slack)
            wanted |= (floor <= limit) & (floor < 0 if slack == 0 else True) & within[:-1]
        return np.asarray(wanted * (share + 1e-300))[::-1]

    histogram = Histogram(problem.engine, column, 2, measure, _GRID, _ROWS)
    bins = histogram.refine(histogram.start(*problem.ranges[column]), urgency)[::-1]
    observed, ranking = (
        from_counts(bins.low, bins.sums[:, 0, j], bins.sums[:, 1, j], classes)
        for j in (_WEIGHT, _ADJUSTED)
    )
    spans = np.column_stack([bins.low, bins.high])[bins.mixed]
    ranking = BinnedRanking(ranking.classes, ranking._sweep, ranking._units, spans)
    return Ranked(observed, ranking, steps_of(bins) if by_steps else None, bins)
