"""A policy that was learned on joined files, applied to one table."""

import numpy as np
import polars as pl
import pytest

import countcost as cc

SIZE = 1_500
COSTS = {"fn": 5, "fp": 1}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Two files, a and b, whose columns have the same names and other values."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("joined")
    bad, tables = random.random(SIZE) < 0.3, {}
    for stem in "ab":
        score = 1 / (1 + np.exp(1 - 1.5 * bad - random.normal(size=SIZE)))
        leaning = random.random(SIZE) < np.where(bad, 0.7, 0.3)
        tables[stem] = pl.DataFrame(
            {
                "id": np.arange(SIZE),
                "bad": bad * 1,
                "score": score,
                "p_1": score,
                "p_0": 1 - score,
                "said": (score > 0.5) * 1,
                "amount": random.lognormal(3, 1, SIZE),
                "region": np.where(leaning, "north", "south"),
            }
        )
    tables["a"] = tables["a"].with_columns(pl.col("score").alias("top@all"))
    for stem, table in tables.items():
        table.write_parquet(folder / f"{stem}.parquet")
    return [folder / f"{stem}.parquet" for stem in tables], tables


def learned(data, **options):
    costs = {} if "tp" in options else COSTS
    return cc.evaluate(data, actual="bad", **costs | options).policy()


@pytest.mark.parametrize(
    "options",
    [
        {"score": "score@a"},
        {"score": "-`p_0@a`"},
        {"proba": "p_{}@a"},
        {"predicted": "said@a"},
        {"score": "score@a", "fn": "`amount@a`", "fp": 10},
        {"score": "score@a", "profit": True, "tp": "amount@a", "fp": -10},
        {"score": "score@a", "force": "1 if `amount@a` > 60"},
        {"score": "score@a", "adjust_for": "region@a"},
        {"score": "score@a", "require": "total(amount@a, among=1) <= 9000"},
        {"score": "score@a", "capacity": {"1": "20%"}, "per": "region@a", "weight": "amount@a"},
    ],
    ids=str,
)
def test_it_decides_as_one_that_was_learned_on_that_file_alone(files, options, tmp_path):
    paths, tables = files
    plain = {key: x.replace("@a", "") if isinstance(x, str) else x for key, x in options.items()}
    learned(paths, id="id", **options).save(tmp_path / "policy.json")
    policy, alone = cc.Policy.load(tmp_path / "policy.json"), learned(paths[0], **plain)
    wanted = alone.decide(tables["a"])["action"]
    assert wanted.n_unique() == 2
    assert policy.decide(tables["a"])["action"].equals(wanted)
    if "capacity" not in options:
        cases = tables["a"].head(50).rows(named=True)
        assert [policy.decide_one(case).action for case in cases] == wanted.head(50).to_list()


def test_a_name_that_only_starts_like_a_file_is_left_whole(files):
    paths, tables = files
    decided = learned(paths, id="id", score="top@all", threshold=0.4).decide(tables["a"])
    assert (decided["action"] == "1").to_list() == (tables["a"]["score"] >= 0.4).to_list()


@pytest.mark.parametrize(
    "options",
    [{"score": "`score@a` + `score@b`"}, {"score": "score@a", "adjust_for": "score@b"}],
    ids=str,
)
def test_a_column_that_is_read_from_both_files_is_never_taken_for_one(files, options):
    paths, tables = files
    both = pl.DataFrame({f"score@{stem}": table["score"] for stem, table in tables.items()})
    policy, alone = (
        learned(paths, id="id", **options),
        learned(both.with_columns(tables["a"]["bad"]), **options),
    )
    assert policy.decide(both)["action"].equals(alone.decide(both)["action"])
    with pytest.raises(cc.InputError, match="score@"):
        policy.decide(tables["a"])
