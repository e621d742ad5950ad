"""A policy as new columns on a DuckDB relation or a Spark frame, in the SQL that is exported."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from countcost.core.types import Column
from countcost.engines.engine_table import EngineTable
from countcost.engines.export.dialects import DIALECTS
from countcost.engines.export.program import Program
from countcost.engines.export.sql import SqlWriter
from countcost.engines.projecting import Projection
from countcost.engines.tracing import Expr


def projected(
    table: EngineTable,
    program: Program,
    action: str,
    if_missing: str | None,
    figures: Mapping[str, Column],
) -> Any:
    """The engine's frame with the column `action`, and `figures` for the rows that are sound."""
    frame = table.projection()
    writer = _Columns(table, frame, program, figures)
    for stage in writer.stages():
        frame.add(["\n".join(writer.step(expr)) for expr in stage])
    results = {action: f"CASE {' '.join(writer.choice(if_missing))} END"}
    unsound = " ".join(writer.refusals(None))
    for name, value in figures.items():
        results[name] = (
            f"CASE {unsound} ELSE {writer.dialect.cast(writer.text(value), 'double')} END"
        )
    return frame.finished(results)


class _Columns(SqlWriter):
    def __init__(
        self, table: EngineTable, frame: Projection, program: Program, figures: Mapping[str, Column]
    ) -> None:
        dialect = replace(DIALECTS[frame.dialect], prefix=frame.stem)
        super().__init__(program, dialect, list(figures.values()))
        self._table, self._frame = table, frame

    def column(self, expr: Expr) -> str:
        at, entry = self._table.place(expr.arguments[0].name)
        if entry is not None:
            return self._frame.entry(at, entry)
        return self._frame.column(at) if expr.operation == "number" else self._frame.text(at)
