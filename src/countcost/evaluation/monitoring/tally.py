"""One pass that totals each period's cases, by class, action and band of score."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from countcost.core.costs import constant_matrix, is_constant
from countcost.core.sums import total_by
from countcost.core.types import Bools, Column, Floats, Ints
from countcost.evaluation.monitoring.drift import band_of
from countcost.evaluation.monitoring.moments import (
    POWERS,
    Moments,
    greatest,
    power_terms,
)
from countcost.policy.allocation import Assignment
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows
from countcost.problem.schema import Schema


@dataclass(frozen=True)
class Tally:
    """Totals for each group of rows that share a period, a class, an action and a band.

    An `actual` of `classes` is a missing outcome. `sums` are those of `Moments`, for a case's cost
    less `origin`, plus the shadow price of any capacity that it takes. They come twice: with every
    missing outcome at its best, and at its worst. `ends` holds the least and the greatest of those
    values, each times its weight, and `possible` their totals if every outcome were missing.
    """

    periods: int
    classes: int
    period: Ints
    actual: Ints
    action: Ints
    band: Ints
    origin: float
    prices: Floats
    sums: tuple[Floats, Floats]
    ends: tuple[Floats, Floats]
    possible: tuple[Floats, Floats]

    def weighed(self, power: int = 1) -> Floats:
        """Each group's sum of a power of its cases' weights."""
        return self.sums[0][:, power]

    def total(self, values: Floats) -> Floats:
        """The total of the groups' values in each period."""
        return total_by(self.period, values, self.periods)

    def table(self, key: Ints, size: int) -> Floats:
        """The weight in each period with each value of a key."""
        cells = np.bincount(self.period * size + key, self.weighed(), self.periods * size)
        return cells.reshape(self.periods, size).astype(np.float64)

    @cached_property
    def is_labelled(self) -> Bools:
        return self.actual < self.classes

    @cached_property
    def weights(self) -> Floats:
        return self.total(self.weighed())

    @cached_property
    def begun(self) -> Bools:
        """The periods that have some of their outcomes."""
        return self.total(self.weighed() * self.is_labelled) > 0

    @cached_property
    def whole(self) -> Bools:
        """The periods that have all of them."""
        return self.begun & ~self.lacks(True)

    @cached_property
    def settled(self) -> Bools:
        """The periods whose cost is known: any case without an outcome costs the same for all."""
        return self.begun & ~self.lacks(self.possible[0] != self.possible[1])

    def lacks(self, matters: Column) -> Bools:
        """The periods that lack an outcome in one of some groups."""
        return self.total(self.weighed() * (~self.is_labelled & matters)) > 0

    def costs(self, variance: float) -> tuple[Moments, Moments]:
        """The costs less `origin`, at best and at worst. `variance` is a case's if all is well."""
        weight, squares = self.weighed(), self.weighed(2)
        # A period may happen to hold no mistake of some kind, so allow for an average one.
        cell = self.period * len(self.prices) + self.action
        sizes = np.maximum(np.bincount(cell, weight), 1e-300)
        unit = np.divide(squares, weight, out=np.zeros(len(weight)), where=weight > 0)
        best, worst = ((np.bincount(cell, side) / sizes)[cell] * unit for side in self.possible)
        low = -greatest(self.period, -np.minimum(self.ends[0], best), self.periods)
        high = greatest(self.period, np.maximum(self.ends[1], worst), self.periods)
        floor, unpaid = (
            variance * self.total(squares),
            self.total(weight * self.prices[self.action]),
        )
        least, most = (
            Moments(np.column_stack([self.total(x) for x in sums.T]), high, low, floor, unpaid)
            for sums in self.sums
        )
        return least, most


def tally(
    engine: Engine, schema: Schema, assignment: Assignment, edges: Sequence[float], origin: float
) -> Tally:
    """`edges` are those of the bands. Costs are taken from `origin`, to keep their digits."""
    classes, actions = len(schema.classes), len(schema.costs.actions)
    prices = [assignment.shadow_prices.get(action, 0.0) for action in range(actions)]
    has_gaps = schema.actual is None or classes in schema.actual.codes.values()

    def extremes(rows: Rows) -> Iterator[list[Column]]:
        """Each action's least cost over the classes, and then its greatest."""
        if is_constant(schema.costs):
            matrix = constant_matrix(schema.costs)
            yield from (matrix.min(axis=0).tolist(), matrix.max(axis=0).tolist())
            return
        for extreme in (rows.ops.minimum, rows.ops.maximum):
            yield [reduce(extreme, costs) for costs in zip(*rows.costs, strict=True)]

    def ask(rows: Rows) -> Query:
        ops, action = rows.ops, rows.ops.keep(assignment.actions(rows))
        added = ops.pick(action, [price - origin for price in prices])
        possible = [ops.keep(ops.pick(action, costs) + added) for costs in extremes(rows)]
        if schema.actual is None:
            actual, values = classes, possible
        else:
            actual, values = rows.actual, [ops.keep(ops.pick(action, rows.own_costs) + added)]
            if has_gaps:
                actual = ops.where(rows.labelled, actual, classes)
                values = [ops.keep(ops.where(rows.labelled, values[0], x)) for x in possible]
        sums = [rows.total_weight * value for value in possible]
        sums += [term for x in values for term in power_terms(rows.count, rows.weight, x)]
        weight = ops.where(rows.count > 0, rows.weight, 0.0)
        band = band_of(rows.numbers[schema.models[0].columns[0]], edges, rows) if edges else 0
        keys = [rows.role("time"), actual, action, band]
        return Query(keys, sums, [weight * values[0]], [weight * values[-1]])

    found = engine.totals(ask)
    period, actual, action, band = (np.asarray(key, dtype=np.intp) for key in found.keys)
    best, worst, *rest = found.sums
    return Tally(
        len(schema.periods),
        classes,
        period,
        actual,
        action,
        band,
        origin,
        np.array(prices),
        (np.column_stack(rest[: len(POWERS)]), np.column_stack(rest[-len(POWERS) :])),
        (found.lows[0], found.highs[0]),
        (best, worst),
    )
