"""Evaluate every model of a problem, and reach a verdict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from countcost.core.confusion import Baseline
from countcost.core.errors import Notice
from countcost.evaluation import breakdown, diagnostics, settings, yardsticks
from countcost.evaluation.break_even import break_even
from countcost.evaluation.charges import Account, Decider, charge, spreads
from countcost.evaluation.fitting import Fitted, fit
from countcost.evaluation.intervals import Spread
from countcost.evaluation.measures import auc_tests, measure
from countcost.evaluation.ranked import hindsight
from countcost.evaluation.results import (
    CapacityUse,
    Expected,
    Findings,
    Miscalibration,
    ModelResult,
    Rival,
    Segment,
    Total,
    Workings,
)
from countcost.evaluation.verdict import verdict
from countcost.tables.problem import Problem

_Pair = tuple[Decider, Decider | None]


@dataclass(frozen=True)
class _Books:
    """Every decider's account, and the spreads of the costs and differences that are reported."""

    accounts: Mapping[Decider, Account]
    spreads: Mapping[_Pair, Spread]
    base: Decider
    baseline: Baseline
    perfect: Total
    sure: bool


def assess(problem: Problem, costliest: int = 0, unsure: Sequence[Notice] = ()) -> Findings:
    """Fit, charge and compare. `unsure` gives a reason, if there is one, to give no intervals."""
    layout, unsure = problem.layout, unsure or diagnostics.too_few(problem)
    fits = {model.name: fit(problem, model) for model in layout.models}
    base, amounts = yardsticks.baseline(problem), yardsticks.no_model(problem)

    wanted = [base.decider, amounts]
    for one in fits.values():
        wanted += [one.final, one.even, one.held_out, one.trusted, one.recalibrated]
    deciders = [decider for decider in dict.fromkeys(wanted) if decider is not None]
    accounts = dict(zip(deciders, charge(problem, deciders), strict=True))
    best = min(fits, key=lambda name: accounts[fits[name].held_out].total_cost)

    rivals: list[tuple[str, Rival, Decider]] = [
        (name, "model", one.held_out) for name, one in fits.items() if name != best
    ]
    rivals.append(("baseline", "baseline", base.decider))
    if amounts is not None:
        rivals.append(("no_model", "no_model", amounts))
    pairs: list[_Pair] = [(rival, fits[best].held_out) for _, _, rival in rivals]
    for one in fits.values():
        pairs += [(one.held_out, None), (base.decider, one.held_out)]
        pairs += [(one.trusted, one.recalibrated)] if one.trusted else []
    pairs = list(dict.fromkeys(pairs))
    found = spreads(problem, [(accounts[a], accounts[b] if b else None) for a, b in pairs])

    baseline = Baseline(layout.costs.actions[base.action], accounts[base.decider].total_cost)
    perfect = Total(yardsticks.perfect(problem))
    optimism: dict[Decider | None, float] = {
        one.held_out: accounts[one.held_out].mean_cost - accounts[one.even].mean_cost
        for one in fits.values()
    }
    by_pair = {
        pair: spread.widened(optimism.get(decider, 0.0) for decider in pair)
        for pair, spread in zip(pairs, found, strict=True)
    }
    books = _Books(accounts, by_pair, base.decider, baseline, perfect, not unsure)
    segments = breakdown.segments(problem, [one.final for one in fits.values()], base.decider)
    models = {
        name: _model(problem, one, books, by_segment, costliest)
        for (name, one), by_segment in zip(fits.items(), segments, strict=True)
    }
    savings = [(name, kind, by_pair[rival, fits[best].held_out]) for name, kind, rival in rivals]
    scored = [model for model in layout.models if model.kind != "predicted"]
    warnings = [*diagnostics.about_input(problem), *unsure]
    warnings += settings.no_costs(layout.options, all(map(problem.gives_probabilities, scored)))
    if layout.capacity is not None:
        sizes = np.bincount(problem.queue.period).astype(np.float64)
        warnings += settings.degenerate_capacity(layout.capacity, sizes)
    for name, model in models.items():
        warnings += diagnostics.about_model(problem, name, model)
        warnings += settings.about_threshold(
            problem.engine, fits[name].plan, model._workings.score_range, is_whole_sample=True
        )
        warnings += diagnostics.row_order(name, model, accounts[fits[name].even].total_cost)
    return Findings(
        cases=models[best].cases,
        classes=layout.classes,
        actions=layout.costs.actions,
        positive=layout.positive,
        costs=layout.costs,
        prevalence=prevalence(problem),
        capacity=layout.capacity,
        baseline=baseline,
        no_model=Total(accounts[amounts].total_cost) if amounts else None,
        perfect=perfect,
        models=models,
        verdict=verdict(best, savings, models[best].cases, books.sure),
        auc_tests=auc_tests(problem) if books.sure else None,
        break_even=break_even(models),
        warnings=(*warnings, *diagnostics.about_models(models, best)),
        _baseline_fills=base.fills,
    )


