"""Warnings about the data, the costs and the results."""

import math
from collections.abc import Iterator, Mapping

import numpy as np

from countcost.core.costs import is_constant
from countcost.core.errors import Notice, join_words, quote
from countcost.core.money import money_of
from countcost.core.rounding import round_together, round_up
from countcost.core.types import Floats
from countcost.core.wording import about, amount, cases, percent, ratio
from countcost.evaluation import forced_warnings
from countcost.evaluation.findings import ModelResult
from countcost.evaluation.settings import reused_columns
from countcost.problem.cost_checks import check_costs
from countcost.problem.missing_outcomes import SAMPLED
from countcost.problem.problem import Problem

MIN_CASES = 5
MIN_GROUPS = 10
# The cost rests on too few cases when its skew is that of fewer equal ones than this.
_FEW = 6
# The order of the rows is worth a warning if it moves this share of what is at stake.
_ORDER_MATTERS = 0.02


def effective_cases(problem: Problem) -> Floats:
    """How many unweighted cases each class is worth."""
    return problem.weights / problem.units


def too_few(problem: Problem) -> list[Notice]:
    """Why there can be no intervals, if there cannot."""
    weighted = "the weight of " if problem.schema.options.weight is not None else ""
    counts, is_fair = effective_cases(problem), not (weighted or problem.is_adjusted)
    if problem.missing is not None:
        # A propensity's weights are allowed for in the intervals, so they take none away here.
        counts, weighted = problem.cases if is_fair else counts, f"outcomes for {weighted}"
    rare = [
        f"{quote(label)} has {weighted}{cases(round(count, 1))}"
        for label, count in zip(problem.schema.classes, counts, strict=True)
        if count < MIN_CASES - 1e-9 and (count or np.count_nonzero(problem.weights) < 2)
    ]
    if rare:
        more = [f"{len(rare) - 3} more classes are as rare"] if len(rare) > 3 else []
        message = (
            "There are too few cases to say how sure any figure is: "
            f"{join_words(rare[:3] + more)}, and an interval needs {MIN_CASES} of each class."
        )
        return [Notice("too_few_cases", message)]
    if problem.missing is not None and problem.is_sampled:
        seen, unseen = problem.missing.labelled[SAMPLED], problem.missing.unlabelled[SAMPLED]
        if seen < min(MIN_CASES, unseen):
            message = (
                "There are too few outcomes to say how sure any figure is: of the "
                f"{cases(seen + unseen)} with a propensity under 1, only {amount(seen)} had one, "
                f"and an interval needs {MIN_CASES}."
            )
            return [Notice("too_few_cases", message)]
    rows = problem.engine.arrays
    if rows is not None and rows.group is not None:
        size = int(rows.group.max()) + 1
        counted = np.broadcast_to(rows.total_weight > 0, problem.engine.size)
        pairs = np.unique((rows.actual.astype(np.int64) * size + rows.group)[counted])
        groups = len(np.unique(pairs % size))
        fewest = int(np.unique(pairs // size, return_counts=True)[1].min())
        if groups < MIN_GROUPS or fewest < MIN_CASES:
            message = (
                f"There are too few groups to say how sure any figure is: {groups:,} in all, and "
                f"{fewest:,} that hold the rarest class. An interval needs {MIN_GROUPS} and "
                f"{MIN_CASES}."
            )
            return [Notice("too_few_cases", message)]
    units = (problem.units * problem.class_weights).tolist()
    by_class = dict(zip(problem.schema.classes, units, strict=True))
    return [] if is_fair else problem.allocation.too_small(by_class)


def row_order(name: str, model: ModelResult, randomised: float) -> Iterator[Notice]:
    """A warning where the cost on the file is far from that of a capacity shared evenly."""
    at_stake = model.baseline.total_cost - model.perfect.total_cost
    if abs(model.total_cost - randomised) > _ORDER_MATTERS * at_stake > 0:
        money = money_of(model._workings.rule.costs)
        whole, even = (amount(money.shown(cost)) for cost in (model.total_cost, randomised))
        yield Notice(
            "row_order",
            f"For {quote(name)}, the capacity runs out among equal scores or inside a weighted "
            f"row. Whole rows, the earlier first, {money.cost} {whole} on these cases, "
            f"and even shares would {money.cost} {even}. Go by the expected {money.noun}, which "
            "shares evenly, and not by the total or the metrics.",
        )


def about_input(problem: Problem) -> list[Notice]:
    """What reading found, and doubts about the costs and the forced actions."""
    rows, costs = problem.engine.arrays, problem.schema.costs
    per_row = None if rows is None or len(costs.classes) > 2 else rows.costs
    doubts = check_costs(
        costs, problem.mean_costs, problem.shares, per_row, problem.allocation.capped
    )
    engine, schema = problem.engine, problem.schema
    doubts = [
        *doubts,
        *forced_warnings.unused(engine, schema.forced, problem.allocation.forcing.cases),
        *forced_warnings.over_capacity(engine, schema, problem.size, problem.is_weighted),
    ]
    return [*schema.notices, *reused_columns(schema.options), *doubts]


def inverted(name: str, auc: float, upper: float, classes: int = 2) -> Iterator[Notice]:
    """A warning if the AUC, and its upper limit if there is one, are below a half."""
    if auc < 0.5 and not upper >= 0.5:
        remedy = (
            "Higher scores must mean more likely positive. Check --positive, or reverse the scores "
            "with a formula, as in --score '1 - COL' or --score '-COL'."
            if classes == 2
            else "Check that each column holds the probability of the class in its name."
        )
        yield Notice(
            "inverted_scores",
            f"The scores of {quote(name)} look inverted: its AUC is {ratio(auc)}. {remedy}",
        )


def about_model(problem: Problem, name: str, model: ModelResult) -> Iterator[Notice]:
    """What one model's figures should not be read without."""
    if "auc" in model.metrics:
        upper = (model.metric_intervals or {}).get("auc", (math.nan, math.nan))[1]
        yield from inverted(name, model.metrics["auc"], upper, len(problem.schema.classes))
    yield from _against_baseline(name, model, problem.total_weight)
    accuracy, majority = model.metrics.get("accuracy", math.nan), float(problem.shares.max())
    if accuracy <= majority + 1e-12 and model.saving <= 0:
        label = problem.schema.classes[int(problem.shares.argmax())]
        yield Notice(
            "no_better_than_majority",
            f"The accuracy of {quote(name)}, {percent(accuracy)}, is no better than always saying "
            f"the majority class, {quote(label)}, which gets {percent(majority)}.",
        )
    estimate, options = model._workings.cost, problem.schema.options
    money = money_of(problem.schema.costs)
    uneven = not is_constant(problem.schema.costs) or problem.has_weights or options.group
    if uneven and model.expected.interval and _FEW * estimate.third**2 > estimate.variance**3 > 0:
        yield Notice(
            "few_cases_dominate",
            f"A few cases dominate the {money.noun} of {quote(name)}, so its interval may be "
            "too narrow. See them with --costliest 10, and use more data if you can.",
        )
    loss = model.miscalibration
    if model.rule == "bayes" and loss and loss.interval and loss.interval[0] > 0:
        lost = f"{money.costs} about {about(loss.total_cost)} {money.more}"
        yield Notice(
            "miscalibrated",
            f"The probabilities of {quote(name)} are off: trusting them {lost} on these "
            "cases than --rule tuned would.",
        )
    if model.error_bounds:
        worst = round_up(max(model.error_bounds.values()), 1)
        yield Notice(
            "binned",
            f"For {quote(name)}, {join_words(model.error_bounds)} come from bins of scores, and "
            f"are off by at most {worst:.1g}. Its costs and counts are exact.",
        )


def _against_baseline(name: str, model: ModelResult, weight: float) -> Iterator[Notice]:
    base, rounding = model.baseline, 1e-12 * abs(model.baseline.total_cost)
    how = (
        ""
        if model.capacity or model.forced or model.requirements
        else f" for giving every case {quote(base.action)}"
    )
    money = money_of(model._workings.rule.costs)
    total, expected, before = (
        money.shown(cost)
        for cost in (model.total_cost, model.expected.mean_cost * weight, base.total_cost)
    )
    if model.saving < -rounding:
        message = f"it {money.costs} {amount(total)}, against {amount(before)}{how}"
    elif model.saving > rounding > model.expected.mean_saving * weight + 2 * rounding:
        cost, mark = round_together([(expected, None)], [before])
        message = f"on as many new cases it should {money.cost} about {cost}, against {mark}{how}"
    else:
        return
    yield Notice("loses_to_baseline", f"{quote(name)} loses to the baseline: {message}.")


def about_models(models: Mapping[str, ModelResult], best: str) -> Iterator[Notice]:
    """A warning where accuracy would have picked a dearer model."""
    accuracy = {name: model.metrics.get("accuracy", 0.0) for name, model in models.items()}
    sharpest = max(accuracy, key=lambda name: accuracy[name])
    dearer = models[sharpest].expected.mean_cost > models[best].expected.mean_cost
    ignores_scores = math.isinf(models[best].threshold or 0) and not models[best].capacity
    if dearer and not ignores_scores and accuracy[sharpest] > accuracy[best]:
        money = money_of(models[best]._workings.rule.costs)
        better = "earn more" if money.is_profit else "cost less"
        yield Notice(
            "most_accurate_not_cheapest",
            f"The most accurate model is not the {money.cheapest}: {quote(sharpest)} is right "
            f"{percent(accuracy[sharpest])} of the time and {quote(best)} "
            f"{percent(accuracy[best])}, but {quote(best)} should {better} on new cases.",
        )
