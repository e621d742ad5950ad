"""Under --time: how often the interval covers, and how often random folds are said to flatter.

python -m benchmarks.out_of_time [SAMPLES] [SEED]

A case's log-odds are its score's, plus its period's shock and any drift. The truth is what the
policies that were charged cost on average over all shocks, found by integration.
"""

import sys
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

import countcost as cc

MEAN, SPREAD, FN, FP = -1.5, 1.5, 2.0, 1.0
NORMAL = np.linspace(-5, 5, 2_001)
DENSITY = np.exp(-(NORMAL**2) / 2) / np.exp(-(NORMAL**2) / 2).sum()


@dataclass(frozen=True)
class World:
    """`shock` is a standard deviation, of which a period keeps `memory` from the one before.
    `drift` is the whole rise from the first period to the last."""

    name: str
    periods: int
    size: int
    shock: float = 0.0
    memory: float = 0.0
    drift: float = 0.0
    require: str | None = None


WORLDS = (
    World("Stable", 2, 2_000),
    World("Stable", 12, 150),
    World("Stable", 12, 2_000),
    World("Stable, with `recall >= 90%`", 12, 500, require="recall >= 90%"),
    World("Independent shocks", 4, 2_000, shock=0.3),
    World("Independent shocks", 6, 2_000, shock=0.3),
    World("Independent shocks", 12, 2_000, shock=0.3),
    World("Independent shocks", 24, 500, shock=0.3),
    World("Shocks that linger", 12, 2_000, shock=0.3, memory=0.5),
    World("A steady drift", 12, 500, drift=1.0),
    World("A steady drift", 12, 2_000, drift=1.0),
)


def drawn(world: World, random: np.random.Generator) -> dict[str, np.ndarray]:
    shocks = random.normal(size=world.periods)
    for t in range(1, world.periods):
        shocks[t] = world.memory * shocks[t - 1] + np.sqrt(1 - world.memory**2) * shocks[t]
    period = np.repeat(np.arange(world.periods), world.size)
    risk = random.normal(MEAN, SPREAD, len(period))
    shift = world.shock * shocks + np.linspace(0, world.drift, world.periods)
    actual = (random.random(len(period)) < expit(risk + shift[period])).astype(int)
    return {"period": period, "score": expit(risk), "actual": actual}


def true_cost(world: World, period: int, threshold: float) -> float:
    risk = MEAN + SPREAD * NORMAL
    shifts = world.shock * NORMAL[::50] + world.drift * period / (world.periods - 1)
    chance = expit(risk[:, None] + shifts) @ DENSITY[::50] / DENSITY[::50].sum()
    flagged = risk >= logit(np.clip(threshold, 0, 1))
    return float(DENSITY @ np.where(flagged, FP * (1 - chance), FN * chance))


def trial(world: World, random: np.random.Generator) -> tuple[bool, bool, bool, bool]:
    """Whether the interval covers, whether one of independent cases would, whether it warns, and
    whether the policy is ruled out."""
    table = drawn(world, random)
    given = {"actual": "actual", "fn": FN, "fp": FP}
    found = cc.evaluate(table, score="score", time="period", require=world.require, **given)
    model = found.models["score"]
    cuts = {int(one.period): one.threshold for one in model.periods}
    truth = np.mean([true_cost(world, *each) for each in cuts.items()])
    charged = table["period"] >= min(cuts)
    said = (
        table["score"] >= np.array([cuts.get(t, 0) for t in range(world.periods)])[table["period"]]
    )
    alike = {"actual": table["actual"][charged], "said": said[charged].astype(int)}
    plain = cc.evaluate(alike, predicted="said", **given)
    covers, would = (
        one.expected.interval[0] <= truth <= one.expected.interval[1] for one in (found, plain)
    )
    warns = any(notice.code == "random_folds_flatter" for notice in found.warnings)
    return covers, would, warns, any(not one.met for one in model.requirements or ())


def main(samples: str = "200", seed: str = "52771") -> None:
    print("| World | Periods | Cases in each | Covered | If cases were independent | Warned |")
    print("|---|--:|--:|--:|--:|--:|")
    notes = []
    for place, world in enumerate(WORLDS):
        random = np.random.default_rng([int(seed), place])
        *shares, unmet = np.mean([trial(world, random) for _ in range(int(samples))], axis=0)
        cells = " | ".join(f"{share:.1%}" for share in shares)
        print(f"| {world.name} | {world.periods} | {world.size:,} | {cells} |", flush=True)
        notes += [f"\n`{world.require}` was not met in {unmet:.1%}."] if world.require else []
    print(*notes)


if __name__ == "__main__":
    main(*sys.argv[1:])
