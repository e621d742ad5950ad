import math

import numpy as np
import pytest

from countcost.core.costs import Costs, bind, constant_matrix, flagging_action, is_constant
from countcost.core.errors import InputError


def matrix(costs, classes, positive=None):
    return constant_matrix(bind(costs, classes, positive)).tolist()


def test_binary_costs_follow_the_positive_class():
    costs = Costs.binary(tp=-1, fn=5, fp=2, tn=3)
    assert matrix(costs, ("bad", "good"), "bad") == [[-1, 5], [2, 3]]
    assert matrix(costs, ("good", "bad"), "bad") == [[3, 2], [5, -1]]


def test_labelled_costs_are_matched_by_name():
    costs = Costs({"Good": {"good": 0, "bad": 1}, "Bad": {"bad": 0, "good": 5}})
    assert matrix(costs, ("bad", "good")) == [[0, 5], [1, 0]]
    assert bind(costs, ("bad", "good"), None).actions == ("bad", "good")


def test_other_actions_keep_their_names_and_order():
    costs = Costs({0: {"lend": 0, "refuse": 1}, 1: {"refuse": 0, "lend": 5}}, unit="EUR")
    bound = bind(costs, ("True", "False"), "True")
    assert (bound.actions, bound.entries, bound.unit) == (
        ("lend", "refuse"),
        ((5, 0), (0, 1)),
        "EUR",
    )


def test_without_costs_every_error_costs_one():
    assert matrix(None, tuple("abc")) == [[0, 1, 1], [1, 0, 1], [1, 1, 0]]


def test_costs_are_echoed_in_plain_words():
    costs = Costs.binary(tp=-1000, fn="amount", fp="2.5", unit="EUR")
    assert bind(costs, ("ill", "well"), "ill").describe() == [
        "classifying an ill case as ill earns 1,000 EUR",
        "classifying an ill case as well costs amount EUR",
        "classifying a well case as ill costs 2.5 EUR",
    ]
    assert not is_constant(costs)


def test_a_table_survives_a_round_trip():
    costs = Costs({"a": {"x": "2 * amount", "y": -1}, "b": {"x": 0, "y": 4}})
    assert Costs(costs.to_dict()) == costs


def test_the_flagging_action_is_the_named_one_or_else_the_cheaper():
    def flagging(actions, *rows):
        bad, good = (dict(zip(actions, row, strict=True)) for row in rows)
        return flagging_action(Costs({"bad": bad, "good": good}), 0, np.array(rows))

    assert flagging(("good", "bad"), [0.0, 9], [0.0, 1]) == 1
    assert flagging(("lend", "refuse"), [5.0, 0], [0.0, 1]) == 1
    assert flagging(("lend", "refuse"), [3.0, 5], [0.0, 5]) == 1
    assert flagging(("lend", "refuse"), [3.0, 5], [4.0, 5]) == 0
    with pytest.raises(InputError, match="cost the same"):
        flagging(("lend", "refuse"), [2.0, 2], [0.0, 1])


@pytest.mark.parametrize(
    ("call", "problem"),
    [
        (lambda: Costs([[0, 5], [1, 0]]), "by name"),
        (lambda: Costs({"a": {"x": 0, "y": 1}}), "at least two classes"),
        (lambda: Costs({"a": {"x": 0, "y": 1}, "b": {"x": 2}}), "'b' has no cost for 'y'"),
        (lambda: Costs({"a": {"x": 0, "y": 1}, "b": {"x": 2, "z": 0}}), "action 'z'"),
        (lambda: Costs.binary(fn=math.nan, fp=1), "finite"),
        (lambda: Costs.binary(fn=10**400, fp=1), "finite"),
        (lambda: Costs.binary(fn=True, fp=1), "a number or a formula"),
        (lambda: bind(Costs.binary(fn=5, fp=1), ("a", "b"), None), "positive"),
        (lambda: bind(Costs({k: {"x": 0, "y": 1} for k in "ab"}), "abc", None), "no row for 'c'"),
    ],
)
def test_bad_costs_are_refused(call, problem):
    with pytest.raises(InputError, match=problem):
        call()
