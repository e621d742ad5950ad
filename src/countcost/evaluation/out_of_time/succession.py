"""A model's policies in succession, each learned before the cases that it decides."""

from collections.abc import Sequence
from dataclasses import replace

from countcost.evaluation.cross_fitting import Fitted, Learned
from countcost.evaluation.out_of_time.checking import checked_later
from countcost.evaluation.requirements.by_fold import Checked
from countcost.policy import fitting
from countcost.policy.allocation import Assignment, RowWise, precomputed
from countcost.policy.cases import Chooser
from countcost.policy.per_key import RulePerKey
from countcost.policy.rules import DecisionRule
from countcost.problem.problem import Problem


def chooser_of(rules: Sequence[DecisionRule], place: RowWise) -> Chooser:
    """What decides the charged rows."""
    return rules[0] if len(rules) == 1 else RulePerKey(rules, place, fitted_together=False)


def charged_later(
    problem: Problem, final: Fitted, learned: Sequence[Learned], place: RowWise
) -> Fitted:
    """A model's assignments on the charged rows, none of which its rules have seen.

    `final` is the fit whose rule is kept for use, and `learned` holds the rules that are charged.
    """
    allocation, context = problem.allocation, problem.context(final.rule.model)
    allocated = allocation.allocate(
        chooser_of([one.rule for one in learned], place), final.believed
    )

    def once(assignment: Assignment) -> Assignment:
        """Deciding by every rule is slow, so rows in memory are decided only once."""
        rows = problem.engine.arrays
        if rows is None or allocation.capped or len(learned) == 1:
            return assignment
        return Assignment(precomputed(assignment.actions(rows)))

    def on_average(chooser: Chooser) -> Assignment:
        return once(allocation.randomised(chooser, allocated.randomised))

    whole = once(allocated.in_sample)
    shared = allocated.randomised if allocation.capped else whole
    checked = checked_later(problem, final, whole)
    without = {
        j: on_average(chooser_of([one.without.get(j, one.rule) for one in learned], place))
        for j in range(len(checked))
        if any(j in one.without for one in learned) and _usable_without(j, final, checked)
    }
    is_probable = final.trusted is not None and problem.gives_probabilities(context.model)
    trusted = None
    # A rule that trusts the scores itself has no recalibrated one to be set against.
    if is_probable and final.rule.method != "bayes":
        # The factors for a prevalence come from the rows learned from, like the rest of a rule.
        factors = [one.rule.class_weights for one in learned[: None if problem.is_adjusted else 1]]
        trusting = [fitting.trusting(replace(context, class_weights=each)) for each in factors]
        trusted = on_average(chooser_of(trusting, place))
    return replace(
        final,
        in_sample=whole,
        randomised=shared,
        out_of_fold=shared,
        trusted=trusted,
        recalibrated=shared if trusted else None,
        allocated=allocated._replace(frozen=final.allocated.frozen),
        checked=checked,
        without=without,
    )


def _usable_without(j: int, final: Fitted, checked: Sequence[Checked]) -> bool:
    """Whether the other requirements could be met where it was learned, and none broke later."""
    others = (pair for k, pair in enumerate(zip(final.checked, checked, strict=True)) if k != j)
    broke = any(before.met and later.fails for before, later in others)
    return final.dropping(j) is not None and not broke
