"""Decision rules: each kind decides, describes and stores itself."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np

from countcost.core.costs import Costs, constant_matrix, is_constant, is_profit
from countcost.core.ops import Ops
from countcost.core.sums import normalised
from countcost.core.types import Column
from countcost.core.wording import class_name
from countcost.policy.calibration import Calibration, per_key
from countcost.policy.capacity import Capacity
from countcost.policy.cases import Cases, Model, Preferences, Priorities
from countcost.policy.forced import Forced, overruled
from countcost.policy.least_cost import LeastCost, expected_costs
from countcost.policy.requirement import CONFIDENCE, Requirement
from countcost.policy.threshold import stakes

# How a rule can be arrived at.
METHODS = ("predicted", "threshold", "tuned", "bayes")


@dataclass(frozen=True)
class Context:
    """What a rule of any kind is for.

    `positive` and `flagging` index the classes and the actions of `costs`. `class_weights`
    multiply the classes' probabilities, to move them to another prevalence.
    """

    model: Model
    costs: Costs
    positive: int | None = None
    flagging: int | None = None
    class_weights: tuple[float, ...] | None = None
    capacities: tuple[Capacity, ...] = ()
    forced: tuple[Forced, ...] = ()
    requirements: tuple[Requirement, ...] = ()
    # The chance that the requirements all hold on new cases.
    confidence: float = CONFIDENCE
    # Whether the rule must weigh expected costs, even where a threshold could stand for that.
    needs_prices: bool = field(default=False, compare=False)

    @property
    def capacity(self) -> Capacity | None:
        """The first capacity."""
        return next(iter(self.capacities), None)

    @property
    def positive_class(self) -> str | None:
        """The positive class's name."""
        return None if self.positive is None else self.costs.classes[self.positive]

    @property
    def capped(self) -> tuple[int, ...]:
        """The actions that a capacity limits."""
        return tuple(self.costs.actions.index(one.action) for one in self.capacities)

    @property
    def stakes(self) -> tuple[float, float] | None:
        """The gain and loss of flagging, where one threshold can be the whole policy."""
        if self.positive is None or self.flagging is None or self.needs_prices:
            return None
        if not self.model.has_one_score or not is_constant(self.costs):
            return None
        matrix = constant_matrix(self.costs) * np.reshape(self.class_weights or 1.0, (-1, 1))
        gain, loss = stakes(matrix, self.positive, self.flagging)
        # A threshold fills a capacity from the highest score down, and here those cases gain least.
        return None if self.capacity and gain + loss < 0 else (gain, loss)


@dataclass(frozen=True, kw_only=True)
class DecisionRule(Context, ABC):
    """Turns a model's output into actions, row by row, on any engine.

    `method` is one of `METHODS`.
    """

    method: str

    @classmethod
    def within(cls, context: Context, method: str, **own: Any) -> Self:
        """A rule of this kind, from its context and its own fields."""
        shared = {one.name: getattr(context, one.name) for one in fields(Context)}
        return cls(**shared | own, method=method)

    @abstractmethod
    def actions(self, cases: Cases) -> Column:
        """Each case's action, before any capacity."""

    def decide(self, cases: Cases) -> Column:
        """The same, except that forced actions come first."""
        return overruled(self.actions(cases), self.forced, self.costs.actions, cases)

    @abstractmethod
    def describe(self, show: Callable[[float], str]) -> str:
        """What to do with each case, as an instruction. `show` writes its `threshold`, if any."""

    def priorities(self, cases: Cases, capped: int, size: int) -> Priorities:
        """How `size` cases, as arrays, queue for the action `capped`."""
        raise NotImplementedError(f"A rule of the kind {type(self).__name__} cannot be capped.")

    def preferences(self, cases: Cases) -> Preferences:
        """What several capacities are shared out by, where it weighs the actions' costs."""
        raise NotImplementedError(f"A rule of the kind {type(self).__name__} weighs no costs.")

    def entries(self) -> dict[str, Any]:
        """Its own part of the policy file."""
        return {}

    @classmethod
    def from_entries(cls, context: Context, method: str, entries: Mapping[str, Any]) -> Self | None:
        """The rule that a file holds, or None unless it is a whole one of this kind."""
        return None

    def merged(self, rules: Sequence[Self], key: Column, ops: Ops) -> Self | None:
        """One rule whose numbers are those of `rules[key]` in each row, if this kind has one."""
        return None

    @property
    def number_columns(self) -> tuple[str, ...]:
        """The columns of numbers that it reads, beside the model's and the costs' own."""
        return ()

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The columns of categories that it looks up."""
        return ()

    @property
    def threshold(self) -> float | None:
        """The score from which a case is flagged, if the rule is one threshold."""
        return None

    @property
    def is_priced(self) -> bool:
        """Whether a requirement or a frozen capacity adds to the costs that it weighs."""
        return False

    @property
    def has_probabilities(self) -> bool:
        """Whether it can say what each action is expected to cost."""
        return False

    @property
    def needs_probabilities(self) -> bool:
        """Whether a score outside 0 to 1 would be misread."""
        return False

    def probabilities(self, cases: Cases) -> list[Column]:
        """Each class's probability, where it `has_probabilities`."""
        raise NotImplementedError(f"A rule of the kind {type(self).__name__} has no probabilities.")

    def expected_costs(self, cases: Cases) -> list[Column]:
        """Each action's expected cost, where it `has_probabilities`."""
        return expected_costs(self.probabilities(cases), cases.costs, cases.ops)


