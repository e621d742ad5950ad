"""The baselines under requirements, against the whole linear programme written out."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.special import expit

import countcost as cc

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

COSTS = {
    1: {"stop": 0, "check": 0.6, "pass": "4 * amount"},
    0: {"stop": "0.5 + amount", "check": 0.6, "pass": 0},
}
FIXED = {"actual": "actual", "score": "score", "positive": 1}


def least(costs, usages, bounds):
    """The cheapest probabilities of each action for each row, or None."""
    rows, actions = costs.shape
    each = np.kron(np.eye(rows), np.ones(actions))
    found = linprog(costs.ravel(), [u.ravel() for u in usages], bounds, each, np.ones(rows))
    return found.fun if found.success else None


@pytest.mark.parametrize("seed", range(4))
def test_the_constant_and_the_perfect_baselines_are_the_linear_programme_s(seed):
    random = np.random.default_rng(seed)
    bad, amount = (random.random(40) < 0.4) * 1.0, random.lognormal(0, 0.7, 40)
    weight = random.uniform(0.5, 2, 40)
    table = {
        "actual": bad.astype(int),
        "score": (bad + random.random(40)) / 2,
        "amount": amount,
        "w": weight,
    }
    wanted = ["share(pass) >= 50%", "share(stop, of=1) >= 10%", "total(amount, among=check) <= 3"]
    options = {"costs": COSTS, "weight": "w", "rule": "bayes", "confidence": "50%"}
    result = cc.evaluate(table, **FIXED, **options, require=wanted)
    assert all(one.met for one in result.models["score"].requirements)

    stop, check, passing = np.eye(3)
    costs = np.column_stack([(1 - bad) * (0.5 + amount), np.full(40, 0.6), 4 * amount * bad])
    usages = [
        np.outer(np.ones(40), 0.5 - passing),
        np.outer(bad, 0.1 - stop),
        np.outer(amount, check),
    ]
    costs, *usages = (one * weight[:, None] for one in (costs, *usages))
    assert result.perfect.total_cost == pytest.approx(least(costs, usages, [0, 0, 3]))
    pooled, *usages = (one.sum(axis=0, keepdims=True) for one in (costs, *usages))
    assert result.baseline.total_cost == pytest.approx(least(pooled, usages, [0, 0, 3]))
    assert result.baseline.total_cost > pooled.min()


def test_a_baseline_that_cannot_meet_them_ignores_them_and_says_so():
    table = {"actual": [1] * 30 + [0] * 70, "score": [1] * 30 + [0] * 70}
    result = cc.evaluate(table, **FIXED, threshold=0.5, fn=5, fp=1, require="precision >= 50%")
    # Flagging at random leaves the precision at 30 %, so a baseline can only flag nobody.
    both = cc.evaluate(
        table, **FIXED, threshold=0.5, fn=5, fp=1, require=["precision >= 50%", "recall >= 50%"]
    )
    assert (result.baseline.total_cost, both.baseline.total_cost) == pytest.approx((150, 70))
    assert "The row (baseline) does not meet the requirements" in str(both)


@pytest.mark.parametrize("slope", [0, -1.5])
def test_the_amounts_alone_meet_the_requirement_on_the_actual_classes(slope):
    random = np.random.default_rng(1)
    risk, amount = random.normal(size=800), random.lognormal(0, 1, 800)
    bad = random.random(800) < expit(risk + slope * np.log(amount) - 1)
    table = {"actual": bad * 1, "score": expit(risk), "amount": amount}
    options = {"fn": "amount", "fp": 1, "require": "recall >= 90%"}
    result = cc.evaluate(table, **FIXED, **options)

    # No use of the amounts beats the best chance of a flag for each of forty bands, in hindsight.
    band = np.eye(40)[np.argsort(np.argsort(amount)) // 20].T
    costs = band @ np.column_stack([~bad, bad * amount])
    floor = least(costs, [band @ np.outer(bad, [-0.1, 0.9])], [0])
    assert floor <= result.no_model.total_cost <= result.baseline.total_cost + 1e-6
    assert result.no_model.total_cost < 0.95 * result.baseline.total_cost
