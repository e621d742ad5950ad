"""Each model's figures in the segments of one column."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.sums import divided, total_by
from countcost.core.types import Bools, Column, Floats
from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.findings import Interval, Segment, ShareRatio
from countcost.evaluation.intervals import TAIL
from countcost.evaluation.policy_costs import charge
from countcost.evaluation.segments.auc import auc
from countcost.evaluation.segments.cells import Cells, count_cells
from countcost.evaluation.segments.means import mean_cost, rate
from countcost.evaluation.segments.noise import Figure
from countcost.evaluation.segments.sampled import within
from countcost.evaluation.segments.shares import shares_of
from countcost.policy.allocation import Assignment, RowWise
from countcost.policy.cases import Model
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# Beyond this, classes have no metrics.
_MOST_CLASSES = 10
_MOST_PAIRS = 30


@dataclass(frozen=True)
class SegmentTable:
    """One model in the segments of one column. `compared` holds the figures to test."""

    column: str
    segments: list[Segment]
    ratios: list[ShareRatio]
    compared: list[Figure]


def tables_by_model(
    problem: Problem, place: int, fits: Mapping[str, Fitted], baseline: Assignment, sure: bool
) -> Iterator[SegmentTable]:
    coded = problem.schema.codes["by"][place]
    names, size = coded.names, len(coded.names)

    def segment_of(rows: Rows) -> Column:
        return rows.roles["by"][place]

    problem, blind, units = within(problem, segment_of, size)
    wanted = [baseline]
    wanted += [a for one in fits.values() for a in (one.in_sample, one.randomised, one.out_of_fold)]
    wanted = list(dict.fromkeys(wanted))
    charged = dict(zip(wanted, charge(problem, wanted, segment_of), strict=True))
    base = charged[baseline]
    cases = total_by(base.part, base.cases, size)
    weights = total_by(base.part, base.total_weight * problem.class_weights[base.actual], size)
    costs = {
        one: np.where(blind, np.nan, total_by(base.part, each.cost, size))
        for one, each in charged.items()
    }

    for fitted in fits.values():
        own = fitted.in_sample
        cells = count_cells(problem, own, segment_of, size, charged[own].mean_cost)
        cells = replace(cells, least_units=units)
        cost = replace(mean_cost(cells), values=divided(costs[own], weights))
        everyone = cells
        if problem.missing:
            everyone = count_cells(problem, own, segment_of, size, 0.0, every_row=True)
        shares = shares_of(everyone, coded, sure)
        metrics = [*_rates(cells), *_aucs(problem, fitted.rule.model, segment_of, size)]

        values = {one.name: one.values for one in metrics}
        limits = {one.name: one.limits(TAIL) for one in metrics if sure}
        errors = {one.name: np.broadcast_to(one.error, size) for one in metrics}
        if each := [name for name in values if name.startswith("auc(")]:
            for table in filter(None, (values, limits, errors)):
                table["auc"] = np.mean([table[name] for name in each], axis=0)
        cost_limits = cost.limits(TAIL) if sure else np.full((2, size), np.nan)
        # A policy that was learned on these cases flatters them.
        optimism = costs[fitted.out_of_fold] - costs[fitted.randomised]
        cost_limits[1] += divided(np.maximum(optimism, 0), weights)

        segments = [
            Segment(
                segment=name,
                cases=float(cases[j]),
                total_cost=float(costs[own][j]),
                mean_cost=float(cost.values[j]),
                saving=float(costs[baseline][j] - costs[own][j]),
                column=coded.column,
                interval=interval_at(cost_limits, j),
                action_shares=shares.values[j],
                share_intervals=intervals_at(shares.limits, j),
                metrics={metric: float(column[j]) for metric, column in values.items()},
                metric_intervals=intervals_at(limits, j),
                error_bounds={m: float(e[j]) for m, e in errors.items() if e[j] > 0} or None,
            )
            for j, name in enumerate(names)
        ]
        yield SegmentTable(coded.column, segments, shares.ratios, [cost, *shares.tested, *metrics])


def _rates(cells: Cells) -> Iterator[Figure]:
    """The metrics of the actions. With actions of the user's own, each one's share of a class."""
    problem = cells.problem
    classes, actions = problem.schema.classes, problem.schema.costs.actions
    actual, action = np.indices(problem.cost_sums.shape)
    masks: dict[str, tuple[Bools, Bools]] = {}
    if problem.flagging is not None:
        positive, flagged = actual == problem.positive, action == problem.flagging
        masks = {
            "recall": (flagged, positive),
            "precision": (positive, flagged),
            "fpr": (flagged, ~positive),
        }
    elif actions == classes:
        masks = {"accuracy": (actual == action, np.ones_like(actual, dtype=bool))}
        for metric, side in (("recall", actual), ("precision", action)):
            for k, label in enumerate(classes if len(classes) <= _MOST_CLASSES else ()):
                masks[f"{metric}({label})"] = (actual == action, side == k)
    elif actual.size <= _MOST_PAIRS:
        masks = {
            f"share({name}, of={label})": (action == a, actual == k)
            for k, label in enumerate(classes)
            for a, name in enumerate(actions)
        }
    return (rate(cells, name, *pair) for name, pair in masks.items())


def _aucs(problem: Problem, model: Model, segment_of: RowWise, size: int) -> Iterator[Figure]:
    classes = problem.schema.classes
    if model.has_one_score:
        yield auc(problem, "auc", model.columns[0], problem.positive or 0, segment_of, size)
    elif model.kind == "proba" and len(classes) <= _MOST_CLASSES:
        for k in np.flatnonzero(problem.weights).tolist():
            yield auc(problem, f"auc({classes[k]})", model.columns[k], k, segment_of, size)


def interval_at(limits: Floats, j: int) -> Interval | None:
    """One segment's lower and upper limit, if it has them."""
    low, high = limits[:, j].tolist()
    return None if math.isnan(low) else (low, high)


def intervals_at(limits: Mapping[str, Floats], j: int) -> dict[str, Interval] | None:
    """One segment's interval for each figure that has one."""
    return {name: ends for name, each in limits.items() if (ends := interval_at(each, j))} or None
