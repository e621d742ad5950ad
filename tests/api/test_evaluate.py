import json

import numpy as np
import polars as pl
import pytest

import countcost as cc

FILES = ["german_credit_oof", "coil2000_test", "rocr_simple", "two_class_example", "churn_tv_oof"]


def codes(result):
    return [notice.code for notice in result.warnings]


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "data/expected.json").read_text())["files"]


def first(entry):
    return {name: values[0]["value"] for name, values in entry["metrics"].items()}


@pytest.mark.parametrize("name", FILES)
def test_real_files_give_the_reference_values(name, shared, reference):
    entry = reference[f"predictions/{name}.csv"]
    options = {cell: entry["costs"][cell] for cell in ("tp", "fp", "fn", "tn")}
    options |= {"actual": entry["actual_column"], "positive": entry["positive"]}
    path = shared / f"data/predictions/{name}.csv"
    for score, known in entry["scores"].items():
        wanted = first(known)
        model = cc.evaluate(path, score=score, threshold=known["threshold"], **options).models[
            score
        ]
        cells = wanted["confusion"]
        assert model.confusion.counts.ravel().tolist() == [
            cells[c] for c in ("tp", "fn", "fp", "tn")
        ]
        assert model.total_cost == wanted["total_cost_at_threshold"]
        assert model.hindsight.total_cost == wanted["min_total_cost"]
        assert model.hindsight.threshold == max(map(float, wanted["min_cost_all_cutoffs"]))
        assert model.metric_intervals["auc"] == pytest.approx(wanted["delong_ci95"], abs=1e-8)
        ours = {"auc": "roc_auc", "h_measure": "h_measure_default"}
        ours |= {
            n: n for n in ("accuracy", "kappa", "recall", "average_precision", "brier", "log_loss")
        }
        for metric, theirs in ours.items():
            assert model.metrics[metric] == pytest.approx(wanted[theirs], abs=1e-8), metric
        trusted = cc.evaluate(path, score=score, rule="bayes", **options).models[score]
        assert trusted.total_cost == wanted["min_expected_cost_total"]
        table = cc.lift(path, score=score, depth=[0.1, 0.2, 0.4], **options).models[score]
        assert [r.lift for r in table.rows] == pytest.approx(
            list(wanted["lift_interpolated"].values())
        )
        assert table.best.total_cost == wanted["min_total_cost"]


def test_per_row_costs_on_churn(shared, reference):
    wanted = first(reference["predictions/churn_tv_oof.csv"]["per_row_costs"]["score"])
    costs = {cell: f"{cell}_cost" for cell in ("tp", "fp", "fn", "tn")}
    path = shared / "data/predictions/churn_tv_oof.csv"
    result = cc.evaluate(path, actual="actual", score="score", rule="bayes", **costs)
    model = result.models["score"]
    assert model.total_cost == pytest.approx(541_906.577, abs=1e-3)
    assert result.baseline.total_cost == pytest.approx(wanted["cost_all_negative"], rel=1e-12)
    assert model.hindsight.total_cost == pytest.approx(
        wanted["best_single_cutoff"]["total"], rel=1e-12
    )
    assert model.hindsight.threshold == wanted["best_single_cutoff"]["cutoff"]


def test_four_classes_of_computing_job(shared, reference):
    wanted, folder = first(reference["predictions/hpc_cv.csv"]), shared / "data/predictions"
    result = cc.evaluate(
        folder / "hpc_cv.csv",
        actual="obs",
        predicted="pred",
        proba="{}",
        costs=folder / "hpc_costs.csv",
        rule="bayes",
    )
    labels, chances = result.models["pred"], result.models["{}"]
    assert (labels.total_cost, chances.total_cost, result.baseline.total_cost) == (2463, 1638, 3055)
    assert chances.confusion.counts.tolist() == wanted["min_expected_cost_confusion"]
    for metric in ("kappa", "kappa_linear", "kappa_quadratic", "mcc", "f1_macro"):
        assert labels.metrics[metric] == pytest.approx(wanted[metric], abs=1e-8)
    for metric, theirs in {
        "auc": "roc_auc_macro",
        "brier": "brier",
        "log_loss": "log_loss",
    }.items():
        assert chances.metrics[metric] == pytest.approx(wanted[theirs], abs=1e-8)
    assert [c["auc"] for c in chances.per_class.values()] == pytest.approx(
        wanted["roc_auc_per_class"]
    )
    assert codes(result) == ["most_accurate_not_cheapest"]


