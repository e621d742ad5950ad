"""Real files against values from scikit-learn, ROCR, pROC, hmeasure, dcurves and empulse."""

import csv
import functools
import json

import numpy as np
import pytest

from countcost import confusion, ranking
from countcost.core.costs import Costs, from_rows
from countcost.evaluation.curves.decision import net_benefit_of_all
from countcost.evaluation.curves.traces import Trace
from countcost.metrics import curves, delong
from countcost.metrics.registry import confusion_metrics, probability_terms
from countcost.metrics.sorting import sums_by_score

THREE = ["logistic", "naive_bayes", "forest"]
MODELS = [
    *[(name, model) for name in ("german_credit_oof", "coil2000_test") for model in THREE],
    ("rocr_simple", "predictions"),
    ("two_class_example", "Class1"),
    ("churn_tv_oof", "score"),
]
LABEL_METRICS = ["accuracy", "kappa", "mcc", "precision", "recall", "f1"]


@functools.cache
def reference(shared):
    return json.loads((shared / "data/expected.json").read_text())["files"]


@functools.cache
def load(shared, name):
    with (shared / f"data/predictions/{name}.csv").open(newline="") as file:
        header, *rows = csv.reader(file)
    table = dict(zip(header, np.array(rows).T, strict=True))
    return table, reference(shared)[f"predictions/{name}.csv"]


def values(metrics):
    """The first value of each metric. Where tools disagree, an undefined ratio stays undefined."""
    return {
        name: None if any(entry["value"] is None for entry in entries) else entries[0]["value"]
        for name, entries in metrics.items()
    }


def close(found, wanted):
    wanted = list(wanted.values()) if isinstance(wanted, dict) else wanted
    np.testing.assert_allclose(found, np.array(wanted, dtype=float), rtol=0, atol=1e-8)


def matrix(cells):
    return [[cells["tp"], cells["fn"]], [cells["fp"], cells["tn"]]]


class Model:
    def __init__(self, shared, name, column):
        table, about = load(shared, name)
        self.scores = table[column].astype(float)
        self.is_positive = table[about["actual_column"]] == about["positive"]
        self.ranks = ranking(table[about["actual_column"]], self.scores, positive=about["positive"])
        self.costs = Costs.binary(fn=about["costs"]["fn"], fp=about["costs"]["fp"])
        self.wanted = values(about["scores"][column]["metrics"])


@pytest.fixture(scope="module", params=MODELS, ids="-".join)
def model(shared, request):
    return Model(shared, *request.param)


def test_every_reference_file_and_model_is_covered(shared):
    files = {name: about for name, about in reference(shared).items() if name.endswith(".csv")}
    listed = {(name, column) for name, about in files.items() for column in about.get("scores", ())}
    assert listed == {(f"predictions/{name}.csv", column) for name, column in MODELS}
    assert set(files) - {name for name, _ in listed} == {"predictions/hpc_cv.csv"}


def test_label_metrics_and_cost_at_one_half(model):
    counts = model.ranks.confusion(0.5)
    assert counts.counts.tolist() == matrix(model.wanted["confusion"])
    for name in LABEL_METRICS:
        close(getattr(counts, name), model.wanted[name])
    close(counts.total_cost(model.costs), model.wanted["total_cost_at_threshold"])
    close(counts.saving_share(model.costs), model.wanted["savings_at_threshold"])


def test_areas_and_lift(model):
    close(model.ranks.auc, model.wanted["roc_auc"])
    close(model.ranks.average_precision, model.wanted["average_precision"])
    lifts = model.wanted["lift_interpolated"]
    close([model.ranks.lift(float(depth)) for depth in lifts], lifts)


def test_cheapest_threshold(model):
    best = model.ranks.cheapest(model.costs)
    assert best.total_cost == model.wanted["min_total_cost"]
    assert best.threshold == max(map(float, model.wanted["min_cost_all_cutoffs"]))
    close(best.threshold, model.wanted["min_cost_cutoff"])
    close(best.mean_cost, model.wanted["min_average_cost"])


@pytest.mark.parametrize("columns", [1, 2])
def test_brier_score_and_log_loss(model, columns):
    terms = probability_terms(1 - model.is_positive, [model.scores, 1 - model.scores][:columns])
    close(terms["brier"].mean(), model.wanted["brier"])
    close(terms["log_loss"].mean(), model.wanted["log_loss"])