@dataclass(frozen=True, kw_only=True)
class LabelRule(DecisionRule):
    """The model's labels are the actions. With two of each, a label may name a class."""

    def actions(self, cases: Cases) -> Column:
        label = cases.predicted[self.model.columns[0]]
        if self.flagging is None or self.costs.actions == self.costs.classes:
            return label
        by_class = [self.flagging if k == self.positive else 1 - self.flagging for k in (0, 1)]
        return cases.ops.pick(label, [0, 1, *by_class])

    def describe(self, show: Callable[[float], str]) -> str:
        return f"follow the labels in {self.model.name}"

    @classmethod
    def from_entries(cls, context: Context, method: str, entries: Mapping[str, Any]) -> Self | None:
        is_whole = method == context.model.kind == "predicted" and not context.capacity
        return cls.within(context, method) if is_whole and not entries else None


@dataclass(frozen=True, kw_only=True)
class ScoreRule(DecisionRule):
    """A rule on scores, which are probabilities as they stand or once they are calibrated."""

    calibration: tuple[Calibration, ...] | None = None

    @property
    def has_probabilities(self) -> bool:
        return self.method == "bayes" or self.model.kind == "proba" or self.calibration is not None

    @property
    def needs_probabilities(self) -> bool:
        on_logit = any(curve.logit for curve in self.calibration or ())
        return self.method == "bayes" or self.model.kind == "proba" or on_logit

    def probabilities(self, cases: Cases) -> list[Column]:
        found = self._calibrated([cases.numbers[column] for column in self.model.columns], cases)
        if len(found) == 1:
            found = [found[0], 1 - found[0]][:: -1 if self.positive else 1]
            if self.class_weights is None:
                return found
        if self.class_weights is not None:
            found = [p * weight for p, weight in zip(found, self.class_weights, strict=True)]
        return normalised(found, cases.ops)

    def _calibrated(self, scores: list[Column], cases: Cases) -> list[Column]:
        if self.calibration is None:
            return scores
        pairs = zip(self.calibration, scores, strict=True)
        return [curve.probability(score, cases.ops) for curve, score in pairs]

    def entries(self) -> dict[str, Any]:
        return {"calibration": self.calibration} if self.calibration else {}

    def _is_whole(self) -> bool:
        if "predicted" in (self.method, self.model.kind):
            return False
        curves = self.calibration
        return curves is None or (self.method, len(curves)) == ("tuned", len(self.model.columns))


