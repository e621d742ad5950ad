"""What monitoring finds. Attributes bear the names of the JSON keys.

A field that starts with `_` is for other layers to draw on, and stays out of the JSON.
"""

from dataclasses import dataclass, field

from countcost.core.costs import Costs
from countcost.core.errors import Notice
from countcost.evaluation.findings import Interval
from countcost.policy.rules import DecisionRule


@dataclass(frozen=True)
class Promised:
    """What the policy was expected to cost a new case, and the cases that it was learned on."""

    mean_cost: float
    interval: Interval | None
    cases: float
    action_shares: dict[str, float]
    class_shares: dict[str, float]


@dataclass(frozen=True)
class Estimated:
    """The mean cost from the scores alone, if the mix of cases moved or if the class shares did."""

    covariate_shift: float | None
    label_shift: float | None


@dataclass(frozen=True)
class RequirementCheck:
    """A requirement in one period. `broken` is its alarm, which also draws on earlier periods."""

    requirement: str
    value: float | None
    broken: bool | None


@dataclass(frozen=True)
class Period:
    """One period. It has a `mean_cost` only if no missing outcome could change that.

    Otherwise `bounds` holds the least and the most that its mean cost can turn out to be. `drift`
    says whether `psi` is above `psi_limit`, which is as far as sampling noise goes. `class_mix` is
    what the change in class shares adds to the promised cost. `alarm` is None where missing
    outcomes leave it open.
    """

    period: str
    cases: float
    labelled: float
    action_shares: dict[str, float]
    psi: float | None
    psi_limit: float | None
    drift: bool | None
    mean_cost: float | None
    interval: Interval | None
    bounds: Interval | None
    class_mix: float | None
    estimated: Estimated
    requirements: tuple[RequirementCheck, ...] | None
    alarm: bool | None


@dataclass(frozen=True)
class Alarm:
    """An alarm that is still on: the likeliest first period of the rise, and the first alarm."""

    since: str
    raised: str


@dataclass(frozen=True)
class Change:
    """The labelled periods since the rise began, or all of them if there is no alarm.

    `mean_excess` is their cost per case less the promise, and `class_mix` is the part of it that
    comes from `class_shares` differing from those that the policy was learned on.
    """

    first: str
    last: str
    periods: int
    cases: float
    mean_cost: float
    interval: Interval | None
    mean_excess: float | None
    excess_interval: Interval | None
    class_mix: float | None
    class_shares: dict[str, float] | None
    estimated: Estimated
    # Those of its periods that have every outcome.
    _places: tuple[int, ...] = field(repr=False)


@dataclass(frozen=True)
class Relearning:
    """What a policy learned on the periods of the change would save a case, out of fold."""

    mean_saving: float
    interval: Interval | None


@dataclass(frozen=True)
class MonitorGate:
    """It fails if a requirement is broken, or if the cost as of `period` is shown to exceed the
    promise by more than `margin`."""

    margin: float
    passed: bool
    period: str
    _is_dear: bool = field(repr=False)


@dataclass(frozen=True)
class MonitorFindings:
    """A policy's record. `period` is the length of one, if they are dates."""

    cases: float
    classes: tuple[str, ...]
    actions: tuple[str, ...]
    positive: str | None
    costs: Costs
    time: str
    period: str | None
    promised: Promised | None
    periods: tuple[Period, ...]
    alarm: Alarm | None
    change: Change | None
    relearning: Relearning | None
    gate: MonitorGate | None
    warnings: tuple[Notice, ...]
    _rule: DecisionRule = field(repr=False)
    # Whether the PSI is of the scores, and not of the actions.
    _has_bands: bool = field(repr=False)
    # The period that the warning `scores_shifted` is about.
    _shifted: str | None = field(repr=False)
