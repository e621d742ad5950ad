"""The costs, from whichever options give them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, TypeAlias

from countcost.core.costs import Costs, from_profits, is_profit
from countcost.core.errors import InputError, quote
from countcost.core.wording import typed_share
from countcost.tables.matrix_files.cost_files import read_cost_file, table_costs

CostsLike: TypeAlias = Costs | str | os.PathLike[str] | None


@dataclass(frozen=True)
class CostsFile:
    """A path, and how to read it once the classes are known."""

    path: str
    profit: bool = False

    def __fspath__(self) -> str:
        return self.path


def costs_of(keywords: Mapping[str, Any]) -> CostsLike:
    """The costs among a function's keywords, however they were given."""
    costs: CostsLike = keywords.get("costs")
    profit, probability = bool(keywords.get("profit")), keywords.get("threshold_probability")
    cells = {
        key: keywords[key] for key in ("fn", "fp", "tp", "tn") if keywords.get(key) is not None
    }
    if keywords.get("policy") is not None and (profit or probability is not None):
        raise InputError(
            "A saved policy holds its own costs. Leave out --profit and --threshold-probability, "
            "or leave out --policy."
        )
    if probability is not None:
        if costs is not None or cells or profit:
            raise InputError(
                "--threshold-probability stands for the costs. Leave it out, or leave out "
                "--costs, --fn, --fp, --tp, --tn and --profit."
            )
        return Costs.binary(fn=_odds_against(probability), fp=1)
    if cells:
        if costs is not None:
            raise InputError("Give the costs either with --costs or with --fn and --fp, not both.")
        return _from_cells(cells, profit)
    if costs is None and profit:
        raise InputError(
            "--profit says that the entries are gains, and none is given. Add some, as in "
            "--tp 38 --fp -2, or give them with --costs."
        )
    if not profit:
        return costs
    if isinstance(costs, str | os.PathLike):
        return CostsFile(os.fspath(costs), profit)
    if isinstance(costs, Costs):
        return costs if is_profit(costs) else from_profits(costs)
    return table_costs(costs, None, profit)


def _from_cells(cells: dict[str, Any], profit: bool) -> Costs:
    if profit:
        return from_profits(Costs.binary(**{"fn": 0, "fp": 0} | cells))
    if "fn" not in cells or "fp" not in cells:
        raise InputError(
            "Give both --fn, the cost of missing a positive case, and --fp, the cost of "
            "flagging a negative one, even if one of them is 0."
        )
    return Costs.binary(**cells)


def _odds_against(given: object) -> float:
    """(1 - P) / P, worked out on the decimal that was typed, so that 20% gives exactly 4."""
    share = typed_share(given)
    # Past 15 digits is only the rounding of a percentage's division.
    if not 0 < share < 1 or (typed := Fraction(f"{share:.15g}")) == 1 or share < 1e-50:
        raise InputError(
            f"The threshold probability is {quote(given)}. Give a probability between 0 and 1, "
            "such as 0.2 or 20%."
        )
    return float((1 - typed) / typed)


def load_costs(given: CostsLike, classes: Sequence[str] | None) -> Costs | None:
    """Costs from a file or a mapping. `classes` labels a file that has no labels of its own."""
    if isinstance(given, str | os.PathLike):
        file = given if isinstance(given, CostsFile) else CostsFile(os.fspath(given))
        return read_cost_file(file.path, classes, profit=file.profit)
    return given if given is None or isinstance(given, Costs) else Costs(given)
