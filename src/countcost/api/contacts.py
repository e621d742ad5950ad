"""The cases within `lift`'s best depth, best first, with all their columns."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from countcost.core.errors import InputError
from countcost.engines import choosing
from countcost.engines.choosing import LocalTable
from countcost.evaluation.lift_findings import ModelLift
from countcost.policy.capacity import ROUNDING
from countcost.problem.options import Options
from countcost.problem.problem import Problem, resolve
from countcost.problem.rows import Rows
from countcost.problem.schema import CaseSource
from countcost.tables.table import Table, open_table


@dataclass(frozen=True)
class Contacts:
    """The ranked rows of a table, and the cases that they stand for.

    `tied` rows share the last score, and `tied_taken` of those are on the list.
    """

    frame: pl.DataFrame
    table: Table
    cases: float
    tied: int
    tied_taken: int


def contacts(source: CaseSource | None, options: Options, model: ModelLift) -> Contacts:
    """Read the cases again, whole. Among equal scores the earlier rows go first, as in `decide`."""
    if not isinstance(source, LocalTable):
        raise InputError(
            "The list of contacts gives back whole rows, so it needs a file or a local data frame, "
            "not a table on DuckDB, Dask or Spark, nor an unpickled result. Save the table as "
            "Parquet and run countcost lift --out, which streams it."
        )
    table, rule = source.table, model._rule
    problem = resolve(replace(source, copied=True), options)
    frames, scores, weights, size = [], [], [], 0.0
    for cells, rows in _batches(table, problem):
        score = rows.numbers[rule.model.columns[0]]
        weight = np.broadcast_to(problem.adjusted(rows), len(score))
        wanted = (score >= rule.cut) & (weight > 0)
        frames.append(cells.filter(pl.Series(wanted)))
        scores.append(score[wanted])
        weights.append(weight[wanted])
        size += frames[-1].estimated_size()
        # Sorting holds the rows twice.
        if problem.engine.arrays is None and 2 * size > choosing.MEMORY_BUDGET:
            raise InputError(
                f"The list of contacts in {table.name} is too large to rank in memory. Use "
                "--save-policy in place of --out, and then countcost decide, which streams."
            )
    score, weight = np.concatenate(scores), np.concatenate(weights)
    order = np.argsort(-score, kind="stable")
    used = np.cumsum(weight[order])
    wanted_weight, best = float(weight.sum()), model.best
    is_cut = best.threshold is None
    if not (np.isclose(wanted_weight, best.cases) or (is_cut and wanted_weight > best.cases)):
        raise InputError(f"The cases in {table.name} changed after they were ranked. Run it again.")
    if is_cut:
        order = order[used <= best.cases * ROUNDING]
    name = "rank"
    while table.has(name):
        name = f"contact_{name}"
    frame = pl.concat(frames, how="vertical_relaxed")[order]
    frame.insert_column(0, pl.Series(name, np.arange(1, len(order) + 1)))
    at_edge = score == rule.cut
    tied, taken = int(at_edge.sum()), int(at_edge[order].sum())
    return Contacts(frame, table, float(weight[order].sum()), tied, taken)


def _batches(table: Table, problem: Problem) -> Iterator[tuple[pl.DataFrame, Rows]]:
    """The rows that were counted, with their cells."""
    if (rows := problem.engine.arrays) is None:
        from countcost.engines.streamed_cases import cases_of

        yield from cases_of(problem.engine).batches(whole=True)
        return
    cells, schema = table.frame(), problem.schema
    if cells.height != problem.engine.size:
        assert schema.actual is not None
        label, numbers = schema.actual.column, list(filter(table.has, schema.numbers))
        used = {name: cells[table.find(name)] for name in [label, *numbers]}
        place = "place" + "_" * max(map(len, used))
        numbered = open_table(pl.DataFrame(used).with_row_index(place))
        kept = numbered.read([label], [*numbers, place], drop_missing=True).numbers[place]
        cells = cells[kept.astype(np.intp)]
    if cells.height != problem.engine.size:
        raise InputError(
            f"The rows that --drop-missing left out of {table.name} cannot be told from the "
            "others in the list of contacts. Remove the incomplete rows first."
        )
    yield cells, rows
