"""What models are measured against: the baseline, the amounts alone, and perfection."""

import math
from dataclasses import dataclass

import numpy as np

from countcost.core.costs import is_constant
from countcost.core.types import Column, Floats
from countcost.evaluation.charges import Decider, settled, shared_evenly
from countcost.policy.capacity import served
from countcost.policy.plan import cheapest, expected_costs, gain_of, preference, ration_by_cost
from countcost.tables.problem import Problem
from countcost.tables.rows import Rows


@dataclass(frozen=True)
class Constant:
    """One action for every case. With `fills`, a capped one is handed out at random as well."""

    action: int
    decider: Decider
    fills: bool = False


def constant_costs(problem: Problem) -> Floats:
    """The total cost of giving every case each action."""
    return problem.factors @ problem.cost_sums


def baseline(problem: Problem) -> Constant:
    """The cheapest way to treat every case alike. Of two equal ways, flagging nobody wins."""
    totals, capped = constant_costs(problem), problem.capped
    order = sorted(range(len(totals)), key=lambda action: action == problem.flagging)
    if capped is None:
        return _constant(min(order, key=lambda action: totals[action]))
    rows, line = problem.engine.arrays, problem.queue
    assert rows is not None
    sizes = np.bincount(line.period, line.size)
    share = np.divide(line.room, sizes, out=np.ones_like(sizes), where=sizes > 0)[line.period]

    options = []
    for action in (a for a in order if a != capped):
        change = float(share * (rows.own_costs[capped] - rows.own_costs[action]) @ line.size)
        options.append((totals[action], _constant(action)))
        if change < 0 and (share == 1).all():
            options.append((totals[capped], _constant(capped)))
        elif change < 0:
            decider = Decider(_constant(action).decider.act, settled(share))
            options.append((totals[action] + change, Constant(action, decider, fills=True)))
    return min(options, key=lambda option: option[0])[1]


def _constant(action: int) -> Constant:
    return Constant(action, Decider(lambda _: action))


def no_model(problem: Problem) -> Decider | None:
    """With per-row costs: least expected cost when every case has the class shares as its odds."""
    if is_constant(problem.layout.costs):
        return None

    def costs(rows: Rows) -> list[Column]:
        return expected_costs(problem.shares.tolist(), rows.costs, rows.ops)

    if problem.capped is None:
        order = preference(len(problem.layout.costs.actions), problem.flagging)
        return Decider(lambda rows: cheapest(costs(rows), order, rows.ops)[0])
    assert problem.engine.arrays is not None
    each = costs(problem.engine.arrays)
    rationed = ration_by_cost(each, problem.capped, problem.queue)
    return shared_evenly(rationed, marginal_worth(problem, each, rationed.served.turned_away))


def marginal_worth(problem: Problem, costs: list[Column], turned_away: Column) -> float:
    """What the first case turned away would have saved, averaged over all the periods."""
    assert problem.capped is not None
    gain = gain_of(costs, problem.capped, problem.engine.size)[1]
    return float(gain[turned_away].sum() / len(problem.queue.room))


def perfect(problem: Problem) -> float:
    """The cost if every case got the best action for its class, within any capacity.

    A weighted case may get part of the last place, so that no policy can do better than this.
    """
    rows, capped = problem.engine.arrays, problem.capped
    if capped is None or rows is None:
        return math.fsum((problem.perfect_sums * problem.factors).tolist()) + 0.0
    line = problem.queue
    otherwise, gain = gain_of(rows.own_costs, capped, problem.engine.size)
    part = served(line, gain > 0, [gain]).part
    return float(line.size @ (rows.ops.pick(otherwise, rows.own_costs) - part * gain)) + 0.0
