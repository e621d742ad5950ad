"""Several capacities, through the public calls."""

import numpy as np
import polars as pl
import pytest

import countcost as cc
from tests.policy.limits import ACTIONS, COSTS, cost_table, least_cost, payments, total

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
TWO = {"review": 4, "sms": 9}


def judge(table, **options):
    options = {"score": "p", "costs": COSTS, "capacity": TWO, "per": "day"} | options
    return cc.evaluate(table, actual="y", positive="fraud", **options)


def fixed(capacity):
    return {action: lambda _, n=n: n for action, n in capacity.items()}


@pytest.mark.parametrize("seed", range(16))
def test_decisions_under_two_and_three_caps_equal_milp(seed):
    random, table = np.random.default_rng(seed), payments(45, seed)
    capacity = {
        str(a): int(random.integers(0, 7)) for a in random.permutation(ACTIONS)[: 2 + seed % 2]
    }
    chances = {"fraud": table["p"], "legit": 1 - table["p"]}
    actions = cc.decide(chances, COSTS, data=table, capacity=capacity, per="day")
    costs, day = cost_table(table, table["p"]), table["day"].to_numpy()
    assert total(costs, actions) == pytest.approx(least_cost(costs, day, fixed(capacity)))
    for action, most in capacity.items():
        assert np.bincount(day, actions == action).max() <= most


def test_each_cap_has_its_use_and_what_one_more_place_is_worth():
    table = payments(150)
    result = judge(table, rule="bayes")
    model, day = result.models["p"], table["day"].to_numpy()
    costs = cost_table(table, table["p"])
    least = least_cost(costs, day, fixed(TWO))
    assert model.capacity == model.capacities[0]
    for use, (action, most) in zip(model.capacities, TWO.items(), strict=True):
        more = least_cost(costs, day, fixed(TWO | {action: most + 1}))
        assert (use.action, use.used, use.periods) == (action, 3 * most, 3)
        assert use.worth_of_one_more == pytest.approx((least - more) / 3)
        assert f"{3 * most} cases got {action}" in " ".join(str(result).split())


def test_the_baselines_keep_every_cap():
    table = payments(150)
    result, day = judge(table), table["day"].to_numpy()
    own = cost_table(table, table["y"] == "fraud")
    assert result.perfect.total_cost == pytest.approx(least_cost(own, day, fixed(TWO)))
    # Without a cap, call is the best for everyone, and only review beats it.
    share = 4 / np.bincount(day)[day]
    assert result.baseline.action == "call"
    assert result.baseline.total_cost == pytest.approx(share @ own[:, 1] + (1 - share) @ own[:, 3])

    three = TWO | {"call": 2}
    shares = {ACTIONS.index(action): n / np.bincount(day)[day] for action, n in three.items()}
    filled = own[:, 0].sum() + sum(p @ (own[:, a] - own[:, 0]) for a, p in shares.items())
    assert judge(table, capacity=three).baseline.total_cost == pytest.approx(filled)


@pytest.mark.parametrize("options", [{"weight": "w"}, {"prevalence": {"fraud": 0.1}}])
def test_shares_are_of_the_weight(options):
    table, shares = payments(150), {"review": 0.1, "sms": 0.25}
    result = judge(table, capacity=shares, **options)
    fraud = (table["y"] == "fraud").to_numpy()
    adjusted = np.where(fraud, 0.1 / fraud.mean(), 0.9 / (1 - fraud.mean()))
    weights = table["w"].to_numpy() if "weight" in options else adjusted
    caps = {action: lambda size, s=s: s * size for action, s in shares.items()}
    least = least_cost(cost_table(table, fraud), table["day"].to_numpy(), caps, weights=weights)
    assert result.perfect.total_cost == pytest.approx(least)
    for action, share in shares.items():
        assert 0.8 * share < result.models["p"].action_shares[action] <= share + 1e-9


def test_the_expected_cost_does_not_depend_on_how_a_file_with_ties_is_sorted():
    table = payments(300).with_columns(pl.col("p").round(1))
    first, last = (
        judge(table.sort("y", descending=way), rule="bayes").models["p"] for way in (False, True)
    )
    assert first.total_cost != pytest.approx(last.total_cost)
    assert first.expected.mean_cost == pytest.approx(last.expected.mean_cost)
    assert first.expected.interval == pytest.approx(last.expected.interval)


def test_a_cap_that_never_binds_changes_nothing():
    table = payments(300)
    one = judge(table, capacity={"review": 4}).models["p"]
    two = judge(table, capacity={"review": 4, "sms": 1_000}).models["p"]
    assert two.total_cost == pytest.approx(one.total_cost)
    assert two.expected.interval == pytest.approx(one.expected.interval)
    assert two.capacity.worth_of_one_more == pytest.approx(one.capacity.worth_of_one_more)
    assert (two.capacities[1].full_periods, two.capacities[1].worth_of_one_more) == (0, 0)


def test_a_saved_policy_keeps_its_caps(tmp_path):
    table = payments(300)
    result = judge(table)
    result.policy().save(tmp_path / "p.json")
    actions = cc.Policy.load(tmp_path / "p.json").decide(table)["action"]
    own = cost_table(table, table["y"] == "fraud")
    assert total(own, actions) == pytest.approx(result.models["p"].total_cost)


@pytest.mark.parametrize(
    ("capacity", "message"),
    [(dict.fromkeys(ACTIONS, 5), "Every action is capped"), ({"sms": 1, "SMS": 2}, "capped twice")],
)
def test_impossible_sets_of_caps_are_refused(capacity, message):
    with pytest.raises(cc.InputError, match=message):
        judge(payments(50), capacity=capacity)
