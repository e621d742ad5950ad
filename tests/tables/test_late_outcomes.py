"""A file of outcomes that lacks some cases, against the same table joined beforehand."""

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.tables.joined import Joined
from countcost.tables.table import open_table

COSTS = {"actual": "y", "fn": "amount", "fp": 1}
KEPT = {"keep_unlabelled": True, "threshold": 0.3}


@pytest.fixture(scope="module")
def tables():
    """The cases, the outcomes of two thirds of them in another order, and the two joined."""
    random, n = np.random.default_rng(0), 600
    p = random.random(n)
    whole = pl.DataFrame(
        {
            "id": random.permutation(n),
            "week": np.arange(n) // 100,
            "p": p,
            "amount": random.uniform(1, 5, n),
            "y": (random.random(n) < p).astype(int),
        }
    )
    outcomes = whole[:400].select("id", "y", "amount").sample(fraction=1, shuffle=True, seed=0)
    return whole.drop("y"), outcomes, whole.with_columns(y=pl.when(pl.col("week") < 4).then("y"))


def figures(result):
    return {key: value for key, value in result.to_dict().items() if key != "warnings"}


@pytest.mark.parametrize("order", [1, -1])
def test_monitor_waits_for_the_outcomes_that_have_no_row(tables, order):
    cases, outcomes, joined = tables
    policy = cc.evaluate(joined.drop_nulls(), score="p", **COSTS).policy()
    given = {"policy": policy, "time": "week", "actual": "y"}
    result = cc.monitor([cases, outcomes][::order], id="id", **given)
    assert result.to_dict() == cc.monitor(joined, **given).to_dict()
    assert [one.mean_cost is None for one in result.periods] == [False] * 4 + [True] * 2


@pytest.mark.parametrize("option", [KEPT, {"drop_missing": True}])
def test_evaluate_keeps_or_drops_them_when_told_to(tables, option):
    cases, outcomes, joined = tables
    result = cc.evaluate([outcomes, cases], id="id", score="p", **COSTS, **option)
    wanted = cc.evaluate(joined, score="p", **COSTS, **option)
    assert figures(result) == figures(wanted)
    assert [one.code for one in result.warnings] == [one.code for one in wanted.warnings]


def test_the_whole_table_has_nulls_for_the_rows_that_are_not_there(tables):
    cases, outcomes, joined = tables
    table = Joined([open_table(cases.drop("amount")), open_table(outcomes.drop("amount"))], "id")
    table.match_rows(actual="y", may_lack=True)
    assert table.frame().select("p", "y").equals(joined.select("p", "y"))


def test_untold_it_refuses_and_names_the_options(tables):
    with pytest.raises(cc.InputError, match=r"lacks 200 of the 600.*--keep-unlabelled"):
        cc.evaluate(list(tables[:2]), id="id", score="p", **COSTS)


def test_other_mismatches_are_still_refused(tables):
    cases, outcomes, _ = tables
    for files, says in (
        ([cases[10:], outcomes], "lacks 10 of the 400"),
        ([cases[:300], outcomes], "lacks 100 of the 400"),
        ([cases.drop("p"), cases[:500].select("id", "p"), outcomes], "lacks 100 of the 600"),
        ([cases, outcomes.with_columns(amount=0.5)], "disagree on 'amount' in 400 of"),
        ([cases.drop("amount"), outcomes], "'amount' has no row for the case in row 401"),
    ):
        with pytest.raises(cc.InputError, match=says):
            cc.evaluate(files, id="id", score="p", **COSTS, **KEPT)
