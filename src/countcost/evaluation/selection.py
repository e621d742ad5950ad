"""Many candidates on the same cases: their ranking, and what the pick of them should cost."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from countcost.core.costs import Costs
from countcost.core.errors import Notice
from countcost.core.types import Floats
from countcost.evaluation.findings import Expected, Findings, Interval, Total, Verdict
from countcost.metrics.confusion import Baseline

_DRAWS = 1_000
# Rows are resampled in this many random batches at most, so the work does not grow with them.
_BATCHES = 2_000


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

    `left_out` gives a reason for each column that is no feature: "ignored", "costs", "identifier"
    or "constant".
    """

    cases: float
    classes: tuple[str, ...]
    actions: tuple[str, ...]
    positive: str | None
    costs: Costs
    folds: int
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


def ranked(found: Findings, parts: Mapping[str, tuple[str, str]]) -> tuple[Candidate, ...]:
    """The evaluated candidates, cheapest first. `parts` gives each one's model and method."""
    each = [
        Candidate(
            name, *parts[name], m.total_cost, m.mean_cost, m.expected.interval, m.saving_share
        )
        for name, m in found.models.items()
    ]
    return tuple(sorted(each, key=lambda candidate: candidate.total_cost))


def optimism(losses: Floats, seed: int) -> float:
    """How much dearer per case the cheapest column of `losses` should be on new cases.

    The cheapest of many is partly the luckiest. So the choice is made again on bootstrap samples
    of the rows, and each choice is charged on the rows that its sample left out (Tsamardinos,
    Greasidou and Borboudakis, 2018). Charging it against the actual winner, on those same rows,
    removes most of the resampling noise, and gives 0 where the winner always wins.
    """
    random, rows = np.random.default_rng(seed), len(losses)
    size = min(rows, _BATCHES)
    batch = random.permutation(rows) % size
    excess = losses - losses[:, [losses.sum(axis=0).argmin()]]
    sums = np.column_stack([np.bincount(batch, column) for column in excess.T])
    drawn = random.multinomial(size, np.full(size, 1 / size), _DRAWS).astype(np.float64)
    picked, left = (drawn @ sums).argmin(axis=1), (drawn == 0).astype(np.float64)
    extra = (left @ sums)[np.arange(_DRAWS), picked].sum()
    return max(float(extra / (left @ np.bincount(batch)).sum()), 0.0)


def after_selection(found: Findings, selection_bias: float) -> Expected:
    """The winner's cost and saving per new case, once its `optimism` is added."""
    assert found.verdict is not None
    best = found.models[found.verdict.best]
    cost, saving = (
        replace(estimate, mean=estimate.mean + shift).widened([selection_bias])
        for estimate, shift in (
            (best._workings.cost, selection_bias),
            (best._workings.saving, -selection_bias),
        )
    )
    if best.expected.interval is None:
        return Expected(cost.mean, None, saving.mean, None)
    return Expected(cost.mean, cost.interval(), saving.mean, saving.interval())
