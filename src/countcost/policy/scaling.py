"""Temperature scaling with a bias for each class, ahead of calibrating the classes one by one.

Class weights in training multiply each class's odds by a factor. What that does to one class's
probability depends on all the others, so no curve in that probability alone can undo it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from countcost.core.ops import NUMPY, Ops
from countcost.core.sums import normalised
from countcost.core.types import Bools, Column, Floats
from countcost.policy.calibration import posterior
from countcost.policy.sample import CaseSample

# Each step of the fit takes time in the square of the number of classes.
MOST_CLASSES = 30
COLDEST, HOTTEST, MOST_BIAS = 0.02, 50.0, 100.0
# Prior standard deviations, of one over the temperature and of each bias.
_POWER, _BIAS = 0.4, 1.0
_USUAL_FLOOR, _LEAST_FLOOR = 1e-12, 1e-300
# No more than this share of the distinct probabilities may be lost under the floor.
_MOST_FLOORED = 0.01


@dataclass(frozen=True)
class Scaling:
    """The softmax of `log(max(probability, floor)) / temperature + bias`."""

    floor: float
    temperature: Column
    biases: tuple[Column, ...]

    def scaled(self, probabilities: Sequence[Column], ops: Ops = NUMPY) -> list[Column]:
        odds = (
            ops.exp(ops.log(ops.maximum(p, self.floor)) / self.temperature + bias)
            for p, bias in zip(probabilities, self.biases, strict=True)
        )
        return normalised(odds, ops)


def scalings(sample: CaseSample, fits: Sequence[Bools]) -> Iterator[Scaling]:
    """A scaling for each set of rows, drawn towards none by the probability that none is due."""
    given = np.array(sample.scores)
    classes, floor = len(given), _floor(given)
    logs = np.log(np.maximum(given, floor))
    # The evidence is the cases, whatever each class weighs. The weights only shift the odds.
    units = sample.units(sample.actual, classes)
    units[np.bincount(sample.actual, minlength=classes) == 0] = units[sample.actual].min()
    evidence, spread = sample.weights / units[sample.actual], np.array([_POWER] + [_BIAS] * classes)
    terms = np.zeros(classes + 1)
    for rows in fits:
        terms, against = _maximise(
            logs[:, rows], -np.log(units), sample.actual[rows], evidence[rows], spread, terms
        )
        power, *biases = (terms * posterior(np.array([against]), 0.5)).tolist()
        temperature = 1 / min(max(1 + power, 1 / HOTTEST), 1 / COLDEST)
        yield Scaling(floor, temperature, tuple(np.clip(biases, -MOST_BIAS, MOST_BIAS).tolist()))


def _floor(given: Floats) -> float:
    """A zero is a probability too small for the model to show, and a few that are vanishingly small
    would rule the fit. Where such probabilities are many, as from naive Bayes, their sizes count.
    """
    if (floor := float(given.min(initial=1.0, where=given > 0)) / 2) >= _USUAL_FLOOR:
        return floor
    low = float(np.quantile(np.unique(given[given > 0]), _MOST_FLOORED, method="higher"))
    return min(max(low, _LEAST_FLOOR), _USUAL_FLOOR)


def _maximise(
    logs: Floats, offset: Floats, actual: Column, evidence: Floats, spread: Floats, terms: Floats
) -> tuple[Floats, float]:
    """The most probable extra power and biases, and their log Bayes factor against zeros."""
    own = logs[actual, np.arange(len(actual))]
    seen = np.append(evidence @ own, np.bincount(actual, evidence, len(logs)))

    def at(terms: Floats) -> tuple[float, Floats]:
        line = (1 + terms[0]) * logs + (terms[1:] + offset)[:, None]
        odds = np.exp(line - (top := line.max(axis=0)))
        total = odds.sum(axis=0)
        prior = (terms / spread) @ (terms / spread) / 2
        return float(evidence @ (top + np.log(total)) - seen @ terms + prior), odds / total

    current, p = at(terms)
    for _ in range(50):
        weighted, mean = p * evidence, (p * logs).sum(axis=0)
        apart = logs - mean
        hessian = np.diag(np.append((weighted * apart**2).sum(), weighted.sum(axis=1)) + spread**-2)
        hessian[0, 1:] = hessian[1:, 0] = (weighted * apart).sum(axis=1)
        hessian[1:, 1:] -= weighted @ p.T
        gradient = np.append(evidence @ mean, weighted.sum(axis=1)) - seen + terms / spread**2
        step = np.linalg.lstsq(hessian, gradient)[0]
        if gradient @ step < 1e-11 * evidence.sum():
            terms, current = terms - step, current - gradient @ step / 2
            break
        while (tried := at(terms - step))[0] > current and abs(step).max() > 1e-9:
            step /= 2
        terms, (current, p) = terms - step, tried
    volume = np.linalg.slogdet(hessian * np.outer(spread, spread))[1] / 2
    return terms, float(at(0 * terms)[0] - current - volume)
