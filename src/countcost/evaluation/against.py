"""Set the best model against the incumbent, and judge it at the gate."""

from dataclasses import replace

from countcost.evaluation.contrasts import Contrasts
from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.findings import Comparison, Findings, Gate, Incumbent
from countcost.evaluation.incumbent import swaps, unfair
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.verdict import over_incumbent, verdict
from countcost.problem.incumbent import margin_of
from countcost.problem.problem import Problem


def with_incumbent(
    findings: Findings, problem: Problem, found: Contrasts, best: Fitted, sure: bool
) -> Findings:
    """The findings, with the saving over any incumbent and the cases that change action."""
    if (old := found.incumbent) is None or findings.verdict is None:
        return findings
    saved = _saved(problem, found, found.estimates[old.randomised, best.out_of_fold], sure)
    was, comparisons = found.costs[old.in_sample], (saved, *findings.verdict.comparisons)
    return replace(
        findings,
        verdict=replace(findings.verdict, comparisons=comparisons),
        incumbent=Incumbent(saved.against, was.total_cost, saved),
        swaps=swaps(was, found.costs[best.in_sample]),
        warnings=(*findings.warnings, *unfair(problem, old.in_sample)),
    )


def with_gate(findings: Findings, problem: Problem, found: Contrasts, sure: bool) -> Findings:
    """The findings, with any gate. With no margin it is the verdict's own comparison."""
    if (room := found.at_gate) is None:
        return findings
    if found.incumbent is not None:
        saved = _saved(problem, found, room, sure)
    else:
        rivals = [(n, kind, room if kind == "baseline" else e) for n, kind, e in found.savings]
        judged = verdict(found.best, rivals, problem.all_cases, sure, found.selection_bias)
        saved = next(one for one in judged.comparisons if one.kind == "baseline")
    passed = saved.is_clear and not findings.models[found.best]._fails
    headroom = saved.interval[0] if saved.interval else None
    margin = margin_of(problem.schema.options.gate)
    return replace(findings, gate=Gate(margin, saved.kind, passed, headroom))


def _saved(problem: Problem, found: Contrasts, saving: Estimate, sure: bool) -> Comparison:
    against, cases = problem.schema.options.against, problem.all_cases
    assert against is not None
    models = 1 + sum(kind == "model" for _, kind, _ in found.savings)
    return over_incumbent(against.name, saving, models, cases, sure, found.selection_bias)
