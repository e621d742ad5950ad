"""Each fast path against a slow, obvious twin in exact arithmetic."""

from fractions import Fraction
from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as peer

from countcost.core import threads
from countcost.metrics import delong, hull
from countcost.metrics.ranking import from_counts, rank, reweight
from countcost.metrics.sorted_scores import (
    cheapest_cut,
    hull_points,
    points_at,
    positives_at_depth,
    sample_points,
)
from countcost.metrics.sorting import sort_rows, sums_by_score

SCORES = st.one_of(
    st.integers(-3, 3).map(float),
    st.sampled_from([0.0, -0.0, 5e-324, -5e-324, 1.7e308, -1.7e308]),
    # Neighbouring floats share their high bits, which the packed sort has to repair.
    st.integers(0, 9).map(lambda ulps: 0.5 + ulps * 2.0**-53),
    st.floats(-10, 10),
)
# Most of these properties run twice, once on each path.
FEWER = settings(max_examples=30)
TENTHS = st.integers(-6, 6).map(lambda n: Fraction(n, 10))
MATRICES = st.lists(st.lists(TENTHS, min_size=2, max_size=2), min_size=2, max_size=2)


class Rows:
    """Rows of (is positive, score, weight), and their counts found by rescanning."""

    def __init__(self, rows, unit):
        self.rows = [(y, score, 1 if unit is None else w * unit) for y, score, w in rows]
        self.is_positive = np.array([y for y, _, _ in rows])
        self.scores = np.array([score for _, score, _ in rows])
        self.weights = None if unit is None else np.array([float(w) for _, _, w in self.rows])
        self.thresholds = [np.inf, *sorted({s for _, s, w in self.rows if w}, reverse=True)]
        self.points = [(t, self.weight(False, t), self.weight(True, t)) for t in self.thresholds]
        _, self.negatives, self.positives = self.points[-1]

    def weight(self, label, threshold):
        return sum(w for y, score, w in self.rows if y == label and score >= threshold)

    def ranked(self):
        return rank(self.is_positive, self.scores, self.weights)

    def __repr__(self):
        return repr(self.rows)


def cases(units=(None, 1, Fraction(1, 10)), both=False):
    rows = st.lists(st.tuples(st.booleans(), SCORES, st.integers(0, 4)), max_size=40)
    certain = [st.tuples(st.just(y), SCORES, st.integers(1, 3)) for y in (True, True, False, False)]
    if not both:
        certain = [st.tuples(st.booleans(), SCORES, st.just(1))]
    joined = st.builds(lambda some, more: [*some, *more], rows, st.tuples(*certain))
    return st.builds(Rows, joined, st.sampled_from(units))


@pytest.fixture(params=["as small inputs", "as large inputs"])
def either_path(request, monkeypatch):
    if request.param == "as large inputs":
        monkeypatch.setattr(threads, "BLOCK", 5)
        monkeypatch.setattr(threads, "THREADED", 12)
        monkeypatch.setattr(threads, "WORKERS", 3)
        monkeypatch.setattr(delong, "_BLOCK", 3)
        monkeypatch.setattr(hull, "FEW", 2)
        monkeypatch.setattr(hull, "MANY", 4)


def close(found, wanted):
    np.testing.assert_allclose(found, np.array(wanted, dtype=float), rtol=1e-12, atol=1e-12)


@FEWER
@given(cases())
def test_counts_at_every_threshold(either_path, case):
    ranks = case.ranked()
    assert ranks.thresholds.tolist() == case.thresholds
    assert not np.signbit(ranks.thresholds[ranks.thresholds == 0]).any()
    close(
        np.column_stack([ranks.false_positives, ranks.true_positives]), np.array(case.points)[:, 1:]
    )
    between = [-np.inf, -0.0, 0.25, *np.nextafter(case.scores, np.inf)]
    wanted = [[case.weight(label, t) for t in between] for label in (True, False)]
    found = points_at(ranks, np.array(between))
    close([found.tp, found.fp], wanted)


@FEWER
@given(cases(both=True))
def test_auc_average_precision_and_ks(either_path, case):
    ranks, pairs = case.ranked(), case.positives * case.negatives
    won = sum(
        v * w * Fraction((high > low) + (high >= low), 2)
        for y, high, v in case.rows
        for z, low, w in case.rows
        if y and not z
    )
    close(ranks.auc, won / pairs)
    gains = [
        (tp - before) * tp / (tp + fp) for (_, _, before), (_, fp, tp) in pairwise(case.points)
    ]
    close(ranks.average_precision, sum(gains) / case.positives)
    close(ranks.ks, max(tp / case.positives - fp / case.negatives for _, fp, tp in case.points))


