"""train with --test and --time, against classifiers fitted by hand to the earlier rows."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression

import countcost as cc
from countcost import learn

PLAIN = {"target": "y", "fn": "2 * amount", "fp": 1, "models": "logistic", "methods": "plain"}


@pytest.fixture(scope="module")
def table():
    """The feature's meaning is reversed from the fourth month on."""
    random, month = np.random.default_rng(0), np.arange(900) % 6 + 1
    x = random.uniform(-2, 2, 900)
    y = x * np.where(month < 4, 3, -3) + random.logistic(size=900) > 0
    columns = {"x": x, "y": y.astype(int), "amount": random.uniform(1, 2, 900), "month": month}
    return pl.DataFrame(columns).with_columns(when=pl.format("2024-0{}-15", "month"))


def by_hand(past, later):
    mean, spread = past["x"].mean(), past["x"].std(ddof=0)
    model = LogisticRegression().fit((past[["x"]].to_numpy() - mean) / spread, past["y"])
    said, y = model.predict((later[["x"]].to_numpy() - mean) / spread), later["y"].to_numpy()
    return np.sum(np.where(y, 2 * later["amount"].to_numpy(), 1) * (said != y))


def test_a_test_set_is_decided_by_models_trained_on_the_other_rows(table):
    found = learn.train(table, test="month > 3", ignore="when", **PLAIN)
    late = pl.col("month") > 3
    assert found.candidates[0].total_cost == pytest.approx(
        by_hand(table.filter(~late), table.filter(late))
    )
    assert (found.cases, found.features, found.left_out["month"]) == (450, ("x",), "split")
    assert found.predictions["row"].to_list() == (np.flatnonzero(table["month"] > 3) + 1).tolist()
    assert "trained on the other 450" in found.to_text().replace("\n", " ")


def test_periods_are_decided_by_models_trained_before_them(table, tmp_path):
    gappy = pl.concat([table.head(3).with_columns(when=None), table], how="vertical_relaxed")
    found = learn.train(gappy, time="when", folds=3, ignore="month", drop_missing=True, **PLAIN)
    month = pl.col("month")
    wanted = [
        by_hand(table.filter(month < m // 2 * 2), table.filter(month == m)) for m in range(2, 7)
    ]
    assert [one.period for one in found.periods] == [f"2024-0{m}" for m in range(2, 7)]
    assert [one.total_cost for one in found.periods] == pytest.approx(wanted)
    assert (found.folds, found.to_dict()["split"]["not_charged"]) == (3, 150)
    found.save(tmp_path / "page.html")
    assert "Cost in each period" in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("keywords", "says"),
    [
        ({"test": "month > 3", "folds": 3}, "leave out --folds"),
        ({"test": "month > 3", "time": "when"}, "Give one or the other"),
        ({"period": "week"}, "--period puts the dates"),
        ({"test": "amount > 1.005"}, "training needs 5 of each"),
    ],
)
def test_refusals(table, keywords, says):
    with pytest.raises(cc.InputError, match=says):
        learn.train(table, **PLAIN, **keywords)
