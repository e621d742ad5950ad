"""Evaluate every model where some cases have no outcome, and nothing stands for them."""

import math
from collections.abc import Iterator
from dataclasses import replace

from countcost.core.errors import Notice
from countcost.core.types import Column
from countcost.evaluation import breakdown, diagnostics, settings
from countcost.evaluation.assess import about_options
from countcost.evaluation.bounds.extremes import Difference, bounded
from countcost.evaluation.bounds.findings import (
    BoundedBaseline,
    BoundedIncumbent,
    BoundedModel,
    BoundedSwap,
    BoundedTotal,
    UnknownCases,
    only,
    settled,
)
from countcost.evaluation.bounds.segments import tables
from countcost.evaluation.bounds.verdict import Contest
from countcost.evaluation.cross_fitting import Fitted, fit
from countcost.evaluation.findings import (
    Expected,
    Findings,
    ForcedUse,
    RequirementResult,
    Total,
    Workings,
)
from countcost.evaluation.incumbent import swaps, unfair
from countcost.evaluation.learned_on import inputs_of
from countcost.evaluation.measures import measure
from countcost.evaluation.policy_costs import action_shares, charge
from countcost.evaluation.ranked import ranked
from countcost.evaluation.requirements.by_fold import Checked
from countcost.evaluation.segments.by_column import by_segment
from countcost.policy.allocation import Assignment
from countcost.problem.engine import Query
from countcost.problem.missing_outcomes import UNKNOWN
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows


def assess_bounds(problem: Problem, costliest: int = 0) -> Findings:
    """Fit to the labelled cases, and bound every cost and difference on them all."""
    schema, unsure = problem.schema, diagnostics.too_few(problem)
    fits = {model.name: fit(problem, model) for model in schema.models}
    contest = Contest(problem, fits, not unsure)
    constant, verdict = contest.constant, contest.verdict()
    bounds = contest.bounds(constant.assignment)
    baseline = BoundedBaseline(schema.costs.actions[constant.action], settled(bounds), bounds)
    segmented = by_segment(problem, fits, constant.assignment, not unsure, tables)
    models = {
        name: replace(_model(contest, name, baseline, costliest), **segmented[name]._asdict())
        for name in fits
    }

    warnings = about_options(problem, unsure)
    for one, model in zip(fits.values(), models.values(), strict=True):
        scores = model._workings.score_range
        warnings += [*one.warnings, *_inverted(problem, one, not unsure)]
        warnings += settings.about_threshold(problem.engine, one.rule, scores, is_whole_sample=True)
    amounts = contest.no_model and contest.bounds(contest.no_model)
    found = only(
        Findings,
        cases=models[contest.best].cases,
        classes=schema.classes,
        actions=schema.costs.actions,
        positive=schema.positive,
        costs=schema.costs,
        capacity=schema.capacity,
        capacities=schema.capacities or None,
        baseline=baseline,
        no_model=amounts and BoundedTotal(settled(amounts), amounts),
        models=models,
        verdict=verdict,
        gate=contest.gate(verdict),
        warnings=tuple(warnings),
        _baseline_fills=constant.fills,
        _unbound=(),
        _confidence=problem.confidence,
    )
    if (old := contest.incumbent) is None:
        return found
    saved, bounds = verdict.comparisons[0], contest.bounds(old.in_sample)
    return replace(
        found,
        incumbent=BoundedIncumbent(saved.against, settled(bounds), saved, bounds),
        swaps=_swaps(problem, old.in_sample, fits[contest.best].in_sample),
        warnings=(*warnings, *unfair(problem, old.in_sample)),
    )


def _inverted(problem: Problem, fitted: Fitted, sure: bool) -> Iterator[Notice]:
    """The labelled cases' AUC is not the file's, but one below a half still shows a slip."""
    model = fitted.rule.model
    if not model.has_one_score:
        return
    if (auc := ranked(problem, model.columns[0], problem.positive or 0).ranking.auc) < 0.5:
        limits = measure(problem, model, charge(problem, [fitted.in_sample])[0], sure).intervals
        upper = (limits or {}).get("auc", (math.nan, math.nan))[1]
        for notice in diagnostics.inverted(model.name, auc, upper):
            yield replace(notice, message=f"{notice.message} That is on the labelled cases alone.")


