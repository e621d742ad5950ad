"""Each action's share in each segment. It needs no classes, so it counts every row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from countcost.core.sums import divided
from countcost.core.types import Floats
from countcost.evaluation.findings import ShareRatio
from countcost.evaluation.intervals import TAIL
from countcost.evaluation.segments.cells import Cells
from countcost.evaluation.segments.means import rate
from countcost.evaluation.segments.noise import Figure
from countcost.evaluation.segments.share_ratios import ratio_interval
from countcost.problem.schema import Coded

# Beyond this, shares have no intervals and are not compared.
_MOST_ACTIONS = 30


class Shares(NamedTuple):
    """`values` is by segment, and `limits` by action. `tested` are the figures to compare."""

    values: list[dict[str, float]]
    limits: dict[str, Floats]
    ratios: list[ShareRatio]
    tested: list[Figure]


def shares_of(cells: Cells, coded: Coded, sure: bool) -> Shares:
    """From the cells of every row. `sure` says that there are cases enough for intervals."""
    actions, flagging = cells.problem.schema.costs.actions, cells.problem.flagging
    given = cells.by_action(cells.moments[1, 0])
    shares = divided(given, given.sum(axis=1, keepdims=True))
    by_action = _figures(cells) if sure else {}
    ratios = [
        _ratio(coded.column, coded.names, action, column, by_action.get(action))
        for action, column in zip(actions, shares.T, strict=True)
        if np.count_nonzero(given.sum(axis=1)) > 1 and np.nanmax(column) > 0
    ]
    tested = list(by_action.values())
    if len(tested) == 2:
        # The one share is the rest of the other.
        tested = [tested[1 if flagging is None else flagging]]
    values = [dict(zip(actions, row, strict=True)) for row in shares.tolist()]
    return Shares(values, {a: one.limits(TAIL) for a, one in by_action.items()}, ratios, tested)


def _figures(cells: Cells) -> dict[str, Figure]:
    actions = cells.problem.schema.costs.actions
    if len(actions) > _MOST_ACTIONS:
        return {}
    action = np.indices(cells.problem.cost_sums.shape)[1]
    return {
        name: rate(cells, f"share({name})", action == a, action >= 0)
        for a, name in enumerate(actions)
    }


def _ratio(
    column: str, names: Sequence[str], action: str, shares: Floats, figure: Figure | None
) -> ShareRatio:
    # Of shares that differ only by rounding, every engine must name the same.
    rounded = np.round(shares / np.nanmax(shares), 12)
    lowest, highest = int(np.nanargmin(rounded)), len(names) - 1 - int(np.nanargmax(rounded[::-1]))
    ratio = min(float(shares[lowest] / shares[highest]), 1.0)
    interval = ratio_interval(figure) if figure else None
    return ShareRatio(column, action, ratio, interval, names[lowest], names[highest])
