"""The bands of scores that a decision rule comes down to."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from countcost.core.types import Floats, Ints
from countcost.policy.probes import Beside, Fixed, asked_for, at_scores, beside
from countcost.policy.rules import DecisionRule

_PROBES, _PARTS = 1_025, 256
_FAR = 1e300


@dataclass(frozen=True)
class Band:
    """The action, as an index, for the scores from `start` up to the next band's start."""

    start: float
    action: int


def score_bands(
    rule: DecisionRule,
    low: float,
    high: float,
    fixed: Fixed | None = None,
    *,
    beyond: bool = False,
) -> list[Band] | None:
    """The bands between two scores, lowest first, and before any forced action or queue.

    The first is open below. With `beyond`, changes outside the two scores are found as well.
    `fixed` gives a value to each other column that the rule or its costs read, and must name them
    all. Without it, the answer is None for a rule that depends on more than one score.

    The rule is only asked for its actions, so any kind will do. Each change between two probes is
    narrowed down to neighbouring floats. Expected costs are straight lines in the probability, so
    while that rises with the score no action comes back, and no band is missed however narrow.
    """
    if not rule.model.has_one_score:
        return None
    if fixed is None and beside(rule) != Beside((), {}, reads_score=False):
        return None
    decide = decider(rule, fixed or {})
    along = np.linspace(0, 1, _PROBES)
    probes = np.clip(low * (1 - along) + high * along, low, high)
    probes = np.unique(np.append(probes, [-_FAR, _FAR] if beyond else []))
    actions = decide(probes)
    bands = [Band(-math.inf, int(actions[0]))]
    for place in np.flatnonzero(np.diff(actions)):
        below, above = float(probes[place]), float(probes[place + 1])
        while bands[-1].action != actions[place + 1]:
            below = _end_of(bands[-1].action, below, above, decide)
            bands.append(Band(below, int(decide(np.array([below]))[0])))
    return bands


def decider(rule: DecisionRule, fixed: Fixed) -> Callable[[Floats], Ints]:
    """The rule as a function of the score alone."""
    return lambda scores: asked_for(at_scores(rule, scores, fixed))


def _end_of(action: int, below: float, above: float, decide: Callable[[Floats], Ints]) -> float:
    """The least score past `below`, which gets `action`, that does not. `above` does not."""
    # Counting in floats takes eight rounds at most, however far apart the two are.
    start, end = _rank(below), _rank(above)
    while end - start > 1:
        ranks = np.array([start + (end - start) * j // _PARTS for j in range(_PARTS + 1)])
        first = int(np.argmax(decide(_ranked(ranks)) != action))
        start, end = int(ranks[first - 1]), int(ranks[first])
    return float(_ranked(np.array([end]))[0])


def _rank(value: float) -> int:
    """How many floats a value is from zero, with its sign."""
    return int(np.float64(abs(value)).view(np.int64)) * (-1 if value < 0 else 1)


def _ranked(ranks: Ints) -> Floats:
    return np.asarray(np.copysign(np.abs(ranks).astype(np.int64).view(np.float64), ranks))
