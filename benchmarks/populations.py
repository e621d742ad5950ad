"""Worlds whose every case has known class probabilities, so that any policy's regret is known.

Regret is the share of the attainable saving that a policy loses: 0 for the best policy there is,
and 1 for the best constant action.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import expit, softmax

import countcost as cc

_NEW_CASES = 20_000

# From a generator and a size: the columns, and each case's probability of each class.
Cases = Callable[[np.random.Generator, int], tuple[dict, np.ndarray]]


@dataclass(frozen=True)
class Population:
    """The classes are 0, 1 and so on, and `costs` has a row for each.

    With `kept`, a sample holds only that share of class 0, and says so by weights or, if
    `by_prevalence`, by the true prevalence. With `spread`, rows have unrelated lognormal weights.
    """

    name: str
    size: int
    cases: Cases
    costs: list[list[float | str]]
    options: dict = field(default_factory=dict)
    kept: float = 1.0
    by_prevalence: bool = False
    spread: float = 0.0

    @cached_property
    def _new(self) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
        """New cases, their probabilities, and what each action is truly expected to cost."""
        columns, truth = self.cases(np.random.default_rng(0), _NEW_CASES)
        ones = np.ones(_NEW_CASES)
        costs = [[eval(str(cost), dict(columns)) * ones for cost in row] for row in self.costs]
        return pl.DataFrame(columns), truth, np.einsum("nk,kan->na", truth, np.array(costs))

    def draw(self, random: np.random.Generator) -> pl.DataFrame:
        columns, truth = self.cases(random, int(self.size / self.kept))
        actual = (random.random((len(truth), 1)) > truth.cumsum(axis=1)[:, :-1]).sum(axis=1)
        weight = np.where(actual == 0, 1 / self.kept, 1) * random.lognormal(
            0, self.spread, len(truth)
        )
        table = pl.DataFrame(columns | {"actual": actual, "weight": weight})
        return table.filter((actual > 0) | (random.random(len(truth)) < self.kept)).head(self.size)

    def evaluate(self, table: pl.DataFrame, **options: object) -> cc.Evaluation:
        given = {"score": "score"} if len(self.costs) == 2 else {"proba": "p_{}"}
        if self.by_prevalence:
            given["prevalence"] = {"1": self._new[1][:, 1].mean()}
        elif self.kept < 1 or self.spread:
            given["weight"] = "weight"
        costs = {str(k): {str(a): c for a, c in enumerate(row)} for k, row in enumerate(self.costs)}
        return cc.evaluate(table, actual="actual", costs=costs, **given | self.options | options)

    def true_cost(self, policy: cc.Policy) -> float:
        cases, _, expected = self._new
        with warnings.catch_warnings(action="ignore"):
            actions = policy.decide(cases)["action"].cast(pl.String).cast(int).to_numpy()
        return float(expected[np.arange(_NEW_CASES), actions].mean())

    def regret(self, policy: cc.Policy) -> float:
        expected = self._new[2]
        best = expected.min(axis=1).mean()
        return float((self.true_cost(policy) - best) / (expected.mean(axis=0).min() - best))

    def mean_regret(self, samples: int, seed: int, **options: object) -> float:
        random = np.random.default_rng(seed)
        results = (self.evaluate(self.draw(random), **options) for _ in range(samples))
        return float(np.mean([self.regret(result.policy()) for result in results]))


def scored(
    mean: float,
    sd: float,
    shown: Callable[[np.ndarray], np.ndarray] = expit,
    *,
    by_amount: float = 0.0,
    linked: float = 0.0,
    by_country: float = 0.0,
    by_age: float = 0.0,
) -> Cases:
    """Two classes. The model sees normal log-odds and shows them as `shown` does.

    It misses `by_amount` for each unit of log(amount), which has the correlation `linked` with what
    it sees; `by_age` for each 20 years; and country effects whose spread is about `by_country`.
    """
    effects = by_country * np.array([0.9, -1.2, 0.1, 1.4, -0.6, -1.3, 0.5, 1.0, -0.2, -0.9])
    sizes = 1 / np.arange(1, len(effects) + 1)

    def cases(random: np.random.Generator, size: int) -> tuple[dict, np.ndarray]:
        seen, other = random.normal(size=(2, size))
        log_amount = linked * seen + np.sqrt(1 - linked**2) * other
        country = random.choice(len(effects), size, p=sizes / sizes.sum())
        age = random.integers(18, 80, size)
        missed = by_amount * log_amount + effects[country] + by_age * (age - 49) / 20
        truth = expit(mean + sd * seen + missed)
        columns = {"score": shown(mean + sd * seen), "amount": np.exp(log_amount), "age": age}
        columns["country"] = np.array(list("ABCDEFGHIJ"))[country]
        return columns, np.column_stack([1 - truth, truth])

    return cases


def classified(shares: list[float], apart: float, tilt: float = 0.0, power: float = 1.0) -> Cases:
    """Several classes. With a `tilt` of 1 the model was trained with balanced class weights, and
    with a `power` above 1 it is overconfident."""
    prior = np.log(np.array(shares) / sum(shares))

    def cases(random: np.random.Generator, size: int) -> tuple[dict, np.ndarray]:
        hidden = np.eye(len(prior))[random.choice(len(prior), size, p=np.exp(prior))]
        log_odds = apart * random.normal(apart * hidden) + prior
        shown = softmax(power * (log_odds - tilt * prior), axis=1)
        return {f"p_{k}": column for k, column in enumerate(shown.T)}, softmax(log_odds, axis=1)

    return cases


def u_shaped(random: np.random.Generator, size: int) -> tuple[dict, np.ndarray]:
    """Risk is least a little below the middle score."""
    seen = random.normal(size=size)
    truth = expit(-2.5 + 0.6 * (seen + 0.4) ** 2)
    return {"score": expit(seen)}, np.column_stack([1 - truth, truth])


def binary(fn: float | str) -> list[list[float | str]]:
    return [[0, 1], [fn, 0]]


def graded(classes: int) -> list[list[float | str]]:
    """Each step too low costs 2, and each step too high 1."""
    return [[max(2 * (k - a), a - k) for a in range(classes)] for k in range(classes)]


def errors(classes: int) -> list[list[float | str]]:
    return (1 - np.eye(classes)).tolist()


def _off(shift: float = 0.0, slope: float = 1.0) -> Callable[[np.ndarray], np.ndarray]:
    return lambda log_odds: expit(slope * log_odds + shift)


_CREDIT, _SIX = (-1.1, 1.3), [40, 25, 15, 10, 6, 4]
_SOUND = Population("sound, credit", 300, scored(*_CREDIT), binary(3))
_SAFER = Population(
    "large amounts safer", 2_000, scored(-1.8, 1.2, by_amount=-1), binary("4 * amount")
)
_TILTED = Population("six classes, tilted", 1_000, classified(_SIX, 1.5, tilt=1), errors(6))
_COUNTRIES = Population(
    "countries differ",
    3_000,
    scored(-1.6, 1.2, by_country=0.7),
    binary(4),
    {"adjust_for": "country"},
)

POPULATIONS = (
    _SOUND,
    Population("sound, weak", 300, scored(-1.4, 0.6), binary(4)),
    Population("sound, rare", 300, scored(-3.2, 1.6), binary(10)),
    Population("sound, strong", 300, scored(0, 2.5), binary(2)),
    replace(_SOUND, name="sound, amounts", costs=binary("3 * amount")),
    replace(_SOUND, name="sound, uneven weights", spread=0.7),
    replace(_SOUND, name="sound, sampled with weights", kept=0.4),
    replace(_SOUND, name="sound, sampled with a prevalence", kept=0.4, by_prevalence=True),
    *(
        replace(_SOUND, name=f"shifted by {shift}", cases=scored(*_CREDIT, _off(shift)))
        for shift in (0.25, -0.4, 0.6, 1.2)
    ),
    replace(_SOUND, name="overconfident", cases=scored(*_CREDIT, _off(slope=1.6))),
    replace(_SOUND, name="underconfident", cases=scored(*_CREDIT, _off(slope=0.6))),
    Population("weak, shifted by 0.3", 300, scored(-1.4, 0.6, _off(0.3)), binary(4)),
    Population("weak, overconfident", 300, scored(-1.4, 0.5, _off(1.4, 2)), binary(4)),
    Population("weak, underconfident", 300, scored(-1.4, 0.6, _off(slope=0.7)), binary(4)),
    replace(
        _SOUND,
        name="shifted, amounts",
        cases=scored(*_CREDIT, _off(-0.4)),
        costs=binary("3 * amount"),
    ),
    Population("rare, shifted by -0.6", 300, scored(-3.2, 1.6, _off(-0.6)), binary(10)),
    Population(
        "wavy", 3_000, scored(*_CREDIT, lambda x: expit(x + 0.4 * np.sin(2.4 * x))), binary(2)
    ),
    _SAFER,
    replace(_SAFER, name="safer, 500 cases", size=500),
    replace(
        _SAFER, name="safer, linked to the score", cases=scored(-1.8, 1.5, by_amount=-1, linked=0.6)
    ),
    replace(_SAFER, name="safer, sampled with weights", kept=0.3),
    replace(_SAFER, name="safer, sampled with a prevalence", kept=0.3, by_prevalence=True),
    replace(_SAFER, name="large amounts riskier", cases=scored(-1.8, 1.2, by_amount=0.5)),
    replace(_SAFER, name="amounts say nothing", cases=scored(-1.8, 1.2, lambda x: x, linked=0.6)),
    _TILTED,
    replace(_TILTED, name="tilted, graded costs", costs=graded(6)),
    replace(_TILTED, name="tilted, sampled with weights", kept=0.4),
    replace(_TILTED, name="six classes, sound", cases=classified(_SIX, 1.5)),
    Population("three classes, overconfident", 400, classified([6, 3, 1], 1.2, power=2), graded(3)),
    _COUNTRIES,
    replace(_COUNTRIES, name="countries alike", cases=scored(-1.6, 1.2)),
    replace(
        _COUNTRIES,
        name="age matters",
        cases=scored(-1.6, 1.2, by_age=-0.7),
        options={"adjust_for": "age"},
    ),
    Population("U-shaped", 1_000, u_shaped, binary(4)),
    replace(_TILTED, name="six classes, steep weights", cases=classified(_SIX, 1.2, tilt=-2.5)),
    replace(
        _TILTED,
        name="six classes, steep and rare",
        cases=classified([70, 12, 8, 5, 3, 2], 1.3, tilt=2),
    ),
)
BY_NAME = {population.name: population for population in POPULATIONS}
