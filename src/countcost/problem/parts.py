"""Some of a problem's rows, as the problem that a file of those rows alone would be."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from countcost.core.types import Column, Ints
from countcost.problem.checks import check_rows
from countcost.problem.engine import Engine, Query
from countcost.problem.incumbent import INCUMBENT_PERIODS
from countcost.problem.missing_outcomes import Viewed
from countcost.problem.problem import Problem, totalled
from countcost.problem.rows import Rows

Keeps: TypeAlias = Callable[[Rows], Column]
# The roles whose codes are counted, so that none of them may be left without a row.
_COUNTED = ("per", "group", "by", INCUMBENT_PERIODS)


@dataclass(frozen=True)
class Parts:
    """`subset` gives the engine for some of another's rows."""

    whole: Problem
    subset: Callable[[Engine, Keeps], Engine]

    def of(self, keeps: Keeps) -> Problem:
        """The problem on the rows for which `keeps` holds. There must be some."""
        whole, schema = self.whole, self.whole.schema
        engine = self.subset(whole.engine, keeps)
        present = _present(engine, len(schema.codes.get("by", ())))
        if "by" in present:
            pairs = zip(schema.codes["by"], present["by"], strict=True)
            named = (replace(c, names=tuple(c.names[j] for j in own)) for c, own in pairs)
            schema = replace(schema, codes={**schema.codes, "by": tuple(named)})
        engine = Viewed(engine, _renumbering(present)) if present else engine
        ranges = check_rows(engine, schema, whole.where)
        # A score that is no probability in the whole file is none in a part of it.
        for column, ends in whole.ranges.items():
            if _are_probabilities(ranges[column]) and not _are_probabilities(ends):
                ranges[column] = ends
        return totalled(schema, engine, whole.where, ranges)


def _are_probabilities(ends: tuple[float, float]) -> bool:
    return ends[0] >= 0 and ends[1] <= 1


def _present(engine: Engine, segmentings: int) -> dict[str, list[Ints]]:
    """The codes that occur in each counted column. Outside memory there are only segments."""
    if (rows := engine.arrays) is not None:
        return {
            key: list(map(np.unique, rows.roles[key])) for key in _COUNTED if rows.roles.get(key)
        }

    def segments(place: int) -> Ints:
        return engine.totals(lambda rows: Query([rows.roles["by"][place]], [1.0])).keys[0]  # type: ignore[no-any-return]

    return {"by": list(map(segments, range(segmentings)))} if segmentings else {}


def _renumbering(present: dict[str, list[Ints]]) -> Callable[[Rows], Rows]:
    """Number the codes that occur from 0, in their order."""

    def renumbered(rows: Rows, codes: Column, own: Ints) -> Column:
        if own[-1] == len(own) - 1:
            return codes
        if isinstance(codes, np.ndarray):
            return np.searchsorted(own, codes)
        places = np.searchsorted(own, np.arange(own[-1] + 1)).tolist()
        return rows.ops.pick(rows.ops.where(codes > own[-1], 0, codes), places)

    def view(rows: Rows) -> Rows:
        roles = {
            key: tuple(renumbered(rows, *pair) for pair in zip(rows.roles[key], each, strict=True))
            for key, each in present.items()
        }
        return replace(rows, roles={**rows.roles, **roles})

    return view
