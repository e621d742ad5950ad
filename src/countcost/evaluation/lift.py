"""Gains, lift and cost by depth, and the cheapest depth within a budget."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from countcost.core.errors import InputError, Notice, listing, quote
from countcost.core.labels import need_positive
from countcost.core.wording import typed_share
from countcost.evaluation import baselines, diagnostics
from countcost.evaluation.assess import prevalence
from countcost.evaluation.depth_costs import Choice, expected_at_depths
from countcost.evaluation.learned_on import inputs_of, record
from countcost.evaluation.lift_findings import (
    BestDepth,
    ExpectedAtDepth,
    LiftFindings,
    LiftRow,
    ModelLift,
)
from countcost.evaluation.monitoring.remembered import of_threshold
from countcost.evaluation.ranked import Ranked, oriented_costs, ranked
from countcost.metrics.confusion import Baseline
from countcost.metrics.delong import auc_interval, auc_variance
from countcost.metrics.operating_points import cut_cost
from countcost.metrics.sorted_scores import cheapest_cut, every_point, points_at, positives_at_depth
from countcost.policy.capacity import Capacity
from countcost.policy.cases import Model
from countcost.policy.rules import ThresholdRule
from countcost.problem.problem import Problem

DECILES = tuple(tenth / 10 for tenth in range(1, 11))


def check_budget(budget: float | None, contact_cost: float | None) -> None:
    """Refuse half a budget, or an impossible one."""
    if budget is None and contact_cost is None:
        return
    if budget is None or contact_cost is None:
        raise InputError(
            "Give both --budget and --contact-cost, which is what one case uses of it. To charge "
            "for contacts with no budget, count their price in --tp and --fp."
        )
    if not (0 <= budget < math.inf and 0 < contact_cost < math.inf):
        raise InputError(
            f"A budget of {budget:g} at {contact_cost:g} a contact is impossible. The budget must "
            "be 0 or more, and the cost of a contact above 0."
        )


def checked_depths(given: object) -> list[float]:
    """Depths in rising order; the deciles if none is given."""
    depths = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for depth in depths:
        if not 0 <= typed_share(depth) <= 1:
            raise InputError(
                f"The depth {quote(depth)} is not a share from 0 to 1. The top tenth is 0.1 or 10%."
            )
    return sorted(set(map(typed_share, depths))) or list(DECILES)


def _uncharged(warning: Notice) -> Notice:
    """Where contacts look free, their price was most likely given only to the budget."""
    remedy = "--contact-cost only uses up the budget, so count it in --tp and --fp as well."
    return replace(warning, message=f"{warning.message} {remedy}")


def lift_tables(
    problem: Problem, depths: Sequence[float], budget: float | None, contact_cost: float | None
) -> LiftFindings:
    """Each model's table."""
    schema, reach = problem.schema, None
    if budget is not None and contact_cost is not None:
        reach = float(np.floor(min(budget / contact_cost * (1 + 1e-12), 1e300)))
    positive = need_positive(schema.classes, schema.positive)
    if problem.flagging is None:
        raise InputError(
            f"A lift table flags a case or does not, but the costs have the actions "
            f"{listing(schema.costs.actions)}. Use evaluate, which takes any number."
        )
    most = 1.0 if reach is None else min(reach / problem.total_weight, 1.0)
    tables, choices, warnings = [], [], diagnostics.about_input(problem)
    if contact_cost is not None:
        warnings = [_uncharged(one) if one.code == "action_never_best" else one for one in warnings]
    if schema.options.costs is None:
        message = (
            "No costs were given, so the cheapest depth is only the one with the fewest errors. "
            "Give what each contact earns or loses, as in --profit --tp 38 --fp -2."
        )
        warnings.append(Notice("no_costs", message))
    for model in schema.models:
        scores = ranked(problem, model.columns[0], problem.positive or 0, depths, most)
        *rows, edge = (_row(problem, scores, depth) for depth in (*depths, most))
        choices.append(_choice(problem, model, scores, edge if most < 1 else None, reach))
        tables.append((tuple(rows), None if reach is None else edge, scores))
        auc = scores.observed.auc
        upper = auc_interval(auc, auc_variance(scores.observed))[1]
        warnings += diagnostics.inverted(model.name, auc, upper)
    too_few, models = diagnostics.too_few(problem), {}
    warnings += too_few
    expected = expected_at_depths(problem, choices, most, has_intervals=not too_few)
    depth = min(min(choices, key=lambda one: one.total_cost).cases / problem.total_weight, 1.0)
    for choice, cost, (table, last, scores) in zip(choices, expected, tables, strict=True):
        model, best = choice.rule.model, _best(problem, choice, most, cost)
        models[model.name] = ModelLift(
            rows=table,
            best=best,
            at_budget=last,
            _ranking=scores.ranking,
            _steps=scores.steps and scores.steps.thinned(),
            _at_best=_row(problem, scores, depth),
            _rule=_policy(choice, best),
            _score_range=problem.ranges[model.columns[0]],
            _learned_on=_learned_on(problem, choice.rule, cost, scores),
        )
    totals, flagging = baselines.constant_costs(problem), problem.flagging
    nobody = totals[1 - flagging]
    at_random = (1 - most) * nobody + most * totals[flagging]
    pays = bool(at_random < nobody)
    action = flagging if pays and most == 1 else 1 - flagging
    return LiftFindings(
        cases=int(problem.cases.sum()),
        classes=schema.classes,
        actions=schema.costs.actions,
        positive=positive,
        costs=schema.costs,
        prevalence=prevalence(problem),
        budget=None if budget is None else float(budget),
        contact_cost=None if contact_cost is None else float(contact_cost),
        baseline=Baseline(schema.costs.actions[action], float(min(nobody, at_random))),
        models=models,
        warnings=tuple(warnings),
        _baseline_fills=pays and most < 1,
    )


