"""Time countcost against its peers on arrays, input checks included, and check the answers.

    python benchmarks/speed.py [--rows 10000000] [--repeats 3]

Each time is the best of the repeats. The exit status is 1 if a target is missed.
"""

import argparse
import math
import sys
import time

import numpy as np
import rapidstats.metrics
from sklearn.metrics import confusion_matrix, confusion_matrix_at_thresholds

import countcost as cc

MISS, ALARM = 5, 1
COSTS = cc.Costs.binary(fn=MISS, fp=ALARM)


def timed(repeats, function, *args, **options):
    """The best time, and the answer."""
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        answer = function(*args, **options)
        best = min(best, time.perf_counter() - start)
    return best, answer


def simulate(rows, share, rng):
    """Labels, and calibrated probabilities with an AUC of about 0.86."""
    actual = (rng.random(rows) < share).astype(np.int64)
    signal = rng.normal(1.5 * actual)
    return actual, 1 / (1 + (1 - share) / share * np.exp(1.125 - 1.5 * signal))


def cheapest_and_auc(actual, scores, weights=None):
    ranks = cc.ranking(actual, scores, weights)
    best = ranks.cheapest(COSTS)
    return best.total_cost, best.threshold, ranks.auc


def cheapest_by_row(actual, scores, amounts):
    """The cheapest threshold where a miss costs the row's amount, and all else in `evaluate`."""
    table = {"actual": actual, "score": scores, "amount": amounts}
    found = cc.evaluate(table, actual="actual", score="score", fn="amount", fp=ALARM)
    best = found.models["score"].hindsight
    return best.total_cost, best.threshold


def counts_and_kappa(actual, predicted):
    counts = cc.confusion(actual, predicted, classes=[0, 1])
    return *counts.counts.ravel(), counts.kappa


def read_sweep(sweep, miss, alarm):
    """The cheapest cost, its threshold and the AUC from scikit-learn's counts. Not timed."""
    _, fp, _, tp, thresholds = sweep
    fp, tp, thresholds = np.append(0, fp), np.append(0, tp), np.append(np.inf, thresholds)
    costs = miss * (tp[-1] - tp) + alarm * fp
    return costs.min(), thresholds[costs.argmin()], np.trapezoid(tp / tp[-1], fp / fp[-1])


def contests(rows, repeats):
    """The work, the peer, the target, and the times of countcost, the peer and a bare sort."""
    rng = np.random.default_rng(0)
    for share, target in ((0.02, 15), (0.5, 12)):
        actual, scores = simulate(rows, share, rng)
        mix = f"{share:.0%} positive"
        floor, _ = timed(repeats, np.sort, scores)

        ours, answer = timed(repeats, cheapest_and_auc, actual, scores)
        theirs, sweep = timed(repeats, confusion_matrix_at_thresholds, actual, scores)
        np.testing.assert_allclose(answer, read_sweep(sweep, MISS, ALARM), rtol=1e-9)
        yield f"Cheapest and AUC, {mix}", "scikit-learn", target, ours, theirs, floor
        theirs, auc = timed(repeats, rapidstats.metrics.roc_auc, actual, scores)
        np.testing.assert_allclose(answer[2], auc, rtol=1e-9)
        yield f"Cheapest and AUC, {mix}", "rapidstats", 3, ours, theirs, floor

        amounts = rng.lognormal(1.5, 1, rows)
        ours, answer = timed(repeats, cheapest_and_auc, actual, scores, amounts)
        theirs, sweep = timed(
            repeats, confusion_matrix_at_thresholds, actual, scores, sample_weight=amounts
        )
        np.testing.assert_allclose(answer, read_sweep(sweep, MISS, ALARM), rtol=1e-9)
        yield f"With weights, {mix}", "scikit-learn", 8, ours, theirs, floor

        ours, answer = timed(repeats, cheapest_by_row, actual, scores, amounts)
        losses = np.where(actual, amounts, ALARM)
        theirs, sweep = timed(
            repeats, confusion_matrix_at_thresholds, actual, scores, sample_weight=losses
        )
        np.testing.assert_allclose(answer, read_sweep(sweep, 1, 1)[:2], rtol=1e-9)
        yield f"Per-row evaluate, {mix}", "scikit-learn", None, ours, theirs, floor

    predicted = (scores >= 0.5).astype(np.int64)
    ours, answer = timed(repeats, counts_and_kappa, actual, predicted)
    theirs, counts = timed(repeats, confusion_matrix, actual, predicted)
    by_chance = counts.sum(axis=0) @ counts.sum(axis=1) / rows
    kappa = (counts.trace() - by_chance) / (rows - by_chance)
    np.testing.assert_allclose(answer, [*counts.ravel(), kappa], rtol=1e-9)
    yield "Confusion and kappa", "scikit-learn", 15, ours, theirs, floor


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{options.rows:,} rows, best of {options.repeats}; the answers agree on every line\n")
    print(f"{'Work':32}{'Peer':13}{'Ours':>8}{'Theirs':>8}{'Faster':>8}{'Target':>7}{'/ sort':>7}")
    missed = False
    for work, peer, target, ours, theirs, floor in contests(options.rows, options.repeats):
        short = theirs / ours < (target or 0)
        missed |= short
        print(
            f"{work:32}{peer:13}{ours:7.3f}s{theirs:7.3f}s{theirs / ours:7.1f}x"
            f"{f'{target}x' if target else 'none':>7}"
            f"{ours / floor:6.1f}x{'  missed' if short else ''}",
            flush=True,
        )
    if missed:
        print("\nOn AMD Zen 4, NumPy's own sort is slow by default. See docs/performance.md.")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