def test_delong_interval(model):
    variance = delong.auc_variance(model.ranks)
    assert variance == pytest.approx(model.wanted["delong_variance"], rel=1e-9)
    close(delong.auc_interval(model.ranks.auc, variance), model.wanted["delong_ci95"])


def test_cost_curve(model):
    x, y = model.ranks.cost_curve()
    close(np.column_stack([x, y]), model.wanted["cost_curve_vertices"])
    close(np.trapezoid(y, x), model.wanted["cost_curve_area"])
    heights = model.wanted["cost_curve_at"]
    close(np.interp([float(at) for at in heights], x, y), heights)


def test_net_benefit(model):
    thresholds = [float(at) for at in model.wanted["net_benefit"]]
    close(model.ranks.net_benefit(thresholds), model.wanted["net_benefit"])
    trace = Trace("", model.ranks.positives, model.ranks.negatives, None, None, 0.0, None, None)
    close(net_benefit_of_all(trace, np.array(thresholds)), model.wanted["net_benefit_treat_all"])


def test_h_measure_under_both_priors(model):
    close(model.ranks.h_measure, model.wanted["h_measure_default"])
    close(curves.h_measure(model.ranks, severity_ratio=1), model.wanted["h_measure_beta_2_2"])


def test_maximum_profit(model):
    churn = model.ranks.churn_profit()
    close([churn.mean_profit, churn.depth], [model.wanted["empc"], model.wanted["empc_rate"]])
    certain = model.ranks.expected_max_profit(
        lambda rate: Costs.binary(tp=1 - 190 * rate, fp=11, fn=0), {0.3: 1}
    )
    close([certain.mean_profit, certain.depth], [model.wanted["mpc"], model.wanted["mpc_rate"]])
    close(model.ranks.credit_profit().mean_profit, model.wanted["empcs"])


@pytest.mark.parametrize("name", ["german_credit_oof", "coil2000_test"])
def test_paired_delong(shared, name):
    for pair, wanted in values(load(shared, name)[1]["paired_delong"]).items():
        a, b = (Model(shared, name, column) for column in pair.split(" vs "))
        placed = [delong.placements(m.is_positive, m.scores, None) for m in (a, b)]
        (found,) = delong.delong_tests(a.is_positive, list(placed))
        close(found, [a.ranks.auc - b.ranks.auc, wanted["z"], wanted["p_value"]])


@pytest.mark.parametrize("column", THREE)
def test_best_cutoff_when_a_miss_costs_the_amount(shared, column):
    table, about = load(shared, "german_credit_oof")
    bad, amounts = table["actual"] == "bad", table["amount"].astype(float)
    scores, (adds,) = sums_by_score(table[column].astype(float), [np.where(bad, -amounts, 500)])
    totals = amounts[bad].sum() + adds.cumsum()
    wanted = values(about["per_row_costs"][column]["metrics"])["best_single_cutoff"]
    close([totals.min(), scores[totals.argmin()]], [wanted["total"], wanted["cutoff"]])


def test_hard_labels(shared):
    table, about = load(shared, "two_class_example")
    counts = confusion(table["truth"], table["predicted"], positive="Class1")
    wanted = values(about["hard_labels"]["metrics"])
    assert counts.counts.tolist() == matrix(wanted["confusion"])
    for name in LABEL_METRICS:
        close(getattr(counts, name), wanted[name])


def test_four_ordered_classes(shared):
    table, about = load(shared, "hpc_cv")
    classes, wanted = about["classes"], values(about["metrics"])
    counts = confusion(table["obs"], table["pred"], classes=classes)
    close(counts.counts, wanted["confusion"])
    found = confusion_metrics(counts)
    for name in ("accuracy", "kappa", "kappa_linear", "kappa_quadratic", "mcc", "f1_macro"):
        close(found[name], wanted[name])
    for name in ("precision", "recall", "f1"):
        close([counts.per_class()[label][name] for label in classes], wanted[f"{name}_per_class"])

    costs = from_rows(classes, classes, about["cost_matrix"])
    close(counts.total_cost(costs), wanted["total_cost"])
    close(counts.mean_cost(costs), wanted["average_cost"])
    close(counts.baseline(costs).total_cost, min(wanted["cost_of_constant_prediction"]))

    probabilities = [table[label].astype(float) for label in classes]
    actual = np.array([classes.index(label) for label in table["obs"]])
    for name, terms in probability_terms(actual, probabilities).items():
        close(terms.mean(), wanted[name])
    areas = [ranking(actual == k, column).auc for k, column in enumerate(probabilities)]
    close(areas, wanted["roc_auc_per_class"])
