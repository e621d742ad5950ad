"""Probabilities so overconfident that most are vanishingly small, as those of naive Bayes are."""

import numpy as np
import pytest
from scipy.special import expit, softmax

import countcost as cc


def overconfident(seed, rows, classes, power):
    """The true probabilities, and a table of them raised to a power."""
    random = np.random.default_rng(seed)
    line = 1.5 * random.normal(size=(rows, classes))
    actual = (line + random.gumbel(size=line.shape)).argmax(axis=1)
    given = softmax(power * line, axis=1)
    return softmax(line, axis=1), {"y": actual, **{f"p_{k}": p for k, p in enumerate(given.T)}}


def regret(table, classes, power):
    """How much more the policy of a table costs on new cases than the best possible one."""
    matrix = 1 - np.eye(classes)
    matrix[0] *= 20
    costs = {str(k): {str(a): x for a, x in enumerate(row)} for k, row in enumerate(matrix)}
    policy = cc.evaluate(table, actual="y", proba="p_{}", costs=costs).policy()
    truth, new = overconfident(1, 5_000, classes, power)
    expected, actions = truth @ matrix, policy.decide(new)["action"].cast(int).to_numpy()
    return expected[np.arange(len(actions)), actions].mean() / expected.min(axis=1).mean() - 1


@pytest.mark.parametrize("power", [10, 30])
@pytest.mark.parametrize(("classes", "most"), [(3, 0.015), (6, 0.015), (35, 0.04)])
def test_the_order_in_the_tail_is_used(classes, most, power):
    assert regret(overconfident(0, 3_000, classes, power)[1], classes, power) < most


def test_a_few_absurd_probabilities_do_not_rule_the_fit():
    _, table = overconfident(0, 3_000, 4, 2)
    for row, actual in enumerate(table["y"][:20]):
        for k in range(4):
            table[f"p_{k}"][row] = 10.0 ** (row - 290) if k == actual else 1 / 3
    assert regret(table, 4, 2) < 0.015


@pytest.mark.parametrize("exponent", [-13.5, -40])
def test_lift_allows_for_luck_on_any_scale(exponent):
    random = np.random.default_rng(0)
    line = np.append(200, random.normal(size=21_000))
    actual = random.random(len(line)) < expit(0.15 * line - 1.6)
    usual, crowded = (
        cc.lift({"y": actual, "s": score}, actual="y", score="s", fn=5, fp=1).models["s"].best
        for score in (expit(line), np.minimum(10 ** (exponent + 0.35 * line), 0.9))
    )
    assert crowded.total_cost == usual.total_cost
    luck = [one.expected.total_cost - one.total_cost for one in (usual, crowded)]
    # Both come from bins, with other edges.
    assert luck[0] > 50 and luck[1] == pytest.approx(luck[0], rel=0.1)
