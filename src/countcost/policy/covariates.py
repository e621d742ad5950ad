"""Fitting shifts: a column moves the calibration as far as its evidence warrants.

Each column's effects have a spike-and-slab prior: they are all zero, or else normal with one of a
few spreads. For a category that is a random effect by segment. The columns take turns, each given
the others' posterior means, and the curve in the score is fitted again after each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.logistic import expit
from countcost.core.types import Bools, Floats, Ints
from countcost.policy.calibration import Calibration, Calibrator, posterior
from countcost.policy.sample import CaseSample, ScoreBins
from countcost.policy.shifts import CategoryShift, NumberShift, Shift
from countcost.policy.trust import trusted_calibrations

# In log-odds: for each segment, or for each standard deviation of a number.
_SPREADS = np.array([0.25, 0.5, 1.0])
# The prior probability that a column matters. Nobody asked about an amount, so it needs more proof.
_ASKED, _UNASKED = 0.5, 0.2
LEAST_SEGMENT = 20
_TAIL, _SKEWED, _SETTLED = 0.002, 1.0, 2e-3


@dataclass(frozen=True)
class Covariate:
    """A column as a regression sees it: row `i` gains `effects[codes[i]] * values[i]`.

    A number has one effect, and `line` turns it into `values`, in units of `scale`.
    """

    column: str
    prior: float
    codes: Ints
    values: Floats
    names: Sequence[str] = ("",)
    line: NumberShift | None = None
    scale: float = 1.0

    def shift(self, effects: Sequence[Floats]) -> Shift:
        """What a rule holds, given the effects for each calibration."""
        if self.line:
            return replace(self.line, slopes=tuple(float(e[0]) / self.scale for e in effects))
        named = (zip(self.names, each.tolist(), strict=True) for each in effects)
        return CategoryShift(
            self.column, tuple({n: e for n, e in sorted(one) if e} for one in named)
        )


def covariates(sample: CaseSample) -> list[Covariate]:
    """The columns that vary. How each is coded depends on its own values, and on no label."""
    found = [_category(column, *coded, sample) for column, coded in sample.categories.items()]
    for column, values in {**sample.numbers, **sample.amounts}.items():
        found.append(_number(column, values, sample))
    return [one for one in found if one is not None]


def _category(
    column: str, names: Sequence[str], codes: Ints, sample: CaseSample
) -> Covariate | None:
    sizes = np.bincount(codes, sample.cases, len(names))
    large = np.flatnonzero(sizes >= LEAST_SEGMENT)
    if not len(large) or np.count_nonzero(sizes) < 2:
        return None
    place = np.full(len(names), -1)
    place[large] = np.arange(len(large))
    own, kept = place[codes], [names[j] for j in large.tolist()]
    return Covariate(column, _ASKED, np.maximum(own, 0), np.where(own >= 0, 1.0, 0.0), kept)


def _number(column: str, values: Floats, sample: CaseSample) -> Covariate | None:
    order = np.argsort(values)
    ordered, upto = values[order], np.cumsum(sample.cases[order])

    def quantile(share: float, above: float = 0.0) -> float:
        return float(ordered[np.searchsorted(upto, above + share * (upto[-1] - above))])

    def moment(x: Floats, power: int) -> float:
        return float(np.average(x**power, weights=sample.cases))

    # Clipping keeps a few wild values from setting the slope.
    low, high = quantile(_TAIL), quantile(1 - _TAIL)
    if not 1e-100 < high - low < 1e100:
        return None
    line = NumberShift(column, False, low, high, quantile(0.5))
    unit = line.distance(values) / (high - low)
    unit -= moment(unit, 1)
    is_skewed = moment(unit, 3) > _SKEWED * moment(unit, 2) ** 1.5
    if low >= 0 and (is_skewed or column in sample.amounts):
        zeros = float(sample.cases[values <= 0].sum())
        # A zero has no logarithm, and counts as one of the least amounts.
        floor = low or quantile(0.02, zeros)
        if low or floor < high / 4:
            line = NumberShift(column, True, floor, high, max(line.centre, floor))
    distance = line.distance(values)
    if not (scale := moment(distance - moment(distance, 1), 2) ** 0.5):
        return None
    prior = _ASKED if column in sample.numbers else _UNASKED
    codes = np.zeros(len(values), dtype=np.intp)
    return Covariate(column, prior, codes, distance / scale, line=line, scale=scale)


def curves_and_effects(
    sample: CaseSample,
    positive: int,
    scores: Sequence[Floats],
    fits: Sequence[Bools],
    columns: Sequence[Covariate],
) -> list[tuple[Calibration, list[Floats]]]:
    """For each fit's scores and rows: one class's calibration, and each column's effects."""
    bins = ScoreBins(sample, scores[0], positive)
    first = bins.place(scores[0])
    calibrator = Calibrator(bins.counts(first, fits[0]))
    trials = sample.weights / np.where(bins.is_positive, *bins.units)
    found = []
    for score, rows in zip(scores, fits, strict=True):
        place = first if score is scores[0] else bins.place(score)
        counts = bins.counts(place, rows)
        terms = calibrator.maximise(counts.evidence[0], np.add(*counts.evidence))
        own = [replace(c, codes=c.codes[rows], values=c.values[rows]) for c in columns]
        cases = (place[rows], (trials * bins.is_positive)[rows], trials[rows])
        terms, effects, matters = _backfit(calibrator, terms, own, *cases)
        found.append((calibrator.curve(terms, counts.tilt), counts, 1 - matters, effects))
    curves, samples, shares, by_fit = zip(*found, strict=True)
    return list(zip(trusted_calibrations(curves, samples, shares), by_fit, strict=True))


