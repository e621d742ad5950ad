"""Each term of an interval, against a figure worked out another way. Remove one, and one fails."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

import countcost as cc
from benchmarks.designs import Design
from countcost.evaluation.intervals import Estimate, metric_intervals


def run(table, **options):
    return cc.evaluate(table, **{"actual": "actual", "score": "m0", "fn": 3, "fp": 1} | options)


def cost(table, **options):
    return run(table, **options).models["m0"]._workings.cost


def losses(table, threshold, model="m0"):
    return np.where(table[model] >= threshold, 1 - table["actual"], 3 * table["actual"])


def draw(cases, seed=0, **design):
    return Design("", cases, **design).draw(np.random.default_rng(seed))


def test_under_a_capacity_the_variance_is_that_of_fresh_files():
    def fresh(seed):
        table = draw(4_000, seed)
        return np.where(table["actual"], -10, 1)[np.argsort(table["m0"])[-800:]].sum() / 4_000

    wanted = np.var([fresh(seed) for seed in range(1, 600)])
    found = cost(draw(4_000), tp=-10, fn=0, threshold=0.1, capacity={1: "20%"})
    # Without the shadow price it is nearly twice as much.
    assert found.variance == pytest.approx(wanted, rel=0.15)


def test_a_learned_policy_adds_a_third_of_its_squared_optimism():
    table = draw(200, 3)
    # A miss costs what a false alarm does, so the mean cost alone gives the cases' variance.
    model = run(table, fn=1).models["m0"]
    mean, optimism = model.expected.mean_cost, model.expected.mean_cost - model.mean_cost
    assert optimism != 0
    wanted = mean * (1 - mean) / 199 + optimism**2 / 3
    assert model._workings.cost.variance == pytest.approx(wanted, rel=1e-9)


def test_skew_and_the_extra_case_give_the_limits_of_fay_and_feuer():
    found = cc.matrix("10,10;0,9980", fn=1, fp=1).models["A"].expected.interval
    wanted = stats.gamma.ppf([0.025, 0.975], [10, 10.75])
    assert np.array(found) * 10_000 == pytest.approx(wanted, rel=0.01)


def test_an_unseen_mistake_sets_the_upper_limit():
    found = cc.matrix("20,0;0,980", fn=100, fp=1).models["A"].expected.interval
    assert found[1] == pytest.approx(stats.gamma.ppf(0.975, 0.75) / 10, rel=0.03)


def test_few_groups_get_students_quantile():
    found = cost(draw(1_000) | {"shop": np.arange(1_000) % 10}, threshold=0.6, group="shop")
    low, high = replace(found, third=0, up=0, down=0).interval()
    assert (high - low) / 2 == pytest.approx(stats.t.isf(0.025, 9) * np.sqrt(found.variance))


@pytest.mark.parametrize("fn", [3, "3 * amount"])
def test_a_given_prevalence_leaves_only_the_variance_within_classes(fn):
    table = draw(2_000)
    loss, actual = losses(table, 0.7), table["actual"]
    wanted = sum((p * stats.sem(loss[actual == k])) ** 2 for k, p in enumerate([0.6, 0.4]))
    found = cost(table, fn=fn, threshold=0.7, prevalence={1: 0.4})
    assert found.variance == pytest.approx(wanted, rel=0.005)


def test_days_that_differ_are_the_units_of_variance():
    table = draw(4_000, periods=10, effect=0.6)
    found = cost(table, threshold=0.1, capacity={1: "20%"}, per="unit")
    days = [{k: v[table["unit"] == day] for k, v in table.items()} for day in range(10)]
    means = [losses(day, np.sort(day["m0"])[-80]).mean() for day in days]
    assert found.variance == pytest.approx(stats.sem(means) ** 2)
    assert found.critical_value(0.025) == pytest.approx(stats.t.isf(0.025, 9), rel=0.005)


def test_days_that_are_alike_take_nothing_from_a_comparison():
    table = draw(4_000, models=2, periods=10)
    options = {"score": ["m0", "m1"], "threshold": 0.6, "capacity": {1: "100%"}}
    daily, whole = (run(table, **options, per=per).verdict for per in ("unit", None))
    assert daily.comparisons[0].interval == pytest.approx(whole.comparisons[0].interval)


def test_a_large_group_does_not_hide_its_own_effect():
    # One group holds half the cases, and its errors are at the mean of all the groups.
    sizes, errors = np.array([4_000] + [200] * 20), np.array([0.3] + [0.1, 0.5] * 10)
    shop = np.repeat(np.arange(21), sizes)
    wrong = np.concatenate([np.arange(n) < n * p for n, p in zip(sizes, errors, strict=True)])
    actual = np.arange(8_000) % 2
    table = {"actual": actual, "m0": (actual ^ wrong) * 1.0, "shop": shop}
    found = cost(table, fn=1, threshold=0.5, group="shop")
    wanted = errors.var() * np.sum((sizes / 8_000) ** 2)
    assert 0.6 * wanted < found.variance < 1.1 * wanted


def test_a_saving_allows_for_amounts_that_its_class_has_not_shown():
    table = draw(2_000, prevalence=0.05, sigma=1.0)
    negative = np.flatnonzero((table["actual"] == 0) & (table["m0"] < 0.8))[0]
    larger = table | {"amount": np.where(np.arange(2_000) == negative, 100, table["amount"])}
    before, after = (run(t, fn="12 * amount", threshold=0.8).expected for t in (table, larger))
    assert after.interval == before.interval
    assert after.saving_interval[0] == before.saving_interval[0]
    assert after.saving_interval[1] > 1.5 * before.saving_interval[1]


def test_a_difference_is_never_narrower_than_the_normal_one():
    low, _ = Estimate(10, 10, 10, 1, 0).paired_interval()
    assert low == pytest.approx(10 - stats.norm.isf(0.025) * np.sqrt(10))


def test_a_likelihood_ratio_may_be_infinite():
    counts = np.array([[[30.0, 10], [0, 60]]])
    assert metric_intervals(counts, np.ones((2, 2)), None, 0, {}, 0) == {}
    ratio = "positive_likelihood_ratio"
    low, high = metric_intervals(counts, np.ones((2, 2)), None, 0, {ratio: np.inf}, 0)[ratio]
    assert 5 < low < 40 and high == np.inf


def test_warnings_speak_of_profit_to_those_who_gave_gains():
    table = pl.DataFrame({"actual": [1] * 10 + [0] * 90, "said": [0] * 10 + [1] * 20 + [0] * 70})
    gains = {"tp": 5, "fn": 0, "fp": -1, "tn": 1, "profit": True}
    result = cc.evaluate(table, actual="actual", predicted="said", **gains)
    (message,) = (n.message for n in result.warnings if n.code == "loses_to_baseline")
    assert "it earns 50, against 90" in message
