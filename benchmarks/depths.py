"""Whether `lift` says truly what its best depth will earn on new cases.

python -m benchmarks.depths [SAMPLES] [SEED]

Each world is a large population. A sample is drawn from it with replacement, and the policy that
`lift` would save is charged on the population or, under a budget, on fresh samples of it.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import countcost as cc

COIL = Path(__file__).parents[2] / "shared/data/predictions/coil2000_test.csv"
_POPULATION, _FRESH = 200_000, 40
_SALE, _LETTER = 40.0, 2.0


@dataclass(frozen=True)
class World:
    """People with `bought`, `sale` and scores. `buyers` is their share of a sample, if not fair."""

    name: str
    people: dict[str, Any]
    cases: int
    scores: tuple[str, ...] = ("m0",)
    reach: int | None = None
    buyers: float | None = None
    options: dict[str, Any] = field(default_factory=dict)

    def draw(self, random: np.random.Generator) -> dict[str, Any]:
        bought = self.people["bought"]
        if self.buyers is None:
            rows, weight = random.integers(len(bought), size=self.cases), np.ones(self.cases)
        else:
            odds = np.where(
                bought, self.buyers / bought.mean(), (1 - self.buyers) / (1 - bought.mean())
            )
            rows = random.choice(len(bought), self.cases, p=odds / odds.sum())
            weight = 1 / odds[rows]
        return {name: values[rows] for name, values in self.people.items()} | {"weight": weight}

    def lift(self, sample: dict[str, Any]) -> cc.Lift:
        options = {"tp": _LETTER - _SALE, "fp": _LETTER, "fn": 0} | self.options
        if self.reach is not None:
            options |= {"budget": self.reach, "contact_cost": 1}
        return cc.lift(sample, actual="bought", score=self.scores, depth=1, **options)

    def true_cost(self, policy: cc.Policy, random: np.random.Generator) -> float:
        """The policy's mean cost per case."""
        score = self.people[policy.model]
        change = _LETTER - self.people["sale"] * self.people["bought"]
        if self.reach is None:
            return float(np.mean(change * (score >= policy.threshold)))
        rows = random.integers(len(score), size=(_FRESH, self.cases))
        order = np.argsort(-score[rows], axis=1, kind="stable")[:, : self.reach]
        top = np.take_along_axis(rows, order, axis=1)
        return float(np.sum(change[top] * (score[top] >= policy.threshold))) / rows.size


def people(
    random: np.random.Generator, share: float, gap: float, models: int = 1, sigma: float = 0.0
) -> dict[str, Any]:
    """Equally good normal scores, `gap` higher for buyers, with half their noise in common."""
    bought = random.random(_POPULATION) < share
    common, *own = random.normal(size=(models + 1, _POPULATION)) / np.sqrt(2)
    sale = _SALE * random.lognormal(-(sigma**2) / 2, sigma, _POPULATION)
    scores = {f"m{j}": gap * bought + common + noise for j, noise in enumerate(own)}
    return {"bought": bought.astype(int), "sale": sale, **scores}


def worlds(random: np.random.Generator) -> Iterator[World]:
    if COIL.exists():
        table = pl.read_csv(COIL)
        names = ("logistic", "naive_bayes", "forest")
        coil = {name: table[name].to_numpy() for name in names}
        coil["bought"] = (table["actual"] == "insurance").to_numpy().astype(int)
        coil["sale"] = np.full(table.height, _SALE)
        yield World("CoIL, logistic", coil, 500, ("logistic",))
        yield World("CoIL, forest", coil, 500, ("forest",))
        yield World("CoIL, best of 3", coil, 500, names)
        yield World("CoIL, budget for 20 %", coil, 500, ("logistic",), reach=100)
        yield World("CoIL, logistic", coil, 2_000, ("logistic",))
    else:
        print(f"CoIL is left out, as there is no {COIL.name} in ../shared.", file=sys.stderr)
    plain, ten = people(random, 0.05, 1.0), tuple(f"m{j}" for j in range(10))
    yield World("5 % buy", plain, 500)
    yield World("5 % buy", plain, 5_000)
    yield World("A weak score", people(random, 0.05, 0.4), 1_000)
    yield World("Best of 10", people(random, 0.05, 1.0, 10), 500, ten)
    yield World("Budget for 10 %", plain, 1_000, reach=100)
    yield World(
        "Budget, 5 grades", plain | {"m0": plain["m0"].round().clip(-2, 2)}, 1_000, reach=150
    )
    by_row = {"tp": f"{_LETTER} - sale"}
    yield World("Lognormal sales", people(random, 0.05, 1.0, sigma=0.8), 1_000, options=by_row)
    yield World("Weights", plain, 500, buyers=0.3, options={"weight": "weight"})
    mix = {"prevalence": {"1": float(plain["bought"].mean())}}
    yield World("Prevalence", plain, 500, buyers=0.3, options=mix)


def measure(world: World, samples: int, random: np.random.Generator) -> tuple[float, ...]:
    """The true profit, the shares by which hindsight and `expected` overstate it, and coverage."""
    costs, covered = [], []
    for _ in range(samples):
        result = world.lift(world.draw(random))
        policy = result.policy()
        model = result.models[policy.model]
        truth, best = world.true_cost(policy, random) * model.rows[-1].cases, model.best
        costs.append((truth, best.total_cost, best.expected.total_cost))
        if (ends := best.expected.interval) is not None:
            covered.append(ends[0] <= truth <= ends[1])
    truth, hindsight, expected = np.mean(costs, axis=0)
    return -truth, hindsight / truth - 1, expected / truth - 1, float(np.mean(covered))


def main(samples: int = 400, seed: int = 2_027) -> None:
    print("| World | Cases | True profit | Hindsight | Expected | Coverage |")
    print("|---|--:|--:|--:|--:|--:|")
    for j, world in enumerate(worlds(np.random.default_rng(seed))):
        random = np.random.default_rng([seed, j])
        truth, hindsight, expected, coverage = measure(world, samples, random)
        print(
            f"| {world.name} | {world.cases:,} | {truth:,.0f} | {hindsight:+.0%} "
            f"| {expected:+.0%} | {coverage:.1%} |",
            flush=True,
        )
    print(f"\nHindsight and expected are the profit's overstatement; means of {samples} samples.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
