"""One pass over the rows: a policy's totals for each segment, class and action."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from countcost.core.formulas import Formula
from countcost.core.sums import divided, total_by
from countcost.core.types import Column, Floats, Ints
from countcost.evaluation.segments.noise import Pieces
from countcost.policy.allocation import Assignment, RowWise
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# The powers of a case's weight and of its cost that the first three moments of a mean need.
POWERS = tuple((of_weight, of_cost) for of_weight in (1, 2, 3) for of_cost in range(of_weight + 1))
# SQL engines limit the columns of a result.
_MOST_FORMULAS = 100


@dataclass(frozen=True, eq=False)
class Cells:
    """The cells that have any weight. Where cases come in groups, a cell lies within one.

    `moments[j, k]` sums `weight ** j * (cost - centre) ** k` over a cell's cases, with weights as
    shares of the whole in deployment. `low` and `high` are its extreme costs, less `centre`.
    `dearest[segment, class]` and `cheapest` are what a case that the segment lacks could cost.
    Under propensities such a case may be a sampled one, and weigh its segment's `least_units`.
    """

    problem: Problem
    segments: int
    segment: Ints
    actual: Ints
    action: Ints
    pieces: Pieces | None
    cases: Floats
    centre: float
    moments: Mapping[tuple[int, int], Floats]
    low: Floats
    high: Floats
    cheapest: Floats
    dearest: Floats
    least_units: Floats | float = 0.0

    def by_segment(self, values: Floats) -> Floats:
        return total_by(self.segment, values, self.segments)

    def by_class(self, values: Floats) -> Floats:
        """Totals for each segment and class."""
        return self._table(self.actual, values, len(self.problem.weights))

    def by_action(self, values: Floats) -> Floats:
        """Totals for each segment and action."""
        return self._table(self.action, values, len(self.problem.schema.costs.actions))

    @cached_property
    def units(self) -> Floats:
        """What a case of each class weighs in each segment or, if it has none, in the file."""
        weights, squares = self.by_class(self.moments[1, 0]), self.by_class(self.moments[2, 0])
        anywhere = np.nan_to_num(divided(squares.sum(axis=0), weights.sum(axis=0)))
        units = np.where(weights > 0, divided(squares, weights), anywhere)
        return np.asarray(np.maximum(units.T, self.least_units).T)

    def _table(self, index: Ints, values: Floats, width: int) -> Floats:
        cell = self.segment.astype(np.intp) * width + index
        return total_by(cell, values, self.segments * width).reshape(self.segments, width)


def count_cells(
    problem: Problem,
    assignment: Assignment,
    segment_of: RowWise,
    segments: int,
    centre: float,
    every_row: bool = False,
) -> Cells:
    """`centre` is near the mean cost, so that the moments lose no digits.

    With `every_row`, rows count whether or not they have a class, which suits shares alone.
    """
    entries = [entry for row in problem.schema.entries for entry in row]
    formulas = list({e.text: e for e in entries if isinstance(e, Formula)}.values())
    formulas = formulas[:_MOST_FORMULAS]

    def ask(rows: Rows) -> Query:
        ops = rows.ops
        action = ops.keep(assignment.actions(rows))
        cost = ops.keep(ops.pick(action, rows.own_costs) - centre)
        own = rows.given_weight if every_row else rows.weight
        weight = ops.keep(own * problem.class_weight(rows) / problem.total_weight)

        def sums() -> Iterator[Column]:
            yield rows.count
            term = rows.count
            for of_weight in (1, 2, 3):
                yield (term := ops.keep(term * weight))
                with_cost = term
                for _ in range(of_weight):
                    yield (with_cost := ops.keep(with_cost * cost))
            for value in map(rows.value, formulas):
                size = ops.keep(rows.count * ops.abs(value))
                yield from (size, size * value)

        keys = [segment_of(rows), rows.actual, action, rows.count * own > 0]
        return Query(keys if rows.group is None else [*keys, rows.group], sums(), [cost], [cost])

    found = problem.engine.totals(ask)
    kept = found.sums[1] > 0
    segment, actual, action, _, *group = (key[kept] for key in found.keys)
    cases, *sums = (column[kept] for column in found.sums)
    sizes = [total_by(segment, column, segments) for column in sums[len(POWERS) :]]
    # Amounts are weighted by their size, since the large ones are what a small segment lacks.
    typical = {
        formula.text: np.nan_to_num(divided(products, size))
        for formula, size, products in zip(formulas, sizes[::2], sizes[1::2], strict=True)
    }
    cheapest, dearest = _extremes(problem, np.unique(action), typical, segments) - centre
    return Cells(
        problem,
        segments,
        segment,
        actual,
        action,
        Pieces.cut(segment, group[0]) if group else None,
        cases,
        centre,
        dict(zip(POWERS, sums, strict=False)),
        found.lows[0][kept],
        found.highs[0][kept],
        cheapest,
        dearest,
    )


def _extremes(
    problem: Problem, taken: Ints, typical: Mapping[str, Floats], segments: int
) -> Floats:
    """The least and the most that the actions taken cost, for each segment and class."""
    found = np.zeros((2, segments, len(problem.weights)))
    for k in np.flatnonzero(problem.weights).tolist():
        entries, means = problem.schema.entries[k], problem.mean_costs[k]
        own = [
            typical.get(entry.text) if isinstance(entry := entries[a], Formula) else None
            for a in taken
        ]
        fixed = means[taken[[one is None for one in own]]]
        costs = [one for one in own if one is not None]
        costs += [np.full(segments, end(fixed)) for end in (np.min, np.max) if len(fixed)]
        found[:, :, k] = np.min(costs, axis=0), np.max(costs, axis=0)
    return found
