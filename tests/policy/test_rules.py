import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from benchmarks.worlds import WORLDS
from countcost.policy.calibration import Calibrator, _rising_minimum
from countcost.policy.counts import ScoreCounts
from countcost.policy.least_cost import expected_costs
from countcost.policy.threshold import implied_threshold, midway, tuned_threshold


def counted(actual, scores, weight=1.0):
    distinct, place = np.unique(-np.asarray(scores, dtype=float), return_inverse=True)
    cases, positives = np.bincount(place).astype(float), np.bincount(place, actual)
    sides = weight * positives, weight * (cases - positives)
    return ScoreCounts(-distinct, -distinct, cases, *sides, (weight, weight))


@pytest.mark.parametrize(
    ("name", "most"), [("credit", 0.75), ("skewed scores", 0.75), ("step", 1.15)]
)
def test_the_tuned_threshold_holds_up_on_new_cases(name, most):
    world, random = next(w for w in WORLDS if w.name == name), np.random.default_rng(7)
    chosen = []
    for _ in range(150):
        table = world.draw(random)
        counts = counted(table["actual"], table["m0"])
        best = np.argmin(np.cumsum(counts.negatives - world.fn * counts.positives))
        chosen.append((tuned_threshold(counts, world.fn, 1), counts.low[best]))
    tuned, hindsight = (world.cost_at(np.array(chosen)) - world.optimum).mean(axis=0)
    assert tuned < most * hindsight


@pytest.mark.parametrize("cost", [1, 0.1, 3, 7.7, 1e6])
def test_midway_between_two_cuts_the_higher_is_taken(cost):
    scores, positives = np.array([9.0, 7, 5, 3, 1]), np.array([2.0, 2, 1, 0, 0])
    counts = ScoreCounts(scores, scores, np.full(5, 2.0), positives, 2 - positives)
    assert tuned_threshold(counts, cost, cost) == 6


def test_the_tuned_threshold_ignores_the_units_of_costs_weights_and_scores():
    table = WORLDS[1].draw(np.random.default_rng(0))
    actual, scores = table["actual"], table["m0"]
    flagged = scores >= tuned_threshold(counted(actual, scores), 5, 1)
    assert 0 < flagged.mean() < 1
    others = np.log(scores) * 100
    assert ((others >= tuned_threshold(counted(actual, others, 0.01), 500, 100)) == flagged).all()


@pytest.mark.parametrize(
    ("gain", "loss", "threshold"), [(-1, 1, math.inf), (0, 0, math.inf), (1, -1, -math.inf)]
)
def test_an_action_that_always_wins_is_always_taken(gain, loss, threshold):
    assert implied_threshold(gain, loss) == threshold
    assert tuned_threshold(counted([1, 0, 1], [3, 2, 1]), gain, loss) == threshold


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True)
)
def test_a_cut_separates_its_neighbours(pair):
    below, above = sorted(pair)
    assert below < midway(below, above) <= above


@pytest.mark.parametrize(
    "shown",
    [special.expit, lambda z: special.expit(4 * z + 3), lambda z: np.exp(2 * z), lambda z: 1e9 + z],
)
def test_calibration_recovers_the_true_probability_from_any_rising_score(shown):
    random = np.random.default_rng(0)
    hidden = random.normal(-1, 1.5, 20_000)
    truth = special.expit(hidden)
    counts = counted(random.random(len(truth)) < truth, shown(hidden))
    found = Calibrator(counts).fit(counts).probability(shown(hidden))
    assert np.abs(found - truth).mean() < 0.012


def test_calibration_never_reverses_a_score():
    scores = np.arange(200.0)
    counts = counted(scores < 50, scores)
    assert Calibrator(counts).fit(counts).probability(scores) == pytest.approx(0.25, abs=0.002)


@pytest.mark.parametrize("actual", [[0, 0, 1, 1], [0, 0, 0, 0], [1, 1, 1, 1]])
@pytest.mark.parametrize("scores", [[0, 0, 1, 1], [5, 5, 5, 5], [-1e300, 0, 1, 1e300]])
def test_calibration_is_never_certain(actual, scores):
    counts = counted(actual, scores)
    found = Calibrator(counts).fit(counts).probability(np.array(scores, dtype=float))
    assert ((found > 0) & (found < 1)).all()
    assert (np.diff(found) >= 0).all()


@pytest.mark.parametrize("together", [False, True])
def test_a_fold_of_millions_of_cases_is_fitted_from_a_start_far_away(together):
    scores, actual = np.array([0.3, 0.2, 0.1]), np.array([0.0, 1, 0])
    whole, fold = (
        ScoreCounts(scores, scores, cases, cases * actual, cases * (1 - actual))
        for cases in (np.full(3, 1e7), np.array([1e7, 1e7, 0]))
    )
    fitter = Calibrator(whole)
    _, curve = fitter.fit_each([whole, fold]) if together else map(fitter.fit, [whole, fold])
    assert curve.probability(scores[:2]) == pytest.approx(0.5, abs=1e-4)


def test_samples_that_are_fitted_together_each_get_the_most_probable_line():
    random = np.random.default_rng(0)
    scores = np.linspace(0.99, 0.01, 200)
    truths = [scores, scores**4, 1 - scores, np.abs(2 * scores - 1)]
    samples = [counted(random.random(200) < truth, scores) for truth in truths]
    fitter = Calibrator(samples[0])
    design, precision = fitter.design, fitter.precision
    for counts, curve in zip(samples, fitter.fit_each(samples), strict=True):

        def misfit(terms, y=counts.positives):
            line = design @ terms
            return np.logaddexp(0, line).sum() - y @ line + terms @ precision @ terms / 2

        bounds = [(None, None)] + [(0, None)] * (len(precision) - 1)
        best = optimize.minimize(misfit, np.zeros(len(bounds)), bounds=bounds, tol=1e-13).x
        assert curve.probability(scores) == pytest.approx(special.expit(design @ best), abs=1e-4)


@pytest.mark.parametrize("seed", range(20))
def test_the_bounded_step_agrees_with_scipy(seed):
    random = np.random.default_rng(seed)
    design, target = random.normal(size=(20, 8)), random.normal(size=20)
    wanted = optimize.lsq_linear(design, target, ([-np.inf] + [0] * 7, np.inf), method="bvls").x
    assert _rising_minimum(design.T @ design, design.T @ target) == pytest.approx(wanted, abs=1e-9)


def test_many_classes_get_the_expected_costs_of_the_plain_sum():
    random = np.random.default_rng(0)
    chances, costs = random.dirichlet(np.ones(40), 25).T, random.normal(size=(40, 33)).tolist()
    singly = [expected_costs(case.tolist(), costs) for case in chances.T]
    assert np.transpose(expected_costs(list(chances), costs)) == pytest.approx(np.array(singly))
