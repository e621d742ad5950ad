"""How much the recommended threshold loses on new cases, beside the best one in hindsight.

python -m benchmarks.thresholds [SAMPLES]
"""

import sys

import numpy as np

import countcost as cc
from benchmarks.worlds import VARIANTS, WORLDS


def main(samples: int = 400) -> None:
    print(
        "| World | Cases | Positives | Recommended | Hindsight | Ratio |\n|---|--:|--:|--:|--:|--:|"
    )
    totals = np.zeros(2)
    for seed, world in enumerate(w for w in (*WORLDS, *VARIANTS) if not w.sigma):
        random = np.random.default_rng(seed)
        thresholds = []
        for _ in range(samples):
            result = cc.evaluate(world.draw(random), actual="actual", score="m0", costs=world.costs)
            model = result.models["m0"]
            thresholds.append((model.threshold, model.hindsight.threshold))
        excess = 1_000 * (world.cost_at(np.array(thresholds)) - world.optimum).mean(axis=0)
        totals += excess
        print(
            f"| {world.name} | {world.cases:,} | {world.prevalence:.0%} | {excess[0]:.2f} "
            f"| {excess[1]:.2f} | {excess[0] / excess[1]:.2f} |",
            flush=True,
        )
    print(f"| all | | | {totals[0]:.2f} | {totals[1]:.2f} | {totals[0] / totals[1]:.2f} |")
    print(f"\nExcess cost over the true optimum per 1,000 cases; means of {samples} samples.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
