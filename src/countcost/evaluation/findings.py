"""What an evaluation finds. Attributes bear the names of the JSON keys.

A field that starts with `_` is for other layers to draw on, and stays out of the JSON.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, TypeAlias

from countcost.core.costs import Costs
from countcost.core.errors import Notice
from countcost.core.types import Floats
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.requirements.frontier import Frontier
from countcost.evaluation.threshold_costs import ThresholdCosts
from countcost.metrics.confusion import Baseline, Confusion
from countcost.metrics.ranking import Ranking
from countcost.policy.capacity import Capacity, CapacityUse
from countcost.policy.cases import ModelKind
from countcost.policy.requirement import Requirement
from countcost.policy.rules import DecisionRule

Interval: TypeAlias = tuple[float, float]
Rival: TypeAlias = Literal["model", "baseline", "no_model", "incumbent"]


@dataclass(frozen=True)
class Total:
    """A baseline's cost on these cases."""

    total_cost: float


@dataclass(frozen=True)
class Hindsight:
    """The best single threshold on these cases. New cases will tend to cost more."""

    threshold: float
    total_cost: float


@dataclass(frozen=True)
class Expected:
    """The cost per new case and its saving against the baseline, with 95 % intervals."""

    mean_cost: float
    interval: Interval | None
    mean_saving: float
    saving_interval: Interval | None


@dataclass(frozen=True)
class ForcedUse:
    """How many cases a forced action took."""

    rule: str
    cases: float


@dataclass(frozen=True)
class RequirementResult:
    """A requirement's value on these cases, and whether it is shown to hold on new ones.

    It is `met` if the near end of `interval` clears the bound. `mean_cost` is what dropping it
    would save per case, which for the best model may be by a change of model. `reason` says why
    it is not met, or is met only at a needless cost.
    """

    requirement: str
    value: float
    interval: Interval | None
    met: bool
    mean_cost: float | None
    reason: str | None
    _requirement: Requirement = field(repr=False)
    _fails: bool = field(repr=False)
    _is_dropped: bool = field(repr=False)
    # The model that `mean_cost` is set against, unless dropping it would change no policy.
    _best_without: str | None = field(repr=False)
    # For the best model, unless its policy is fixed.
    _frontier: Frontier | None = field(repr=False, compare=False)


@dataclass(frozen=True)
class Miscalibration:
    """What it costs to take the probabilities at their word, per case, against recalibrating."""

    mean_cost: float
    interval: Interval | None
    total_cost: float


@dataclass(frozen=True)
class Segment:
    """The cases that have one value of a column, under a policy.

    `saving` is against the whole file's baseline action, and `interval` is for `mean_cost`. A
    figure that rests on too few cases has no interval.
    """

    segment: str
    cases: float
    total_cost: float
    mean_cost: float
    saving: float
    column: str
    interval: Interval | None
    action_shares: dict[str, float]
    share_intervals: dict[str, Interval] | None
    metrics: dict[str, float]
    metric_intervals: dict[str, Interval] | None
    error_bounds: dict[str, float] | None

    def figures(self) -> Iterator[tuple[str, float, Interval | None]]:
        """The name, value and interval of each figure. A `SegmentDifference` uses these names."""
        yield "mean_cost", self.mean_cost, self.interval
        for action, share in self.action_shares.items():
            yield f"share({action})", share, (self.share_intervals or {}).get(action)
        for metric, value in self.metrics.items():
            yield metric, value, (self.metric_intervals or {}).get(metric)


@dataclass(frozen=True)
class ShareRatio:
    """An action's share in the segment where it is `lowest`, over that where it is `highest`."""

    column: str
    action: str
    ratio: float
    interval: Interval | None
    lowest: str
    highest: str


@dataclass(frozen=True)
class SegmentDifference:
    """A figure whose `value` in a segment differs beyond noise from that in all the `others`."""

    column: str
    segment: str
    figure: str
    value: float
    others: float


