"""Checks on the values in rows, which name the first row that fails."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from countcost.core.costs import MAX_COST
from countcost.core.errors import InputError, listing, quote
from countcost.core.types import Column
from countcost.core.wording import exact
from countcost.tables.layout import Layout
from countcost.tables.rows import Engine, Query, Rows

# Probabilities may have been rounded to two decimals each.
_ROUNDING, _MOST_ROUNDING = 0.005 + 1e-9, 0.05


@dataclass(frozen=True)
class _Check:
    """A value must lie between two limits. The complaint is given the row's place and value."""

    value: Callable[[Rows], Column]
    low: float
    high: float
    complaint: Callable[[str, float], str]


def check_rows(
    engine: Engine, layout: Layout, where: Callable[[int], str]
) -> dict[str, tuple[float, float]]:
    """Refuse impossible probabilities and costs. Return each score column's least and greatest."""
    scores = [c for model in layout.models if model.kind != "predicted" for c in model.columns]
    checks = list(_checks(layout))
    if not scores and not checks:
        return {}

    def ask(rows: Rows) -> Query:
        values = [rows.numbers[column] for column in scores]
        failed = (rows.ops.where(_passes(check, rows), 0.0, 1.0) for check in checks)
        return Query(sums=failed, lows=values, highs=values)

    found = engine.totals(ask)
    for check, failures in zip(checks, found.sums, strict=True):
        if failures[0]:
            _refuse(engine, check, where)
    ends = zip(scores, found.lows, found.highs, strict=True)
    return {column: (float(low[0]), float(high[0])) for column, low, high in ends}


def _passes(check: _Check, rows: Rows) -> Column:
    value = check.value(rows)
    return (value >= check.low) & (value <= check.high)


def _refuse(engine: Engine, check: _Check, where: Callable[[int], str]) -> None:
    first = engine.totals(
        lambda rows: Query(lows=[rows.ops.where(_passes(check, rows), np.inf, rows.number)])
    )
    row = int(first.lows[0][0])
    value = engine.totals(
        lambda rows: Query(lows=[rows.ops.where(rows.number == row, check.value(rows), np.inf)])
    )
    raise InputError(check.complaint(where(row), float(value.lows[0][0])))


def _checks(layout: Layout) -> Iterator[_Check]:
    plan = layout.options.plan
    trusted = plan.needs_probabilities if plan else layout.options.rule == "bayes"
    for model in layout.models:
        if model.kind == "proba":
            columns = layout.proba_columns[model.name]
            yield from map(_is_probability, columns)
            if len(columns) > 1:
                yield _sum_to_one(columns)
        elif model.kind == "score" and trusted:
            yield _is_probability(model.columns[0])
    for k, row in enumerate(layout.costs.entries):
        for a, entry in enumerate(row):
            if isinstance(entry, str):
                yield _is_cost(entry, k, a)


def _is_probability(column: str) -> _Check:
    return _Check(
        lambda rows: rows.numbers[column],
        0,
        1,
        lambda place, value: (
            f"In {place}, column {quote(column)} is {exact(value)}, but a probability from 0 to 1 "
            "is needed. Divide percentages by 100. Any other kind of score can be tuned on "
            "labelled cases, with evaluate --score."
        ),
    )


def _sum_to_one(columns: Sequence[str]) -> _Check:
    slack = min(_ROUNDING * len(columns), _MOST_ROUNDING)
    return _Check(
        lambda rows: sum(rows.numbers[column] for column in columns),
        1 - slack,
        1 + slack,
        lambda place, value: (
            f"In {place}, the probabilities {listing(columns)} add up to {value:.6g}, not 1. "
            "Correct them or, if a class is missing from this list, name it in --classes."
        ),
    )


def _is_cost(formula: str, k: int, a: int) -> _Check:
    return _Check(
        lambda rows: rows.costs[k][a],
        -MAX_COST,
        MAX_COST,
        lambda place, value: (
            f"In {place}, the cost {quote(formula)} comes to "
            f"{'no number' if np.isnan(value) else format(value, 'g')}. A cost must be finite: "
            "look for a division by zero, and guard it as in 'a / b if b > 0 else 0'."
        ),
    )
