"""Scores as formulas, named models, thresholds by model, and text in formulas."""

import json

import duckdb
import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import countcost as cc
from countcost import learn
from countcost.cli.main import run

K = {"actual": "actual", "fn": 5, "fp": 1}


@pytest.fixture(scope="module")
def table():
    random, size = np.random.default_rng(0), 400
    actual = (random.random(size) < 0.3).astype(int)
    p = 1 / (1 + np.exp(1.5 - 1.3 * random.normal(1.3 * actual)))
    return pl.DataFrame(
        {
            "actual": actual,
            "p": p,
            "points": (700 - 200 * p).round(),
            "country": random.choice(["DE", " de", "FR", "it's"], size),
        }
    )


def figures(result):
    (model,) = result.to_dict()["models"].values()
    return {key: model[key] for key in ("total_cost", "confusion", "threshold", "expected")}


def codes(result):
    return [notice.code for notice in result.warnings]


def test_a_formula_is_the_column_that_it_computes(table, tmp_path):
    result = cc.evaluate(table, score="-points", **K)
    computed = table.with_columns(minus=-pl.col("points"))
    assert figures(result) == figures(cc.evaluate(computed, score="minus", **K))
    assert figures(result) == figures(cc.evaluate(duckdb.from_arrow(table), score="-points", **K))
    cut = -result.policy().threshold
    assert f"points <= {cut:g}" in repr(result.policy())

    result.policy().save(tmp_path / "policy.json")
    decided = cc.Policy.load(tmp_path / "policy.json").decide(table.select("points"))
    assert decided.columns == ["points", "action"]
    assert ((decided["action"] == "1") == (table["points"] <= cut)).all()


def out_of_range(result):
    return " ".join(n.message for n in result.warnings if n.code == "scores_out_of_range")


def test_a_threshold_for_a_negated_column_is_on_the_columns_own_scale(table):
    result = cc.evaluate(table, score="-points", threshold=640, **K)
    assert not out_of_range(result)
    flagged = (table["points"] <= 640).to_list()
    assert 0 < sum(flagged) < len(flagged)
    assert (result.policy().decide(table)["action"] == "1").to_list() == flagged


@pytest.mark.parametrize(
    ("threshold", "remedy"),
    [(-640, "For points <= 640, give --threshold=640"), (5000, "threshold 5000 flags 100%")],
)
def test_a_threshold_off_a_negated_columns_scale_is_pointed_out(table, threshold, remedy):
    said = out_of_range(cc.evaluate(table, score="-points", threshold=threshold, **K))
    assert remedy in said and f"'points' lie from {table['points'].min():g} to" in said


def test_a_column_is_never_taken_for_a_formula_or_a_name(table):
    odd = table.select("actual", **{"-p": "p", "a=b": "p"})
    plain = figures(cc.evaluate(table, score="p", **K))
    for text, name in (("-p", "-p"), ("a=b", "a=b"), ("mine=-p", "mine")):
        result = cc.evaluate(odd, score=text, **K)
        assert list(result.models) == [name] and figures(result) == plain
        assert ">=" in repr(result.policy())


def test_named_models_each_take_their_own_threshold(table, tmp_path, capsys):
    table.write_csv(tmp_path / "t.csv")
    flags = "--actual actual --fn 5 --fp 1 --json --score new=p --score card=-points --score p"
    flags += " --threshold new=20% --threshold card=640"
    assert run(["evaluate", str(tmp_path / "t.csv"), *flags.split()]) == 0
    found = json.loads(capsys.readouterr().out)
    assert "flag_repeated" not in [warning["code"] for warning in found["warnings"]]
    for name, flagged in (("new", table["p"] >= 0.2), ("card", table["points"] <= 640)):
        cost = (
            5 * (~flagged & (table["actual"] == 1)).sum() + (flagged & (table["actual"] == 0)).sum()
        )
        assert found["models"][name]["total_cost"] == cost
    assert found["models"]["p"]["rule"] == "tuned"