@dataclass(frozen=True)
class PeriodCost:
    """One period under the policy that was in force in it, whose `threshold` this is.

    `saving` is against the baseline of all the periods. `requirements` has each one's value.
    """

    period: str
    cases: float
    threshold: float | None
    total_cost: float
    mean_cost: float
    interval: Interval | None
    saving: float
    action_shares: dict[str, float]
    requirements: dict[str, float] | None
    # The baseline's cost per case.
    _baseline: float = field(repr=False)


@dataclass(frozen=True)
class SplitUsed:
    """How `--test` or `--time` set rows apart. All other findings are of the charged rows.

    `learned_from` counts the cases behind the policies that are reported and saved, and `fits` the
    policies that each learned model was charged under. `random_folds_mean_cost` is what
    cross-fitting the whole file promises for the best model.
    """

    test: str | None
    time: str | None
    period: str | None
    not_charged: float
    learned_from: float | None
    fits: int
    random_folds_mean_cost: float | None


@dataclass(frozen=True)
class CostlyCase:
    """A case that the policy got wrong. `excess_cost` is what its best action would have saved."""

    place: str
    actual: str
    action: str
    cost: float
    excess_cost: float


@dataclass(frozen=True)
class Workings:
    """What later steps need of a model's evaluation.

    `ranking` is at the prevalence in deployment, and `hull_applies` says whether the threshold
    was free to move. `effective_cases` is how many unweighted cases each class is worth.
    `steps`, thinned, is set where costs vary by case and any threshold may be chosen.
    """

    rule: DecisionRule
    ranking: Ranking | None
    steps: ThresholdCosts | None
    hull_applies: bool
    score_range: Interval | None
    effective_cases: Floats
    cost: Estimate
    saving: Estimate
    # For the policy file: what `freeze` needs, and the columns that the rule reads.
    frozen: Mapping[str, Any] | None
    inputs: Mapping[str, list[float] | None]
    # How many cases the rule was learned on, if they are not those that were charged.
    learned_from: float | None = None
    # What makes its probabilities right on the charged cases. See `monitoring.corrections`.
    corrections: list[list[float]] | None = None


@dataclass(frozen=True, eq=False)
class ModelResult:
    """One model under its policy. `metrics` holds those that apply."""

    kind: ModelKind
    rule: str
    cases: float
    baseline: Baseline
    perfect: Total
    threshold: float | None
    confusion: Confusion
    adjusted_confusion: Confusion | None
    cell_costs: Floats
    action_shares: dict[str, float]
    total_cost: float
    # The least and the most that `total_cost` can be, where rows without a class were kept.
    bounds: Interval | None = field(default=None, kw_only=True)
    mean_cost: float
    saving: float
    saving_share: float
    metrics: dict[str, float]
    metric_intervals: dict[str, Interval] | None
    per_class: dict[str, dict[str, float]] | None
    # For each figure that comes from bins: the most by which it can be off.
    error_bounds: dict[str, float] | None
    hindsight: Hindsight | None
    expected: Expected
    capacity: CapacityUse | None
    capacities: tuple[CapacityUse, ...] | None
    forced: tuple[ForcedUse, ...] | None
    requirements: tuple[RequirementResult, ...] | None
    miscalibration: Miscalibration | None
    segments: tuple[Segment, ...] | None
    share_ratios: tuple[ShareRatio, ...] | None
    segment_differences: tuple[SegmentDifference, ...] | None
    costliest: tuple[CostlyCase, ...] | None
    periods: tuple[PeriodCost, ...] | None = field(default=None, kw_only=True)
    _workings: Workings = field(repr=False)

    @property
    def _fails(self) -> bool:
        """Whether a requirement rules the model out."""
        return any(one._fails for one in self.requirements or ())

    @property
    def _charged(self) -> Confusion:
        """The counts that the costs were charged on."""
        return self.adjusted_confusion or self.confusion

    @property
    def _ranked_by(self) -> float:
        """The cost by which the models are put in order."""
        return self.expected.mean_cost

    @cached_property
    def _gross(self) -> float:
        """The size of the sums behind its totals, before rewards and costs cancel."""
        return max(float(abs(self.cell_costs).sum()), abs(self.baseline.total_cost))

    @cached_property
    def _total_weight(self) -> float:
        return float(self.confusion.counts.sum())


