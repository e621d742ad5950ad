"""Whether a policy still meets its requirements."""

from functools import cache

import polars as pl
import pytest

import countcost as cc
from tests.evaluation.monitoring.worlds import QUEUED, cases, hidden, in_turn, past

ACTUAL, ACTION = pl.col("actual"), pl.col("action")
CAUGHT, APPROVED = "share(approve, of=1) <= 20%", "share(approve) >= 50%"
CLEAN, SPENT = "rate(1, among=approve) <= 6%", "total(amount, among=review) <= 150"
VALUES = {
    CAUGHT: (ACTION == "approve").filter(ACTUAL == 1).mean(),
    APPROVED: (ACTION == "approve").mean(),
    CLEAN: ACTUAL.filter(ACTION == "approve").mean(),
    SPENT: pl.col("amount").filter(ACTION == "review").sum() / pl.col("day").n_unique(),
}
CHANGES = {
    CAUGHT: pl.col("score") / 3,
    APPROVED: pl.col("score") ** 0.15,
    CLEAN: pl.col("score").reverse(),
    SPENT: pl.col("score") * 0 + 0.45,
}
STEADY = cases(1_000, 40)


@cache
def policy(text):
    per = {"per": "day"} if text == SPENT else {}
    return cc.evaluate(past(), **QUEUED, require=text, **per).policy()


def later(text):
    return in_turn(STEADY, cases(1_000, 41).with_columns(CHANGES[text], pl.col("day") + 10))


def watch(table, text, **options):
    return cc.monitor(table, policy=policy(text), time="time", **({"actual": "actual"} | options))


@pytest.mark.filterwarnings("ignore:The scores in")
@pytest.mark.parametrize("text", VALUES)
def test_a_requirement_has_its_value_and_breaks_with_the_change(text):
    table = later(text)
    result, decided = watch(table, text, gate="1000%"), policy(text).decide(table)
    checks = [one.requirements[0] for one in result.periods]
    values = [own.select(VALUES[text]).item() for own in decided.partition_by("time")]
    assert [one.value for one in checks] == pytest.approx(values)
    assert [one.broken for one in checks] == [False, True]
    assert f"'{text}' has been broken since time 1" in result.summary
    assert not result.gate.passed and "failed, as a requirement is broken" in result.summary


def test_a_miss_by_chance_is_not_broken():
    table = in_turn(*(cases(150, seed) for seed in range(50, 70)))
    result = watch(table, CAUGHT, gate="50%")
    checks = [one.requirements[0] for one in result.periods]
    assert max(one.value for one in checks) > 0.25
    assert not any(one.broken for one in checks) and result.gate.passed


def test_a_share_of_all_cases_is_checked_without_outcomes():
    result = watch(later(APPROVED), APPROVED, actual=None)
    assert [one.requirements[0].broken for one in result.periods] == [False, True]
    assert result.summary.startswith(f"Alarm: the policy no longer meets '{APPROVED}'.")


def test_a_share_of_a_class_waits_for_its_outcomes():
    result = watch(hidden(in_turn(STEADY, STEADY), pl.int_range(2_000) > 1_300), CAUGHT)
    assert vars(result.periods[1].requirements[0]) == {
        "requirement": CAUGHT,
        "value": None,
        "broken": None,
    }
    assert "cannot be checked without outcomes" in watch(STEADY, CAUGHT, actual=None).summary


def test_a_rate_among_the_approved_needs_only_their_outcomes():
    decided = policy(CLEAN).decide(in_turn(STEADY))
    (period,) = watch(hidden(decided, ACTION != "approve"), CLEAN).periods
    assert period.mean_cost is None
    assert period.requirements[0].value == pytest.approx(decided.select(VALUES[CLEAN]).item())
