"""How much of the attainable saving the recommended policy loses, and when it warns of a U.

python -m benchmarks.regret [SAMPLES [SEED [PART OF A NAME ...]]]

It also runs on release 1.0, where it leaves out --adjust-for.
"""

import inspect
import sys
from dataclasses import replace

import numpy as np

import countcost as cc
from benchmarks.populations import POPULATIONS, Population
from benchmarks.worlds import VARIANTS, WORLDS, World

_CAN_ADJUST = "adjust_for" in inspect.signature(cc.evaluate).parameters


def trial(world: Population | World, random: np.random.Generator) -> tuple[float, bool]:
    """One sample's regret, and whether it warned that risk is not monotone."""
    if isinstance(world, World):
        result = cc.evaluate(world.draw(random), actual="actual", score="m0", costs=world.costs)
    else:
        result = world.evaluate(world.draw(random))
    codes = [warning.code for warning in result.warnings]
    return world.regret(result.policy()), "risk_not_monotone" in codes


def main(samples: int = 60, seed: int = 3_119, names: tuple[str, ...] = ("",)) -> None:
    print("| World | Cases | Regret | Warns of a turn |\n|---|--:|--:|--:|")
    populations = [p if _CAN_ADJUST else replace(p, options={}) for p in POPULATIONS]
    # A useless score has no saving to lose a share of.
    worlds = [world for world in (*WORLDS, *VARIANTS) if world.name != "useless"]
    for j, world in enumerate([*populations, *worlds]):
        if not any(name in world.name for name in names):
            continue
        random = np.random.default_rng([seed, j])
        regrets, warned = np.array([trial(world, random) for _ in range(samples)]).T
        size = world.cases if isinstance(world, World) else world.size
        error = regrets.std(ddof=1) / np.sqrt(samples)
        regret = f"{regrets.mean():.1%} ± {error:.1%}"
        print(f"| {world.name} | {size:,} | {regret} | {warned.mean():.0%} |", flush=True)
    print(f"\nMeans of {samples} samples, ± their standard errors.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), **{"names": tuple(sys.argv[3:])} if sys.argv[3:] else {})
