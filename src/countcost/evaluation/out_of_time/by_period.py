"""Each model's figures in each period that was charged."""

from collections.abc import Sequence

import numpy as np

from countcost.core.sums import case_count, shares_by_name
from countcost.core.types import Column, Floats
from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.findings import PeriodCost
from countcost.evaluation.intervals import TAIL
from countcost.evaluation.out_of_time import checking
from countcost.evaluation.policy_costs import charge
from countcost.evaluation.segments.cells import count_cells
from countcost.evaluation.segments.means import mean_cost
from countcost.evaluation.segments.tables import interval_at
from countcost.policy.allocation import Assignment
from countcost.problem.engine import Query
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows


def period_costs(
    problem: Problem,
    fitted: Fitted,
    baseline: Assignment,
    thresholds: Sequence[float | None],
    sure: bool,
) -> tuple[PeriodCost, ...]:
    """`thresholds` has that of the rule for each period. `sure` allows intervals."""
    names, actions, own = problem.schema.periods, problem.schema.costs.actions, fitted.in_sample

    def time(rows: Rows) -> Column:
        return rows.role("time")

    charged, base = charge(problem, [own, baseline], time)

    def total(values: Floats) -> list[float]:
        return [float(x) for x in np.bincount(charged.part, values, len(names))]

    cases, costs, before = map(total, (charged.cases, charged.cost, base.cost))
    weights = total(charged.total_weight * problem.class_weights[charged.actual])
    limits = np.full((2, len(names)), np.nan)
    if sure:
        cells = count_cells(problem, own, time, len(names), charged.mean_cost)
        limits = mean_cost(cells).limits(TAIL)
    found = problem.engine.totals(lambda r: Query([time(r), own.actions(r)], [problem.size(r)]))
    given = np.zeros((len(names), len(actions)))
    given[found.keys[0], found.keys[1]] = found.sums[0]
    values = {one.text: checking.by_period(problem, own, one) for one in problem.requirements}
    return tuple(
        PeriodCost(
            period=name,
            cases=case_count(cases[t]),
            threshold=thresholds[t],
            total_cost=costs[t] + 0.0,
            mean_cost=costs[t] / weights[t] + 0.0,
            interval=interval_at(limits, t),
            saving=before[t] - costs[t],
            action_shares=shares_by_name(actions, given[t]),
            requirements={text: float(each[t]) for text, each in values.items()} or None,
            _baseline=before[t] / weights[t],
        )
        for t, name in enumerate(names)
        if weights[t] > 0
    )
