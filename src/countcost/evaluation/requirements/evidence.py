"""What labelled cases show of a requirement: its value, and how far off that may be."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from countcost.core.types import Bools, Column, Floats, Ints
from countcost.evaluation.intervals import Estimate
from countcost.policy.requirement import Requirement

# With fewer periods than this, their differences cannot be told from their cases' own.
_LEAST_PERIODS = 2


class Evidence(NamedTuple):
    """A value, and a limit on each side that leaves the same small probability beyond it."""

    value: float
    low: float
    high: float

    def meets(self, requirement: Requirement) -> bool:
        """Whether the bound holds as far as the limit. An undefined value meets nothing."""
        return requirement.is_met_by(self.low if requirement.at_least else self.high)

    def may_meet(self, requirement: Requirement) -> bool:
        """Whether the bound holds at the kinder limit, so that luck could explain any miss."""
        return requirement.is_met_by(self.high if requirement.at_least else self.low)


@dataclass(frozen=True, eq=False)
class Sample:
    """Labelled rows. Each is `count` cases of `weight`, which is their weight in deployment.

    `amounts` holds each formula's values. With `fixed_mix`, the class shares are known. `share` is
    how much of the file they are, so that a fold can be held to the whole file's margin. To foresee
    a larger file, each case counts as `worth` cases, and a rate of under `fewest` shows nothing.

    If some rows have no class they count for nothing here, and in full in `with_unlabelled`. Then
    `if_seen` is what each row would weigh, were it labelled.
    """

    actual: Ints
    count: Floats
    weight: Floats
    amounts: Mapping[str, Column]
    fixed_mix: bool = False
    group: Ints | None = None
    period: Ints | None = None
    share: float = 1.0
    worth: float = 1.0
    fewest: float = 0.0
    with_unlabelled: "Sample | None" = None
    if_seen: Floats | None = None

    @property
    def every_case(self) -> "Sample":
        """The sample for whatever needs no classes."""
        return self.with_unlabelled or self

    def part(self, kept: Bools) -> "Sample":
        """Some of the rows, standing for them all."""
        count = self.count * kept
        share, whole = float(count.sum() / self.count.sum()), self.with_unlabelled
        return replace(self, count=count, share=share, with_unlabelled=whole and whole.part(kept))

    @cached_property
    def total_weight(self) -> Floats:
        return self.count * self.weight

    @cached_property
    def _classes(self) -> Ints:
        return self.actual.astype(np.intp)

    @cached_property
    def periods(self) -> int:
        return 1 if self.period is None else int(self.period.max()) + 1

    @cached_property
    def _extremes(self) -> tuple[Floats, Floats]:
        """The least and the greatest weight of a case in each class."""
        size, present = int(self.actual.max()) + 1, self.total_weight > 0
        least, greatest = np.full(size, np.inf), np.zeros(size)
        np.minimum.at(least, self.actual[present], self.weight[present])
        np.maximum.at(greatest, self.actual[present], self.weight[present])
        return least, greatest

    @cached_property
    def _units(self) -> Floats:
        """What a case of each class weighs, in the sense of Kish."""
        weights = np.bincount(self.actual, self.total_weight)
        squares = np.bincount(self.actual, self.total_weight * self.weight)
        return np.divide(squares, weights, out=np.zeros(len(weights)), where=weights > 0)

    def evidence(self, requirement: Requirement, actions: Column, tail: float) -> Evidence:
        """Exact binomial limits where the cases are alike, and else those of a mean cost.

        Where cases come in periods, the limits also allow for the periods differing.
        """
        if self.with_unlabelled is not None and not requirement.needs_classes:
            whole = replace(self.with_unlabelled, worth=self.worth, fewest=self.fewest)
            return whole.evidence(requirement, actions, tail)
        counted, among = np.array(requirement.counted), np.array(requirement.among)
        cell = self._classes * counted.shape[1] + actions
        top, bottom = (table.astype(float).take(cell) for table in (counted, among))
        if requirement.amount is not None:
            top = top * self.amounts[requirement.amount]
            size = self.periods * self.share
        elif not (size := float(self.total_weight @ bottom)):
            return Evidence(math.nan, math.nan, math.nan)
        value = float(self.total_weight @ top) / size
        if self.fewest and self.count @ bottom < self.fewest:
            return Evidence(value, -math.inf, math.inf)

        classes = np.asarray(among.any(axis=1))[: len(self._units)]
        least, greatest = (side[classes] for side in self._extremes)
        limits, heaviest = [], None
        if self.if_seen is not None:
            # The few cases that were seen may happen to hold none that counts against the bound.
            given = (self.if_seen[actions == a] for a in range(counted.shape[1]))
            heaviest = np.array([weights.max(initial=0.0) for weights in given])
        elif requirement.amount is None and least.min() == greatest.max():
            limits.append(self._binomial(top, bottom, tail))
        elif requirement.amount is None and (odds := self._odds(counted, among)):
            found = self._binomial(top, bottom, tail)
            low, high = (odds * p / (odds * p + 1 - p) for p in found)
            limits.append((low, high))
        clusters = [self.group] if self.group is not None or not limits else []
        clusters += [self.period] if self.periods >= _LEAST_PERIODS else []
        for cluster in clusters:
            estimate = self._estimate(requirement, top, bottom, value, size, cluster, heaviest)
            limits.append(estimate.interval(tail))
        low, high = min(low for low, _ in limits), max(high for _, high in limits)
        if requirement.amount is None:
            low, high = max(low, 0.0), min(high, 1.0)
        return Evidence(value, low, high)

    def _binomial(self, top: Column, bottom: Column, tail: float) -> tuple[float, float]:
        """A case that weighs nothing is no trial."""
        worth = self.worth / self.share
        return _binomial(self._trials @ top * worth, self._trials @ bottom * worth, tail)

    @cached_property
    def _trials(self) -> Floats:
        return self.count * (self.weight > 0)

    @cached_property
    def _case_weight(self) -> Floats:
        return np.where(self.count > 0, self.weight, 0.0)

    def _odds(self, counted: Bools, among: Bools) -> float | None:
        """For one class's rate among one action, where only the class sets a case's weight: how
        many times the weights multiply its odds."""
        least, greatest = self._extremes
        is_rate = counted.sum() == 1 and among.any(axis=0).sum() == 1
        if not is_rate or len(least) != 2 or (least != greatest).any():
            return None
        own = int(counted.any(axis=1).argmax())
        return float(least[own] / least[1 - own])

    def _estimate(
        self,
        requirement: Requirement,
        top: Column,
        bottom: Column,
        value: float,
        size: float,
        cluster: Ints | None,
        heaviest: Floats | None,
    ) -> Estimate:
        """A case's influence on a ratio is `weight * (top - value * bottom) / size`."""
        is_total = requirement.amount is not None
        if is_total:
            # A period's number of cases varies too, where a whole file's is taken as given.
            mean = value * size / self.total_weight.sum()
            residual = top - (mean if self.period is None else 0.0)
            amounts = np.asarray(self.amounts[requirement.amount or ""])
            possible = np.outer(self._units, [0.0, amounts.mean()])
        else:
            residual = top - value * bottom
            cells = np.array(requirement.counted) - value * np.array(requirement.among)
            weights = self._units[:, None] if heaviest is None else heaviest
            possible = cells[: len(self._units)] * weights
        if self.fixed_mix and not (is_total and self.period is not None):
            totals = np.bincount(self.actual, self.total_weight)
            means = np.bincount(self.actual, self.total_weight * residual) / np.maximum(
                totals, 1e-300
            )
            residual = residual - means[self.actual]
        each = self._case_weight * residual / size
        up, down = max(each.max(), possible.max() / size), min(each.min(), possible.min() / size)
        count, units = self.count, None
        if cluster is not None and cluster is self.group:
            # The unit that the file may happen not to hold is a whole group.
            sizes = np.bincount(cluster, self.count * bottom)
            typical = float(sizes @ sizes / sizes.sum())
            up, down = up * typical, down * typical
        if cluster is not None:
            each, count = np.bincount(cluster, self.count * each), np.ones(int(cluster.max()) + 1)
            each, units = each - each.mean(), len(each)
        squares = count * each * each
        variance, third = float(squares.sum()), float(squares @ each)
        variance *= units / max(units - 1, 1) if units else 1
        worth = self.worth / self.share
        up, down = float(max(up, 0) / worth), float(min(down, 0) / worth)
        return Estimate(value, variance / worth, third / worth**2, up, down, units)


def _binomial(hits: float, cases: float, tail: float) -> tuple[float, float]:
    """Clopper and Pearson's limits, which are also those of an order statistic."""
    from scipy.special import betaincinv

    low = betaincinv(hits, cases - hits + 1, tail) if hits > 0 else 0.0
    high = betaincinv(hits + 1, cases - hits, 1 - tail) if hits < cases else 1.0
    return float(low), float(high)


def cases_needed(requirement: Requirement, tail: float) -> int | None:
    """The fewest cases that can show a share to meet its bound, with not one against it."""
    kept = requirement.bound if requirement.at_least else 1 - requirement.bound
    if requirement.amount is not None or not 0 < kept < 1:
        return None
    return math.ceil(math.log(tail) / math.log(kept) - 1e-9)
