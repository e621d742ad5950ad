"""`train`, against scikit-learn's cross-validation and against simulations."""

import json
import pickle
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import countcost as cc
from countcost import InputError, learn
from countcost.core.progress import listening
from countcost.evaluation.selection import optimism

FAST = {"target": "y", "models": "naive_bayes", "folds": 3}
REVIEW = {1: {"pass": "amount", "review": 1, "stop": 0}, 0: {"pass": 0, "review": 1, "stop": 6}}


@pytest.fixture(scope="module")
def table(payments):
    X, y, _ = payments(300)
    shop = np.where(np.arange(300) % 7 == 0, "01", np.where(X.risk > 1, "web", "2"))
    return X.assign(shop=shop, y=y).reset_index(drop=True)


def codes(result):
    return [notice.code for notice in result.warnings]


def test_each_candidate_is_its_classifier_cross_validated_on_the_same_folds(table):
    own = make_pipeline(
        make_column_transformer(
            (StandardScaler(), make_column_selector(dtype_include="number")),
            (OneHotEncoder(), ["shop"]),
        ),
        GaussianNB(),
    )
    costs, shared = cc.Costs.binary(fn="amount", fp=2), {"ignore": "amount", "random_state": 4}
    result = learn.train(table, target="y", costs=costs, models={"own": own}, folds=2, seed=4)
    X, y, cv = table.drop(columns="y"), table.y, PredefinedSplit(result.predictions["fold"])
    by_hand = {
        "expected_cost": learn.ExpectedCostClassifier(own, costs, **shared),
        "threshold": learn.ThresholdClassifier(own, costs, **shared),
        "weighted": learn.WeightedClassifier(own, costs, **shared),
        "resampled": learn.ResampledClassifier(own, costs, n_estimators=5, **shared),
        "metacost": learn.MetaCostClassifier(own, costs, **shared),
    }
    flags = {method: cross_val_predict(one, X, y, cv=cv) for method, one in by_hand.items()}
    probabilities = cross_val_predict(
        own, X.drop(columns="amount"), y, cv=cv, method="predict_proba"
    )
    flags["plain"] = probabilities.argmax(axis=1)
    totals = {m: np.where(y, (1 - f) * X.amount, 2 * f).sum() for m, f in flags.items()}
    assert {c.method: c.total_cost for c in result.candidates} == pytest.approx(totals)
    assert [c.method for c in result.candidates] == sorted(totals, key=totals.get)
    assert result.predictions["own:1"].to_numpy() == pytest.approx(probabilities[:, 1])


def test_methods_share_their_fits(table):
    class Counted(GaussianNB):
        sizes: ClassVar = []

        def fit(self, X, y):
            self.sizes.append(len(y))
            return super().fit(X, y)

    models, methods = {"counted": Counted()}, ["plain", "threshold", "expected_cost"]
    learn.train(table, target="y", fn=5, fp=1, models=models, methods=methods, folds=2)
    assert sorted(Counted.sizes) == [120] * 10 + [150] * 2


def test_no_fit_sees_the_cases_it_is_charged_on():
    random = np.random.default_rng(0)
    noise = {"x": random.normal(size=400), "y": random.integers(2, size=400)}
    result = learn.train(noise, target="y", models={"copy": KNeighborsClassifier(1)}, folds=2)
    assert all(candidate.mean_cost > 0.42 for candidate in result.candidates)
    assert not result.verdict.beats_baseline
    assert "weighted, since 'copy' takes no sample_weight" in result.warnings[0].message


def test_the_allowance_for_selection_removes_the_winners_luck():
    random = np.random.default_rng(0)
    means, errors = np.linspace(0.3, 0.32, 20), []
    for seed in range(40):
        losses = (random.random((200, 20)) < means).astype(float)
        best = losses.mean(axis=0).argmin()
        error = losses[:, best].mean() - means[best]
        errors.append([error, error + optimism(losses, seed)])
    plain, allowed = np.mean(errors, axis=0)
    assert plain < -0.05 and abs(allowed) < 0.015