def test_wekas_own_files_give_its_figures(shared):
    folder = shared / "data/weka"
    result = cc.evaluate(
        folder / "credit-g.naivebayes.predictions.txt",
        actual="actual",
        predicted="predicted",
        proba="p_{}",
        costs=folder / "credit-g.cost",
        rule="bayes",
    )
    assert result.models["predicted"].total_cost == 850
    assert result.models["predicted"].metrics["kappa"] == pytest.approx(0.3813, abs=5e-5)
    assert result.models["p_{}"].total_cost == 517


def test_p2_saving_keeps_its_sign_with_rewards():
    table = {"actual": [1, 0], "right": [1, 0], "nobody": [0, 0]}
    result = cc.evaluate(table, actual="actual", predicted=["right", "nobody"], tp=-10, fp=2, fn=0)
    assert (result.baseline.total_cost, result.perfect.total_cost) == (-8, -10)
    assert [(m.saving, m.saving_share) for m in result.models.values()] == [(2, 1), (-8, -4)]


def test_p3_the_positive_class_is_never_guessed():
    table = {"actual": ["fraud", "fraud", "ok", "ok"], "s": [0.9, 0.8, 0.2, 0.1]}
    with pytest.raises(cc.InputError, match="'fraud' and 'ok'"):
        cc.evaluate(table, actual="actual", score="s")
    assert (
        cc.evaluate(table, actual="actual", score="s", positive="fraud").models["s"].metrics["auc"]
        == 1
    )


def test_p4_inverted_scores_are_warned_of_not_flipped():
    result = cc.evaluate({"actual": [1, 0], "s": [0.2, 0.9]}, actual="actual", score="s")
    assert result.models["s"].metrics["auc"] == 0
    assert "inverted_scores" in codes(result)


def test_p6_flagging_nobody_is_a_candidate():
    table = {"actual": [0, 1, 0], "s": [0.9, 0.5, 0.1]}
    data = cc.evaluate(table, actual="actual", score="s", fp=10, fn=1).to_dict()
    assert data["models"]["s"]["hindsight"] == {"threshold": "inf", "total_cost": 1}


def test_p12_a_class_without_cases_keeps_its_row():
    table = {"actual": [0, 0, 0], "said": [0, 1, 0]}
    data = cc.evaluate(table, actual="actual", predicted="said", fp=2, fn=9).to_dict()
    model = data["models"]["said"]
    assert (model["total_cost"], model["confusion"]) == (2, [[0, 0], [1, 2]])
    assert model["metrics"]["recall"] is None


@pytest.mark.parametrize("said", [[1.0, 0.0, 1.0], [True, False, True], ["1.0", "0", "TRUE"]])
def test_p13_one_is_one_class_however_it_is_typed(said):
    result = cc.evaluate({"actual": [1, 0, 1], "said": said}, actual="actual", predicted="said")
    assert (result.classes, result.models["said"].metrics["accuracy"]) == (("1", "0"), 1)


def test_spellings_merge_with_a_note_unless_they_are_listed_apart():
    table = {"actual": ["a", "A", "a", "b"], "said": ["a", "a", "a", "b"]}
    merged = cc.evaluate(table, actual="actual", predicted="said")
    assert (merged.classes, codes(merged)[0]) == (("a", "b"), "labels_merged")
    apart = cc.evaluate(table, actual="actual", predicted="said", classes=["a", "A", "b"])
    assert apart.models["said"].total_cost == 1


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"s": [0.9, np.nan, 0.1]}, {}, "row 2"),
        ({"actual": ["1", "", "0"]}, {}, "row 2"),
        ({"w": [1, 1, -1]}, {"weight": "w"}, "row 3"),
        ({"w": [1, 0.5, 1]}, {"count": "w"}, "row 2.*--weight"),
        ({"x": [1, 2, 0]}, {"fn": "1 / x", "fp": 1}, "row 3.*'1 / x' comes to inf"),
        ({}, {"fn": "actual * 2", "fp": 1}, "uses the actual class"),
        ({}, {"fn": 5}, "both --fn"),
        ({}, {"score": "t"}, "no column 't'"),
        ({}, {"score": None}, "at least one model"),
        ({}, {"score": [0.1, 0.2, 0.3]}, "column's name"),
        ({}, {"threshold": 0.5, "rule": "bayes"}, "one or the other"),
        ({}, {"prevalence": {1: 1.5}}, "between 0 and 1"),
        ({}, {"prevalence": {1: 0.5, 0: 0.6}}, "add up to 1.1"),
        ({}, {"capacity": {"review": 2}}, "no action 'review'"),
        ({}, {"per": "s"}, "Add one"),
        ({"actual": [0, 1, 2]}, {}, "two classes, but there are 3"),
    ],
)
def test_bad_input_is_refused_with_its_place_or_remedy(change, options, message):
    table = {"actual": [1, 0, 0], "s": [0.9, 0.5, 0.1]} | change
    with pytest.raises(cc.InputError, match=f"(?i){message}"):
        cc.evaluate(table, **{"actual": "actual", "score": "s"} | options)


