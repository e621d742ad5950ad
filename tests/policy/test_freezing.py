"""A frozen policy decides case by case, and meets each capacity on average."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run
from tests.policy.limits import COSTS, payments

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
DAYS = 10
freeze = cc.Policy.freeze


def judge(table, **options):
    return cc.evaluate(table, actual="y", positive="fraud", **options)


@pytest.fixture(scope="module")
def table():
    """No two cases are alike, so a price can part any two."""
    noise = np.random.default_rng(0).random((2, 1_000))
    table = payments(1_000, days=DAYS)
    return table.with_columns(p=table["p"] + noise[0] / 100, amount=table["amount"] + noise[1])


@pytest.mark.parametrize(
    "options",
    [
        {"fn": 9, "fp": 1, "capacity": {"fraud": 12}},
        {"fn": 1, "fp": 1, "capacity": {"legit": 60}},
        {"fn": 9, "fp": 1, "capacity": {"fraud": 0}},
        {"costs": COSTS, "capacity": {"review": 8}},
        {"costs": COSTS, "capacity": {"review": 0, "sms": 15}},
        {"costs": COSTS, "capacity": {"review": 8, "sms": 15, "call": 4}},
        {"costs": COSTS, "capacity": {"review": 12, "sms": 15}, "force": 'review if land == "XX"'},
    ],
)
def test_each_cap_is_met_on_average_and_the_figures_are_those_of_the_frozen_policy(
    table, options, tmp_path
):
    queued = judge(table, score="p", per="day", **options)
    queued.policy().save(tmp_path / "queued.json")
    freeze(cc.Policy.load(tmp_path / "queued.json")).save(tmp_path / "frozen.json")
    frozen = cc.Policy.load(tmp_path / "frozen.json")
    actions, overflows = frozen.decide(table)["action"], np.zeros(DAYS, dtype=bool)
    for action, most in options["capacity"].items():
        by_day = np.bincount(table["day"], actions == action)
        assert DAYS * most - 2 <= by_day.sum() <= DAYS * most
        overflows |= by_day > most
    figures = frozen.to_dict()["frozen"]
    assert (figures["periods"], figures["overflowing_periods"]) == (DAYS, overflows.sum())
    extra = judge(table, policy=frozen).models["p"].mean_cost - queued.models["p"].mean_cost
    assert figures["mean_cost"] == pytest.approx(extra)
    assert frozen.decide(table[:50].drop("day"))["action"].equals(actions[:50])
    alone = [frozen.decide_one(case).action for case in table[:50].drop("day").to_dicts()]
    assert alone == actions[:50].to_list()
    promises = (one.to_dict()["learned_on"]["mean_cost"] for one in (frozen, queued.policy()))
    assert next(promises) - next(promises) == pytest.approx(extra)


def test_equal_cases_that_do_not_all_fit_are_all_left_out():
    table = pl.DataFrame({"y": ["fraud", "legit"] * 5, "p": [0.9] * 2 + [0.7] * 5 + [0.1] * 3})
    result = judge(table, score="p", threshold=0.5, fn=5, fp=1, capacity={"fraud": 4})
    assert freeze(result.policy()).threshold == 0.8


def test_freezing_changes_nothing_where_no_cap_binds(table):
    plain = judge(table, score="p", costs=COSTS).policy()
    assert freeze(plain) == plain
    loose = freeze(judge(table, score="p", costs=COSTS, capacity={"review": 999}).policy())
    assert loose.decide(table).equals(plain.decide(table)) and freeze(loose) == loose


def test_format_1_and_lift_policies_say_what_they_lack_and_the_remedy_works(table):
    options = {"score": "p", "tp": -20, "fp": 1, "fn": 0, "budget": 50, "contact_cost": 1}
    of_lift = cc.lift(table, actual="y", positive="fraud", **options).policy()
    for policy in (of_lift, cc.Policy.load(FORMAT_1 / "queue.json")):
        with pytest.raises(cc.InputError, match="--policy OLD.json --save-policy"):
            freeze(policy)
    frozen = freeze(judge(table, policy=of_lift).policy())
    assert 40 <= (frozen.decide(table)["action"] == "fraud").sum() <= 50


def test_decide_and_export_freeze_and_say_what_it_changes(table, tmp_path, capsys):
    policy = judge(table, score="p", costs=COSTS, capacity={"review": 8}, per="day").policy()
    saved, cases, out = (str(tmp_path / name) for name in ("p.json", "new.csv", "out.csv"))
    policy.save(saved)
    table.drop("day").write_csv(cases)
    assert run(["decide", cases, "--policy", saved, "--freeze", "--out", out]) == 0
    assert pl.read_csv(out)["action"].equals(freeze(policy).decide(table)["action"])
    overflows = f"overflows in {policy.to_dict()['frozen']['overflowing_periods']} of 10 periods"
    assert overflows in " ".join(capsys.readouterr().err.split())
    assert run(["export", saved, "--to", "sql", "--freeze"]) == 0
    printed = capsys.readouterr()
    assert printed.out == freeze(policy).to_sql() and overflows in " ".join(printed.err.split())
