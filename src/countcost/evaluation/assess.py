"""Evaluate every model of a problem, and reach a verdict."""

import math
from collections.abc import Iterator, Mapping, Sequence

from countcost.core.errors import Notice
from countcost.core.sums import case_count, shares_by_name
from countcost.evaluation import breakdown, diagnostics, settings
from countcost.evaluation.against import with_gate, with_incumbent
from countcost.evaluation.baselines import baseline
from countcost.evaluation.break_even import break_even
from countcost.evaluation.contrasts import Contrasts, contrast
from countcost.evaluation.cross_fitting import Fitted, counting_for_fit, fit
from countcost.evaluation.extra_case import of_largest_saving
from countcost.evaluation.findings import (
    Expected,
    Findings,
    ForcedUse,
    Miscalibration,
    ModelResult,
    Workings,
)
from countcost.evaluation.learned_on import inputs_of
from countcost.evaluation.measures import auc_tests, counting_for_measure, measure
from countcost.evaluation.monitoring.corrections import corrections
from countcost.evaluation.policy_costs import action_shares
from countcost.evaluation.ranked import hindsight
from countcost.evaluation.requirements.by_fold import few_periods
from countcost.evaluation.requirements.every_row import sampled
from countcost.evaluation.requirements.results import requirement_results
from countcost.evaluation.segments.by_column import Segmented, by_segment
from countcost.evaluation.selection import selected
from countcost.evaluation.verdict import verdict
from countcost.problem.engine import Task, expect
from countcost.problem.problem import Problem


def assess(
    problem: Problem,
    costliest: int = 0,
    unsure: Sequence[Notice] = (),
    fits: Mapping[str, Fitted] | None = None,
    found: Contrasts | None = None,
) -> Findings:
    """Fit, charge and compare. `unsure` gives a reason, if there is one, to give no intervals.

    `fits` and their contrasts are given where the rules were learned on other rows.
    """
    schema, unsure = problem.schema, unsure or diagnostics.too_few(problem)
    expect(problem.engine, counting(problem))
    fits = fits or {model.name: fit(problem, model) for model in schema.models}
    found = found or contrast(problem, fits)
    segments = by_segment(problem, fits, found.constant.assignment, not unsure)
    models = {
        name: _model(problem, name, fits, found, not unsure, segments[name], costliest)
        for name in fits
    }
    cases = models[found.best].cases

    warnings = about_options(problem, unsure)
    for (name, model), one in zip(models.items(), fits.values(), strict=True):
        scores = model._workings.score_range
        warnings += one.warnings
        warnings += diagnostics.about_model(problem, name, model)
        warnings += settings.about_threshold(problem.engine, one.rule, scores, is_whole_sample=True)
        warnings += diagnostics.row_order(name, model, found.costs[one.randomised].total_cost)
    if "baseline" in found.baselines.unbound:
        # It breaks the requirements, so that it costs less is no fault of a model.
        warnings = [one for one in warnings if one.code != "loses_to_baseline"]
    compared = {name: model for name, model in models.items() if not model._fails} or models
    findings = Findings(
        cases=cases,
        classes=schema.classes,
        actions=schema.costs.actions,
        positive=schema.positive,
        costs=schema.costs,
        prevalence=prevalence(problem),
        capacity=schema.capacity,
        capacities=schema.capacities or None,
        baseline=found.baseline,
        no_model=found.no_model,
        perfect=found.perfect,
        models=models,
        expected=selected(models[found.best], found.selection_bias),
        verdict=verdict(found.best, found.savings, cases, not unsure, found.selection_bias),
        incumbent=None,
        swaps=None,
        gate=None,
        auc_tests=None if unsure else auc_tests(problem),
        break_even=None if problem.requirements else break_even(models),
        warnings=(*warnings, *diagnostics.about_models(compared, found.best)),
        _baseline_fills=found.constant.fills,
        _baseline_shares=found.baselines.shares,
        _unbound=found.baselines.unbound,
        _confidence=problem.confidence,
    )
    findings = with_incumbent(findings, problem, found, fits[found.best], not unsure)
    return with_gate(findings, problem, found, not unsure)


