"""What the forced actions come to on a problem's rows."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from countcost.core.types import Column
from countcost.policy.allocation import Forcing
from countcost.policy.forced import first_match
from countcost.policy.least_cost import cheapest
from countcost.problem.engine import Engine, Query
from countcost.problem.rows import Rows
from countcost.problem.schema import Schema


def forcing_of(
    engine: Engine, schema: Schema, weight: Callable[[Rows], Column] | None = None
) -> Forcing:
    """Count the cases that each rule takes. Given their `weight` in deployment, charge them too."""
    rules, actions = schema.forced, schema.costs.actions
    if not rules:
        return Forcing(rules, actions)

    def sums(rows: Rows) -> Iterator[Column]:
        yield rows.count
        if weight is not None:
            least = cheapest(rows.own_costs, range(len(actions)), rows.ops)[1]
            each = rows.ops.keep(weight(rows))
            yield from (each * cost for cost in (*rows.own_costs, least))

    found = engine.totals(lambda rows: Query([first_match(rules, rows)], sums(rows)))
    cases, *costs = (totals[:-1] for totals in found.by_code(len(rules) + 1))
    counted = Forcing(rules, actions, tuple(int(n) if n % 1 == 0 else n for n in cases.tolist()))
    if weight is None:
        return counted
    charged = math.fsum(costs[actions.index(rule.action)][j] for j, rule in enumerate(rules))
    *on_constants, on_perfect = (charged - math.fsum(cost) for cost in costs)
    return counted._replace(on_constants=np.array(on_constants), on_perfect=on_perfect)
