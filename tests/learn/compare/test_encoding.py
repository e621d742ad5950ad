"""From raw columns to features."""

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import CategoricalNB

from countcost.learn.compare.candidates import MODELS
from countcost.learn.compare.encoding import Encoder
from countcost.learn.compare.features import choose_features, numbers_as_text
from countcost.learn.compare.leaks import leaks
from countcost.tables.table import open_table


def test_rare_and_unseen_values_share_a_column_and_spelling_is_forgiven():
    seen = pl.DataFrame({"count": ["a", "a", "A ", "b", "b", None, None, "once"]})
    new = pl.DataFrame({"count": [" a", "B", None, "once", "never"]})
    assert Encoder().fit(seen).transform(new).argmax(axis=1).tolist() == [0, 1, 2, 3, 3]
    assert not Encoder().fit(seen[:5]).transform(new[2:]).any()


def test_many_categories_make_few_columns():
    codes = pl.DataFrame({"shop": [f"s{j % 400}" for j in range(2000)]})
    assert Encoder().fit(codes).transform(codes).shape == (2000, 51)


@pytest.mark.parametrize("numbers", ["scaled", "clipped", "binned"])
def test_any_numbers_become_finite_ones_and_gaps_stay_visible(numbers):
    x = [1.0, 2.0, 3.0, None]
    seen = pl.DataFrame({"x": x, "huge": [1e300] * 3 + [1.0], "none": [np.nan] * 4})
    encoder = Encoder(numbers).fit(seen)
    matrix = encoder.transform(seen[[0] * 4].with_columns(x=pl.Series([2.0, None, np.inf, 1e300])))
    assert np.isfinite(matrix).all() and (matrix[0] != matrix[1]).any()


def test_naive_bayes_is_the_categorical_one():
    random = np.random.default_rng(0)
    codes, y = random.integers(3, size=(3000, 2)), random.integers(2, size=3000)
    codes[:, 0] |= y & (random.random(3000) < 0.5)
    X = pl.DataFrame(codes.astype(str), schema=["a", "b"])
    ours = MODELS["naive_bayes"](1.0).fit(X, y).predict_proba(X)
    assert ours == pytest.approx(CategoricalNB().fit(codes, y).predict_proba(codes), abs=1e-3)


def test_columns_that_cannot_be_features_are_left_out_with_a_reason():
    random = np.random.default_rng(0)
    whole = random.choice(10**6, 50, replace=False)
    columns = {
        "": np.arange(50) * 2,
        "line": random.permutation(50) + 1000,
        "customer_id": whole,
        "email": [f"{n}@example.org" for n in whole],
        "same": ["x"] * 50,
        "paid": whole,
        "amount": random.random(50),
        "lists": pl.Series([[1]] * 50),
        "y": whole % 2,
    }
    table = open_table(columns)
    features, left_out = choose_features(table, "y", ["amount"], ["Lists"], [])
    assert features.columns == ["paid"]
    assert left_out == {
        **dict.fromkeys(["unnamed_1", "line", "customer_id", "email"], "identifier"),
        "same": "constant",
        "amount": "costs",
        "lists": "ignored",
    }
    kept = choose_features(table, "y", ["amount"], ["lists"], ["amount", "email"])[0]
    assert kept.columns == ["email", "paid", "amount"]


def test_a_word_among_numbers_is_pointed_out():
    table = open_table({"income": [*map(str, range(40)), "unknown"], "y": np.arange(41) % 2})
    (notice,) = numbers_as_text(choose_features(table, "y", [], [], [])[0])
    assert "'income' holds numbers, but also 'unknown'" in notice.message


def test_only_columns_that_give_the_target_away_are_named():
    random = np.random.default_rng(0)
    y = (random.random(1000) < 0.05).astype(int)
    columns = {
        "refund": y * random.lognormal(size=1000),
        "closed_on": np.where(y, 1.7e9 + random.random(1000), np.nan),
        "reason": [f"note {j}" if bad else None for j, bad in enumerate(y)],
        "status": np.where(y, "closed", random.choice(["open", "new"], 1000)),
        "strong": 3 * y + random.normal(size=1000),
        "noise": random.normal(size=1000),
        "town": random.integers(700, size=1000).astype(str),
    }
    found = leaks(pl.DataFrame(columns, nan_to_null=True), y, ["refund"], 0)
    messages = {notice.message.split("'")[1]: notice.message for notice in found}
    assert list(messages) == ["refund", "closed_on", "reason", "status"]
    assert "costs must not use it" in messages["refund"] and "--ignore" in messages["status"]
