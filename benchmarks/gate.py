"""How often the saving over an incumbent is covered, and how often the gate passes wrongly.

In each world the new policy is dearer, and the margin is exactly how much dearer it is, so every
pass is an error. The truth comes from two million cases.

    python -m benchmarks.gate [SAMPLES]
"""

import sys

import numpy as np
import polars as pl

import countcost as cc

CASES, TRUTH, MODELS = 1_000, 2_000_000, 5
COSTS = {"fn": 4, "fp": 1}
WORLDS = {
    "one model": COSTS | {"predicted": "new0"},
    "best of 5": COSTS | {"predicted": [f"new{j}" for j in range(MODELS)]},
    "tuned threshold": COSTS | {"score": "score0"},
    "amounts": {"fn": "amount", "fp": 1, "predicted": "new0"},
    "profit": {"tp": -2, "fn": 2, "fp": -1, "tn": -2, "predicted": "new0"},
    "capped incumbent": COSTS | {"predicted": "strict"},
    "1 case in 600 differs": COSTS | {"predicted": "nearly"},
}


def draw(random, cases):
    risk = random.normal(-1.5, 1.5, cases)

    def seen(noise):
        return 1 / (1 + np.exp(-risk - random.normal(0, noise, cases)))

    table = {"y": random.random(cases) < seen(0), "old": seen(1)}
    table |= {f"score{j}": seen(1.3) for j in range(MODELS)}
    table |= {f"new{j}": table[f"score{j}"] >= 0.2 for j in range(MODELS)}
    table |= {"today": table["old"] >= 0.2, "strict": table["score0"] >= 0.75}
    table["nearly"] = table["today"] & ~(table["y"] & (random.random(cases) < 0.009))
    table["amount"] = random.lognormal(1.2, 0.9, cases)
    return pl.DataFrame(table).cast({pl.Boolean: pl.Int8})


def study(name, world, samples):
    """The share of the intervals that hold the true saving, and of the gates that pass."""
    options, y = WORLDS[name], world["y"].to_numpy() == 1
    entries = [options.get(key, 0) for key in ("tp", "fn", "fp", "tn")]
    tp, fn, fp, tn = (world[e].to_numpy() if isinstance(e, str) else e for e in entries)
    passing = np.where(y, fn, tn)
    flagging = np.where(y, tp, fp) - passing

    def cost(flags):
        return passing.mean() + flagging @ np.asarray(flags, dtype=float) / TRUTH

    against, old = "today", cost(world["today"])
    if name == "capped incumbent":
        own = {"fn": 9, "fp": 1, "score": "old", "threshold": 0.1, "capacity": {"1": "20%"}}
        against = cc.evaluate(world.head(CASES), actual="y", **own).policy()
        old = cost(world["old"] >= world["old"].quantile(0.8))
    scores = world["score0"].to_numpy()
    order = np.argsort(scores)
    by_cut = passing.mean() + np.append(flagging[order][::-1].cumsum()[::-1], 0) / TRUTH
    fixed = {column: cost(world[column]) for column in np.ravel(options.get("predicted", []))}
    gate = f"{100 * (min(fixed.values() or [by_cut.min()]) - old) / abs(old):.5f}%"
    covered, passed, scores = 0, 0, scores[order]
    for sample in range(samples):
        table = draw(np.random.default_rng([2718, list(WORLDS).index(name), sample]), CASES)
        result = cc.evaluate(table, actual="y", **options, against=against, gate=gate)
        best = result.verdict.best
        new = fixed[best] if fixed else by_cut[scores.searchsorted(result.models[best].threshold)]
        low, high = result.verdict.comparisons[0].interval
        covered += low <= old - new <= high
        passed += result.gate.passed
    return covered / samples, passed / samples


if __name__ == "__main__":
    truth = draw(np.random.default_rng(314), TRUTH)
    print("| World | Saving covered | Gate passed |\n|---|--:|--:|")
    for title in WORLDS:
        shares = study(title, truth, int(sys.argv[1]) if sys.argv[1:] else 500)
        print(f"| {title} | {shares[0]:.1%} | {shares[1]:.1%} |", flush=True)
