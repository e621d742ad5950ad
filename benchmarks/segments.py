"""How often segments that are alike are said to differ, and how often their intervals cover.

Cases are dealt to segments at random, so every segment's true figures are the whole world's, and
any difference that is pointed out is a false alarm. The truth comes from two million cases.

    python -m benchmarks.segments [SAMPLES [SEED]]
"""

import sys
from collections import defaultdict

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

import countcost as cc

TRUTH, SEED, CUT = 2_000_000, 20_261_229, 0.2
FIXED = {"fn": 4, "fp": 1, "threshold": CUT}
# The cases, the segments, whether their sizes fall off as 1 / rank, and the options.
WORLDS = {
    "2 segments": (1_000, 2, False, FIXED),
    "20 uneven segments": (2_000, 20, True, FIXED),
    "200 segments of 25": (5_000, 200, False, FIXED),
    "tuned threshold": (600, 3, False, {"fn": 4, "fp": 1}),
    "amounts": (2_000, 20, True, FIXED | {"fn": "amount"}),
    "sampling weights": (2_000, 10, True, FIXED | {"weight": "weight"}),
    "prevalence": (2_000, 4, True, FIXED | {"prevalence": {"1": 0.05}}),
    "groups of 5": (2_000, 8, True, FIXED | {"group": "group"}),
    "capacity": (2_000, 4, True, FIXED | {"capacity": {"1": "20%"}}),
}
FIGURES = ("cost", "share", "recall", "precision", "auc", "ratio")


def draw(random, cases, options):
    """In groups, the cases share most of their risk. With weights, few low scores are sampled."""
    size = cases * (8 if "weight" in options else 1)
    group = np.arange(size) // 5
    shared, noise = random.normal(size=(2, size))
    risk = -1.5 + 1.2 * (shared[group] if "group" in options else shared) + 0.9 * noise
    y = random.random(size) < 1 / (1 + np.exp(-risk))
    score = 1 / (1 + np.exp(-risk - random.normal(0, 0.7, size)))
    weight = np.where(y, 1.0, np.where(score < CUT, 10.0, 3.0))
    table = {"y": y * 1, "score": score, "group": group, "weight": weight}
    table = pl.DataFrame(table | {"amount": random.lognormal(1.2, 1.1, size)})
    kept = random.random(size) < 1 / weight if "weight" in options else np.ones(size, bool)
    return table.filter(kept).head(cases)


def truth(options):
    """The world's figures, as a function of the threshold."""
    world = draw(np.random.default_rng(577), TRUTH, {}).sort("score", descending=True)
    y, score = world["y"].to_numpy(), world["score"].to_numpy()
    mix = options.get("prevalence", {"1": y.mean()})["1"]
    weight = np.where(y, mix / y.sum(), (1 - mix) / (TRUTH - y.sum()))
    missed = weight * y * (world["amount"].to_numpy() if options["fn"] == "amount" else 4)
    tp, flagged, saved = (np.cumsum(x) for x in (weight * y, weight, missed))
    auc, falling = roc_auc_score(y, score), -score

    def at(threshold):
        j = np.searchsorted(falling, -threshold)
        cost = saved[-1] - saved[j] + flagged[j] - tp[j]
        values = (cost, flagged[j], tp[j] / mix, tp[j] / flagged[j], auc, 1)
        return dict(zip(FIGURES, values, strict=True))

    return at


def study(name, samples, seed):
    """The share of the reports with a false alarm, and of each figure's intervals that cover."""
    cases, segments, uneven, options = WORLDS[name]
    at, alarms, covered = truth(options), 0, defaultdict(list)
    sizes = 1 / np.arange(1, segments + 1) ** uneven
    for sample in range(samples):
        random = np.random.default_rng([seed, list(WORLDS).index(name), sample])
        table = draw(random, cases, options)
        part = random.choice(segments, cases, p=sizes / sizes.sum())
        table = table.with_columns(part=part[table["group"]] if "group" in options else part)
        result = cc.evaluate(table, actual="y", score="score", by="part", **options)
        model = result.models["score"]
        true = at(model.capacity.cut if model.capacity else model.threshold)
        alarms += bool(model.segment_differences)
        found = [("ratio", one.interval) for one in model.share_ratios if one.action == "1"]
        for one in model.segments:
            found += [("cost", one.interval), ("share", (one.share_intervals or {}).get("1"))]
            found += (one.metric_intervals or {}).items()
        for figure, ends in found:
            if ends and figure in true:
                covered[figure].append(ends[0] <= true[figure] <= ends[1])
    return alarms / samples, *(np.mean(covered[figure]) for figure in FIGURES)


def power(samples, seed):
    """How often one segment in ten is named, if 45 % of it is flagged and 30 % of the rest."""
    named = 0
    for sample in range(samples):
        random, part = np.random.default_rng([seed, len(WORLDS), sample]), np.arange(2_000) % 10
        said = random.random(2_000) < np.where(part == 0, 0.45, 0.3)
        table = {"y": random.random(2_000) < np.where(said, 0.6, 0.1), "said": said, "part": part}
        model = cc.evaluate(table, actual="y", predicted="said", fn=4, fp=1, by="part").models[
            "said"
        ]
        named += any(one.segment == "0" for one in model.segment_differences)
    return named / samples


if __name__ == "__main__":
    samples, seed = (*map(int, sys.argv[1:]), *(300, SEED)[len(sys.argv) - 1 :])
    print("| World | False alarm | Cost | Share | Recall | Precision | AUC | Ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for title in WORLDS:
        cells = " | ".join(f"{share:.1%}" for share in study(title, samples, seed))
        print(f"| {title} | {cells} |", flush=True)
    print(f"\nA share of 45 % against 30 % is found {power(samples, seed):.0%} of the time.")
