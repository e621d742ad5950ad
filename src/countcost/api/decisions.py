"""A table's decisions, as columns to set beside its own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from countcost.core.errors import InputError, Notice, listing
from countcost.core.ops import NUMPY
from countcost.core.types import Column
from countcost.engines.choosing import LocalTable
from countcost.evaluation.settings import no_details
from countcost.evaluation.unlabelled import Unlabelled, decide_rows, prepare
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule
from countcost.policy.streamed_queue import allocate_batches
from countcost.problem.options import Options
from countcost.problem.rows import Rows
from countcost.tables.cells.arrays import library
from countcost.tables.table import Table


@dataclass(frozen=True)
class Decisions:
    """Checked cases, ready to be decided."""

    table: Table
    cases: Unlabelled
    details: bool
    prefix: str

    @property
    def rule(self) -> DecisionRule:
        return self.cases.rule

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return (*self.cases.warnings, *(no_details(self.rule) if self.details else ()))

    @property
    def names(self) -> list[str]:
        """The new columns."""
        names = ["action"]
        if self.rule.has_probabilities:
            each = self.rule.costs.actions if self.details else ()
            names += ["expected_cost", *(f"expected_cost_{action}" for action in each)]
        return [self.prefix + name for name in names]

    def columns(
        self, rows: Rows, allocated: Callable[[Rows], Column] | None = None
    ) -> pl.DataFrame:
        """The new columns for some rows."""
        actions, costs = decide_rows(self.rule, rows, allocated)
        values: list[Any] = [pl.Series(self.rule.costs.actions).gather(np.asarray(actions))]
        if costs is not None:
            values += [NUMPY.pick(actions, costs), *(costs if self.details else ())]
        return pl.DataFrame(dict(zip(self.names, values, strict=True)))

    def frames(self) -> Iterator[pl.DataFrame]:
        """The table with the new columns, batch by batch."""
        if (rows := self.cases.engine.arrays) is not None:
            yield self.table.frame().hstack(self.columns(rows))
            return
        from countcost.engines.streamed_cases import cases_of

        cases = cases_of(self.cases.engine)
        allocated = allocate_batches(
            self.rule, cases.periods, lambda: (rows for _, rows in cases.batches())
        )
        for cells, rows in cases.batches(whole=True):
            yield cells.hstack(self.columns(rows, allocated))

    def added_to(self, data: Any) -> Any:
        """The new columns on the caller's own pandas or Arrow table, or else on a Polars frame."""
        origin, rows = library(data), self.cases.engine.arrays
        if origin not in ("pandas", "pyarrow") or rows is None:
            return pl.concat(self.frames())
        for column in self.columns(rows):
            if origin == "pandas":
                data = data.assign(**{column.name: column.to_numpy()})
            else:
                data = data.append_column(column.name, column.to_arrow())
        return data


def decisions(
    table: Table, options: Options, details: bool, prefix: str, stored: PolicyFile | None = None
) -> Decisions:
    """Read and check a table's cases."""
    cases = prepare(LocalTable(table, copied=True), options, stored)
    made = Decisions(table, cases, details, prefix)
    if taken := [name for name in made.names if table.has(name)]:
        raise InputError(
            f"There is already a column {listing(taken)} in {table.name}. Give the new columns a "
            "prefix, as with --prefix new_ (prefix= in Python)."
        )
    return made