@FEWER
@given(cases(), st.lists(MATRICES, min_size=4, max_size=4), st.integers(0, 40))
def test_cheapest_cut_with_rewards_perverse_signs_and_limits(either_path, case, matrices, limit):
    ranks = case.ranked()
    for (hit, miss), (alarm, clear) in matrices:
        for most in (None, Fraction(limit, 2), Fraction(limit, 10)):
            totals = {
                t: hit * tp
                + miss * (case.positives - tp)
                + alarm * fp
                + clear * (case.negatives - fp)
                for t, fp, tp in case.points
                if most is None or tp + fp <= most
            }
            wanted = min(totals, key=totals.get)
            matrix = np.array([[hit, miss], [alarm, clear]], dtype=float)
            cut = cheapest_cut(ranks, matrix, None if most is None else float(most))
            assert cut.threshold == wanted
            flagged = case.weight(True, wanted) + case.weight(False, wanted)
            size = case.positives + case.negatives
            close([cut.total_cost, cut.cases, cut.depth], [totals[wanted], flagged, flagged / size])


@FEWER
@given(cases(units=(None, 1)))
def test_hull_keeps_just_the_points_above_every_chord(either_path, case):
    points = case.points
    wanted = [
        (t, x, y)
        for place, (t, x, y) in enumerate(points)
        if all(
            (y - y0) * (x1 - x) > (y1 - y) * (x - x0)
            for _, x0, y0 in points[:place]
            for _, x1, y1 in points[place + 1 :]
        )
    ]
    found = hull_points(case.ranked())
    assert list(zip(found.thresholds, found.fp, found.tp, strict=True)) == wanted


@FEWER
@given(cases())
def test_depth_shares_ties_pro_rata(either_path, case):
    depths = np.linspace(0, 1, 41)
    _, fp, tp = np.array(case.points, dtype=float).T
    close(positives_at_depth(case.ranked(), depths), np.interp(depths * (fp + tp)[-1], fp + tp, tp))


@FEWER
@given(cases(units=(None, 1), both=True))
def test_delong_matches_repeated_rows_compared_in_pairs(either_path, case):
    repeats = [w for _, _, w in case.rows]
    y = case.is_positive.repeat(repeats)
    others = np.roll(case.scores, 1)

    def by_pairs(scores):
        high, low = scores.repeat(repeats)[y][:, None], scores.repeat(repeats)[~y]
        wins = (high > low) + (high == low) / 2
        return wins.mean(axis=1), wins.mean(axis=0)

    def variance(sides):
        return sum(side.var(ddof=1) / len(side) for side in sides)

    close(delong.auc_variance(case.ranked()), variance(by_pairs(case.scores)))
    placed = [delong.placements(case.is_positive, s, case.weights) for s in (case.scores, others)]
    close(placed[0].repeat(repeats)[y], by_pairs(case.scores)[0])
    close(placed[0].repeat(repeats)[~y], by_pairs(case.scores)[1])
    gaps = [a - b for a, b in zip(by_pairs(case.scores), by_pairs(others), strict=True)]
    ((difference, z, _),) = delong.delong_tests(case.is_positive, list(placed), case.weights)
    close(difference, gaps[0].mean())
    if variance(gaps) > 1e-9:
        close(z, gaps[0].mean() / variance(gaps) ** 0.5)


def test_delong_keeps_its_digits_for_models_that_hardly_differ():
    random = np.random.default_rng(0)
    y = random.random(20_000) < 0.3
    scores = random.normal(y)
    each = [scores + noise * random.normal(size=len(y)) for noise in (0, 1e-6, 1e-2, 1)]
    placed = [delong.placements(y, one) for one in each]
    wanted = [
        gap[y].mean() / sum(gap[side].var(ddof=1) / side.sum() for side in (y, ~y)) ** 0.5
        for gap in (a - b for a, b in combinations(placed, 2))
    ]
    assert [z for _, z, _ in delong.delong_tests(y, placed)] == pytest.approx(wanted, rel=1e-6)


