"""Every metric, declared once. Text, JSON, the page, the docs and the tests read `METRICS`."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, Literal, Protocol

import numpy as np

from countcost.core.logistic import CERTAIN
from countcost.core.ops import NUMPY, Ops
from countcost.core.types import Column, Floats
from countcost.metrics.tally import Cells, Tally, over_classes, tally

Direction = Literal["higher", "lower", "nearer 0", "nearer 1"]
AVERAGES = ("macro", "micro", "weighted")


@dataclass(frozen=True)
class Metric:
    """A metric's name, range and formula. `direction` says which way is better.

    By `source`, `compute` takes a `Tally`, a `Ranking`, `Forecasts`, or the arguments of
    `probability_terms`. A metric of one class against the rest also has `of_class`, which takes
    `Cells`.
    """

    name: str
    title: str
    direction: Direction
    low: float
    high: float
    formula: str
    synonyms: tuple[str, ...]
    source: Literal["confusion", "ranking", "probability", "calibration"]
    compute: Callable[..., Any]
    of_class: Callable[[Cells], Any] | None = None


def _declare(
    name: str,
    title: str,
    formula: str,
    compute: Callable[..., Any],
    *synonyms: str,
    source: Literal["confusion", "class", "ranking", "probability", "calibration"] = "confusion",
    direction: Direction = "higher",
    low: float = 0.0,
    high: float = 1.0,
) -> Metric:
    about = (name, title, direction, low, high, formula, synonyms)
    if source == "class":
        return Metric(*about, "confusion", lambda t: compute(t.positive), compute)
    return Metric(*about, source, compute)


def average(rate: Callable[[Cells], Any], kind: str, t: Tally) -> Any:
    """A per-class metric averaged. Classes for which it is undefined are left out."""
    if kind == "micro":
        return rate(t.pooled)
    return t.means(rate)[int(kind == "weighted")]


def _averaged(name: str, title: str, rate: Callable[[Cells], Any]) -> list[Metric]:
    formulas = {
        "macro": f"mean of each class's {name}",
        "micro": f"{name} of the counts summed over the classes",
        "weighted": f"mean of each class's {name}, weighted by its cases",
    }

    def declare(kind: str) -> Metric:
        return _declare(
            f"{name}_{kind}", f"{title}, {kind}", formulas[kind], lambda t: average(rate, kind, t)
        )

    return [declare(kind) for kind in AVERAGES]


def _precision(c: Cells) -> Any:
    return c.tp / (c.tp + c.fp)


def _recall(c: Cells) -> Any:
    return c.tp / (c.tp + c.fn)


def _specificity(c: Cells) -> Any:
    return c.tn / (c.tn + c.fp)


def _fpr(c: Cells) -> Any:
    return c.fp / (c.tn + c.fp)


def f_beta(c: Cells, beta: float = 1.0) -> Any:
    """The harmonic mean of precision and recall, in which recall counts `beta` times as much."""
    share = 1 / (1 + beta * beta)
    return c.tp / (c.tp + (1 - share) * c.fn + share * c.fp)


def _ratio(top: Any, bottom: Any) -> Any:
    # The second term makes a division by zero undefined, where it would be infinite.
    return top / bottom + 0 / bottom


def _weighted_kappa(t: Tally, power: int) -> Any:
    if len(t.actual) == 2:
        return t.kappa
    places = np.arange(len(t.actual), dtype=np.float64)
    distance = abs(places[:, None] - places) ** power
    observed = np.einsum("...ij,ij->...", t.counts, distance) * over_classes(t.actual)
    # Rounding can take perfect disagreement just below -1.
    return np.maximum(1 - observed / over_classes(t.actual * (distance @ t.predicted)), -1.0)


def _mcc(t: Tally) -> Any:
    actual = over_classes(t.actual * (t.each.fp + t.each.tn))
    predicted = over_classes(t.predicted * (t.each.fn + t.each.tn))
    larger = np.maximum(actual, predicted)
    # Written so, the product of two tiny spreads cannot vanish, and equal ones give an exact root.
    return t.agreement / larger / np.sqrt(np.minimum(actual, predicted) / larger)


def _brier(actual: Column, probabilities: list[Column], ops: Ops) -> Column:
    errors = [(p - ops.where(actual == k, 1.0, 0.0)) ** 2 for k, p in enumerate(probabilities)]
    total = sum(errors[1:], errors[0])
    return total / 2 if len(errors) == 2 else total


def _log_loss(actual: Column, probabilities: list[Column], ops: Ops) -> Column:
    if len(probabilities) == 1:
        own = ops.abs(probabilities[0] - ops.where(actual != 0, 1.0, 0.0))
    else:
        own = ops.pick(actual, probabilities)
    return ops.log(ops.clip(own, CERTAIN, 1 - CERTAIN)) * -1.0


# fmt: off
_DECLARED = [
    _declare("accuracy", "Accuracy", "correct / cases", lambda t: _recall(t.pooled)),
    _declare("balanced_accuracy", "Balanced accuracy", "mean recall of the classes that occur",
             lambda t: average(_recall, "macro", t)),
    _declare("kappa", "Kappa", "(correct - random correct) / (cases - random correct)",
             attrgetter("kappa"), "Cohen's kappa", "Heidke skill score", low=-1.0),
    _declare("kappa_linear", "Kappa, linear",
             "1 - distance / random distance, in steps along the classes' order",
             lambda t: _weighted_kappa(t, 1), low=-1.0),
    _declare("kappa_quadratic", "Kappa, quadratic", "kappa_linear with each distance squared",
             lambda t: _weighted_kappa(t, 2), "QWK", low=-1.0),
    _declare("mcc", "MCC", "correlation between actual and predicted class",
             _mcc, "Matthews correlation coefficient", "phi", low=-1.0),
    _declare("precision", "Precision (PPV)", "TP / (TP + FP)",
             _precision, "positive predictive value", "PPV", source="class"),
    _declare("recall", "Recall (sensitivity)", "TP / (TP + FN)",
             _recall, "sensitivity", "true positive rate", "hit rate", source="class"),
    _declare("specificity", "Specificity", "TN / (TN + FP)",
             _specificity, "true negative rate", "selectivity", source="class"),
    _declare("fpr", "False positive rate", "FP / (TN + FP)",
             _fpr, "fall-out", "1 - specificity", source="class", direction="lower"),
    _declare("npv", "NPV", "TN / (TN + FN)",
             lambda c: c.tn / (c.tn + c.fn), "negative predictive value", source="class"),
    _declare("f1", "F1", "2 TP / (2 TP + FP + FN)",
             f_beta, "F-measure", "Dice coefficient", source="class"),
    _declare("positive_likelihood_ratio", "Positive likelihood ratio", "recall / fpr",
             lambda c: _ratio(_recall(c), _fpr(c)), "LR+", source="class", high=math.inf),
    _declare("negative_likelihood_ratio", "Negative likelihood ratio", "(1 - recall) / specificity",
             lambda c: _ratio(c.fn / (c.tp + c.fn), _specificity(c)), "LR-",
             source="class", direction="lower", high=math.inf),
    *_averaged("precision", "Precision", _precision),
    *_averaged("recall", "Recall", _recall),
    *_averaged("f1", "F1", f_beta),
    _declare("auc", "AUC", "chance that a positive outscores a negative, a tie counting half",
             attrgetter("auc"), "ROC AUC", "c-statistic", "(Gini + 1) / 2", source="ranking"),
    _declare("average_precision", "Average precision",
             "sum over thresholds of precision times the recall gained",
             attrgetter("average_precision"), "AP", source="ranking"),
    _declare("ks", "KS", "largest recall - fpr over all thresholds",
             attrgetter("ks"), "Kolmogorov-Smirnov statistic", "largest Youden's J",
             source="ranking"),
    _declare("h_measure", "H-measure",
             "1 - least loss / baseline's loss, each averaged over a range of costs",
             attrgetter("h_measure"), "Hand's H", source="ranking"),
    _declare("brier", "Brier score", "mean squared error of the probabilities",
             _brier, "quadratic loss", source="probability", direction="lower", high=2.0),
    _declare("log_loss", "Log loss", "mean of -ln(probability given to the actual class)",
             _log_loss, "cross-entropy", source="probability", direction="lower", high=math.inf),
    _declare("calibration_slope", "Calibration slope",
             "b in the logistic regression logit P(positive) = a + b logit(probability)",
             attrgetter("slope"), "Cox's slope",
             source="calibration", direction="nearer 1", low=-math.inf, high=math.inf),
    _declare("calibration_intercept", "Calibration intercept",
             "a in the slope's fit, with b held at 1",
             attrgetter("intercept"), "calibration-in-the-large",
             source="calibration", direction="nearer 0", low=-math.inf, high=math.inf),
    _declare("observed_to_expected", "Observed / expected", "positives / sum of the probabilities",
             attrgetter("observed_to_expected"), "O/E ratio",
             source="calibration", direction="nearer 1", high=math.inf),
]
# fmt: on
METRICS: dict[str, Metric] = {metric.name: metric for metric in _DECLARED}


class _Tallied(Protocol):
    """A `Confusion`, which is built on this module."""

    @property
    def _tally(self) -> Tally: ...


def _from(source: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if metric.source == source]


def confusion_metrics(confusion: _Tallied) -> dict[str, float]:
    """Every label metric. Those that do not apply, or are undefined, are NaN."""
    counts = confusion._tally
    with np.errstate(all="ignore"):
        return {metric.name: float(metric.compute(counts)) for metric in _from("confusion")}


def label_metric_draws(
    counts: Floats, positive_index: int | None, names: Iterable[str]
) -> dict[str, Floats]:
    """The named label metrics for each matrix of a stack of shape (draws, K, K)."""
    stack = tally(np.asarray(counts, dtype=np.float64), positive_index)
    with np.errstate(all="ignore"):
        return {name: METRICS[name].compute(stack) for name in names}


def ranking_metrics(ranking: object) -> dict[str, float]:
    """Every metric that needs only the order of the scores, each an attribute of a `Ranking`."""
    return {metric.name: metric.compute(ranking) for metric in _from("ranking")}


def calibration_metrics(forecasts: object) -> dict[str, float]:
    """Every metric of calibration, each an attribute of `Forecasts`."""
    return {metric.name: metric.compute(forecasts) for metric in _from("calibration")}


def probability_terms(
    actual: Column, probabilities: list[Column], ops: Ops = NUMPY
) -> dict[str, Column]:
    """Each row's term of the metrics of probabilities, which are the means of these terms.

    `actual` holds each row's position in `probabilities`, which has one column per class. Of two
    classes, the first's column alone will do.
    """
    return {m.name: m.compute(actual, probabilities, ops) for m in _from("probability")}
