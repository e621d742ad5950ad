import math
from fractions import Fraction

import numpy as np
import pytest

from countcost.core.costs import Costs
from countcost.core.errors import InputError
from countcost.metrics.confusion import Baseline, Confusion

LOANS = Costs({"good": {"lend": 0, "refuse": 1}, "bad": {"lend": 5, "refuse": 0}})


def square(counts, classes=("bad", "good"), positive="bad"):
    return Confusion(counts, tuple(classes), tuple(classes), positive)


def test_t1_kappa_and_the_random_predictor():
    counts = square([[88, 10, 2], [14, 40, 6], [18, 10, 12]], "abc", None)
    assert (counts.accuracy, counts.kappa) == (0.7, 58 / 118)
    assert counts.random_counts.tolist() == [[60, 30, 10], [36, 18, 6], [24, 12, 4]]
    assert math.isnan(counts.recall)


def test_t2_rates_of_the_positive_class():
    counts = square([[4, 6], [3, 7]])
    assert (counts.recall, counts.precision, counts.f1) == (0.4, 4 / 7, 8 / 17)
    assert (counts.fpr, counts.specificity, counts.npv) == (0.3, 0.7, 7 / 13)
    assert counts.positive_likelihood_ratio == pytest.approx(4 / 3)
    assert counts.negative_likelihood_ratio == pytest.approx(6 / 7)
    assert counts.f_beta(2) == pytest.approx(20 / 47)
    assert counts.f_beta(0) == counts.precision


def test_t3_flagging_nobody_is_accurate_and_useless():
    counts = square([[0, 1], [0, 999]])
    assert (counts.accuracy, counts.kappa, counts.recall, counts.f1) == (0.999, 0, 0, 0)
    assert np.isnan([counts.precision, counts.mcc, counts.positive_likelihood_ratio]).all()


def test_t4_the_more_accurate_model_costs_more():
    costs = Costs.binary(tp=-1, fn=100, fp=1)
    a, b = square([[150, 40], [60, 250]]), square([[250, 45], [5, 200]])
    assert (a.accuracy, a.total_cost(costs), a.mean_cost(costs)) == (0.8, 3910, 7.82)
    assert (b.accuracy, b.total_cost(costs)) == (0.9, 4255)
    assert (a.baseline(costs), b.baseline(costs)) == (Baseline("bad", 120), Baseline("bad", -90))
    assert (a.saving(costs), a.saving_share(costs)) == (-3790, -3790 / 310)


@pytest.mark.parametrize("scale", [1e9, 1e300, 1e-300])
def test_p11_no_overflow_at_any_scale(scale):
    counts = square(np.array([[9, 3], [3, 9]]) * scale)
    assert [counts.kappa, counts.mcc] == pytest.approx([0.5, 0.5], rel=1e-15)
    np.testing.assert_allclose(counts.random_counts, 6 * scale)


@pytest.mark.parametrize("positive", ["bad", "good"])
def test_small_counts_survive_beside_a_huge_one(positive):
    tp, fn, fp, tn = 3, 1, 2, 10**18
    counts = square([[tp, fn], [fp, tn]], positive=positive)
    kappa = Fraction(2 * (tp * tn - fp * fn), (tp + fp) * (fp + tn) + (tp + fn) * (fn + tn))
    assert counts.kappa == pytest.approx(float(kappa), rel=1e-14)
    assert counts.mcc == pytest.approx(3 / math.sqrt(20), rel=1e-14)
    assert counts.per_class()["good"]["specificity"] == 0.75
    costs = Costs({"bad": {"bad": 0, "good": 5}, "good": {"bad": 8, "good": 7}})
    assert (counts.saving(costs), counts.saving_share(costs)) == (13, 13 / 20)


def test_a_likelihood_ratio_over_zero_is_undefined():
    assert math.isnan(square([[4, 1], [0, 5]]).positive_likelihood_ratio)