def test_a_sure_winner_needs_no_allowance():
    losses = (np.random.default_rng(0).random((5000, 3)) < [0.5, 0.1, 0.4]).astype(float)
    assert optimism(losses, 0) == 0 == optimism(losses[:, :1], 0)


def test_the_result_holds_the_promised_keys_and_repeats_with_its_seed(table):
    steps = []
    with listening(lambda _, done, total: steps.append((done, total))):
        result = learn.train(table, fn=5, fp=1, **FAST)
    assert steps == [(done, 3) for done in range(4)]
    data = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    first = data["candidates"][0]
    assert " ".join(first) == "name model method total_cost mean_cost interval saving_share"
    assert data["verdict"]["best"] == first["name"] and data["no_model"] is None
    assert data["baseline"] == {"action": "1", "total_cost": (table.y == 0).sum()}
    assert first["mean_cost"] < data["expected"]["mean_cost"] < data["expected"]["interval"][1]
    assert learn.train(table, fn=5, fp=1, **FAST).to_dict() == data
    assert learn.train(table, fn=5, fp=1, seed=1, **FAST).to_dict() != data


@pytest.mark.parametrize("model", ["logistic", "forest", "boosting"])
def test_the_stock_models_learn(model, table):
    result = learn.train(table, target="y", fn=3, fp=1, models=model, methods="weighted", folds=2)
    assert result.candidates[0].saving_share > 0.1


def test_the_winner_predicts_from_a_new_raw_table(table, tmp_path):
    result = learn.train(table, costs=REVIEW, methods="expected_cost", **FAST)
    winner = pickle.loads(pickle.dumps(result.estimator))
    # Here the shops all look like numbers, and the columns are in another order.
    path = tmp_path / "new.csv"
    path.write_text("Shop;extra;amount;risk\n01;a;0,2;-1,5\n2;b;900;-1,5\n77;c;900;\n")
    same = {"risk": [-1.5, -1.5, None], "shop": ["01", "2", "new"], "amount": [0.2, 900, 900]}
    assert winner.predict_proba(path) == pytest.approx(winner.predict_proba(pd.DataFrame(same)))
    assert winner.predict(path).tolist()[0] == "pass" != winner.predict(path)[1]
    with pytest.raises(InputError, match="no column 'risk'"):
        winner.predict({"shop": ["2"], "amount": [1]})
    with pytest.raises(InputError, match="'amount', which is not a column"):
        winner.predict({"shop": ["2"], "risk": [1]})


@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("no", "yes"), (-1.0, 1.0)])
def test_the_winner_is_refitted_to_every_case_and_keeps_the_labels_type(labels, table):
    data = table.assign(y=np.array(labels)[table.y])
    models = {"own": LogisticRegression(tol=1e-8)}
    result = learn.train(data, target="y", models=models, methods="plain", ignore="shop", folds=2)
    fitted = result.estimator
    assert set(map(repr, fitted.predict(data).tolist())) == set(map(repr, labels))
    # A logistic fit reproduces the class share of exactly the cases that it was given.
    assert fitted.predict_proba(data)[:, 1].mean() == pytest.approx(table.y.mean(), abs=1e-4)


def test_cost_columns_are_features_only_on_request(table):
    plain = {"fn": "amount", "fp": 2, "methods": "plain", **FAST}
    without, kept = learn.train(table, **plain), learn.train(table, keep="amount", **plain)
    assert (without.features, without.left_out) == (("risk", "shop"), {"amount": "costs"})
    assert "amount (used by the costs)" in " ".join(without.to_text().split())
    assert (kept.features, kept.left_out) == (("risk", "amount", "shop"), {})
    assert len(without.estimator.predict(table[["risk", "shop"]])) == 300


def test_methods_that_cannot_choose_an_action_are_skipped(table):
    result = learn.train(table, costs=REVIEW, **FAST)
    assert {c.method for c in result.candidates} == {"plain", "expected_cost", "metacost"}
    assert result.verdict.best == "naive_bayes+expected_cost" and result.no_model
    assert "Skipped weighted and resampled, since" in repr(result)


