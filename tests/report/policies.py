"""Random policies of every kind, with the cases that they were made on."""

import numpy as np
import polars as pl

import countcost as cc

LANDS = {"DE": -1.5, "FR": 0.0, "New Zealand": 1.5}
_MADE = {}


def cases(random, size=1_500):
    land, amount = random.choice(list(LANDS), size), random.lognormal(4, 1.2, size).round(2)
    signal, age = random.normal(-0.5, 1.5, size), random.uniform(18, 80, size).round(1)
    odds = signal + np.vectorize(LANDS.get)(land) + (age - 50) / 15
    chances = random.dirichlet([0.7] * 3, size)
    kind = (chances.cumsum(1) < random.random((size, 1))).sum(1)
    return pl.DataFrame(
        {
            "y": np.where(random.random(size) < 1 / (1 + np.exp(-odds)), "bad", "good"),
            "p": 1 / (1 + np.exp(-signal)),
            "raw": 40 * signal,
            "points": (600 - 40 * signal).round(),
            "amount": amount,
            "land": land,
            "age": age,
            "kind": np.array(["a", "b", "c"])[kind],
            **{f"p_{name}": chances[:, k] for k, name in enumerate("abc")},
        }
    )


def _three(random, loss):
    review, refusal = round(random.uniform(3, 8), 1), int(random.integers(15, 40))
    return {
        "bad": {"approve": loss, "review": review, "decline": 0},
        "good": {"approve": 0, "review": review, "decline": refusal},
    }


def made(kind, seed=0, **more):
    """A result of one of `KINDS`, and its cases. Each is made once."""
    if (key := repr((kind, seed, more))) not in _MADE:
        _MADE[key] = _make(kind, seed, more)
    return _MADE[key]


def _make(kind, seed, more):
    random = np.random.default_rng(seed)
    table, fn = cases(random), round(random.uniform(1, 6), 2)
    by_land = 'amount if land == "DE" else 0.5 * amount'
    options = {
        "threshold": {"score": "raw", "fn": fn, "fp": 1},
        "negated": {"score": "-points", "fn": fn, "fp": 1},
        "implied": {"score": "p", "fn": fn, "fp": 1, "rule": "bayes"},
        "three actions": {"score": "raw", "costs": _three(random, 20 * fn)},
        "negated zones": {"score": "-points", "costs": _three(random, "amount")},
        "amounts": {"score": "p", "costs": _three(random, "amount"), "prevalence": {"bad": 0.2}},
        "ties": {"score": "p", "costs": _three(random, "amount"), "rule": "bayes"},
        "texts": {"score": "p", "costs": _three(random, by_land)},
        "segments": {"score": "raw", "fn": fn, "fp": 1, "adjust_for": ["land"]},
        "adjusted": {"score": "raw", "fn": "amount", "fp": 30, "adjust_for": ["land", "age"]},
        "profit": {"score": "p", "tp": "amount - 9", "fp": -9, "profit": True},
        "classes": {
            "actual": "kind",
            "positive": None,
            "proba": "p_{}",
            "costs": {
                "a": {"a": 0, "b": "amount / 20", "c": 9},
                "b": {"a": 2, "b": 0, "c": fn},
                "c": {"a": 3, "b": 1, "c": 0},
            },
        },
    }[kind]
    return cc.evaluate(table, **{"actual": "y", "positive": "bad"} | options | more), table


KINDS = (
    *("threshold", "negated", "implied", "three actions", "negated zones", "amounts", "ties"),
    *("texts", "segments", "adjusted", "profit"),
)
