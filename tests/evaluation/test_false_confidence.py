"""Inputs that tempt a sure verdict that is wrong, or an interval of the wrong width."""

import numpy as np
import pytest
from scipy import stats

import countcost as cc


def run(table, **options):
    return cc.evaluate(table, actual="y", **options)


def codes(result):
    return [notice.code for notice in result.warnings]


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("fn", [10, "amount"])
@pytest.mark.parametrize("rule", ["tuned", "bayes"])
def test_a_file_sorted_by_class_cannot_fill_a_capacity_well(step, fn, rule):
    table = {"y": ([1] * 200 + [0] * 800)[::step], "s": [0.5] * 1000, "amount": [10] * 1000}
    result = run(table, score="s", fn=fn, fp=1, capacity={1: 200}, rule=rule)
    model = result.models["s"]
    # At random, a fifth of each class is flagged: 160 misses and 160 false alarms.
    assert model.expected.mean_cost == pytest.approx(1.76, abs=0.15 if rule == "tuned" else 1e-9)
    assert result.no_model is None or result.no_model.total_cost == pytest.approx(1760)
    assert model.total_cost == (0 if step == 1 else 2200)
    assert "row_order" in codes(result) and not result.verdict.beats_baseline


def test_light_rows_that_slip_into_a_short_line_get_no_verdict():
    rows = np.arange(4000)
    table = {"y": rows % 2, "s": np.random.default_rng(0).random(4000), "day": rows // 50}
    options = {"score": "s", "fn": 100, "fp": 1, "prevalence": {1: 0.02}, "capacity": {1: "2%"}}
    daily, whole = run(table, **options, per="day"), run(table, **options)
    assert "too_few_cases" in codes(daily) and daily.models["s"].expected.interval is None
    assert whole.models["s"].expected.interval and "too_few_cases" not in codes(whole)
    assert not daily.verdict.beats_baseline and not whole.verdict.beats_baseline


def test_two_large_amounts_do_not_make_a_winner():
    y = np.arange(1000) < 100
    a, b = y.copy(), y.copy()
    a[2:5], b[:2] = False, False
    table = {"y": y, "a": a, "b": b, "amount": [1000] * 2 + [10] * 998}
    assert run(table, predicted=["a", "b"], fn="amount", fp=1).verdict.too_close == ["b"]


def test_a_heavy_class_does_not_drown_the_evidence_of_a_light_one():
    y = np.arange(1200) < 200
    table = {"y": y, "s": np.random.default_rng(0).normal(2.5 * y), "w": np.where(y, 1, 1000)}
    costs = {1: {"block": 0, "see": 100, "pass": 5000}, 0: {"block": 30, "see": 2, "pass": 0}}
    weighted, moved = (
        run(table, score="s", costs=costs, **option).policy().decide(table, details=True)
        for option in ({"weight": "w"}, {"prevalence": {1: 200 / 1_000_200}})
    )
    passing = (decided["expected_cost_pass"].to_numpy() for decided in (weighted, moved))
    assert next(passing) == pytest.approx(next(passing), rel=1e-6)


def test_tiny_scores_calibrate_as_well_as_large_ones():
    random = np.random.default_rng(0)
    y = random.random(2000) < 0.2
    score, amount = stats.norm.cdf(random.normal(1.5 * y)), random.lognormal(1, 1, 2000)
    large, tiny = (
        run({"y": y, "s": s, "amount": amount}, score="s", fn="amount", fp=1).models["s"]
        for s in (score, score * 1e-13)
    )
    assert tiny.total_cost == pytest.approx(large.total_cost, rel=0.03)


@pytest.mark.parametrize("positives", [5, 20])
def test_the_auc_interval_covers_with_few_positives(positives):
    random, y = np.random.default_rng(0), np.arange(300 + positives) < positives
    apart, covered = np.sqrt(2) * stats.norm.ppf(0.95), 0
    for _ in range(60):
        result = run({"y": y, "s": random.normal(apart * y)}, score="s", threshold=1)
        low, high = result.models["s"].metric_intervals["auc"]
        covered += low <= 0.95 <= high
    assert covered >= 54


def test_comparing_matrices_ignores_what_a_class_costs_whatever_is_done():
    counts = {"A": [[180, 20], [80, 720]], "B": [[140, 60], [120, 680]]}
    plain, shifted = (cc.matrix(counts, tp=x, fn=5 + x, fp=1).verdict for x in (0, -100))
    assert plain.too_close == shifted.too_close == []
    assert plain.comparisons[0].interval == pytest.approx(shifted.comparisons[0].interval)
    # Binomial variances of each model's misses and false alarms, corrected for three pairs.
    variance = 25 * (20 * 0.9 + 60 * 0.7) + 80 * 0.9 + 120 * 0.85
    reach = stats.norm.isf(0.025 / 3) * np.sqrt(variance) / 1000
    assert plain.comparisons[0].interval == pytest.approx((0.24 - reach, 0.24 + reach), abs=0.015)


@pytest.mark.parametrize("fp", [500, "500 * one"])
def test_a_row_of_no_cases_widens_no_interval(fp):
    table = {"y": [1, 0, 0], "said": [0, 0, 1], "n": [20, 980, 0], "one": [1, 1, 1]}
    with_it, without = (
        run(t, predicted="said", count="n", fn=1, fp=fp).models["said"].expected.interval
        for t in (table, {name: column[:2] for name, column in table.items()})
    )
    assert with_it == pytest.approx(without) and with_it[1] < 0.035


def test_the_words_claim_no_more_than_the_figures():
    assert cc.matrix([[6, 4], [21, 969]], fn=3, fp=1).to_text().startswith("A is not shown to beat")
    assert cc.matrix([[6, 4], [210, 780]], fn=3, fp=1).to_text().startswith("A does not beat")
    useless = run({"y": [1, 0, 0] * 70, "s": range(210)}, score="s", fn=5, fp=1)
    assert useless.models["s"].threshold == -np.inf
    assert useless.to_dict()["summary"].endswith("no threshold is worth using.")
