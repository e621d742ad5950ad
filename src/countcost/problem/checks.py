"""Checks on the values in rows, which name the first row that fails."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from countcost.core.costs import MAX_COST, formula_cells
from countcost.core.errors import InputError, listing, quote
from countcost.core.types import Column
from countcost.core.weights import check_weights, negative_weight
from countcost.core.wording import exact
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows
from countcost.problem.schema import Schema
from countcost.tables.cells.columns import refuse_cell

# Probabilities may have been rounded to two decimals each.
_ROUNDING, _MOST_ROUNDING = 0.005 + 1e-9, 0.05
_LEAST_PROPENSITY = 1e-15


@dataclass(frozen=True)
class RowCheck:
    """A value must lie between two limits. The complaint is given the row's place and value."""

    value: Callable[[Rows], Column]
    low: float
    high: float
    complaint: Callable[[str, float], str]


def check_rows(
    engine: Engine, schema: Schema, where: Callable[[int], str]
) -> dict[str, tuple[float, float]]:
    """Refuse impossible probabilities and costs. Return each score column's least and greatest."""
    scores = schema.score_columns
    # Arrays had their weights checked as they were loaded, before any row was repeated.
    named = (schema.options.count, schema.options.weight) if engine.arrays is None else ()
    weights = [column for column in named if column is not None]
    checks = [*map(_is_weight, weights), *_checks(schema)]
    if weights and schema.options.count is not None:
        checks.insert(1, _is_whole(schema.options.count))
    if not scores and not checks:
        return {}

    def ask(rows: Rows) -> Query:
        values = [rows.numbers[column] for column in scores]
        failed = (rows.ops.where(_passes(check, rows), 0.0, 1.0) for check in checks)
        sums = chain(failed, (rows.numbers[column] for column in weights))
        return Query(sums=sums, lows=values, highs=values)

    found = engine.totals(ask)
    for check, failures in zip(checks, found.sums, strict=False):
        if failures[0]:
            _refuse(engine, check, where)
    for column, total in zip(weights, found.sums[len(checks) :], strict=True):
        check_weights(total, column, where)
    ends = zip(scores, found.lows, found.highs, strict=True)
    return {column: (float(low[0]), float(high[0])) for column, low, high in ends}


def _passes(check: RowCheck, rows: Rows) -> Column:
    value = check.value(rows)
    return (value >= check.low) & (value <= check.high)


def _refuse(engine: Engine, check: RowCheck, where: Callable[[int], str]) -> None:
    first = engine.totals(
        lambda rows: Query(lows=[rows.ops.where(_passes(check, rows), np.inf, rows.number)])
    )
    row = int(first.lows[0][0])

    def ask(rows: Rows) -> Query:
        here, value = rows.number == row, check.value(rows)
        return Query(
            sums=[rows.ops.where(here, value, 0)], lows=[rows.ops.where(here, value, np.inf)]
        )

    # The row may have been repeated, which spoils the sum; but an engine's minimum passes over NaN.
    found = engine.totals(ask)
    value = np.nan if np.isnan(found.sums[0][0]) else float(found.lows[0][0])
    raise InputError(check.complaint(where(row), value))


def _is_weight(column: str) -> RowCheck:
    return RowCheck(lambda rows: rows.numbers[column], 0, np.inf, partial(negative_weight, column))


def _is_whole(column: str) -> RowCheck:
    return RowCheck(
        lambda rows: rows.ops.where(rows.numbers[column] % 1.0 == 0, 0.0, rows.numbers[column]),
        0,
        0,
        partial(broken_count, column),
    )


def broken_count(column: str, place: str, value: float) -> str:
    """The refusal of a count that is not a whole number."""
    problem = f"is {value:g}, not a whole number of cases. For weights, use --weight."
    return str(refuse_cell(place, column, problem))


