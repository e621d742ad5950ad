"""Evaluate every model of a problem, and reach a verdict."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from countcost.core.errors import Notice
from countcost.evaluation import baselines, breakdown, diagnostics, settings
from countcost.evaluation.break_even import break_even
from countcost.evaluation.cross_fitting import Fitted, fit
from countcost.evaluation.findings import (
    Expected,
    Findings,
    Miscalibration,
    ModelResult,
    Rival,
    Segment,
    Total,
    Workings,
)
from countcost.evaluation.influence import estimates
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.measures import auc_tests, measure
from countcost.evaluation.policy_costs import PolicyCosts, charge
from countcost.evaluation.ranked import hindsight
from countcost.evaluation.verdict import verdict
from countcost.metrics.confusion import Baseline
from countcost.policy.allocation import Assignment
from countcost.problem.problem import Problem

_Pair = tuple[Assignment, Assignment | None]


@dataclass(frozen=True)
class _Books:
    """Every decider's account, and the spreads of the costs and differences that are reported."""

    policy_costs: Mapping[Assignment, PolicyCosts]
    estimates: Mapping[_Pair, Estimate]
    base: Assignment
    baseline: Baseline
    perfect: Total
    sure: bool


def assess(problem: Problem, costliest: int = 0, unsure: Sequence[Notice] = ()) -> Findings:
    """Fit, charge and compare. `unsure` gives a reason, if there is one, to give no intervals."""
    schema, unsure = problem.schema, unsure or diagnostics.too_few(problem)
    fits = {model.name: fit(problem, model) for model in schema.models}
    base, amounts = baselines.baseline(problem), baselines.no_model(problem)

    wanted = [base.assignment, amounts]
    for one in fits.values():
        wanted += [one.in_sample, one.randomised, one.out_of_fold, one.trusted, one.recalibrated]
    assignments = [assignment for assignment in dict.fromkeys(wanted) if assignment is not None]
    policy_costs = dict(zip(assignments, charge(problem, assignments), strict=True))
    best = min(fits, key=lambda name: policy_costs[fits[name].out_of_fold].total_cost)

    rivals: list[tuple[str, Rival, Assignment]] = [
        (name, "model", one.out_of_fold) for name, one in fits.items() if name != best
    ]
    rivals.append(("baseline", "baseline", base.assignment))
    if amounts is not None:
        rivals.append(("no_model", "no_model", amounts))
    pairs: list[_Pair] = [(rival, fits[best].out_of_fold) for _, _, rival in rivals]
    for one in fits.values():
        pairs += [(one.out_of_fold, None), (base.assignment, one.out_of_fold)]
        pairs += [(one.trusted, one.recalibrated)] if one.trusted else []
    pairs = list(dict.fromkeys(pairs))
    found = estimates(
        problem, [(policy_costs[a], policy_costs[b] if b else None) for a, b in pairs]
    )

    baseline = Baseline(schema.costs.actions[base.action], policy_costs[base.assignment].total_cost)
    perfect = Total(baselines.perfect(problem))
    optimism: dict[Assignment | None, float] = {
        one.out_of_fold: policy_costs[one.out_of_fold].mean_cost
        - policy_costs[one.randomised].mean_cost
        for one in fits.values()
    }
    by_pair = {
        pair: estimate.widened(optimism.get(assignment, 0.0) for assignment in pair)
        for pair, estimate in zip(pairs, found, strict=True)
    }
    books = _Books(policy_costs, by_pair, base.assignment, baseline, perfect, not unsure)
    segments = breakdown.segments(
        problem, [one.in_sample for one in fits.values()], base.assignment
    )
    models = {
        name: _model(problem, one, books, by_segment, costliest)
        for (name, one), by_segment in zip(fits.items(), segments, strict=True)
    }
    savings = [(name, kind, by_pair[rival, fits[best].out_of_fold]) for name, kind, rival in rivals]
    scored = [model for model in schema.models if model.kind != "predicted"]
    warnings = [*diagnostics.about_input(problem), *unsure]
    warnings += settings.no_costs(schema.options, all(map(problem.gives_probabilities, scored)))
    warnings += settings.about_capacity(problem.engine, schema.capacity)
    for name, model in models.items():
        warnings += diagnostics.about_model(problem, name, model)
        warnings += settings.about_threshold(
            problem.engine, fits[name].rule, model._workings.score_range, is_whole_sample=True
        )
        warnings += diagnostics.row_order(
            name, model, policy_costs[fits[name].randomised].total_cost
        )
    return Findings(
        cases=models[best].cases,
        classes=schema.classes,
        actions=schema.costs.actions,
        positive=schema.positive,
        costs=schema.costs,
        prevalence=prevalence(problem),
        capacity=schema.capacity,
        baseline=baseline,
        no_model=Total(policy_costs[amounts].total_cost) if amounts else None,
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
    shares = zip(problem.schema.classes, problem.shares.tolist(), strict=True)
    return dict(shares) if problem.is_adjusted else None


def _model(
    problem: Problem,
    fitted: Fitted,
    books: _Books,
    segments: tuple[Segment, ...] | None,
    costliest: int,
) -> ModelResult:
    rule, charged, sure = fitted.rule, books.policy_costs[fitted.in_sample], books.sure
    measures = measure(problem, rule.model, charged, sure)
    scores, column = measures.scores, rule.model.columns[0]
    cost = books.estimates[fitted.out_of_fold, None]
    saved = books.estimates[books.base, fitted.out_of_fold]
    saving = books.baseline.total_cost - charged.total_cost
    at_stake = books.baseline.total_cost - books.perfect.total_cost
    if at_stake <= 1e-12 * abs(books.baseline.total_cost):
        at_stake = math.nan

    capacity, miscalibration = fitted.use, None
    if fitted.trusted is not None:
        lost = books.estimates[fitted.trusted, fitted.recalibrated]
        total = lost.mean * problem.total_weight
        miscalibration = Miscalibration(lost.mean, lost.interval() if sure else None, total)
    has_cut = scores is not None and problem.flagging is not None
    return ModelResult(
        kind=rule.model.kind,
        rule=rule.method,
        cases=int(total_cases) if (total_cases := problem.cases.sum()) < 2**53 else total_cases,
        baseline=books.baseline,
        perfect=books.perfect,
        threshold=rule.threshold,
        confusion=measures.confusion,
        adjusted_confusion=measures.adjusted_confusion,
        cell_costs=charged.table(charged.cost) + 0.0,
        total_cost=charged.total_cost,
        mean_cost=charged.mean_cost,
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
        costliest=breakdown.costliest(problem, charged, costliest),
        _workings=Workings(
            rule=rule,
            ranking=scores.ranking if scores else None,
            steps=scores.steps.thinned() if scores and scores.steps and not capacity else None,
            hull_applies=rule.method != "threshold" and problem.schema.options.saved is None,
            score_range=problem.ranges[column] if scores else None,
            effective_cases=diagnostics.effective_cases(problem),
            cost=cost,
            saving=saved,
        ),
    )
