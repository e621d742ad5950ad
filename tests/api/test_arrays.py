import math

import numpy as np
import pytest

from countcost import confusion, ranking
from countcost.core.costs import Costs
from countcost.core.errors import InputError


def test_p1_costs_are_not_transposed():
    assert confusion([1, 0, 0], [0, 1, 1]).total_cost(Costs.binary(fp=1, fn=9)) == 11


def test_p2_saving_keeps_its_sign_with_rewards():
    costs = Costs.binary(tp=-10, fp=2, fn=0)
    perfect, nobody = confusion([1, 0], [1, 0]), confusion([1, 0], [0, 0])
    assert (perfect.baseline(costs).total_cost, perfect.perfect(costs)) == (-8, -10)
    assert (perfect.saving(costs), perfect.saving_share(costs)) == (2, 1)
    assert (nobody.saving(costs), nobody.saving_share(costs)) == (-8, -4)


def test_p3_the_positive_class_is_never_guessed():
    actual, scores = ["fraud", "fraud", "ok", "ok"], [0.9, 0.8, 0.2, 0.1]
    with pytest.raises(InputError, match="'fraud' and 'ok'"):
        ranking(actual, scores)
    assert ranking(actual, scores, positive="fraud").auc == 1
    assert ranking(actual, scores, positive="ok").classes == ("ok", "fraud")


def test_p4_inverted_scores_are_not_flipped():
    ranks = ranking([1, 0], [0.2, 0.9])
    assert (ranks.auc, ranks.ks, ranks.h_measure) == (0, 0, 0)


def test_p6_flagging_nobody_is_a_candidate():
    best = ranking([0, 1, 0], [0.9, 0.5, 0.1]).cheapest(Costs.binary(fp=10, fn=1))
    assert (best.threshold, best.total_cost, best.depth) == (math.inf, 1, 0)


def test_p7_the_threshold_is_exact_and_not_from_a_grid():
    ranks = ranking([0, 0, 1, 1, 1], [0.001, 0.002, 0.003, 0.004, 0.99])
    best = ranks.cheapest(Costs.binary(fp=1, fn=3))
    assert (best.threshold, best.total_cost) == (0.003, 0)


@pytest.mark.parametrize("actual", [[1, 1, 0, 0], [0, 0, 1, 1], [0, 1, 0, 1]])
def test_p8_equal_scores_are_shared_pro_rata(actual):
    ranks = ranking(actual, [0.3] * 4)
    assert ranks.auc == 0.5
    assert [ranks.lift(depth) for depth in (0.1, 0.25, 0.6, 1)] == pytest.approx([1] * 4)


def test_p9_average_precision_is_a_step_sum():
    assert ranking([1] + [0] * 9, [0.5] * 10).average_precision == 0.1


def test_p11_huge_weights_do_not_overflow():
    weights = np.array([9, 3, 3, 9]) * 10**9
    counts = confusion([1, 1, 0, 0], [1, 0, 1, 0], weights)
    assert (counts.kappa, counts.mcc) == (0.5, 0.5)


def test_p12_one_actual_class_still_gives_two_by_two():
    counts = confusion([0, 0, 0], [0, 1, 0])
    assert counts.total_cost(Costs.binary(fp=2, fn=9)) == 2
    assert counts.counts.tolist() == [[0, 0], [1, 2]]
    assert math.isnan(counts.recall)
    assert confusion([0, 0], [0, 0]).counts.tolist() == [[0, 0], [0, 2]]


@pytest.mark.parametrize("predicted", [[1.0, 0.0, 1.0], [True, False, True], ["1.0", "0", "1.0"]])
def test_p13_number_forms_are_one_class(predicted):
    counts = confusion([1, 0, 1], predicted)
    assert (counts.classes, counts.accuracy) == (("1", "0"), 1)


