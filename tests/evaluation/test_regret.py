"""Each remedy keeps regret low in a world made to need it, and does no harm where it is idle."""

import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import countcost as cc
from benchmarks.populations import BY_NAME, binary
from countcost.evaluation import sampling


def drawn(name, seed=0):
    return BY_NAME[name], BY_NAME[name].draw(np.random.default_rng(seed))


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize(
    ("name", "samples", "most"),
    [
        ("large amounts safer", 1, 0.04),
        ("safer, sampled with a prevalence", 1, 0.04),
        ("six classes, steep weights", 1, 0.03),
        ("countries differ", 1, 0.03),
        ("age matters", 1, 0.02),
    ],
)
def test_regret_is_low(name, samples, most):
    assert BY_NAME[name].mean_regret(samples, seed=11) < most


def test_an_amount_that_says_nothing_is_left_out():
    world, table = drawn("amounts say nothing")
    assert world.evaluate(table).policy().to_dict()["shifts"] is None


def test_a_u_shaped_risk_is_named():
    world, table = drawn("U-shaped")
    (found,) = (w for w in world.evaluate(table).warnings if w.code == "risk_not_monotone")
    assert "U-shaped" in found.message
    world, table = drawn("wavy")
    assert "risk_not_monotone" not in codes(world.evaluate(table))


def test_the_printed_cut_offs_decide_and_small_or_unseen_segments_get_the_common_one(tmp_path):
    world, table = drawn("countries differ")
    table = pl.concat([table, table.head(5).with_columns(country=pl.lit("tiny"))])
    world.evaluate(table).policy().save(tmp_path / "p.json")
    policy = cc.Policy.load(tmp_path / "p.json")
    _, common, cuts = policy.to_dict()["cut_offs"].values()
    assert cuts["D"] < cuts["A"] < common < cuts["B"] and "tiny" not in cuts
    assert f"when score >= {cuts['B']} for country B;" in repr(policy)
    assert f"when score >= {common} for any other country" in repr(policy)
    for country, cut in (cuts | {"tiny": common, "unseen": common}).items():
        cases = {"score": [cut, cut - 1e-9], "country": [country] * 2}
        assert policy.decide(cases)["action"].cast(int).to_list() == [1, 0]


def test_a_column_that_gets_no_weight_is_warned_of():
    world, table = drawn("countries alike")
    result = world.evaluate(table)
    assert "not_adjusted" in codes(result)
    assert result.policy().threshold == world.evaluate(table, adjust_for=None).policy().threshold


@pytest.mark.parametrize("options", [{}, {"capacity": {"1": 0.2}}])
@pytest.mark.parametrize("fn", [4, "4 * amount"])
def test_an_adjusted_policy_is_stored_whole(fn, options, tmp_path):
    world, table = drawn("countries differ")
    table = table.with_columns(age=pl.col("age") + 10 * pl.col("actual"))
    world = replace(world, costs=binary(fn), options={"adjust_for": ["country", "age"]})
    result = world.evaluate(table, **options)
    result.policy().save(tmp_path / "p.json")
    saved = json.loads((tmp_path / "p.json").read_text())
    assert [shift["column"] for shift in saved["shifts"]] == ["country", "age"]
    again = cc.evaluate(table, actual="actual", policy=tmp_path / "p.json")
    assert again.models["score"].total_cost == pytest.approx(result.models["score"].total_cost)
    assert "country and age" in repr(again.policy())

    saved["shifts"][1]["slopes"] *= 2
    (tmp_path / "p.json").write_text(json.dumps(saved))
    with pytest.raises(cc.InputError, match="do not fit together"):
        cc.Policy.load(tmp_path / "p.json")


def test_a_large_file_is_sampled_alike_on_every_engine(monkeypatch):
    duckdb = pytest.importorskip("duckdb")
    monkeypatch.setattr(sampling, "MOST_ROWS", 900)
    world, table = drawn("large amounts safer")
    ours, theirs = world.evaluate(table), world.evaluate(duckdb.from_arrow(table.to_arrow()))
    slopes = [result.policy().to_dict()["shifts"][0]["slopes"][0] for result in (ours, theirs)]
    assert slopes[0] == pytest.approx(slopes[1]) and slopes[0] == pytest.approx(-1, abs=0.25)
    assert ours.expected.mean_cost == pytest.approx(theirs.expected.mean_cost)
    assert world.regret(ours.policy()) < 0.05


def test_a_score_of_noise_takes_no_credit_for_what_the_amounts_say():
    world = replace(BY_NAME["large amounts safer"], size=5_000)
    table = world.draw(np.random.default_rng(0))
    table = table.with_columns(score=np.random.default_rng(1).random(5_000))
    rival = world.evaluate(table).verdict.comparisons[-1]
    assert rival.kind == "no_model" and not rival.is_clear
