"""Forced actions: first, at the real costs, within the capacity, and for the baselines too."""

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run
from tests.policy.limits import ACTIONS, COSTS, cost_table, least_cost, payments, total

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RULES = ["decline if age < 18", 'review if land == "XX"']
FLAGS = ["fraud if age < 22", "legit if amount < 10"]


def judge(table, **options):
    options = {"score": "p", "costs": COSTS, "force": RULES} | options
    return cc.evaluate(table, actual="y", positive="fraud", **options)


def binary(table, **options):
    return judge(table, **{"costs": None, "fn": 4, "fp": 1, "force": FLAGS} | options)


def forced(table):
    return [
        "decline" if age < 18 else "review" if land == "XX" else None
        for age, land in table["age", "land"].rows()
    ]


def flag_cost(table, flagged):
    young, small = (table["age"] < 22).to_numpy(), (table["amount"] < 10).to_numpy()
    flagged, fraud = young | (~small & np.asarray(flagged)), (table["y"] == "fraud").to_numpy()
    return 4 * (fraud & ~flagged).sum() + (~fraud & flagged).sum()


def codes(result):
    return {notice.code: notice.message for notice in result.warnings}


@pytest.mark.parametrize("capacity", [{}, {"review": 5}, {"review": 2}, {"review": 5, "sms": 9}])
def test_forced_cases_come_first_and_the_rest_are_allocated_as_milp_would(capacity):
    table = payments(150, seed=1)
    result = judge(table, rule="bayes", capacity=capacity or None, per="day" if capacity else None)
    actions, must = result.policy().decide(table)["action"], forced(table)
    assert all(one in (None, given) for one, given in zip(must, actions, strict=True))
    assert [one.cases for one in result.models["p"].forced] == [
        *map(must.count, ["decline", "review"])
    ]

    caps = {action: lambda _, n=n: n for action, n in capacity.items()}
    day, own = table["day"].to_numpy(), cost_table(table, table["y"] == "fraud")
    believed = cost_table(table, table["p"])
    assert total(believed, actions) == pytest.approx(least_cost(believed, day, caps, must))
    assert result.models["p"].total_cost == pytest.approx(total(own, actions))
    assert result.perfect.total_cost == pytest.approx(least_cost(own, day, caps, must))
    most = np.bincount(day, np.array(must) == "review").max()
    assert ("forced_over_capacity" in codes(result)) == (most > capacity.get("review", most))


def test_the_constant_baseline_is_bound_and_fills_only_what_is_left():
    table = payments(300, seed=2)
    own, must = cost_table(table, table["y"] == "fraud"), forced(table)
    totals = {action: total(own, [one or action for one in must]) for action in ACTIONS}
    assert judge(table).baseline.total_cost == pytest.approx(min(totals.values()))
    share = (30 - must.count("review")) / must.count(None)
    filled = share * totals["review"] + (1 - share) * totals["call"]
    assert judge(table, capacity={"review": 30}).baseline.total_cost == pytest.approx(filled)


def test_no_baseline_has_a_choice_where_every_case_is_forced():
    table = payments(100)
    result, cost = judge(table, force="sms if age > 0"), cost_table(table, table["y"] == "fraud")
    for part in (result.models["p"], result.baseline, result.no_model, result.perfect):
        assert part.total_cost == pytest.approx(cost[:, 2].sum())


def test_labels_and_thresholds_are_overruled_and_what_ignores_that_is_left_out():
    table = payments(300).with_columns(
        said=pl.when(pl.col("p") >= 0.3).then(pl.lit("fraud")).otherwise(pl.lit("legit"))
    )
    result = binary(table, predicted="said", threshold=0.3)
    for model in result.models.values():
        assert model.total_cost == flag_cost(table, table["p"] >= 0.3)
    assert result.baseline.total_cost == min(flag_cost(table, True), flag_cost(table, False))
    assert result.perfect.total_cost == flag_cost(table, table["y"] == "fraud")
    hindsight = result.models["p"].hindsight
    least = min(flag_cost(table, table["p"] >= cut) for cut in [*table["p"].unique(), 2])
    assert hindsight.total_cost == least == flag_cost(table, table["p"] >= hindsight.threshold)
    assert result.break_even is None
    with pytest.raises(cc.InputError, match="two actions"):
        result.plot("threshold")
    text = " ".join(str(result).split())
    assert f"'fraud if age < 22' took {(table['age'] < 22).sum()} cases" in text


