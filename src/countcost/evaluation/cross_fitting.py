"""From a model to its rule: fitted on the whole file, and cross-fitted to judge it by."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from countcost.core.errors import Notice
from countcost.core.types import Bools, Column, Floats
from countcost.evaluation import sampling
from countcost.evaluation.fit_warnings import not_adjusted, not_monotone
from countcost.evaluation.requirements.by_fold import Checked, check, hold, hold_whole
from countcost.evaluation.requirements.holding import Holder
from countcost.policy import fitting
from countcost.policy.allocation import Allocated, Assignment, RowWise
from countcost.policy.cases import Chooser, Model
from countcost.policy.counts import ScoreCounts, unit_weights
from countcost.policy.per_key import RulePerKey
from countcost.policy.rules import Context, DecisionRule, ExpectedCostRule, ScoreRule, ThresholdRule
from countcost.policy.scaling import MOST_CLASSES
from countcost.problem.engine import Task
from countcost.problem.histograms import Bins, Histogram
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

_GRID = 8_192
# A bin is too coarse to learn from while it holds more than this share of either class.
_COARSE = 1 / 200
_MOST_REFINEMENTS = 4
# Each of very many classes is calibrated on a rough look at a coarser grid.
_COARSE_GRID = 512


@dataclass(frozen=True)
class Fitted:
    """A model's rule, and the assignments to charge.

    `randomised` is `in_sample` with any capacity shared evenly. `out_of_fold` decides each case by
    a rule that never saw it; it is `randomised` where nothing was learned. `trusted` and
    `recalibrated` are set where the scores may be probabilities.
    """

    rule: DecisionRule
    in_sample: Assignment
    randomised: Assignment
    out_of_fold: Assignment
    trusted: Assignment | None
    recalibrated: Assignment | None
    allocated: Allocated
    # Each action's expected cost, by which a place under a capacity is valued.
    believed: RowWise
    warnings: tuple[Notice, ...] = ()
    checked: Sequence[Checked] = ()
    # By a requirement's place: `out_of_fold` if it were dropped, where that would differ.
    without: Mapping[int, Assignment] = field(default_factory=dict)
    # What held the rule to the requirements, unless it is fixed and was only checked.
    holder: Holder | None = None

    @property
    def fails(self) -> bool:
        """Whether a requirement rules the model out."""
        return any(one.fails for one in self.checked)

    def dropping(self, j: int) -> Assignment | None:
        """`out_of_fold` without one requirement, unless another would still rule the model out."""
        fails = any(one.fails for k, one in enumerate(self.checked) if k != j)
        return self.without.get(j, None if fails else self.out_of_fold)


@dataclass(frozen=True)
class Learned:
    """A rule of a whole problem, to be charged on other rows.

    `holds` says that it is shown to meet every requirement. `without` has, by a requirement's
    place, the rule if that were dropped, where it would differ.
    """

    rule: DecisionRule
    holds: bool = True
    without: Mapping[int, DecisionRule] = field(default_factory=dict)


def is_learned(problem: Problem, model: Model) -> bool:
    """Whether a model's rule depends on the classes.

    A trusting one's does under requirements, and where it moves their shares to a prevalence.
    """
    options = problem.schema.options
    trusts = options.rule == "bayes" and model.kind != "predicted"
    is_moved = trusts and (bool(problem.requirements) or problem.is_adjusted)
    if options.saved is not None or options.threshold_of(model.name) is not None:
        return False
    return is_moved or options.learns(model.kind, model.name)


def learn(problem: Problem, model: Model) -> Learned:
    """The rule that `fit` gives a model that `is_learned`, without the cross-fitting."""
    options, context = problem.schema.options, problem.context(model)
    learns_from = problem.schema.split.learns_from
    # Shifts flatter a requirement's test, so that alone is made out of fold.
    learns_from = learns_from[: None if options.adjust_for and context.requirements else 0]
    rules: Sequence[DecisionRule] = [fitting.trusting(context)]
    if options.rule != "bayes":
        samples = cache(lambda: _samples(problem, model, learns_from))
        rules = _learned(problem, context, samples, learns_from)
    if not context.requirements:
        return Learned(rules[0])
    _, kept, sets = hold_whole(problem, rules)
    without = {j: rule for j, (_, rule) in sets.items() if j is not None}
    return Learned(sets[None][1], len(kept) == len(context.requirements), without)


def fit(problem: Problem, model: Model) -> Fitted:
    """Apply the method that the options name to one model."""
    options, context = problem.schema.options, problem.context(model)
    fixed = fitting.fixed(context, options.saved, options.threshold_of(model.name), options.rule)
    probable = problem.gives_probabilities(model) and options.folds and not context.requirements
    learns_from = problem.schema.split.learns_from
    samples = cache(lambda: _samples(problem, model, learns_from))
    learned = _learned(problem, context, samples, learns_from) if fixed is None or probable else []
    rule = fixed or learned[0]
    whole = cache(lambda: samples()[0])
    warnings = []
    if learned and model.has_one_score:
        warnings += not_monotone(rule, whole()[0])
        # The folds' counts would otherwise last as long as `believed`.
        samples.cache_clear()
    warnings += [] if fixed else not_adjusted(rule, options.adjust_for)
    by_fold: Chooser | None = RulePerKey(learned[1:], lambda rows: rows.fold) if learned else None

    held = None
    if context.requirements and options.saved is None and rule.method in ("tuned", "bayes"):
        held = hold(problem, learned or [rule] * (1 + problem.schema.split.folds))
        rule, by_fold = held.rule, held.by_fold

    def calibrated() -> ExpectedCostRule:
        return fitting.calibrated(context, [whole()])[0]

    def believed(rows: Rows) -> list[Column]:
        return (rule if rule.has_probabilities else calibrated()).expected_costs(rows)

    if fixed is None and model.kind == "proba" and isinstance(rule, ThresholdRule):
        # Only so that `decide` can say what each case is expected to cost.
        rule = replace(rule, calibration=calibrated().calibration)
    allocated = problem.allocation.allocate(rule, believed)

    def on_average(chooser: Chooser) -> Assignment:
        return problem.allocation.randomised(chooser, allocated.randomised)

    cross_fitted = on_average(by_fold) if by_fold else allocated.randomised
    trusted = None
    if probable:
        is_own = rule.method == "bayes"
        trusted = allocated.randomised if is_own else on_average(fitting.trusting(context))
    return Fitted(
        rule,
        allocated.in_sample,
        allocated.randomised,
        allocated.randomised if fixed and not held else cross_fitted,
        trusted,
        cross_fitted if probable else None,
        allocated,
        believed,
        tuple(warnings),
        held.checked if held else check(problem, rule),
        {j: on_average(chooser) for j, chooser in held.without.items()} if held else {},
        held.holder if held else None,
    )


def counting_for_fit(problem: Problem, model: Model) -> Iterator[Task]:
    """The counting that `fit` starts with."""
    options, learns_from = problem.schema.options, problem.schema.split.learns_from
    probable = problem.gives_probabilities(model) and not options.requirements
    # Outside memory, rows that stand for several cases have no folds.
    has_folds = options.folds and options.count is None
    if not (has_folds and (probable or options.learns(model.kind, model.name))):
        return
    for column, positive in _against_the_rest(problem, model):
        yield partial(_counts, problem, column, positive, learns_from)
    yield lambda: _needs_sample(problem, problem.context(model)) and sampling.draw(problem, model)


def _needs_sample(problem: Problem, context: Context) -> bool:
    columns = problem.schema.options.adjust_for or sampling.amount_columns(problem, context.model)
    return bool(columns) or fitting.is_scaled(context)


def _learned(
    problem: Problem,
    context: Context,
    samples: Callable[[], list[list[ScoreCounts]]],
    learns_from: Bools,
) -> list[ScoreRule]:
    """The tuned rule: of the whole file, then for each fold."""
    plain = cache(lambda: fitting.tuned(context, samples()))
    if not _needs_sample(problem, context):
        return plain()
    sample, fold = sampling.draw(problem, context.model)
    if not len(fold):
        return plain()
    fits = [np.ones(len(fold), dtype=bool), *learns_from[:, fold]]
    return fitting.adjusted(context, sample, fits, plain)


def _samples(problem: Problem, model: Model, learns_from: Bools) -> list[list[ScoreCounts]]:
    """Counts for each of the model's columns: of the whole file, then for each fold's fit."""
    by_column = [_counts(problem, *one, learns_from) for one in _against_the_rest(problem, model)]
    return [list(sample) for sample in zip(*by_column, strict=True)]


def _against_the_rest(problem: Problem, model: Model) -> list[tuple[str, int]]:
    """Each of a model's columns, and the class that it scores."""
    classes = [problem.positive or 0] if model.has_one_score else range(len(model.columns))
    return list(zip(model.columns, classes, strict=True))


