"""Each model as counts of the positive class against the rest, ready to draw or tabulate."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from countcost.core.costs import constant_matrix, flagging_action, is_constant
from countcost.core.types import Floats
from countcost.evaluation.findings import Findings, ModelResult
from countcost.evaluation.lift_findings import LiftFindings, ModelLift
from countcost.evaluation.threshold_costs import ThresholdCosts
from countcost.metrics.hull import upper_hull
from countcost.metrics.operating_points import OperatingPoints, oriented
from countcost.metrics.ranking import Ranking
from countcost.metrics.sorted_scores import (
    every_point,
    flagging_matrix,
    points_at,
    positives_at_depth,
    sample_points,
)

# A curve drawn through this many points strays by no more than 1/500 of either class.
POINTS = 1_200


@dataclass(frozen=True, eq=False)
class Trace:
    """One model, at the prevalence in deployment.

    `chosen` is what its policy flags, or its best depth, and costs `chosen_cost`. `matrix` is set
    where any threshold may be chosen and its counts alone give its cost, and `steps` where
    they do not. `class_weights` took the file's two classes to that prevalence, and `cases` is how
    many independent cases each is worth, if that is known and enough.
    """

    name: str
    positives: float
    negatives: float
    ranking: Ranking | None
    chosen: OperatingPoints | None
    chosen_cost: float
    matrix: Floats | None
    steps: ThresholdCosts | None
    is_free: bool = True
    is_binned: bool = False
    is_probability: bool = False
    class_weights: tuple[float, float] = (1.0, 1.0)
    cases: tuple[float, float] | None = None
    is_adjusted: bool = False

    @property
    def prevalence(self) -> float:
        return self.positives / (self.positives + self.negatives)

    @cached_property
    def curve(self) -> OperatingPoints | None:
        """Exact points that keep the curve's shape and every corner that can be cheapest."""
        return self.sample(POINTS) if self.ranking else None

    def sample(self, most: int) -> OperatingPoints:
        assert self.ranking is not None
        return sample_points(self.ranking, most)

    def whole(self) -> OperatingPoints:
        """Every threshold."""
        assert self.ranking is not None
        return every_point(self.ranking)

    def at(self, thresholds: Floats) -> OperatingPoints:
        assert self.ranking is not None
        return points_at(self.ranking, thresholds)

    @property
    def is_priced(self) -> bool:
        """Whether every threshold has a cost."""
        return self.matrix is not None or self.steps is not None

    def cost_by_depth(self) -> tuple[Floats, Floats]:
        if self.steps is not None:
            return self.steps.flagged / self.steps.flagged[-1], self.steps.costs
        assert self.curve is not None and self.matrix is not None
        return self.curve.depth, self.curve.total_cost(self.matrix)

    def cost_by_threshold(self) -> tuple[Floats, Floats]:
        """From infinity down to the least score, with more points where the scores are sparse."""
        if self.steps is not None:
            return self.steps.thresholds, self.steps.costs
        assert self.curve is not None and self.matrix is not None
        scores = self.curve.thresholds[1:]
        # Inside a bin the counts are not known.
        even = np.linspace(scores[-1] / 2, scores[0] / 2, 0 if self.is_binned else 200) * 2
        thresholds = np.unique(np.append(self.curve.thresholds, even))[::-1]
        return thresholds, self.at(thresholds).total_cost(self.matrix)

    def by_depth(self, least: float) -> OperatingPoints:
        """The curve from the depth `least`, with points inside ties, which are shared pro rata."""
        assert self.curve is not None and self.ranking is not None
        depths = np.union1d(self.curve.depth, np.geomspace(least, 1, 150))
        depths = depths[depths >= least]
        tp = positives_at_depth(self.ranking, depths)
        fp = depths * (self.positives + self.negatives) - tp
        return OperatingPoints(np.full(len(tp), np.nan), tp, fp, self.positives, self.negatives)


def traces(found: Findings | LiftFindings) -> dict[str, Trace]:
    """The models that have scores for the positive class, or flag cases as it, in their order."""
    if isinstance(found, LiftFindings):
        each = [_of_lift(found, name, model) for name, model in found.models.items()]
    else:
        each = [t for name, model in found.models.items() if (t := _of_model(found, name, model))]
    return {trace.name: trace for trace in each if trace.positives > 0 and trace.negatives > 0}


