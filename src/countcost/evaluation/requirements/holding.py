"""Hold a decision rule to its requirements, on rows in memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from countcost.core.types import Bools, Column, Floats
from countcost.evaluation.requirements.evidence import Evidence, Sample
from countcost.evaluation.requirements.search import Judge, PriceSearch, ThresholdSearch
from countcost.policy.allocation import Allocation
from countcost.policy.cases import Cases
from countcost.policy.least_cost import expected_costs
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule, ExpectedCostRule, ThresholdRule
from countcost.problem.rows import Rows

# The least rise in log-odds from knot to knot under a price: some 190 rungs of the prices' ladder.
_LEAST_RISE = 0.01

Rule = TypeVar("Rule", bound=DecisionRule)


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

    def part(self, rule: DecisionRule, kept: Bools) -> "Holder":
        """For a fold's own rule, and the rows that it learns from."""
        return replace(self, rule=rule, sample=self.sample.part(kept))

    def imagining(self, worth: float, fewest: float) -> "Holder":
        """As if each case were `worth` cases, and a rate of under `fewest` showed nothing."""
        return replace(self, sample=replace(self.sample, worth=worth, fewest=fewest))

    def hold(self, requirements: Sequence[Requirement]) -> DecisionRule | None:
        """The cheapest such rule that is found."""
        rule = replace(self.rule, requirements=tuple(requirements))
        if not requirements:
            return rule
        judge = self.judge(requirements)
        if isinstance(rule, ThresholdRule):
            search = ThresholdSearch(self._scores, self._at_threshold, self.cost)
            cut = search.solve(judge, rule.cut)
            return None if cut is None else replace(rule, cut=cut)
        assert isinstance(rule, ExpectedCostRule)
        free = replace(rule, prices=(0.0,) * len(requirements))
        if all(judge.passes(j, self._tested(free)) for j in range(len(requirements))):
            return free
        rule = _rising(rule)
        prices = self._price_search(rule).solve(judge)
        return None if prices is None else replace(rule, prices=prices)

    def judge(self, requirements: Sequence[Requirement]) -> Judge:
        """The requirements share the error rate equally (Bonferroni)."""
        tail = (1 - self.confidence) / len(requirements)
        return Judge(requirements, self.sample, tail)

    def evidence(self, rule: DecisionRule, requirements: Sequence[Requirement]) -> list[Evidence]:
        """Some requirements' values under a rule, with the limits by which they are tested."""
        judge, actions, tested = self.judge(requirements), self.actions(rule), self._tested(rule)
        return [
            judge.evidence(j, tested, self.is_overruled(rule, one))._replace(
                value=judge.evidence(j, actions).value
            )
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
        return np.unique(scores[self.sample.every_case.total_weight > 0])[::-1]

    @property
    def _at_threshold(self) -> Callable[[float], Column]:
        rule = self.rule
        assert isinstance(rule, ThresholdRule)
        return lambda cut: self.actions(replace(rule, cut=cut))

    def _tested(self, rule: DecisionRule) -> Column:
        """The actions by which a rule is judged: with `unseen`, out of fold, at its prices."""
        if not self.unseen:
            return self.actions(rule)
        assert isinstance(rule, ExpectedCostRule)
        return self._price_search(rule).actions(rule.prices)

    @cached_property
    def _known(self) -> dict[bool, tuple[list[Column], list[Column]]]:
        return {}

    def _beliefs(self, rule: ExpectedCostRule) -> tuple[list[Column], list[Column]]:
        """Probabilities and expected costs by `self.rule`, or by that rule made to rise."""
        assert isinstance(self.rule, ExpectedCostRule)
        rises = rule.calibration != self.rule.calibration
        if rises not in self._known:
            believer: DecisionRule | None = rule
            if self.unseen:
                each = [_rising(one) if rises else one for one in self.unseen]
                believer = each[0].merged(each, self.rows.fold, self.rows.ops)
            assert believer is not None
            probabilities = believer.probabilities(self.rows)
            costs = expected_costs(probabilities, self.rows.costs, self.rows.ops)
            self._known[rises] = probabilities, costs
        return self._known[rises]

    def _price_search(self, rule: ExpectedCostRule) -> PriceSearch:
        probabilities, costs = self._beliefs(rule)
        usages = [one.expected_usage(probabilities, self.rows) for one in rule.requirements]
        worked = _Worked.within(rule, rule.method, worked=(costs, usages))
        scales = [_spread(costs) / _spread(usage) for usage in usages]
        return PriceSearch(
            scales, lambda prices: self.actions(replace(worked, prices=tuple(prices)))
        )


def _rising(rule: Rule) -> Rule:
    """Where a calibration is level, a price would move all its cases at once or none of them.

    With a slight rise, it moves them in the order of their scores.
    """
    if not isinstance(rule, ExpectedCostRule) or rule.calibration is None:
        return rule
    return replace(rule, calibration=tuple(c.rising(_LEAST_RISE) for c in rule.calibration))


def _spread(by_action: Sequence[Column]) -> float:
    """How much the actions differ in an average row, to one digit."""
    return float(f"{np.mean(np.ptp(np.broadcast_arrays(*by_action), axis=0)):.1g}") or 1.0
