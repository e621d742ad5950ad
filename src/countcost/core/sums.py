"""Totals, and shares of them."""

from collections.abc import Iterable, Sequence

import numpy as np

from countcost.core.ops import Ops
from countcost.core.types import Column, Floats, Ints


def total_by(codes: Ints, values: Floats, size: int = 0) -> Floats:
    """The total of the values for each code, of which there are at least `size`.

    >>> total_by(np.array([0, 2, 2]), np.full(3, 1.5), size=4).tolist()
    [1.5, 0.0, 3.0, 0.0]
    """
    return np.bincount(codes, values, size).astype(np.float64)


def running_totals(values: Floats) -> Floats:
    """The total before each value, and then that of them all.

    >>> running_totals(np.array([2.0, 0.5])).tolist()
    [0.0, 2.0, 2.5]
    """
    totals = np.zeros(len(values) + 1)
    np.add.accumulate(values, out=totals[1:])
    return totals


def divided(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return np.asarray(top / np.where(bottom > 0, bottom, np.nan))


def normalised(odds: Iterable[Column], ops: Ops) -> list[Column]:
    """Each class's probability, row by row, from values that are in proportion to them."""
    each = list(map(ops.keep, odds))
    total = ops.keep(sum(each))
    return [ops.keep(one / total) for one in each]


def shares_by_name(names: Sequence[str], weights: Floats) -> dict[str, float]:
    """Each name's share of the whole weight."""
    return dict(zip(names, (weights / weights.sum()).tolist(), strict=True))


def case_count(cases: float) -> float:
    """A number of cases as an integer, unless it is too large for a float to hold exactly."""
    return int(cases) if cases < 2**53 else float(cases)
