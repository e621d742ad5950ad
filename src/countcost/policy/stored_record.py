"""Checks on `learned_on`: what a policy's file remembers of the cases that it was learned on."""

import math
from typing import Any

from countcost.policy.capacity import PERIODS
from countcost.policy.rules import DecisionRule
from countcost.policy.stored_parts import PARTS
from countcost.policy.stored_values import is_names, is_number, is_numbers, is_text, with_keys

_KEYS = (
    *("version", "cases", "mean_cost", "interval", "bands", "columns", "quantiles"),
    *("effective_cases", "cells", "class_costs", "calibration", "corrections", "per"),
)
_LARGEST = 1e150


def is_sound(value: Any, rule: DecisionRule) -> bool:
    """Whether every part has the shape that the rule calls for."""
    known = with_keys(value, _KEYS, "its 'learned_on'")
    cases, ends = [known["cases"], known["effective_cases"]], known["interval"]
    if not (is_text(known["version"]) and is_names(known["columns"])):
        return False
    if not (_are_sized([*cases, known["mean_cost"]], 3) and min(cases) > 0):
        return False
    quantiles = with_keys(known["quantiles"], known["columns"], "its 'quantiles'").values()
    sized = [(ends, 2), (known["class_costs"], len(rule.costs.classes))]
    return (
        all(x is None or _are_sized(x, size) for x, size in sized)
        and all(x is None or (is_numbers(x) and len(x) == 5) for x in quantiles)
        and _are_cells(known["cells"], rule)
        and (known["bands"] is None or _are_bands(known["bands"], rule))
        and (known["calibration"] is None or _is_calibration(known["calibration"], rule))
        and (known["corrections"] is None or _are_corrections(known["corrections"], rule))
        and (known["per"] is None or _is_per(known["per"], rule))
    )


def _are_sized(values: Any, size: int) -> bool:
    is_list = isinstance(values, list) and len(values) == size
    return is_list and all(is_number(x) and abs(x) < _LARGEST for x in values)


def _are_counts(rows: Any, size: int) -> bool:
    are_rows = all(_are_sized(row, size) and min(row) >= 0 for row in rows)
    return are_rows and any(map(any, rows))


def _are_cells(cells: Any, rule: DecisionRule) -> bool:
    is_table = isinstance(cells, list) and len(cells) == len(rule.costs.classes)
    is_table = is_table and _are_counts(cells, len(rule.costs.actions))
    return is_table and math.isclose(sum(map(sum, cells)), 1, rel_tol=1e-6)


def _are_bands(bands: Any, rule: DecisionRule) -> bool:
    edges, *counts = with_keys(bands, ("from", "positives", "negatives"), "its 'bands'").values()
    are_edges = is_numbers(edges) and edges == sorted(edges, reverse=True)
    return are_edges and rule.model.has_one_score and _are_counts(counts, len(edges) + 1)


def _is_calibration(value: Any, rule: DecisionRule) -> bool:
    return rule.model.has_one_score and len(PARTS["calibration"].read(value) or ()) == 1


def _are_corrections(rows: Any, rule: DecisionRule) -> bool:
    is_table = isinstance(rows, list) and len(rows) == len(rule.forced) + 1
    return is_table and all(_are_sized(x, len(rule.costs.classes)) and min(x) > 0 for x in rows)


def _is_per(value: Any, rule: DecisionRule) -> bool:
    column, period = with_keys(value, ("column", "period"), "its 'per'").values()
    has_total = any(one.amount for one in rule.requirements)
    return has_total and not rule.capacities and is_text(column) and period in (None, *PERIODS)
