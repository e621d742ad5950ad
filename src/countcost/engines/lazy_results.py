"""A traced policy's results, as new columns on the engine's own lazy frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import numpy as np

from countcost.core.errors import InputError, quote
from countcost.core.types import Column
from countcost.engines.engine_table import EngineTable
from countcost.engines.export import arrays
from countcost.engines.export.program import Program
from countcost.engines.projecting import NUMERIC
from countcost.tables.cells.columns import Columns
from countcost.tables.table import open_table


def with_results(
    table: EngineTable,
    program: Program,
    action: str,
    if_missing: str | None,
    figures: Mapping[str, Column],
) -> Any:
    """The frame with the column `action`, and then the `figures`. Nothing is run.

    A row that lacks an input gets `if_missing`, and one with an impossible value a null. The
    figures of both are null.
    """
    for expr in program.inputs:
        at, entry = table.place(expr.arguments[0].name)
        if expr.operation == "number" and entry is None and table.holds[at] not in NUMERIC:
            raise InputError(
                f"This cannot be decided on {table.engine}, as the column "
                f"{quote(table.columns[at])} is not of a numeric type. Cast it to numbers."
            )
    if table.engine != "Dask":
        from countcost.engines.export.projections import projected

        return projected(table, program, action, if_missing, figures)
    places = {(name := e.arguments[0].name): table.place(name) for e in program.inputs}
    decide = _Partitions(program, places, action, if_missing, figures)
    return table.native.map_partitions(decide, meta=decide(table.native._meta))


@dataclass(frozen=True)
class _Partitions:
    """Decides one pandas partition of a Dask frame."""

    program: Program
    places: Mapping[str, tuple[int, int | None]]
    action: str
    if_missing: str | None
    figures: Mapping[str, Column]
    token: str = field(default_factory=lambda: uuid4().hex)

    def __dask_tokenize__(self) -> str:
        """Dask would name it by walking the program as a tree, which takes exponential time."""
        return self.token

    def __call__(self, piece: Any) -> Any:
        import pandas as pd

        actions: Any = []
        figures: Sequence[Any] = [np.zeros(0)] * len(self.figures)
        if len(piece):
            wanted = list(self.figures.values())
            actions, figures = arrays.run(self.program, self._read(piece), self.if_missing, wanted)
        made = dict(zip(self.figures, figures, strict=True))
        return piece.assign(**{self.action: pd.array(actions, dtype="string")}, **made)

    def _read(self, piece: Any) -> Columns:
        """The inputs with their gaps, as the in-memory reader finds them."""
        labels, numbers = {}, {}
        for expr in self.program.inputs:
            at, entry = self.places[name := expr.arguments[0].name]
            cells, column = piece.iloc[:, [at]], str(piece.columns[at]).strip() or "unnamed_1"
            own = column if entry is None else f"{column}[{entry}]"
            if expr.operation != "number":
                labels[name] = open_table(cells).gather([own], []).columns.labels[own]
            elif cells.isna().all(axis=None):
                numbers[name] = np.full(len(piece), np.nan)
            else:
                numbers[name] = open_table(cells).gather([], [own]).columns.numbers[own]
        return Columns(len(piece), labels, numbers)
