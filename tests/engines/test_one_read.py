"""Scores and rows come from one read of a source, or the source is refused."""

import itertools
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import countcost as cc
from countcost import learn
from countcost.cli.main import run
from countcost.core import progress
from countcost.engines import choosing

CREDIT = Path(__file__).parents[2] / "examples" / "german_credit.csv"
ASKED = {"actual": "actual", "positive": "bad", "score": "forest", "fn": 5, "fp": 1}


def restless(table):
    """A lazy frame whose rows come in another order each time, as a join's may."""
    seeds = itertools.count()
    return table.lazy().map_batches(
        lambda rows: rows.sample(fraction=1, shuffle=True, seed=next(seeds)),
        projection_pushdown=False,
    )


@pytest.fixture(params=["in memory", "streamed"])
def either_way(request, streaming, monkeypatch):
    streaming(300)
    if request.param == "in memory":
        monkeypatch.setattr(choosing, "MEMORY_BUDGET", 2**40)


@pytest.mark.parametrize("capacity", [None, "bad=30%"])
def test_w1_a_lazy_frame_is_decided_from_one_read(capacity, request):
    policy = cc.evaluate(CREDIT, **ASKED, capacity=capacity).policy()
    table = pl.read_csv(CREDIT).with_row_index("place")
    table = table.with_columns(pl.col("forest") + pl.col("place") * 1e-9)
    right = policy.decide(table)
    for _ in ("in memory", "large"):
        assert policy.decide(restless(table)).sort("place").equals(right)
        assert policy.decide(table.lazy().unique()).sort("place").equals(right)
        request.getfixturevalue("streaming")


def test_w1_training_keeps_features_beside_their_classes():
    x = np.random.default_rng(0).normal(size=300)
    table = pl.DataFrame({"x": x, "y": np.where(x > 0, "bad", "good")})
    trained = learn.train(
        restless(table), target="y", positive="bad", fn=2, fp=1, models="logistic", folds=3
    )
    assert (trained.predictions["logistic+plain"] == trained.predictions["y"]).mean() > 0.9


def test_evaluate_computes_only_the_columns_that_it_needs():
    broken = pl.scan_csv(CREDIT).with_columns(other=pl.col("actual").cast(pl.Int64))
    assert cc.evaluate(broken, **ASKED).cases == 1000


@pytest.mark.parametrize("change", ["replaced", "rewritten", "shortened", "removed"])
@pytest.mark.parametrize("kind", ["csv", "parquet", "ndjson"])
def test_w2_a_file_that_changes_is_refused(either_way, tmp_path, monkeypatch, capsys, kind, change):
    table, path, out = pl.read_csv(CREDIT), tmp_path / f"new.{kind}", tmp_path / "out.csv"
    getattr(table, f"write_{kind}")(path)
    touch = Path.touch

    def meddle(self, **options):
        """The output is begun after the cases have been checked, and before they are copied."""
        other = table.head(500) if change == "shortened" else table.reverse()
        getattr(other, f"write_{kind}")(spare := tmp_path / "spare")
        if change == "rewritten":
            path.write_bytes(spare.read_bytes())
            spare.unlink()
        else:
            spare.replace(path)
        if change == "removed":
            path.unlink()
        touch(self, **options)

    monkeypatch.setattr(Path, "touch", meddle)
    flags = ["--score", "forest", "--fn", "5", "--fp", "1", "--out", str(out)]
    assert run(["decide", str(path), *flags]) == 2
    assert "changed while it was being read" in capsys.readouterr().err
    assert set(os.listdir(tmp_path)) <= {path.name}  # noqa: PTH208


def test_a_file_that_changes_between_passes_is_refused(streaming, tmp_path, monkeypatch):
    table, path = pl.read_csv(CREDIT), tmp_path / "cases.parquet"
    table.write_parquet(path)
    table.with_columns(pl.col("forest").reverse()).write_parquet(spare := tmp_path / "spare")

    def after_a_pass(task, done, total):
        if done == total and spare.exists():
            spare.replace(path)

    monkeypatch.setattr(progress, "report", after_a_pass)
    with pytest.raises(cc.InputError, match="changed"):
        cc.evaluate(path, **ASKED, threshold=0.5)


def test_lazy_probabilities_are_read_once():
    chances = pl.DataFrame({"bad": [0.9, 0.1, 0.05], "good": [0.1, 0.9, 0.95]})
    decided = cc.decide(restless(chances), cc.Costs.binary(fn=5, fp=1), positive="bad")
    assert sorted(decided) == ["bad", "good", "good"]


def test_the_probabilities_never_override_a_column_of_the_data():
    costs = cc.Costs.binary(fn="100 * probability", fp=1)
    assert cc.expected_costs([0.5], costs, data={"probability": [0.02]})[0].tolist() == [1.0]


def test_probabilities_in_another_order_than_their_data_are_warned_of(recwarn):
    data = pd.DataFrame({"amount": [100, 1, 5], "p": [0.1, 0.2, 0.3]}, index=[2, 0, 1])
    costs = cc.Costs.binary(fn="amount", fp=1)
    cc.decide(data["p"], costs, data=data)
    cc.decide(data["p"].reset_index(drop=True), costs, data=data)
    assert not [one for one in recwarn if "index" in str(one.message)]
    with pytest.warns(UserWarning, match="different orders"):
        cc.decide(data["p"][::-1], costs, data=data)


def test_w19_a_stream_warns_of_unusual_dropped_rows_too(either_way, tmp_path):
    table = pl.read_csv(CREDIT)
    table.with_columns(pl.when(pl.col("forest") < 0.5).then("actual")).write_csv(tmp_path / "a.csv")
    result = cc.evaluate(tmp_path / "a.csv", **ASKED, drop_missing=True)
    [message] = [one.message for one in result.warnings if one.code == "missing_not_at_random"]
    assert "'forest' averages" in message


def test_w15_periods_that_are_codes_stay_apart(either_way, tmp_path):
    (path := tmp_path / "new.csv").write_text("p,day\n" + "0.9,007\n0.8,7\n0.7,1.1\n0.6,1.10\n" * 2)
    flags = ["--score", "p", "--fn", "5", "--fp", "1", "--capacity", "1=1", "--per", "day"]
    assert run(["decide", str(path), *flags, "--out", str(out := tmp_path / "out.csv")]) == 0
    assert pl.read_csv(out)["action"].to_list() == [1] * 4 + [0] * 4
