"""A policy, and how it turns a model's output into actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

import numpy as np

from countcost.core.costs import Costs
from countcost.core.ops import NUMPY, Ops
from countcost.core.types import Bools, Column, Floats, Ints
from countcost.policy.calibration import Calibration
from countcost.policy.capacity import Capacity, Queue, Served, served
from countcost.policy.threshold import midway

Kind = Literal["predicted", "score", "proba"]
Rule = Literal["predicted", "threshold", "tuned", "bayes"]

# Costs this close are equal. Rounding, which differs between engines, must not settle a tie.
_TIE = 1e-12


@dataclass(frozen=True)
class Model:
    """A model's columns: its labels, the positive class's score, or a probability per class."""

    name: str
    kind: Kind
    columns: tuple[str, ...]

    @property
    def has_one_score(self) -> bool:
        return self.kind != "predicted" and len(self.columns) == 1


class Cases(Protocol):
    """What a policy may look at. A predicted label is an action's index, or else the number of
    actions plus a class's index."""

    @property
    def ops(self) -> Ops: ...
    @property
    def numbers(self) -> Mapping[str, Column]: ...
    @property
    def predicted(self) -> Mapping[str, Column]: ...
    @property
    def costs(self) -> Sequence[Sequence[Column]]: ...


@dataclass(frozen=True)
class Plan:
    """Everything that decides a case: by its label, by `threshold`, or by least expected cost.

    `positive` and `flagging` index the classes and the actions of `costs`. `factors` multiply the
    classes' probabilities, to move them to another prevalence.
    """

    model: Model
    costs: Costs
    rule: Rule
    positive: int | None = None
    flagging: int | None = None
    threshold: Column | None = None
    calibration: tuple[Calibration, ...] | None = None
    factors: tuple[float, ...] | None = None
    capacity: Capacity | None = None

    @property
    def capped(self) -> int:
        """The index of the action that the capacity limits."""
        assert self.capacity is not None
        return self.costs.actions.index(self.capacity.action)

    @property
    def has_probabilities(self) -> bool:
        return self.rule == "bayes" or self.calibration is not None or self.model.kind == "proba"

    @property
    def needs_probabilities(self) -> bool:
        """Whether a score outside 0 to 1 would be misread."""
        on_logit = any(curve.logit for curve in self.calibration or ())
        return self.rule == "bayes" or self.model.kind == "proba" or on_logit


@dataclass(frozen=True)
class Rationed:
    """Who gets the action `capped`, and what each case gets otherwise."""

    capped: int
    served: Served
    otherwise: Column

    @property
    def actions(self) -> Ints:
        return np.where(self.served.whole, self.capped, self.otherwise)


def probabilities(plan: Plan, cases: Cases) -> list[Column]:
    """Each class's probability: the model's own, or calibrated, at the plan's prevalence."""
    ops = cases.ops
    chances = [cases.numbers[column] for column in plan.model.columns]
    if plan.calibration is not None:
        pairs = zip(plan.calibration, chances, strict=True)
        chances = [curve.probability(score, ops) for curve, score in pairs]
    if len(chances) == 1:
        chances = [chances[0], 1 - chances[0]][:: -1 if plan.positive else 1]
        if plan.factors is None:
            return chances
    if plan.factors is not None:
        chances = [chance * factor for chance, factor in zip(chances, plan.factors, strict=True)]
    total = ops.keep(sum(chances))
    return [ops.keep(chance / total) for chance in chances]


def expected_costs(
    chances: Sequence[Column], costs: Sequence[Sequence[Column]], ops: Ops = NUMPY
) -> list[Column]:
    """Each action's expected cost, from each class's probability and a cost per class and action.

    >>> expected_costs([0.5, 0.5], [[0, 10_000], [10, 0]])
    [5.0, 5000.0]
    """
    return [
        ops.keep(sum(chance * row[a] for chance, row in zip(chances, costs, strict=True)))
        for a in range(len(costs[0]))
    ]


def cheapest(
    costs: Sequence[Column], among: Sequence[int], ops: Ops = NUMPY
) -> tuple[Column, Column]:
    """The cheapest of some actions and its cost. Of equal ones, the first in `among` wins."""
    action: Column = among[0]
    least = costs[among[0]]
    for candidate in among[1:]:
        cheaper = costs[candidate] < least - _TIE * ops.abs(least)
        action = ops.keep(ops.where(cheaper, candidate, action))
        least = ops.keep(ops.minimum(costs[candidate], least))
    return action, least