def test_dropped_rows_keep_the_others_with_their_features(table):
    holed = table.assign(
        y=table.y.mask(table.index < 3), amount=table.amount.mask(table.index == 9)
    )
    settings = {"fn": "amount", "fp": 2, "methods": "expected_cost", **FAST}
    with pytest.raises(InputError, match="row 1, column 'y' has no value"):
        learn.train(holed, **settings)
    result = learn.train(holed, drop_missing=True, **settings)
    assert result.candidates == learn.train(holed.dropna(), **settings).candidates
    assert result.predictions["row"].to_list() == (holed.dropna().index + 1).tolist()
    assert codes(result) == ["rows_dropped"]


def test_leaks_and_the_learners_own_warnings_are_reported_once(table):
    models = {"tilted": LogisticRegression(class_weight="balanced")}
    data = table.assign(refund=table.y * table.amount)
    result = learn.train(data, target="y", fn=5, fp=1, models=models, methods="weighted")
    assert codes(result) == ["target_leak", "model_warning"]
    assert "'refund'" in result.warnings[0].message and "twice" in result.warnings[1].message


def test_the_smallest_table_gives_costs_but_no_intervals():
    result = learn.train(
        {"x": [1.5, 2, 3, 9], "y": [0, 0, 1, 1]}, **{**FAST, "folds": 2, "methods": "plain"}
    )
    assert result.expected.interval is None and "too_few_cases" in codes(result)


def test_four_classes_from_the_reference_data(shared):
    result = learn.train(
        shared / "data/train/hpc_data.csv",
        target="class",
        costs=shared / "data/predictions/hpc_costs.csv",
        models="naive_bayes",
        methods="plain,expected_cost",
        folds=2,
    )
    assert result.verdict.best == "naive_bayes+expected_cost" and result.verdict.beats_baseline


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": 100}, r"class '1' of 'y' has \d+ cases, which is too rare.*--folds \d+"),
        ({"folds": 1}, "2 or more"),
        ({"seed": -1}, "0 or more"),
        ({"target": "amount"}, "too rare"),
        ({"ignore": ["risk", "shop", "amount"]}, "no feature"),
        ({"ignore": "rsik"}, "Did you mean 'risk'"),
        ({"keep": "y"}, "cannot be a feature"),
        ({"models": "forrest"}, "Did you mean 'forest'"),
        ({"models": [GaussianNB()]}, "a dict of your own"),
        ({"models": {"mine": StandardScaler()}}, "Give a scikit-learn classifier"),
        ({"methods": []}, "at least one method"),
        ({"methods": "threshold", "costs": REVIEW}, "Cannot use threshold"),
        ({"fn": "y", "fp": 1}, "uses the actual class"),
    ],
)
def test_refusals_name_the_remedy(settings, message, table):
    with pytest.raises(InputError, match=message):
        learn.train(table, **{**FAST, **settings})


def test_a_query_whose_order_changes_is_read_once(payments):
    X, y, _ = payments()
    table = pl.from_pandas(X).with_columns(y=y)
    runs = []

    def reordered(rows):
        runs.append(rows.sample(fraction=1, shuffle=True, seed=len(runs)))
        return runs[-1]

    query = table.lazy().map_batches(reordered, projection_pushdown=False, slice_pushdown=False)
    result = learn.train(
        query, target="y", fn="amount", fp=2, keep="amount", models="logistic", methods="weighted"
    )
    assert len(runs) == 1
    assert result.predictions.select("y", pl.col("amount")).rows() == [
        (str(label), amount) for label, amount in runs[0].select("y", "amount").rows()
    ]
    said = result.estimator.predict(query).tolist()
    assert said == result.estimator.predict(runs[-1]).tolist()


def test_methods_may_be_a_generator(payments):
    X, y, _ = payments()
    result = learn.train(
        X.assign(y=y),
        target="y",
        fn=5,
        fp=1,
        models="logistic,naive_bayes",
        methods=iter(["plain"]),
    )
    assert {one.name for one in result.candidates} == {"logistic+plain", "naive_bayes+plain"}


def test_one_name_for_two_models_is_refused(payments):
    X, y, _ = payments()
    with pytest.raises(InputError, match="Give each a name"):
        learn.train(X.assign(y=y), target="y", fn=5, fp=1, models={"mine": "logistic,forest"})