def _checks(schema: Schema) -> Iterator[RowCheck]:
    rule = schema.options.saved
    trusted = rule.needs_probabilities if rule else schema.options.rule == "bayes"
    scores = [model.source for model in schema.models]
    for formula in schema.formulas:
        yield is_finite("score" if formula.text in scores else "formula", formula.text)
    for model in schema.models:
        if model.kind == "proba":
            columns = schema.proba_columns[model.name]
            yield from map(is_probability, columns)
            if len(columns) > 1:
                yield sum_to_one(columns)
        elif model.kind == "score" and trusted:
            yield is_probability(model.columns[0])
    if schema.options.propensity is not None:
        yield from _of_propensity(schema.options.propensity, schema.options.keep_unlabelled)
    yield from (is_cost(entry, k, a) for k, a, entry in formula_cells(schema.costs))
    if schema.incumbent is not None and schema.incumbent.options.saved is not None:
        yield from (_for_incumbent(schema.incumbent, one) for one in _checks(schema.incumbent))


def _for_incumbent(own: Schema, check: RowCheck) -> RowCheck:
    return replace(
        check,
        value=lambda rows: check.value(own.as_incumbent(rows)),
        complaint=lambda *at: f"The incumbent cannot be applied. {check.complaint(*at)}",
    )


def is_probability(column: str) -> RowCheck:
    return RowCheck(
        lambda rows: rows.numbers[column],
        0,
        1,
        lambda place, value: (
            f"In {place}, column {quote(column)} is {exact(value)}, but a probability from 0 to 1 "
            "is needed. Divide percentages by 100. Any other kind of score can be tuned on "
            "labelled cases, with evaluate --score."
        ),
    )


def _of_propensity(column: str, has_bounds: bool) -> Iterator[RowCheck]:
    def refusal(why: str) -> Callable[[str, float], str]:
        return lambda place, value: str(refuse_cell(place, column, f"is {exact(value)}, {why}"))

    def among(labelled: bool, otherwise: float) -> Callable[[Rows], Column]:
        if labelled:
            return lambda rows: rows.ops.where(rows.labelled, rows.numbers[column], otherwise)
        return lambda rows: rows.ops.where(rows.labelled, otherwise, rows.numbers[column])

    why = "but a propensity is a probability, from 0 to 1. Divide percentages by 100."
    yield RowCheck(lambda rows: rows.numbers[column], 0, 1, refusal(why))
    why = (
        "so the case's outcome could not be seen, and yet it has one. Give the chance that the "
        "outcome would be seen, which is 1 where it always is."
    )
    yield RowCheck(among(True, 1.0), _LEAST_PROPENSITY, 1, refusal(why))
    why = (
        "so the case's outcome was sure to be seen, and yet it has none. Correct the propensity "
        "or, if the outcome is late or lost, add --keep-unlabelled to get bounds for such cases."
    )
    if not has_bounds:
        yield RowCheck(among(False, 0.0), 0, 1 - sys.float_info.epsilon / 2, refusal(why))


def sum_to_one(columns: Sequence[str]) -> RowCheck:
    slack = min(_ROUNDING * len(columns), _MOST_ROUNDING)
    return RowCheck(
        lambda rows: sum(rows.numbers[column] for column in columns),
        1 - slack,
        1 + slack,
        lambda place, value: (
            f"In {place}, the probabilities {listing(columns)} add up to {value:.6g}, not 1. "
            "Correct them or, if a class is missing from this list, name it in --classes."
        ),
    )


def is_finite(what: str, formula: str) -> RowCheck:
    return RowCheck(
        lambda rows: rows.numbers[formula],
        -sys.float_info.max,
        sys.float_info.max,
        partial(_not_finite, what, formula),
    )


def _not_finite(what: str, formula: str, place: str, value: float) -> str:
    return (
        f"In {place}, the {what} {quote(formula)} comes to "
        f"{'no number' if np.isnan(value) else format(value, 'g')}. A {what} must be finite: "
        "look for a division by zero, and guard it as in 'a / b if b > 0 else 0'."
    )


def is_cost(formula: str, k: int, a: int) -> RowCheck:
    return RowCheck(
        lambda rows: rows.costs[k][a],
        -MAX_COST,
        MAX_COST,
        partial(_not_finite, "cost", formula),
    )