def test_hindsight_keeps_within_what_the_forced_cases_leave():
    table = payments(300)
    young, small = table["age"] < 22, table["amount"] < 10
    cuts = [c for c in table["p"].unique() if (young | (~small & (table["p"] >= c))).sum() <= 70]
    hindsight = binary(table, capacity={"fraud": 70}).models["p"].hindsight
    assert hindsight.total_cost == min(flag_cost(table, table["p"] >= cut) for cut in cuts)


@pytest.mark.parametrize("miss", [4, "amount / 20"])
def test_an_engine_agrees_with_memory(miss):
    duckdb, table = pytest.importorskip("duckdb"), payments(400)
    here, there = (
        binary(t, fn=miss, rule="bayes") for t in (table, duckdb.from_arrow(table.to_arrow()))
    )
    for part in ("baseline", "perfect"):
        assert getattr(there, part).total_cost == pytest.approx(getattr(here, part).total_cost)
    one, other = here.models["p"], there.models["p"]
    assert other.forced == one.forced and other.hindsight == one.hindsight
    assert other.expected.interval == pytest.approx(one.expected.interval)


def test_a_rule_that_takes_no_case_warns_and_says_why():
    table = payments(100)
    assert "forced_unused" not in codes(judge(table))
    assert "No case meets" in codes(judge(table, force="decline if age < 0"))["forced_unused"]
    hidden = judge(table, force=["decline if age < 30", "sms if age < 20"])
    assert "An earlier rule" in codes(hidden)["forced_unused"]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("decline when age < 18", "ACTION if CONDITION"),
        ("age < 18", "ACTION if CONDITION"),
        ("decline if", "ACTION if CONDITION"),
        ("declin if age < 18", "Did you mean 'decline'"),
        ("decline if aeg < 18", "Did you mean 'age'"),
        ("decline if age = 18", "Compare with =="),
        ('decline if y == "fraud"', "actual"),
    ],
)
def test_a_rule_that_cannot_work_is_refused_with_the_form_that_does(rule, message):
    with pytest.raises(cc.InputError, match=message):
        judge(payments(30), force=rule)


def test_cases_are_forced_without_a_saved_policy(tmp_path, capsys):
    table, cases, out = payments(60), str(tmp_path / "new.csv"), str(tmp_path / "out.csv")
    wanted = np.where((table["age"] < 22) | (table["p"] >= 0.5), "1", "0").tolist()
    given = cc.decide(table["p"], cc.Costs.binary(fn=1, fp=1), data=table, force="1 if age < 22")
    assert list(map(str, given)) == wanted
    table.write_csv(cases)
    flags = ["--score", "p", "--threshold", "0.5", "--fn", "1", "--fp", "1", "--out", out]
    assert run(["decide", cases, *flags, "--force", "1 if age < 22"]) == 0
    assert pl.read_csv(out)["action"].cast(str).to_list() == wanted
    assert f"took {(table['age'] < 22).sum()} cases" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize("miss", [1, "amount"])
def test_the_rule_is_learned_from_the_cases_that_are_left_to_it(miss):
    table = payments(2_000).with_columns(amount=1.0)
    table = table.with_columns(y=pl.when(pl.col("age") < 35).then(pl.lit("fraud")).otherwise("y"))
    left = table.filter(pl.col("age") >= 35)
    policies = (
        binary(table, fn=miss, force="fraud if age < 35").policy(),
        binary(left, fn=miss, force=None).policy(),
    )
    one, other = (policy.decide(left)["action"] for policy in policies)
    assert (one == other).mean() > 0.99
