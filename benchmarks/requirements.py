"""How often a policy breaks its requirements on new cases, and what the margin costs.

python -m benchmarks.requirements [SAMPLES] [PART OF A NAME, or 'optimum' for the last table]

Each world is a large table. A policy is learned on a sample of it, and applied to the whole.
The census table is read from ../shared, and MAPIE is the peer; each is left out if it is absent.
"""

import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl
from scipy.special import expit

import countcost as cc
from countcost.evaluation.requirements.holding import Holder

CENSUS = Path(__file__).parents[2] / "shared/data/predictions/census_2015_2016.parquet"
SEED, POPULATION = 122_904, 100_000
POSITIVE, FLAGGED = pl.col("actual") == 1, pl.col("action") == "1"
# What each requirement measures, written out again so that nothing is taken from the product.
MEASURES = {
    "recall": FLAGGED.filter(POSITIVE),
    "share(1, of=1)": FLAGGED.filter(POSITIVE),
    "precision": POSITIVE.filter(FLAGGED),
    "share(0)": ~FLAGGED,
    "rate(1, among=0)": POSITIVE.filter(~FLAGGED),
    "share(review)": pl.col("action") == "review",
}
RIVALS = ("a", "b", "c", "d")
REVIEW = {1: {1: 0, "review": 0.4, 0: 5}, 0: {1: 1, "review": 0.4, 0: 0}}


@cache
def simulated() -> pl.DataFrame:
    """A fair score, with an AUC of about 0.8, that is not a sound probability; and some rivals."""
    random = np.random.default_rng(SEED)
    risk = -1.3 + 1.4 * random.normal(size=POPULATION)
    actual = (random.random(POPULATION) < expit(risk)).astype(int)
    amount = random.lognormal(-0.32, 0.8, POPULATION)
    table = {"actual": actual, "score": expit(0.7 * risk + 0.4), "amount": amount}
    return pl.DataFrame(table | {name: random.normal(risk) for name in RIVALS})


