"""Evaluate every model on rows that came after, or lie apart from, those that it learned from.

Each rule is what `evaluate` would learn from a file of the earlier rows alone. The charged rows
are then a problem of their own, so every figure of the findings is of those rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.errors import InputError, Notice
from countcost.core.progress import report
from countcost.core.sums import case_count
from countcost.core.types import Column
from countcost.evaluation import diagnostics
from countcost.evaluation.assess import assess
from countcost.evaluation.contrasts import contrast
from countcost.evaluation.cross_fitting import Fitted, Learned, fit, is_learned, learn
from countcost.evaluation.findings import Findings, ModelResult, SplitUsed
from countcost.evaluation.influence import estimates
from countcost.evaluation.learned_on import inputs_of
from countcost.evaluation.out_of_time import batches, notices
from countcost.evaluation.out_of_time.by_period import period_costs
from countcost.evaluation.out_of_time.checking import checked_over_time
from countcost.evaluation.out_of_time.splitting import Splitting, splitting
from countcost.evaluation.out_of_time.succession import charged_later, chooser_of
from countcost.evaluation.policy_costs import charge
from countcost.policy.cases import Model
from countcost.problem.parts import Parts
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows
from countcost.problem.splits import Forward


@dataclass(frozen=True)
class _History:
    """By model, the rule for each charged fold. `last` is what the rules to keep learn from."""

    parts: Parts
    plan: Splitting
    learned: Mapping[str, Sequence[Learned]]
    last: Problem

    def place(self, rows: Rows) -> Column:
        """Which of a model's rules decides each row."""
        fold = self.plan.split.fold(rows)
        return rows.ops.where(fold > 0, fold - 1, 0)

    def since(self, fold: int) -> Problem:
        """The rows of one fold and of those after it."""
        split, whole = self.plan.split, self.parts.whole
        if not self.plan.cases[: split.start(fold)].any():
            return whole
        with _among("charged"):
            return self.parts.of(lambda rows: split.fold(rows) >= fold)


def assess_out_of_time(parts: Parts, costliest: int = 0) -> Findings:
    """The findings on the charged rows, with the split, and any costs by period."""
    history = _history(parts)
    charged, plan = history.since(1), history.plan
    models = {model.name: model for model in parts.whole.schema.models}
    finals = {name: fit(history.last, models[name]) for name in history.learned}
    fits = {
        name: charged_later(charged, finals[name], history.learned[name], history.place)
        if name in finals
        else checked_over_time(charged, fit(charged, model))
        for name, model in models.items()
    }
    unsure, contrasts = diagnostics.too_few(charged), contrast(charged, fits)
    found = assess(charged, costliest, unsure, fits, contrasts)
    assert found.verdict is not None
    results = {n: _as_learned(m, history) if n in finals else m for n, m in found.models.items()}

    warnings = list(batches.cut_through(parts.whole, plan.split))
    if isinstance(plan.split, Forward):
        base = contrasts.constant.assignment
        for name, model in results.items():
            cuts = _thresholds(history, name, fits[name])
            periods = period_costs(charged, fits[name], base, cuts, not unsure)
            results[name] = replace(model, periods=periods)
            if name in finals and not finals[name].fails:
                warnings += notices.unmet_in_past(name, _unmet(history, name))
        if not unsure:
            warnings += notices.few_periods(len(periods), bool(charged.requirements))
    best = found.verdict.best
    promised = _by_random_folds(history, models[best], finals[best]) if best in finals else None
    if promised is not None and not unsure:
        warnings[:0] = _against_random_folds(history, found, charged, fits[best], promised)
    return replace(
        found,
        models=results,
        split=_described(history, promised),
        warnings=(*found.warnings, *warnings),
    )


