"""A model's rules under its requirements: for the whole file, for each fold, and without each."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeAlias

import numpy as np

from countcost.core.errors import Notice
from countcost.evaluation.propensity import design
from countcost.evaluation.requirements import every_row
from countcost.evaluation.requirements.conflicts import most_that_hold, why_everyone, why_not
from countcost.evaluation.requirements.evidence import Evidence, Sample
from countcost.evaluation.requirements.holding import Holder
from countcost.policy.cases import Chooser
from countcost.policy.per_key import RulePerKey
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule, ExpectedCostRule
from countcost.problem.missing_outcomes import SAMPLED
from countcost.problem.problem import Problem

ENOUGH_PERIODS = 5
# By how many times the error rate on a sample is cut, each time that its rule fails on every row.
_STRICTER = (10, 1e3, 1e6)
# Requirements and the rule that is held to them, by the place of the one that is dropped, if any.
_Sets: TypeAlias = dict[int | None, tuple[list[Requirement], DecisionRule]]


@dataclass(frozen=True)
class Checked:
    """One requirement under one rule. If it `fails`, the rule may not be used."""

    requirement: Requirement
    evidence: Evidence
    met: bool
    fails: bool
    reason: str | None = None
    # Whether the rule was learned without it, as no rule was found to meet it.
    is_dropped: bool = False


@dataclass(frozen=True)
class Held:
    """`by_fold` decides each case by a rule that never saw it.

    `without` is the same with one requirement dropped, by its place, where that changes the rule
    and the others can all be met.
    """

    rule: DecisionRule
    by_fold: Chooser
    checked: list[Checked]
    without: Mapping[int, Chooser]
    holder: Holder


def sample_of(problem: Problem) -> Sample:
    """The problem's rows that are at hand."""
    rows = problem.at_hand
    size = len(rows.actual)
    every_case = Sample(
        rows.actual,
        np.broadcast_to(rows.count, size),
        np.broadcast_to(rows.given_weight * problem.class_weight(rows), size),
        rows.numbers,
        problem.is_adjusted,
        rows.group,
        rows.period,
    )
    if problem.missing is None:
        return every_case
    if_seen = every_case.weight
    if problem.is_sampled:
        if_seen = np.where(problem.missing.stratum(rows) == SAMPLED, design(problem).unit, if_seen)
    return replace(
        every_case,
        count=every_case.count * rows.labelled,
        weight=rows.weight,
        with_unlabelled=replace(every_case, actual=np.zeros_like(rows.actual)),
        if_seen=if_seen,
    )


def check(problem: Problem, rule: DecisionRule) -> list[Checked]:
    """Test a rule that was not fitted to these cases."""
    wanted = problem.requirements
    each = every_row.evidence(problem, holder_of(problem, rule), rule, wanted) if wanted else []
    return [as_fixed(problem, one, found) for one, found in zip(wanted, each, strict=True)]


def as_fixed(problem: Problem, one: Requirement, found: Evidence) -> Checked:
    """What some evidence shows of a requirement, under a rule that was not fitted to it."""
    is_undefined = math.isnan(found.value)
    is_broken = not (is_undefined or found.may_meet(one))
    reason = None
    if is_undefined:
        reason = "The policy is fixed, and leaves it undefined: it is a share of no cases."
    elif is_broken:
        reason = "The policy is fixed, and breaks it."
    elif not found.meets(one):
        reason = "The policy is fixed, and these cases are too few to say whether it holds."
    # A policy's own requirements were shown before, so now it takes evidence to fail them.
    fails = is_broken or (reason is not None and bool(problem.schema.options.require))
    return Checked(one, found, reason is None, fails, reason)


def hold_whole(problem: Problem, rules: Sequence[DecisionRule]) -> tuple[Holder, list[int], _Sets]:
    """The whole file's holder, the places of the requirements that it can meet, and its rules."""
    whole, wanted = holder_of(problem, rules[0]), rules[0].requirements
    if problem.schema.options.adjust_for and rules[0].method == "tuned":
        whole = replace(whole, unseen=rules[1:])
    whole, kept, rule = _confirmed(problem, whole, wanted)
    sets: _Sets = {None: ([wanted[j] for j in kept], rule)}
    for j in kept:
        others = [*wanted[:j], *wanted[j + 1 :]]
        if (looser := whole.hold(others)) is None:
            continue
        if len(kept) < len(wanted) or (whole.actions(looser) != whole.actions(rule)).any():
            sets[j] = (others, looser)
    return whole, kept, sets


