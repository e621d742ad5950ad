"""The problem: every option resolved once, against checked rows."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from countcost.core.costs import constant_matrix, flagging_action, is_constant
from countcost.core.errors import InputError
from countcost.core.metrics import probability_terms
from countcost.core.types import Column, Floats
from countcost.policy.capacity import Queue, queue
from countcost.policy.counts import unit_weights
from countcost.policy.plan import Model, Plan, cheapest
from countcost.tables.checks import check_rows
from countcost.tables.flagging import without_classes
from countcost.tables.layout import Layout, Source, lay_out
from countcost.tables.options import Options, class_mix
from countcost.tables.rows import Engine, Query, Rows


@dataclass(frozen=True)
class Problem:
    """Labelled rows on an engine, with their totals by class.

    `factors` turn the observed class mix into the one in deployment, and keep the total weight.
    Every total here is as observed, before those factors.
    """

    layout: Layout
    engine: Engine
    where: Callable[[int], str]
    ranges: Mapping[str, tuple[float, float]]
    cases: Floats
    weights: Floats
    squares: Floats
    factors: Floats
    # What each class would cost if all its cases got each action, or each case its best one.
    cost_sums: Floats
    perfect_sums: Floats
    # For models that give probabilities: each probability metric's weighted sum by class.
    term_sums: Mapping[str, Mapping[str, Floats]]

    @property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @property
    def is_adjusted(self) -> bool:
        return bool(self.layout.options.prevalence)

    @property
    def shares(self) -> Floats:
        """The class mix in deployment."""
        return self.weights * self.factors / self.total_weight

    @property
    def units(self) -> Floats:
        """What one case of each class weighs."""
        return unit_weights(self.weights, self.squares)

    @property
    def positive(self) -> int | None:
        positive = self.layout.positive
        return None if positive is None else self.layout.classes.index(positive)

    @property
    def capped(self) -> int | None:
        capacity = self.layout.capacity
        return None if capacity is None else self.layout.costs.actions.index(capacity.action)

    @cached_property
    def mean_costs(self) -> Floats:
        """The mean cost of each class and action; NaN where a formula has no case to go on."""
        if is_constant(self.layout.costs):
            return constant_matrix(self.layout.costs)
        with np.errstate(invalid="ignore"):
            return self.cost_sums / self.weights[:, None]

    @cached_property
    def flagging(self) -> int | None:
        """With two classes, two actions and a positive class: the action for high scores."""
        plan, costs = self.layout.options.plan, self.layout.costs
        if plan is not None:
            return plan.flagging
        if self.positive is not None and np.isnan(self.mean_costs).any():
            return without_classes(self.engine, costs, self.positive).flagging
        return flagging_action(costs, self.positive, self.mean_costs)

    @cached_property
    def queue(self) -> Queue:
        """The rows in line for the capacity, if there is one."""
        rows, capacity = self.engine.arrays, self.layout.capacity
        assert rows is not None and capacity is not None
        weighted = self.is_adjusted or self.layout.options.weight is not None
        weights = self.adjusted(rows) if weighted else None
        return queue(capacity, self.engine.size, rows.period, weights)

    def factor(self, rows: Rows) -> Column:
        """Each row's class factor."""
        return rows.ops.pick(rows.actual, self.factors.tolist()) if self.is_adjusted else 1.0

    def adjusted(self, rows: Rows) -> Column:
        """Each row's weight in deployment."""
        return rows.mass * self.factor(rows)

    def gives_probabilities(self, model: Model) -> bool:
        return model.name in self.term_sums

    def bare_plan(self, model: Model) -> Plan:
        """A plan that a rule has yet to complete."""
        factors = tuple(self.factors.tolist()) if self.is_adjusted else None
        layout = self.layout
        return Plan(
            model,
            layout.costs,
            "predicted",
            self.positive,
            self.flagging,
            factors=factors,
            capacity=layout.capacity,
        )


def resolve(source: Source, options: Options) -> Problem:
    """Read, check and total the rows."""
    layout, loaded = lay_out(source, options)
    engine = loaded.engine(layout)
    ranges = check_rows(engine, layout, loaded.where)
    classes, constant = len(layout.classes), is_constant(layout.costs)
    probable = [
        model
        for model in layout.models
        if model.kind != "predicted"
        and all(ranges[column][0] >= 0 and ranges[column][1] <= 1 for column in model.columns)
    ]
    term_names: dict[str, list[str]] = {}

    def sums(rows: Rows) -> Iterator[Column]:
        yield from (rows.count, rows.mass, rows.mass * rows.weight)
        if not constant:
            yield rows.mass * cheapest(rows.own_costs, range(len(rows.own_costs)), rows.ops)[1]
            yield from (rows.mass * cost for cost in rows.own_costs)
        for model in probable:
            terms = probability_terms(rows.actual, _chances(model, layout, rows), rows.ops)
            term_names[model.name] = list(terms)
            yield from (rows.mass * term for term in terms.values())

    found = engine.totals(lambda rows: Query([rows.actual], sums(rows)))
    by_class = (np.bincount(found.keys[0], column, classes) for column in found.sums)
    cases, weights, squares = (np.asarray(next(by_class), dtype=float) for _ in range(3))
    if not 1e-100 < weights.sum() < 1e100:
        raise InputError(
            f"The weights add up to {weights.sum():g}, which is too near zero or too large to "
            "work with. Check them, or rescale them."
        )
    if constant:
        cost_sums = weights[:, None] * constant_matrix(layout.costs)
        perfect_sums = cost_sums.min(axis=1)
    else:
        perfect_sums = next(by_class)
        cost_sums = np.column_stack([next(by_class) for _ in layout.costs.actions])
    term_sums: dict[str, dict[str, Column]] = {
        model.name: {term: next(by_class) for term in term_names[model.name]} for model in probable
    }
    factors = np.ones(classes)
    if options.prevalence:
        wanted = class_mix(options.prevalence, layout.classes, weights) * weights.sum()
        np.divide(wanted, weights, out=factors, where=weights > 0)
    totals = (cases, weights, squares, factors, cost_sums, perfect_sums, term_sums)
    return Problem(layout, engine, loaded.where, ranges, *totals)


def _chances(model: Model, layout: Layout, rows: Rows) -> list[Column]:
    chances = [rows.numbers[column] for column in model.columns]
    if len(chances) > 1:
        return chances
    return [chances[0] if label == layout.positive else 1 - chances[0] for label in layout.classes]