@dataclass(frozen=True, kw_only=True)
class ThresholdRule(ScoreRule):
    """Flags the cases that score `cut` or more."""

    cut: Column

    @property
    def threshold(self) -> float:
        return self.cut  # type: ignore[no-any-return]

    def actions(self, cases: Cases) -> Column:
        assert self.flagging is not None
        flagged = cases.numbers[self.model.columns[0]] >= self.cut
        return cases.ops.where(flagged, self.flagging, 1 - self.flagging)

    def priorities(self, cases: Cases, capped: int, size: int) -> Priorities:
        score = cases.numbers[self.model.columns[0]]
        keys = [score if capped == self.flagging else -score]
        return Priorities(self.actions(cases) == capped, keys, 1 - capped)

    def describe(self, show: Callable[[float], str]) -> str:
        assert self.flagging is not None
        flag, otherwise = self.costs.actions[self.flagging], self.costs.actions[1 - self.flagging]
        by_class = self.costs.actions == self.costs.classes
        if math.isinf(self.cut):
            only = flag if self.cut < 0 else otherwise
            if by_class:
                return f"classify every case as {class_name(only)}"
            return f"choose {only} for every case"
        when = f"when {self.model.condition(self.cut, show)}"
        if by_class:
            return f"classify a case as {class_name(flag)} {when}"
        return f"choose {flag} {when}, and otherwise {otherwise}"

    def entries(self) -> dict[str, Any]:
        return super().entries() | {"threshold": self.cut}

    @classmethod
    def from_entries(cls, context: Context, method: str, entries: Mapping[str, Any]) -> Self | None:
        if entries.keys() - {"calibration"} != {"threshold"} or context.flagging is None:
            return None
        curves = entries.get("calibration")
        rule = cls.within(context, method, cut=entries["threshold"], calibration=curves)
        return rule if rule._is_whole() else None

    def merged(self, rules: Sequence[Self], key: Column, ops: Ops) -> Self:
        return replace(self, cut=ops.pick(key, [rule.cut for rule in rules]))


@dataclass(frozen=True, kw_only=True)
class ExpectedCostRule(ScoreRule):
    """Gives each case the action of least expected cost, plus the price of what it uses.

    `prices` holds a shadow price for each requirement, and `action_prices` one for each action.
    """

    prices: tuple[float, ...] = ()
    action_prices: tuple[float, ...] = ()

    @property
    def is_priced(self) -> bool:
        return any(self.prices) or any(self.action_prices)

    def expected_usages(self, cases: Cases) -> list[list[Column]]:
        """For each requirement, each action's expected usage."""
        probabilities = self.probabilities(cases)
        return [one.expected_usage(probabilities, cases) for one in self.requirements]

    def priced_costs(self, cases: Cases) -> list[Column]:
        """What it minimises: each action's expected cost, plus price times usage."""
        costs = self.expected_costs(cases)
        terms = (
            list(zip(self.prices, self.expected_usages(cases), strict=True)) if self.prices else []
        )
        terms += [(1.0, list(self.action_prices))] if self.action_prices else []
        for price, usage in (term for term in terms if term[0]):
            pairs = zip(costs, usage, strict=True)
            costs = [c if isinstance(u, int | float) and not u else c + price * u for c, u in pairs]
        return list(map(cases.ops.keep, costs))

    def actions(self, cases: Cases) -> Column:
        return LeastCost(self.priced_costs, self.flagging).actions(cases)

    def priorities(self, cases: Cases, capped: int, size: int) -> Priorities:
        costs, ties = self.preferences(cases)
        by_gain = LeastCost(lambda _: costs).priorities(cases, capped, size)
        return by_gain._replace(keys=[*by_gain.keys, *ties])

    def preferences(self, cases: Cases) -> Preferences:
        scores = [cases.numbers[self.model.columns[0]]] if self.model.has_one_score else []
        return Preferences(self.priced_costs(cases), scores)

    def describe(self, show: Callable[[float], str]) -> str:
        name = self.model.name
        source = f"the probabilities in {name}" if self.method == "bayes" else f"{name}, calibrated"
        best = "greatest expected profit" if is_profit(self.costs) else "least expected cost"
        priced = ", with a price added for each limit" if self.is_priced else ""
        return f"give each case the action of {best} under {source}{priced}"

    @classmethod
    def from_entries(cls, context: Context, method: str, entries: Mapping[str, Any]) -> Self | None:
        if entries.keys() != (set() if method == "bayes" else {"calibration"}):
            return None
        rule = cls.within(context, method, **entries)
        return rule if rule._is_whole() else None

    def merged(self, rules: Sequence[Self], key: Column, ops: Ops) -> Self | None:
        """The rules' calibrations share their knots."""
        by_class = zip(*(rule.calibration or () for rule in rules), strict=True)
        return replace(self, calibration=tuple(per_key(each, key) for each in by_class) or None)
