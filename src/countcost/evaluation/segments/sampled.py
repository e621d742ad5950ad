"""Segments in which some labelled cases stand for unlabelled ones, by their propensity."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from countcost.core.sums import divided
from countcost.core.types import Bools, Column, Floats
from countcost.policy.allocation import RowWise
from countcost.problem.engine import Query
from countcost.problem.missing_outcomes import SAMPLED, Viewed
from countcost.problem.problem import Problem
from countcost.problem.rows import Rows


class Within(NamedTuple):
    """A problem whose sampled cases stand only for those of their own segment.

    A segment is `blind` if it has sampled cases and none was seen. Its rows then weigh nothing, as
    the others would give a figure that leaves those out. `units` is what a sampled case that is
    seen weighs in each segment, as a share of the whole.
    """

    problem: Problem
    blind: Bools
    units: Floats


def within(problem: Problem, segment_of: RowWise, segments: int) -> Within:
    """Scale each segment's inverse-propensity weights to its own number of sampled cases."""
    missing = problem.missing
    if missing is None:
        return Within(problem, np.zeros(segments, dtype=bool), np.zeros(segments))

    def sums(rows: Rows) -> Iterator[Column]:
        count = rows.ops.keep(rows.ops.where(missing.stratum(rows) == SAMPLED, rows.count, 0.0))
        seen = rows.ops.keep(count * rows.weight)
        yield from (count * rows.given_weight, seen, seen * rows.weight)

    found = problem.engine.totals(lambda rows: Query([segment_of(rows)], sums(rows)))
    sizes, seen, squares = found.by_code(segments)
    blind, scale = (sizes > 0) & (seen == 0), np.nan_to_num(divided(sizes, seen))

    def view(rows: Rows) -> Rows:
        ops, segment = rows.ops, segment_of(rows)
        sampled, certain = (ops.pick(segment, each.tolist()) for each in (scale, 1.0 - blind))
        weight = rows.weight * ops.where(missing.stratum(rows) == SAMPLED, sampled, certain)
        return replace(rows, roles={**rows.roles, "weight": (weight,)})

    units = np.nan_to_num(divided(squares, seen)) * scale / problem.total_weight
    return Within(replace(problem, engine=Viewed(problem.engine, view)), blind, units)
