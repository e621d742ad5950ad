"""A mean in each segment: the cost per case, or the share of some cases that got an action.

Each is an `Estimate`, as for the whole file (see `evaluation.influence`), with its influences
summed from the cells' moments.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from countcost.core.sums import divided, total_by
from countcost.core.types import Bools, Floats
from countcost.evaluation.clusters import Clusters
from countcost.evaluation.diagnostics import MIN_CASES, MIN_GROUPS
from countcost.evaluation.intervals import Estimate
from countcost.evaluation.segments.cells import POWERS, Cells
from countcost.evaluation.segments.noise import Figure, Pieces, Spread

# A segment's cases weigh less than the others' by design, and not by luck, beyond this many
# standard errors.
_SURELY_LIGHTER = 4


def mean_cost(cells: Cells) -> Figure:
    """The cost per case."""
    ends = (cells.low, cells.high, cells.cheapest, cells.dearest)
    return _Mean(cells, cells.cases, cells.moments, *ends).figure("mean_cost", cells.centre)


def rate(cells: Cells, name: str, counted: Bools, among: Bools) -> Figure:
    """The share of the cases `among` that are `counted`. Both are masks by class and action."""
    inside = among[cells.actual, cells.action]
    hit = counted[cells.actual, cells.action].astype(np.float64)
    moments = {(j, k): cells.moments[j, 0] * inside * hit**k for j, k in POWERS}
    least = np.where((among & ~counted).any(axis=1), 0.0, np.nan)
    most = np.where((among & counted).any(axis=1), 1.0, np.nan)
    mean = _Mean(cells, cells.cases * inside, moments, hit, hit, least, most)
    return mean.figure(name, ends=(0.0, 1.0))


@dataclass(frozen=True)
class _Mean:
    """A value's moments and extremes by cell, and its extremes on a further case of each class."""

    cells: Cells
    cases: Floats
    moments: Mapping[tuple[int, int], Floats]
    low: Floats
    high: Floats
    least: Floats
    most: Floats

    def figure(
        self, name: str, centre: float = 0.0, ends: tuple[float, float] = (-math.inf, math.inf)
    ) -> Figure:
        estimates = cache(self._estimates)

        def limits(tail: float) -> Floats:
            found = np.full((2, self.cells.segments), np.nan)
            for j, estimate in estimates().items():
                found[:, j] = estimate.interval(tail)
            return np.asarray(np.clip(found + centre, *ends))

        about = (self.sizes, self.enough, limits, self.spread, self._shares())
        return Figure(name, self.means + centre, *about)

    @cached_property
    def sizes(self) -> Floats:
        return self.cells.by_segment(self.moments[1, 0])

    @cached_property
    def means(self) -> Floats:
        return divided(self.cells.by_segment(self.moments[1, 1]), self.sizes)

    @cached_property
    def common(self) -> float:
        return float(self.moments[1, 1].sum() / (self.sizes.sum() or 1))

    @cached_property
    def independent(self) -> tuple[Floats, Floats]:
        """The number of independent cases or groups, and the sum of their squared weights."""
        cells, pieces = self.cells, self.cells.pieces
        if pieces is None:
            return cells.by_segment(self.cases), cells.by_segment(self.moments[2, 0])
        weights = pieces.total(self.moments[1, 0])
        count, squares = (
            total_by(pieces.segment, x, cells.segments) for x in (np.sign(weights), weights**2)
        )
        return count, squares

    @cached_property
    def enough(self) -> Bools:
        count, squares = self.independent
        fewest = MIN_CASES if self.cells.pieces is None else MIN_GROUPS
        return (count >= fewest) & (divided(self.sizes**2, squares) > MIN_CASES - 1e-6)

    @cached_property
    def spread(self) -> Spread:
        cells = self.cells
        if cells.pieces is None:
            return Spread.of_cases(np.maximum(cells.by_segment(self._about(self.common, 2)), 0))
        deviations = cells.pieces.total(self._about(self.common, 1))
        return Spread.of_groups(cells.pieces, deviations, cells.segments)

    def _about(self, mean: Floats | float, power: int) -> Floats:
        """Each cell's sum of `(weight * (value - mean)) ** power`."""
        terms = (
            math.comb(power, k) * self.moments[power, k] * (-mean) ** (power - k)
            for k in range(power + 1)
        )
        return np.asarray(sum(terms))

    def _shares(self) -> Floats:
        """By squared weights, but no less than by number if heavy cases may be absent by luck."""
        count, squares = self.independent
        if not count.any():
            return count
        by_number, by_weight = count / count.sum(), squares / squares.sum()
        unevenness = max(squares.sum() - self.sizes.sum() ** 2 / count.sum(), 0)
        shortfall = by_number * self.sizes.sum() - self.sizes
        lighter = shortfall > _SURELY_LIGHTER * np.sqrt(unevenness * by_number * (1 - by_number))
        # The others of a light segment have more than their number's share already.
        return np.asarray(np.where(lighter, by_weight, np.maximum(by_weight, by_number)))

    def _estimates(self) -> dict[int, Estimate]:
        cells, (count, _) = self.cells, self.independent
        own = np.nan_to_num(self.means)[cells.segment]
        scale = np.nan_to_num(divided(np.ones(cells.segments), self.sizes))
        squares = np.maximum(cells.by_segment(self._about(own, 2)), 0) * scale**2
        variance = squares * count / np.maximum(count - 1, 1)
        third = cells.by_segment(self._about(own, 3)) * scale**3
        if cells.problem.is_adjusted:
            kept = np.nan_to_num(1 - divided(self._of_class_mix(own) * scale**2, squares), nan=1)
            variance, third = variance * kept.clip(0), third * kept.clip(0) ** 1.5
        down, up = self._reach(own)
        columns = np.column_stack([self.means, variance, third, up, down]).tolist()
        found = {int(j): Estimate(*columns[j]) for j in np.flatnonzero(self.enough)}
        return found if cells.pieces is None else self._by_group(found, cells.pieces, own, scale)

    def _of_class_mix(self, own: Floats) -> Floats:
        """The part of the sum of squares that goes when each class's total weight is fixed."""
        cells = self.cells
        weights, squares = (cells.by_class(cells.moments[j, 0]).sum(axis=0) for j in (1, 2))
        slopes = np.nan_to_num(divided(cells.by_class(self._about(own, 1)), weights))
        products = cells.by_class(self.moments[2, 1] - own * self.moments[2, 0])
        return np.asarray((2 * slopes * products - slopes**2 * squares).sum(axis=1))

    def _reach(self, own: Floats) -> tuple[Floats, Floats]:
        """How far down and up one more case could move each mean: one seen, or one of any class."""
        cells, units = self.cells, self.cells.units
        if cells.pieces is not None:
            # Where a group's cases are alike, one more group brings several.
            by_case = float(self._about(self.common, 2).sum())
            units = units * max(self.spread.own.sum() / by_case if by_case > 0 else 1, 1)
        unseen = np.where(units > 0, divided(units, self.sizes[:, None] + units), np.nan)
        seen = divided(divided(self.moments[2, 0], self.moments[1, 0]), self.sizes[cells.segment])
        reaches = []
        for end, in_cell, in_class in (
            (np.fmin, self.low, self.least),
            (np.fmax, self.high, self.most),
        ):
            reach = end.reduce((in_class - self.means[:, None]) * unseen, axis=1, initial=0.0)
            end.at(reach, cells.segment, (in_cell - own) * seen)
            reaches.append(reach)
        return reaches[0], reaches[1]

    def _by_group(
        self, by_case: Mapping[int, Estimate], pieces: Pieces, own: Floats, scale: Floats
    ) -> dict[int, Estimate]:
        scale = scale[self.cells.segment]
        sums = [self.moments[1, 0] * scale, self.moments[2, 0] * scale**2]
        sums += [self._about(own, 1) * scale, np.maximum(self._about(own, 2), 0) * scale**2]
        columns = np.array([pieces.total(column) for column in sums])
        starts = np.searchsorted(pieces.segment, np.arange(self.cells.segments + 1))
        found = {}
        for j, estimate in by_case.items():
            some = columns[:, starts[j] : starts[j + 1]]
            groups = Clusters(*some[:, some[0] > 0])
            found[j] = replace(
                estimate,
                variance=groups.variance(needs_evidence=False),
                third=float(np.sum(groups.influences**3)),
                up=max(estimate.up, float(groups.influences.max())),
                down=min(estimate.down, float(groups.influences.min())),
                groups=groups.count,
            )
        return found
