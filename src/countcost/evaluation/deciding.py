"""Apply a plan to cases whose classes are not known."""

from dataclasses import dataclass

import numpy as np

from countcost.core.errors import InputError, Notice, listing, quote
from countcost.core.types import Floats, Ints
from countcost.evaluation import settings
from countcost.evaluation.fitting import fixed_plan
from countcost.policy.advice import check_costs
from countcost.policy.capacity import queue
from countcost.policy.plan import Plan, choose, expected_costs, probabilities, ration
from countcost.policy.storage import Stored
from countcost.tables.checks import check_rows
from countcost.tables.flagging import without_classes
from countcost.tables.layout import Layout, Source, lay_out
from countcost.tables.options import Options
from countcost.tables.rows import Engine, Rows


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
    ranges = check_rows(engine, layout, loaded.where)
    costs, model = layout.costs, layout.models[0]
    warnings = list(layout.notices)
    positive = None if layout.positive is None else layout.classes.index(layout.positive)
    flagging = None
    if stored is None:
        means, flagging, is_settled = without_classes(engine, costs, positive)
        if not is_settled and _turns_on_flagging(layout):
            raise InputError(
                f"Which of {listing(costs.actions)} is for the class {quote(layout.positive)} "
                "depends on what such cases cost, and these cases have no classes. Run evaluate "
                "--save-policy on labelled cases and give that file as --policy, or name one "
                f"action {quote(layout.positive)}."
            )
        capped = costs.actions.index(layout.capacity.action) if layout.capacity else None
        per_row = engine.arrays.costs if engine.arrays else None
        warnings += check_costs(costs, means, None, per_row, capped)
    else:
        warnings += settings.drift(engine, model.columns[0], stored)
    bare = Plan(model, costs, "predicted", positive, flagging, capacity=layout.capacity)
    plan = fixed_plan(bare, options.plan, options.threshold, options.rule)
    assert plan is not None
    if not any(notice.code == "scores_out_of_range" for notice in warnings):
        scores = ranges.get(model.columns[0])
        warnings += settings.about_threshold(engine, plan, scores, is_whole_sample=False)
    if (capacity := layout.capacity) is not None:
        warnings += settings.degenerate_capacity(capacity, _period_sizes(engine, capacity.per))
    return Unlabelled(layout, engine, plan, tuple(warnings))


def _period_sizes(engine: Engine, per: str | None) -> Floats:
    if per is None:
        return np.array([float(engine.size)])
    if engine.arrays is not None:
        return np.bincount(engine.arrays.period).astype(np.float64)
    from countcost.tables.engines.cases import cases_of

    coded, seen = cases_of(engine).per, engine.surveyed.seen[per]  # type: ignore[attr-defined]
    assert coded is not None
    return np.bincount([coded.codes[name] for name in seen], list(seen.values())).astype(np.float64)


def _turns_on_flagging(layout: Layout) -> bool:
    """Whether it settles more than ties: under a threshold, or for labels that name classes."""
    by_class = any(code > 1 for labels in layout.predicted for code in labels.codes.values())
    return by_class or layout.options.threshold is not None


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
