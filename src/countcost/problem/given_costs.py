"""The costs, from whichever options give them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from countcost.core.costs import Costs
from countcost.core.errors import InputError
from countcost.tables.matrix_files.cost_files import read_costs

CostsLike: TypeAlias = Costs | str | os.PathLike[str] | None


def costs_of(keywords: Mapping[str, Any]) -> CostsLike:
    """The costs among a function's keywords, whether they were given whole or cell by cell."""
    costs: CostsLike = keywords.get("costs")
    fn, fp, tp, tn = map(keywords.get, ("fn", "fp", "tp", "tn"))
    if fn is None and fp is None and tp is None and tn is None:
        return costs
    if costs is not None:
        raise InputError("Give the costs either with --costs or with --fn and --fp, not both.")
    if fn is None or fp is None:
        raise InputError(
            "Give both --fn, the cost of missing a positive case, and --fp, the cost of "
            "flagging a negative one, even if one of them is 0."
        )
    return Costs.binary(fn=fn, fp=fp, tp=0 if tp is None else tp, tn=0 if tn is None else tn)


def load_costs(given: CostsLike, classes: Sequence[str] | None) -> Costs | None:
    """Costs from a file or a mapping. `classes` labels a file that has no labels of its own."""
    if isinstance(given, str | os.PathLike):
        return read_costs(given, classes=classes)
    return given if given is None or isinstance(given, Costs) else Costs(given)
