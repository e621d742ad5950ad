import numpy as np
import polars as pl
import pytest
from scipy.special import ndtr
from scipy.stats import binomtest

import countcost as cc
from countcost.metrics.bands import cost_band, normalised_costs


def of(result, name, model="forest"):
    return result.table(name).filter(pl.col("model") == model)


def test_every_table_is_a_frame_with_the_figures_of_the_json(judge):
    result = judge(predicted="rule", by="count", costliest=3, prevalence={"bad": 0.2})
    data = result.to_dict()["models"]["forest"]
    assert all(result.table(name).height for name in {*result.tables} - {"segment_differences"})
    costs = of(result, "costs").row(0, named=True)
    assert costs["total_cost"] == data["total_cost"]
    assert [costs["expected_low"], costs["expected_high"]] == data["expected"]["interval"]
    cells = of(result, "confusion")
    assert cells["cases"].to_list() == np.ravel(data["confusion"]).tolist()
    assert cells["total_cost"].to_list() == np.ravel(data["cell_costs"]).tolist()
    missed = cells.filter(actual="bad", action="good").row(0, named=True)
    assert missed["total_cost"] == pytest.approx(5 * missed["adjusted_cases"])
    assert of(result, "metrics").filter(metric="auc")["value"].item() == data["metrics"]["auc"]
    for row, segment in zip(of(result, "segments").to_dicts(), data["segments"], strict=True):
        assert [row["low"], row["high"]] == segment["interval"]
        assert all(row[key] == segment[key] for key in ("segment", "cases", "mean_cost", "saving"))
    least = of(result, "threshold")["total_cost"].min()
    assert least == pytest.approx(data["hindsight"]["total_cost"])


def test_a_lift_has_its_rows_as_a_frame(judge):
    result = judge(cc.lift, budget=100, contact_cost=1)
    assert result.tables == ("lift", "best", "at_budget", "threshold", "cost_matrix")
    rows = result.to_dict()["models"]["forest"]["rows"]
    assert of(result, "lift").drop("model").to_dicts() == rows


def test_a_table_that_does_not_apply_is_refused_with_those_that_do():
    with pytest.raises(cc.InputError, match="no table 'calibration'.* 'costs', 'confusion'"):
        cc.matrix("1,2;3,4").table("calibration")


@pytest.mark.parametrize("threshold", [None, 0.3])
def test_a_cost_curve_is_the_least_cost_that_the_thresholds_allow(credit, judge, threshold):
    curve = of(judge(threshold=threshold, weight="weight"), "cost_curves")
    bad, mass = (credit["actual"] == "bad").to_numpy(), credit["weight"].to_numpy()
    cuts = [threshold] if threshold else [*credit["forest"].unique(), np.inf]
    flagged = credit["forest"].to_numpy() >= np.array(cuts)[:, None]
    missed, alarms = ~flagged @ (mass * bad), flagged @ (mass * ~bad)
    for row in curve.head(-1).iter_rows(named=True):
        ratio = row["cost_ratio"]
        stakes = ratio * mass[bad].sum() + mass[~bad].sum()
        assert row["normalised_cost"] == pytest.approx((ratio * missed + alarms).min() / stakes)
        assert row["low"] <= row["normalised_cost"] <= row["high"]


def test_at_its_ends_a_fixed_models_band_is_the_interval_of_one_error_rate():
    curve = cc.matrix("150,40;60,250").table("cost_curves").select("low", "high")
    for row, (errors, cases) in ((0, (60, 310)), (-1, (40, 190))):
        wanted = binomtest(errors, cases).proportion_ci(method="wilson")
        assert curve.row(row) == pytest.approx(tuple(wanted))


def test_the_band_covers_what_the_best_threshold_costs_on_new_cases():
    random, x, covered = np.random.default_rng(0), np.array([0.3, 0.5, 0.7]), []
    actual = np.arange(300) < 60
    for _ in range(200):
        ranking = cc.ranking(actual, random.normal(1.2 * actual))
        cut = ranking.thresholds[normalised_costs(x, *ranking.roc()).argmin(axis=1)]
        true = x * ndtr(cut - 1.2) + (1 - x) * ndtr(-cut)
        low, high = cost_band(x, *ranking.roc(), (60, 240), seed=0)
        covered.append((low <= true) & (true <= high))
    assert 0.93 < np.mean(covered) < 0.99


def test_related_cases_get_no_band(judge):
    assert judge(group="amount").table("cost_curves")["low"].is_null().all()


@pytest.mark.parametrize("prevalence", [0.6, 0.05])
def test_net_benefit_flags_by_the_probability_in_deployment(credit, judge, prevalence):
    result = judge(prevalence={"bad": prevalence})
    bad, said = (credit["actual"] == "bad").to_numpy(), credit["logistic"].to_numpy()
    up, down = prevalence / 0.3, (1 - prevalence) / 0.7
    chances = said * up / (said * up + (1 - said) * down)
    for _, t, benefit, of_all, *_ in of(result, "net_benefit", "logistic").rows():
        worth = np.where(bad, up, -down * t / (1 - t))
        assert benefit == pytest.approx(np.mean(worth * (chances >= t)))
        assert of_all == pytest.approx(worth.mean())


def test_calibration_bins_hold_their_rows_at_the_files_prevalence(credit, judge):
    bins = of(judge(weight="weight", prevalence={"bad": 0.05}), "calibration")
    rows = credit.sort("forest")
    mass, ends = rows["weight"].to_numpy(), bins["cases"].cum_sum().to_numpy()
    place = ends.searchsorted(mass.cumsum() - 1e-6)
    assert bins.height == 10
    assert (
        rows.with_columns(place=place).group_by("forest").agg(pl.n_unique("place"))["place"].max()
        == 1
    )
    for column, values in (("probability", rows["forest"]), ("share", rows["actual"] == "bad")):
        means = np.bincount(place, mass * values.to_numpy()) / np.bincount(place, mass)
        assert bins[column].to_numpy() == pytest.approx(means)


def test_notebooks_show_tables_in_which_names_stay_text(judge):
    result = cc.matrix({"<i>a": "15,4;6,25"}, classes=["<b>", "ok"])
    for shown in (result, result.models["<i>a"].confusion):
        html = shown._repr_html_()
        assert "<table" in html and "&lt;b&gt;" in html
        assert "<b>" not in html and "<i>" not in html
    assert "<td>15</td><td>4</td>" in html
    assert "<td>100%</td>" in judge(cc.lift, score="forest")._repr_html_()
