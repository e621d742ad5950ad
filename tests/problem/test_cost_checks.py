import numpy as np
import pytest

from countcost.core.costs import from_rows
from countcost.problem.cost_checks import check_costs


def codes(rows, actions="ab", shares=None, capped=()):
    costs = from_rows(list("abc"[: len(rows)]), list(actions), rows)
    notices = check_costs(costs, np.array(rows, float), shares and np.array(shares), None, capped)
    return [notice.code for notice in notices]


def test_sensible_costs_pass():
    assert codes([[-1, 5], [1, 0]], shares=[0.1, 0.9]) == []


def test_a_cheap_miss_of_the_rare_class_looks_transposed():
    assert codes([[0, 1], [5, 0]], shares=[0.1, 0.9]) == ["costs_transposed"]
    assert codes([[0, 1], [5, 0]], shares=[0.5, 0.5]) == []


def test_profits_typed_as_costs_have_the_wrong_sign():
    assert codes([[100, -10], [-50, 0]]) == ["costs_wrong_sign"]


@pytest.mark.parametrize(("review", "found"), [(1.9, []), (2.1, ["action_never_best"])])
def test_an_action_may_lose_to_a_mix_of_the_others(review, found):
    assert codes([[0, review, 4], [4, review, 0]], "xyz") == found
    three = [[0, 3, 3, review], [3, 0, 3, review], [3, 3, 0, review]]
    assert codes(three, "wxyz") == found


def test_a_dearer_action_is_needed_when_the_cheaper_one_is_capped():
    assert codes([[0, 1, 9], [1, 2, 0]], "xyz") == ["action_never_best"]
    assert codes([[0, 1, 9], [1, 2, 0]], "xyz", capped=[0]) == []