@cache
def grouped() -> pl.DataFrame:
    """Customers with four cases on average, which share most of their score and often a class."""
    random = np.random.default_rng(SEED)
    sizes = random.geometric(0.25, POPULATION // 4)
    customer = np.repeat(np.arange(len(sizes)), sizes)
    seen, missed = random.normal(size=(2, len(sizes)))[:, customer]
    risk = -1.5 + 1.5 * seen + 0.4 * random.normal(size=len(customer))
    actual = (random.random(len(customer)) < expit(risk + 1.5 * missed)).astype(int)
    return pl.DataFrame({"actual": actual, "score": expit(risk), "customer": customer})


@cache
def regional() -> pl.DataFrame:
    """Twenty regions, whose risks differ in ways that the score misses."""
    random = np.random.default_rng(SEED)
    region, risk = random.integers(20, size=POPULATION), random.normal(-1.3, 1.2, POPULATION)
    actual = random.random(POPULATION) < expit(risk + random.normal(0, 0.7, 20)[region])
    names = np.array(list("ABCDEFGHIJKLMNOPQRST"))[region]
    return pl.DataFrame({"actual": actual.astype(int), "score": expit(risk), "region": names})


@cache
def census() -> pl.DataFrame:
    return pl.read_parquet(CENSUS).select(actual=pl.col("employed").cast(int), score="score")


class Unsearched:
    """A fold in which no rule is found, so that it takes the whole sample's."""

    @staticmethod
    def hold(_: object) -> None:
        return None


@dataclass(frozen=True)
class World:
    name: str
    table: Callable[[], pl.DataFrame]
    cases: int
    require: tuple[str, ...]
    costs: cc.Costs
    options: dict = field(default_factory=dict)
    # Negatives are sampled this many times less often. Weights or the prevalence make up for it.
    thinning: int = 1

    def draw(self, random: np.random.Generator) -> pl.DataFrame:
        table = self.table()
        if group := self.options.get("group"):
            groups = table[group].n_unique()
            drawn = random.choice(groups, self.cases * groups // len(table), replace=False)
            return table.filter(pl.col(group).is_in(drawn))
        weight = np.where(table["actual"] == 1, 1.0, self.thinning)
        rows = random.choice(len(table), self.cases, p=1 / weight / (1 / weight).sum())
        return table.with_columns(weight=weight)[rows]

    def policy(self, sample: pl.DataFrame) -> cc.Policy | None:
        options = {"score": "score", "costs": self.costs, "require": self.require} | self.options
        if self.thinning > 1 and "weight" not in options:
            options["prevalence"] = {"1": self.table()["actual"].mean()}
        result = cc.evaluate(sample, actual="actual", **options)
        best = result.models[result.verdict.best]
        return result.policy() if all(one.met for one in best.requirements) else None

    def policies(self, samples: list[pl.DataFrame]) -> list[cc.Policy | None]:
        """Most of `evaluate`'s time goes on searching again in each fold. That sets the cost on
        new cases, which bears on the policy only where models compete, so elsewhere it is skipped.
        """
        if "score" in self.options:
            return list(map(self.policy, samples))
        with patch.object(Holder, "part", lambda *_: Unsearched):
            found = list(map(self.policy, samples))
        quick, whole = found[0], self.policy(samples[0])
        if quick is not whole and not quick.decide(self.table()).equals(whole.decide(self.table())):
            raise SystemExit(f"In the world '{self.name}', the folds' searches change the policy.")
        return found

    def is_broken(self, policy: cc.Policy) -> bool:
        decided = policy.decide(self.table())
        for text in self.require:
            measure, side, bound = text.rsplit(" ", 2)
            excess = decided.select(MEASURES[measure].mean()).item() - float(bound[:-1]) / 100
            if excess < 0 if side == ">=" else excess > 0:
                return True
        return False


def binary(fn: float | str, fp: float = 1) -> cc.Costs:
    return cc.Costs.binary(fn=fn, fp=fp)


PRECISE = ("precision >= 55%",)
PAIR = ("share(0) >= 55%", "rate(1, among=0) <= 18%")
WORLDS = (
    World("simulated", simulated, 1_000, ("recall >= 90%",), binary(1)),
    World("simulated", simulated, 1_000, PRECISE, binary(5)),
    World("simulated", simulated, 1_000, ("share(0) >= 70%",), binary(5)),
    World("simulated", simulated, 2_000, PAIR, binary(1)),
    World("weighted", simulated, 1_000, PRECISE, binary(5), {"weight": "weight"}, thinning=3),
    World("with a prevalence", simulated, 1_000, PRECISE, binary(5), thinning=3),
    World("four models", simulated, 1_000, ("recall >= 90%",), binary(1), {"score": RIVALS}),
    World("groups", grouped, 2_000, ("recall >= 90%",), binary(1), {"group": "customer"}),
    World("groups", grouped, 2_000, PRECISE, binary(5), {"group": "customer"}),
    World("adjusted", regional, 1_000, ("recall >= 90%",), binary(1), {"adjust_for": "region"}),
    World("amounts", simulated, 1_000, PRECISE, binary("5 * amount")),
    World(
        "three actions",
        simulated,
        1_000,
        ("share(review) <= 20%", "share(1, of=1) >= 70%"),
        cc.Costs(REVIEW),
    ),
    World("census", census, 2_000, ("recall >= 95%",), binary(1, 3)),
    World("census", census, 2_000, ("precision >= 80%",), binary(3, 1)),
    World("census", census, 2_000, ("share(0) >= 70%",), binary(1, 3)),
    World("census", census, 2_000, ("recall >= 85%", "precision >= 74%"), binary(1, 3)),
)


def breaches(place: int, samples: int) -> tuple[int, int]:
    """How many samples gave a policy, and how many of those policies break a requirement."""
    world, random = WORLDS[place], np.random.default_rng([SEED, place])
    policies = [p for p in world.policies([world.draw(random) for _ in range(samples)]) if p]
    return len(policies), sum(map(world.is_broken, policies))


def mapie_thresholds(sample: pl.DataFrame) -> dict[str, float]:
    """The cheapest threshold that MAPIE passes, under each of its settings."""
    from mapie.risk_control import BinaryClassificationController

    found, actual, score = {}, sample["actual"].to_numpy(), sample["score"].to_numpy()
    for method in ("bonferroni_holm", "fixed_sequence"):
        for steps in (100, 1_000):
            controller = BinaryClassificationController(
                lambda scores: np.column_stack([1 - scores, scores]),
                "recall",
                0.95,
                confidence_level=0.95,
                list_predict_params=np.arange(steps) / steps,
                fwer_method=method,
            ).calibrate(score, actual)
            found[f"MAPIE, {method}, {steps:,} thresholds"] = max(
                controller.valid_predict_params, default=0.0
            )
    return found


def margin(samples: int) -> dict[str, float]:
    """How much dearer than the true optimum each tool's threshold is, for recall on the census."""
    world = next(world for world in WORLDS if world.name == "census")
    actual, score = world.table().to_numpy().T
    positives, negatives = (np.sort(score[actual == label]) for label in (1, 0))

    def cost(cut):
        return positives.searchsorted(cut) + 3 * (len(negatives) - negatives.searchsorted(cut))

    best = cost(positives[positives.searchsorted(positives) <= 0.05 * len(positives)]).min()
    random, costs = np.random.default_rng([SEED, len(WORLDS)]), []
    drawn = [world.draw(random) for _ in range(samples)]
    for sample, policy in zip(drawn, world.policies(drawn), strict=True):
        cuts = {"countcost": policy.threshold}
        cuts |= mapie_thresholds(sample) if find_spec("mapie") else {}
        costs.append({tool: cost(cut) / best - 1 for tool, cut in cuts.items()})
    return pl.DataFrame(costs).mean().row(0, named=True)


def print_breaches(places: list[int], samples: int) -> None:
    print("| World | Cases | Requirements | Policy found | Broken |\n|---|--:|---|--:|--:|")
    totals = np.zeros(2)
    for place in places:
        world, counts = WORLDS[place], breaches(place, samples)
        totals += counts
        texts = " and ".join(f"`{text}`" for text in world.require)
        shares = " | ".join(f"{n / samples:.1%}" for n in counts)
        print(f"| {world.name} | {world.cases:,} | {texts} | {shares} |", flush=True)
    found, broken = totals / (samples * len(places))
    print(f"| All {samples * len(places):,} samples | | | {found:.1%} | {broken:.1%} |\n")


def main(samples: str = "400", only: str = "") -> None:
    warnings.simplefilter("ignore", UserWarning)
    has_census = CENSUS.exists()
    if not has_census:
        print("The census table is not in ../shared, so its worlds are left out.\n")
    places = [
        place
        for place, world in enumerate(WORLDS)
        if only in f"{world.name} {world.require}" and (has_census or world.table is not census)
    ]
    if places:
        print_breaches(places, int(samples))
    if has_census and only in ("", "optimum"):
        if not find_spec("mapie"):
            print("MAPIE is not installed, so it is left out.\n")
        print("| Recall of 95 % on 2,000 census cases | Above the optimum |\n|---|--:|", flush=True)
        for tool, excess in margin(int(samples) // 2).items():
            print(f"| {tool} | {excess:.2%} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