@dataclass(frozen=True)
class Comparison:
    """What the best model saves per case against a rival. The interval allows for every pair."""

    against: str
    kind: Rival
    mean_saving: float
    interval: Interval | None
    cases_to_settle: int | None

    @property
    def is_clear(self) -> bool:
        """Whether the best model is surely the cheaper."""
        return self.interval is not None and self.interval[0] > 0


@dataclass(frozen=True)
class Incumbent:
    """What decides the cases today, and its cost on these cases."""

    name: str
    total_cost: float
    _saving: Comparison = field(repr=False)


@dataclass(frozen=True)
class Swap:
    """The cases that the best model gives another action than the incumbent does.

    `cases` and `classes` count them. `saving` is weighted as the total costs are.
    """

    was: str
    now: str
    cases: int
    classes: dict[str, int]
    saving: float


@dataclass(frozen=True)
class Gate:
    """Whether the best model is shown to cost at most `margin` more than its rival.

    `headroom` is the lower limit of what the margin allows per case, less the model's cost.
    """

    margin: float
    against: Rival
    passed: bool
    headroom: float | None


@dataclass(frozen=True)
class Verdict:
    """Which model is cheapest on new cases, and how sure that is."""

    best: str
    too_close: list[str]
    beats_baseline: bool
    comparisons: tuple[Comparison, ...]


@dataclass(frozen=True)
class AucTest:
    """DeLong's paired test of two models' AUCs, not corrected for other pairs."""

    models: tuple[str, str]
    difference: float
    z: float
    p_value: float


@dataclass(frozen=True)
class Stretch:
    """A range over which some models, or else one constant action, are cheapest on these cases."""

    low: float
    high: float
    models: tuple[str, ...]
    action: str | None


@dataclass(frozen=True)
class Ranges:
    """Who is cheapest as one quantity moves, and the nearest switches around its given value."""

    given: float
    switch_below: float | None
    switch_above: float | None
    ranges: tuple[Stretch, ...]


@dataclass(frozen=True)
class BreakEven:
    """When the answer would change. The cost ratio is (fn - tp) / (fp - tn).

    `is_exact` is false where the scores were counted in bins.
    """

    cost_ratio: Ranges
    prevalence: Ranges
    is_exact: bool


@dataclass(frozen=True)
class UnlabelledCases:
    """The cases without a class. Others stand for those that are `estimated`, by the column
    `propensity`, and nothing stands for those that are `bounded`."""

    cases: int
    estimated: int
    bounded: int
    propensity: str | None


@dataclass(frozen=True)
class Findings:
    """A whole evaluation. `expected` is the best model's, allowing for its selection."""

    cases: float | None
    unlabelled: UnlabelledCases | None = field(default=None, kw_only=True)
    classes: tuple[str, ...]
    actions: tuple[str, ...]
    positive: str | None
    costs: Costs
    prevalence: dict[str, float] | None
    capacity: Capacity | None
    capacities: tuple[Capacity, ...] | None
    baseline: Baseline | None
    no_model: Total | None
    perfect: Total | None
    models: dict[str, ModelResult]
    expected: Expected | None
    verdict: Verdict | None
    incumbent: Incumbent | None
    swaps: tuple[Swap, ...] | None
    gate: Gate | None
    auc_tests: tuple[AucTest, ...] | None
    break_even: BreakEven | None
    split: SplitUsed | None = field(default=None, kw_only=True)
    warnings: tuple[Notice, ...]
    # Whether the baseline hands the capped action out at random.
    _baseline_fills: bool = field(repr=False)
    # Each action's share, where it draws them at random to meet the requirements.
    _baseline_shares: tuple[float, ...] | None = field(repr=False)
    # The baselines that cannot meet the requirements, and how sure those must be.
    _unbound: tuple[str, ...] = field(repr=False)
    _confidence: float = field(repr=False)