@FEWER
@given(st.lists(SCORES, min_size=1, max_size=60), st.booleans())
def test_packed_sort_is_a_stable_sort(either_path, values, signed):
    values = values if signed else [-value if value < 0 else value for value in values]
    scores = np.array(values)
    order, keys = sort_rows(scores)
    assert order.tolist() == sorted(range(len(values)), key=lambda row: -values[row])
    assert (-keys).tolist() == sorted(values, reverse=True)
    rows = np.arange(len(values), dtype=float)
    distinct, (sums, counts) = sums_by_score(scores, [rows, np.ones(len(rows))])
    assert distinct.tolist() == sorted(set(values), reverse=True)
    assert sums.tolist() == [rows[scores == score].sum() for score in distinct]
    assert counts.tolist() == [values.count(score) for score in distinct]


def summary(ranks):
    cut = cheapest_cut(ranks, [[-1, 4], [2, 0]], 6.0)
    return [
        *(ranks.auc, ranks.average_precision, ranks.ks, ranks.h_measure, ranks.gain(0.3)),
        *(cut.threshold, cut.total_cost, delong.auc_variance(ranks)),
        *ranks.thresholds,
        *ranks.true_positives,
        *ranks.false_positives,
    ]


@FEWER
@given(cases(units=(1,), both=True), st.sampled_from([(3, 0.5), (0.25, 1), (0, 2), (2, 0)]))
def test_counts_and_reweighting_give_the_ranking_of_the_rows(case, factors):
    y, weights = case.is_positive, case.weights
    scores, sums = sums_by_score(case.scores, [weights * y, weights * ~y])
    close(summary(from_counts(scores, *sums)), summary(case.ranked()))
    direct = rank(y, case.scores, weights * np.where(y, *factors))
    close(summary(reweight(case.ranked(), *factors)), summary(direct))


@FEWER
@given(cases(), st.integers(2, 30))
def test_sampled_points_are_exact_and_hold_the_hull(case, most):
    ranks = case.ranked()
    points = sample_points(ranks, most)
    thresholds, fp, tp = points.thresholds, points.fp, points.tp
    corners = set(hull_points(ranks).thresholds)
    assert corners <= set(thresholds)
    assert thresholds.tolist() == [t for t in case.thresholds if t in thresholds]
    assert len(thresholds) <= max(most, len(corners))
    assert len(case.thresholds) > most or thresholds.tolist() == case.thresholds
    close([fp, tp], [[case.weight(label, t) for t in thresholds] for label in (False, True)])


@pytest.mark.parametrize(
    ("share", "shape", "weighted"),
    [
        (0.02, lambda signal: signal, False),
        (0.5, lambda signal: signal.round(3), False),
        (0.97, lambda signal: -signal, False),
        (0.5, lambda signal: np.append(0.5 + signal[1:] * 1e-11, -1e9), True),
    ],
    ids=["rare", "tied", "inverted", "crowded"],
)
def test_large_inputs_agree_with_scikit_learn(share, shape, weighted):
    rng = np.random.default_rng(1)
    y = rng.random(threads.THREADED + 1234) < share
    scores = shape(rng.normal(y))
    weights = rng.integers(1, 5, len(y)).astype(float) if weighted else None
    ranks = rank(y, scores, weights)
    fpr, tpr, thresholds = peer.roc_curve(y, scores, sample_weight=weights, drop_intermediate=False)
    fp, tp = (fpr * ranks.negatives).round(), (tpr * ranks.positives).round()

    close([ranks.auc, ranks.ks], [np.trapezoid(tpr, fpr), (tpr - fpr).max()])
    precision = tp[1:] / (tp + fp)[1:]
    close(ranks.average_precision, precision @ np.diff(tpr))
    for per_tp, per_fp in [(-5, 1), (-1, 30), (-30, 1), (3, -1), (-1, -2)]:
        for most in (None, 20_000):
            totals = np.where(tp + fp <= (most or np.inf), per_tp * tp + per_fp * fp, np.inf)
            cut = cheapest_cut(ranks, [[per_tp, 0], [per_fp, 0]], most)
            assert (cut.threshold, cut.total_cost) == (thresholds[totals.argmin()], totals.min())
    corners = hull.upper_hull(fp, tp)
    assert hull_points(ranks).thresholds.tolist() == thresholds[corners].tolist()
    some = sample_points(ranks, 1000)
    assert max(np.diff(some.fp).max() / fp[-1], np.diff(some.tp).max() / tp[-1]) < 0.005
    delong.auc_variance(ranks), ranks.lift(0.1)
    assert "table" not in vars(ranks._sweep)

    assert np.array_equal(ranks.thresholds, thresholds)
    assert np.array_equal([ranks.false_positives, ranks.true_positives], [fp, tp])