def preference(actions: int, flagging: int | None) -> list[int]:
    """The order in which equally cheap actions win: as listed, but a tie flags, like `>=`."""
    return sorted(range(actions), key=lambda action: action != flagging)


def choose(plan: Plan, cases: Cases) -> Column:
    """Each case's action, before any capacity."""
    ops, flagging = cases.ops, plan.flagging
    if plan.model.kind == "predicted":
        label = cases.predicted[plan.model.columns[0]]
        if flagging is None or plan.costs.actions == plan.costs.classes:
            return label
        by_class = [flagging if k == plan.positive else 1 - flagging for k in (0, 1)]
        return ops.pick(label, [0, 1, *by_class])
    if plan.threshold is not None and flagging is not None:
        flagged = cases.numbers[plan.model.columns[0]] >= plan.threshold
        return ops.where(flagged, flagging, 1 - flagging)
    costs = expected_costs(probabilities(plan, cases), cases.costs, ops)
    return cheapest(costs, preference(len(costs), flagging), ops)[0]


def ration(plan: Plan, cases: Cases, capped: int, line: Queue) -> Rationed:
    """Each case's action, when the action `capped` is scarce. The cases are arrays."""
    wants, priorities, otherwise = claims(plan, cases, capped, len(line.size))
    return Rationed(capped, served(line, wants, priorities), otherwise)


def claims(plan: Plan, cases: Cases, capped: int, rows: int) -> tuple[Bools, list[Floats], Column]:
    """Which cases want the action `capped`, their priorities, and what each gets otherwise."""
    scores = [cases.numbers[plan.model.columns[0]]] if plan.model.has_one_score else []
    if plan.threshold is None:
        costs = expected_costs(probabilities(plan, cases), cases.costs)
        otherwise, gain = gain_of(costs, capped, rows)
        return gain > 0, [gain, *scores], otherwise
    priority = scores[0] if capped == plan.flagging else -scores[0]
    return choose(plan, cases) == capped, [priority], 1 - capped


def imposed_cut(plan: Plan, cases: Cases, line: Queue, given: Served) -> float | None:
    """The threshold that a capacity came to, in the median period of those that ran out."""
    if plan.threshold is None:
        return None
    sign = 1 if plan.capped == plan.flagging else -1
    priority = sign * cases.numbers[plan.model.columns[0]]
    least = np.full(len(line.room), np.inf)
    np.minimum.at(least, line.period[given.whole], priority[given.whole])
    last, first_out = least[line.period[given.turned_away]], priority[given.turned_away]
    periods = np.argsort(last)[: np.isfinite(last).sum()]
    if not len(periods):
        return None
    middle = periods[len(periods) // 2]
    below, above = sorted([float(sign * last[middle]), float(sign * first_out[middle])])
    return above if above == float(f"{above:.4g}") else midway(below, above)


def ration_by_cost(costs: Sequence[Column], capped: int, line: Queue) -> Rationed:
    """Give the capped action where it saves most, and only where it saves something."""
    otherwise, gain = gain_of(costs, capped, len(line.size))
    return Rationed(capped, served(line, gain > 0, [gain]), otherwise)


def gain_of(costs: Sequence[Column], capped: int, rows: int) -> tuple[Column, Floats]:
    """Each case's best other action, and what the capped action saves against it."""
    otherwise, least = cheapest(costs, [a for a in range(len(costs)) if a != capped])
    gain = least - costs[capped]
    return otherwise, np.broadcast_to(np.where(abs(gain) > _TIE * abs(least), gain, 0.0), rows)


def by_fold(plans: Sequence[Plan], fold: Column, ops: Ops) -> Plan:
    """One plan that decides each case as `plans[fold]` would. The plans share their knots."""
    first = plans[0]
    if first.threshold is not None:
        return replace(first, threshold=ops.pick(fold, [plan.threshold for plan in plans]))
    curves = []
    for same_class in zip(*(plan.calibration or () for plan in plans), strict=True):
        heights = zip(*(curve.log_odds for curve in same_class), strict=True)
        log_odds = tuple(ops.keep(ops.pick(fold, list(height))) for height in heights)
        curves.append(replace(same_class[0], log_odds=log_odds))
    return replace(first, calibration=tuple(curves))
