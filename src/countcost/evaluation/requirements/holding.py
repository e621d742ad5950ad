"""Hold a decision rule to its requirements, on rows in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from countcost.core.types import Column, Floats
from countcost.evaluation.requirements.evidence import Evidence, Sample
from countcost.evaluation.requirements.search import Judge, PriceSearch, ThresholdSearch
from countcost.policy.allocation import Allocation
from countcost.policy.cases import Cases
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule, ExpectedCostRule, ThresholdRule
from countcost.problem.rows import Rows


@dataclass(frozen=True, kw_only=True)
class _Worked(ExpectedCostRule):
    """A rule whose costs and usages are already worked out, since only its prices will change."""

    worked: tuple[list[Column], list[list[Column]]] = field(compare=False)

    def expected_costs(self, cases: Cases) -> list[Column]:
        return self.worked[0]

    def expected_usages(self, cases: Cases) -> list[list[Column]]:
        return self.worked[1]


@dataclass(frozen=True, eq=False)
class Holder:
    """Moves one rule's threshold, or else sets its prices, until some requirements hold.

    A threshold rule keeps its kind. Any other must be one of least expected cost.
    """

    rule: DecisionRule
    rows: Rows
    allocation: Allocation
    sample: Sample
    # The chance that they all hold on new cases.
    confidence: float
    # Each fold's own rule, where beliefs fitted to the rows themselves would flatter the test.
    unseen: Sequence[DecisionRule] = ()

    def hold(self, requirements: Sequence[Requirement], worth: float = 1.0) -> DecisionRule | None:
        """The cheapest such rule that is found. Each case may count as `worth` cases."""
        rule = replace(self.rule, requirements=tuple(requirements))
        if not requirements:
            return rule
        judge = self.judge(requirements, worth)
        if isinstance(rule, ThresholdRule):
            search = ThresholdSearch(self._scores, self._at_threshold, self.cost)
            cut = search.solve(judge, rule.cut)
            return None if cut is None else replace(rule, cut=cut)
        assert isinstance(rule, ExpectedCostRule)
        prices = self._price_search(rule).solve(judge)
        return None if prices is None else replace(rule, prices=prices)

    def judge(self, requirements: Sequence[Requirement], worth: float = 1.0) -> Judge:
        """The requirements share the error rate equally (Bonferroni)."""
        tail = (1 - self.confidence) / len(requirements)
        return Judge(requirements, replace(self.sample, worth=worth), tail)

    def evidence(self, rule: DecisionRule, requirements: Sequence[Requirement]) -> list[Evidence]:
        """What the sample shows of some requirements, under a rule."""
        judge, actions = self.judge(requirements), self.actions(rule)
        return [
            judge.evidence(j, actions, self.is_overruled(rule, one))
            for j, one in enumerate(requirements)
        ]

    def is_overruled(self, rule: DecisionRule, requirement: Requirement) -> bool:
        """Whether the rule meets a requirement by ignoring the scores."""
        if isinstance(rule, ExpectedCostRule) and rule.prices and requirement in rule.requirements:
            j = rule.requirements.index(requirement)
            return self._price_search(rule).is_overruling(j, rule.prices[j])
        return bool(np.isinf(rule.threshold or 0))

    def actions(self, rule: DecisionRule) -> Column:
        """What each row really gets."""
        return np.broadcast_to(self.allocation.actions(rule)(self.rows), len(self.sample.actual))

    def cost(self, actions: Column, sample: Sample) -> float:
        """The total cost of some actions."""
        paid = self.rows.ops.pick(actions, self.rows.own_costs)
        return float(np.sum(sample.total_weight * paid))

    @cached_property
    def _scores(self) -> Floats:
        scores = self.rows.numbers[self.rule.model.columns[0]]
        return np.unique(scores[self.sample.total_weight > 0])[::-1]

    @property
    def _at_threshold(self) -> Callable[[float], Column]:
        rule = self.rule
        assert isinstance(rule, ThresholdRule)
        return lambda cut: self.actions(replace(rule, cut=cut))

    @cached_property
    def _beliefs(self) -> tuple[list[Column], list[Column]]:
        if self.unseen:
            rule = self.unseen[0].merged(self.unseen, self.rows.fold, self.rows.ops)
            assert rule is not None
            return rule.probabilities(self.rows), rule.expected_costs(self.rows)
        return self.rule.probabilities(self.rows), self.rule.expected_costs(self.rows)

    def _price_search(self, rule: ExpectedCostRule) -> PriceSearch:
        probabilities, costs = self._beliefs
        usages = [one.expected_usage(probabilities, self.rows) for one in rule.requirements]
        worked = _Worked.within(rule, rule.method, worked=(costs, usages))
        scales = [_spread(costs) / _spread(usage) for usage in usages]
        return PriceSearch(
            scales, lambda prices: self.actions(replace(worked, prices=tuple(prices)))
        )


def _spread(by_action: Sequence[Column]) -> float:
    """How much the actions differ in an average row, to one digit."""
    return float(f"{np.mean(np.ptp(np.broadcast_arrays(*by_action), axis=0)):.1g}") or 1.0
