"""Bounds as rows for data frames. Columns bear the names of the JSON keys."""

from collections.abc import Iterator
from typing import Any, cast

from countcost.evaluation.bounds.findings import BoundedSegment, BoundedSwap
from countcost.evaluation.findings import Findings
from countcost.report import bounds_text
from countcost.report.as_frames import ends_of

Row = dict[str, Any]


def tables(found: Findings) -> dict[str, list[Row]]:
    """The rows of each table, by name. One with no rows does not apply."""
    comparisons = [
        {"against": one.against, "kind": one.kind}
        | ends_of(one.bounds, "bounds_")
        | ends_of(one.interval)
        for one in bounds_text.comparisons(found)
    ]
    swaps = [
        {"was": one.was, "now": one.now, "cases": one.cases, **ends_of(one.bounds, "bounds_")}
        for one in cast("tuple[BoundedSwap, ...]", found.swaps or ())
    ]
    segments = [
        {"model": name, "column": one.column, "segment": one.segment, "cases": one.cases}
        | ends_of(one.bounds, "bounds_")
        | ends_of(one.saving_bounds, "saving_bounds_")
        for name, model in bounds_text.models(found).items()
        for one in cast("tuple[BoundedSegment, ...]", model.segments or ())
    ]
    costs = list(_bounds(found))
    return {"costs": costs, "comparisons": comparisons, "swaps": swaps, "segments": segments}


def _bounds(found: Findings) -> Iterator[Row]:
    for name, model in bounds_text.models(found).items():
        own = {"model": name, "threshold": model.threshold, **ends_of(model.bounds, "bounds_")}
        yield own | ends_of(model.expected.interval, "expected_")
    for name, bounds in bounds_text.rivals(found).items():
        yield {"model": name, **ends_of(bounds, "bounds_")}