def test_a_percentage_is_exactly_its_decimal():
    cases = {"actual": [1, 0], "p": [0.011, 0.0]}
    assert cc.evaluate(cases, score="p", threshold="1.1%", **K).models["p"].threshold == 0.011


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"score": ["a=p", "a=-points"]}, "Two models are named 'a'"),
        ({"score": "p", "threshold": {"q": 0.2}}, "threshold for 'q'"),
        ({"score": "1 - actual"}, "uses the actual class"),
        ({"score": "1 + 2"}, "uses no column"),
        ({"score": "log(p - 0.5)"}, r"row \d+, the score .* no number"),
        ({"score": "-pionts"}, "Did you mean 'points'"),
        ({"score": "p if country == DE else 0"}, 'write "DE", in quotes'),
        ({"score": 'p + "DE"'}, "cannot be read"),
        ({"score": "p", "threshold": 0.2, "adjust_for": "country"}, "--adjust-for"),
    ],
)
def test_a_faulty_model_is_refused_by_its_cause(table, options, cause):
    with pytest.raises(cc.InputError, match=cause):
        cc.evaluate(table, **K, **options)


@pytest.mark.parametrize(
    ("formula", "dear"),
    [
        ('50 if country == "DE" else 2', ["DE", " de"]),
        ("2 + 48 * ('fr' != country)", ["DE", " de", "it's"]),
        ('50 if `country` in ("it\'s", “FR”) else 2', ["FR", "it's"]),
        ('2 if country not in ["FR"] or p > 2 else 50', ["FR"]),
    ],
)
def test_a_formula_compares_text(table, formula, dear):
    by_hand = table.with_columns(fn=pl.col("country").is_in(dear) * 48 + 2)
    options = {"actual": "actual", "score": "p", "fp": 1, "rule": "bayes"}
    result = cc.evaluate(table, fn=formula, **options)
    assert figures(result) == figures(cc.evaluate(by_hand, fn="fn", **options))
    on_engine = cc.evaluate(duckdb.from_arrow(table), fn=formula, **options)
    assert on_engine.models["p"].total_cost == result.models["p"].total_cost
    assert "text_not_found" not in codes(result)
    expected = np.where(by_hand["p"] * by_hand["fn"] >= 1 - by_hand["p"], "1", "0")
    assert result.policy().decide(table)["action"].to_list() == expected.tolist()


def test_text_that_no_case_has_is_warned_of(table):
    result = cc.evaluate(
        table, actual="actual", score="p", fn='9 if country == "Germany" else 2', fp=1
    )
    assert "text_not_found" in codes(result)


def test_a_classifier_compares_text_too(table):
    costs = cc.Costs.binary(fn='1000 if country == "FR" else 0.001', fp=1)
    model = learn.ExpectedCostClassifier(LogisticRegression(), costs, ignore="country")
    X = table.select("p", "country")
    assert (model.fit(X, table["actual"]).predict(X) == (X["country"] == "FR").to_numpy()).all()


def test_an_array_of_probabilities_goes_by_its_classes(table):
    labels = np.where(table["actual"], "bad", "good")
    fitted = LogisticRegression().fit(table.select("p"), labels)
    array, options = fitted.predict_proba(table.select("p")), K | {"positive": "bad"}
    data = {"actual": labels, "m": array}
    result = cc.evaluate(data, proba="m", classes=fitted.classes_, **options)
    plain = cc.evaluate({"actual": labels, "m": array[:, 0]}, score="m", **options)
    assert figures(result) == figures(plain)
    assert (result.policy().decide({"m": array})["action"] == "bad").sum() == (
        array[:, 0] >= result.policy().threshold
    ).sum()
    with pytest.raises(cc.InputError, match="which entry is which class"):
        cc.evaluate(data, proba="m", **options)


def test_a_p_value_reads_in_its_own_terms(shared):
    path = shared / "exports/lower_is_positive.csv"
    result = cc.evaluate(path, actual="y", score="-pvalue", fn=5, fp=1)
    assert result.models["-pvalue"].metrics["auc"] == 0.9375
    assert "pvalue <= " in result.to_text()


def test_a_winners_confidence_is_warned_of_with_its_formula(shared):
    path, options = shared / "exports/winner_confidence.csv", K | {"actual": "outcome"}
    formula = "prediction_score if prediction_label else 1 - prediction_score"
    wrong = cc.evaluate(path, score="prediction_score", **options)
    assert any(formula in notice.message for notice in wrong.warnings)
    right = cc.evaluate(path, score=formula, **options)
    assert right.models[formula].metrics["auc"] == 0.9375
    assert "confidence_as_score" not in codes(right)
