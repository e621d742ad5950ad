"""Apply a rule to cases whose classes are not known."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from countcost.core.errors import InputError, Notice, listing, quote
from countcost.core.types import Column, Floats, Ints
from countcost.evaluation import forced_warnings, settings
from countcost.policy import fitting
from countcost.policy.policy_file import PolicyFile
from countcost.policy.queued_allocation import allocation_for
from countcost.policy.rules import DecisionRule
from countcost.problem.checks import check_rows
from countcost.problem.cost_checks import check_costs
from countcost.problem.engine import Engine
from countcost.problem.flagging import without_classes
from countcost.problem.forcing import forcing_of
from countcost.problem.options import Options
from countcost.problem.rows import Rows
from countcost.problem.schema import CaseSource, Schema, read_schema


@dataclass(frozen=True)
class Unlabelled:
    """Checked cases, and the rule to decide them by. `forced` has how many each such rule takes."""

    schema: Schema
    engine: Engine
    rule: DecisionRule
    warnings: tuple[Notice, ...]
    forced: tuple[float, ...]


def prepare(source: CaseSource, options: Options, stored: PolicyFile | None = None) -> Unlabelled:
    """Read and check the cases. The rule is the saved one, or else follows from the costs."""
    schema, loaded = read_schema(source, options)
    engine = loaded.engine(schema)
    ranges = check_rows(engine, schema, loaded.where)
    costs, model = schema.costs, schema.models[0]
    warnings = list(schema.notices)
    flagging = None
    if stored is None:
        means, flagging, is_settled = without_classes(engine, costs, schema.positive_place)
        if not is_settled and _turns_on_flagging(schema):
            raise InputError(
                f"Which of {listing(costs.actions)} is for the class {quote(schema.positive)} "
                "depends on what such cases cost, and these cases have no classes. Run evaluate "
                "--save-policy on labelled cases and give that file as --policy, or name one "
                f"action {quote(schema.positive)}."
            )
        per_row = engine.arrays.costs if engine.arrays else None
        warnings += check_costs(costs, means, None, per_row, schema.context(model).capped)
    else:
        warnings += settings.drift(engine, model.columns[0], stored)
    context = schema.context(model, flagging)
    rule = fitting.fixed(context, options.saved, options.threshold_of(model.name), options.rule)
    assert rule is not None
    if not any(notice.code == "scores_out_of_range" for notice in warnings):
        scores = ranges.get(model.columns[0])
        warnings += settings.about_threshold(engine, rule, scores, is_whole_sample=False)
    for capacity in schema.capacities:
        warnings += settings.about_capacity(engine, capacity)
    taken, is_weighted = forcing_of(engine, schema).cases, options.weight is not None
    # A saved rule has met its cases already, and a new batch may well have none for it.
    if stored is None:
        warnings += forced_warnings.unused(engine, schema.forced, taken)
    warnings += forced_warnings.over_capacity(engine, schema, lambda r: r.total_weight, is_weighted)
    return Unlabelled(schema, engine, rule, tuple(warnings), taken)


def _turns_on_flagging(schema: Schema) -> bool:
    """Whether it settles more than ties: under a threshold, or for labels that name classes."""
    by_class = any(code > 1 for labels in schema.predicted for code in labels.codes.values())
    return by_class or schema.options.threshold is not None


def decide_rows(
    rule: DecisionRule, rows: Rows, allocated: Callable[[Rows], Column] | None = None
) -> tuple[Ints, list[Floats] | None]:
    """Each row's action, and every action's expected cost where the rule has probabilities.

    A batch cannot fill a capacity by itself, so it comes with a function that has `allocated` it.
    """
    allocated = allocated or allocation_for(rule, rows).actions(rule)
    costs = rule.expected_costs(rows) if rule.has_probabilities else None
    return np.broadcast_to(allocated(rows), len(rows.number)), costs
