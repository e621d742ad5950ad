"""An engine for some of another's rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.types import Column
from countcost.engines.memory import Memory, take
from countcost.problem.engine import Engine, Query, Totals, total_of
from countcost.problem.rows import Rows


def subset(engine: Engine, keeps: Callable[[Rows], Column]) -> Engine:
    """The rows for which `keeps` holds, with their own numbers and folds. There must be some."""
    if (rows := engine.arrays) is not None:
        kept = np.flatnonzero(np.broadcast_to(keeps(rows), engine.size))
        return Memory(take(rows, kept), len(kept))
    counted = total_of(engine, lambda rows: rows.ops.where(keeps(rows), 1.0, 0.0))
    return _Filtered(engine, keeps, int(counted))


@dataclass(frozen=True)
class _Filtered:
    """The other rows are totalled in groups of their own, which are then left out."""

    engine: Engine
    keeps: Callable[[Rows], Column]
    size: int

    @property
    def arrays(self) -> None:
        return None

    def totals(self, ask: Callable[[Rows], Query]) -> Totals:
        def with_key(rows: Rows) -> Query:
            query, keeps = ask(rows), self.keeps(rows)
            # A query for some rows may give each its own group, which the others must not get.
            wanted = query.wanted is True or query.wanted & keeps
            return replace(query, keys=[rows.ops.where(keeps, 1, 0), *query.keys], wanted=wanted)

        found = self.engine.totals(with_key)
        kept = found.keys[0] == 1
        parts = (found.keys[1:], found.sums, found.lows, found.highs)
        return Totals(*([column[kept] for column in part] for part in parts))
