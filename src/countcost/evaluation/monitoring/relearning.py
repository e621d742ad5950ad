"""What learning a policy again would save, on cases that the new policy has not seen."""

from dataclasses import replace

from countcost.core.errors import Notice
from countcost.evaluation import diagnostics
from countcost.evaluation.cross_fitting import fit
from countcost.evaluation.influence import estimates
from countcost.evaluation.monitoring.findings import Relearning
from countcost.evaluation.policy_costs import charge
from countcost.evaluation.sampling import amount_columns
from countcost.policy.rules import DecisionRule
from countcost.problem.problem import Problem


def relearning(problem: Problem, old: DecisionRule) -> tuple[Relearning | None, list[Notice]]:
    """The policy that `evaluate` would learn from the problem's rows, for the same score, costs
    and limits. Each case is charged under the fit that left its fold out."""
    if diagnostics.too_few(problem):
        return None, []
    problem = _to_learn(problem, old)
    new = fit(problem, problem.schema.models[0])
    if new.fails:
        message = (
            "No policy learned on these periods is shown to meet the requirements, so there is no "
            "figure for learning it again."
        )
        return None, [Notice("not_relearned", message)]
    kept = problem.allocation.randomised(old, new.randomised)
    assignments = list(dict.fromkeys([kept, new.out_of_fold, new.randomised]))
    costs = dict(zip(assignments, charge(problem, assignments), strict=True))
    (saving,) = estimates(problem, [(costs[kept], costs[new.out_of_fold])])
    optimism = costs[new.out_of_fold].mean_cost - costs[new.randomised].mean_cost
    return Relearning(saving.mean, saving.widened([optimism]).paired_interval()), []


def _to_learn(problem: Problem, old: DecisionRule) -> Problem:
    """The same rows, under the options that a saved rule stands for."""
    schema, model = problem.schema, problem.schema.models[0]
    adjusted = {*old.number_columns, *old.text_columns} - set(amount_columns(problem, model))
    options = replace(
        schema.options,
        saved=None,
        per=None,
        models=((model.kind, model.name),),
        adjust_for=tuple(sorted(adjusted)),
        require=tuple(one.text for one in old.requirements),
        confidence=old.confidence if old.requirements else None,
    )
    return replace(problem, schema=replace(schema, options=options))
