"""A table and a combination of options, drawn from a seed."""

from dataclasses import dataclass, field, fields, replace
from functools import cached_property

import numpy as np
import polars as pl

COSTS = {
    "constant": {"a": {"a": -1, "b": 4}, "b": {"a": 1.5, "b": 0.25}},
    "per_row": {"a": {"a": 0.5, "b": "amount"}, "b": {"a": "1 + 0.1 * amount", "b": 0}},
    "three_actions": {
        "a": {"pass": "amount", "check": 0.7, "block": 0},
        "b": {"pass": 0, "check": 0.7, "block": "2 + 0.13 * amount"},
    },
    "three_classes": {
        "a": {"a": 0, "b": 3, "c": 7},
        "b": {"a": 1, "b": -1, "c": 2},
        "c": {"a": 2, "b": 1, "c": 0},
    },
}
TEST = "week >= 3"


def among(*values):
    """A field that takes one of these values. One that is listed twice is twice as likely."""
    return field(default=values[0], metadata={"values": values})


@dataclass(frozen=True)
class Scenario:
    """Each field but the seed is one option, or one trait of the table."""

    seed: int = 0
    kind: str = among(*COSTS)
    rule: str = among("tuned", "tuned", "tuned", "bayes", "bayes", "threshold", "labels", "saved")
    count: bool = among(False, False, False, True)
    weight: bool = among(False, False, False, True)
    prevalence: bool = among(False, False, False, True)
    group: bool = among(False, False, False, True)
    caps: int = among(0, 0, 1, 2)
    cap_in_cases: bool = among(False, True)
    per: bool = among(False, True, True)
    forces: int = among(0, 0, 1, 2)
    requires: int = among(0, 0, 0, 1, 2)
    split: str = among("", "", "", "test", "time")
    profit: bool = among(False, False, True)
    join: str = among("", "", "id", "position")
    missing: str = among("", "", "", "", "bounds", "propensity", "both")
    against: str = among("", "", "column", "policy", "queue")
    gate: bool = among(False, False, True)
    by: bool = among(False, True)
    adjust_for: str = among("", "", "shop", "age")
    rival: bool = among(False, False, False, True)
    streamed: bool = among(False, False, True)
    amounts_tell: bool = among(False, True)

    @classmethod
    def choices(cls):
        return {one.name: one.metadata["values"] for one in fields(cls) if one.metadata}

    @classmethod
    def drawn(cls, seed):
        """Most draws are made to fit together, as most would otherwise be refused."""
        random = np.random.default_rng([seed, 0])
        one = cls(seed, **{name: v[random.integers(len(v))] for name, v in cls.choices().items()})
        if not one.kind.startswith("three"):
            one = replace(one, caps=min(one.caps, 1))
        elif one.rule == "threshold":
            one = replace(one, rule="tuned")
        if random.random() < 0.2:
            return replace(one, cap_in_cases=one.cap_in_cases and one.caps > 0)
        caps = 0 if one.rule == "labels" else one.caps
        one = replace(one, split="") if one.missing else one
        return replace(
            one,
            prevalence=one.prevalence and not one.missing,
            caps=caps,
            cap_in_cases=one.cap_in_cases and caps > 0 and not (one.weight or one.prevalence),
            per=(one.per or bool(one.split)) and (caps > 0 or one.has_total),
            adjust_for=one.adjust_for if one.rule in ("tuned", "saved") else "",
        )

    @property
    def costs(self):
        return COSTS[self.kind]

    @property
    def classes(self):
        return list(self.costs)

    @property
    def actions(self):
        return list(self.costs["a"])

    @property
    def capacity(self):
        random, days = np.random.default_rng([self.seed, 1]), 8 if self.per else 1
        names = random.permutation(self.actions).tolist()[: self.caps]
        shares = random.choice([0.15, 0.25, 0.4], self.caps).tolist()
        limits = [int(160 * share / days) for share in shares] if self.cap_in_cases else shares
        return dict(zip(names, limits, strict=True))

    @property
    def force(self):
        """The two conditions overlap."""
        names = np.random.default_rng([self.seed, 2]).choice(self.actions, 2)
        return [f"{names[0]} if age < 24", f'{names[1]} if age < 32 and shop == "north"'][
            : self.forces
        ]

    @property
    def require(self):
        random = np.random.default_rng([self.seed, 3])
        one, other = random.permutation(self.actions)[:2]
        catch = "block" if "block" in self.actions else "a"
        minutes = int(random.choice([150, 400])) // (8 if self.per else 1)
        forms = [
            f"share({one}) >= {random.choice([15, 45])}%",
            f"share({other}) <= {random.choice([30, 60])}%",
            f"total(minutes, among={one}) <= {minutes}",
            f"share({catch}, of=a) >= {random.choice([30, 70])}%",
            f"rate(a, among={catch}) >= {random.choice([25, 55])}%",
        ]
        if len(self.actions) == 2:
            forms += ["recall >= 75%", "precision >= 50%"]
        # Bounds leave open whatever needs the classes.
        forms = forms[:3] if self.missing in ("bounds", "both") else forms
        return random.permutation(forms).tolist()[: self.requires]

    @property
    def has_total(self):
        return any(text.startswith("total") for text in self.require)

    def options(self):
        """The keywords that make a policy. A saved one is made by these."""
        sign = "-({})" if self.profit else "{}"
        found = {
            "predicted" if self.rule == "labels" else "proba": self.models,
            "costs": {
                k: {a: sign.format(x) for a, x in row.items()} for k, row in self.costs.items()
            },
            "profit": self.profit,
            "positive": "a",
            "rule": "bayes" if self.rule == "bayes" else None,
            "threshold": 0.4 if self.rule == "threshold" else None,
            "adjust_for": self.adjust_for,
            "capacity": self.capacity,
            "per": self.per and "day",
            "force": self.force,
            "require": self.require,
        }
        return {key: value for key, value in (found | self.counting()).items() if value}

    def counting(self):
        """The keywords that say what a row stands for."""
        found = {
            "count": self.count and "n",
            "weight": self.weight and "w",
            "group": self.group and "customer",
            "prevalence": self.prevalence and {"a": 0.2},
            "keep_unlabelled": self.missing == "bounds",
            "propensity": self.missing in ("propensity", "both") and "chance",
        }
        return {"actual": "actual"} | {key: value for key, value in found.items() if value}

    @property
    def models(self):
        names = ["said", "guessed"] if self.rule == "labels" else ["p_{}", "q_{}"]
        return names[: 1 + self.rival]

    @cached_property
    def table(self):
        random, classes = np.random.default_rng([self.seed, 4]), self.classes
        rows = int(random.integers(120, 220))
        chances, others = (self._chances(random, rows) for _ in range(2))
        blend = ((chances + others) / 2).round(12)
        amount = random.integers(1, 12, rows) + 0.37
        shop, age = random.choice(["north", "south"], rows), random.integers(18, 70, rows)
        odds = 0.8 * chances + 0.2 / len(classes)
        odds[:, 0] *= np.where(shop == "north", 3, 0.4) * np.exp((44 - age) / 15)
        odds[:, 0] *= (4 / amount) ** (2 * self.amounts_tell)
        actual = np.array([random.choice(classes, p=p / p.sum()) for p in odds], dtype=object)
        chance = random.choice([1, 1, 0.7, 0.4, *[0] * (self.missing == "both")], rows)
        if self.missing:
            actual[random.random(rows) >= chance] = None
        # The first week is sometimes a stub, and the rows are in no order of time.
        start = random.choice([0.03, 1])
        share = np.array([start, start, *[1] * 6])
        day = random.choice(8, rows, p=share / share.sum())
        said = np.where(chances[:, 0] > 0.5, "block" if "block" in self.actions else "a", "")
        return pl.DataFrame(
            {f"p_{label}": chances[:, k] for k, label in enumerate(classes)}
            | {f"q_{label}": blend[:, k] for k, label in enumerate(classes)}
            | {
                "id": [f"case {i}" for i in range(rows)],
                "actual": actual.tolist(),
                "said": np.where(said == "", random.choice(self.actions, rows), said),
                "guessed": random.choice(self.actions, rows),
                "today": random.choice(self.actions, rows),
                "amount": amount,
                "minutes": random.integers(1, 9, rows),
                "age": age,
                "shop": shop,
                "n": random.integers(0, 4, rows),
                "w": random.uniform(0.2, 3, rows),
                "chance": chance,
                "customer": random.integers(0, rows // 2, rows),
                "day": day,
                "week": day // 2,
            }
        )

    def _chances(self, random, rows):
        """Twentieths make ties between actions. But unlike cases can then gain alike from a place,
        and with three actions either may get it; so there the ties are between repeats alone."""
        flat = np.ones(len(self.classes))
        if self.kind.startswith("three") and (self.caps or self.against == "queue"):
            return random.dirichlet(flat, 60)[random.integers(0, 60, rows)]
        return random.multinomial(20, random.dirichlet(flat, rows)) / 20

    def data(self):
        """The table, or two that must be joined to make it."""
        table = self.table.lazy() if self.streamed else self.table
        if not self.join:
            return table
        scores = table.select("id", "^[pq]_.$", "said", "amount")
        scores = scores.reverse() if self.join == "id" else scores
        return [table.drop("^[pq]_.$", "said", "amount"), scores]
