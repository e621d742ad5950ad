"""What a policy was learned on, for its file: no rows, no paths and no clock time."""

from typing import Any

import numpy as np

from countcost.core.formulas import Formula
from countcost.evaluation.findings import ModelResult
from countcost.metrics.sorted_scores import points_at, sample_points
from countcost.policy.rules import DecisionRule
from countcost.problem.problem import Problem

_PERCENTILES, _ENOUGH_ROWS, _BANDS = (5, 25, 50, 75, 95), 50_000, 10


def inputs_of(problem: Problem, rule: DecisionRule) -> dict[str, list[float] | None]:
    """The columns that a rule reads. Those of numbers in memory have their rough percentiles."""
    schema, rows = problem.schema, problem.engine.arrays
    named = [*rule.model.columns, *rule.number_columns, *rule.text_columns]
    named += [one.condition for one in rule.forced]
    named += [one.amount for one in rule.requirements if one.amount]
    derived = {formula.text: formula for formula in schema.formulas}
    formulas = [entry for row in schema.entries for entry in row if isinstance(entry, Formula)]
    formulas += [derived[name] for name in named if name in derived]
    columns = [name for name in named if name not in derived]
    columns += [column for one in formulas for column in (*one.columns, *dict(one.texts))]

    def percentiles(column: str) -> list[float] | None:
        if rows is None or column not in schema.numbers or column in rule.model.columns:
            return None
        some = rows.numbers[column][:: problem.engine.size // _ENOUGH_ROWS + 1]
        return [float(f"{value:.2g}") for value in np.percentile(some, _PERCENTILES)]

    return {column: percentiles(column) for column in dict.fromkeys(columns)}


def learned_on(model: ModelResult) -> dict[str, Any]:
    """The release, the number of cases, the promised cost, and the classes in bands of score."""
    from importlib.metadata import version

    inputs, interval = model._workings.inputs, model.expected.interval
    return {
        "version": version("countcost"),
        "cases": model.cases,
        "mean_cost": model.expected.mean_cost,
        "interval": interval and list(interval),
        "bands": _bands(model),
        "columns": list(inputs),
        "quantiles": dict(inputs),
    }


def _bands(model: ModelResult) -> dict[str, list[float]] | None:
    """About ten bands of equal weight, highest first. Each but the last has a least score."""
    if (ranking := model._workings.ranking) is None:
        return None
    points, total = sample_points(ranking), ranking.positives + ranking.negatives
    at = np.searchsorted(points.tp + points.fp, np.arange(1, _BANDS) / _BANDS * total)
    edges = points.thresholds[np.clip(at, 1, len(points.tp) - 1)]
    # Rounded, so that no case's own score is kept, unless that would merge bands.
    for digits in range(3, 18):
        short = np.unique([float(f"{edge:.{digits}g}") for edge in edges])[::-1]
        if len(short) == len(np.unique(edges)):
            break
    flagged = points_at(ranking, np.append(short, -np.inf))
    counts = (np.diff(side, prepend=0).tolist() for side in (flagged.tp, flagged.fp))
    return {"from": short.tolist(), "positives": next(counts), "negatives": next(counts)}
