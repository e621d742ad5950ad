"""Which rows are only learned from, and which are charged: settled by the options and the rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from countcost.core.errors import InputError, quote
from countcost.core.types import Column, Floats
from countcost.evaluation.diagnostics import MIN_CASES
from countcost.problem.cut_off_dates import cut_off_in
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows
from countcost.problem.splits import Forward, HeldOutRows, Onward

# With more periods than this to charge, a policy is kept for several of them.
MOST_FITS = 60
# A first period is often a stub. The past must have this share of the next period's cases.
_LEAST_PAST = 1 / 4


@dataclass(frozen=True)
class Splitting:
    """A split, and the cases in each of its periods. A test set is a second period."""

    split: Onward
    cases: Floats


def splitting(problem: Problem, learns: bool, most: int = MOST_FITS, classes: int = 2) -> Splitting:
    """The split that the options ask for.

    If anything `learns`, it does so at `most` so many times, and not before enough cases of so
    many `classes` have been seen.
    """
    options = problem.schema.options
    if options.test is not None:
        split = HeldOutRows(_condition(problem, options.test))
        cases, labelled = _counted(problem, split, 2)
        _check_test(options.test, labelled.sum(axis=1))
        return Splitting(split, cases)
    names = problem.schema.periods
    cases, labelled = _counted(
        problem, Forward(tuple(range(1, len(names))), len(names)), len(names)
    )
    if not learns:
        return Splitting(Forward((0,), len(names)), cases)
    occupied = np.flatnonzero(labelled.any(axis=1))
    if len(occupied) < 2:
        raise InputError(
            f"The column {quote(options.time)} has one period, {quote(names[occupied[0]])}, so "
            "there is no past to learn from. Give a shorter --period, or leave out --time."
        )
    first = next((t for t in occupied[1:] if _is_enough(cases, labelled, t, classes)), occupied[-1])
    charged = occupied[occupied >= first].tolist()
    starts = charged[:: math.ceil(len(charged) / most)]
    return Splitting(Forward(tuple(starts), len(names)), cases)


def _condition(problem: Problem, test: str) -> Callable[[Rows], Column]:
    """What is not 0 in the test rows."""
    if (cut := cut_off_in(test)) is None:
        return lambda rows: rows.numbers[test]
    met = cut.holds(problem.schema.texts[cut.column].names)
    return lambda rows: rows.ops.pick(rows.texts[cut.column].codes, list(met))


def _counted(problem: Problem, split: Onward, folds: int) -> tuple[Floats, Floats]:
    """The cases in each fold, and by class those that have a weight in a cost."""

    def sums(rows: Rows) -> list[Column]:
        return [rows.count, rows.ops.where(rows.total_weight > 0, rows.count, 0.0)]

    found = problem.engine.totals(lambda rows: Query([split.fold(rows), rows.actual], sums(rows)))
    tables = np.zeros((2, folds, len(problem.weights)))
    tables[:, found.keys[0], found.keys[1]] = found.sums
    return tables[0].sum(axis=1), tables[1]


def _is_enough(cases: Floats, labelled: Floats, period: int, classes: int) -> bool:
    """Whether the periods before one are enough to learn from."""
    has_classes = np.count_nonzero(labelled[:period].sum(axis=0) >= MIN_CASES) >= classes
    return bool(has_classes and cases[:period].sum() >= _LEAST_PAST * cases[period])


def _check_test(condition: str, cases: Floats) -> None:
    if not cases[1]:
        raise InputError(
            f"No case meets --test {quote(condition)}, so there is none to charge. Check the "
            "condition against the column's values."
        )
    if not cases[0]:
        raise InputError(
            f"Every case meets --test {quote(condition)}, so it sets none apart. Give a condition "
            "such as 'split == \"test\"'. For random folds, leave out --test."
        )
