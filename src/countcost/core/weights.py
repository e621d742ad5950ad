"""The rule for weights and counts."""

import math
from collections.abc import Callable

import numpy as np

from countcost.core.errors import InputError, quote
from countcost.core.types import Floats


def negative_weight(name: str, place: str, value: float) -> str:
    """The refusal of a weight below zero."""
    return (
        f"{quote(name)} is {value:.12g} at {place}, but a weight or count cannot "
        "be negative. Correct it, or use 0 to leave the row out."
    )


def check_weights(values: Floats, name: str, where: Callable[[int], str]) -> None:
    """Refuse finite weights that are negative or all zero. `where(row)` names a row."""
    if len(values) and values.min() < 0:
        row = int(np.argmax(values < 0))
        raise InputError(negative_weight(name, where(row), values[row]))
    with np.errstate(over="ignore"):
        total = float(values.sum())
    if total == 0:
        raise InputError(
            f"{quote(name)} is 0 in every row, which leaves no cases. Give some row a value "
            "above 0."
        )
    if not math.isfinite(total):
        raise InputError(f"{quote(name)} is too large to add up. Divide it by a constant.")
