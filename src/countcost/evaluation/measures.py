"""A model's metrics, and their intervals."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from countcost.core import threads
from countcost.core.types import Floats
from countcost.evaluation.calibration import calibration
from countcost.evaluation.findings import AucTest, Interval
from countcost.evaluation.intervals import TAIL, critical_value, metric_intervals
from countcost.evaluation.policy_costs import PolicyCosts, charge
from countcost.evaluation.ranked import Ranked, error_bounds, ranked, weighted_auc_variance
from countcost.metrics.confusion import Confusion
from countcost.metrics.delong import auc_interval, auc_variance, delong_tests, placements
from countcost.metrics.registry import METRICS, confusion_metrics, ranking_metrics
from countcost.policy.cases import Model
from countcost.policy.counts import unit_weights
from countcost.problem.engine import Task
from countcost.problem.problem import Problem

_WITH_INTERVALS = (
    "accuracy",
    "balanced_accuracy",
    "kappa",
    "mcc",
    "precision",
    "recall",
    "specificity",
    "fpr",
    "npv",
    "f1",
    "positive_likelihood_ratio",
    "negative_likelihood_ratio",
)
_MOST_CLASSES_RESAMPLED = 30
_GROUP_BATCHES = 500
# A paired test sorts the rows again for each model, and past this size its answer is foregone.
MAX_AUC_TEST_ROWS = 1_000_000


@dataclass(frozen=True)
class Measures:
    """Everything about a model that does not depend on the costs' sizes."""

    confusion: Confusion
    adjusted_confusion: Confusion | None
    metrics: dict[str, float]
    intervals: dict[str, Interval] | None
    per_class: dict[str, dict[str, float]] | None
    error_bounds: dict[str, float] | None
    scores: Ranked | None


def measure(problem: Problem, model: Model, charged: PolicyCosts, sure: bool) -> Measures:
    """The metrics that apply. `sure` says that there are cases enough for intervals."""
    schema, counts = problem.schema, charged.table(charged.total_weight)
    names = (schema.classes, schema.costs.actions, schema.positive, problem.flagging)
    observed = Confusion(counts, *names)
    adjusted = (
        Confusion(counts * problem.class_weights[:, None], *names) if problem.is_adjusted else None
    )
    metrics: dict[str, float] = {}
    intervals: dict[str, Interval] = {}
    per_class: dict[str, dict[str, float]] = {}
    if schema.costs.actions == schema.classes or problem.flagging is not None:
        metrics = {
            name: value
            for name, value in confusion_metrics(adjusted or observed).items()
            if schema.positive is not None or not METRICS[name].of_class
        }
        per_class = (adjusted or observed).per_class()
        if sure and len(schema.classes) <= _MOST_CLASSES_RESAMPLED:
            intervals = _label_intervals(problem, charged, metrics)

    scores = bounds = None
    if model.has_one_score:
        scores = ranked(problem, model.columns[0], problem.positive or 0)
        metrics |= ranking_metrics(scores.ranking)
        bounds = error_bounds(scores)
        if sure:
            variance = _auc_variance(problem, model.columns[0], scores)
            rows, (one, other) = problem.engine.arrays, problem.weights / problem.units
            groups = None if rows is None or rows.group is None else int(rows.group.max()) + 1
            z = critical_value(TAIL, groups)
            intervals["auc"] = auc_interval(metrics["auc"], variance, (one, other), z)
    elif model.kind == "proba":
        each = [ranked(problem, column, k) for k, column in enumerate(model.columns)]
        for label, one in zip(schema.classes, each, strict=True):
            per_class.setdefault(label, {})["auc"] = one.ranking.auc
        defined = [one for one in each if not math.isnan(one.ranking.auc)]
        metrics["auc"] = sum(one.ranking.auc for one in defined) / (len(defined) or math.nan)
        errors = [bound["auc"] for one in defined if (bound := error_bounds(one))]
        bounds = {"auc": max(errors)} if errors else None
    for name, sums in problem.term_sums.get(model.name, {}).items():
        metrics[name] = float(sums @ problem.class_weights) / problem.total_weight
    if "brier" in metrics and len(schema.classes) == 2 and problem.positive is not None:
        figures, limits = calibration(problem, model, metrics["brier"], sure)
        metrics, intervals = metrics | figures, intervals | limits
    return Measures(
        observed, adjusted, metrics, intervals or None, per_class or None, bounds, scores
    )


