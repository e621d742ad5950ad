"""What `lift` finds. Attributes bear the names of the JSON keys."""

from dataclasses import dataclass, field

from countcost.core.costs import Costs
from countcost.core.errors import Notice
from countcost.evaluation.threshold_costs import ThresholdCosts
from countcost.metrics.confusion import Baseline
from countcost.metrics.ranking import Ranking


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
class BestDepth:
    """The cheapest depth on these cases. `threshold` is None if a budget splits a tie."""

    depth: float
    cases: float
    total_cost: float
    threshold: float | None


@dataclass(frozen=True)
class ModelLift:
    """One model's lift table. `at_budget` is the row for spending all of it."""

    rows: tuple[LiftRow, ...]
    best: BestDepth
    at_budget: LiftRow | None
    _ranking: Ranking = field(repr=False)
    _steps: ThresholdCosts | None = field(repr=False)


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