def _counts(problem: Problem, column: str, positive: int, learns_from: Bools) -> list[ScoreCounts]:
    folds = problem.schema.split.folds
    # The totals show weights that an engine's view adds, but in a rehearsal they are guesses.
    has_weights = problem.has_weights or (problem.cases != [problem.weights, problem.squares]).any()

    def measure(rows: Rows) -> tuple[Column, list[Column]]:
        side = rows.ops.where(rows.actual == positive, 0, folds)
        values = [rows.count, rows.total_weight] if has_weights else [rows.count]
        return side + rows.fold, [problem.taught(x, rows) for x in values]

    def coarseness(bins: Bins) -> Floats:
        cases = bins.sums.T[0].reshape(2, folds, -1).sum(axis=1)
        most = np.maximum(cases.sum(axis=1, keepdims=True) * _COARSE, 1)
        return np.asarray((cases / most - 1).max(axis=0))

    many, ends = len(problem.weights) > MOST_CLASSES, problem.ranges[column]
    histogram = Histogram(
        problem.engine, column, 2 * folds, measure, _COARSE_GRID if many else _GRID
    )
    if many:
        bins = histogram.roughly(*ends, on_grid=True)
    else:
        bins = histogram.refine(histogram.start(*ends), coarseness, _MOST_REFINEMENTS)
    if not (occupied := bins.sums[:, :, 0].sum(axis=1) > 0).all():
        bins = bins[occupied]
    low, high = bins.low[::-1].copy(), bins.high[::-1].copy()
    sums = bins.sums.T.reshape(-1, 2, folds, len(low))
    # Multiplying by a mask, where subtracting a fold would leave rounding in empty bins.
    masks = np.vstack([np.ones(folds), learns_from])
    weights = [masks @ by_fold for by_fold in sums[-1]]
    columns = [masks @ sums[0].sum(axis=0) if has_weights else np.add(*weights), *weights]
    sides = np.array([np.arange(len(problem.weights)) == positive] * 2) ^ [[False], [True]]
    units = tuple(unit_weights(sides @ problem.weights, sides @ problem.squares).tolist())
    whole, *by_fold = zip(*(column[:, ::-1] for column in columns), strict=True)
    # The whole file's counts outlive the folds', whose memory a view would hold on to.
    each = [[column.copy() for column in whole], *by_fold]
    return [ScoreCounts(low, high, cases, hits, misses, units) for cases, hits, misses in each]