def test_undefined_classes_are_left_out_of_averages():
    counts = square([[3, 1, 0], [1, 1, 0], [2, 0, 0]], "abc", None)
    assert math.isnan(counts.per_class()["c"]["precision"])
    assert counts.average("macro")["precision"] == 0.5
    assert counts.average("macro")["recall"] == pytest.approx(1.25 / 3)
    assert counts.average("weighted")["recall"] == counts.average("micro")["f1"] == 0.5


@pytest.mark.parametrize(
    "counts",
    [
        square([[4, 6], [3, 7]]),
        square([[7, 3], [6, 4]], ("good", "bad")),
        Confusion([[6, 4], [7, 3]], ("bad", "good"), ("good", "bad"), "bad"),
        Confusion([[6, 4], [7, 3]], ("bad", "good"), ("lend", "refuse"), "bad", 1),
        Confusion([[3, 7], [4, 6]], ("good", "bad"), ("refuse", "lend"), "bad", 0),
    ],
)
@pytest.mark.parametrize("costs", [LOANS, Costs.binary(fn=5, fp=1)])
def test_costs_and_metrics_follow_names_and_not_positions(counts, costs):
    assert (counts.total_cost(costs), counts.recall, counts.precision) == (33, 0.4, 4 / 7)
    assert counts.baseline(costs) == Baseline("refuse" if costs is LOANS else "bad", 10)


def test_three_actions_have_costs_but_no_label_metrics():
    counts = Confusion([[1, 2, 3], [4, 5, 6]], ("bad", "good"), ("lend", "ask", "refuse"), "bad")
    costs = Costs(
        {"bad": {"refuse": 0, "ask": 1, "lend": 9}, "good": {"refuse": 2, "ask": 1, "lend": 0}}
    )
    assert (counts.total_cost(costs), counts.baseline(costs)) == (28, Baseline("ask", 21))
    assert np.isnan([counts.accuracy, counts.kappa, counts.average("macro")["f1"]]).all()
    with pytest.raises(InputError, match="'lend', 'ask' and 'refuse'"):
        counts.total_cost(LOANS)


def test_a_tied_baseline_flags_nobody_and_a_share_of_nothing_is_undefined():
    counts = square([[1, 0], [1, 4]])
    assert counts.baseline(Costs.binary(fn=5, fp=1)) == Baseline("good", 5)
    assert math.isnan(counts.saving_share(Costs.binary(fn=0, fp=1)))


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: square([[1, 2, 3], [4, 5, 6]]), "a row for each class"),
        (lambda: square([[1, 2], [3]]), "a row for each class"),
        (lambda: square([[1, -2], [3, 4]]), "class 'bad' and the action 'good' is -2"),
        (lambda: square([[1, 2], [math.nan, 4]]), "is nan"),
        (lambda: square(np.eye(2), positive="bda"), "no class 'bda'"),
        (lambda: square(np.eye(2)).average("makro"), "Did you mean 'macro'"),
        (lambda: square(np.eye(2)).f_beta(-1), "beta"),
        (lambda: square(np.eye(2)).total_cost(Costs.binary(fn="amount", fp=1)), "formula"),
        (lambda: square(np.eye(2)).total_cost({"fn": 5}), "Costs.binary"),
        (lambda: square(np.eye(2), positive=None).total_cost(LOANS), "name the positive class"),
    ],
)
def test_bad_input_is_refused(call, problem):
    with pytest.raises(InputError, match=problem):
        call()


def test_counts_cannot_be_changed_afterwards():
    given = np.array([[4.0, 6], [3, 7]])
    counts = square(given)
    given[0, 0] = 0
    assert counts.recall == 0.4
    with pytest.raises(ValueError, match="read-only"):
        counts.counts[0, 0] = 0


def test_prints_as_a_labelled_table_without_control_characters():
    assert str(square([[1500, 0.25], [3, 7]], ("bad", "ok\x1b"))).splitlines() == [
        "        predicted",
        "actual    bad  ok\\x1b",
        "bad     1,500    0.25",
        "ok\\x1b      3       7",
    ]
