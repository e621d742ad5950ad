import json

import numpy as np
import polars as pl
import pytest
from scipy import stats

import countcost as cc
from benchmarks.worlds import WORLDS
from countcost.core.ops import NUMPY
from countcost.evaluation.intervals import Estimate
from countcost.problem.rows import Rows
from countcost.problem.splits import RandomFolds

CREDIT = WORLDS[1]


def fold_of(number, seed, ops):
    return RandomFolds(seed).fold(Rows(ops, [], {}, {}, number))


def run(table, **options):
    return cc.evaluate(table, **{"actual": "actual", "score": "m0", "fn": 5, "fp": 1} | options)


def width(interval):
    return interval[1] - interval[0]


def codes(result):
    return [notice.code for notice in result.warnings]


@pytest.fixture(scope="module")
def table():
    return pl.DataFrame(CREDIT.draw(np.random.default_rng(0), (1, 0.4)))


@pytest.mark.parametrize("costs", [{}, {"fn": "5 * (1 + m1)"}])
def test_each_fold_is_charged_by_a_policy_that_never_saw_it(table, costs):
    # Calibrations share the whole file's knots, so they agree closely; thresholds agree exactly.
    folds, total = fold_of(np.arange(len(table)), 0, NUMPY), 0
    for fold in range(10):
        policy = run(table.filter(folds != fold), **costs).policy()
        held_out = cc.evaluate(table.filter(folds == fold), actual="actual", policy=policy)
        total += held_out.models["m0"].total_cost
    found = run(table, **costs).models["m0"].expected.mean_cost
    assert found == pytest.approx(total / len(table), rel=0.02 if costs else 1e-12)


def test_folds_are_even_and_unrelated_to_position():
    folds = fold_of(np.arange(100_000), 3, NUMPY)
    assert stats.chisquare(np.bincount(folds[:-1] * 10 + folds[1:])).pvalue > 0.001
    assert (folds != fold_of(np.arange(100_000), 4, NUMPY)).mean() == pytest.approx(0.9, abs=0.01)


@pytest.mark.parametrize("errors", [3, 10, 100])
def test_rare_equal_mistakes_get_the_gamma_limits(errors):
    low, high = Estimate(errors, errors, errors, 1, 0).interval()
    assert low == pytest.approx(stats.gamma.ppf(0.025, errors), abs=0.03)
    assert high == pytest.approx(stats.gamma.ppf(0.975, errors + 0.75), rel=0.005)


def test_the_interval_moves_with_a_fee_and_turns_with_the_sign(table):
    def interval(tp, fn, fp, tn):
        result = run(table, threshold=0.6, tp=tp, fn=fn, fp=fp, tn=tn)
        return np.array(result.models["m0"].expected.interval)

    assert interval(7, 12, 8, 7) == pytest.approx(interval(0, 5, 1, 0) + 7)
    assert interval(0, -5, -1, 0) == pytest.approx(-interval(0, 5, 1, 0)[::-1])


def test_a_mistake_that_did_not_occur_is_still_allowed_for():
    low, high = cc.matrix("20,0;0,980", fn=100, fp=1).models["A"].expected.interval
    assert low == 0
    assert 0.15 < high < 0.4


def test_a_count_is_that_many_cases_and_a_weight_is_one(table):
    nine = table.with_columns(n=9)
    plain, counted, weighted = (
        run(nine, threshold=0.6, **options).models["m0"]
        for options in ({}, {"count": "n"}, {"weight": "n"})
    )
    assert weighted.expected.interval == pytest.approx(plain.expected.interval)
    assert weighted.metric_intervals["auc"] == pytest.approx(plain.metric_intervals["auc"])
    assert weighted.metric_intervals["kappa"] == pytest.approx(plain.metric_intervals["kappa"])
    assert width(counted.expected.interval) == pytest.approx(
        width(plain.expected.interval) / 3, rel=0.02
    )


def test_counts_too_large_to_repeat_are_shared_among_the_folds():
    table = {"m0": [3, 3, 2, 2, 1, 1], "actual": [1, 0] * 3, "n": [4e6, 1e6, 2e6, 3e6, 1e5, 9e6]}
    model = run(table, count="n").models["m0"]
    assert model.confusion.counts.tolist() == [[6e6, 1e5], [4e6, 9e6]]
    assert model.expected.mean_cost == pytest.approx(4.5 / 19.1)


def test_copies_in_a_group_add_no_certainty(table):
    copies = pl.concat([table.with_row_index("customer")] * 4)
    plain = run(table, threshold=0.6).models["m0"]
    grouped = run(copies, threshold=0.6, group="customer").models["m0"]
    assert grouped.expected.interval == pytest.approx(plain.expected.interval, abs=1e-3)
    assert grouped.metric_intervals["auc"] == pytest.approx(plain.metric_intervals["auc"], abs=1e-3)
    assert grouped.metric_intervals["recall"] == pytest.approx(
        plain.metric_intervals["recall"], abs=0.015
    )


