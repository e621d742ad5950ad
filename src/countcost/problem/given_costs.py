"""The costs, from whichever options give them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, TypeAlias

from countcost.core.costs import Costs, as_profit, from_profits, is_profit
from countcost.core.errors import InputError, quote
from countcost.core.labels import implied_positive, label_text, settle_classes
from countcost.core.wording import typed_share
from countcost.tables.matrix_files.axes import Unsaid, check_rows, given_rows
from countcost.tables.matrix_files.grids import is_typed
from countcost.tables.table import Table

CostsLike: TypeAlias = Costs | str | os.PathLike[str] | None


@dataclass(frozen=True)
class WrittenCosts:
    """A path or typed rows, and how to read them once the classes are known."""

    path: str
    typed: bool = False
    profit: bool = False
    rows: str | None = None
    sheet: str | None = None
    # Whether `rows` has some counts to apply to, so that the costs may say otherwise.
    rows_used: bool = False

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
    rows, sheet = given_rows(keywords.get("rows")), keywords.get("costs_sheet")
    if sheet is not None:
        costs = _workbook(keywords, bool(cells) or probability is not None)
    if rows and "counts" not in keywords and not isinstance(costs, str | os.PathLike):
        raise InputError(
            "--rows says which way round a matrix is, and there is no matrix here. Give one with "
            "--costs, or leave out --rows."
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
    if isinstance(costs, str | os.PathLike) and (is_typed(costs) or profit or rows or sheet):
        written = WrittenCosts(os.fspath(costs), is_typed(costs), profit, rows, sheet)
        ordered = "counts" in keywords or keywords.get("classes") is not None
        return written if ordered or not written.typed else _positive_first(written, keywords)
    if not profit:
        return costs
    if isinstance(costs, Costs):
        return costs if is_profit(costs) else from_profits(costs)
    from countcost.tables.matrix_files.cost_files import table_costs

    return table_costs(costs, None, profit)


def _workbook(keywords: Mapping[str, Any], other_costs: bool) -> str | os.PathLike[str]:
    """The file that `--costs-sheet` is a sheet of: that of `--costs`, or else the data's."""
    sheet, book = keywords["costs_sheet"], keywords.get("costs")
    if not isinstance(sheet, str) or not sheet:
        raise InputError(f"--costs-sheet is {quote(sheet)}. Give the sheet's name.")
    if other_costs:
        raise InputError(
            "--costs-sheet names a sheet that holds the costs. Leave it out, or leave out --fn, "
            "--fp, --tp, --tn and --threshold-probability. The cases' own sheet is --sheet."
        )
    if book is None:
        book = keywords.get("data", keywords.get("counts"))
        book = book.paths if isinstance(book, Table) else book
        if isinstance(book, list | tuple) and len(book) == 1:
            book = book[0]
    if not isinstance(book, str | os.PathLike) or is_typed(book) or book == "-":
        raise InputError(
            "--costs-sheet names a sheet, but not of which workbook. Give its path with --costs, "
            "or leave out --costs-sheet."
        )
    return book


def _positive_first(typed: WrittenCosts, keywords: Mapping[str, Any]) -> Costs:
    """Typed costs for a table whose classes are not listed: tp, fn and then fp, tn."""
    positive = keywords.get("positive")
    # Of 0 and 1, the textbooks put 1 first and scikit-learn puts it last.
    if positive is None or implied_positive(settle_classes([label_text(positive)])[0]):
        raise InputError(
            f"The costs {quote(typed.path)} do not say which row is which class. List the classes "
            "in the order of the rows, as in --classes 1,0 (classes= in Python)."
        )
    from countcost.tables.matrix_files.cost_files import typed_costs

    costs = typed_costs(typed.path, ("positive", "negative"), typed.rows, typed.profit)
    (tp, fn), (fp, tn) = costs.entries
    binary = Costs.binary(tp=tp, fn=fn, fp=fp, tn=tn)
    return as_profit(binary) if typed.profit else binary


def _from_cells(cells: dict[str, Any], profit: bool) -> Costs:
    if profit:
        gains: dict[str, Any] = {"fn": 0, "fp": 0, **cells}
        return from_profits(Costs.binary(**gains))
    if "fn" not in cells or "fp" not in cells:
        raise InputError(
            "Give both --fn, the cost of missing a positive case, and --fp, the cost of "
            "flagging a negative one, even if one of them is 0."
            + " If these figures are gains, add --profit, and those left out are 0."
            * ("tp" in cells or "tn" in cells)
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
    """Costs from a file, typed rows or a mapping. `classes` labels those that have no labels."""
    if not isinstance(given, str | os.PathLike):
        return given if given is None or isinstance(given, Costs) else Costs(given)
    from countcost.tables.matrix_files.cost_files import read_cost_file, typed_costs

    if not isinstance(given, WrittenCosts):
        given = WrittenCosts(os.fspath(given), is_typed(given))
    if given.typed:
        return typed_costs(given.path, classes, given.rows, given.profit)
    costs, said = read_cost_file(
        given.path, classes, profit=given.profit, rows=given.rows, sheet=given.sheet
    )
    if not given.rows_used:
        check_rows(said, given.rows, quote(given.path))
    return costs


def needs_rows(given: CostsLike, classes: Sequence[str]) -> bool:
    """Whether these costs are a file's matrix that does not say which way round it is."""
    if not isinstance(given, WrittenCosts) or given.typed:
        return False
    try:
        load_costs(replace(given, rows=None), classes)
    except Unsaid:
        return True
    return False
