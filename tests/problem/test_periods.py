"""Dates as people write them fall in the periods that the standard library puts them in."""

from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

import countcost as cc
from countcost.engines.choosing import open_cases
from countcost.problem.keywords import options_of
from countcost.problem.periods import time_codes
from countcost.problem.schema import read_schema

MOMENTS = [
    datetime(2019, 12, 25) + timedelta(minutes=int(minutes))
    for minutes in np.random.default_rng(0).integers(0, 800 * 1440, 120)
] + [datetime(2019, 12, 30), datetime(2021, 1, 3, 23, 59), datetime(2020, 2, 29, 12)]
LABELS = {
    "day": lambda t: t.strftime("%Y-%m-%d"),
    "week": lambda t: "{}-W{:02}".format(*t.isocalendar()),
    "month": lambda t: f"{t.year}-{t.month:02}",
    "quarter": lambda t: f"{t.year}-Q{(t.month + 2) // 3}",
    "year": lambda t: str(t.year),
}
DAYS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%Y%m%d%H%M%S", "%Y%m%dT%H%M%SZ"),
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%dT%H:%M-05:00", "%Y-%m-%d %H:%M UTC"),
    *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d/%m/%y"),
    *("%m/%d/%y", "%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%d%b%Y:%H:%M:%S", " %A, %d %B %Y "),
    "%a, %d %b %Y %H:%M:%S +0100",
)


def labels(spellings, period=None, order=None):
    coded, _ = time_codes("when", list(dict.fromkeys(spellings)), period, order)
    return [coded.names[coded.codes[spelling]] for spelling in spellings]


def in_order(spellings, order=None):
    coded, notices = time_codes("when", spellings, None, order)
    return list(coded.names), [notice.code for notice in notices]


@pytest.mark.parametrize("form", DAYS)
def test_a_date_is_read_however_it_is_written(form):
    assert labels([t.strftime(form) for t in MOMENTS], "day") == list(map(LABELS["day"], MOMENTS))


@pytest.mark.parametrize("period", LABELS)
def test_periods_have_their_usual_labels_in_time_order(period):
    spellings = [t.strftime("%d/%m/%Y %H:%M") for t in sorted(MOMENTS)]
    coded, _ = time_codes("when", spellings[::-1], period)
    assert labels(spellings, period) == list(map(LABELS[period], sorted(MOMENTS)))
    assert set(np.diff([coded.codes[one] for one in spellings])) == {0, 1}


@pytest.mark.parametrize("form", ["%b-%y", "%Y%m", "%Y-%m", "%m/%Y", "%B %Y", "%YM%m", "%Y %b"])
def test_a_month_is_a_period_without_being_asked_for(form):
    spellings = [t.strftime(form) for t in MOMENTS]
    assert labels(spellings) == list(map(LABELS["month"], MOMENTS))
    assert labels(spellings, "quarter") == list(map(LABELS["quarter"], MOMENTS))
    assert in_order(spellings)[1] == []


@pytest.mark.parametrize(
    ("spellings", "names"),
    [
        (["Q1 2024", "2023Q4", "2023-Q3", "Q2-24"], ["2023-Q3", "2023-Q4", "2024-Q1", "2024-Q2"]),
        (["2024-W09", "2020W53", "2024-w10"], ["2020-W53", "2024-W09", "2024-W10"]),
        (["2016", "2015"], ["2015", "2016"]),
        (["10", "9", "52", "1.0", "1"], ["1.0", "9", "10", "52"]),
        (["2024.5", "2024.25", "-3"], ["-3", "2024.25", "2024.5"]),
        (["202413", "202401", "202352"], ["202352", "202401", "202413"]),
        (["2024-13", "2024-2", "2023-52"], ["2023-52", "2024-2", "2024-13"]),
        (["week 10", "Week 9"], ["Week 9", "week 10"]),
    ],
)
def test_numbers_and_numbered_labels_are_periods_by_themselves(spellings, names):
    assert in_order(spellings) == (names, [])


def test_an_order_that_is_assumed_is_stated():
    assert in_order(["May", "apr", "June"]) == (["apr", "May", "June"], ["period_order"])
    order = ["before", "during", "after"]
    assert in_order(["after", "before"], order) == (["before", "after"], ["period_order"])


@pytest.mark.parametrize(
    ("days", "period"), [(20, "day"), (70, "week"), (400, "month"), (2500, "quarter")]
)
def test_a_period_is_chosen_and_named(days, period):
    spellings = [str(date(2020, 1, 1) + timedelta(n)) for n in range(days)]
    coded, notices = time_codes("when", spellings, None)
    assert coded.period == period
    assert [f"by the {period}" in one.message for one in notices] == [True] * (period != "day")


