"""What a policy was learned on, for its file: no rows, no paths and no clock time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from countcost.core.column_names import ELEMENT, matching_columns, own_name
from countcost.evaluation.findings import Expected, Interval, ModelResult
from countcost.evaluation.monitoring.remembered import remembered
from countcost.metrics.ranking import Ranking
from countcost.metrics.sorted_scores import points_at, sample_points
from countcost.policy.rules import DecisionRule
from countcost.problem.options import Options
from countcost.problem.problem import Problem

_PERCENTILES, _ENOUGH_ROWS, _BANDS = (5, 25, 50, 75, 95), 50_000, 10


def inputs_of(problem: Problem, rule: DecisionRule) -> dict[str, list[float] | None]:
    """The columns that a rule reads, as the table spells them.

    Those of numbers in memory have their rough percentiles.
    """
    schema, rows = problem.schema, problem.engine.arrays
    named = [*rule.model.columns, *rule.number_columns, *rule.text_columns]
    named += [one.condition for one in rule.forced]
    named += [one.amount for one in rule.requirements if one.amount]
    derived = {formula.text: formula for formula in schema.formulas}
    formulas = schema.cost_formulas
    formulas += [derived[name] for name in named if name in derived]
    columns = [name for name in named if name not in derived]
    columns += [column for one in formulas for column in (*one.columns, *dict(one.texts))]

    def percentiles(column: str) -> list[float] | None:
        if rows is None or column not in schema.numbers or column in rule.model.columns:
            return None
        some = rows.numbers[column][:: problem.engine.size // _ENOUGH_ROWS + 1]
        return [float(f"{value:.2g}") for value in np.percentile(some, _PERCENTILES)]

    found: dict[str, list[float] | None] = {}
    for column in dict.fromkeys(columns):
        found.setdefault(_in_table(column, schema.table_columns), percentiles(column))
    return found


def _in_table(name: str, columns: Sequence[str]) -> str:
    """The column behind a name. That of an entry such as "p[1]" is its vector's."""
    entry = None if matching_columns(name, columns) else ELEMENT.fullmatch(name)
    return own_name(entry[1] if entry else name, columns)


def learned_on(
    model: ModelResult, expected: Expected | None = None, options: Options | None = None
) -> dict[str, Any]:
    """The `record` of an evaluated model, and what `monitor` needs.

    `expected` stands in for the model's own, where it allows for the model's selection.
    """
    workings, expected = model._workings, expected or model.expected
    rule, ranking = workings.rule, workings.ranking
    # A number of places for a whole file promises a cost only for a batch as large as was charged.
    is_one_batch = any(not (one.is_share or one.per) for one in rule.capacities)
    cases = model.cases if is_one_batch else workings.learned_from or model.cases
    known = record(cases, expected.mean_cost, expected.interval, ranking, workings.inputs)
    counts = model._charged.counts
    known |= remembered(rule, ranking, workings.effective_cases, counts, model.cell_costs)
    known["corrections"] = workings.corrections
    if options is not None and options.per is not None and not rule.capacities:
        known["per"] = {"column": options.per, "period": options.period}
    return known


def record(
    cases: float,
    mean_cost: float,
    interval: Interval | None,
    ranking: Ranking | None,
    inputs: Mapping[str, list[float] | None],
) -> dict[str, Any]:
    """The release, the number of cases, the promised cost, and the classes in bands of score."""
    from importlib.metadata import version

    return {
        "version": version("countcost"),
        "cases": cases,
        "mean_cost": mean_cost,
        "interval": interval and list(interval),
        "bands": None if ranking is None else _bands(ranking),
        "columns": list(inputs),
        "quantiles": dict(inputs),
    }


def _bands(ranking: Ranking) -> dict[str, list[float]]:
    """About ten bands of equal weight, highest first. Each but the last has a least score."""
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
