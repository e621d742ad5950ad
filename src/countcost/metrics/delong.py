"""DeLong's variance of the AUC, and his paired test of two. Weights are counts of cases."""

import math
from collections.abc import Sequence

import numpy as np

from countcost.core import threads
from countcost.core.sums import running_totals
from countcost.core.types import Bools, Floats, Ints
from countcost.metrics.bands import Z_95
from countcost.metrics.ranking import Ranking
from countcost.metrics.sorting import gather, run_starts, sort_rows

_FEWEST_WRONG = 3
# A sum of squared gaps that is less than this share of its terms has lost too many digits.
_CANCELLED = 1e-4
# So many rows of every model are copied at a time.
_BLOCK = 4_096


def auc_variance(ranking: Ranking) -> float:
    """The variance of the AUC; NaN unless each class has more than one case."""
    if ranking.positives <= 1 or ranking.negatives <= 1:
        return math.nan
    sweep, auc = ranking._sweep, ranking.auc
    steps, positives, negatives = sweep.steps, sweep.positives.total, sweep.negatives.total

    def squares(block: slice) -> tuple[float, float]:
        fp, fp_above = steps.fp[block], steps.fp_above[block]
        of_positives = steps.gained(block) * (1 - auc - (fp + fp_above) / (2 * negatives)) ** 2
        # Negatives either tie with a step or lie between it and the next.
        after = steps.tp[block] / positives - auc
        tied = (after + steps.tp_above[block] / positives - auc) / 2
        following = steps.fp_above[block.start + 1 : block.stop + 1]
        if len(following) < len(fp):
            following = np.append(following, negatives)
        of_negatives = (fp - fp_above) * tied**2 + (following - fp) * after**2
        return float(of_positives.sum()), float(of_negatives.sum())

    of_positives, of_negatives = np.sum(threads.each_block(squares, len(steps.keys)), axis=0)
    of_negatives += steps.fp_above[0] * auc**2
    return float(
        of_positives / positives / (ranking.positives - 1)
        + of_negatives / negatives / (ranking.negatives - 1)
    )


def auc_interval(
    auc: float, variance: float, cases: tuple[float, float] | None = None, z: float = Z_95
) -> tuple[float, float]:
    """The normal 95 % interval, cut off at 0 and 1.

    It is far too narrow when the rarer class has hardly any cases on the wrong side. So, given the
    `cases` of each class, it then widens to take in Newcombe's score interval.
    """
    reach = z * math.sqrt(variance)
    low, high = np.clip([auc - reach, auc + reach], 0, 1).tolist()
    if cases is None or not min(cases) * min(auc, 1 - auc) < _FEWEST_WRONG:
        return low, high
    return min(low, _score_limit(auc, cases, z, 0.0)), max(high, _score_limit(auc, cases, z, 1.0))


def _score_limit(auc: float, cases: tuple[float, float], z: float, far: float) -> float:
    """The true AUC, towards `far`, from which the one seen is `z` standard errors away."""
    near = auc
    for _ in range(50):
        true = (near + far) / 2
        shape = 1 + (sum(cases) / 2 - 1) * ((1 - true) / (2 - true) + true / (1 + true))
        variance = true * (1 - true) * shape / math.prod(cases)
        near, far = (true, far) if (true - auc) ** 2 <= z**2 * variance else (near, true)
    return near


def placements(is_positive: Bools, scores: Floats, weights: Floats | None = None) -> Floats:
    """For each row, the share of the other class that it is rightly ordered against.

    Ties count as half. The mean over either class is the AUC.
    """
    order, keys = sort_rows(scores)
    positive = is_positive.take(order)
    first = run_starts(keys)
    bounds = None if first.all() else np.flatnonzero(np.append(first, True))

    if weights is None:
        positives = np.append(0, positive.astype(np.int64).cumsum())
        above = [positives, np.arange(len(keys) + 1) - positives]
    else:
        weight = gather(weights, order)
        above = threads.each(lambda c: running_totals(c * weight), [positive, ~positive], len(keys))

    def share_above(running: Floats) -> Floats:
        if bounds is not None:
            running = running.take(bounds)
        share: Floats = (running[1:] + running[:-1]) / (2 * running[-1] or math.nan)
        return share if bounds is None else share.repeat(np.diff(bounds))

    of_positives, of_negatives = threads.each(share_above, above, len(keys))
    placed = np.empty(len(keys))

    def scatter(block: slice) -> None:
        shares, at = of_positives[block], np.flatnonzero(positive[block])
        shares[at] = 1 - of_negatives[block].take(at)
        placed[order[block]] = shares

    threads.each_block(scatter, len(keys))
    return placed


def delong_tests(
    is_positive: Bools, placed: Sequence[Floats], counts: Floats | None = None
) -> list[tuple[float, float, float]]:
    """For each pair of models' placements of the same rows: the first AUC less the second, its z
    and its two-sided p-value."""
    first, second = np.triu_indices(len(placed), 1)
    sides = [np.flatnonzero(side) for side in (is_positive, ~is_positive)]
    own = [None if counts is None else counts.take(rows) for rows in sides]
    sizes = [len(r) if w is None else float(w.sum()) for r, w in zip(sides, own, strict=True)]
    if not all(sizes):
        return [(math.nan, math.nan, math.nan)] * len(first)
    # Either class's mean placement is the AUC.
    aucs = np.array([np.average(one.take(sides[0]), weights=own[0]) for one in placed])
    variances = np.zeros(len(first))
    for rows, weights, cases in zip(sides, own, sizes, strict=True):
        squares = _squared_gaps(placed, aucs, rows, weights)
        variances += squares / cases / (cases - 1) if cases > 1 else math.nan
    return list(map(_test, (aucs[first] - aucs[second]).tolist(), variances.tolist()))


def _squared_gaps(
    placed: Sequence[Floats], means: Floats, rows: Ints, weights: Floats | None
) -> Floats:
    """The squared distance between each pair of models' centred placements of some rows, from a
    matrix product where that is accurate."""

    def centred(models: Sequence[int], block: slice) -> Floats:
        values = np.empty((len(models), len(own := rows[block])))
        for j, out in zip(models, values, strict=True):
            np.subtract(placed[j].take(own), means[j], out=out)
        return values if weights is None else values * np.sqrt(weights[block])

    first, second = np.triu_indices(len(placed), 1)
    products = np.zeros((len(placed), len(placed)))
    for block in threads.blocks(len(rows), _BLOCK):
        values = centred(range(len(placed)), block)
        products += values @ values.T
    lengths = products[first, first] + products[second, second]
    squares: Floats = lengths - 2 * products[first, second]
    for pair in np.flatnonzero(squares < _CANCELLED * lengths):
        gap = np.subtract(*centred([first[pair], second[pair]], slice(None)))
        squares[pair] = gap @ gap
    return squares


def _test(difference: float, variance: float) -> tuple[float, float, float]:
    if variance == 0:
        z = math.copysign(math.inf, difference) if difference else 0.0
    else:
        z = difference / math.sqrt(variance)
    return difference, z, math.erfc(abs(z) / math.sqrt(2))