def _model(contest: Contest, name: str, baseline: BoundedBaseline, costliest: int) -> BoundedModel:
    problem, fitted, base = contest.problem, contest.fits[name], contest.constant.assignment
    rule, own, actions = fitted.rule, fitted.in_sample, problem.schema.costs.actions
    (parts,) = bounded(problem, [Difference(own)], own.actions, len(actions)).values()
    bounds, saving = parts.bounds(), contest.bounds(base, own)
    by_action = zip(actions, _unknown_cases(problem, own), parts.low, parts.high, strict=True)
    # What one more place is worth, and what freezing costs, would be by the labelled cases alone.
    uses = tuple(replace(use, worth_of_one_more=math.nan) for use in fitted.allocated.uses)
    frozen = fitted.allocated.frozen and {**fitted.allocated.frozen, "mean_cost": None}
    taken = zip(rule.forced, fitted.allocated.forced, strict=False)
    cost, saved = Difference(fitted.out_of_fold), Difference(base, fitted.out_of_fold)
    return only(
        BoundedModel,
        kind=rule.model.kind,
        rule=rule.method,
        cases=int(problem.all_cases),
        baseline=baseline,
        perfect=Total(math.nan),
        threshold=rule.threshold,
        action_shares=action_shares(problem, own),
        total_cost=settled(bounds),
        mean_cost=settled(bounds) / contest.size,
        saving=settled(saving),
        bounds=bounds,
        saving_bounds=saving,
        known_total_cost=float(parts.known.sum()) + 0.0,
        unknown=tuple(
            UnknownCases(action, int(cases), (float(low) + 0.0, float(high) + 0.0))
            for action, cases, low, high in by_action
            if cases
        ),
        metrics={},
        expected=Expected(math.nan, contest.interval(cost), math.nan, contest.interval(saved)),
        capacity=next(iter(uses), None),
        capacities=uses or None,
        forced=tuple(ForcedUse(str(one), n) for one, n in taken) or None,
        requirements=tuple(map(_requirement, fitted.checked)) or None,
        costliest=breakdown.costliest(problem, charge(problem, [own])[0], costliest)
        if costliest
        else None,
        _worst=contest.worst_costs[name],
        _workings=only(
            Workings,
            rule=rule,
            score_range=problem.ranges[rule.model.columns[0]] if rule.model.has_one_score else None,
            frozen=frozen,
            inputs=inputs_of(problem, rule),
        ),
    )


def _unknown_cases(problem: Problem, assignment: Assignment) -> list[float]:
    """How many of the cases that nothing stands for get each action."""
    missing = problem.missing
    assert missing is not None

    def ask(rows: Rows) -> Query:
        counted = rows.ops.where(missing.stratum(rows) == UNKNOWN, rows.count, 0.0)
        return Query([assignment.actions(rows)], [counted])

    return list(problem.engine.totals(ask).by_code(len(problem.schema.costs.actions))[0])


def _requirement(one: Checked) -> RequirementResult:
    value, low, high = one.evidence
    return only(
        RequirementResult,
        requirement=one.requirement.text,
        value=value,
        interval=(low, high),
        met=one.met,
        reason=one.reason,
        _requirement=one.requirement,
        _fails=one.fails,
    )


def _swaps(problem: Problem, was: Assignment, now: Assignment) -> tuple[BoundedSwap, ...]:
    """Each change of action, the one with the most cases first."""
    actions = problem.schema.costs.actions

    def change(rows: Rows) -> Column:
        return rows.ops.pick(was.actions(rows), starts) + now.actions(rows)

    starts: list[Column] = [place * len(actions) for place in range(len(actions))]
    (parts,) = bounded(problem, [Difference(was, now)], change, len(actions) ** 2).values()
    found = []
    for one in sorted(swaps(*charge(problem, [was, now])), key=lambda swap: -swap.cases):
        bounds = parts.bounds(starts[actions.index(one.was)] + actions.index(one.now))
        found.append(BoundedSwap(one.was, one.now, one.cases, one.classes, settled(bounds), bounds))
    return tuple(found)
