"""The problem: every option resolved once, against checked rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from countcost.core.costs import constant_matrix, flagging_action, is_constant
from countcost.core.errors import InputError
from countcost.core.types import Column, Floats
from countcost.metrics.registry import probability_terms
from countcost.policy.allocation import Allocation
from countcost.policy.cases import Model
from countcost.policy.counts import unit_weights
from countcost.policy.forced import is_free
from countcost.policy.least_cost import cheapest
from countcost.policy.queued_allocation import allocation_of
from countcost.policy.requirement import Requirement, confidence_of, parse_requirement
from countcost.policy.rules import Context
from countcost.problem import drawing
from countcost.problem.checks import check_rows
from countcost.problem.engine import Engine, Query, Sharing, Task, expect, total_of
from countcost.problem.flagging import without_classes
from countcost.problem.forcing import forcing_of
from countcost.problem.missing_outcomes import MissingOutcomes, Viewed, missing_outcomes
from countcost.problem.options import Options
from countcost.problem.prevalence import class_mix
from countcost.problem.rows import Rows
from countcost.problem.schema import CaseSource, Schema, read_schema

_ENOUGH_UNFORCED = 100


@dataclass(frozen=True)
class Problem:
    """Labelled rows on an engine, with their totals by class.

    `class_weights` turn the observed class mix into the one in deployment, and keep the total
    weight. Every total here is as observed, before those weights. Where some outcomes are
    `missing`, it is of the labelled rows, with their inverse-propensity weights.
    """

    schema: Schema
    engine: Engine
    where: Callable[[int], str]
    ranges: Mapping[str, tuple[float, float]]
    cases: Floats
    weights: Floats
    squares: Floats
    class_weights: Floats
    # What each class would cost if all its cases got each action, or each case its best one.
    cost_sums: Floats
    perfect_sums: Floats
    # For models that give probabilities: each probability metric's weighted sum by class.
    term_sums: Mapping[str, Mapping[str, Floats]]
    missing: MissingOutcomes | None = None

    @property
    def all_cases(self) -> float:
        """How many cases there are, with or without a class."""
        return float(self.cases.sum() + (self.missing.unlabelled.sum() if self.missing else 0))

    @property
    def has_weights(self) -> bool:
        """Whether the cases of one class may weigh differently in a cost."""
        return self.schema.options.weight is not None or self.missing is not None

    @property
    def is_sampled(self) -> bool:
        """Whether some labelled cases stand for unlabelled ones, by their propensity."""
        return self.missing is not None and self.missing.is_sampled

    @property
    def is_bounded(self) -> bool:
        """Whether there are unlabelled cases that nothing stands for."""
        return self.missing is not None and self.missing.bounded_cases > 0

    @cached_property
    def total_weight(self) -> float:
        return float(self.weights.sum())

    @property
    def is_adjusted(self) -> bool:
        return bool(self.schema.options.prevalence)

    @property
    def shares(self) -> Floats:
        """The class mix in deployment."""
        return self.weights * self.class_weights / self.total_weight

    @property
    def units(self) -> Floats:
        """What one case of each class weighs."""
        return unit_weights(self.weights, self.squares)

    @property
    def positive(self) -> int | None:
        return self.schema.positive_place

    @cached_property
    def mean_costs(self) -> Floats:
        """The mean cost of each class and action; NaN where a formula has no case to go on."""
        if is_constant(self.schema.costs):
            return constant_matrix(self.schema.costs)
        with np.errstate(invalid="ignore"):
            return self.cost_sums / self.weights[:, None]

    @cached_property
    def flagging(self) -> int | None:
        """With two classes, two actions and a positive class: the action for high scores."""
        rule, costs = self.schema.options.saved, self.schema.costs
        if rule is not None:
            return rule.flagging
        if self.positive is not None and np.isnan(self.mean_costs).any():
            return without_classes(self.engine, costs, self.positive).flagging
        return flagging_action(costs, self.positive, self.mean_costs)

    @property
    def is_weighted(self) -> bool:
        """Whether a row is other than one case in deployment."""
        return self.is_adjusted or self.schema.options.weight is not None

    @cached_property
    def allocation(self) -> Allocation:
        """How the rows are forced, and share any capacity."""
        rows, forcing = self.engine.arrays, forcing_of(self.engine, self.schema, self.adjusted)

        def weights() -> Floats | None:
            return self.size(rows) if rows is not None and self.is_weighted else None

        charged = self.adjusted(rows) if rows is not None and self.missing else None
        return allocation_of(self.schema.capacities, forcing, rows, weights, charged)

    @property
    def is_too_large_to_fetch(self) -> bool:
        return self.engine.arrays is None and self.engine.size > drawing.MOST_AT_HAND

    @cached_property
    def at_hand(self) -> Rows:
        """Every row as arrays or, if there are too many to fetch, a sample that stands for them."""
        if self.engine.arrays is not None:
            return self.engine.arrays
        assert self.missing is None and self.schema.options.count is None
        return drawing.fetched(self.engine, self.rates(drawing.MOST_AT_HAND), self.weights)

    def rates(self, most: int) -> Floats:
        """The share of each class's rows to draw, for a sample of about `most`."""
        if self.engine.size <= most:
            return np.ones(len(self.cases))
        return drawing.rates_of(self.cases * (self.engine.size / self.all_cases), most)

    def unless_forced(self, values: Column, rows: Rows) -> Column:
        """Values that are 0 in the rows whose action is forced."""
        forced = self.schema.forced
        return rows.ops.where(is_free(forced, rows), values, 0.0) if forced else values

    def taught(self, values: Column, rows: Rows) -> Column:
        """Values that are 0 in the rows that a fit leaves out: the unlabelled, and the forced if
        enough are not.

        A score may mean something else among the cases that are left to the model.
        """
        values = rows.ops.where(rows.labelled, values, 0.0) if self.missing else values
        return self.unless_forced(values, rows) if self._unforced >= _ENOUGH_UNFORCED else values

    @cached_property
    def _unforced(self) -> float:
        """How many labelled cases the forced actions leave; 0 if there are none."""
        if not self.schema.forced:
            return 0.0
        if self.missing is None:
            return float(self.cases.sum() - sum(self.allocation.forcing.cases))

        def cases(rows: Rows) -> Column:
            return self.unless_forced(rows.ops.where(rows.labelled, rows.count, 0.0), rows)

        return total_of(self.engine, cases)

    def class_weight(self, rows: Rows) -> Column:
        """Each row's class weight."""
        return rows.ops.pick(rows.actual, self.class_weights.tolist()) if self.is_adjusted else 1.0

    def adjusted(self, rows: Rows) -> Column:
        """Each row's weight in deployment."""
        return rows.total_weight * self.class_weight(rows)

    def size(self, rows: Rows) -> Column:
        """What each row counts for in a share or a capacity, whether or not it has a class."""
        return rows.count * rows.given_weight * self.class_weight(rows)

    def gives_probabilities(self, model: Model) -> bool:
        return model.name in self.term_sums

    def chance(self, model: Model, rows: Rows) -> Column:
        """Each row's probability of the positive class, by a model that gives probabilities."""
        assert self.positive is not None
        return rows.numbers[model.columns[self.positive if len(model.columns) > 1 else 0]]

    def context(self, model: Model) -> Context:
        """What a rule for one of the models is for."""
        class_weights = tuple(self.class_weights.tolist()) if self.is_adjusted else None
        needs_prices = any(
            one.amount or self.schema.options.adjust_for for one in self.requirements
        )
        return replace(
            self.schema.context(model, self.flagging, class_weights),
            requirements=self.requirements,
            confidence=self.confidence,
            needs_prices=needs_prices,
        )

    @cached_property
    def requirements(self) -> tuple[Requirement, ...]:
        """What the policies and the baselines are held to, and these cases can test."""
        costs, texts = self.schema.costs, self.schema.options.requirements
        found = (parse_requirement(t, costs, self.positive, self.flagging) for t in texts)
        return tuple(one for one in found if not (self.is_bounded and one.needs_classes))

    @property
    def confidence(self) -> float:
        """The chance that the requirements all hold on new cases."""
        options = self.schema.options
        if options.saved is not None and options.confidence is None:
            return options.saved.confidence
        return confidence_of(options.confidence)


