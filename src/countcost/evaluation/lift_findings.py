"""What `lift` finds. Attributes bear the names of the JSON keys."""

from dataclasses import dataclass, field
from typing import Any

from countcost.core.costs import Costs
from countcost.core.errors import Notice
from countcost.evaluation.threshold_costs import ThresholdCosts
from countcost.metrics.confusion import Baseline
from countcost.metrics.ranking import Ranking
from countcost.policy.rules import ThresholdRule


@dataclass(frozen=True)
class LiftRow:
    """The cases within one depth. Equal scores at its edge are shared pro rata."""

    depth: float
    cases: float
    positives: float
    gain: float
    lift: float
    total_cost: float


@dataclass(frozen=True)
class ExpectedAtDepth:
    """What a depth's policy should cost on as many new cases, with a 95 % interval."""

    total_cost: float
    interval: tuple[float, float] | None


@dataclass(frozen=True)
class BestDepth:
    """The cheapest depth on these cases. `threshold` is None if a budget splits a tie.

    All but `expected` is hindsight.
    """

    depth: float
    cases: float
    total_cost: float
    threshold: float | None
    expected: ExpectedAtDepth


@dataclass(frozen=True)
class ModelLift:
    """One model's lift table. `at_budget` is the row for spending all of it."""

    rows: tuple[LiftRow, ...]
    best: BestDepth
    at_budget: LiftRow | None
    _ranking: Ranking = field(repr=False)
    _steps: ThresholdCosts | None = field(repr=False)
    # This model's row at the depth that is best for the cheapest model.
    _at_best: LiftRow = field(repr=False)
    # The policy for the best depth, and the least and greatest score that it was made on.
    _rule: ThresholdRule = field(repr=False)
    _score_range: tuple[float, float] = field(repr=False)
    _learned_on: dict[str, Any] = field(repr=False)


@dataclass(frozen=True)
class LiftFindings:
    """Lift tables for some models. Under a budget, the baseline may spend it at random."""

    cases: float
    classes: tuple[str, ...]
    actions: tuple[str, ...]
    positive: str
    costs: Costs
    prevalence: dict[str, float] | None
    budget: float | None
    contact_cost: float | None
    baseline: Baseline
    models: dict[str, ModelLift]
    warnings: tuple[Notice, ...]
    _baseline_fills: bool = field(repr=False)

    @property
    def _cheapest(self) -> str:
        """The model whose best depth costs least."""
        return min(self.models, key=lambda name: self.models[name].best.total_cost)
