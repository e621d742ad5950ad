"""Every model's segments, for each column of --by."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from countcost.core.types import Bools, Column, Floats
from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.findings import Interval, Segment, SegmentDifference, ShareRatio
from countcost.evaluation.intervals import TAIL, critical_value
from countcost.evaluation.policy_costs import charge
from countcost.evaluation.segments.auc import auc
from countcost.evaluation.segments.cells import Cells, count_cells
from countcost.evaluation.segments.means import mean_cost, rate
from countcost.evaluation.segments.noise import Figure, divided, total_by
from countcost.evaluation.segments.share_ratios import ratio_interval
from countcost.policy.allocation import Assignment, RowWise
from countcost.policy.cases import Model
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows

# Beyond these, shares have no intervals and are not compared, and classes have no metrics.
_MOST_ACTIONS, _MOST_CLASSES = 30, 10
_MOST_PAIRS = 30


class Segmented(NamedTuple):
    """One model's findings by segment, under the names of `ModelResult`'s fields."""

    segments: tuple[Segment, ...] | None = None
    share_ratios: tuple[ShareRatio, ...] | None = None
    segment_differences: tuple[SegmentDifference, ...] | None = None


@dataclass(frozen=True)
class _Table:
    """One model in the segments of one column. `compared` holds the figures to test."""

    column: str
    segments: list[Segment]
    ratios: list[ShareRatio]
    compared: list[Figure]


def by_segment(
    problem: Problem, fits: Mapping[str, Fitted], baseline: Assignment, sure: bool
) -> dict[str, Segmented]:
    """`sure` says that there are cases enough for intervals, and so for differences."""
    columns = range(len(problem.schema.codes.get("by", ())))
    if not columns:
        return dict.fromkeys(fits, Segmented())
    by_column = [list(_tables(problem, place, fits, baseline, sure)) for place in columns]
    # Bonferroni's correction, for every comparison in the report.
    tests = sum(int(f.compared.sum()) for each in by_column for t in each for f in t.compared)
    z = critical_value(TAIL / max(tests, 1))
    return {
        name: Segmented(
            tuple(segment for table in tables for segment in table.segments),
            tuple(ratio for table in tables for ratio in table.ratios),
            _differences(tables, z) if sure else None,
        )
        for name, *tables in zip(fits, *by_column, strict=True)
    }


def _differences(tables: Sequence[_Table], z: float) -> tuple[SegmentDifference, ...]:
    """Those beyond `z` standard errors, the clearest first."""
    found = [
        (table, figure, int(j))
        for table in tables
        for figure in table.compared
        for j in np.flatnonzero(figure.surprise > z)
    ]
    found.sort(key=lambda one: -round(one[1].surprise[one[2]], 6))
    return tuple(
        SegmentDifference(
            table.column,
            table.segments[j].segment,
            figure.name,
            float(figure.values[j]),
            float(figure.others[j]),
        )
        for table, figure, j in found
    )


def _tables(
    problem: Problem, place: int, fits: Mapping[str, Fitted], baseline: Assignment, sure: bool
) -> Iterator[_Table]:
    coded, actions = problem.schema.codes["by"][place], problem.schema.costs.actions
    names, size = coded.names, len(coded.names)

    def segment_of(rows: Rows) -> Column:
        return rows.roles["by"][place]

    wanted = [baseline]
    wanted += [a for one in fits.values() for a in (one.in_sample, one.randomised, one.out_of_fold)]
    wanted = list(dict.fromkeys(wanted))
    charged = dict(zip(wanted, charge(problem, wanted, segment_of), strict=True))
    base = charged[baseline]
    cases = total_by(base.part, base.cases, size)
    weights = total_by(base.part, base.total_weight * problem.class_weights[base.actual], size)
    costs = {one: total_by(base.part, each.cost, size) for one, each in charged.items()}

    for fitted in fits.values():
        own = fitted.in_sample
        cells = count_cells(problem, own, segment_of, size, charged[own].mean_cost)
        cost = replace(mean_cost(cells), values=divided(costs[own], weights))
        everyone = cells
        if problem.missing:
            everyone = count_cells(problem, own, segment_of, size, 0.0, every_row=True)
        given = everyone.by_action(everyone.moments[1, 0])
        shares = divided(given, given.sum(axis=1, keepdims=True))
        by_action = _shares(everyone) if sure else {}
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
        share_limits = {action: one.limits(TAIL) for action, one in by_action.items()}

        segments = [
            Segment(
                segment=name,
                cases=float(cases[j]),
                total_cost=float(costs[own][j]),
                mean_cost=float(cost.values[j]),
                saving=float(costs[baseline][j] - costs[own][j]),
                column=coded.column,
                interval=_interval(cost_limits, j),
                action_shares=dict(zip(actions, shares[j].tolist(), strict=True)),
                share_intervals=_intervals(share_limits, j),
                metrics={metric: float(column[j]) for metric, column in values.items()},
                metric_intervals=_intervals(limits, j),
                error_bounds={m: float(e[j]) for m, e in errors.items() if e[j] > 0} or None,
            )
            for j, name in enumerate(names)
        ]
        ratios = [
            _ratio(coded.column, names, action, column, by_action.get(action))
            for action, column in zip(actions, shares.T, strict=True)
            if np.count_nonzero(given.sum(axis=1)) > 1 and np.nanmax(column) > 0
        ]
        tested = list(by_action.values())
        if len(tested) == 2:
            # The one share is the rest of the other.
            tested = [tested[1 if problem.flagging is None else problem.flagging]]
        yield _Table(coded.column, segments, ratios, [cost, *tested, *metrics])


def _shares(cells: Cells) -> dict[str, Figure]:
    actions = cells.problem.schema.costs.actions
    if len(actions) > _MOST_ACTIONS:
        return {}
    action = np.indices(cells.problem.cost_sums.shape)[1]
    return {
        name: rate(cells, f"share({name})", action == a, action >= 0)
        for a, name in enumerate(actions)
    }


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
        masks = {"accuracy": (actual == action, actual >= 0)}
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


def _ratio(
    column: str, names: Sequence[str], action: str, shares: Floats, figure: Figure | None
) -> ShareRatio:
    # Of shares that differ only by rounding, every engine must name the same.
    rounded = np.round(shares / np.nanmax(shares), 12)
    lowest, highest = int(np.nanargmin(rounded)), len(names) - 1 - int(np.nanargmax(rounded[::-1]))
    ratio = min(float(shares[lowest] / shares[highest]), 1.0)
    interval = ratio_interval(figure) if figure else None
    return ShareRatio(column, action, ratio, interval, names[lowest], names[highest])


def _interval(limits: Floats, j: int) -> Interval | None:
    low, high = limits[:, j].tolist()
    return None if math.isnan(low) else (low, high)


def _intervals(limits: Mapping[str, Floats], j: int) -> dict[str, Interval] | None:
    return {name: ends for name, each in limits.items() if (ends := _interval(each, j))} or None