def resolve(
    source: CaseSource,
    options: Options,
    next_tasks: Callable[[Problem], Iterable[Task]] = lambda _: (),
) -> Problem:
    """Read, check and total the rows. `next_tasks` may be begun in the same pass."""
    schema, loaded = read_schema(source, options)
    engine = loaded.engine(schema)
    if isinstance(engine, Sharing) and (guess := _guessed(schema, engine, loaded.where)):
        own = partial(totalled, schema, engine, loaded.where, guess.ranges)
        engine.expect([own, *next_tasks(guess)])
    ranges = check_rows(engine, schema, loaded.where)
    expect(engine, ())
    return totalled(schema, engine, loaded.where, ranges)


def _guessed(schema: Schema, engine: Sharing, where: Callable[[int], str]) -> Problem | None:
    """The problem as far as it is known before any query. Its figures must never be reported."""
    (cases, ranges), options = engine.outline(), schema.options
    if options.keeps_unlabelled or not set(schema.score_columns).issubset(ranges):
        return None
    try:
        class_weights = _class_weights(schema, cases)
    except InputError:
        return None
    costs = np.zeros((len(cases), len(schema.costs.actions)))
    terms: dict[str, dict[str, Floats]] = {model.name: {} for model in _probable(schema, ranges)}
    totals = (cases, cases, cases, class_weights, costs, costs[:, 0], terms)
    return Problem(schema, engine, where, ranges, *totals)


