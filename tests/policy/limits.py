"""Small tables of payments, and a general solver to check their allocation by."""

import numpy as np
import polars as pl
from scipy.optimize import Bounds, LinearConstraint, milp

ACTIONS = ["approve", "review", "sms", "call", "decline"]
COSTS = {
    "fraud": dict(
        zip(ACTIONS, ["amount", 5, "0.2 + 0.4 * amount", "2 + 0.2 * amount", 0], strict=True)
    ),
    "legit": dict(zip(ACTIONS, [0, 5, 0.2, 2, "30 + amount"], strict=True)),
}


def payments(size, seed=0, days=3):
    random = np.random.default_rng(seed)
    p = random.beta(1, 4, size).round(2)
    return pl.DataFrame(
        {
            "y": np.where(random.random(size) < p, "fraud", "legit"),
            "p": p,
            "amount": random.choice([5.0, 20, 60, 150, 400], size),
            "day": random.integers(0, days, size),
            "age": random.integers(15, 60, size),
            "land": random.choice(["DE", "FR", "XX"], size, p=[0.6, 0.35, 0.05]),
            "w": random.choice([0.5, 1, 2.5], size),
        }
    )


def cost_table(table, p):
    """Each row's cost of each action, if it is a fraud with the chance `p`."""
    amount, p = table["amount"].to_numpy(), np.asarray(p, float)
    one = np.ones(len(amount))
    fraud = np.array([amount, 5 * one, 0.2 + 0.4 * amount, 2 + 0.2 * amount, 0 * one])
    legit = np.array([0 * one, 5 * one, 0.2 * one, 2 * one, 30 + amount])
    return (p * fraud + (1 - p) * legit).T


def least_cost(costs, day, caps, forced=None, weights=None):
    """The least total under `caps[action](a day's weight)`. `forced[row]` may be None."""
    rows, actions = costs.shape
    size, low = np.ones(rows) if weights is None else weights, np.zeros(costs.shape)
    for row, action in enumerate(forced or ()):
        if action is not None:
            low[row, ACTIONS.index(action)] = 1
    limits = [LinearConstraint(np.kron(np.eye(rows), np.ones(actions)), 1, 1)]
    for action, cap in caps.items():
        for value in np.unique(day):
            use = np.outer((day == value) * size, np.array(ACTIONS) == action)
            most = max(cap(size[day == value].sum()), (use * low).sum())
            limits.append(LinearConstraint(use.ravel(), ub=most))
    return milp(
        (costs * size[:, None]).ravel(),
        constraints=limits,
        bounds=Bounds(low.ravel(), 1),
        integrality=int(weights is None),
        options={"mip_rel_gap": 0},
    ).fun


def total(costs, actions):
    return costs[np.arange(len(costs)), [ACTIONS.index(action) for action in actions]].sum()
