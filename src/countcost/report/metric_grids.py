"""Metrics, cost curves and the decision curve, as tables of text."""

from collections.abc import Iterator

import numpy as np

from countcost.core.rounding import denoised
from countcost.core.wording import about, percent, ratio
from countcost.evaluation.curves import banded
from countcost.evaluation.curves.traces import traces
from countcost.evaluation.findings import Findings, ModelResult
from countcost.metrics.registry import METRICS
from countcost.report.grid import Grid, ordered


def metrics_grid(models: dict[str, ModelResult]) -> Grid:
    def cell(model: ModelResult, name: str) -> str:
        if name not in model.metrics:
            return ""
        text = _within(model.metrics[name], (model.metric_intervals or {}).get(name))
        return "~" + text if name in (model.error_bounds or {}) else text

    rows = [["saving share", *(ratio(model.saving_share) for model in models.values())]]
    for name, metric in METRICS.items():
        if any(name in model.metrics for model in models.values()):
            rows.append([metric.title, *(cell(model, name) for model in models.values())])
    return Grid("Metrics, with 95% intervals", ["metric", *models], rows)


def per_class_grid(name: str, per_class: dict[str, dict[str, float]]) -> Grid:
    present = next(iter(per_class.values()))
    names = [n for n in ("precision", "recall", "specificity", "f1", "auc") if n in present]
    rows = [[label, *(ratio(values[n]) for n in names)] for label, values in per_class.items()]
    return Grid(f"Each class against the rest, for {name}", ["class", *names], rows)


def curve_grids(found: Findings, seed: int) -> Iterator[Grid]:
    """Cost curves and net benefit, at a few points around the costs given."""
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
        "The cost above perfect, as a share of what getting every case wrong would lose, with any "
        "95% band. Scores are at their best thresholds unless one was fixed."
    )
    header = ["cost ratio", "probability\ncost", *names]
    yield Grid("Cost curves", header, list(zip(*columns, strict=True)), note)
    if any(trace.is_probability for trace in models):
        probabilities = 1 / (1 + ratios[::-1])
        benefits = [banded.net_benefit(trace, probabilities) for trace in models]
        benefits.append(banded.net_benefit_of_all(first, probabilities))
        columns = [
            [*map(percent, probabilities)],
            *([about(100 * denoised(y, 1)) for y in each] for each in benefits),
        ]
        note = (
            "Positives found per 100 cases, less the false alarms at the threshold's odds. "
            "Probabilities are taken at their word; other models keep to their policies."
        )
        header = ["threshold", *names, "(flag everyone)"]
        yield Grid("Net benefit", header, list(zip(*columns, strict=True)), note)


def _within(value: float, limits: tuple[float, float] | None) -> str:
    return f"{ratio(value)} ({ratio(limits[0])} to {ratio(limits[1])})" if limits else ratio(value)
