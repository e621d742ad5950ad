"""Bounds as rows for data frames. Columns bear the names of the JSON keys."""

from collections.abc import Iterator
from typing import Any, cast

import polars as pl

from countcost.evaluation.bounds.findings import BoundedSegment, BoundedSwap
from countcost.evaluation.findings import Findings, Interval
from countcost.report import bounds_text

Row = dict[str, Any]


def tables(found: Findings) -> dict[str, list[Row]]:
    """The rows of each table, by name. One with no rows does not apply."""
    comparisons = [
        {"against": one.against, "kind": one.kind}
        | _ends("bounds", one.bounds)
        | _ends("interval", one.interval)
        for one in bounds_text.comparisons(found)
    ]
    swaps = [
        {"was": one.was, "now": one.now, "cases": one.cases, **_ends("bounds", one.bounds)}
        for one in cast("tuple[BoundedSwap, ...]", found.swaps or ())
    ]
    segments = [
        {"model": name, "column": one.column, "segment": one.segment, "cases": one.cases}
        | _ends("bounds", one.bounds)
        | _ends("saving_bounds", one.saving_bounds)
        for name, model in bounds_text.models(found).items()
        for one in cast("tuple[BoundedSegment, ...]", model.segments or ())
    ]
    costs = list(_bounds(found))
    return {"costs": costs, "comparisons": comparisons, "swaps": swaps, "segments": segments}


def frame(rows: list[Row]) -> pl.DataFrame:
    """One table. A column that is empty throughout is of numbers."""
    found = pl.DataFrame(rows, infer_schema_length=None)
    return found.cast({pl.Null: pl.Float64})


def _bounds(found: Findings) -> Iterator[Row]:
    for name, model in bounds_text.models(found).items():
        own = {"model": name, "threshold": model.threshold, **_ends("bounds", model.bounds)}
        yield own | _ends("interval", model.expected.interval)
    for name, bounds in bounds_text.rivals(found).items():
        yield {"model": name, **_ends("bounds", bounds)}


def _ends(name: str, ends: Interval | None) -> Row:
    low, high = ends or (None, None)
    return {f"{name}_low": low, f"{name}_high": high}
