"""Several decision rules as one, of which each case has its own."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from countcost.core.types import Column, Ints
from countcost.policy.cases import Cases, Preferences, Priorities
from countcost.policy.rules import DecisionRule


@dataclass(frozen=True)
class RulePerKey:
    """Decides each case by `rules[key(cases)]`: by its fold's rule, or by its period's.

    Rules that were `fitted_together`, as those of random folds are, share their knots, so that
    their numbers can be merged into one rule.
    """

    rules: Sequence[DecisionRule]
    key: Callable[[Any], Column]
    fitted_together: bool = True

    def actions(self, cases: Cases) -> Column:
        if (merged := self._merged(cases)) is not None:
            return merged.actions(cases)
        if isinstance(key := self.key(cases), np.ndarray):
            return self._own(key, lambda rule: [rule.actions(cases)])[0]
        return cases.ops.pick(key, [rule.actions(cases) for rule in self.rules])

    def priorities(self, cases: Cases, capped: int, size: int) -> Priorities:
        if (merged := self._merged(cases)) is not None:
            return merged.priorities(cases, capped, size)

        def flat(rule: DecisionRule) -> list[Column]:
            wants, keys, otherwise = rule.priorities(cases, capped, size)
            # A threshold queues by one key, and other rules have a second for ties.
            return [wants, otherwise, *[*keys, np.zeros(size)][:2]]

        wants, otherwise, *keys = self._own(self.key(cases), flat)
        return Priorities(wants, keys, otherwise)

    def preferences(self, cases: Cases) -> Preferences:
        if (merged := self._merged(cases)) is not None:
            return merged.preferences(cases)
        costs = self._own(self.key(cases), lambda rule: rule.preferences(cases).costs)
        return Preferences(costs, self.rules[0].preferences(cases).ties)

    def _merged(self, cases: Cases) -> DecisionRule | None:
        """Picking each row's numbers is far cheaper than deciding it by every rule."""
        first = self.rules[0]
        is_mixed = any(type(rule) is not type(first) or rule.is_priced for rule in self.rules)
        if is_mixed or not self.fitted_together:
            return None
        return first.merged(self.rules, self.key(cases), cases.ops)

    def _own(self, key: Ints, of: Callable[[DecisionRule], Iterable[Column]]) -> list[Column]:
        """Each row's values under its own rule, with one rule's in memory at a time."""
        found = list(of(self.rules[0]))
        for j, rule in enumerate(self.rules[1:], start=1):
            pairs = zip(of(rule), found, strict=True)
            found = [np.where(key == j, own, other) for own, other in pairs]
        return found
