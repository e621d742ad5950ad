"""Every model's segments, for each column of --by."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.findings import Segment, SegmentDifference, ShareRatio
from countcost.evaluation.intervals import TAIL, critical_value
from countcost.policy.allocation import Assignment
from countcost.problem.problem import Problem

if TYPE_CHECKING:
    from countcost.evaluation.segments.tables import SegmentTable


class Segmented(NamedTuple):
    """One model's findings by segment, under the names of `ModelResult`'s fields."""

    segments: tuple[Segment, ...] | None = None
    share_ratios: tuple[ShareRatio, ...] | None = None
    segment_differences: tuple[SegmentDifference, ...] | None = None


def by_segment(
    problem: Problem,
    fits: Mapping[str, Fitted],
    baseline: Assignment,
    sure: bool,
    tables_of: Callable[..., Iterator["SegmentTable"]] | None = None,
) -> dict[str, Segmented]:
    """`sure` says that there are cases enough for intervals, and so for differences.

    `tables_of` gives other figures than the usual ones, for one column at a time.
    """
    columns = range(len(problem.schema.codes.get("by", ())))
    if not columns:
        return dict.fromkeys(fits, Segmented())
    from countcost.evaluation.segments.tables import tables_by_model

    tables_of = tables_of or tables_by_model
    by_column = [list(tables_of(problem, place, fits, baseline, sure)) for place in columns]
    # Bonferroni's correction, for every comparison in the report.
    tests = sum(int(f.compared.sum()) for each in by_column for t in each for f in t.compared)
    z = critical_value(TAIL / max(tests, 1))
    return {
        name: Segmented(
            tuple(segment for table in tables for segment in table.segments),
            tuple(ratio for table in tables for ratio in table.ratios),
            _differences(tables, z) if sure else None,
        )
        for name, *tables in zip(fits, *by_column, strict=True)
    }


def _differences(tables: Sequence["SegmentTable"], z: float) -> tuple[SegmentDifference, ...]:
    """Those beyond `z` standard errors, the clearest first."""
    found = [
        (table, figure, int(j))
        for table in tables
        for figure in table.compared
        for j in np.flatnonzero(figure.surprise > z)
    ]
    found.sort(key=lambda one: -round(one[1].surprise[one[2]], 6))
    return tuple(
        SegmentDifference(
            table.column,
            table.segments[j].segment,
            figure.name,
            float(figure.values[j]),
            float(figure.others[j]),
        )
        for table, figure, j in found
    )
