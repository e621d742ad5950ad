"""Random policies of every kind, learned by `evaluate`, and awkward cases for each."""

import math
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

import countcost as cc
from countcost.policy.policy_file import freeze

ROWS = 160
# Names for the score, the amount, a category and a count; for three classes; and for three actions.
PLAIN = ("score", "amount", "country", "n"), ("bad", "good", "odd"), ("stop", "pass", "check")
NAMES = (
    PLAIN,
    (
        ("select", "p_bad", "from", "cost_stop"),
        ("bad", "it's", "o\\"),
        ("stop", "a\nb'); --", '/* "x" ${user} \\'),
    ),
    (
        ("sc\"or'e -- \\", "Größe €", "whole_row", "cases"),
        ("Öl", "不良", "ß"),
        ("NULL", "%s :a ? {0}", "# coding: ascii"),
    ),
    (("case", "math", "number", "step_1"), ("1", "0", "2"), ("10", "007", "True")),
)
COUNTRIES = ("DE", "fr", "Österreich", "it's", "7")
KINDS = (
    *("threshold", "tuned", "bayes", "amounts", "three_actions", "formula_score", "text_costs"),
    *("wild_costs", "labels", "labels_by_class", "multiclass", "multiclass_bayes", "vector"),
    *("segments", "adjusted", "prevalence", "profit", "required", "required_total", "entry"),
    *("forced", "forced_labels", "frozen"),
)


class Trial(NamedTuple):
    """A policy, some cases, and which of those were given a gap in a column that it reads."""

    policy: cc.Policy
    cases: pl.DataFrame
    has_gap: np.ndarray


def _table(rng, rows, names):
    (score, amount, country, count), classes, _ = names
    amounts, places = np.round(rng.lognormal(4, 1, rows), 2), rng.integers(5, size=rows)
    counts, log_odds = rng.integers(0, 40, rows), rng.normal(-0.5, 1.5, rows)
    true = log_odds + (places - 2) * 0.9 - 0.6 * (np.log(amounts) - 4) + (counts - 20) / 20
    vectors = rng.dirichlet([1, 1, 1], rows)
    # Tilted, so that the calibration has a scaling to learn.
    tilted = vectors**2 * [6, 1, 0.3]
    return pl.DataFrame(
        {
            "two": np.where(rng.random(rows) < 1 / (1 + np.exp(-true)), *classes[:2]),
            "three": np.take(classes, np.argmax(np.log(tilted) + rng.gumbel(size=(rows, 3)), 1)),
            score: np.round(1 / (1 + np.exp(-log_odds)), 3),
            "points": (600 + 40 * log_odds).astype(np.int32),
            amount: amounts,
            country: np.take(COUNTRIES, places),
            count: counts.astype(np.int32),
            "large": rng.integers(2**30, 2**31, rows).astype(np.int32),
            **{f"q_{label}": vectors[:, k] for k, label in enumerate(classes)},
            "vector": pl.Series(vectors.tolist()),
        }
    )