@pytest.mark.parametrize(
    ("spellings", "period", "words"),
    [
        (["01/02/2024", "01/03/2024"], "month", "1 February 2024 .day first. or 2 January 2024"),
        (["01/02/2024", "03/04/2024"], None, "Write them as 2024-03-01"),
        (["24-03-15", "24-04-16", "24-05-17"], None, "year first"),
        (["13/02/2024", "02/13/2024"], None, "no one order"),
        (["2024-02-01", "2024-02-30"], None, "'2024-02-30', which is not one"),
        (["2024-02-01", "unknown"], None, "--missing"),
        (["2024-02-01 00:00:00", "13/01/2024"], None, "spreadsheet"),
        ([f"Mar-{day}" for day in range(10, 20)], None, "a day or a year"),
        (["2024-03", "2024-04"], "week", "whole months"),
        (["1", "2"], "month", "no dates"),
        (["train", "test"], None, "use --test"),
        (["Nov", "Dec", "Jan"], None, "order in time is not known"),
        (["w1 2024", "w2 2023"], None, "order in time is not known"),
        ([str(n) for n in range(3000, 4001)], None, "1,001 periods"),
    ],
)
def test_what_would_be_a_guess_is_refused(spellings, period, words):
    with pytest.raises(cc.InputError, match=words):
        time_codes("when", spellings, period)


def test_an_order_of_day_and_month_that_changes_nothing_is_not_asked_for():
    assert labels(["01/02/2024", "03/04/2023"], "year") == ["2024", "2023"]


def test_unix_times_are_read_when_a_period_is_asked_for():
    seconds = [int(t.replace(tzinfo=UTC).timestamp()) for t in MOMENTS]
    for scale in (1, 1000):
        assert labels([str(n * scale) for n in seconds], "day") == list(map(LABELS["day"], MOMENTS))


def _workbook(path):
    pl.DataFrame({"s": [0.5] * len(MOMENTS), "when": MOMENTS}).write_excel(path / "cases.xlsx")
    return path / "cases.xlsx"


@pytest.mark.parametrize(
    "when",
    [
        pl.Series(MOMENTS),
        pl.Series(MOMENTS).dt.date(),
        pl.Series(MOMENTS).dt.replace_time_zone("Asia/Tokyo"),
        pd.Series(MOMENTS),
        pd.Series(MOMENTS).dt.tz_localize(timezone(timedelta(hours=-8))),
        pd.Series(MOMENTS).dt.to_period("W"),
        np.array(MOMENTS, dtype="datetime64[h]"),
        MOMENTS,
        _workbook,
    ],
)
def test_stored_dates_give_each_row_its_period(when, tmp_path):
    data = when(tmp_path) if callable(when) else {"s": [0.5] * len(MOMENTS), "when": when}
    given = {"score": "s", "threshold": 0.5, "time": "when", "period": "week"}
    schema, loaded = read_schema(open_cases(data)[0], options_of(given, folds=False))
    found = [schema.periods[code] for code in loaded.engine(schema).arrays.role("time")]
    assert found == list(map(LABELS["week"], MOMENTS))


def test_a_capacity_is_for_each_period_and_a_saved_one_remembers_it(tmp_path):
    random = np.random.default_rng(1)
    score = random.random(len(MOMENTS))
    cases = pl.DataFrame(
        {
            "y": random.random(len(score)) < score,
            "s": score,
            "when": [t.strftime("%d/%m/%Y %H:%M") for t in MOMENTS],
            "by_hand": list(map(LABELS["quarter"], MOMENTS)),
        }
    )
    given = {"actual": "y", "score": "s", "fn": 5, "fp": 1, "capacity": {True: 2}}
    result = cc.evaluate(cases, per="when", period="quarter", **given)
    by_hand = cc.evaluate(cases, per="by_hand", **given)
    assert result.models["s"].total_cost == by_hand.models["s"].total_cost
    assert "per quarter of when" in str(result)
    result.policy().save(tmp_path / "policy.json")
    decided = cc.Policy.load(tmp_path / "policy.json").decide(cases)["action"]
    assert decided.to_list() == by_hand.policy().decide(cases)["action"].to_list()
    costs, cap = cc.Costs.binary(fn=5, fp=1), {"data": cases, "capacity": {1: 2}}
    direct = cc.decide(score, costs, per="when", period="quarter", **cap)
    assert direct.tolist() == cc.decide(score, costs, per="by_hand", **cap).tolist()
    # One day's batch needs no order of day and month.
    batch = cases.head(9).with_columns(when=pl.lit("03/04/2024"), s=0.99)
    assert result.policy().decide(batch)["action"].to_list().count("True") == 2