def _confirmed(
    problem: Problem, whole: Holder, wanted: Sequence[Requirement]
) -> tuple[Holder, list[int], DecisionRule]:
    """`most_that_hold`, and the holder that found them.

    A rule that was found on a sample must pass on every row too. If it does not, the search is made
    again with a wider margin.
    """
    kept, rule = most_that_hold(whole, wanted)
    holder, margins = whole, iter(_STRICTER)
    while problem.is_too_large_to_fetch and kept:
        found = every_row.evidence(problem, whole, rule, [wanted[j] for j in kept])
        if all(one.meets(wanted[j]) for one, j in zip(found, kept, strict=True)):
            break
        if (stricter := next(margins, None)) is None:
            return holder, [], replace(whole.rule, requirements=())
        holder = replace(whole, confidence=1 - (1 - whole.confidence) / stricter)
        kept, rule = most_that_hold(holder, wanted)
    return holder, kept, rule


def hold(problem: Problem, rules: Sequence[DecisionRule]) -> Held:
    """`rules` are the cheapest without requirements: for the whole file, and then for each fold."""
    whole, kept, sets = hold_whole(problem, rules)
    wanted, (holding, rule) = rules[0].requirements, sets[None]
    by_fold: dict[int | None, list[DecisionRule]] = {key: [] for key in sets}
    for own, learns_from in zip(rules[1:], problem.schema.split.learns_from, strict=True):
        part = whole.part(own, learns_from[whole.rows.fold])
        for key, (requirements, on_whole) in sets.items():
            # A fold that just fails, where the whole file just passes, takes the whole's rule.
            by_fold[key].append(part.hold(requirements) or on_whole)
    choosers = {key: RulePerKey(each, lambda rows: rows.fold) for key, each in by_fold.items()}

    # The search may have had a wider margin than was asked for.
    as_asked = holder_of(problem, rules[0]) if problem.is_too_large_to_fetch else whole
    shown = partial(every_row.evidence, problem, as_asked, rule)
    evidence = dict(zip(kept, shown(holding), strict=True)) if kept else {}
    checked = []
    for j, one in enumerate(wanted):
        if j in evidence:
            reason, found = why_everyone(whole, rule, kept.index(j)), evidence[j]
        else:
            reason, found = _why_not(problem, whole, one, holding), shown(wanted)[j]
        is_dropped = j not in evidence
        checked.append(Checked(one, found, not is_dropped, is_dropped, reason, is_dropped))
    without = {j: chooser for j, chooser in choosers.items() if j is not None}
    return Held(_with_all(rule, wanted, kept), choosers[None], checked, without, whole)


def _why_not(
    problem: Problem, whole: Holder, unmet: Requirement, kept: Sequence[Requirement]
) -> str:
    if not problem.is_too_large_to_fetch:
        return why_not(whole, unmet, kept)
    sample = f"a sample of {len(whole.rows.actual):,} rows"
    remedy = f"In memory, all {problem.engine.size:,} would be searched."
    if whole.hold([*kept, unmet]) is not None:
        return f"The policies that met it on {sample} failed on the whole table. {remedy}"
    return f"{why_not(whole, unmet, kept)} That is judged from {sample}. {remedy}"


def few_periods(problem: Problem) -> list[Notice]:
    """A warning where the limits rest on how a handful of periods differ."""
    if not problem.requirements or problem.at_hand.period is None:
        return []
    periods = sample_of(problem).periods
    if periods >= ENOUGH_PERIODS:
        return []
    if periods > 1:
        message = (
            f"There are only {periods} periods, too few to say how much periods differ, so the "
            "requirements' limits are wide and unsure."
        )
    elif any(one.amount for one in problem.requirements):
        message = (
            "There is only one period, so the limit on a required total does not allow for "
            "periods differing."
        )
    else:
        return []
    return [Notice("few_periods_for_requirement", f"{message} Give {ENOUGH_PERIODS} or more.")]


def holder_of(problem: Problem, rule: DecisionRule) -> Holder:
    """What holds a rule to the requirements on a problem's rows, or tests it there."""
    # The cheapest model is partly the luckiest, so the models share the error rate.
    confidence = 1 - (1 - problem.confidence) / len(problem.schema.models)
    return Holder(rule, problem.at_hand, problem.allocation, sample_of(problem), confidence)


def _with_all(rule: DecisionRule, wanted: Sequence[Requirement], kept: list[int]) -> DecisionRule:
    """The rule, listing every requirement. One that it is not held to has no price."""
    if isinstance(rule, ExpectedCostRule) and rule.prices:
        prices = dict(zip(kept, rule.prices, strict=True))
        rule = replace(rule, prices=tuple(prices.get(j, 0.0) for j in range(len(wanted))))
    return replace(rule, requirements=tuple(wanted))
