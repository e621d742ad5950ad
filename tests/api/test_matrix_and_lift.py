import itertools

import numpy as np
import pandas as pd
import pytest

import countcost as cc

MAILING = {"score": [3, 3, 2, 2, 1, 1], "bought": [1, 0] * 3}
MAILING["n"] = [400, 99_600, 400, 299_600, 200, 599_800]


def codes(result):
    return [notice.code for notice in result.warnings]


def test_t1_three_classes():
    result = cc.matrix("88,10,2;14,40,6;18,10,12")
    assert result.models["A"].metrics["kappa"] == pytest.approx(58 / 118)
    assert result.models["A"].confusion.random_counts.trace() == pytest.approx(82)


def test_t3_accuracy_that_is_only_the_majority_class():
    result = cc.matrix([[0, 1], [0, 999]])
    metrics = result.to_dict()["models"]["A"]["metrics"]
    assert [metrics[m] for m in ("accuracy", "kappa", "recall", "precision")] == [0.999, 0, 0, None]
    assert "no_better_than_majority" in codes(result)
    assert "undefined" in result.to_text(details=True)


def test_t4_the_more_accurate_model_costs_more():
    result = cc.matrix(["150,40;60,250", "250,45;5,200"], tp=-1, fn=100, fp=1)
    costs = [(m.total_cost, m.baseline.total_cost) for m in result.models.values()]
    assert costs == [(3910, 120), (4255, -90)]
    assert (result.baseline, result.perfect, result.verdict) == (None, None, None)
    assert set(codes(result)) == {
        "different_class_totals",
        "loses_to_baseline",
    }


def test_p11_large_counts_do_not_overflow():
    model = cc.matrix([[9e9, 3e9], [3e9, 9e9]]).models["A"]
    assert (model.metrics["kappa"], model.metrics["mcc"]) == pytest.approx((0.5, 0.5))
    assert model.cases == 24_000_000_000


def test_a_matrix_has_the_interval_of_its_rows():
    table = {"actual": np.repeat([1, 1, 0, 0], [80, 20, 50, 350])}
    table["said"] = np.repeat([1, 0, 1, 0], [80, 20, 50, 350])
    rows = cc.evaluate(table, actual="actual", predicted="said", fn=5, fp=1).models["said"]
    counts = cc.matrix("80,20;50,350", fn=5, fp=1).models["A"]
    assert counts.expected.interval == pytest.approx(rows.expected.interval)


def test_matrices_are_compared_unpaired():
    close = cc.matrix({"x": [[80, 20], [50, 350]], "y": [[80, 20], [62, 338]]}, fn=5, fp=1)
    assert (close.verdict.best, close.verdict.too_close) == ("x", ["y"])
    far = cc.matrix({"x": [[80, 20], [50, 350]], "y": [[50, 50], [62, 338]]}, fn=5, fp=1)
    assert (far.verdict.too_close, far.verdict.beats_baseline) == ([], True)


def test_labelled_matrices_are_matched_by_name():
    one = pd.DataFrame([[80, 20], [50, 350]], index=["bad", "good"], columns=["bad", "good"])
    result = cc.matrix({"one": one, "turned": one.iloc[::-1, ::-1]}, fn=5, fp=1)
    assert [model.total_cost for model in result.models.values()] == [150, 150]


def test_fractions_get_no_interval():
    result = cc.matrix("0.16,0.04;0.1,0.7", fn=5, fp=1)
    assert result.models["A"].total_cost == pytest.approx(0.3)
    assert (result.models["A"].expected.interval, codes(result)) == (None, ["fractional_counts"])


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ("1,2,3;4,5,6", {}, "needs a row for each"),
        ("0,0;0,0", {}, "no cases"),
        ([[1, 2], [3]], {}, "one length"),
        ("1,2;3,4", {"fn": "amount", "fp": 1}, "formula"),
    ],
)
def test_a_matrix_that_does_not_fit_is_refused(counts, options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.matrix(counts, **options)


def mailing(**options):
    costs = {"tp": -1000, "fn": 1000, "fp": 1}
    return cc.lift(MAILING, actual="bought", score="score", count="n", **costs | options)


def test_t5_and_t6_a_million_households():
    model = mailing(depth=[0, 0.1, 0.4, 1]).models["score"]
    assert [x for r in model.rows[1:3] for x in (r.gain, r.lift)] == pytest.approx([0.4, 4, 0.8, 2])
    assert [r.total_cost for r in model.rows] == [1_000_000, 299_600, -200_800, -1_000]
    assert (model.best.depth, model.best.cases, model.best.total_cost) == (0.4, 400_000, -200_800)


def test_a_budget_may_end_among_equal_scores():
    model = mailing(budget=125_000, contact_cost=0.5).models["score"]
    assert (model.best.cases, model.best.threshold) == (250_000, None)
    assert model.best.total_cost == pytest.approx((299_600 - 200_800) / 2)
    assert mailing(budget=10**6, contact_cost=1).models["score"].best.depth == 0.4


def test_p8_ties_are_shared():
    for actual in set(itertools.permutations([1, 1, 0, 0])):
        rows = cc.lift({"y": actual, "s": [0.5] * 4}, actual="y", score="s").models["s"].rows
        assert [row.lift for row in rows] == pytest.approx([1] * 10)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("fn", ["x", 3])
def test_cost_by_depth_equals_walking_down_the_list(seed, fn):
    random = np.random.default_rng(seed)
    y, x = random.random(20) < 0.4, random.random(20) * 6
    table, reach = {"y": y, "s": -np.arange(20.0), "x": x}, int(random.integers(0, 25))
    miss = y * (x if fn == "x" else 3)
    costs = [miss[k:].sum() + (~y[:k]).sum() - 0.5 * y[:k].sum() for k in range(21)]
    result = cc.lift(
        table, actual="y", score="s", fn=fn, fp=1, tp=-0.5, budget=2 * reach + 1, contact_cost=2
    )
    model = result.models["s"]
    assert [row.total_cost for row in model.rows] == pytest.approx(costs[2::2])
    assert model.best.cases == pytest.approx(np.argmin(costs[: reach + 1]))
    assert model.best.total_cost == pytest.approx(min(costs[: reach + 1]))


@pytest.mark.parametrize(
    "options", [{"depth": 10}, {"budget": 5}, {"budget": 5, "contact_cost": 0}]
)
def test_an_impossible_depth_or_budget_is_refused(options):
    with pytest.raises(cc.InputError):
        mailing(**options)