def test_a_fixed_prevalence_gives_the_stratified_error():
    result = cc.matrix("8000,2000;3000,7000", fn=5, fp=1, prevalence={"positive": 0.1})
    error = np.sqrt(0.5**2 * 0.2 * 0.8 / 1e4 + 0.9**2 * 0.3 * 0.7 / 1e4)
    assert result.models["A"].expected.interval == pytest.approx(
        0.37 + 1.96 * error * np.array([-1, 1]), abs=2e-4
    )


def test_metric_intervals_are_jeffreys_for_a_share():
    found = cc.matrix("40,10;30,120").models["A"].metric_intervals["recall"]
    assert found == pytest.approx(stats.beta.ppf([0.025, 0.975], 40.5, 10.5), abs=0.012)


def test_the_verdict_names_a_clear_winner(table):
    result = run(table, score=["m1", "m0"])
    assert (result.verdict.best, result.verdict.too_close, result.verdict.beats_baseline) == (
        "m0",
        [],
        True,
    )
    assert str(result).startswith("m0 is cheapest")


def test_twins_are_too_close_to_call(table):
    verdict = run(table.with_columns(twin="m0"), score=["m0", "twin"]).verdict
    assert (verdict.too_close, verdict.comparisons[0].cases_to_settle) == (["twin"], None)


def test_comparisons_are_paired_and_corrected_for_every_pair():
    random = np.random.default_rng(1)
    actual = random.random(40_000) < 0.4
    errors = {"a": 0.2, "b": 0.204, "c": 0.21}
    said = {name: actual ^ (random.random(40_000) < error) for name, error in errors.items()}
    result = cc.evaluate({"y": actual, **said}, actual="y", predicted=list(said), fn=2, fp=1)
    losses = {name: (labels != actual) * (1 + actual) for name, labels in said.items()}
    found = result.verdict.comparisons[0]
    gaps = losses[found.against] - losses[result.verdict.best]
    reach = stats.norm.isf(0.025 / 6) * stats.sem(gaps)
    assert found.interval == pytest.approx(
        (gaps.mean() - reach, gaps.mean() + reach), abs=0.01 * reach
    )
    needed = (stats.norm.isf(0.025 / 6) + stats.norm.ppf(0.8)) ** 2 * gaps.var() / gaps.mean() ** 2
    assert 0.98 * needed < found.cases_to_settle < needed + 10 ** np.floor(np.log10(needed))


def test_a_model_gets_no_credit_for_what_the_amounts_save():
    random = np.random.default_rng(2)
    table = {"actual": random.random(4_000) < 0.2, "m0": random.random(4_000)}
    result = run(table | {"amount": random.lognormal(1, 1.2, 4_000)}, fn="amount")
    assert [c.is_clear for c in result.verdict.comparisons] == [True, False]
    assert not result.verdict.beats_baseline


@pytest.mark.parametrize("options", [{}, {"group": "shop"}])
def test_too_few_cases_get_words_and_no_interval(table, options):
    few = pl.concat([table.filter(actual=1)[: 50 if options else 3], table.filter(actual=0)])
    result = run(few.with_columns(shop=pl.int_range(len(few)) % 4), score=["m0", "m1"], **options)
    assert "too_few_cases" in codes(result)
    assert result.models["m0"].expected.interval is None
    assert (len(result.verdict.too_close), result.verdict.beats_baseline) == (1, False)


def test_a_dominant_case_is_warned_of_and_listed(table):
    missed = int(table.select(pl.col("m0").add(1 - pl.col("actual")).arg_min()).item())
    amounts = np.where(np.arange(len(table)) == missed, 900.0, 5.0)
    result = run(table.with_columns(amount=amounts), fn="amount", threshold=0.6, costliest=2)
    assert "few_cases_dominate" in codes(result)
    worst = result.models["m0"].costliest[0]
    assert (worst.place, worst.actual, worst.action, worst.cost) == (
        f"row {missed + 1}",
        "1",
        "0",
        900,
    )
    assert "few_cases_dominate" not in codes(run(table, fn="5 * amount", threshold=0.6))


def test_miscalibration_is_priced(table):
    timid = table.with_columns(pl.col("m0") / 10)
    trusted, tuned = run(timid, rule="bayes"), run(timid).models["m0"]
    lost = trusted.models["m0"].mean_cost - tuned.expected.mean_cost
    assert tuned.miscalibration.mean_cost == pytest.approx(lost)
    assert "miscalibrated" in codes(trusted)


def test_delong_tests_match_the_reference(shared):
    known = json.loads((shared / "data/expected.json").read_text())["files"]
    known = known["predictions/german_credit_oof.csv"]
    result = run(
        shared / "data/predictions/german_credit_oof.csv",
        score=list(known["scores"]),
        positive="bad",
    )
    assert len(result.auc_tests) == 3
    for test in result.auc_tests:
        wanted = known["paired_delong"][" vs ".join(test.models)][0]["value"]
        assert (test.z, test.p_value) == pytest.approx((wanted["z"], wanted["p_value"]), abs=1e-8)
