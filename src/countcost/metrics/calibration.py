"""Calibration slope, intercept and observed to expected, and each case's influence on them.

A case's influence is how far one more unit of its weight would move a figure. Summing the squares
gives the sandwich variance, which holds under weights and whether or not the model is right.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from countcost.core.logistic import CERTAIN, expit, logit, softplus
from countcost.core.types import Bools, Floats

_MOST_STEPS = 100
# Newton's method leaves an error of about the square of its last step.
_LAST_STEP = 1e-6


def log_odds(probabilities: Floats) -> Floats:
    """The logit, which is infinite for a certainty."""
    finite: Floats = logit(probabilities, edge=CERTAIN)
    is_certain = (probabilities <= CERTAIN) | (probabilities >= 1 - CERTAIN)
    return np.where(is_certain, np.copysign(np.inf, finite), finite)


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
        x, weights = self._x[self._open], self._open_weights
        wanted = self._observed - float(self.weights[self._x == np.inf].sum())
        share = wanted / (float(weights.sum()) or math.nan)
        if not 1e-14 < share < 1 - 1e-14:
            return math.nan
        # Newton's method overshoots where the probabilities are extreme, so it is kept within
        # bounds on the answer, and gives way to bisection unless its steps shrink.
        centre = math.log(share / (1 - share))
        low, high = centre - float(x.max()), centre - float(x.min())
        shift, last = min(max(0.0, low), high), high - low
        while high - low > 1e-13:
            fitted = expit(x + shift)
            over = float(weights @ fitted) - wanted
            step = over / (float(weights @ (fitted * (1 - fitted))) or math.nan)
            if abs(step) < _LAST_STEP:
                return shift - step
            low, high = (low, shift) if over > 0 else (shift, high)
            if not (low < shift - step < high and abs(step) < last / 2):
                step = shift - (low + high) / 2
            shift, last = shift - step, abs(step)
        return shift

    @property
    def slope(self) -> float:
        """The coefficient of the log odds in a logistic regression of the outcome on them."""
        return float(self._line[1])

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the finite log odds."""
        if not self._open.any():
            return 0.0
        return math.sqrt(np.average(self._away**2, weights=self._open_weights))

    def influences(self, cases: "Forecasts") -> dict[str, Floats]:
        """Some cases' influences on the slope, the intercept and the log of the ratio."""
        is_positive, probabilities, is_open = cases.is_positive, cases.probabilities, cases._open
        found = {}
        if self.observed_to_expected > 0:
            found["observed_to_expected"] = (
                is_positive / self._observed - probabilities / self._expected
            )
        if not math.isnan(self.intercept):
            fitted = expit(self._x + self.intercept)
            information = float(self.weights @ (fitted * (1 - fitted))) or math.nan
            fitted = fitted if cases is self else expit(cases._x + self.intercept)
            found["calibration_intercept"] = (is_positive - fitted) / information
        if not math.isnan(self.slope):
            (level, slope), away = self._line, np.where(is_open, cases._x, 0.0) - self._centre
            fitted = expit(level + slope * away)
            _, (both, own) = self._covariance(
                fitted[is_open] if cases is self else expit(level + slope * self._away)
            )
            found["calibration_slope"] = (is_positive - fitted) * is_open * (both + own * away)
        return found

    @cached_property
    def _x(self) -> Floats:
        return log_odds(self.probabilities)

    @cached_property
    def _open(self) -> Bools:
        return np.isfinite(self._x)

    @cached_property
    def _open_weights(self) -> Floats:
        return self.weights[self._open]

    @cached_property
    def _centre(self) -> float:
        return float(np.average(self._x[self._open], weights=self._open_weights))

    @cached_property
    def _away(self) -> Floats:
        """How far each of the finite log odds is from their centre."""
        return self._x[self._open] - self._centre

    @cached_property
    def _observed(self) -> float:
        return float(self.weights[self.is_positive].sum())

    @cached_property
    def _expected(self) -> float:
        return float(self.weights @ self.probabilities)

    def _covariance(self, fitted: Floats) -> Floats:
        """The inverse of the information, where a line gives these probabilities."""
        variances = self._open_weights * fitted * (1 - fitted)
        a, b, d = variances.sum(), variances @ self._away, (variances * self._away) @ self._away
        with np.errstate(all="ignore"):
            return np.asarray(np.array([[d / a, -b / a], [-b / a, 1]]) / (d - b / a * b))

    @cached_property
    def _line(self) -> Floats:
        """The log odds at the centre and the slope, by Newton's method. NaN if none is likeliest.

        Under any positive slope, a certainty that came true adds nothing to the likelihood, and
        one that did not makes it 0.
        """
        undefined = np.full(2, np.nan)
        x, y, weights = self._x[self._open], self.is_positive[self._open], self._open_weights
        was_wrong = (self.is_positive != (self._x > 0)) & ~self._open
        if was_wrong.any() or y.all() or not y.any():
            return undefined
        of_positives, of_negatives = x.compress(y), x.compress(~y)
        if of_positives.min() >= of_negatives.max() or of_positives.max() <= of_negatives.min():
            return undefined
        away, sign = self._away, 1.0 - 2.0 * y

        def loss(line: Floats) -> float:
            return float(weights @ softplus(sign * (line[0] + line[1] * away)))

        sides, furthest = np.array([weights @ y, weights @ ~y]), abs(away).max()
        line = np.array([self._centre, 1.0])
        if loss(line) >= sides @ np.log1p(sides[::-1] / sides):
            line = np.array([math.log(sides[0] / sides[1]), 0.0])
        for _ in range(_MOST_STEPS):
            fitted = expit(line[0] + line[1] * away)
            errors = weights * (y - fitted)
            with np.errstate(all="ignore"):
                step = self._covariance(fitted) @ [errors.sum(), errors @ away]
            if not np.isfinite(step).all():
                break
            if (abs(step) <= _LAST_STEP * (1 + abs(line))).all():
                return line + step if line[1] > 0 or self._open.all() else undefined
            # A step that moves no log odds by more than 1 changes no variance by more than a
            # factor of e, and so is sure to lower the loss.
            if abs(step[0]) + abs(step[1]) * furthest > 1:
                most = loss(line) * (1 + 1e-12)
                while loss(line + step) > most:
                    step /= 2
            line = line + step
        return undefined