def joint_hull(models: list[Trace]) -> tuple[Floats, Floats]:
    """The false positive rates and recalls along the ROC convex hull of several models."""
    points = {(0.0, 0.0), (1.0, 1.0)}
    for trace in models:
        if cuts := trace.curve or trace.chosen:
            points.update(zip(cuts.fpr.tolist(), cuts.recall.tolist(), strict=True))
    fpr, recall = np.array(sorted(points)).T
    corners = upper_hull(fpr, recall)
    return fpr[corners], recall[corners]


def equal_cost_slope(trace: Trace) -> float | None:
    """The slope in ROC space along which the cost does not change, if mistakes lose."""
    if trace.matrix is None:
        return None
    (tp, fn), (fp, tn) = trace.matrix.tolist()
    if fn <= tp or fp <= tn:
        return None
    return float((fp - tn) * trace.negatives / ((fn - tp) * trace.positives))


def mean_baselines(found: Findings) -> dict[str, float]:
    """The cost per case of the baselines that apply, by their JSON keys."""
    weight = next(iter(found.models.values()))._total_weight
    totals = {"no_model": found.no_model, "baseline": found.baseline, "perfect": found.perfect}
    return {name: total.total_cost / weight for name, total in totals.items() if total}


def flagging_of(found: Findings | LiftFindings) -> int | None:
    """The index of the action that the highest scores get, if there are two actions."""
    if isinstance(found, Findings):
        return next(iter(found.models.values()))._workings.rule.flagging
    if steps := next(iter(found.models.values()))._steps:
        return steps.flagging
    positive = found.classes.index(found.positive)
    return flagging_action(found.costs, positive, constant_matrix(found.costs))


def _of_model(found: Findings, name: str, model: ModelResult) -> Trace | None:
    workings = model._workings
    ranking, flagging = workings.ranking, workings.rule.flagging
    if found.positive is None or (ranking is None and flagging is None):
        return None
    is_positive = np.array(found.classes) == found.positive

    def sides(by_class: Floats) -> tuple[float, float]:
        return float(by_class[is_positive].sum()), float(by_class[~is_positive].sum())

    counts = model._charged.counts
    observed, adjusted = sides(model.confusion.counts), sides(counts)
    totals = (ranking.positives, ranking.negatives) if ranking else adjusted
    chosen = matrix = None
    # Then a threshold alone does not say which cases are flagged.
    is_limited = bool(found.capacity or workings.rule.forced)
    if flagging is not None:
        threshold = math.nan if model.threshold is None or is_limited else model.threshold
        chosen = _one_cut(threshold, *sides(counts[:, flagging]), *totals)
        if is_constant(found.costs) and not is_limited:
            matrix = oriented(constant_matrix(found.costs), int(is_positive.argmax()), flagging)
    is_sure = model.expected.interval is not None and workings.cost.groups is None
    return Trace(
        name,
        *totals,
        ranking,
        chosen,
        model.total_cost,
        matrix,
        None if is_limited else workings.steps,
        is_free=ranking is not None and workings.hull_applies,
        is_binned=bool(model.error_bounds),
        is_probability=ranking is not None and "brier" in model.metrics,
        class_weights=(adjusted[0] / (observed[0] or 1), adjusted[1] / (observed[1] or 1)),
        cases=sides(workings.effective_cases) if is_sure else None,
        is_adjusted=found.prevalence is not None,
    )


def _of_lift(found: LiftFindings, name: str, model: ModelLift) -> Trace:
    ranking, best = model._ranking, model.best
    totals = ranking.positives, ranking.negatives
    tp = float(positives_at_depth(ranking, np.array([best.depth]))[0])
    threshold = math.nan if best.threshold is None else best.threshold
    chosen = _one_cut(threshold, tp, max(best.cases - tp, 0.0), *totals)
    matrix = flagging_matrix(ranking, found.costs) if is_constant(found.costs) else None
    return Trace(name, *totals, ranking, chosen, best.total_cost, matrix, model._steps)


def _one_cut(
    threshold: float, tp: float, fp: float, positives: float, negatives: float
) -> OperatingPoints:
    return OperatingPoints(
        np.array([threshold]), np.array([tp]), np.array([fp]), positives, negatives
    )
