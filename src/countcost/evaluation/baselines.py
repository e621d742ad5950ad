"""What models are measured against: one action for all, the amounts alone, and perfection."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from countcost.core.costs import is_constant
from countcost.core.types import Column, Floats
from countcost.evaluation.amounts_alone import learned_rule
from countcost.evaluation.policy_costs import charge
from countcost.evaluation.requirements.by_fold import sample_of
from countcost.evaluation.requirements.evidence import Sample
from countcost.evaluation.requirements.mixtures import MixtureSearch
from countcost.policy.allocation import Assignment, Constant
from countcost.policy.least_cost import LeastCost, expected_costs
from countcost.policy.requirement import Requirement
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows


def constant_costs(problem: Problem) -> Floats:
    """The total cost of giving every case each action."""
    return problem.class_weights @ problem.cost_sums


class Baselines(NamedTuple):
    """`shares` is set where the constant baseline draws its actions at random to meet the
    requirements. `unbound` names those that cannot meet them, and so ignore them."""

    constant: Constant
    no_model: Assignment | None
    perfect: float
    shares: tuple[float, ...] | None = None
    unbound: tuple[str, ...] = ()


def baselines(problem: Problem, requirements: Sequence[Requirement]) -> Baselines:
    """Each baseline, under the models' capacities and forced actions, and some requirements."""
    free = Baselines(baseline(problem), no_model(problem), perfect(problem))
    if not requirements:
        return free
    rows, sample = problem.at_hand, sample_of(problem)

    def programme(believed: Callable[[Rows], Sequence[Column]], sample: Sample) -> MixtureSearch:
        own = (rows, sample, problem.allocation, requirements, believed(rows))
        return MixtureSearch(*own, believed if problem.engine.arrays is None else None)

    def actual(rows: Rows) -> list[Column]:
        return [rows.ops.where(rows.actual == k, 1.0, 0.0) for k in range(len(problem.weights))]

    seen, options = programme(actual, sample), constants(problem)
    # To choose by the class, a labelled row must choose for all the cases that it stands for.
    labelled = replace(sample, with_unlabelled=None)
    knowing = replace(seen, sample=labelled, allocation=problem.allocation.among_labelled())
    found = {"baseline": seen.among([one.assignment for one in options]), "perfect": knowing.best()}
    if free.no_model is not None and not seen.meets(free.no_model):
        rule, mix = learned_rule(problem), problem.shares.tolist()
        best = programme(
            lambda rows: rule(rows).probabilities(rows) if rule else mix, sample.every_case
        ).best()
        # It must meet them on the actual classes, and not only as it believes.
        found["no_model"] = best and seen.among([best.assignment, *(o.assignment for o in options)])
    held = free._replace(unbound=tuple(name for name, mixture in found.items() if not mixture))
    if (mixture := found["baseline"]) and not seen.meets(free.constant.assignment):
        shares = sample.every_case.total_weight @ mixture.probabilities / problem.total_weight
        constant = Constant(int(shares.argmax()), mixture.assignment)
        held = held._replace(constant=constant, shares=tuple(shares.tolist()))
    if mixture := found.get("no_model"):
        held = held._replace(no_model=mixture.assignment)
    if not (mixture := found["perfect"]):
        return held
    if problem.is_too_large_to_fetch:
        return held._replace(perfect=charge(problem, [mixture.assignment])[0].total_cost)
    return held._replace(perfect=mixture.total_cost)


def constants(problem: Problem) -> list[Constant]:
    """Every way to treat all cases alike."""
    return problem.allocation.constants(constant_costs(problem), _order(problem))


def _order(problem: Problem) -> list[int]:
    """Of two equal ways to treat every case, flagging nobody wins."""
    return sorted(range(len(problem.schema.costs.actions)), key=lambda a: a == problem.flagging)


def baseline(problem: Problem) -> Constant:
    """The cheapest way to treat every case alike."""
    return problem.allocation.cheapest_constant(constant_costs(problem), _order(problem))


def no_model(problem: Problem) -> Assignment | None:
    """With per-row costs: least expected cost when every case has the class shares as its odds."""
    if is_constant(problem.schema.costs):
        return None

    def costs(rows: Rows) -> list[Column]:
        return expected_costs(problem.shares.tolist(), rows.costs, rows.ops)

    rule = learned_rule(problem)
    chosen = (lambda rows: rule(rows).expected_costs(rows)) if rule else costs
    return problem.allocation.allocate(LeastCost(chosen, problem.flagging), chosen).randomised


def perfect(problem: Problem) -> float:
    """The cost if every case got the best action for its class, within any capacity."""
    uncapped = math.fsum((problem.perfect_sums * problem.class_weights).tolist()) + 0.0
    return problem.allocation.among_labelled().least_total(uncapped)
