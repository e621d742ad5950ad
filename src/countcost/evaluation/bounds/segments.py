"""Each segment's shares of the actions, and the least and the most that it can cost."""

from collections.abc import Iterator, Mapping

from countcost.core.types import Column
from countcost.evaluation.bounds.extremes import Difference, bounded
from countcost.evaluation.bounds.findings import BoundedSegment, only, settled
from countcost.evaluation.cross_fitting import Fitted
from countcost.evaluation.findings import Segment
from countcost.evaluation.segments.cells import count_cells
from countcost.evaluation.segments.sampled import within
from countcost.evaluation.segments.shares import shares_of
from countcost.evaluation.segments.tables import SegmentTable, intervals_at
from countcost.policy.allocation import Assignment
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows


def tables(
    problem: Problem, place: int, fits: Mapping[str, Fitted], baseline: Assignment, sure: bool
) -> Iterator[SegmentTable]:
    """Each model in the segments of one column. Only the shares are compared."""
    coded = problem.schema.codes["by"][place]
    size = len(coded.names)

    def segment_of(rows: Rows) -> Column:
        return rows.roles["by"][place]

    estimated, blind, _ = within(problem, segment_of, size)
    for own in (one.in_sample for one in fits.values()):
        cells = count_cells(problem, own, segment_of, size, 0.0, every_row=True)
        shares, cases = shares_of(cells, coded, sure), cells.by_segment(cells.cases)
        wanted = [Difference(own), Difference(baseline, own)]
        cost, saving = bounded(estimated, wanted, segment_of, size).values()
        segments: list[Segment] = []
        for j, name in enumerate(coded.names):
            bounds, saved = (None if blind[j] else one.bounds(j) for one in (cost, saving))
            segments.append(
                only(
                    BoundedSegment,
                    segment=name,
                    cases=float(cases[j]),
                    total_cost=settled(bounds),
                    saving=settled(saved),
                    column=coded.column,
                    action_shares=shares.values[j],
                    share_intervals=intervals_at(shares.limits, j),
                    metrics={},
                    bounds=bounds,
                    saving_bounds=saved,
                )
            )
        yield SegmentTable(coded.column, segments, shares.ratios, shares.tested)
