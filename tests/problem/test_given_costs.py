"""Costs given as gains, or as a threshold probability."""

import pytest

import countcost as cc
from countcost.core.costs import is_profit
from countcost.problem.given_costs import costs_of, load_costs

COUNTS = "9,2;3,14"
GAINS = {"y": {"y": 38, "n": 0}, "n": {"y": -2, "n": 0}}
TOML = "[actual.y]\ny = 38\n[actual.n]\ny = -2\n"


def loaded(**keywords):
    return load_costs(costs_of(keywords), ("y", "n"))


def test_k3_gains_are_costs_with_the_sign_changed():
    gains, costs = (
        cc.matrix(COUNTS, profit=True, tp=38, fp=-2),
        cc.matrix(COUNTS, tp=-38, fp=2, fn=0),
    )
    assert gains.models["A"].total_cost == -38 * 9 + 2 * 3
    assert gains.to_dict()["models"] == costs.to_dict()["models"]


@pytest.mark.parametrize(
    ("name", "text", "flag"),
    [
        ("g.toml", TOML, True),
        ("g.toml", "profit = true\n" + TOML, False),
        ("g.toml", "profit = true\n" + TOML, True),
        ("g.csv", "actual,y,n\ny,38,0\nn,-2,0\n", True),
        ("g.cost", "2 2\n38 0\n-2 0\n", True),
    ],
)
def test_a_file_of_gains_is_negated_once(tmp_path, name, text, flag):
    (tmp_path / name).write_text(text)
    costs = loaded(costs=tmp_path / name, profit=flag)
    assert (costs.entries, is_profit(costs)) == (((-38, 0), (2, 0)), True)


def test_gains_in_python_are_negated_once():
    once = loaded(costs=GAINS, profit=True)
    assert once.entries == ((-38, 0), (2, 0))
    assert loaded(costs=cc.Costs(GAINS), profit=True) == loaded(costs=once, profit=True) == once


def test_a_misspelt_action_does_not_become_a_gain_of_nothing():
    with pytest.raises(cc.InputError, match="mial"):
        loaded(costs={"y": {"mail": 38, "skip": 0}, "n": {"mial": -2}}, profit=True)


@pytest.mark.parametrize(("given", "fn"), [("20%", 4), (0.2, 4), ("0.1", 9), ("80%", 0.25)])
def test_a_threshold_probability_gives_exact_odds(given, fn):
    assert loaded(threshold_probability=given) == cc.Costs.binary(fn=fn, fp=1)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        *(({"threshold_probability": p}, "between 0 and 1") for p in (0, 1, 20, "x", "-5%")),
        ({"threshold_probability": 0.2, "fn": 4}, "stands for the costs"),
        ({"threshold_probability": 0.2, "profit": True}, "stands for the costs"),
        ({"threshold_probability": 0.2, "policy": "p.json"}, "--policy"),
        ({"profit": True, "policy": "p.json"}, "--policy"),
        ({"profit": True}, "none is given"),
    ],
)
def test_what_cannot_go_together_is_refused(keywords, message):
    with pytest.raises(cc.InputError, match=message):
        costs_of(keywords)


def test_a_wrong_sign_points_to_the_flag_either_way():
    for keywords, words in (
        ({"tp": 38, "fp": -2, "fn": 0}, "say so with --profit"),
        ({"fn": 5, "fp": 1, "profit": True}, "leave out --profit"),
    ):
        found = {notice.code: notice.message for notice in cc.matrix(COUNTS, **keywords).warnings}
        assert words in found["costs_wrong_sign"]
