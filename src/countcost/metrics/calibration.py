"""Calibration slope, intercept and observed to expected, and each case's influence on them.

A case's influence is how far one more unit of its weight would move a figure. Summing the squares
gives the sandwich variance, which holds under weights and whether or not the model is right.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from countcost.core.types import Bools, Floats

# A probability this near 0 or 1 is a certainty: there are no floats between it and 1.
CERTAIN = float(np.finfo(np.float64).eps)
_MOST_STEPS = 100


def log_odds(probabilities: Floats) -> Floats:
    """The logit, which is infinite for a certainty."""
    p = np.clip(probabilities, CERTAIN, 1 - CERTAIN)
    is_certain = (p == CERTAIN) | (p == 1 - CERTAIN)
    return np.where(is_certain, np.copysign(np.inf, p - 0.5), np.log(p / (1 - p)))


@dataclass(frozen=True, eq=False)
class Forecasts:
    """Probabilities of the positive class, what happened, and each one's weight, above 0."""

    is_positive: Bools
    probabilities: Floats
    weights: Floats

    @cached_property
    def observed_to_expected(self) -> float:
        """The positives that there were, over those that the probabilities promised."""
        return self._observed / (self._expected or math.nan)

    @cached_property
    def intercept(self) -> float:
        """The shift in log odds that makes the expected positives equal those observed."""
        x, weights = self._x[self._open], self.weights[self._open]
        wanted = self._observed - float(self.weights[self._x == np.inf].sum())
        share = wanted / (float(weights.sum()) or math.nan)
        if not 1e-14 < share < 1 - 1e-14:
            return math.nan
        # Bisection, since Newton's method overshoots where the probabilities are extreme.
        centre = math.log(share / (1 - share))
        low, high = centre - float(x.max()), centre - float(x.min())
        while high - low > 1e-13:
            middle = (low + high) / 2
            is_over = weights @ _expit(x + middle) > wanted
            low, high = (low, middle) if is_over else (middle, high)
        return (low + high) / 2

    @property
    def slope(self) -> float:
        """The coefficient of the log odds in a logistic regression of the outcome on them."""
        return float(self._line[1])

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the finite log odds."""
        x, weights = self._x[self._open], self.weights[self._open]
        if not len(x):
            return 0.0
        return math.sqrt(np.average((x - self._centre) ** 2, weights=weights))

    def influences(self, is_positive: Bools, probabilities: Floats) -> dict[str, Floats]:
        """Some cases' influences on the slope, the intercept and the log of the ratio."""
        x = log_odds(probabilities)
        is_open = np.isfinite(x)
        found = {}
        if self.observed_to_expected > 0:
            found["observed_to_expected"] = (
                is_positive / self._observed - probabilities / self._expected
            )
        if not math.isnan(self.intercept):
            fitted = _expit(self._x + self.intercept)
            information = float(self.weights @ (fitted * (1 - fitted))) or math.nan
            found["calibration_intercept"] = (
                is_positive - _expit(x + self.intercept)
            ) / information
        if not math.isnan(self.slope):
            design = self._design(np.where(is_open, x, 0.0))
            errors = (is_positive - _expit(design @ self._line)) * is_open
            found["calibration_slope"] = errors * (design @ self._covariance(self._line)[1])
        return found

    @cached_property
    def _x(self) -> Floats:
        return log_odds(self.probabilities)

    @cached_property
    def _open(self) -> Bools:
        return np.isfinite(self._x)

    @cached_property
    def _centre(self) -> float:
        return float(np.average(self._x[self._open], weights=self.weights[self._open]))

    @cached_property
    def _observed(self) -> float:
        return float(self.weights[self.is_positive].sum())

    @cached_property
    def _expected(self) -> float:
        return float(self.weights @ self.probabilities)

    def _design(self, x: Floats) -> Floats:
        return np.column_stack([np.ones(len(x)), x - self._centre])

    def _covariance(self, line: Floats) -> Floats:
        """The inverse of the information."""
        design = self._design(self._x[self._open])
        fitted = _expit(design @ line)
        (a, b), (_, d) = design.T * (self.weights[self._open] * fitted * (1 - fitted)) @ design
        with np.errstate(all="ignore"):
            return np.asarray(np.array([[d / a, -b / a], [-b / a, 1]]) / (d - b / a * b))

    @cached_property
    def _line(self) -> Floats:
        """The log odds at the centre and the slope, by Newton's method. NaN if none is likeliest.

        Under any positive slope, a certainty that came true adds nothing to the likelihood, and
        one that did not makes it 0.
        """
        undefined = np.full(2, np.nan)
        x, y, weights = self._x[self._open], self.is_positive[self._open], self.weights[self._open]
        was_wrong = (self.is_positive != (self._x > 0)) & ~self._open
        if was_wrong.any() or y.all() or not y.any():
            return undefined
        if x[y].min() >= x[~y].max() or x[y].max() <= x[~y].min():
            return undefined
        design, sign = self._design(x), np.where(y, -1.0, 1.0)

        def loss(line: Floats) -> float:
            return float(weights @ softplus(sign * (design @ line)))

        line = np.array([math.log(weights[y].sum() / weights[~y].sum()), 0.0])
        for _ in range(_MOST_STEPS):
            step = self._covariance(line) @ (weights * (y - _expit(design @ line)) @ design)
            if not np.isfinite(step).all():
                break
            if (abs(step) <= 1e-9 * (1 + abs(line))).all():
                return line + step if line[1] > 0 or self._open.all() else undefined
            most = loss(line) * (1 + 1e-12)
            while loss(line + step) > most:
                step /= 2
            line = line + step
        return undefined


def softplus(x: Floats) -> Floats:
    """`log(1 + exp(x))`. NumPy's `logaddexp` is not vectorised, and several times slower."""
    return np.asarray(np.maximum(x, 0) + np.log1p(np.exp(-abs(x))))


def _expit(x: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-x)))
