"""Calibration slope, intercept and observed to expected, and their intervals."""

import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.optimize import brentq
from scipy.special import expit, logit

import countcost as cc
from countcost.metrics.calibration import Forecasts

CREDIT = pl.read_csv(Path(__file__).parents[2] / "examples/german_credit.csv")
NAMES = ("calibration_slope", "calibration_intercept", "observed_to_expected")
Z = 1.959963984540054


def judged(table, **options):
    options = {"score": "p", "threshold": 0.5} | options
    (model,) = cc.evaluate(table, actual="y", fn=4, fp=1, **options).models.values()
    return model


def world(rows, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(-1, 1.5, rows)
    columns = {"y": random.binomial(1, expit(0.2 + 0.7 * x)), "p": expit(x)}
    columns |= {"w": random.uniform(0.2, 3, rows), "n": random.integers(0, 4, rows)}
    return pl.DataFrame(columns | {"g": random.integers(60, size=rows)})


def figures(model):
    return [model.metrics[name] for name in NAMES]


def test_german_credit_has_the_calibration_that_statsmodels_finds():
    model = judged(CREDIT.rename({"actual": "y"}), score="logistic", positive="bad")
    assert figures(model) == pytest.approx([0.8055036, 0.0041149, 1.0020377], abs=1e-7)


@pytest.mark.filterwarnings("ignore:cov_type not fully supported")
@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"group": "g"}], ids=str)
@pytest.mark.parametrize("rows", [400, 20_000])
def test_slope_and_intercept_match_statsmodels(rows, options):
    from scipy.stats import t
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    table = world(rows)
    y, x, ones = table["y"].to_numpy(), logit(table["p"].to_numpy()), np.ones((rows, 1))
    weights = table["w"].to_numpy() if "weight" in options else None
    how, reach = {"cov_type": "HC0"}, Z
    if "group" in options:
        groups = table["g"].to_numpy()
        how = {"cov_type": "cluster", "cov_kwds": {"groups": groups, "use_correction": False}}
        size = len(set(groups))
        reach = t.ppf(0.975, size - 1) * math.sqrt(size / (size - 1))
    model = judged(table, **options)
    for name, design, offset in ((NAMES[0], np.c_[ones, x], None), (NAMES[1], ones, x)):
        fit = GLM(y, design, Binomial(), offset=offset, var_weights=weights).fit(**how)
        wanted = fit.params[-1] + reach * fit.bse[-1] * np.array([0, -1, 1])
        found = [model.metrics[name], *model.metric_intervals[name]]
        assert found == pytest.approx(wanted, abs=2e-6)


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"prevalence": {1: 0.05}}], ids=str)
def test_the_intervals_of_brier_and_the_ratio_are_as_wide_as_a_bootstrap(options):
    table, random = world(3_000), np.random.default_rng(1)
    y, p = table["y"].to_numpy(), table["p"].to_numpy()
    mass = random.poisson(size=(1_500, len(y))) * (
        table["w"].to_numpy() if "weight" in options else 1.0
    )
    if "prevalence" in options:
        mass *= np.where(y, 0.05 / (mass @ y)[:, None], 0.95 / (mass @ (1 - y))[:, None])
    wanted = {"observed_to_expected": mass @ y / (mass @ p)}
    wanted["brier"] = mass @ (p - y) ** 2 / mass.sum(axis=1)
    for name, draws in wanted.items():
        low, high = judged(table, **options).metric_intervals[name]
        assert high - low == pytest.approx(2 * Z * draws.std(), rel=0.07)
        assert (low + high) / 2 == pytest.approx(draws.mean(), abs=0.2 * draws.std())


def test_a_count_is_a_repetition():
    table = world(500)
    counted = judged(table, count="n")
    repeated = judged(table[np.repeat(np.arange(500), table["n"])])
    for name in (*NAMES, "brier"):
        assert counted.metrics[name] == pytest.approx(repeated.metrics[name])
        assert counted.metric_intervals[name] == pytest.approx(repeated.metric_intervals[name])


def test_a_prevalence_is_a_weight_on_each_class():
    table = world(500)
    share = table["y"].mean()
    table = table.with_columns(w=pl.when(y=1).then(0.02 / share).otherwise(0.98 / (1 - share)))
    wanted = figures(judged(table, weight="w"))
    assert figures(judged(table, prevalence={1: 0.02})) == pytest.approx(wanted)


def test_a_column_for_each_class_gives_the_same():
    table = world(500).with_columns(p_1="p", p_0=1 - pl.col("p"))
    both = judged(table, score=None, threshold=None, proba="p_{}")
    assert figures(both) == pytest.approx(figures(judged(table)))


def test_a_certainty_changes_no_fit_if_right_and_leaves_no_slope_if_wrong():
    table = world(500).select("y", "p")
    right, wrong = (
        judged(pl.concat([table, pl.DataFrame({"y": y, "p": [0.0, 1.0]})]))
        for y in ([0, 1], [1, 1])
    )
    assert figures(right)[:2] == pytest.approx(figures(judged(table))[:2], abs=1e-6)
    slope, intercept, _ = figures(wrong)
    assert math.isnan(slope) and "calibration_slope" not in wrong.metric_intervals
    promised = expit(logit(table["p"].to_numpy()) + intercept).sum() + 1
    assert promised == pytest.approx(table["y"].sum() + 2)


@pytest.mark.parametrize(
    "scores", [[0.2, 0.3, 0.6, 0.9], [0.2, 0.5, 0.5, 0.9], [0.4] * 4, [0.0, 0.0, 1.0, 1.0]], ids=str
)
def test_scores_that_separate_or_do_not_vary_have_no_slope(scores):
    slope, _, ratio = figures(judged({"y": [0, 0, 1, 1] * 30, "p": scores * 30}))
    assert math.isnan(slope) and ratio == pytest.approx(2 / sum(scores))


@pytest.mark.parametrize(("stretch", "shift"), [(1, 25), (1, -25), (8, 0), (-8, 5), (0, 3)])
def test_the_intercept_of_extreme_probabilities_is_the_root_that_scipy_finds(stretch, shift):
    table = world(60)
    y, p = table["y"].to_numpy(), expit(stretch * logit(table["p"].to_numpy()).clip(-3, 3) + shift)
    wanted = brentq(lambda x: (expit(logit(p) + x) - y).sum(), -80, 80)
    assert Forecasts(y == 1, p, np.ones(60)).intercept == pytest.approx(wanted, abs=1e-9)


def test_scores_in_a_narrow_range_keep_their_slope():
    table = world(500)
    narrow = table.with_columns(p=expit(logit(table["p"].to_numpy()) / 1_000))
    assert figures(judged(narrow))[0] == pytest.approx(1_000 * figures(judged(table))[0], rel=1e-5)


def test_only_probabilities_are_calibrated():
    assert not set(NAMES) & set(judged(world(100), score="w").metrics)


def test_likelihood_ratios_have_intervals_near_the_log_method():
    model = judged(world(3_000), classes=[1, 0])
    (tp, fn), (fp, tn) = model.confusion.counts
    for name, a, b in (("positive", tp, fp), ("negative", fn, tn)):
        error = math.sqrt(1 / a - 1 / (tp + fn) + 1 / b - 1 / (fp + tn))
        wanted = a / (tp + fn) / (b / (fp + tn)) * np.exp([-Z * error, Z * error])
        assert model.metric_intervals[f"{name}_likelihood_ratio"] == pytest.approx(wanted, rel=0.03)