def _row(problem: Problem, scores: Ranked, depth: float) -> LiftRow:
    ranking = scores.ranking
    # Rounded, so that 0.07 of 100 cases is 7.
    flagged = float(f"{depth * problem.total_weight:.15g}")
    tp = float(positives_at_depth(ranking, np.array([depth]))[0])
    if scores.steps is not None:
        cost = float(np.interp(flagged, scores.steps.flagged, scores.steps.costs))
    else:
        matrix = oriented_costs(problem)
        cost = cut_cost(matrix, tp, flagged - tp, ranking.positives, ranking.negatives)
    gain = tp / (ranking.positives or math.nan)
    return LiftRow(depth, flagged, tp, gain, gain / (depth or math.nan), cost + 0.0)


def _choice(
    problem: Problem, model: Model, scores: Ranked, edge: LiftRow | None, reach: float | None
) -> Choice:
    """The cheapest threshold within the budget, or else the budget's very end, among equals."""
    most = None if edge is None else edge.cases * (1 + 1e-12)
    if scores.steps is None:
        cut = cheapest_cut(scores.ranking, oriented_costs(problem), most)
        threshold, cost = cut.threshold, cut.total_cost
    else:
        step = scores.steps.cheapest(True if most is None else scores.steps.flagged <= most)
        threshold, cost = float(scores.steps.thresholds[step]), float(scores.steps.costs[step])
    context = problem.context(model)
    if reach is not None:
        assert context.flagging is not None
        cap = Capacity(context.costs.actions[context.flagging], reach, is_share=False)
        context = replace(context, capacities=(cap,))
    if edge is not None and edge.total_cost < cost - 1e-9 * abs(cost):
        points = every_point(scores.ranking)
        flagged = points.tp + points.fp
        tie = min(int(np.searchsorted(flagged, edge.cases)), len(flagged) - 1)
        above, wanted = float(flagged[tie - 1]), float(flagged[tie])
        rule = ThresholdRule.within(context, "tuned", cut=float(points.thresholds[tie]))
        share = (edge.cases - above) / (wanted - above)
        return Choice(rule, edge.total_cost, edge.cases, wanted, share)
    point = points_at(scores.ranking, np.array([threshold]))
    cases = float(point.tp[0] + point.fp[0])
    return Choice(ThresholdRule.within(context, "tuned", cut=threshold), cost, cases, cases)


def _best(problem: Problem, choice: Choice, most: float, expected: ExpectedAtDepth) -> BestDepth:
    if choice.edge_share is not None:
        return BestDepth(most, choice.cases, choice.total_cost, None, expected)
    depth = min(choice.cases / problem.total_weight, 1.0)
    return BestDepth(depth, choice.cases, choice.total_cost, choice.rule.threshold, expected)


def _learned_on(
    problem: Problem, rule: ThresholdRule, cost: ExpectedAtDepth, scores: Ranked
) -> dict[str, Any]:
    weight, cases = problem.total_weight, int(problem.cases.sum())
    interval = cost.interval and (cost.interval[0] / weight, cost.interval[1] / weight)
    inputs = inputs_of(problem, rule)
    known = record(cases, cost.total_cost / weight, interval, scores.ranking, inputs)
    return known | of_threshold(rule, scores.ranking, diagnostics.effective_cases(problem))


def _policy(choice: Choice, best: BestDepth) -> ThresholdRule:
    """Where the whole list pays, so does a new case that scores lower than any on it."""
    return replace(choice.rule, cut=-math.inf) if best.depth > 1 - 1e-12 else choice.rule