def totalled(
    schema: Schema,
    engine: Engine,
    where: Callable[[int], str],
    ranges: Mapping[str, tuple[float, float]],
) -> Problem:
    """The problem on some checked rows."""
    options = schema.options
    if (missing := missing_outcomes(engine, options)) is not None:
        engine = Viewed(engine, missing.weighted)
    classes, constant = len(schema.classes), is_constant(schema.costs)
    probable = _probable(schema, ranges)
    term_names: dict[str, list[str]] = {}

    def sums(rows: Rows) -> Iterator[Column]:
        yield rows.ops.where(rows.labelled, rows.count, 0.0) if missing else rows.count
        yield from (rows.total_weight, rows.total_weight * rows.weight)
        if not constant:
            yield (
                rows.total_weight
                * cheapest(rows.own_costs, range(len(rows.own_costs)), rows.ops)[1]
            )
            yield from (rows.total_weight * cost for cost in rows.own_costs)
        for model in probable:
            terms = _terms(model, schema, rows)
            term_names[model.name] = list(terms)
            yield from (rows.total_weight * term for term in terms.values())

    found = engine.totals(lambda rows: Query([rows.actual], sums(rows)))
    by_class = iter(found.by_code(classes))
    cases, weights, squares = next(by_class), next(by_class), next(by_class)
    if not 1e-100 < weights.sum() < 1e100:
        raise InputError(
            f"The weights add up to {weights.sum():g}, which is too near zero or too large to "
            "work with. Check them, or rescale them."
        )
    if constant:
        cost_sums = weights[:, None] * constant_matrix(schema.costs)
        perfect_sums = cost_sums.min(axis=1)
    else:
        perfect_sums = next(by_class)
        cost_sums = np.column_stack([next(by_class) for _ in schema.costs.actions])
    term_sums: dict[str, dict[str, Column]] = {
        model.name: {term: next(by_class) for term in term_names[model.name]} for model in probable
    }
    class_weights = _class_weights(schema, weights)
    totals = (cases, weights, squares, class_weights, cost_sums, perfect_sums, term_sums)
    return Problem(schema, engine, where, ranges, *totals, missing)


def _probable(schema: Schema, ranges: Mapping[str, tuple[float, float]]) -> list[Model]:
    """The models whose scores may be probabilities."""
    return [
        model
        for model in schema.models
        if model.kind != "predicted"
        and all(ranges[column][0] >= 0 and ranges[column][1] <= 1 for column in model.columns)
    ]


def _class_weights(schema: Schema, weights: Floats) -> Floats:
    class_weights = np.ones(len(weights))
    if schema.options.prevalence:
        wanted = class_mix(schema.options.prevalence, schema.classes, weights) * weights.sum()
        np.divide(wanted, weights, out=class_weights, where=weights > 0)
    return class_weights


def _terms(model: Model, schema: Schema, rows: Rows) -> dict[str, Column]:
    actual = rows.actual
    if model.has_one_score:
        actual = rows.ops.where(actual == (schema.positive_place or 0), 0, 1)
    return probability_terms(actual, [rows.numbers[column] for column in model.columns], rows.ops)
