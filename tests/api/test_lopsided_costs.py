"""Costs under which one action is the cheaper for both classes."""

import numpy as np
import pytest

import countcost as cc


@pytest.mark.parametrize("rule", ["bayes", "tuned"])
@pytest.mark.parametrize("actions", [("lend", "refuse"), (1, 0), (0, 1)])
@pytest.mark.parametrize("earnings", [(10, 100), (100, 10)])
def test_a_capacity_goes_to_the_class_that_earns_more(rule, actions, earnings, tmp_path):
    random = np.random.default_rng(0)
    score = random.random(2_000)
    table = {"actual": (random.random(2_000) < score) * 1, "score": score}
    lend, refuse = actions
    costs = cc.Costs({1: {lend: -earnings[0], refuse: 0}, 0: {lend: -earnings[1], refuse: 0}})
    lent = np.argsort(score * (earnings[1] - earnings[0]))[:1_000]

    result = cc.evaluate(
        table, actual="actual", score="score", costs=costs, capacity={lend: 1_000}, rule=rule
    )
    earned = np.where(table["actual"], *earnings)[lent].sum()
    assert result.models["score"].total_cost == -earned
    result.policy().save(tmp_path / "policy.json")
    decided = cc.Policy.load(tmp_path / "policy.json").decide(table)["action"]
    assert (decided == str(lend)).arg_true().to_list() == sorted(lent)


def test_two_small_frauds_do_not_turn_a_model_upside_down():
    costs = cc.Costs({1: {"approve": "amount", "review": 5}, 0: {"approve": 0, "review": 5}})
    actual = np.array([1, 1] + [0] * 98)
    table = {"actual": actual, "said": actual, "amount": [3, 4] + [200] * 98}
    for model in ({"predicted": "said"}, {"score": "said", "threshold": 0.5}):
        result = cc.evaluate(table, actual="actual", costs=costs, **model)
        assert result.models["said"].total_cost == 10
    lifted = cc.lift(table, actual="actual", score="said", costs=costs, depth=0.02)
    assert lifted.models["said"].rows[0].total_cost == 10
