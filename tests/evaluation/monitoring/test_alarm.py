"""The alarm on the cost, and the gate."""

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.monitoring.alarm import CRITICAL, alarms
from countcost.evaluation.monitoring.moments import Moments, power_terms

SIZE = 1_000


def mistakes(*wrong, awaited=0):
    """Periods of `SIZE` cases, with this many mistakes that cost 1. The last may lack outcomes."""
    rows = [(t, 1, 1, 100) for t in range(len(wrong))]
    rows += [(t, 0, 1, n) for t, n in enumerate(wrong)]
    rows += [(t, 0, 0, SIZE - 100 - n) for t, n in enumerate(wrong)]
    rows[-1] = (*rows[-1][:3], rows[-1][3] - awaited)
    rows += [(len(wrong) - 1, None, 0, awaited)] * bool(awaited)
    return pl.DataFrame(rows, ["time", "actual", "said", "n"], orient="row")


def promise(periods=100, **costs):
    """That a case costs 0.1."""
    options = {"actual": "actual", "predicted": "said", "count": "n"}
    return cc.evaluate(
        mistakes(*[100] * periods), **options, **costs or {"fn": 1, "fp": 1}
    ).policy()


SURE = promise()


def watch(*wrong, policy=SURE, awaited=0, **options):
    table = mistakes(*wrong, awaited=awaited)
    return cc.monitor(table, policy=policy, time="time", actual="actual", **options)


def states(result):
    return "".join({True: "A", False: ".", None: "?"}[one.alarm] for one in result.periods)


@pytest.mark.parametrize("looks", CRITICAL)
def test_the_critical_value_leaves_five_percent_of_normal_years(looks):
    years = 4_000
    sums = np.random.default_rng(looks).normal(size=(years, looks)).cumsum(axis=1)
    sums, ends = np.hstack([np.zeros((years, 1)), sums]), np.arange(1, looks + 1)
    greatest = np.full(years, -np.inf)
    for length in 2 ** np.arange(10):
        starts = np.maximum(ends - length, 0)
        z = (sums[:, ends] - sums[:, starts]) / np.sqrt(ends - starts)
        greatest = np.maximum(greatest, z.max(axis=1))
    assert np.mean(greatest > CRITICAL[looks]) == pytest.approx(0.05, abs=0.012)


def test_the_first_alarm_comes_when_a_plain_scan_of_the_cases_says_so():
    random, firsts = np.random.default_rng(0), []
    for _ in range(25):
        half = random.normal(size=(12, 1_000))
        # Mirrored, so that there is no skew to allow for.
        values = np.hstack([half, -half]) + random.normal(0.03, 0.022, (12, 1))
        terms = power_terms(np.ones_like(values), 1.0, values)
        none, every = np.zeros(12), np.ones(12, dtype=bool)
        moments = Moments(np.column_stack([x.sum(axis=1) for x in terms]), none, none, none, none)
        found = alarms(moments, moments, every, every, Estimate(0, 0.01**2, 0, 0, 0), 12).states
        pools = [[values[max(t + 1 - 2**j, 0) : t + 1] for j in range(5)] for t in range(12)]
        z = [max(x.mean() / np.sqrt(x.var() / x.size + 0.01**2) for x in each) for each in pools]
        firsts.append(next((t for t in range(12) if z[t] > CRITICAL[12]), None))
        assert next((t for t in range(12) if found[t]), None) == firsts[-1]
    assert None in firsts and len(set(firsts)) > 5


def test_a_period_that_is_dear_by_chance_is_no_alarm():
    result = watch(100, 100, 127)
    assert result.periods[-1].interval[0] > result.promised.interval[1]
    assert states(result) == "..."


def test_a_large_rise_shows_at_once_and_a_small_one_adds_up():
    assert states(watch(100, 100, 145)) == "..A"
    slow = watch(*[100] * 20, *[120] * 5)
    assert states(slow) == "." * 23 + "AA"
    assert (slow.alarm.since, slow.alarm.raised) == ("20", "23")
    assert (slow.change.cases, slow.change.mean_excess) == (5_000, pytest.approx(0.02))


