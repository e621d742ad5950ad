"""Sharp bounds on a cost, or on a difference of costs, over every class the unknown cases may have.

These are Manski's worst-case bounds. A total is a sum over the rows, so it is least when each
unknown row has the class that makes its own term least. For a difference that term is the row's
difference, which is 0 wherever two policies agree.
"""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from countcost.core.types import Column, Floats
from countcost.evaluation.findings import Interval
from countcost.evaluation.gate import scaled
from countcost.evaluation.incumbent import with_unseen_swaps
from countcost.evaluation.influence import estimates
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.policy_costs import charge
from countcost.policy.allocation import Assignment, RowWise
from countcost.policy.least_cost import cheapest
from countcost.problem.engine import Query
from countcost.problem.missing_outcomes import UNKNOWN
from countcost.problem.problem import Problem, totalled
from countcost.problem.rows import Rows

End: TypeAlias = Literal["low", "high"]
# SQL engines limit the columns of a result.
_MOST_AT_ONCE = 100


class Difference(NamedTuple):
    """`factor` times the cost of `one` assignment, less that of any `other`."""

    one: Assignment
    other: Assignment | None = None
    factor: float = 1.0

    def by_class(self, rows: Rows) -> list[Column]:
        """What it comes to in each row, were the row of each class."""
        own = [cost * self.factor for cost in _class_costs(self.one, rows)]
        less = [0.0] * len(own) if self.other is None else _class_costs(self.other, rows)
        return [rows.ops.keep(a - b) for a, b in zip(own, less, strict=True)]


class BoundsByPart(NamedTuple):
    """For each part of the rows: the total over those that are not unknown, and the least and the
    most that the unknown ones add."""

    known: Floats
    low: Floats
    high: Floats

    def bounds(self, part: int | slice = slice(None)) -> Interval:
        known, low, high = (float(np.sum(column[part])) for column in self)
        return known + low + 0.0, known + high + 0.0


def bounded(
    problem: Problem, wanted: Sequence[Difference], part: RowWise = lambda _: 0, parts: int = 1
) -> dict[Difference, BoundsByPart]:
    """Bound some totals on these cases."""
    missing, wanted = problem.missing, list(dict.fromkeys(wanted))
    found: dict[Difference, BoundsByPart] = {}
    assert missing is not None

    def sums(rows: Rows, some: Sequence[Difference]) -> Iterator[Column]:
        ops = rows.ops
        unknown = ops.keep(ops.where(missing.stratum(rows) == UNKNOWN, problem.size(rows), 0.0))
        for values in (one.by_class(rows) for one in some):
            yield rows.total_weight * ops.pick(rows.actual, values)
            yield unknown * _extreme(values, "low", rows)[1]
            yield unknown * -_extreme(values, "high", rows)[1]

    for start in range(0, len(wanted), _MOST_AT_ONCE):
        some = wanted[start : start + _MOST_AT_ONCE]
        totals = problem.engine.totals(lambda r, some=some: Query([part(r)], sums(r, some)))  # type: ignore[misc]
        each = iter(totals.by_code(parts))
        found |= {one: BoundsByPart(next(each), next(each), next(each)) for one in some}
    return found


def at_extreme(
    problem: Problem,
    wanted: Difference,
    end: End,
    *,
    on_baseline: bool = False,
    may_swap: bool = False,
) -> Estimate:
    """One bound as a mean per case, with its sampling error.

    The unknown cases are given the classes that reach the bound, and the file is then judged as any
    other is. `on_baseline` and `may_swap` say that it is a saving on a baseline, or on an incumbent
    that differs from the policy.
    """
    assert problem.missing is not None
    engine = problem.missing.completed(lambda rows: _extreme(wanted.by_class(rows), end, rows)[0])
    completed = totalled(problem.schema, engine, problem.where, problem.ranges)
    own, *others = charge(completed, [wanted.one, *filter(None, [wanted.other])])
    one = own if wanted.factor == 1 else scaled(own, wanted.factor)
    other = next(iter(others), None)
    (found,) = estimates(completed, [(one, other)], one if on_baseline else None)
    return with_unseen_swaps(found, own, other) if may_swap and other else found


def _extreme(values: Sequence[Column], end: End, rows: Rows) -> tuple[Column, Column]:
    """The class whose value is least, and that value; or the same of their negatives."""
    signed = list(values) if end == "low" else [-value for value in values]
    return cheapest(signed, range(len(signed)), rows.ops)


def _class_costs(assignment: Assignment, rows: Rows) -> list[Column]:
    """What an assignment costs in each row, on average, were the row of each class."""
    action = rows.ops.keep(assignment.actions(rows))
    chances = {instead: chance(rows) for instead, chance in assignment.instead.items()}
    paid = [rows.ops.keep(rows.ops.pick(action, costs)) for costs in rows.costs]
    return [
        sum((p * (costs[a] - own) for a, p in chances.items()), start=own)
        for costs, own in zip(rows.costs, paid, strict=True)
    ]
