"""Metrics, cost curves and the decision curve, as tables of text."""

import math
from collections.abc import Iterator

import numpy as np

from countcost.core.money import Money
from countcost.core.wording import about, ratio
from countcost.evaluation.curves import banded, decision
from countcost.evaluation.curves.traces import traces
from countcost.evaluation.findings import Findings, ModelResult
from countcost.metrics.registry import METRICS
from countcost.report.decision_grid import decision_grids
from countcost.report.grid import Grid, ordered

_IN_A_PAPER = {
    "recall": "Sensitivity (recall)",
    "specificity": None,
    "precision": "PPV (precision)",
    "npv": None,
    "positive_likelihood_ratio": None,
    "negative_likelihood_ratio": None,
    "auc": None,
    "brier": None,
    "calibration_slope": None,
    "calibration_intercept": None,
    "observed_to_expected": None,
}


def metrics_grid(models: dict[str, ModelResult], money: Money) -> Grid:
    rows = [[f"{money.saving} share", *(ratio(model.saving_share) for model in models.values())]]
    rows += _metric_rows(models, dict.fromkeys(METRICS))
    note = " ".join(_calibration_notes(models))
    return Grid("Metrics, with 95% intervals", ["metric", *models], rows, note)


def leading(found: Findings, threshold_probability: float) -> Iterator[Grid]:
    """What a clinical paper reports, if the costs were given as a threshold probability."""
    models, every = ordered(found), traces(found)
    yield from decision_grids([every[n] for n in models if n in every], threshold_probability)
    if rows := _metric_rows(models, _IN_A_PAPER):
        notes = ["The rows down to the likelihood ratios are for each model's policy."]
        if any(model.rule == "tuned" for model in models.values()):
            notes.append(
                "A threshold tuned on these cases flatters them. Fix one with --threshold."
            )
        title = "Accuracy and calibration" if "brier" in _present(models) else "Accuracy"
        title += ", with 95% intervals" * any(model.metric_intervals for model in models.values())
        yield Grid(title, ["metric", *models], rows, " ".join(notes + _calibration_notes(models)))


def per_class_grid(name: str, per_class: dict[str, dict[str, float]]) -> Grid:
    present = next(iter(per_class.values()))
    names = [n for n in ("precision", "recall", "specificity", "f1", "auc") if n in present]
    rows = [[label, *(ratio(values[n]) for n in names)] for label, values in per_class.items()]
    header = [
        {"precision": "precision\n(PPV)", "recall": "recall\n(sensitivity)"}.get(n, n)
        for n in names
    ]
    return Grid(f"Each class against the rest, for {name}", ["class", *header], rows)


def curve_grids(found: Findings, seed: int) -> Iterator[Grid]:
    """Cost curves and the decision curve, at a few points around the costs given."""
    if found.break_even is None:
        return
    every = traces(found)
    models = [every[name] for name in ordered(found)]
    names, first = [trace.name for trace in models], models[0]
    ratios = found.break_even.cost_ratio.given * np.array([0.1, 0.2, 0.5, 1, 2, 5, 10])
    x = banded.probability_cost(first, ratios)
    columns = [[*map(about, ratios)], [*map(ratio, x)]]
    for trace in models:
        curve = banded.cost_curve(trace, x, seed)
        limits = zip(curve.y, curve.low, curve.high, strict=True)
        columns.append(
            [_within(y, (low, high) if trace.cases else None) for y, low, high in limits]
        )
    note = (
        "What is lost against a perfect model, as a share of what getting every case wrong would "
        "lose, with any 95% band. Scores are at their best thresholds unless one was fixed."
    )
    header = ["cost ratio", "probability\ncost", *names]
    yield Grid("Cost curves", header, list(zip(*columns, strict=True)), note)
    if any(trace.is_probability for trace in models):
        yield from decision_grids(models, decision.break_even_probability(first))


def _present(models: dict[str, ModelResult]) -> set[str]:
    return {name for model in models.values() for name in model.metrics}


def _metric_rows(models: dict[str, ModelResult], titles: dict[str, str | None]) -> list[list[str]]:
    """A row for each of some metrics that any model has, under its own title unless given one."""

    def cell(model: ModelResult, name: str) -> str:
        if name not in model.metrics:
            return ""
        text = _within(model.metrics[name], (model.metric_intervals or {}).get(name))
        return "~" + text if name in (model.error_bounds or {}) else text

    return [
        [title or METRICS[name].title, *(cell(model, name) for model in models.values())]
        for name, title in titles.items()
        if name in _present(models)
    ]


def _calibration_notes(models: dict[str, ModelResult]) -> list[str]:
    fitted = [model for model in models.values() if "calibration_slope" in model.metrics]
    notes = []
    if any(model.adjusted_confusion for model in fitted):
        notes.append(
            "The Brier score and calibration are for the probabilities as they stand, not moved, "
            "among cases at the prevalence given."
        )
    if any(math.isnan(model.metrics["calibration_slope"]) for model in fitted):
        notes.append(
            "A calibration slope is undefined if a probability of 0 or 1 proved wrong, if the "
            "scores separate the classes, or if they hardly vary."
        )
    return notes


def _within(value: float, limits: tuple[float, float] | None) -> str:
    return f"{ratio(value)} ({ratio(limits[0])} to {ratio(limits[1])})" if limits else ratio(value)
