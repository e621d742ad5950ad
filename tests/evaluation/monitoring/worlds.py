"""Cases whose true probabilities are known, policies of each kind, and costs in plain Python."""

from functools import cache

import numpy as np
import polars as pl
from scipy.special import expit, logit, softmax

import countcost as cc

SHARE, DAY, PERIOD = 0.2, 100, 400
PLAIN = {"actual": "actual", "score": "score", "fn": 4, "fp": 1}
REVIEW = {
    "1": {"approve": "amount", "review": 3, "decline": 0},
    "0": {"approve": 0, "review": 3, "decline": "4 + amount / 3"},
}
QUEUED = {"actual": "actual", "score": "score", "costs": REVIEW}
KINDS = {
    "a": {"a": 0, "b": 1, "c": 4},
    "b": {"a": 7, "b": 0, "c": 2},
    "c": {"a": 3, "b": 9, "c": -1},
}
SEVERAL = {"actual": "kind", "proba": "p_{}", "costs": KINDS}
OPTIONS = {
    "tuned": PLAIN,
    "threshold": PLAIN | {"threshold": 0.2},
    "bayes": PLAIN | {"rule": "bayes"},
    "labels": PLAIN | {"score": None, "predicted": "said"},
    "by row": QUEUED,
    "capped": QUEUED | {"capacity": {"review": 5}, "per": "day"},
    "forced": QUEUED | {"force": "decline if amount > 30"},
    "several": SEVERAL,
    "several, bayes": SEVERAL | {"rule": "bayes"},
}
EVERY = [*OPTIONS, "frozen"]


def cases(rows, seed, share=SHARE, kinds=(1 / 3, 1 / 3, 1 / 3), period=PERIOD):
    """The scores are the true probabilities at the usual class shares, whatever these are."""
    random = np.random.default_rng(seed)
    actual, kind = random.random(rows) < share, random.choice(3, rows, p=kinds)
    score = expit(logit(SHARE) + 1.5 * random.normal(1.5 * actual) - 1.5**2 / 2)
    chances = softmax(1.5 * random.normal(1.5 * np.eye(3)[kind]), axis=1)
    return pl.DataFrame(
        {
            "time": np.arange(rows) // period,
            "day": np.arange(rows) // DAY,
            "actual": actual.astype(int),
            "score": score,
            "said": (score > 0.3).astype(int),
            "amount": random.lognormal(2, 0.7, rows).round(2),
            "kind": np.array(["a", "b", "c"])[kind],
            **{f"p_{label}": chances[:, k] for k, label in enumerate("abc")},
        }
    )


def in_turn(*tables):
    """Each table as one period."""
    return pl.concat(table.with_columns(time=t) for t, table in enumerate(tables))


@cache
def past():
    return cases(5_000, 1)


@cache
def policy(name):
    if name == "frozen":
        return policy("capped").freeze()
    return cc.evaluate(past(), **OPTIONS[name]).policy()


def actual_of(name):
    return "kind" if name.startswith("several") else "actual"


def watch(table, name="threshold", **options):
    usual = {"policy": policy(name), "time": "time", "actual": actual_of(name)}
    return cc.monitor(table, **(usual | options))


def cost(actual, action, amount):
    actual = str(actual)
    if actual in KINDS:
        return KINDS[actual][action]
    if action in ("0", "1"):
        return {"10": 4, "01": 1}.get(actual + action, 0)
    if action == "review":
        return 3
    if actual == "1":
        return amount if action == "approve" else 0
    return 4 + amount / 3 if action == "decline" else 0


def charged(table, name="threshold"):
    """The table with each row's action, and its cost under each class and under its own."""
    actions = [str(action) for action in policy(name).decide(table)["action"]]
    classes = "abc" if name.startswith("several") else "01"
    table = table.with_columns(action=pl.Series(actions))
    rows = list(table.select(actual_of(name), "action", "amount").iter_rows())
    each = {f"if_{c}": [cost(c, *row[1:]) for row in rows] for c in classes}
    each["cost"] = [None if row[0] is None else cost(*row) for row in rows]
    return table.with_columns(pl.Series(key, x, pl.Float64) for key, x in each.items())


def hidden(table, where, column="actual"):
    """Without the outcomes of some rows."""
    return table.with_columns(pl.when(~where).then(column))


def codes(result):
    return [notice.code for notice in result.warnings]
