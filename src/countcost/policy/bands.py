"""The bands of scores that a decision rule comes down to."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from countcost.core.costs import Entry, is_constant
from countcost.core.formulas import parse_formula
from countcost.core.ops import NUMPY, Ops
from countcost.core.types import Column, Floats
from countcost.policy.rules import DecisionRule

_PROBES = 1_025


@dataclass(frozen=True)
class Band:
    """The action, as an index, for the scores from `start` up to the next band's start."""

    start: float
    action: int


@dataclass(frozen=True)
class _Cases:
    numbers: Mapping[str, Column]
    texts: Mapping[str, str]
    entries: Sequence[Sequence[Entry]]
    predicted: Mapping[str, Column] = field(default_factory=dict)
    ops: Ops = NUMPY

    @property
    def costs(self) -> list[list[Column]]:
        return [[self._value(entry) for entry in row] for row in self.entries]

    def lookup(self, column: str, values: Mapping[str, float], default: float = 0.0) -> Column:
        return values.get(self.texts[column], default)

    def _value(self, entry: Entry) -> Column:
        if not isinstance(entry, str):
            return entry
        formula = parse_formula(entry, [*self.numbers, *self.texts])
        return formula.evaluate(self.numbers, lookup=self.lookup)


def score_bands(
    rule: DecisionRule, low: float, high: float, fixed: Mapping[str, float | str] | None = None
) -> list[Band] | None:
    """The bands between two scores, lowest first and before any capacity. The first is open below.

    `fixed` gives a value to each other column that the rule or its costs read, and must name them
    all. Without it, the answer is None for a rule that depends on more than one score.

    The rule is only asked for its actions, so any kind will do. Each change between two probes is
    bisected down to neighbouring floats. Expected costs are straight lines in the probability, so
    while that rises with the score no action comes back, and no band is missed however narrow.
    """
    if not rule.model.has_one_score:
        return None
    if fixed is None and (rule.number_columns or rule.text_columns or not is_constant(rule.costs)):
        return None
    decide = _decider(rule, fixed or {})
    along = np.linspace(0, 1, _PROBES)
    probes = np.unique(np.clip(low * (1 - along) + high * along, low, high))
    actions = decide(probes)
    bands = [Band(-math.inf, int(actions[0]))]
    for place in np.flatnonzero(np.diff(actions)):
        below, above = float(probes[place]), float(probes[place + 1])
        while bands[-1].action != actions[place + 1]:
            below = _end_of(bands[-1].action, below, above, decide)
            bands.append(Band(below, int(decide(np.array([below]))[0])))
    return bands


def _decider(rule: DecisionRule, fixed: Mapping[str, float | str]) -> Callable[[Floats], Column]:
    """The rule as a function of the score alone."""
    texts = {name: value for name, value in fixed.items() if isinstance(value, str)}

    def decide(scores: Floats) -> Column:
        numbers = {
            name: np.full(len(scores), fixed[name], float) for name in fixed.keys() - texts.keys()
        }
        numbers[rule.model.columns[0]] = scores
        actions = rule.actions(_Cases(numbers, texts, rule.costs.entries))
        return np.broadcast_to(actions, len(scores))

    return decide


def _end_of(action: int, below: float, above: float, decide: Callable[[Floats], Column]) -> float:
    """The least score past `below`, which gets `action`, that does not. `above` does not."""
    while below < (middle := below / 2 + above / 2) < above:
        if decide(np.array([middle]))[0] == action:
            below = middle
        else:
            above = middle
    return above
