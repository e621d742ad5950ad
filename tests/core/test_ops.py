"""The short cuts in `Ops` give what NumPy gives, in the same types."""

from itertools import product

import numpy as np
import pytest

from countcost.core.ops import NUMPY

NUMBERS = [0, 1, -3, 10, 2**62, -(2**62), 2**63 - 1, 1.0, 0.0, -0.0, 0.5, np.nan, True, np.int8(3)]


@pytest.mark.parametrize(
    "condition", [np.array([True, False, False]), np.array([2, 0, -1]), np.array(True), False]
)
def test_a_choice_between_two_numbers(condition):
    for then, otherwise in product(NUMBERS, repeat=2):
        found, wanted = (one.where(condition, then, otherwise) for one in (NUMPY, np))
        assert (found.dtype, found.tobytes()) == (wanted.dtype, wanted.tobytes())


@pytest.mark.parametrize("value", [-np.inf, -1.0, 0.25, np.float64(3), np.inf, np.nan])
def test_a_number_is_clipped(value):
    np.testing.assert_equal(NUMPY.clip(value, 0.1, 0.9), np.clip(value, 0.1, 0.9))