@pytest.mark.parametrize(
    ("call", "row"),
    [
        (lambda: ranking([1, 0, 1], [0.1, math.nan, 0.3]), 2),
        (lambda: ranking([1, 0, 1], [0.1, 0.2, math.inf]), 3),
        (lambda: confusion(["a", "b", ""], ["a", "b", "b"]), 3),
        (lambda: confusion([1, 0, 1], [1, 0, 0], [1, -2, 1]), 2),
        (lambda: ranking([1, 0, 1], [0.1, 0.2, 0.3], [1, 1, -1]), 3),
        (lambda: ranking([1, 0, 1], [0.1, 0.2]), 3),
    ],
)
def test_p14_bad_rows_are_refused_by_number(call, row):
    with pytest.raises(InputError, match=f"row {row}"):
        call()


def test_p15_a_stray_label_is_refused_by_name():
    costs = Costs({"a": {"a": 0, "b": 2}, "b": {"a": 1, "b": 0}})
    with pytest.raises(InputError, match="no row for 'c'"):
        confusion(list("abb"), list("abc")).total_cost(costs)
    with pytest.raises(InputError, match="'predicted' is 'c' at row 3"):
        confusion(list("abb"), list("abc"), classes=["a", "b"])
    with pytest.raises(InputError, match="holds 3: 'a', 'b' and 'c'"):
        ranking(list("abc"), [1, 2, 3], positive="a")


def test_p16_scores_given_as_labels_are_refused():
    with pytest.raises(InputError, match="20,000 distinct.*--score"):
        confusion(np.arange(20_000) % 2, np.linspace(0, 1, 20_000))


@pytest.mark.parametrize(("weights", "problem"), [([0, 0], "0 in every"), ([1e308] * 2, "large")])
def test_weights_need_a_usable_total(weights, problem):
    with pytest.raises(InputError, match=problem):
        confusion([1, 0], [1, 0], weights)


def test_merged_spellings_are_counted_together_with_a_warning():
    actual = ["bad", "Bad", "bad", "good"]
    with pytest.warns(UserWarning, match="'Bad' and 'bad' were read as one class") as caught:
        counts = confusion(actual, ["bad", "bad", "good", "good"], positive="bad")
        ranks = ranking(actual, [4, 3, 1, 2], positive="bad")
    assert [warning.filename for warning in caught] == [__file__] * 2
    assert (counts.classes, counts.counts.tolist()) == (("bad", "good"), [[2, 1], [0, 1]])
    assert (ranks.positives, ranks.auc) == (3, pytest.approx(2 / 3))


def test_listed_classes_keep_their_order_and_may_be_absent():
    counts = confusion(["low", "high"], ["low", "low"], classes=["low", "mid", "high"])
    assert counts.counts.tolist() == [[1, 0, 0], [0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize("size", [2, 4, 16, 17, 300])
@pytest.mark.parametrize("weighted", [False, True])
def test_counts_over_several_blocks_match_a_plain_tally(size, weighted):
    rng = np.random.default_rng(size)
    actual, predicted, weights = rng.integers(0, size, (3, 70_000))
    wanted = np.zeros((size, size))
    np.add.at(wanted, (actual, predicted), weights if weighted else 1)
    counts = confusion(actual, predicted, weights if weighted else None, classes=range(size))
    assert np.array_equal(counts.counts, wanted)


@pytest.mark.parametrize("weights", [None, np.array([1.0, 2.0, 1.0])])
def test_the_callers_arrays_are_neither_changed_nor_kept(weights):
    actual, scores = np.array([True, False, True]), np.array([0.2, 0.5, 0.9])
    ranks = ranking(actual, scores, weights)
    assert scores.tolist() == [0.2, 0.5, 0.9]
    for array in (actual, scores, np.empty(1) if weights is None else weights):
        array[:] = 0
    assert (ranks.auc, ranks.thresholds.tolist()) == (0.5, [math.inf, 0.9, 0.5, 0.2])


def test_a_column_of_a_matrix_ranks_like_its_copy():
    table = np.random.default_rng(0).random((50, 3))
    actual, scores, weights = table[:, 0] < 0.4, table[:, 1], table[:, 2]
    assert ranking(actual, scores, weights).auc == ranking(actual, list(scores), list(weights)).auc
