"""Rows drawn in one pass, alike on every engine, with about as many from each class."""

from dataclasses import replace

import numpy as np

from countcost.core.ops import NUMPY
from countcost.core.types import Column, Floats
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows

# Requirements try many policies on each row, so outside memory they fetch about this many at most.
MOST_AT_HAND = 500_000
# Multiples of the golden ratio fall evenly, whatever pattern the rows' order has.
_STEP, _CYCLE = 1_327_217_885, 2**31


def rates_of(sizes: Floats, most: int) -> Floats:
    """The share of each class's rows to draw. What a rare class leaves goes to the others."""
    rising = np.sort(sizes)
    quota = ((most - np.cumsum(rising) + rising) / np.arange(len(sizes), 0, -1)).max()
    return np.asarray(np.minimum(quota / np.maximum(sizes, 1e-300), 1.0))


def is_drawn(rows: Rows, rates: Floats) -> Column:
    if rates.min() == 1:
        return True
    number = rows.number.astype(np.int64) if isinstance(rows.number, np.ndarray) else rows.number
    place = rows.ops.remainder(number * _STEP, _CYCLE)
    return place < rows.ops.pick(rows.actual, (rates * _CYCLE).tolist())


def fetched(engine: Engine, rates: Floats, weights: Floats) -> Rows:
    """The rows that are drawn, as arrays. Those of each class weigh what all of it does."""
    asked = []

    def columns(rows: Rows) -> list[Column]:
        named = [*rows.numbers.values(), *rows.predicted.values()]
        named += [text.codes for text in rows.texts.values()]
        named += [column for each in rows.roles.values() for column in each]
        return [rows.number + 1, rows.actual, rows.fold, *named]

    def ask(rows: Rows) -> Query:
        asked.append(rows)
        # The rows that are not drawn make up one group, numbered 0.
        drawn = rows.ops.keep(is_drawn(rows, rates))
        return Query([rows.ops.where(drawn, column, 0) for column in columns(rows)], wanted=drawn)

    keys = engine.totals(ask).keys
    found, like = (column[keys[0] > 0] for column in keys), asked[0]
    rows = replace(
        like,
        ops=NUMPY,
        number=next(found) - 1,
        actual=next(found),
        fold=next(found),
        numbers={name: next(found) for name in like.numbers},
        predicted={name: next(found) for name in like.predicted},
        texts={name: text._replace(codes=next(found)) for name, text in like.texts.items()},
        roles={key: tuple(next(found) for _ in each) for key, each in like.roles.items()},
    )
    if rates.min() == 1:
        return rows
    drawn = np.bincount(rows.actual, np.broadcast_to(rows.weight, len(rows.actual)), len(weights))
    factors = np.divide(weights, drawn, out=np.ones(len(weights)), where=(rates < 1) & (drawn > 0))
    return replace(rows, roles={**rows.roles, "weight": (rows.weight * factors[rows.actual],)})
