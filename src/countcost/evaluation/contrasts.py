"""Charge every policy and baseline together, and estimate the differences that are reported."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeAlias

import numpy as np

from countcost.evaluation.baselines import Baselines, baselines
from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.findings import Rival, Total
from countcost.evaluation.gate import allowed
from countcost.evaluation.incumbent import Today, cannot_differ, today, with_unseen_swaps
from countcost.evaluation.influence import Contrast, estimates, products
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.policy_costs import PolicyCosts, charge, costs_follow_counts
from countcost.evaluation.selection import selection_bias
from countcost.metrics.confusion import Baseline
from countcost.policy.allocation import Assignment, Constant
from countcost.policy.requirement import Requirement
from countcost.problem.incumbent import margin_of
from countcost.problem.problem import Problem

# An assignment's cost, or its excess over another's.
Pair: TypeAlias = tuple[Assignment, Assignment | None]
# Each model that is charged beside others can double the cells, up to one for every row.
_MOST_TOGETHER = 8


@dataclass(frozen=True)
class Contrasts:
    """`best` is the cheapest model out of fold, and `savings` what it saves on each rival.

    `selection_bias` is how much of its cost per case it should owe to the luck of being picked.
    `at_gate` is what it saves on the incumbent, or else the baseline, made worse by the margin.
    In `costs`, the best model, the baselines and the incumbent have the same cells.
    """

    costs: Mapping[Assignment, PolicyCosts]
    estimates: Mapping[Pair, Estimate]
    best: str
    savings: list[tuple[str, Rival, Estimate]]
    selection_bias: float
    constant: Constant
    baseline: Baseline
    no_model: Total | None
    perfect: Total
    baselines: Baselines
    incumbent: Today | None
    at_gate: Estimate | None


def contrast(problem: Problem, fits: Mapping[str, Fitted]) -> Contrasts:
    """One pass charges every assignment, and another finds the cases' influences."""
    marks = baselines(problem, _binding(problem, fits))
    constant, amounts = marks.constant, marks.no_model
    base = constant.assignment
    old = today(problem)
    shared = [base, amounts, *((old.in_sample, old.randomised) if old else ())]
    charged = _by_model(problem, fits, shared)
    # A model that fails a requirement is no rival to one that meets them all.
    fit = {name: one for name, one in fits.items() if not one.fails} or fits
    best = min(fit, key=lambda name: charged[name][fits[name].out_of_fold].total_cost)
    winner = fits[best].out_of_fold
    costs = {one: cost for name in (*fits, best) for one, cost in charged[name].items()}

    def against_winner(some: Sequence[Assignment]) -> list[Contrast]:
        beside = charged[best]
        if not all(one in beside for one in some):
            beside = _together(problem, [*some, winner])
        return [(beside[one], beside[winner]) for one in some]

    rivals: list[tuple[str, Rival, Assignment]] = [
        (name, "model", one.out_of_fold) for name, one in fit.items() if name != best
    ]
    rivals.append(("baseline", "baseline", base))
    if amounts is not None:
        rivals.append(("no_model", "no_model", amounts))
    others = [rival for _, kind, rival in rivals if kind == "model"]
    batches = [others[j : j + _MOST_TOGETHER] for j in range(0, len(others), _MOST_TOGETHER)]
    batches.append(list(filter(None, [base, amounts, old and old.randomised])))
    pairs: dict[Pair, Contrast] = {
        (rival, winner): pair
        for batch in batches
        for rival, pair in zip(batch, against_winner(batch), strict=True)
    }
    for name, one in fits.items():
        own: list[Pair] = [(one.out_of_fold, None), (base, one.out_of_fold)]
        own += [(one.trusted, one.recalibrated)] if one.trusted else []
        pairs |= {(a, b): (charged[name][a], charged[name][b] if b else None) for a, b in own}
    found = estimates(problem, list(pairs.values()), costs[base])

    optimism: dict[Assignment | None, float] = {
        one.out_of_fold: costs[one.out_of_fold].mean_cost - costs[one.randomised].mean_cost
        for one in fits.values()
    }
    by_pair = {
        pair: estimate.widened(optimism.get(assignment, 0.0) for assignment in pair)
        for pair, estimate in zip(pairs, found, strict=True)
    }
    bias = selection_bias(
        np.array([by_pair[other, winner].mean for other in others]),
        np.array([by_pair[other, winner].variance for other in others]),
        lambda some: products(problem, against_winner([others[j] for j in some])),
        problem.schema.options.seed,
    )

    def allowing_swaps(saving: Estimate) -> Estimate:
        if old is None or cannot_differ(old.rule, fits[best].rule):
            return saving
        return with_unseen_swaps(saving, costs[old.randomised], costs[winner])

    if old is not None:
        by_pair[old.randomised, winner] = allowing_swaps(by_pair[old.randomised, winner])
    at_gate = None
    if problem.schema.options.gate is not None:
        held_to = old.randomised if old else base
        at_gate = by_pair[held_to, winner]
        if margin := margin_of(problem.schema.options.gate):
            most = allowed(costs[held_to], margin)
            (at_gate,) = estimates(problem, [(most, costs[winner])], None if old else most)
            at_gate = allowing_swaps(at_gate.widened([optimism[winner]]))
    return Contrasts(
        costs,
        by_pair,
        best,
        [(name, kind, by_pair[rival, winner]) for name, kind, rival in rivals],
        bias,
        constant,
        Baseline(problem.schema.costs.actions[constant.action], costs[base].total_cost),
        Total(costs[amounts].total_cost) if amounts else None,
        Total(marks.perfect),
        marks,
        old,
        at_gate,
    )


def _by_model(
    problem: Problem, fits: Mapping[str, Fitted], shared: Sequence[Assignment | None]
) -> dict[str, Mapping[Assignment, PolicyCosts]]:
    """For each model, the costs of its assignments and of the shared ones, over the same cells.

    One pass serves all the models, unless they are many and in memory, where a pass is cheap. Even
    then their totals must come from counts, or rounding would part policies that decide alike.
    """
    wanted: dict[str, list[Assignment]] = {}
    for name, one in fits.items():
        own = [one.in_sample, one.randomised, one.out_of_fold, one.trusted, one.recalibrated]
        wanted[name] = list(filter(None, [*shared, *own, *one.without.values()]))
    every = list(chain(*wanted.values()))
    is_many = len(fits) > _MOST_TOGETHER and problem.engine.arrays is not None
    if is_many and costs_follow_counts(problem, every):
        return {name: _together(problem, own) for name, own in wanted.items()}
    return dict.fromkeys(fits, _together(problem, every))


def _together(problem: Problem, wanted: Iterable[Assignment]) -> dict[Assignment, PolicyCosts]:
    assignments = list(dict.fromkeys(wanted))
    return dict(zip(assignments, charge(problem, assignments), strict=True))


def _binding(problem: Problem, fits: Mapping[str, Fitted]) -> list[Requirement]:
    """The requirements that bind the baselines: all, unless every model fails. Then one that a
    model is let off would handicap the baselines alone, and inflate its saving."""
    if not all(one.fails for one in fits.values()):
        return list(problem.requirements)
    failed = {j for one in fits.values() for j, found in enumerate(one.checked) if found.fails}
    return [one for j, one in enumerate(problem.requirements) if j not in failed]
