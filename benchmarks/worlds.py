"""Simulated worlds whose truth is known, so that any policy's cost on new cases is exact.

A world is a fine grid of scores with each class's probability at each one.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special, stats

import countcost as cc

_GRID = np.linspace(-7, 19, 260_001)
_AMOUNT_BANDS, _SCORE_BAND = 200, 500

Curve = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class World:
    """Negatives are standard normal on a hidden scale, and `odds` is the likelihood ratio there.

    `shown` turns that scale into the model's score. With `sigma`, a miss costs `fn` times a
    lognormal amount whose mean is 1.
    """

    name: str
    cases: int
    prevalence: float
    fn: float
    odds: Curve
    shown: Curve = special.expit
    tp: float = 0.0
    sigma: float = 0.0

    @cached_property
    def grid(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rising scores, and their probabilities for positives and for negatives."""
        negative = stats.norm.pdf(_GRID)
        positive = negative * self.odds(_GRID)
        return self.shown(_GRID), positive / positive.sum(), negative / negative.sum()

    @cached_property
    def _running(self) -> list[np.ndarray]:
        return [np.append(0.0, np.cumsum(chances)) for chances in self.grid[1:]]

    @property
    def costs(self) -> cc.Costs:
        fn = f"{self.fn} * amount" if self.sigma else self.fn
        return cc.Costs.binary(fn=fn, fp=1, tp=self.tp)

    def draw(self, random: np.random.Generator, strengths: tuple[float, ...] = (1,)) -> dict:
        """A labelled sample. A model of strength 1 is the world's own; at 0.8, a fifth of its
        scores are drawn without regard to the class."""
        actual = random.random(self.cases) < self.prevalence
        table = {"actual": actual.astype(int)}
        table["amount"] = random.lognormal(-(self.sigma**2) / 2, self.sigma, self.cases)
        for j, strength in enumerate(strengths):
            blind = random.random(self.cases) >= strength
            seems = np.where(blind, random.random(self.cases) < self.prevalence, actual)
            chance = random.random(self.cases)
            places = [running.searchsorted(chance * running[-1]) - 1 for running in self._running]
            table[f"m{j}"] = self.grid[0][np.where(seems, *places)]
        return table

    def cost_at(self, threshold: np.ndarray | float) -> np.ndarray:
        """The true cost per case of a threshold."""
        missed, passed = (r[self.grid[0].searchsorted(threshold)] for r in self._running)
        on_positives = self.fn * missed + self.tp * (1 - missed)
        return self.prevalence * on_positives + (1 - self.prevalence) * (1 - passed)

    @cached_property
    def optimum(self) -> float:
        """The true cost of the best threshold."""
        return float(self.cost_at(np.append(self.grid[0], np.inf)).min())

    @cached_property
    def _population(self) -> tuple[dict, np.ndarray, np.ndarray]:
        """Bands of score by bands of amount, with what flagging and passing cost in each."""
        scores, positive, negative = (x[:-1].reshape(-1, _SCORE_BAND) for x in self.grid)
        edges = stats.norm.ppf(np.linspace(0, 1, _AMOUNT_BANDS + 1))
        amounts = np.diff(stats.norm.cdf(edges - self.sigma)) * _AMOUNT_BANDS
        score, amount = (x.ravel() for x in np.meshgrid(scores[:, _SCORE_BAND // 2], amounts))
        positive = np.tile(positive.sum(axis=1), _AMOUNT_BANDS) * self.prevalence / _AMOUNT_BANDS
        negative = np.tile(negative.sum(axis=1), _AMOUNT_BANDS) * (1 - self.prevalence)
        keep = positive + negative > 1e-11
        flagged = positive * self.tp + negative / _AMOUNT_BANDS
        cases = {"m0": score[keep], "amount": amount[keep]}
        return cases, flagged[keep], (positive * self.fn * amount)[keep]

    def true_cost(self, policy: cc.Policy) -> float:
        """The true cost per case of a policy for the model m0."""
        if policy.threshold is not None:
            return float(self.cost_at(policy.threshold))
        cases, flagged, passed = self._population
        # The grid reaches far beyond any sample's scores, which `decide` would warn of.
        with warnings.catch_warnings(action="ignore"):
            actions = policy.decide(cases)["action"]
        return float(np.where(actions == "1", flagged, passed).sum())

    def regret(self, policy: cc.Policy) -> float:
        """The share of the attainable saving, against the best constant action, that is lost."""
        best, constant = self.optimum, float(self.cost_at(np.array([-np.inf, np.inf])).min())
        if self.sigma:
            best = float(np.minimum(*self._population[1:]).sum())
        return (self.true_cost(policy) - best) / (constant - best)


def apart(distance: float, spread: float = 1.0) -> Curve:
    """Normal positives, `distance` above the negatives."""
    return lambda z: np.exp(z**2 / 2 - ((z - distance) / spread) ** 2 / 2)


def _five_values(z: np.ndarray) -> np.ndarray:
    return np.digitize(z, [-0.5, 0.3, 1.0, 1.8]) + 1.0


WORLDS = (
    World("small, balanced", 200, 0.5, 1.5, apart(1.2)),
    World("credit", 1_000, 0.3, 5, apart(1.15)),
    World("weak", 2_000, 0.2, 4, apart(0.5)),
    World("strong", 1_000, 0.1, 5, apart(2.5)),
    World("rare", 5_000, 0.02, 30, apart(1.6)),
    World("very rare, large", 20_000, 0.01, 50, apart(2)),
    World("small, rare", 400, 0.06, 10, apart(1.5)),
    World("cheap misses", 800, 0.4, 0.3, apart(1.5)),
    World("skewed scores", 1_500, 0.1, 8, apart(1.4), lambda z: np.exp(2 * z)),
    World("unequal spread", 2_000, 0.15, 5, apart(1.5, 1.8), lambda z: z),
    World("five values", 600, 0.25, 3, apart(1.2), _five_values),
    World("step", 1_000, 0.2, 3, lambda z: np.where(z > 0.7, 8.0, 1.0)),
    World("separable", 500, 0.3, 4, apart(10), lambda z: z),
    World("useless", 500, 0.2, 3, apart(0)),
)
_BY_NAME = {world.name: world for world in WORLDS}

VARIANTS = (
    replace(_BY_NAME["credit"], name="credit, rewards", fn=2, tp=-3),
    replace(_BY_NAME["rare"], name="rare, rewards only", fn=0, tp=-40),
    replace(_BY_NAME["credit"], name="credit, amounts 0.6", sigma=0.6),
    replace(_BY_NAME["credit"], name="credit, amounts 1.2", sigma=1.2),
    replace(_BY_NAME["rare"], name="rare, amounts 1.2", sigma=1.2),
    replace(_BY_NAME["small, rare"], name="small, amounts 1.2", sigma=1.2),
)