def test_p15_a_label_outside_the_costs_is_refused():
    costs = {"a": {"a": 0, "b": 3}, "b": {"a": 1, "b": 0}}
    with pytest.raises(cc.InputError, match="holds 'c'"):
        cc.evaluate(
            {"y": list("abb"), "said": list("abc")}, actual="y", predicted="said", costs=costs
        )


def test_p16_scores_given_as_labels_are_refused():
    table = {"actual": np.arange(20_000) % 2, "s": np.linspace(0, 1, 20_000)}
    with pytest.raises(cc.InputError, match="--score"):
        cc.evaluate(table, actual="actual", predicted="s")


def test_the_order_of_classes_and_actions_changes_no_figure():
    random = np.random.default_rng(0)
    score = random.random(400)
    table = {"actual": np.where(random.random(400) < score, "bad", "good"), "s": score}
    one = {"bad": {"refuse": -1, "lend": 5}, "good": {"refuse": 2, "lend": 0}}
    other = {"good": {"lend": 0, "refuse": 2}, "bad": {"lend": 5, "refuse": -1}}
    found = [
        cc.evaluate(table, actual="actual", score="s", positive="bad", costs=costs, classes=classes)
        for costs in (one, other)
        for classes in (["bad", "good"], ["good", "bad"])
    ]
    for result in found[1:]:
        model, wanted = result.models["s"], found[0].models["s"]
        assert (model.threshold, model.hindsight) == (wanted.threshold, wanted.hindsight)
        assert model.metrics == pytest.approx(wanted.metrics)
        assert model.expected.interval == pytest.approx(wanted.expected.interval)
        assert model.metric_intervals["recall"] == pytest.approx(
            wanted.metric_intervals["recall"], abs=0.015
        )
        assert result.break_even == found[0].break_even


def test_prevalence_equals_resampling_the_classes():
    random = np.random.default_rng(1)
    actual = np.repeat([1, 0], 100)
    table = pl.DataFrame(
        {"actual": actual, "s": np.clip(random.normal(0.3 + 0.4 * actual, 0.2), 0, 1)}
    )
    diluted = pl.concat([table, *[table.filter(actual=0)] * 8])
    options = {"actual": "actual", "score": "s", "fn": 5, "fp": 1, "threshold": 0.6}
    adjusted = cc.evaluate(table, prevalence={1: "10%"}, **options).models["s"]
    wanted = cc.evaluate(diluted, **options).models["s"]
    assert adjusted.metrics == pytest.approx(wanted.metrics)
    assert adjusted.mean_cost == pytest.approx(wanted.mean_cost)
    assert adjusted.adjusted_confusion.counts * 5 == pytest.approx(wanted.confusion.counts)
    assert adjusted.confusion.counts.sum(axis=1).tolist() == [100, 100]


def test_long_tables_are_counted_in_runs_with_the_same_result(monkeypatch):
    random = np.random.default_rng(2)
    score = random.random(3_000)
    table = {"actual": random.random(3_000) < score, "s": score, "x": random.random(3_000) * 9}

    def figures():
        model = cc.evaluate(table, actual="actual", score="s", fn="x", fp=1).models["s"]
        return model.total_cost, model.expected.mean_cost, *model.expected.interval

    whole = figures()
    monkeypatch.setattr("countcost.engines.memory._RUN", 700)
    assert figures() == pytest.approx(whole)