def _history(parts: Parts) -> _History:
    whole = parts.whole
    learners = [model for model in whole.schema.models if is_learned(whole, model)]
    plan = splitting(whole, bool(learners))
    split, last = plan.split, whole
    learned: dict[str, list[Learned]] = {model.name: [] for model in learners}
    for fold in range(1, split.folds if learners else 1):
        with _among("learned from"):
            past = parts.of(split.before(fold))
        for model in learners:
            learned[model.name].append(learn(past, model))
        last = whole if isinstance(split, Forward) else past
        if split.folds > 2:
            report("Learning for each period", fold, split.folds - 1)
    if isinstance(split, Forward) and learners:
        # Until some model is shown to meet the requirements, there is no policy to charge.
        usable = [any(one.holds for one in each) for each in zip(*learned.values(), strict=True)]
        if any(usable) and (first := usable.index(True)):
            plan = replace(plan, split=replace(split, starts=split.starts[first:]))
            learned = {name: each[first:] for name, each in learned.items()}
    return _History(parts, plan, learned, last)


@contextmanager
def _among(which: str) -> Iterator[None]:
    """Say which rows a refusal is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"The rows that are {which} cannot be used. {error}") from None


def _as_learned(model: ModelResult, history: _History) -> ModelResult:
    """A policy's file describes the scores and columns that it was learned on."""
    last, workings = history.last, model._workings
    scores = workings.score_range and last.ranges[workings.rule.model.columns[0]]
    own = {"inputs": inputs_of(last, workings.rule), "learned_from": case_count(last.all_cases)}
    return replace(model, _workings=replace(workings, score_range=scores, **own))  # type: ignore[arg-type]


def _thresholds(history: _History, name: str, fitted: Fitted) -> list[float | None]:
    """The threshold that was in force in each period."""
    split = history.plan.split
    assert isinstance(split, Forward)
    if name not in history.learned:
        return [fitted.rule.threshold] * split.periods
    return [history.learned[name][max(fold - 1, 0)].rule.threshold for fold in split.by_period]


def _unmet(history: _History, name: str) -> list[str]:
    names, split = history.parts.whole.schema.periods, history.plan.split
    each = enumerate(history.learned[name], start=1)
    return [names[split.start(fold)] for fold, one in each if not one.holds]


def _by_random_folds(history: _History, model: Model, final: Fitted) -> float | None:
    """The cost per case that cross-fitting the whole file promises."""
    whole = history.parts.whole
    if any(not (one.is_share or one.per) for one in whole.schema.capacities):
        # The same number of places would be spread over more cases.
        return None
    fitted = final if history.last is whole else fit(whole, model)
    return charge(whole, [fitted.out_of_fold])[0].mean_cost


def _against_random_folds(
    history: _History, found: Findings, charged: Problem, fitted: Fitted, promised: float
) -> Iterator[Notice]:
    """Early policies had few cases to learn from, and cost more for that alone. So the promise is
    set against those that had half of the file, or else against the last."""
    assert found.verdict is not None
    split, cases, best = history.plan.split, history.plan.cases, found.verdict.best
    folds = range(1, split.folds)
    fold = next((j for j in folds if 2 * cases[: split.start(j)].sum() >= cases.sum()), folds[-1])
    cost = found.models[best]._workings.cost
    if fold > 1:
        later = history.since(fold)
        if diagnostics.too_few(later):
            return
        chooser = chooser_of([one.rule for one in history.learned[best]], history.place)
        (costs,) = charge(later, [later.allocation.randomised(chooser, fitted.out_of_fold)])
        (cost,) = estimates(later, [(costs, None)])
    which = "on the test rows"
    if isinstance(split, Forward):
        start = charged.schema.periods[split.start(fold)]
        which = f"in {start}" if split.start(fold) == split.periods - 1 else f"from {start} on"
    yield from notices.random_folds_flatter(found, charged.total_weight, promised, cost, which)


def _described(history: _History, promised: float | None) -> SplitUsed:
    schema, split = history.parts.whole.schema, history.plan.split
    options, first = schema.options, split.start(1)
    return SplitUsed(
        test=options.test,
        time=options.time,
        period=schema.codes["time"][0].period if options.time else None,
        not_charged=case_count(float(np.sum(history.plan.cases[:first]))),
        learned_from=case_count(history.last.all_cases) if history.learned else None,
        fits=split.folds - 1 if history.learned else 0,
        random_folds_mean_cost=promised,
    )
