"""Worlds whose cases are not one plain sample: picked models, periods, groups and weights.

python -m benchmarks.designs [SAMPLES] [PART OF A NAME]
"""

import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special, stats

import countcost as cc
from benchmarks.worlds import World, apart

# How far above the negatives the positives score, in standard deviations.
_APART = 1.15
# The truth under a capacity is found on this many cases.
_POPULATION = 2_000_000


@dataclass(frozen=True)
class Design:
    """A way to sample a world in which a miss costs `fn` and a false alarm 1.

    The `models` are equally good, and their errors have the correlation `alike`. Cases come in
    `periods` of one size or in `groups` of lognormal sizes, and each of those shifts the log-odds
    of the class by a normal draw of sd `effect`. `sigma` is the spread of lognormal amounts, and
    `weights` that of lognormal weights. `sampled` is the positives' share of a stratified file.
    """

    name: str
    cases: int = 1_000
    prevalence: float = 0.3
    fn: float = 3.0
    models: int = 1
    alike: float = 0.0
    periods: int = 0
    groups: int = 0
    effect: float = 0.0
    sigma: float = 0.0
    weights: float = 0.0
    sampled: float | None = None
    capacity: float | None = None

    @cached_property
    def world(self) -> World:
        """The cases of all periods or groups together."""
        shifts = self.effect * stats.norm.ppf((np.arange(2_000) + 0.5) / 2_000)
        prevalence = special.expit(special.logit(self.prevalence) + shifts).mean()
        return World(self.name, self.cases, prevalence, self.fn, apart(_APART), sigma=self.sigma)

    def draw(self, random: np.random.Generator, rival: float | None = None) -> dict:
        """A labelled sample. `rival` adds a model that parts the classes that share as far."""
        units = self.groups or self.periods or 1
        sizes = random.lognormal(0, 1.2, units) if self.groups else np.ones(units)
        unit = np.repeat(np.arange(units), np.ceil(self.cases * sizes / sizes.sum()).astype(int))
        odds = special.logit(self.sampled or self.prevalence) + random.normal(0, self.effect, units)
        actual = random.random(len(unit)) < special.expit(odds)[unit]
        table = {"actual": actual.astype(int), "unit": unit}
        table["amount"] = random.lognormal(-(self.sigma**2) / 2, self.sigma, len(unit))
        table["weight"] = random.lognormal(0, self.weights, len(unit))
        shared = np.sqrt(self.alike) * random.normal(size=len(unit))
        for j, strength in enumerate([1.0] * self.models + ([] if rival is None else [rival])):
            own = np.sqrt(1 - self.alike) * random.normal(size=len(unit))
            table[f"m{j}"] = special.expit(_APART * strength * actual + shared + own)
        return table

    def evaluate(self, table: dict) -> cc.Evaluation:
        return cc.evaluate(
            table,
            actual="actual",
            score=[name for name in table if name.startswith("m")],
            costs=self.world.costs,
            group="unit" if self.groups else None,
            per="unit" if self.periods else None,
            weight="weight" if self.weights else None,
            prevalence={1: self.prevalence} if self.sampled else None,
            capacity={1: f"{self.capacity:.0%}"} if self.capacity else None,
        )

    def truth(self, result: cc.Evaluation) -> tuple[float, float]:
        """The true cost per case of the recommended policy, and its saving on the baseline."""
        policy, share = result.policy(), self.world.prevalence
        nobody, everybody = self.fn * share, 1 - share
        if self.capacity is None:
            cost = self.world.true_cost(policy)
            return cost, (everybody if result.baseline.action == "1" else nobody) - cost
        scores, savings = self._served
        cost = nobody - savings[np.searchsorted(-scores, -policy.threshold, side="right")]
        filled = self.capacity * (everybody - nobody) if result._baseline_fills else 0.0
        return cost, nobody + filled - cost

    @cached_property
    def _served(self) -> tuple[np.ndarray, np.ndarray]:
        """The falling scores that have a place in their period, and what the first few save."""
        size = self.cases // (self.periods or 1)
        periods, random = _POPULATION // size, np.random.default_rng(0)
        shifts = self.effect * stats.norm.ppf((np.arange(periods) + 0.5) / periods)
        odds = special.logit(self.prevalence) + shifts[:, None]
        actual = random.random((periods, size)) < special.expit(odds)
        hidden = np.sort(random.normal(_APART * actual), axis=1)[:, -round(self.capacity * size) :]
        chance = special.expit(odds + _APART * hidden - _APART**2 / 2).ravel()
        order = np.argsort(-hidden.ravel())
        savings = np.cumsum((self.fn * chance - (1 - chance))[order]) / (periods * size)
        return special.expit(hidden.ravel()[order]), np.append(0.0, savings)


