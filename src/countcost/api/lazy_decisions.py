"""Decisions on a DuckDB relation, or a Spark or Dask frame, which come back as one."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, cast

import narwhals.stable.v2 as nw
import numpy as np

from countcost.api import shipping
from countcost.api.decisions import new_columns, refuse_taken
from countcost.core.costs import constant_matrix, flagging_action, is_constant, listed_classes
from countcost.core.errors import InputError, Notice
from countcost.core.labels import Names, listed_names, settle_classes
from countcost.core.types import Floats
from countcost.engines.engine_table import EngineTable
from countcost.engines.export.program import Program, trace
from countcost.engines.lazy_results import with_results
from countcost.evaluation.settings import no_details
from countcost.policy import fitting
from countcost.policy.policy_file import PolicyFile
from countcost.problem.cost_checks import check_costs
from countcost.problem.given_costs import CostsLike, load_costs
from countcost.problem.keywords import classes_of, models_of
from countcost.problem.options import Options
from countcost.problem.schema import Loaded, read_schema


def by_policy(
    frame: Any, stored: PolicyFile, details: bool, prefix: str, sheet: object, if_missing: object
) -> Any:
    """The frame with the columns that a saved policy gives a table in memory."""
    table = EngineTable(frame)
    if sheet is not None:
        raise InputError(f"Only a workbook has sheets, and this is {table.name}. Omit sheet=.")
    program = shipping.row_wise(stored if stored.columns else _knowing(stored, table))
    action, *names = new_columns(stored.rule, details, prefix)
    refuse_taken(table, [action, *names])
    figures = {}
    if costs := list(program.expected_costs):
        figures = dict(
            zip(names, [program.graph.pick(program.action, costs), *costs], strict=False)
        )
    _warn(no_details(stored.rule) if details else ())
    instead = shipping.missing_action(stored.rule, if_missing)
    return with_results(table, program, action, instead, figures)


def by_costs(
    frame: Any,
    given: CostsLike,
    classes: Iterable[object] | None,
    data: Any,
    keywords: dict[str, Any],
) -> Any:
    """The frame with the action of least expected cost, from a column named for each class."""
    table = _Header(frame)
    if data is not None and data is not frame:
        raise InputError(
            f"The rows of {table.name} have no order to match those of data= by. Join the two "
            "there, and leave out data=."
        )
    if keywords["capacity"]:
        raise InputError(
            f"This cannot be decided on {table.engine}, as capacity= puts every case in line. "
            "Leave that out, or decide with a policy whose capacity is a price: policy.freeze()."
        )
    listed = None if classes is None else listed_names(classes, "classes")
    costs = load_costs(given, classes_of(listed))
    if listed is None and not listed_classes(costs):
        raise InputError(
            f"Say which columns of {table.name} hold the probabilities, each named for its class, "
            "as in classes=['ill', 'well']."
        )
    if table.has("action"):
        raise InputError(f"There is already a column 'action' in {table.name}. Rename it.")
    names = listed and settle_classes([], listed, keywords["positive"], keep_order=False)[0]
    options = Options(
        models=models_of(proba="{}"), costs=costs, classes=names, rule="bayes", folds=False
    )
    schema, _ = read_schema(table, replace(options, **keywords))
    (model,), costs = schema.models, schema.costs

    def program(flagging: int | None) -> Program:
        stored = PolicyFile(fitting.trusting(schema.context(model, flagging)))
        return trace(_knowing(stored, table), schema.proba_columns[model.name])

    positive = schema.positive_place
    is_two_way = positive is not None and len(costs.classes) == len(costs.actions) == 2
    flagging = Names(costs.actions).find(schema.positive) if is_two_way else None
    # Which action wins a tie depends on the mean costs, unless one is named for the class.
    if is_constant(costs) or (is_two_way and flagging is None):
        means = constant_matrix(costs) if is_constant(costs) else _means(table, program(None))
        if not np.isnan(means).any():
            flagging = flagging_action(costs, positive, means)
            _warn(check_costs(costs, means))
    return with_results(table, program(flagging), "action", None, {})


def _knowing(stored: PolicyFile, table: EngineTable) -> PolicyFile:
    """A policy that lists no columns, with the table's own to read its formulas by."""
    return replace(stored, learned_on={"columns": table.columns})


def _means(table: EngineTable, program: Program) -> Floats:
    """The mean of each of four costs over the rows that are sound, in one pass."""
    stem = "_" * max(map(len, table.columns))
    cells = {f"{stem}{k}": cost for k, cost in enumerate(c for row in program.costs for c in row)}
    frame = nw.from_native(with_results(table, program, "action", None, cells))
    return np.array(frame.select(nw.col(*cells).mean()).collect().row(0), float).reshape(2, 2)


def _warn(notices: Iterable[Notice]) -> None:
    for notice in notices:
        warnings.warn(notice.message, stacklevel=4)


class _Header(EngineTable):
    """A source of no rows, from which a schema learns only the columns."""

    notices: Sequence[Notice] = ()

    def load(self, labels: Sequence[str], numbers: Sequence[str], options: Options) -> Loaded:
        # A schema asks only for spellings and notices.
        return cast(Loaded, self)

    def spellings(self, column: str) -> list[str]:
        return []