def _options(kind, rng, names):
    """The keywords for `evaluate`, and the columns that the policy will then read."""
    (score, amount, country, count), classes, actions = names
    a, c, n = (f"`{name}`" for name in (amount, country, count))
    fn, fp = float(rng.integers(2, 9)), round(rng.uniform(0.5, 3), 2)
    two = {"actual": "two", "positive": classes[0]}
    plain = two | {"score": score, "fn": fn, "fp": fp}
    each = [f"q_{label}" for label in classes]

    def costs(*rows):
        pairs = zip(classes, rows, strict=False)
        return cc.Costs({label: dict(zip(actions, row, strict=False)) for label, row in pairs})

    three = {"actual": "three", "costs": costs([0, fn, 1], [fp, 0, 1], [3, 2, 0.5])}
    # Integers that would divide as integers or overflow; and infinities that come to no harm.
    wild = f"min({a} / {n}, 9) + max(log({n}), 0) + large * large / 1e18 + {n} ** 0.5 - -{n} / 7"
    guarded = (
        f"(7 / {n} if {n} > 0 else 2) + (log({n} - 9) > 2) + exp(-{n} * 30) + ({n} / {n} != 1)"
    )
    queue = two | {"score": "points", "costs": costs([0, a, 5], [f"10 + {a} / 10", 0, 5])}
    return {
        "threshold": (plain | {"threshold": rng.uniform(0.2, 0.6)}, [score]),
        "tuned": (plain | {"score": "points"}, ["points"]),
        "bayes": (plain | {"rule": "bayes"}, [score]),
        "amounts": (plain | {"fn": f"0.1 * {a}"}, [score, amount]),
        "three_actions": (queue, ["points", amount]),
        "formula_score": (
            plain | {"score": f'card=points / 7 - {n} / 3 + 9 * ({c} in ("de", "it\'s"))'},
            ["points", count, country],
        ),
        "text_costs": (
            plain
            | {"fn": f'9 if {c} == "ÖSTERREICH" or {c} == "7" else 1', "fp": f'1 + ({c} != "FR")'},
            [score, country],
        ),
        "wild_costs": (plain | {"fn": wild, "fp": guarded}, [score, amount, count, "large"]),
        "labels": ({"actual": "three", "predicted": "said"}, ["said"]),
        "labels_by_class": (
            two | {"predicted": "said", "costs": costs([0, fn], [fp, 0])},
            ["said"],
        ),
        "multiclass": (three | {"proba": "q_{}"}, each),
        "multiclass_bayes": (three | {"proba": "q_{}", "rule": "bayes"}, each),
        "vector": (three | {"proba": "vector", "classes": classes}, ["vector"]),
        "entry": (plain | {"score": "vector[1]", "threshold": 0.3}, ["vector"]),
        "segments": (plain | {"adjust_for": country}, [score, country]),
        "adjusted": (plain | {"adjust_for": [country, count]}, [score, country, count]),
        "prevalence": (
            plain | {"fn": f"{a} / 9", "prevalence": {classes[0]: 0.2}},
            [score, amount],
        ),
        "profit": (two | {"score": score, "profit": True, "tp": a, "fp": -30}, [score, amount]),
        "forced": (
            queue
            | {
                "force": [
                    f"`{actions[0]}` if {n} < 5",
                    f'`{actions[2]}` if {c} == "de" and {n} / {a} > 0.2',
                ]
            },
            ["points", amount, count, country],
        ),
        "forced_labels": (
            {"actual": "three", "predicted": "said", "force": f"`{classes[1]}` if {n}"},
            ["said", count],
        ),
        "frozen": (queue | {"capacity": {actions[2]: "5%"}}, ["points", amount]),
        "required": (plain | {"fn": f"{a} / 40", "require": "recall >= 90%"}, [score, amount]),
        "required_total": (
            plain | {"require": f"total({n} / 2, among={classes[0]}) <= 3000"},
            [score, count],
        ),
    }[kind]


def _respelt(rng, values):
    ways = (str, str, str.upper, str.lower, " {} ".format, "{}\t".format)
    return [ways[rng.integers(len(ways))](value) for value in values]


def seeds_of(kind):
    """A seed picks the names. Each kind has two sets, or all where they are matched as labels."""
    first, step = KINDS.index(kind) + 1, 1 if "labels" in kind else 2
    return [(first + k) % len(NAMES) for k in range(0, len(NAMES), step)]


def a_trial(kind):
    return trial(kind, seeds_of(kind)[0])


@cache
def trial(kind, seed):
    rng, names = np.random.default_rng([seed, KINDS.index(kind)]), NAMES[seed % len(NAMES)]
    (score, amount, country, _), classes, actions = names
    said = [*classes[:2], *actions[:2]] if kind == "labels_by_class" else classes
    options, read = _options(kind, rng, names)
    learned = _table(rng, 1_500, names).with_columns(said=rng.choice(said, 1_500))
    policy = cc.evaluate(learned, **options).policy()
    policy = cc.Policy(freeze(policy._stored)) if kind == "frozen" else policy

    cases = _table(rng, ROWS, names).drop("two", "three").to_dict(as_series=False)
    cases["said"] = _respelt(rng, rng.choice(said, ROWS).tolist())
    cases[country] = _respelt(rng, [*cases[country][:-5], *["unseen"] * 5])
    cases[score][20:24] = [0.0, 1.0, 0.0, 1.0]
    if policy.threshold is not None and kind in ("threshold", "tuned", "bayes"):
        cut, column = policy.threshold, read[0]
        near = [math.nextafter(cut, -math.inf), cut, math.nextafter(cut, math.inf)]
        cases[column][30:33] = near if column == score else [math.ceil(cut) + k for k in (-1, 0, 1)]
    has_gap = np.zeros(ROWS, dtype=bool)
    for column in read:
        gaps = {"said": [None, "", " ", "unheard of"], country: [None, "", " "]}.get(column, [None])
        gaps += [math.nan, math.inf] if column == score else []
        for row, gap in zip(rng.choice(20, len(gaps), replace=False), gaps, strict=True):
            cases[column][row], has_gap[row] = gap, True
    if seed % 2:
        cases[amount] = [None if x is None else Decimal(f"{x:.2f}") for x in cases[amount]]
    types = {name: kind for name, kind in learned.schema.items() if kind == pl.Int32}
    return Trial(
        policy,
        pl.DataFrame(cases, schema_overrides=types).with_row_index("id").cast({"id": pl.Int64}),
        has_gap,
    )
