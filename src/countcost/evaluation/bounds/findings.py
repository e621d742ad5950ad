"""Findings that have `bounds`, in place of the one figure that the missing outcomes leave open."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

from countcost.evaluation.findings import (
    Comparison,
    Incumbent,
    Interval,
    ModelResult,
    Segment,
    Swap,
    Total,
)
from countcost.metrics.confusion import Baseline

Record = TypeVar("Record")


def only(kind: type[Record], /, **known: Any) -> Record:
    """A record of what is known. Every other number is NaN, and anything else is None.

    So a field that is added later cannot show a figure of the labelled cases as one of them all.
    """
    every = fields(kind)  # type: ignore[arg-type]
    return kind(**{one.name: math.nan if one.type is float else None for one in every} | known)


def settled(bounds: Interval | None) -> float:
    """The figure, if the missing outcomes make no difference to it."""
    return bounds[0] if bounds and bounds[0] == bounds[1] else math.nan


@dataclass(frozen=True)
class BoundedBaseline(Baseline):
    """Of the ways to treat every case alike, the one that the best model is least sure to beat."""

    bounds: Interval


@dataclass(frozen=True)
class BoundedTotal(Total):
    """A baseline's least and greatest cost on these cases."""

    bounds: Interval


@dataclass(frozen=True)
class BoundedIncumbent(Incumbent):
    """The incumbent's least and greatest cost on these cases."""

    bounds: Interval


@dataclass(frozen=True)
class BoundedComparison(Comparison):
    """`bounds` is on the total saving on these cases. `interval` is per new case, and holds the
    saving whatever the missing outcomes are."""

    bounds: Interval


@dataclass(frozen=True)
class BoundedSwap(Swap):
    """`classes` counts the labelled cases, and `bounds` is on the saving."""

    bounds: Interval


@dataclass(frozen=True)
class BoundedSegment(Segment):
    """Bounds on its total cost and saving. It has none if no sampled case of its own was seen."""

    bounds: Interval | None
    saving_bounds: Interval | None


@dataclass(frozen=True)
class UnknownCases:
    """The cases that get one action and that nothing stands for, and what they may cost."""

    action: str
    cases: float
    bounds: Interval


@dataclass(frozen=True, eq=False)
class BoundedModel(ModelResult):
    """`bounds` is `known_total_cost`, which is that of all the other cases, plus the `unknown`."""

    saving_bounds: Interval
    known_total_cost: float
    unknown: tuple[UnknownCases, ...]
    # The most that it can cost on these cases, out of fold.
    _worst: float = field(repr=False)

    @property
    def _ranked_by(self) -> float:
        return self._worst

    @property
    def _gross(self) -> float:
        ends = [*self.saving_bounds, *(end for part in self.unknown for end in part.bounds)]
        return max(map(abs, [self.known_total_cost, *ends]))