def test_a_rise_within_the_promises_own_error_never_alarms():
    year = [120] * 52
    assert "A" in states(watch(*year))
    assert states(watch(*year, policy=promise(periods=1))) == "." * 52


def test_later_periods_leave_earlier_alarms_as_they_were():
    wrong = np.random.default_rng(3).binomial(SIZE, np.repeat([0.1, 0.125, 0.1], 6)).tolist()
    whole = states(watch(*wrong))
    assert ".A" in whole and "A." in whole
    assert all(states(watch(*wrong[:end])) == whole[:end] for end in range(2, len(wrong), 3))


def test_an_alarm_ends_when_the_cost_comes_back():
    result = watch(100, 300, 100, 100, gate=0)
    assert states(result) == ".A.." and result.alarm is None and result.gate.passed
    assert "An earlier alarm, last on in time 1, has ended." in result.summary


def test_a_second_rise_does_not_move_the_start_of_an_alarm_that_is_on():
    result = watch(100, 100, 150, 150, 150, 400)
    assert states(result) == "..AAAA" and (result.alarm.since, result.alarm.raised) == ("2", "2")


def test_a_fall_in_cost_is_no_alarm():
    result = watch(50, 50, 50)
    assert states(result) == "..." and "clearly better" in result.summary


@pytest.mark.parametrize(
    ("wrong", "awaited", "state"), [(100, 5, "."), (100, 300, "?"), (160, 300, "A")]
)
def test_a_partly_labelled_period_is_judged_only_if_the_rest_cannot_matter(wrong, awaited, state):
    assert states(watch(100, wrong, awaited=awaited)) == "." + state


def test_an_open_period_does_not_end_an_alarm_or_pass_the_gate():
    result = watch(100, 200, 0, awaited=900, gate="10%")
    assert states(result) == ".A?" and result.alarm.since == "1"
    assert (result.gate.passed, result.gate.period) == (False, "1")


@pytest.mark.parametrize(("margin", "passed"), [(0, False), ("20%", False), ("50%", True)])
def test_the_gate_allows_its_margin(margin, passed):
    result = watch(100, 150, 150, 150, gate=margin)
    assert result.alarm is not None and result.gate.passed is passed


@pytest.mark.parametrize(("margin", "passed"), [("2%", False), ("20%", True)])
def test_a_margin_on_a_profit_is_below_it(margin, passed):
    policy = promise(profit=True, tp=100, fp=-10)
    result = watch(*[300] * 20, policy=policy, gate=margin)
    assert (result.promised.mean_cost, result.change.mean_cost) == pytest.approx((-9, -7))
    assert result.gate.passed is passed and "has earned less than it promised" in result.summary


def test_the_gate_never_goes_by_estimates():
    table = mistakes(100, 100)
    with pytest.raises(cc.InputError, match="--gate goes by outcomes"):
        cc.monitor(table, policy=SURE, time="time", gate=0)
    with pytest.raises(cc.InputError, match="nothing to judge"):
        cc.monitor(
            table.with_columns(actual=None), policy=SURE, time="time", actual="actual", gate=0
        )


def test_one_huge_loss_in_an_ordinary_period_is_no_alarm():
    options = {"actual": "actual", "predicted": "said", "count": "n"}
    past = mistakes(*[100] * 100).with_columns(amount=1.0)
    policy = cc.evaluate(past, **options, fn="amount", fp=1).policy()
    loss = pl.DataFrame({"time": 1, "actual": 1, "said": 0, "n": 1, "amount": 500.0})
    table = pl.concat([mistakes(100, 110).with_columns(amount=1.0), loss], how="vertical_relaxed")
    assert states(cc.monitor(table, policy=policy, time="time", actual="actual")) == ".."