def counting_for_measure(problem: Problem, model: Model) -> Iterator[Task]:
    """The counting that `measure` does, none of which depends on the model's rule."""
    if model.has_one_score:
        yield partial(ranked, problem, model.columns[0], problem.positive or 0)
    elif model.kind == "proba":
        yield from (partial(ranked, problem, column, k) for k, column in enumerate(model.columns))
    is_binary = len(problem.schema.classes) == 2 and problem.positive is not None
    if is_binary and problem.gives_probabilities(model):
        yield partial(calibration, problem, model, math.nan, sure=False)


def auc_tests(problem: Problem) -> tuple[AucTest, ...] | None:
    """DeLong's test for each pair of scores, where the cases are independent and in memory."""
    rows, options = problem.engine.arrays, problem.schema.options
    models = [model for model in problem.schema.models if model.has_one_score]
    if rows is None or len(models) < 2 or problem.engine.size > MAX_AUC_TEST_ROWS:
        return None
    if problem.has_weights or options.group is not None:
        return None
    is_positive = rows.actual == problem.positive
    counts = rows.count if np.ndim(rows.count) else None
    scores = [rows.numbers[model.columns[0]] for model in models]
    # One large array takes far fewer page faults to fill than many small ones.
    placed = np.empty((len(scores), len(is_positive)))

    def place(j: int) -> None:
        placed[j] = placements(is_positive, scores[j], counts)

    # One long column is itself spread over the threads.
    in_turn = problem.engine.size >= threads.THREADED
    threads.each(place, range(len(scores)), 0 if in_turn else placed.size)
    pairs = combinations([model.name for model in models], 2)
    tests = delong_tests(is_positive, list(placed), counts)
    return tuple(AucTest(pair, *test) for pair, test in zip(pairs, tests, strict=True))


def _label_intervals(
    problem: Problem, charged: PolicyCosts, metrics: dict[str, float]
) -> dict[str, Interval]:
    options = problem.schema.options
    total_weight, squares = charged.table(charged.total_weight), charged.table(charged.squares)
    # An empty cell's case would weigh as its class does or, under propensities, as its action's do.
    usual = problem.units[:, None]
    if problem.is_sampled:
        usual = unit_weights(total_weight.sum(axis=0), squares.sum(axis=0))[None]
    units = np.where(total_weight > 0, unit_weights(total_weight, squares), usual)
    parts = total_weight[None]
    if options.group is not None:
        (batched,) = charge(problem, [charged.assignment], lambda rows: rows.group % _GROUP_BATCHES)
        parts = batched.table(batched.total_weight, int(batched.part.max()) + 1)
    if problem.flagging is not None and problem.flagging != problem.positive:
        parts, units = parts[..., ::-1], units[..., ::-1]
    return metric_intervals(
        parts,
        units,
        problem.shares if problem.is_adjusted else None,
        problem.positive,
        {name: metrics[name] for name in _WITH_INTERVALS if name in metrics},
        options.seed,
    )


def _auc_variance(problem: Problem, column: str, scores: Ranked) -> float:
    """DeLong's variance, with weights as sampling weights, and groups as in Obuchowski's form."""
    rows, options = problem.engine.arrays, problem.schema.options
    if not problem.has_weights and options.group is None:
        return auc_variance(scores.observed)
    if rows is None:
        return weighted_auc_variance(scores, problem.cases[:: -1 if problem.positive else 1])
    total_weight = rows.total_weight if np.ndim(rows.total_weight) else None
    placed = placements(rows.actual == problem.positive, rows.numbers[column], total_weight)
    influence: Floats = (placed - scores.observed.auc) * rows.weight / problem.weights[rows.actual]
    if rows.group is None:
        bessel = problem.cases / (problem.cases - 1)
        return float(np.sum(rows.count * influence**2 * bessel[rows.actual]))
    by_group = np.bincount(rows.group, rows.count * influence)
    return float(by_group @ by_group) * len(by_group) / (len(by_group) - 1)
