"""Counting in memory, against a loop over the rows."""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from countcost.core.ops import NUMPY
from countcost.engines.memory import Memory, grouped
from countcost.problem.engine import Query
from countcost.problem.histograms import Histogram
from countcost.problem.rows import Rows


@pytest.mark.parametrize("size", [0, 1, 7, 503])
@pytest.mark.parametrize("widths", [[1], [2], [2, 2], [5], [3, 1, 40], [900, 20], [1] * 70])
def test_totals_by_group(size, widths):
    random = np.random.default_rng(size)
    keys = [random.integers(width, size=size).astype(np.int16) for width in widths]
    values = random.normal(size=size)
    wanted = defaultdict(list)
    for *key, value in zip(*keys, values, strict=True):
        wanted[(6, *key)].append(value)
    found = grouped(Query([6, *keys], [values, 2.0], [values], [values]), size)
    assert list(zip(*found.keys, strict=True)) == sorted(wanted)
    columns = [*found.sums, *found.lows, *found.highs]
    for column, of in zip(columns, (sum, lambda some: 2 * len(some), min, max), strict=True):
        assert column == pytest.approx([of(wanted[key]) for key in sorted(wanted)])


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, size: random.random(size),
        lambda random, size: -random.normal(size=size).round(1),
        lambda random, size: np.exp(random.normal(0, 100, size)),
    ],
)
def test_bins_from_arrays_are_those_from_an_engine(draw):
    random, size = np.random.default_rng(0), 600
    score, weight = draw(random, size), random.random(size).round(1)
    cell = random.integers(9, size=size).astype(np.int8)
    memory = Memory(Rows(NUMPY, [], {"s": score}, {}, np.arange(size)), size)
    opaque = SimpleNamespace(size=size, arrays=None, totals=memory.totals)
    found, wanted = (
        Histogram(engine, "s", 10, lambda _: (cell, [1.0, weight]), 512).start(
            score.min(), score.max(), on_grid=True
        )
        for engine in (SimpleNamespace(size=size, arrays=memory.arrays), opaque)
    )
    assert (found.low.tobytes(), found.high.tobytes()) == (
        wanted.low.tobytes(),
        wanted.high.tobytes(),
    )
    np.testing.assert_allclose(found.sums, wanted.sums, rtol=1e-12)
    for low, high, sums in zip(found.low, found.high, found.sums, strict=True):
        inside = (low <= score) & (score <= high)
        assert sums[:, 1] == pytest.approx(np.bincount(cell[inside], weight[inside], 10))