def _backfit(
    calibrator: Calibrator,
    terms: Floats,
    columns: Sequence[Covariate],
    place: Ints,
    positives: Floats,
    trials: Floats,
) -> tuple[Floats, list[Floats], float]:
    """The curve's terms, each column's effects, and the greatest probability that one matters."""
    effects, weights = [np.zeros(len(c.names)) for c in columns], [0.0] * len(columns)
    offset = np.zeros(len(place))
    for _ in range(30):
        moved = 0.0
        for j, column in enumerate(columns):
            probability = expit((calibrator.design @ terms)[place] + offset)
            residuals, variances = positives - trials * probability, trials * probability
            variances *= 1 - probability
            means, factors = _slabs(calibrator, column, effects[j], place, residuals, variances)
            chances = posterior(factors, column.prior)
            # Until it is likelier than not to matter, a column stays out of the policy.
            if weights[j] or chances.sum() > 0.5:
                weights[j] = float(chances.sum())
                step = np.clip(chances @ means - effects[j], -1, 1)
                effects[j] = effects[j] + step
                offset += step[column.codes] * column.values
                terms = calibrator.maximise(positives, trials, place, offset)
                moved = max(moved, abs(step).max())
        if moved < _SETTLED:
            break
    return terms, effects, max(weights, default=0.0)


def _slabs(
    calibrator: Calibrator,
    column: Covariate,
    effects: Floats,
    place: Ints,
    residuals: Floats,
    variances: Floats,
) -> tuple[Floats, Floats]:
    """Under each spread: the effects' posterior means, and their log Bayes factor against zeros.

    The likelihood is taken as normal about the present fit, with the curve integrated out. The
    information is then a diagonal less a matrix of low rank, so many segments cost little.
    """
    design, size = calibrator.design, len(effects)
    curve = (design.T * np.bincount(place, variances, len(design))) @ design + calibrator.precision
    cells = np.bincount(place * size + column.codes, variances * column.values, len(design) * size)
    cross = design.T @ cells.reshape(-1, size)
    own = np.bincount(column.codes, variances * column.values**2, size)
    slope = np.bincount(column.codes, residuals * column.values, size)
    score = slope + own * effects - cross.T @ np.linalg.solve(curve, cross @ effects)
    means, factors = [], []
    for spread in _SPREADS:
        diagonal = own + spread**-2
        rest = curve - (cross / diagonal) @ cross.T
        means.append(
            (score + cross.T @ np.linalg.solve(rest, cross @ (score / diagonal))) / diagonal
        )
        volume = np.log(diagonal * spread**2).sum()
        volume += np.linalg.slogdet(rest)[1] - np.linalg.slogdet(curve)[1]
        factors.append((score @ means[-1] - volume) / 2)
    return np.array(means), np.array(factors)
