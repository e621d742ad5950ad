"""What a column beside the score adds to a case's calibrated log-odds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

from countcost.core.ops import NUMPY, Ops
from countcost.core.types import Column
from countcost.policy.cases import Cases


@dataclass(frozen=True)
class NumberShift:
    """A straight line in a number, or with `log` in its logarithm, which is 0 at `centre`.

    It is level below `low` and above `high`. `slopes` has one for each calibration.
    """

    column: str
    log: bool
    low: float
    high: float
    centre: float
    slopes: tuple[Column, ...] = ()

    def distance(self, values: Column, ops: Ops = NUMPY) -> Column:
        """How far values lie from the centre."""
        inside = ops.clip(values, self.low, self.high)
        return ops.log(inside) - math.log(self.centre) if self.log else inside - self.centre

    def of(self, cases: Cases) -> list[Column]:
        distance = cases.ops.keep(self.distance(cases.numbers[self.column], cases.ops))
        return [slope * distance for slope in self.slopes]

    def merged(self, each: Sequence[Self | None], key: Column, ops: Ops) -> Self:
        """The shift that is `each[key]` in each row. They differ only in their slopes."""
        slopes = zip(
            *(one.slopes if one else (0.0,) * len(self.slopes) for one in each), strict=True
        )
        return replace(self, slopes=tuple(ops.keep(ops.pick(key, list(s))) for s in slopes))


@dataclass(frozen=True)
class CategoryShift:
    """For each calibration, a shift by segment. A segment that is not listed has none."""

    column: str
    segments: tuple[Mapping[str, float], ...]

    def of(self, cases: Cases) -> list[Column]:
        return [cases.lookup(self.column, shifts) if shifts else 0.0 for shifts in self.segments]

    def merged(self, each: Sequence[Self | None], key: Column, ops: Ops) -> "CategoryShift":
        """The shift that is `each[key]` in each row."""
        return _PerKey(self.column, self.segments, each, key)


@dataclass(frozen=True)
class _PerKey(CategoryShift):
    each: Sequence[CategoryShift | None]
    key: Column

    def of(self, cases: Cases) -> list[Column]:
        found = [one.of(cases) if one else [0.0] * len(self.segments) for one in self.each]
        return [cases.ops.pick(self.key, list(same)) for same in zip(*found, strict=True)]


Shift: TypeAlias = NumberShift | CategoryShift
