"""The marketer's job: how many to contact, who they are, the policy, and what it is worth."""

import json
import pickle

import numpy as np
import polars as pl
import pytest

import countcost as cc
from benchmarks import depths
from countcost.cli import main
from countcost.engines import choosing

MAIL = {"actual": "bought", "score": "score", "tp": -38, "fp": 2, "fn": 0}
FLAGS = ["--actual", "bought", "--score", "score", "--tp", "-38", "--fp", "2", "--fn", "0"]


def mailing(size=600, decimals=6):
    random = np.random.default_rng(5)
    score = random.beta(1, 8, size)
    bought = (random.random(size) < score).astype(int)
    return pl.DataFrame({"who": np.arange(size), "score": score.round(decimals), "bought": bought})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs lift on a mailing with tied scores, and gives its status, output and messages."""
    monkeypatch.chdir(tmp_path)
    mailing(decimals=1).write_csv("mail.csv")

    def run(*words):
        status = main.run(["lift", "mail.csv", *words])
        out, err = capsys.readouterr()
        return status, out, " ".join(err.split())

    return run


@pytest.mark.parametrize("decimals", [1, 6])
@pytest.mark.parametrize("budget", [None, 0, 100, 1_000])
def test_the_list_and_the_policy_take_the_cases_that_were_announced(decimals, budget):
    table = mailing(decimals=decimals)
    result = cc.lift(table, **MAIL, budget=budget, contact_cost=None if budget is None else 2)
    count, listed = int(result.models["score"].best.cases), result.contacts()
    in_order = sorted(table.rows(), key=lambda row: -row[1])[:count]
    assert listed.rows() == [(rank, *row) for rank, row in enumerate(in_order, 1)]
    decided = result.policy().decide(table.drop("bought")).filter(pl.col("action") == "1")
    assert sorted(listed["who"]) == decided["who"].to_list()


def test_the_policy_keeps_within_the_budget_on_more_prospects(tmp_path):
    cc.lift(mailing(), **MAIL, budget=101, contact_cost=2).policy().save(tmp_path / "p.json")
    decided = cc.Policy.load(tmp_path / "p.json").decide(mailing(5_000).drop("bought"))
    assert (decided["action"] == "1").sum() == 50


def test_a_streamed_file_gives_the_same_list_or_is_refused_by_name(tmp_path, monkeypatch):
    table, path = mailing(5_000, 2), tmp_path / "mail.parquet"
    table.write_parquet(path)
    options = MAIL | {"budget": 300, "contact_cost": 2}
    wanted = cc.lift(table, **options).contacts()
    monkeypatch.setattr(choosing, "MEMORY_BUDGET", 50_000)
    assert cc.lift(path, **options).contacts().equals(wanted)
    monkeypatch.setattr(choosing, "MEMORY_BUDGET", 100)
    with pytest.raises(cc.InputError, match="too large to rank"):
        cc.lift(path, **options).contacts()


@pytest.mark.parametrize("as_file", [False, True])
def test_dropped_rows_do_not_shift_the_list(as_file, tmp_path):
    whole = mailing().with_columns(score=pl.when(pl.col("who") % 7 > 0).then("score"))
    whole.write_csv(tmp_path / "gaps.csv", null_value="NA")
    listed = cc.lift(tmp_path / "gaps.csv" if as_file else whole, **MAIL, drop_missing=True)
    wanted = cc.lift(whole.drop_nulls(), **MAIL).contacts()["who"]
    assert listed.contacts()["who"].cast(int).equals(wanted)


def test_the_list_keeps_a_column_called_rank():
    listed = cc.lift(mailing().rename({"who": "rank"}), **MAIL).contacts()
    assert listed.columns == ["contact_rank", "rank", "score", "bought"]


def test_a_file_that_changed_is_not_listed(tmp_path):
    mailing().write_parquet(tmp_path / "mail.parquet")
    result = cc.lift(tmp_path / "mail.parquet", **MAIL)
    mailing().with_columns(pl.col("score") / 2).write_parquet(tmp_path / "mail.parquet")
    with pytest.raises(cc.InputError, match="changed"):
        result.contacts()


def test_a_pickle_holds_no_rows():
    result = pickle.loads(pickle.dumps(cc.lift(mailing(), **MAIL)))
    assert result.policy().threshold == result.models["score"].best.threshold
    with pytest.raises(cc.InputError, match="unpickled"):
        result.contacts()


def test_the_command_writes_the_list_and_says_how_a_tie_was_settled(run):
    budget = ["--budget", "100", "--contact-cost", "2"]
    status, out, err = run(*FLAGS, *budget, "--out", "list.csv", "--save-policy", "p.json")
    assert status == 0 and ": 50 cases." in out
    listed = pl.read_csv("list.csv")
    edge = listed["score"][-1]
    tied, taken = ((frame["score"] == edge).sum() for frame in (pl.read_csv("mail.csv"), listed))
    assert listed.height == 50
    assert f"among {tied} rows with the same score, of which the list has the first {taken}" in err
    assert cc.Policy.load("p.json").threshold == edge
    labels = [line.split("  ")[0] for line in out.split("\n\n")[1].splitlines()[1:4]]
    assert labels == ["8.33%, best, budget", "10%, over budget", "20%, over budget"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--out", "mail.csv"], "also an input"),
        (["--out", "list.doc"], "format is unknown"),
        (["--out", "no/list.csv"], "folder does not exist"),
        (["--out", "-", "--json"], "standard output"),
        (["--save-policy", "p.txt"], "must end in .json"),
    ],
)
def test_outputs_are_checked_before_the_data_is_read(run, words, cause):
    status, _, err = run(*FLAGS, "--actual", "absent", *words)
    assert status == 2 and cause in err


def test_profit_is_shown_as_profit_and_stored_as_costs(run):
    gains = [*FLAGS[:4], "--profit", "--tp", "38", "--fp", "-2"]
    ours, theirs = (json.loads(run(*flags, "--json")[1])["models"] for flags in (gains, FLAGS))
    assert ours == theirs
    answer = " ".join(run(*gains)[1].split("\n\n")[0].split())
    assert f"earns {-ours['score']['best']['total_cost']:,.0f}" in answer
    assert "expect a profit" in answer and "contacting everyone" in answer
    assert "cost" not in answer and "-" not in answer


def test_counts_and_the_order_of_rows_do_not_change_what_is_expected():
    table = mailing(decimals=2)
    counted = table.group_by("score", "bought").len().sort("bought", "score")
    ours = cc.lift(counted, **MAIL, count="len").models["score"].best.expected
    theirs = cc.lift(table, **MAIL).models["score"].best.expected
    assert (ours.total_cost, *ours.interval) == pytest.approx((theirs.total_cost, *theirs.interval))


def test_too_few_cases_give_no_interval():
    result = cc.lift({"bought": [1, 0, 1, 0], "score": [4, 3, 2, 1]}, **MAIL)
    assert result.models["score"].best.expected.interval is None
    assert "too_few_cases" in [notice.code for notice in result.warnings]


@pytest.mark.parametrize("models", [1, 6])
def test_expected_allows_for_the_choice_of_depth_and_of_model(models):
    random = np.random.default_rng(11)
    names = tuple(f"m{j}" for j in range(models))
    world = depths.World("", depths.people(random, 0.05, 1.0, models), 500, names)
    _, hindsight, expected, coverage = depths.measure(world, 100, random)
    assert hindsight > 0.2
    assert abs(expected) < 0.12
    assert coverage >= 0.9
