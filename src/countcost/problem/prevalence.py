"""The class mix in deployment, as `--prevalence` gives it."""

from collections.abc import Sequence

import numpy as np

from countcost.core.errors import InputError, quote
from countcost.core.labels import Names
from countcost.core.types import Floats
from countcost.core.wording import typed_share
from countcost.problem.options import Settings, pairs_of


def class_mix(given: Settings | float, classes: Sequence[str], weights: Floats) -> Floats:
    """Each class's share in deployment. The classes not named keep their proportions."""
    shares = np.full(len(classes), np.nan)
    pairs = pairs_of(given, "--prevalence", f"{classes[0]}=0.02")  # type: ignore[arg-type]
    for label, value in pairs.items():
        if "=" in str(label) and Names(classes).find(str(label)) is None:
            raise InputError("--prevalence takes one class at a time. Repeat it for each class.")
        k = Names(classes).index(label, "class")
        shares[k] = typed_share(value)
        if not 0 < shares[k] < 1:
            raise InputError(
                f"The prevalence of {quote(label)} is {quote(value)}. Give a share between 0 "
                "and 1, such as 0.02 or 2%."
            )
        if not weights[k]:
            raise InputError(
                f"There is no case of the class {quote(label)}, so nothing can stand for it at "
                "another prevalence. Use data that holds the class."
            )
    rest = np.isnan(shares)
    left = 1 - shares[~rest].sum()
    if left < 1e-9 if weights[rest].any() else abs(left) > 1e-6:
        raise InputError(
            f"The prevalences add up to {1 - left:g}. They must add up to 1, or leave some share "
            "for the classes that are not named."
        )
    shares[rest] = weights[rest] * left / (weights[rest].sum() or 1)
    return np.asarray(shares / shares.sum())
