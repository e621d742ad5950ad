"""A table's decisions, as columns to set beside its own."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from countcost.core.errors import InputError, Notice, listing, quote
from countcost.core.ops import NUMPY
from countcost.core.types import Bools, Column
from countcost.core.wording import cases
from countcost.engines.choosing import LocalTable
from countcost.engines.engine_table import EngineTable
from countcost.engines.gaps import CompleteRows, NoCompleteRows
from countcost.evaluation.settings import no_details
from countcost.evaluation.unlabelled import Unlabelled, decide_rows, prepare
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule
from countcost.policy.streamed_queue import allocate_batches
from countcost.problem.options import Options
from countcost.problem.rows import Rows
from countcost.tables.cells.arrays import library
from countcost.tables.cells.columns import MissingValue
from countcost.tables.table import Table


@dataclass(frozen=True)
class Decisions:
    """Checked cases, ready to be decided.

    The rows that are `lacking` an input get `if_missing`. `cases` is None if that is all of them.
    """

    table: Table
    rule: DecisionRule
    cases: Unlabelled | None
    details: bool
    prefix: str
    if_missing: str | None = None
    lacking: Bools | None = None

    @property
    def warnings(self) -> tuple[Notice, ...]:
        found = list(self.cases.warnings if self.cases else ())
        if self.lacking is not None and self.lacking.any():
            message = (
                f"{self.lacking.sum():,} of {cases(len(self.lacking))} lacked a value or had an "
                f"unknown label, and so got {quote(self.if_missing)}."
            )
            found.append(Notice("missing_inputs", message))
        return (*found, *(no_details(self.rule) if self.details else ()))

    @property
    def names(self) -> list[str]:
        """The new columns."""
        return new_columns(self.rule, self.details, self.prefix)

    def columns(
        self, rows: Rows, allocated: Callable[[Rows], Column] | None = None
    ) -> pl.DataFrame:
        """The new columns for some rows."""
        actions, costs = decide_rows(self.rule, rows, allocated)
        values: list[Any] = [pl.Series(self.rule.costs.actions).gather(np.asarray(actions))]
        if costs is not None:
            values += [NUMPY.pick(actions, costs), *(costs if self.details else ())]
        return pl.DataFrame(dict(zip(self.names, values, strict=True)))

    def _whole(self) -> pl.DataFrame | None:
        """The new columns for every row, unless the rows are streamed."""
        if self.cases is None:
            made = pl.DataFrame(
                schema=dict.fromkeys(self.names, pl.Float64) | {self.names[0]: pl.String}
            )
        elif (rows := self.cases.engine.arrays) is None:
            return None
        else:
            made = self.columns(rows)
        if self.lacking is None:
            return made
        filler = pl.DataFrame({self.names[0]: [self.if_missing]})
        places = np.where(self.lacking, made.height, np.cumsum(~self.lacking) - 1)
        return pl.concat([made, filler], how="diagonal")[places]

    def frames(self) -> Iterator[pl.DataFrame]:
        """The table with the new columns, batch by batch."""
        if (whole := self._whole()) is not None:
            yield self.table.frame().hstack(whole)
            return
        from countcost.engines.streamed_cases import cases_of

        assert self.cases is not None
        streamed = cases_of(self.cases.engine)
        allocated = allocate_batches(
            self.rule, streamed.periods, lambda: (rows for _, rows in streamed.batches())
        )
        for cells, rows in streamed.batches(whole=True):
            yield cells.hstack(self.columns(rows, allocated))

    def added_to(self, data: Any) -> Any:
        """The new columns on the caller's own pandas or Arrow table, or else on a Polars frame."""
        origin = library(data)
        if origin not in ("pandas", "pyarrow") or (whole := self._whole()) is None:
            return pl.concat(self.frames())
        for column in whole:
            if origin == "pandas":
                data = data.assign(**{column.name: column.to_numpy()})
            else:
                data = data.append_column(column.name, column.to_arrow())
        return data


def decisions(
    table: Table,
    options: Options,
    details: bool,
    prefix: str,
    stored: PolicyFile | None = None,
    if_missing: str | None = None,
) -> Decisions:
    """Read and check a table's cases. Only a `stored` policy has an action `if_missing`."""
    if stored is None or if_missing is None:
        whole = _all_rows(table, options, stored)
        made = Decisions(table, whole.rule, whole, details, prefix)
    else:
        source, complete = CompleteRows(table), None
        with suppress(NoCompleteRows):
            complete = prepare(source, options, stored)
        made = Decisions(
            table, stored.rule, complete, details, prefix, if_missing, source.gaps.rows
        )
    refuse_taken(table, made.names)
    return made


def new_columns(rule: DecisionRule, details: bool, prefix: str) -> list[str]:
    """The names of the columns that a rule adds to a table."""
    if not isinstance(prefix, str):
        raise InputError(f"The prefix is {quote(prefix)}. Give text, such as 'new_'.")
    names = ["action"]
    if rule.has_probabilities:
        each = rule.costs.actions if details else ()
        names += ["expected_cost", *(f"expected_cost_{action}" for action in each)]
    return [prefix + name for name in names]


def refuse_taken(table: Table | EngineTable, names: Sequence[str]) -> None:
    if taken := [name for name in names if table.has(name)]:
        raise InputError(
            f"There is already a column {listing(taken)} in {table.name}. Give the new columns a "
            "prefix, as with --prefix new_ (prefix= in Python)."
        )


def _all_rows(table: Table, options: Options, stored: PolicyFile | None) -> Unlabelled:
    try:
        return prepare(LocalTable(table, copied=True), options, stored)
    except MissingValue as error:
        # The readers suggest dropping incomplete rows, but here every row comes back.
        remedy = (
            "Fill it in or, with a saved policy, give such rows an action with --if-missing "
            "(if_missing= in Python)."
        )
        raise MissingValue(error.fault, remedy) from None
