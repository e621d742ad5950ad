"""The flagging action, where the cases' classes are not there to settle it."""

from typing import NamedTuple

import numpy as np

from countcost.core.costs import Costs, flagging_action
from countcost.core.types import Floats
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows


class Unsplit(NamedTuple):
    """Costs over all the cases, whatever their classes.

    `is_settled` says that the cases would give the same `flagging` action under any classes.
    """

    means: Floats
    flagging: int | None
    is_settled: bool


def without_classes(engine: Engine, costs: Costs, positive: int | None) -> Unsplit:
    """The mean cost of each class and action over every row, and the flagging action."""

    def ask(rows: Rows) -> Query:
        gaps = [row[0] - row[1] for row in rows.costs]
        return Query(sums=[cost for row in rows.costs for cost in row], lows=gaps, highs=gaps)

    found = engine.totals(ask)
    means = np.reshape(found.sums, (len(costs.classes), -1)) / engine.size
    flagging = flagging_action(costs, positive, means)
    if flagging is None:
        return Unsplit(means, None, True)
    # A class's own mean lies between the least and the greatest of the rows, and almost never
    # at either end.
    middle = means[:, 0] - means[:, 1]
    low, high = (np.ravel(end) * (1 - 1e-9) + middle * 1e-9 for end in (found.lows, found.highs))
    extremes = ([[low[0], 0], [high[1], 0]], [[high[0], 0], [low[1], 0]])
    choices = {flagging_action(costs, positive, np.array(extreme)) for extreme in extremes}
    return Unsplit(means, flagging, choices == {flagging})
