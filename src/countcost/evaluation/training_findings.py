"""What `train` finds. Attributes bear the names of the JSON keys."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from countcost.core.costs import Costs
from countcost.core.errors import Notice
from countcost.evaluation.findings import (
    Expected,
    Findings,
    Interval,
    PeriodCost,
    SplitUsed,
    Total,
    Verdict,
)
from countcost.metrics.confusion import Baseline


@dataclass(frozen=True)
class Candidate:
    """One model under one method, at its plain out-of-fold cost. `interval` is of the mean."""

    name: str
    model: str
    method: str
    total_cost: float
    mean_cost: float
    interval: Interval | None
    saving_share: float


@dataclass(frozen=True, eq=False)
class TrainingFindings:
    """Candidates, cheapest first. `expected` is the first one's, allowing for its selection.

    `left_out` gives a reason for each column that is no feature: "ignored", "costs", "split",
    "identifier" or "constant". `periods` are the first candidate's.
    """

    cases: float
    classes: tuple[str, ...]
    actions: tuple[str, ...]
    positive: str | None
    costs: Costs
    folds: int
    split: SplitUsed | None
    periods: tuple[PeriodCost, ...] | None
    features: tuple[str, ...]
    left_out: dict[str, str]
    baseline: Baseline
    no_model: Total | None
    perfect: Total
    candidates: tuple[Candidate, ...]
    expected: Expected
    verdict: Verdict
    warnings: tuple[Notice, ...]
    # The evaluation of the out-of-fold actions.
    _found: Findings = field(repr=False)


def ranked_candidates(
    found: Findings, parts: Mapping[str, tuple[str, str]]
) -> tuple[Candidate, ...]:
    """The evaluated candidates, cheapest first. `parts` gives each one's model and method."""
    each = [
        Candidate(
            name, *parts[name], m.total_cost, m.mean_cost, m.expected.interval, m.saving_share
        )
        for name, m in found.models.items()
    ]
    return tuple(sorted(each, key=lambda candidate: candidate.total_cost))
