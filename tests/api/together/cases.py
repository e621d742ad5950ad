"""The manual's definitions of a cost, a bound and a requirement, case by case.

Like `limits` and `policies`, it uses nothing of countcost. An assignment is an array with each
case's probability of each action.
"""

import math
import re
from typing import NamedTuple

import numpy as np

NAMED = {"recall": "share(a, of=a)", "precision": "rate(a, among=a)"}


def formula(text, rows):
    return np.array([eval(str(text), {}, row) for row in rows], dtype=float)


def cost_array(costs, rows):
    """By case, class and action."""
    return np.array([[formula(x, rows) for x in row.values()] for row in costs.values()]).transpose(
        2, 0, 1
    )


class Cases:
    """`size` is what a case counts for in a share or a capacity, and `weight` in a cost."""

    def __init__(self, table, scenario):
        self.scenario, self.classes, self.actions = scenario, scenario.classes, scenario.actions
        self.rows = [r for r in table.to_dicts() for _ in range(r["n"] if scenario.count else 1)]
        self.actual = np.array([[r["actual"] == k for k in self.classes] for r in self.rows], float)
        self.seen = self.actual.any(axis=1)
        self.given = self["w"] if scenario.weight else np.ones(len(self))
        self.observed, self.unknown = self.given * self.seen, ~self.seen
        if scenario.missing in ("propensity", "both"):
            sampled = (self["chance"] > 0) & (self["chance"] < 1)
            inverse = self.observed[sampled] / self["chance"][sampled]
            self.observed[sampled] = inverse * self.given[sampled].sum() / inverse.sum()
            self.unknown &= ~sampled
        shares = self.observed @ self.actual / self.observed.sum()
        self.shares = shares
        if scenario.prevalence:
            self.shares = np.append(0.2, 0.8 * shares[1:] / shares[1:].sum())
        self.factors = self.shares / shares
        factor = self.actual @ self.factors if scenario.prevalence else 1
        self.size, self.weight = self.given * factor, self.observed * factor
        self.is_weighted = scenario.weight or scenario.prevalence
        self.costs = cost_array(scenario.costs, self.rows)
        self.own = np.einsum("nk,nka->na", self.actual, self.costs)

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, column):
        return np.array([row[column] for row in self.rows])

    def assignment(self, actions):
        return np.eye(len(self.actions))[np.broadcast_to(actions, len(self))]

    def named(self, column):
        """The assignment that a column of actions spells out."""
        return self.assignment([self.actions.index(name) for name in self[column]])

    def cost(self, given, among=True):
        """Of the cases that are seen or estimated."""
        return float((self.weight * among) @ (self.own * given).sum(axis=1))

    def bounds(self, given, among=True):
        """The least and the most cost. `given` may be the difference of two assignments."""
        by_class = np.einsum("nka,na->nk", self.costs, given)
        weight, known = self.given * self.unknown * among, self.cost(given, among)
        return known + weight @ by_class.min(axis=1), known + weight @ by_class.max(axis=1)

    def confusion(self, given):
        return (self.actual.T * self.observed) @ given

    def action_shares(self, given, among=True):
        size = self.size * among
        return dict(zip(self.actions, size @ given / size.sum(), strict=True))

    def requirement(self, text, size=None):
        left, sign, bound = text.rsplit(" ", 2)
        form, first, second = re.fullmatch(
            r"(\w+)\((\w+)(?:, \w+=(\w+))?\)", NAMED.get(left, left)
        ).groups()
        action = self.assignment(self.actions.index(first if form == "share" else second))
        every, size = np.ones_like(action), (self.size if size is None else size)[:, None]
        if form == "total":
            days = len(set(self["day"])) if self.scenario.per else 1
            top, bottom = size * self[first][:, None] * action, every * days / len(self)
        elif second is None:
            top, bottom = size * action, size * every
        else:
            label = self.classes.index(second if form == "share" else first)
            of_class = (self.weight * self.actual[:, label])[:, None]
            top = of_class * action
            bottom = of_class * every if form == "share" else self.weight[:, None] * action
        limit = float(bound.rstrip("%")) / (100 if "%" in bound else 1)
        return Requirement(top, bottom, limit, sign == ">=")


class Requirement(NamedTuple):
    """A ratio of two sums over the cases and their actions, and its bound."""

    top: np.ndarray
    bottom: np.ndarray
    bound: float
    at_least: bool

    def value(self, given):
        bottom = (self.bottom * given).sum()
        return (self.top * given).sum() / bottom if bottom else math.nan

    @property
    def usage(self):
        """Its sum over an assignment must not be above 0."""
        return (self.top - self.bound * self.bottom) * (-1 if self.at_least else 1)

    def holds(self, given):
        return (self.usage * given).sum() <= 1e-9
