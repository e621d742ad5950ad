"""What a policy's file promises, and what it remembers of the cases that it was learned on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from countcost.core.sums import normalised
from countcost.core.types import Column, Floats
from countcost.evaluation.gate import worsening
from countcost.evaluation.intervals import TAIL, Estimate, critical_value
from countcost.policy.forced import first_match
from countcost.policy.policy_file import PolicyFile
from countcost.policy.rules import DecisionRule, ScoreRule
from countcost.policy.stored_parts import PARTS
from countcost.problem.rows import Rows

# Each class's probability in each row, given the row's action.
Beliefs = Callable[[Rows, Column], list[Column]]
# No factor could move a probability of 0.
_LEAST = 1e-9


@dataclass(frozen=True)
class Promise:
    """A policy file's `learned_on`."""

    rule: DecisionRule
    known: Mapping[str, Any]

    @property
    def cells(self) -> Floats:
        """Each class and action's share of the cases."""
        return np.array(self.known["cells"], dtype=np.float64)

    @property
    def class_shares(self) -> Floats:
        return np.asarray(self.cells.sum(axis=1))

    def limit(self, margin: float = 0.0) -> Estimate | None:
        """The promised cost, made worse by a margin, with the error that its interval implies."""
        if self.known["interval"] is None:
            return None
        mean, z = self.known["mean_cost"], critical_value(TAIL)
        factor = worsening(margin, mean)
        below, above = (abs(factor * (end - mean)) for end in self.known["interval"])
        error = (below + above) / (2 * z)
        # Cornish and Fisher: a skew g moves both limits by g * (z**2 - 1) / 6 standard errors, and
        # `Estimate.interval` takes g to be twice that of the influences.
        third = 3 * (above - below) * error**2 / (z**2 - 1) / 2
        return Estimate(mean * factor, error**2, third, 0.0, 0.0)

    @property
    def case_variance(self) -> float:
        """The variance of one case's cost, with anything that groups or periods added to it."""
        limit = self.limit()
        return limit.variance * float(self.known["effective_cases"]) if limit else 0.0

    def class_mix(self, shares: Floats) -> float | None:
        """What other class shares add to the cost, if each class costs what it did."""
        if self.known["class_costs"] is None or (shares[self.class_shares == 0] > 0).any():
            return None
        return float((shares - self.class_shares) @ self.known["class_costs"]) + 0.0


def promise_of(stored: PolicyFile) -> Promise | None:
    """Format 1 promises nothing."""
    return Promise(stored.rule, stored.learned_on) if stored.learned_on else None


def is_calibrated(rule: DecisionRule) -> bool:
    """Whether a rule's probabilities were fitted to outcomes."""
    return isinstance(rule, ScoreRule) and rule.calibration is not None


def calibrated(rule: DecisionRule, curves: Any) -> Beliefs | None:
    """By the rule's own calibration, or else by `curves`, a stored one of its score."""
    if is_calibrated(rule):
        return lambda rows, _: rule.probabilities(rows)
    if curves is None:
        return None
    (curve,) = PARTS["calibration"].read(curves)

    def of_score(rows: Rows, _: Column) -> list[Column]:
        positive = curve.probability(rows.numbers[rule.model.columns[0]], rows.ops)
        return [positive, 1 - positive][:: -1 if rule.positive else 1]

    return of_score


def corrected(beliefs: Beliefs, rule: DecisionRule, factors: Sequence[Sequence[float]]) -> Beliefs:
    """Beliefs with each class's probability multiplied by its factor. See `corrections`."""

    def moved(rows: Rows, action: Column) -> list[Column]:
        ops, part = rows.ops, first_match(rule.forced, rows)
        pairs = zip(beliefs(rows, action), zip(*factors, strict=True), strict=True)
        return normalised((ops.maximum(p, _LEAST) * ops.pick(part, list(f)) for p, f in pairs), ops)

    return moved


def beliefs_of(stored: PolicyFile) -> Beliefs | None:
    """The best that the file knows: the rule's own calibration, or else one of its score, or else
    the classes' shares under each action. A file that has none of them is taken at its word."""
    rule, promise = stored.rule, promise_of(stored)
    if promise is None:
        return (lambda rows, _: rule.probabilities(rows)) if rule.has_probabilities else None
    if (beliefs := calibrated(rule, promise.known["calibration"])) is not None:
        factors = promise.known["corrections"]
        return beliefs if factors is None else corrected(beliefs, rule, factors)
    cells = promise.cells
    # An action that was never taken says nothing of the class.
    cells = np.where(cells.any(axis=0), cells, promise.class_shares[:, None])
    table = (cells / cells.sum(axis=0)).tolist()
    return lambda rows, action: [rows.ops.pick(action, by_action) for by_action in table]
