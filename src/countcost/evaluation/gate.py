"""The gate: is the best policy shown to cost at most a margin more than its rival?

It is a test of non-inferiority. The rival's cost is an estimate too, so the margin is not turned
into a fixed sum: the contrast is `old + margin * |old| - new`, case by case.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from countcost.core.types import Column
from countcost.evaluation.policy_costs import PolicyCosts
from countcost.problem.rows import Rows


@dataclass(frozen=True, eq=False)
class _Scaled(PolicyCosts):
    """An assignment whose every cost is multiplied by `factor`."""

    factor: float

    def loss(self, rows: Rows) -> Column:
        return rows.ops.keep(super().loss(rows) * self.factor)


def allowed(rival: PolicyCosts, margin: float) -> PolicyCosts:
    """The rival's costs, made worse by the margin."""
    return scaled(rival, worsening(margin, rival.total_cost))


def worsening(margin: float, cost: float) -> float:
    """The factor that makes a cost worse by a margin. A profit, being below zero, shrinks."""
    return 1 + margin * float(np.sign(cost))


def scaled(rival: PolicyCosts, factor: float) -> PolicyCosts:
    """The same assignment with every cost multiplied by a factor."""
    # With a random part, even one that never happens, influences are found from `loss`, and not
    # from the table of costs, which knows nothing of the factor.
    instead = rival.assignment.instead or {0: lambda _: 0.0}
    parts: dict[str, Any] = {one.name: getattr(rival, one.name) for one in fields(rival)}
    parts |= {
        "assignment": replace(rival.assignment, instead=instead),
        "cost": rival.cost * factor,
        "shadow_cost": rival.shadow_cost * factor,
    }
    return _Scaled(**parts, factor=factor)
