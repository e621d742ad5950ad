"""Decisions on an engine come back as its own frame, and are those of the same rows in memory.

Beside `on`, the engine's test file has a fixture `back`, which collects a frame into Polars.
"""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import countcost as cc
from tests.engines.contract import BY_ROW, CONSTANT, FEW, KINDS, REVIEW, cases
from tests.shipping import policies

GOOD = cases(FEW).select(pl.col("good").alias("1"), "amount", **{"0": 1 - pl.col("good")})
# Where the amount is 0 the actions tie, and it is the mean costs that say which one flags.
TIED = {"1": {"pass": "amount", "stop": 0}, "0": {"pass": 0, "stop": "amount / 3"}}
BY_COSTS = {
    "three actions": (GOOD, {"costs": REVIEW, "force": "decline if amount > 40"}),
    "ties": (GOOD.with_columns(pl.col("amount") // 5), {"costs": TIED}),
    "classes as given": (GOOD, {"costs": cc.Costs.binary(fn=4, fp=1), "classes": [0, 1]}),
    "three classes": (cases(FEW).select(a="p_a", b="p_b", c="p_c"), {"costs": KINDS}),
}


def check_policy(on, back, kind):
    """One of the random policies of every kind, on cases that have gaps and awkward names."""
    number = policies.KINDS.index(kind)
    policy, table, has_gap = policies.trial(kind, number % len(policies.NAMES))
    instead = policy.costs.actions[-1] if number % 3 else None
    how = {"details": True, "prefix": 'it\'s "new".`'}
    wanted = policy.decide(table, **how, if_missing=policy.costs.actions[-1])
    new = wanted.columns[table.width :]
    wanted = wanted.with_columns(
        pl.when(pl.Series(has_gap)).then(pl.lit(instead, pl.String)).otherwise(new[0]).alias(new[0])
    )
    decided = policy.decide(frame := on(table), **how, if_missing=instead)
    assert type(decided) is type(frame) and list(decided.columns) == wanted.columns
    found = back(decided).sort("id")
    assert_frame_equal(found[["id", "said", *new]], wanted[["id", "said", *new]], rel_tol=1e-11)


def in_memory(table, options):
    each = table.drop("amount", strict=False)
    if "classes" in options:
        each = each.select(map(str, options["classes"])).to_numpy()
    return cc.decide(each, **options, data=table).astype(str).tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
class DecidingContract:
    kinds = policies.KINDS

    def test_decides_by_every_kind_of_policy(self, on, back, subtests):
        for kind in self.kinds:
            with subtests.test(kind):
                check_policy(on, back, kind)

    @pytest.mark.parametrize("name", BY_COSTS)
    def test_decides_by_costs_as_in_memory(self, on, back, name):
        table, options = BY_COSTS[name]
        decided = back(cc.decide(on(table), **options))
        assert decided.columns == [*table.columns, "action"] and decided["action"].n_unique() > 1
        assert decided["action"].to_list() == in_memory(table, options)

    def test_an_unsound_row_gets_a_null_and_never_a_guess(self, on, back):
        table = pl.DataFrame(
            {
                "1": [0.9, None, np.nan, 1.5, 0.9, 0.9],
                "0": [0.1, 0.5, 0.5, -0.5, 0.1, 0.9],
                "amount": [50, 50, 50, 50, None, 50],
            }
        )
        assert back(cc.decide(on(table), REVIEW))["action"].to_list() == ["decline", *[None] * 5]
        policy = cc.evaluate(cases(FEW), actual="actual", score="good", costs=REVIEW, rule="bayes")
        frame = on(table.rename({"1": " GOOD"}))
        decided = back(policy.policy().decide(frame, if_missing="approve"))
        wanted = ["decline", "approve", "approve", None, "approve", "decline"]
        assert decided["action"].to_list() == wanted
        assert decided["expected_cost"].is_null().to_list() == [a != "decline" for a in wanted]

    def test_a_category_may_be_held_as_a_number(self, on, back):
        options = CONSTANT | {"score": "good", "force": '1 if shop == "20000000"'}
        policy = cc.evaluate(cases(FEW), **options | {"threshold": 0.5}, drop_missing=True).policy()
        table = pl.DataFrame({"good": [0.1] * 4, "shop": [2e7, 0.5, np.nan, None]})
        assert back(policy.decide(on(table)))["action"].to_list() == ["1", "0", None, None]

    def test_decisions_stand_side_by_side(self, on, back):
        table = cases(FEW).with_columns(countcost_good=pl.lit(7))
        first, second = (cc.evaluate(table, **BY_ROW, score=s).policy() for s in ("good", "tied"))
        ours, theirs = (second.decide(first.decide(t), prefix="b_") for t in (on(table), table))
        assert_frame_equal(back(ours), theirs, check_dtypes=False)

    def test_refuses_to_decide_what_it_cannot(self, on):
        table = cases(FEW)
        frame, options = on(table), {"actual": "actual", "score": "good", "costs": REVIEW}
        policy = cc.evaluate(table, **options).policy()
        queued = cc.evaluate(table, **options, capacity={"review": "5%"}).policy()
        attempts = {
            "capacity for 'review'.*freeze": lambda: queued.decide(frame),
            "no column 'amount'": lambda: policy.decide(on(table.drop("amount"))),
            "'amount' is not of a num": lambda: policy.decide(
                on(table.cast({"amount": pl.String}))
            ),
            "already a column 'action'": lambda: policy.decide(policy.decide(frame)),
            "no action of this policy": lambda: policy.decide(frame, if_missing="wait"),
            "sheet=": lambda: policy.decide(frame, sheet="a"),
            "capacity=": lambda: cc.decide(on(GOOD), REVIEW, capacity={"review": 3}),
            "data=": lambda: cc.decide(on(GOOD), REVIEW, data=table),
            "every row in memory": lambda: cc.expected_costs(on(GOOD), REVIEW),
            "classes=": lambda: cc.decide(on(GOOD), cc.Costs.binary(fn=4, fp=1)),
        }
        for words, attempt in attempts.items():
            with pytest.raises(cc.InputError, match=words):
                attempt()