_DAYS = Design("20 days, effect 0.4", 4_000, periods=20, effect=0.4, capacity=0.2)
_GROUPS = Design("15 groups, effect 0.5", 1_500, groups=15, effect=0.5)
_RARE = Design("rare, amounts 1.5", 2_000, 0.05, 12, sigma=1.5)
DESIGNS = (
    Design("best of 10", 500, models=10),
    Design("best of 30", 500, models=30),
    Design("best of 10, alike", 500, models=10, alike=0.8),
    _DAYS,
    replace(_DAYS, name="20 days, no effect", effect=0.0),
    replace(_DAYS, name="5 days, effect 0.4", cases=1_000, periods=5),
    replace(_DAYS, name="5 days, no effect", cases=1_000, periods=5, effect=0.0),
    _GROUPS,
    replace(_GROUPS, name="15 groups, no effect", effect=0.0),
    _RARE,
    replace(_RARE, name="rare, amounts 2", sigma=2.0),
    Design("common, amounts 1.5", sigma=1.5),
    Design("common, amounts 2", sigma=2.0),
    Design("weights", weights=0.8),
    Design("prevalence", prevalence=0.05, fn=15, sampled=0.4),
    Design("capacity", capacity=0.2),
)


def trials(design: Design, samples: int, seed: int) -> Iterator[tuple[cc.Evaluation, float, float]]:
    """Evaluations of fresh samples, each with its policy's true cost and saving."""
    random = np.random.default_rng([seed, zlib.crc32(design.name.encode())])
    for _ in range(samples):
        result = design.evaluate(design.draw(random))
        yield result, *design.truth(result)


def power(design: Design, samples: int, seed: int) -> float:
    """How often the world's model is named against one that parts the classes 70 % as far."""
    random, design = np.random.default_rng(seed), replace(design, models=1)
    verdicts = [design.evaluate(design.draw(random, 0.7)).verdict for _ in range(samples)]
    return float(np.mean([v.best == "m0" and not v.too_close for v in verdicts]))


def study(design: Design, samples: int, seed: int = 2_027) -> str:
    """A row of the table. Coverage is among the samples that have an interval."""
    warnings.simplefilter("ignore", UserWarning)
    rows = []
    for result, cost, saving in trials(design, samples, seed):
        found = result.expected
        if found.interval is not None:
            covered = found.interval[0] <= cost <= found.interval[1]
            saves = found.saving_interval[0] <= saving <= found.saving_interval[1]
            warned = any(notice.code == "few_cases_dominate" for notice in result.warnings)
            rows.append((cost, found.mean_cost - cost, covered, saves, warned))
    cost, error, covered, saves, warned = np.array(rows).T
    bias = f"{error.mean() / cost.mean():+.1%} ± {stats.sem(error) / cost.mean():.1%}"
    shares = (covered, saves, warned, saves[warned == 0])
    shown = " | ".join(f"{share.mean():.1%}" if len(share) else "" for share in shares)
    return f"| {design.name} | {len(rows)} | {bias} | {shown} |"


def main(samples: int = 600, part: str = "", spread: Callable = map) -> None:
    """Print the table. `spread` maps a function over the worlds."""
    print("| World | Samples | Bias | Cost covered | Saving covered | Warned | Saving, unwarned |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    chosen = [design for design in DESIGNS if part in design.name]
    for row in spread(study, chosen, [samples] * len(chosen)):
        print(row, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]), *sys.argv[2:])
