"""The two ways of working out a calibration: by ramps, and by looking up a piece."""

import numpy as np
import pytest

from countcost.core.ops import NUMPY
from countcost.policy.calibration import Calibration, per_key


@pytest.mark.parametrize("seed", range(5))
def test_an_array_gets_the_very_log_odds_that_one_case_does(seed):
    random = np.random.default_rng(seed)
    knots = tuple(np.sort(random.normal(size=random.integers(1, 14))).tolist())
    heights = np.cumsum(random.exponential(size=(3, len(knots))), axis=1) - 4
    curves = [Calibration(False, knots, tuple(row)) for row in heights.tolist()]
    scores = np.concatenate([2 * random.normal(size=60), knots, np.nextafter(knots, 9)])
    keys = random.integers(3, size=len(scores), dtype=np.int8)
    singly = [curves[k]._line(x, NUMPY) for k, x in zip(keys, scores.tolist(), strict=True)]
    assert per_key(curves, keys)._line(scores, NUMPY).tolist() == singly
    assert curves[0].probability(scores) == pytest.approx(
        1 / (1 + np.exp(-np.interp(scores, knots, heights[0])))
    )
