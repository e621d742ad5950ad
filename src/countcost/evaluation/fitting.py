"""From a model to its plan: fitted on the whole file, and cross-fitted to judge it by."""

from dataclasses import dataclass, replace

import numpy as np

from countcost.core.errors import InputError, listing, quote
from countcost.core.types import Column, Floats
from countcost.evaluation.charges import Decider, settled, shared_evenly
from countcost.evaluation.yardsticks import marginal_worth
from countcost.policy import rules
from countcost.policy.counts import ScoreCounts, unit_weights
from countcost.policy.plan import (
    Model,
    Plan,
    by_fold,
    choose,
    expected_costs,
    imposed_cut,
    probabilities,
    ration,
)
from countcost.tables.bins import Bins, Counter
from countcost.tables.problem import Problem
from countcost.tables.rows import FOLDS, Rows

_GRID = 8_192
# A bin is too coarse to learn from while it holds more than this share of either class.
_COARSE = 1 / 200
_MOST_REFINEMENTS = 4


@dataclass(frozen=True)
class Fitted:
    """A model's plan, and the deciders to charge.

    `even` is `final` with any capacity shared evenly. `held_out` decides each case by a plan that
    never saw it; it is `even` where nothing was learned. `trusted` and `recalibrated` are set
    where the scores may be probabilities.
    """

    plan: Plan
    final: Decider
    even: Decider
    held_out: Decider
    trusted: Decider | None = None
    recalibrated: Decider | None = None
    full_periods: int = 0
    worth_of_one_more: float = 0.0
    cut: float | None = None


def fit(problem: Problem, model: Model) -> Fitted:
    """Apply the rule that the options name to one model."""
    options, bare = problem.layout.options, problem.bare_plan(model)
    fixed = fixed_plan(bare, options.plan, options.threshold, options.rule)
    probable = problem.gives_probabilities(model) and options.folds
    learns = fixed is None or probable
    samples = _samples(problem, model) if learns or problem.capped is not None else []
    plans = rules.tuned(bare, samples) if learns else []
    plan = fixed or plans[0]

    full, worth, cut = 0, 0.0, None
    rows, capped = problem.engine.arrays, problem.capped
    if plan.rule == "tuned" and model.kind == "proba" and fixed is None and not plan.calibration:
        # Only so that `decide` can say what each case is expected to cost.
        plan = rules.calibrated(plan, samples[:1])[0]
    if rows is None or capped is None:
        final = even = _decider(problem, [plan], 0.0)
    else:
        rationed = ration(plan, rows, capped, problem.queue)
        believed = plan if plan.has_probabilities else rules.calibrated(plan, samples[:1])[0]
        costs = expected_costs(probabilities(believed, rows), rows.costs)
        turned_away = rationed.served.turned_away
        full, worth = len(turned_away), marginal_worth(problem, costs, turned_away)
        cut = imposed_cut(plan, rows, problem.queue, rationed.served)
        final, even = Decider(settled(rationed.actions)), shared_evenly(rationed, max(worth, 0.0))

    cross_fitted = _decider(problem, plans[1:], even.price) if learns else None
    trusted = None
    if probable:
        is_final = plan.rule == "bayes"
        trusted = even if is_final else _decider(problem, [rules.trusting(bare)], even.price)
    held_out = cross_fitted if fixed is None and cross_fitted else even
    recalibrated = cross_fitted if probable else None
    return Fitted(plan, final, even, held_out, trusted, recalibrated, full, worth, cut)


def fixed_plan(
    bare: Plan, saved: Plan | None, threshold: float | None, rule: str | None
) -> Plan | None:
    """The plan, if it needs nothing from the labels."""
    if saved is not None:
        return replace(saved, model=bare.model)
    if bare.model.kind == "predicted":
        return replace(bare, factors=None)
    if threshold is None:
        return rules.trusting(bare) if rule == "bayes" else None
    if bare.flagging is None or not bare.model.has_one_score:
        raise InputError(
            f"A threshold needs two classes, a positive one, and two actions. For "
            f"{quote(bare.model.name)} the classes are {listing(bare.costs.classes)} and the "
            f"actions {listing(bare.costs.actions)}. Name --positive, or leave out --threshold."
        )
    return replace(bare, rule="threshold", threshold=float(threshold))


def _decider(problem: Problem, plans: list[Plan], price: float) -> Decider:
    """Decide by the one plan, or else each fold by its own."""

    def plan(rows: Rows) -> Plan:
        return plans[0] if len(plans) == 1 else by_fold(plans, rows.fold, rows.ops)

    rows, capped = problem.engine.arrays, problem.capped
    if rows is None or capped is None:
        return Decider(lambda rows: choose(plan(rows), rows))
    return shared_evenly(ration(plan(rows), rows, capped, problem.queue), price)


def _samples(problem: Problem, model: Model) -> list[list[ScoreCounts]]:
    """Counts for each of the model's columns: of the whole file, then without each fold."""
    classes = [problem.positive or 0] if model.has_one_score else range(len(model.columns))
    by_column = [_counts(problem, c, k) for c, k in zip(model.columns, classes, strict=True)]
    return [list(sample) for sample in zip(*by_column, strict=True)]


def _counts(problem: Problem, column: str, positive: int) -> list[ScoreCounts]:
    def measure(rows: Rows) -> tuple[Column, list[Column]]:
        side = rows.ops.where(rows.actual == positive, 0, FOLDS)
        return side + rows.fold, [rows.count, rows.mass]

    counter = Counter(problem.engine, column, 2 * FOLDS, measure, _GRID)
    bins = counter.refine(counter.start(*problem.ranges[column]), _coarseness, _MOST_REFINEMENTS)
    bins = bins[bins.sums[:, :, 0].sum(axis=1) > 0][::-1]
    sums = bins.sums.reshape(-1, 2, FOLDS, 2)
    # Multiplying by a mask, where subtracting a fold would leave rounding in empty bins.
    kept = np.einsum("bsfv,kf->kvsb", sums, np.vstack([np.ones(FOLDS), 1 - np.eye(FOLDS)]))
    sides = np.array([np.arange(len(problem.weights)) == positive] * 2) ^ [[False], [True]]
    units = tuple(unit_weights(sides @ problem.weights, sides @ problem.squares).tolist())
    return [
        ScoreCounts(bins.low, bins.high, cases.sum(axis=0), mass[0], mass[1], units)
        for cases, mass in kept
    ]


def _coarseness(bins: Bins) -> Floats:
    cases = bins.sums[:, :, 0].reshape(len(bins.low), 2, FOLDS).sum(axis=2)
    return np.asarray((cases / np.maximum(cases.sum(axis=0) * _COARSE, 1) - 1).max(axis=1))
