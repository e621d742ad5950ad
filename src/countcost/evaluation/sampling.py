"""The cases that scalings and shifts are fitted to, drawn in one pass and alike on every engine."""

import numpy as np

from countcost.core.types import Column, Ints
from countcost.policy.cases import Model
from countcost.policy.sample import CaseSample
from countcost.problem import drawing
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# A few slopes are settled long before this. Segments need rows of their own.
MOST_ROWS, MOST_ROWS_TO_ADJUST = 40_000, 500_000


def amount_columns(problem: Problem, model: Model) -> list[str]:
    """The columns of numbers that the costs use, other than the model's own."""
    used = {column for formula in problem.schema.cost_formulas for column in formula.columns}
    return sorted(used.intersection(problem.schema.numbers) - set(model.columns))


def draw(problem: Problem, model: Model) -> tuple[CaseSample, Ints]:
    """Every row that weighs anything, or of a large file about as many from each class. With the
    sample come its rows' folds."""
    schema, asked = problem.schema, problem.schema.options.adjust_for
    amounts = amount_columns(problem, model)
    texts = [column for column in asked if column in schema.texts]
    numbers = [column for column in asked if column not in texts]
    read = list(dict.fromkeys([*model.columns, *amounts, *numbers]))
    rates = problem.rates(MOST_ROWS_TO_ADJUST if asked else MOST_ROWS)

    def is_drawn(rows: Rows) -> Column:
        counts = problem.taught(rows.total_weight, rows) > 0
        drawn = drawing.is_drawn(rows, rates)
        return counts if drawn is True else drawn if counts is True else drawn & counts

    def values(rows: Rows) -> list[Column]:
        own = [*(rows.numbers[c] for c in read), *(rows.texts[c].codes for c in texts)]
        return [rows.fold, rows.actual, rows.count, rows.total_weight, *own]

    def ask(rows: Rows) -> Query:
        # The rows that are not drawn make up group 0.
        drawn = is_drawn(rows)
        return Query([rows.ops.where(drawn, rows.number + 1, 0)], lows=values(rows), wanted=drawn)

    if (rows := problem.engine.arrays) is not None:
        size = problem.engine.size
        drawn = np.flatnonzero(np.broadcast_to(is_drawn(rows), size))
        found = [np.broadcast_to(c, size)[drawn].astype(np.float64) for c in values(rows)]
    else:
        totals = problem.engine.totals(ask)
        found = [column[totals.keys[0] > 0].astype(np.float64) for column in totals.lows]
    fold, actual = (column.astype(np.intp) for column in found[:2])
    by_name = dict(zip(read, found[4:], strict=False))
    codes = zip(texts, found[4 + len(read) :], strict=True)
    sample = CaseSample(
        actual,
        found[2],
        found[3] / rates[actual],
        [by_name[column] for column in model.columns],
        {column: by_name[column] for column in amounts},
        {column: by_name[column] for column in numbers},
        {column: (schema.texts[column].names, own.astype(np.intp)) for column, own in codes},
    )
    return sample, fold