def counting(problem: Problem) -> Iterator[Task]:
    """What `assess` will count that depends on no fit, and so may be counted early."""
    if problem.schema.options.is_split:
        return
    for model in problem.schema.models:
        yield from counting_for_fit(problem, model)
        yield from counting_for_measure(problem, model)
    yield lambda: of_largest_saving(problem, baseline(problem).assignment)


def about_options(problem: Problem, unsure: Sequence[Notice]) -> list[Notice]:
    """The warnings that are about no one model."""
    schema = problem.schema
    scored = [model for model in schema.models if model.kind != "predicted"]
    warnings = [*diagnostics.about_input(problem), *unsure, *few_periods(problem)]
    warnings += sampled(problem)
    warnings += settings.no_costs(schema.options, all(map(problem.gives_probabilities, scored)))
    for capacity in schema.capacities:
        warnings += settings.about_capacity(problem.engine, capacity)
    return warnings


def prevalence(problem: Problem) -> dict[str, float] | None:
    """Each class's share in deployment, if that was given."""
    shares = zip(problem.schema.classes, problem.shares.tolist(), strict=True)
    return dict(shares) if problem.is_adjusted else None


def _model(
    problem: Problem,
    name: str,
    fits: Mapping[str, Fitted],
    found: Contrasts,
    sure: bool,
    segmented: Segmented,
    costliest: int,
) -> ModelResult:
    fitted = fits[name]
    rule, charged = fitted.rule, found.costs[fitted.in_sample]
    measures = measure(problem, rule.model, charged, sure)
    scores, column = measures.scores, rule.model.columns[0]
    cost = found.estimates[fitted.out_of_fold, None]
    saved = found.estimates[found.constant.assignment, fitted.out_of_fold]
    saving = found.baseline.total_cost - charged.total_cost
    at_stake = found.baseline.total_cost - found.perfect.total_cost
    if at_stake <= 1e-12 * abs(found.baseline.total_cost):
        at_stake = math.nan

    capacity, miscalibration = next(iter(fitted.allocated.uses), None), None
    taken = zip(rule.forced, fitted.allocated.forced, strict=False)
    if fitted.trusted is not None:
        lost = found.estimates[fitted.trusted, fitted.recalibrated]
        total = lost.mean * problem.total_weight
        miscalibration = Miscalibration(lost.mean, lost.interval() if sure else None, total)
    given = (measures.adjusted_confusion or measures.confusion).counts.sum(axis=0)
    shares = shares_by_name(problem.schema.costs.actions, given)
    has_cut = scores is not None and problem.flagging is not None and not problem.requirements
    ranking, worth = scores.ranking if scores else None, diagnostics.effective_cases(problem)
    return ModelResult(
        kind=rule.model.kind,
        rule=rule.method,
        cases=case_count(problem.all_cases),
        baseline=found.baseline,
        perfect=found.perfect,
        threshold=rule.threshold,
        confusion=measures.confusion,
        adjusted_confusion=measures.adjusted_confusion,
        cell_costs=charged.table(charged.cost) + 0.0,
        action_shares=action_shares(problem, fitted.in_sample) if problem.missing else shares,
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
        capacities=fitted.allocated.uses or None,
        forced=tuple(ForcedUse(str(one), n) for one, n in taken) or None,
        requirements=requirement_results(name, fits, found) or None,
        miscalibration=miscalibration,
        segments=segmented.segments,
        share_ratios=segmented.share_ratios,
        segment_differences=segmented.segment_differences,
        costliest=breakdown.costliest(problem, charged, costliest),
        _workings=Workings(
            rule=rule,
            ranking=ranking,
            steps=scores.steps.thinned() if scores and scores.steps and not capacity else None,
            hull_applies=rule.method != "threshold"
            and not (problem.schema.options.saved or problem.requirements),
            score_range=problem.ranges[column] if scores else None,
            effective_cases=worth,
            cost=cost,
            saving=saved,
            frozen=fitted.allocated.frozen,
            inputs=inputs_of(problem, rule),
            corrections=corrections(problem, rule, ranking, worth),
        ),
    )