def prevalence(problem: Problem) -> dict[str, float] | None:
    """Each class's share in deployment, if that was given."""
    shares = zip(problem.layout.classes, problem.shares.tolist(), strict=True)
    return dict(shares) if problem.is_adjusted else None


def _model(
    problem: Problem,
    fitted: Fitted,
    books: _Books,
    segments: tuple[Segment, ...] | None,
    costliest: int,
) -> ModelResult:
    plan, account, sure = fitted.plan, books.accounts[fitted.final], books.sure
    measures = measure(problem, plan.model, account, sure)
    scores, column = measures.scores, plan.model.columns[0]
    cost = books.spreads[fitted.held_out, None]
    saved = books.spreads[books.base, fitted.held_out]
    saving = books.baseline.total_cost - account.total_cost
    at_stake = books.baseline.total_cost - books.perfect.total_cost
    if at_stake <= 1e-12 * abs(books.baseline.total_cost):
        at_stake = math.nan

    capacity = miscalibration = None
    if problem.capped is not None:
        used = (measures.adjusted_confusion or measures.confusion).counts[:, problem.capped].sum()
        periods = len(problem.queue.room)
        capacity = CapacityUse(
            float(used), periods, fitted.full_periods, fitted.worth_of_one_more, fitted.cut
        )
    if fitted.trusted is not None:
        lost = books.spreads[fitted.trusted, fitted.recalibrated]
        total = lost.mean * problem.total_weight
        miscalibration = Miscalibration(lost.mean, lost.interval() if sure else None, total)
    has_cut = scores is not None and problem.flagging is not None
    return ModelResult(
        kind=plan.model.kind,
        rule=plan.rule,
        cases=int(total_cases) if (total_cases := problem.cases.sum()) < 2**53 else total_cases,
        baseline=books.baseline,
        perfect=books.perfect,
        threshold=plan.threshold,
        confusion=measures.confusion,
        adjusted_confusion=measures.adjusted_confusion,
        cell_costs=account.table(account.cost) + 0.0,
        total_cost=account.total_cost,
        mean_cost=account.mean_cost,
        saving=saving,
        saving_share=saving / at_stake,
        metrics=measures.metrics,
        metric_intervals=measures.intervals,
        per_class=measures.per_class,
        error_bounds=measures.error_bounds,
        hindsight=hindsight(problem, scores, column) if scores and has_cut else None,
        expected=Expected(
            cost.mean,
            cost.interval() if sure else None,
            saved.mean,
            saved.interval() if sure else None,
        ),
        capacity=capacity,
        miscalibration=miscalibration,
        segments=segments,
        costliest=breakdown.costliest(problem, account, costliest),
        _workings=Workings(
            plan=plan,
            ranking=scores.ranking if scores else None,
            steps=scores.steps.thinned() if scores and scores.steps and not capacity else None,
            hull_applies=plan.rule != "threshold" and problem.layout.options.plan is None,
            score_range=problem.ranges[column] if scores else None,
            effective_cases=diagnostics.effective_cases(problem),
            cost=cost,
            saving=saved,
        ),
    )
