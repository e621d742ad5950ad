"""Each period's figures, against a loop over its rows."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import countcost as cc
from tests.evaluation.monitoring import worlds
from tests.evaluation.monitoring.worlds import EVERY, cases, charged, codes, hidden, watch

FORMAT_1 = Path(__file__).parents[2] / "fixtures/format-1"
NEW = cases(1_200, 2)
ROW = pl.int_range(pl.len())


def test_the_census_years_cost_what_is_known(shared):
    census = pl.read_parquet(shared / "data/predictions/census_2015_2016.parquet")
    options = {"actual": "employed", "score": "score", "fn": 1, "fp": 3, "threshold": 0.75}
    policy = cc.evaluate(census.filter(year=2015), **options).policy()
    result = cc.monitor(census, policy=policy, time="year", actual="employed")
    first, second = result.periods
    assert [one.mean_cost * one.cases for one in result.periods] == pytest.approx([22_051, 22_270])
    assert result.promised.mean_cost == pytest.approx(22_051 / first.cases)
    assert (second.period, second.cases) == ("2016", 33_182 + 35_944)
    assert second.action_shares[result.positive] * second.cases == pytest.approx(13_558 + 12_650)
    assert first.psi == pytest.approx(0, abs=1e-12) and result.alarm is None


@pytest.mark.parametrize("name", EVERY)
def test_costs_and_shares_are_those_of_the_decided_rows(name):
    result, rows = watch(NEW, name), charged(NEW, name)
    for one, own in zip(result.periods, rows.partition_by("time"), strict=True):
        assert (one.cases, one.labelled, one.bounds) == (400, 400, None)
        assert one.mean_cost == pytest.approx(own["cost"].mean())
        assert one.interval[0] < one.mean_cost < one.interval[1]
        assert one.action_shares == pytest.approx(
            {action: (own["action"] == action).mean() for action in result.actions}
        )
    assert result.change.mean_cost == pytest.approx(rows["cost"].mean())
    assert result.alarm is None and result.summary.startswith("No alarm, as of time 2.")
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["periods"][0]["cases"] == 400


@pytest.mark.parametrize("name", ["threshold", "by row", "several"])
def test_an_interval_is_the_one_that_evaluate_gives_the_period(name):
    first = NEW.filter(time=0)
    alone = cc.evaluate(first, actual=worlds.actual_of(name), policy=worlds.policy(name))
    low, high = next(iter(alone.models.values())).expected.interval
    assert watch(NEW, name).periods[0].interval == pytest.approx((low, high), abs=(high - low) / 25)


def test_a_count_is_that_many_rows():
    counts = np.random.default_rng(0).integers(4, size=NEW.height)
    short = watch(NEW.with_columns(n=counts), count="n")
    long = watch(NEW[np.repeat(np.arange(NEW.height), counts)])
    for ours, theirs in zip(short.periods, long.periods, strict=True):
        for key in ("cases", "mean_cost", "interval", "psi", "psi_limit", "class_mix"):
            assert getattr(ours, key) == pytest.approx(getattr(theirs, key)), key
        assert vars(ours.estimated) == pytest.approx(vars(theirs.estimated))


def test_weights_count_by_their_ratios_alone():
    weights = np.random.default_rng(0).choice([0.5, 1, 6], NEW.height)
    small, large = (watch(NEW.with_columns(w=weights * k), weight="w").periods[0] for k in (1, 1e3))
    costs = charged(NEW)["cost"].to_numpy()[:400]
    assert small.mean_cost == pytest.approx(np.average(costs, weights=weights[:400]))
    assert large.interval == pytest.approx(small.interval)
    assert large.psi_limit == pytest.approx(small.psi_limit)
    assert small.psi_limit > 1.5 * watch(NEW).periods[0].psi_limit


def test_periods_come_in_time_order_whatever_the_rows_do():
    dates = pl.Series(["28/12/2025", "4/1/2026", "13/1/2026"]).gather(NEW["time"])
    result = watch(NEW.with_columns(time=dates).reverse(), period="week")
    assert [one.period for one in result.periods] == ["2025-W52", "2026-W01", "2026-W03"]
    in_order = [one.mean_cost for one in watch(NEW).periods]
    assert [one.mean_cost for one in result.periods] == pytest.approx(in_order)


@pytest.mark.parametrize("name", ["threshold", "capped", "several"])
def test_a_partly_labelled_period_has_bounds_and_no_cost(name):
    table = hidden(NEW, (ROW % 3 == 0) & (ROW >= 400) | (ROW >= 800), worlds.actual_of(name))
    result, rows = watch(table, name), charged(table, name).filter(time=1)
    whole, partly, empty = result.periods
    ends = (f(pl.col("^if_.$")) for f in (pl.min_horizontal, pl.max_horizontal))
    bounds = [rows.select(pl.col("cost").fill_null(end).mean()).item() for end in ends]
    assert partly.bounds == pytest.approx(bounds) and partly.labelled == rows["cost"].count()
    assert (partly.mean_cost, partly.interval, partly.class_mix, partly.alarm) == (None,) * 4
    assert (empty.mean_cost, empty.bounds, empty.alarm, empty.labelled) == (None, None, None, 0)
    assert (result.change.cases, result.change.mean_cost) == (400, whole.mean_cost)
    # Actions and estimates draw on every row.
    for ours, theirs in zip(result.periods, watch(NEW, name).periods, strict=True):
        assert ours.action_shares == pytest.approx(theirs.action_shares)
        assert vars(ours.estimated) == pytest.approx(vars(theirs.estimated))


def test_one_missing_outcome_is_enough_to_withhold_the_cost():
    result = watch(hidden(NEW, ROW == 1_199), drop_missing=True)
    last = result.periods[-1]
    assert (last.cases, last.labelled, last.mean_cost, last.alarm) == (400, 399, None, False)
    line = next(x for x in result.to_text().splitlines() if x.startswith("2 "))
    assert "99.8%" in line and "[" in line


def test_an_outcome_that_cannot_matter_is_not_waited_for():
    rows = charged(NEW, "by row")
    result = watch(hidden(rows, pl.col("action") == "review").drop("action"), "by row")
    first = result.periods[0]
    assert first.labelled < first.cases and first.class_mix is None
    assert first.mean_cost == pytest.approx(rows.filter(time=0)["cost"].mean())


def test_outcomes_that_are_filled_in_too_early_are_pointed_out():
    table = worlds.in_turn(cases(1_000, 3), cases(1_000, 4))
    early = table.with_columns(actual=pl.col("actual") * ((ROW < 1_000) | (ROW % 4 == 0)))
    (notice,) = watch(early).warnings
    assert notice.code == "outcomes_look_early" and "period '1'" in notice.message
    # Where the class really has become rare, the scores say so too.
    assert codes(watch(worlds.in_turn(cases(1_000, 3), cases(1_000, 4, share=0.05)))) == []


@pytest.mark.parametrize("name", ["threshold", "labels", "bayes", "queue"])
def test_a_policy_of_format_1_is_charged_and_says_what_it_lacks(name):
    table = pl.read_csv(FORMAT_1 / "cases.csv").with_columns(w=1)
    table = table.with_columns(time=(pl.col("day") == "tue").cast(int))
    table = table.with_columns(actual=pl.Series(["fraud", "legit", "legit"] * 8))
    options = {"policy": FORMAT_1 / f"{name}.json", "time": "time", "actual": "actual"}
    result = cc.monitor(table, **options)
    for one, own in zip(result.periods, table.partition_by("time"), strict=True):
        shares = {action: (own[f"by_{name}"] == action).mean() for action in result.actions}
        assert one.action_shares == pytest.approx(shares)
        assert one.mean_cost is not None and (one.psi, one.alarm) == (None, None)
    (notice,) = (one for one in result.warnings if one.code == "no_promise")
    assert "release 1.0" in notice.message and "--save-policy NEW.json" in notice.message
    assert ("no estimate without" in notice.message) == (name in ("threshold", "labels"))
    assert result.summary.startswith("There is no promise")
    with pytest.raises(cc.InputError, match="--gate needs a promised cost"):
        cc.monitor(table, **options, gate="5%")


def test_the_remedy_gives_an_old_policy_a_promise():
    def payments(seed, share):
        table = cases(1_500, seed, share)
        actual = pl.when(pl.col("actual") == 1).then(pl.lit("fraud")).otherwise(pl.lit("legit"))
        return table.with_columns(pl.col("score") * 950, actual=actual)

    old = cc.Policy.load(FORMAT_1 / "threshold.json")
    renewed = cc.evaluate(payments(5, 0.2), actual="actual", policy=old).policy()
    later = worlds.in_turn(payments(6, 0.2), payments(7, 0.2).with_columns(score=0.0))
    result = cc.monitor(later, policy=renewed, time="time", actual="actual")
    assert renewed.threshold == old.threshold
    assert [one.alarm for one in result.periods] == [False, True]


def test_a_capacity_for_a_whole_file_says_that_a_period_is_another_size():
    policy = cc.evaluate(worlds.past(), **worlds.QUEUED, capacity={"review": 30}).policy()
    result = cc.monitor(NEW, policy=policy, time="time")
    assert max(one.action_shares["review"] for one in result.periods) <= 30 / 400
    assert codes(result) == ["period_as_batch"]


@pytest.mark.parametrize(("test", "said"), [("day >= 4", ["period_as_batch"]), ("day < 4", [])])
def test_after_a_test_set_the_batch_is_the_one_that_was_charged(test, said):
    found = cc.evaluate(worlds.past(), **worlds.QUEUED, capacity={"review": 30}, test=test)
    assert codes(cc.monitor(NEW, policy=found.policy(), time="time")) == said


@pytest.mark.parametrize(
    ("per", "time", "queues"),
    [
        (ROW // 100, ROW // 400, 12),
        (ROW // 400, ROW // 100, 3),
        (ROW % 2, ROW // 400, 6),
        (ROW // 100 % 3, ROW // 100, 12),
    ],
    ids=["days in weeks", "weeks over days", "branches", "days of the week"],
)
def test_a_capacity_has_a_queue_for_each_batch(per, time, queues):
    # Every case is worth a review, so each queue fills its five places.
    table = NEW.with_columns(day=per, time=time, score=0.4, amount=30 + pl.col("amount"))
    periods = watch(table, "capped", actual=None).periods
    reviewed = sum(one.action_shares["review"] * one.cases for one in periods)
    assert reviewed == pytest.approx(5 * queues)
