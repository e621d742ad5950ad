"""Apply a plan to cases whose classes are not known."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from countcost.core.costs import flagging_action
from countcost.core.errors import Notice, quote
from countcost.core.types import Column, Floats, Ints
from countcost.core.wording import amount, exact, percent
from countcost.evaluation.fitting import fixed_plan
from countcost.policy.advice import check_costs
from countcost.policy.capacity import queue
from countcost.policy.plan import Plan, choose, expected_costs, probabilities, ration
from countcost.policy.storage import Stored
from countcost.tables.checks import check_rows
from countcost.tables.layout import Layout, Source, lay_out
from countcost.tables.options import Options
from countcost.tables.rows import Engine, Query, Rows

# New scores may stray outside the old range, but not this many of them.
_MOST_STRAYS = 0.25


@dataclass(frozen=True)
class Unlabelled:
    """Checked cases, and the plan to decide them by."""

    layout: Layout
    engine: Engine
    plan: Plan
    warnings: tuple[Notice, ...]


def prepare(source: Source, options: Options, stored: Stored | None = None) -> Unlabelled:
    """Read and check the cases. The plan is the saved one, or else follows from the costs."""
    layout, loaded = lay_out(source, options)
    engine = loaded.engine(layout)
    check_rows(engine, layout, loaded.where)
    costs, model = layout.costs, layout.models[0]
    warnings = list(layout.notices)
    positive = None if layout.positive is None else layout.classes.index(layout.positive)
    flagging = None
    if stored is None:
        found = engine.totals(lambda rows: Query(sums=[c for row in rows.costs for c in row]))
        means = np.reshape(found.sums, (len(costs.classes), -1)) / engine.size
        if positive is not None and means.shape == (2, 2):
            flagging = flagging_action(costs, positive, means)
        capped = costs.actions.index(layout.capacity.action) if layout.capacity else None
        per_row = engine.arrays.costs if engine.arrays else None
        warnings += check_costs(costs, means, None, per_row, capped)
    else:
        warnings += drift(engine, model.columns[0], stored)
    bare = Plan(model, costs, "predicted", positive, flagging, capacity=layout.capacity)
    plan = fixed_plan(bare, options.plan, options.threshold, options.rule)
    assert plan is not None
    warnings += just_short(engine, plan)
    return Unlabelled(layout, engine, plan, tuple(warnings))


def decide_rows(
    plan: Plan, rows: Rows, rationed: Ints | None = None
) -> tuple[Ints, list[Floats] | None]:
    """Each row's action, and every action's expected cost where the plan has probabilities.

    A batch cannot fill a capacity by itself, so it comes with its actions already `rationed`.
    """
    size, capacity = len(rows.number), plan.capacity
    if rationed is not None:
        actions = rationed
    elif capacity is None:
        actions = np.broadcast_to(choose(plan, rows), size)
    else:
        line = queue(capacity, size, rows.period, rows.mass if np.ndim(rows.mass) else None)
        actions = ration(plan, rows, plan.capped, line).actions
    if not plan.has_probabilities:
        return actions, None
    return actions, expected_costs(probabilities(plan, rows), rows.costs)


def just_short(engine: Engine, plan: Plan) -> Iterator[Notice]:
    """A warning where Float32 scores look equal to a typed threshold, and lie just below it."""
    if plan.rule != "threshold" or plan.threshold is None or not abs(plan.threshold) < 1e38:
        return
    column, single = plan.model.columns[0], float(np.float32(plan.threshold))
    if single >= plan.threshold:
        return

    def short(rows: Rows) -> Query:
        return Query(sums=[rows.ops.where(rows.numbers[column] == single, 1.0, 0.0)])

    if count := float(engine.totals(short).sums[0][0]):
        yield Notice(
            "single_precision",
            f"In {quote(column)}, {amount(count)} of the scores are {exact(plan.threshold)} in "
            "single precision, which is just below the threshold. To flag them too, give the "
            f"threshold as {exact(single)}.",
        )


def drift(engine: Engine, column: str, stored: Stored) -> Iterator[Notice]:
    """A warning where scores seem to be on another scale than the one a policy was tuned on."""
    if stored.score_range is None or stored.plan.rule != "tuned":
        return
    low, high = stored.score_range

    def outside(rows: Rows) -> Column:
        score = rows.numbers[column]
        return rows.ops.where((score < low) | (score > high), 1.0, 0.0)

    share = float(engine.totals(lambda rows: Query(sums=[outside(rows)])).sums[0][0]) / engine.size
    if share > _MOST_STRAYS:
        yield Notice(
            "scores_out_of_range",
            f"{percent(share)} of the scores in {quote(column)} lie outside {amount(low)} to "
            f"{amount(high)}, the range that the policy was tuned on. Check that they come from "
            "the same model, on the same scale.",
        )
