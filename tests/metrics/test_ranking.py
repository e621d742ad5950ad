import math

import numpy as np
import pytest

from countcost.core.costs import Costs
from countcost.core.errors import InputError
from countcost.metrics import curves, delong
from countcost.metrics.ranking import from_counts, rank
from countcost.metrics.registry import ranking_metrics
from countcost.metrics.sorted_scores import cheapest_cut

MAILING = from_counts(
    np.array([3.0, 2, 1]), np.array([400.0, 400, 200]), np.array([99_600.0, 299_600, 599_800])
)


def ranked(actual, scores=None, weights=None):
    """Rows from the highest score down, unless scores are given."""
    scores = range(len(actual), 0, -1) if scores is None else scores
    weights = None if weights is None else np.array(weights, dtype=float)
    return rank(np.array(actual) == 1, np.array(scores, dtype=float), weights)


def test_t5_gain_and_lift():
    found = [MAILING.gain(0.1), MAILING.lift(0.1), MAILING.gain(0.4), MAILING.lift(0.4)]
    assert found == [0.4, 4, 0.8, 2]
    assert (MAILING.gain(0), MAILING.gain(1)) == (0, 1)
    assert math.isnan(MAILING.lift(0))


def test_t6_cost_by_depth():
    costs = Costs.binary(tp=-1000, fn=1000, fp=1)
    totals = [MAILING.cost_at_depth(depth, costs) for depth in (0, 0.1, 0.4, 1)]
    assert totals == [1_000_000, 299_600, -200_800, -1000]
    best = MAILING.cheapest(costs)
    assert (best.threshold, best.depth, best.cases, best.total_cost) == (2, 0.4, 400_000, -200_800)


@pytest.mark.parametrize(
    ("actual", "fn", "fp"), [([0, 1, 1, 1], 0.1, 0.3), ([0, 0, 0, 1], 0.1 * 3, 0.1)]
)
def test_rounding_does_not_split_a_tie(actual, fn, fp):
    ranks = ranked(actual)
    assert ranks.cheapest(Costs.binary(fn=fn, fp=fp)).threshold == math.inf
    assert ranks.cheapest(Costs.binary(fn=fn * (1 + 1e-13), fp=fp)).threshold == 1


def test_a_tie_deep_in_the_ranking_goes_to_the_higher_threshold():
    ranks = from_counts(np.array([2.0, 1]), np.array([49.0, 2]), np.array([11.0, 1]))
    assert ranks.cheapest(Costs.binary(fn=0.1, fp=-0.1, tn=-0.3)).threshold == 2


def test_a_small_saving_counts_beside_large_shared_costs():
    ranks = ranked([1, 0, 1, 0], weights=[1e14, 1, 1, 1e14])
    assert ranks.cheapest(Costs.binary(fn=1.001, fp=1001, tn=1000)).threshold == 2


def test_flagging_everybody_is_the_lowest_score_that_has_weight():
    ranks = ranked([1, 0, 0], weights=[1, 1, 0])
    assert ranks.cheapest(Costs.binary(fn=1, fp=0, tn=2)).threshold == 2
    assert ranks.cheapest(Costs.binary(fn=0, fp=0)).threshold == math.inf


def test_a_limit_that_rounds_down_still_admits_its_last_case():
    assert cheapest_cut(ranked([1] * 40 + [0] * 60), [[0, 5], [1, 0]], 0.29 * 100).cases == 29


def test_actions_need_not_bear_the_classes_names():
    ranks = ranked([1, 0, 1, 0, 0])
    named = Costs({0: {"lend": 0, "refuse": 1}, 1: {"lend": 5, "refuse": 0}})
    best = ranks.cheapest(named)
    assert (best.threshold, best.total_cost) == (3, 1)
    assert ranks.confusion(3).total_cost(named) == ranks.cost_at_depth(0.6, named) == 1


def test_curves_have_a_point_for_each_threshold():
    ranks = ranked([1, 0, 1, 0], [4, 3, 2, 2])
    np.testing.assert_array_equal(ranks.roc(), [[0, 0, 0.5, 1], [0, 0.5, 0.5, 1]])
    np.testing.assert_array_equal(ranks.roc_hull(), [[0, 0, 1], [0, 0.5, 1]])
    wanted = [[math.nan, 1, 0.5, 0.5], [0, 0.5, 0.5, 1]]
    np.testing.assert_array_equal(ranks.precision_recall(), wanted)
    with pytest.raises(ValueError, match="read-only"):
        ranks.thresholds[0] = 0


@pytest.mark.parametrize(("label", "threshold"), [(0, math.inf), (1, 1)])
def test_one_class_has_costs_but_no_ranking_metrics(label, threshold):
    ranks = ranked([label] * 3)
    assert np.isnan([*ranking_metrics(ranks).values(), delong.auc_variance(ranks)]).all()
    assert np.isnan(ranks.cost_curve()[1]).all()
    best = ranks.cheapest(Costs.binary(fn=5, fp=1))
    assert (best.threshold, best.total_cost) == (threshold, 0)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_weights_change_no_ratio(scale):
    actual, weights = [1, 0, 1, 0, 0, 1, 0], np.array([1, 2, 3, 1, 2, 1, 5])
    plain, scaled = ranked(actual, None, weights), ranked(actual, None, weights * scale)
    assert ranking_metrics(scaled) == pytest.approx(ranking_metrics(plain))
    assert scaled.lift(0.3) == pytest.approx(plain.lift(0.3))
    best = scaled.cheapest(Costs.binary(fn=2, fp=1))
    assert (best.threshold, best.total_cost / scale) == (5, pytest.approx(4))


def test_delong_at_the_edges():
    y = np.array([True, True, False, False])
    right, wrong = (delong.placements(y, sign * np.arange(4.0), None) for sign in (-1, 1))
    same, apart = (0, 0, 1), (1, math.inf, 0)
    assert delong.delong_tests(y, [right, right, wrong]) == [same, apart, apart]
    assert np.isnan(delong.delong_tests(y[1:], [right[1:], wrong[1:]])[0][1:]).all()
    assert delong.auc_interval(0.99, 0.01)[1] == 1
    assert np.isnan(delong.auc_interval(1, delong.auc_variance(ranked([1, 0, 0])))).all()


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: MAILING.lift(10), "share from 0 to 1"),
        (lambda: MAILING.gain(math.nan), "one number"),
        (lambda: MAILING.confusion("high"), "one number"),
        (lambda: MAILING.net_benefit([0.1]), "one score is 3"),
        (lambda: ranked([1, 0], [0.5, 0.2]).net_benefit([10]), "threshold 10"),
        (lambda: curves.h_measure(MAILING, 0), "above 0"),
        (lambda: MAILING.cheapest(Costs.binary(fn="amount", fp=1)), "formula"),
        (lambda: MAILING.cheapest((5, 1)), "Costs.binary"),
        (lambda: MAILING.cheapest(Costs({k: {"a": k, "b": 0, "c": 2} for k in (0, 1)})), "two act"),
    ],
)
def test_bad_input_is_refused(call, problem):
    with pytest.raises(InputError, match=problem):
        call()
