"""The upper convex hull of points that are sorted from left to right."""

import numpy as np
from numpy.typing import NDArray

from countcost.core import threads
from countcost.core.types import Floats

# With no more points than this, a plain loop beats array operations.
FEW = 96
# With more than this, whole stretches are ruled out before single points are.
MANY = 16_384
_STRETCH = 8

_Places = NDArray[np.intp]


def rising_hull(x: Floats, y: Floats) -> _Places:
    """The positions of the upper hull's vertices, where neither `x` nor `y` ever falls."""
    places = _near_hull(x, y) if len(x) > MANY else np.arange(len(x))
    while len(places) > FEW:
        dx, dy = np.diff(x[places]), np.diff(y[places])
        keep = np.ones(len(places), dtype=np.bool_)
        repeated = (dx == 0) & (dy == 0)
        if repeated.any():
            # Each of two equal points would rule the other out.
            places = places[np.append(True, ~repeated)]
            continue
        keep[1:-1] = dy[:-1] * dx[1:] > dy[1:] * dx[:-1]
        before, places = len(places), places[keep]
        # A long arc under one high point loses a single point a round; the loop is linear.
        if len(places) > 0.9 * before:
            break
    return places[upper_hull(x[places], y[places])]


def upper_hull(x: Floats, y: Floats, tolerance: float = 0.0) -> list[int]:
    """The positions of the upper hull's vertices, for points sorted by `x` and then by `y`.

    Points on an edge are left out, and the first of equal points stands for them. So is a
    point that clears an edge by no more than `tolerance` of its own rise from the edge's start.

    >>> upper_hull(np.array([0.0, 1, 2, 3, 4]), np.array([0.0, 2, 2, 3, 3]))
    [0, 1, 3, 4]
    """
    chain: list[tuple[float, float, int]] = []
    for place, (right, top) in enumerate(zip(x.tolist(), y.tolist(), strict=True)):
        if chain and chain[-1][0] == right and chain[-1][1] == top:
            continue
        while len(chain) > 1:
            (x0, y0, _), (x1, y1, _) = chain[-2], chain[-1]
            slack = tolerance * (y1 - y0) * (right - x0) if tolerance else 0.0
            if (y1 - y0) * (right - x1) > (top - y1) * (x1 - x0) + slack:
                break
            chain.pop()
        chain.append((right, top, place))
    return [place for _, _, place in chain]


def _near_hull(x: Floats, y: Floats) -> _Places:
    """The points of the stretches that reach the hull of a sample, and the first point."""
    lefts, tops = threads.each(np.copy, [x[::_STRETCH], y[::_STRETCH]], len(x) // _STRETCH)
    coarse = rising_hull(lefts, tops)
    # No point of a stretch is left of its first one, or above the next stretch's first.
    floor = np.interp(lefts[:-1], lefts[coarse], tops[coarse])
    reaches = np.append(tops[1:] >= floor * (1 - 1e-12), True)
    reaches[0] = True
    places = (np.flatnonzero(reaches)[:, None] * _STRETCH + np.arange(_STRETCH)).ravel()
    return places[places < len(x)]
