"""Which columns of a raw table are features, and how a later table is read the same way."""

import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator

from countcost.core.errors import InputError, Notice, listing, quote
from countcost.tables.cells.numerals import are_numerals
from countcost.tables.cells.series import series_feature, series_numbers
from countcost.tables.formats.part import Part
from countcost.tables.table import Table, open_table

_INDEX = re.compile(r"unnamed_1|Unnamed: 0|__index_level_0__")
_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|key|no|nr|number)$)|[a-z](Id|ID)$")
# With fewer values than this, a column can be all different by chance.
_MANY = 20
_MOSTLY = 0.9


def choose_features(
    table: Table,
    target: str,
    for_costs: Sequence[str],
    ignore: Sequence[str],
    keep: Sequence[str],
    for_split: Sequence[str] = (),
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The features as numbers or text, and the reason why each other column is left out.

    No reason looks at the target, so they may be settled before the folds.
    """
    ignore, keep = [table.find(name) for name in ignore], [table.find(name) for name in keep]
    if refused := [name for name in keep if name == target or name in ignore]:
        raise InputError(
            f"The column {listing(refused)} is the target or is ignored, so it cannot be a "
            "feature. Leave it out of --keep (keep= in Python)."
        )
    reasons = dict.fromkeys(for_split, "split")
    reasons |= dict.fromkeys(for_costs, "costs") | dict.fromkeys(ignore, "ignored")
    reasons = {name: why for name, why in reasons.items() if name not in [*keep, target]}
    # Columns that are left out are not parsed, so nothing in them can be refused.
    narrow = copy(table)
    narrow.columns = tuple(name for name in table.columns if name not in [*reasons, target])
    typed = narrow.features() if narrow.columns else pl.DataFrame()
    for values in typed:
        if values.name not in keep and (why := _useless(values)):
            reasons[values.name] = why
    features = [values for values in typed if values.name not in reasons]
    if not features:
        others = f" The other columns, {listing(reasons)}, are left out." if reasons else ""
        raise InputError(
            f"There is no feature in {table.name} to predict {quote(target)} from.{others} Add "
            "one, or name one with --keep (keep= in Python)."
        )
    return pl.DataFrame(features), {n: reasons[n] for n in table.columns if n in reasons}


def _useless(values: pl.Series) -> str | None:
    if values.n_unique() == 1:
        return "constant"
    if _INDEX.fullmatch(values.name):
        return "identifier"
    present = values.drop_nulls()
    distinct = present.n_unique()
    if distinct < _MANY:
        return None
    if values.dtype == pl.String:
        # Where text is often missing, having it at all may say something.
        return "identifier" if distinct > _MOSTLY * len(values) and not _numeric(present) else None
    numbers = present.to_numpy()
    if distinct < len(values) or (numbers != np.floor(numbers)).any():
        return None
    counts_up = numbers.max() - numbers.min() == distinct - 1
    return "identifier" if counts_up or _ID_NAME.search(values.name) else None


def _numeric(text: pl.Series) -> bool:
    return bool(are_numerals(text).sum() >= _MOSTLY * len(text))


def numbers_as_text(features: pl.DataFrame) -> Iterator[Notice]:
    """A warning for each column of numbers that a few words turned into categories."""
    for values in features:
        text = values.drop_nulls()
        if values.dtype == pl.String and text.n_unique() >= _MANY and _numeric(text):
            words = text.filter(~are_numerals(text)).unique(maintain_order=True)
            if len(words):
                yield Notice(
                    "numbers_as_text",
                    f"The column {quote(values.name)} holds numbers, but also "
                    f"{listing(words[:3])}, so it is read as categories. Correct those cells, or "
                    "leave them empty.",
                )


class TableReader(BaseEstimator):  # type: ignore[misc]
    """Reads a path or a data frame as the training table was read, matching columns by name.

    `features` says of each column whether it is text. The columns `for_costs` may be absent, since
    only some methods need them to decide.
    """

    def __init__(self, features: Mapping[str, bool], for_costs: Sequence[str]) -> None:
        self.features = features
        self.for_costs = for_costs

    def fit(self, X: Any, y: Any = None) -> "TableReader":
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def transform(self, X: Any) -> pl.DataFrame:
        table = open_table(X)
        if not table.estimated_rows:
            raise table.no_rows()
        wanted = {name: False for name in self.for_costs if table.has(name)} | dict(self.features)
        found = {name: table.find(name) for name in wanted}
        pieces = []
        for part, own in table.parts:
            # In one read, since each run of a query may give its rows in another order.
            with part.reading():
                cells = part.frame(list(dict.fromkeys(own[name] for name in found.values())))
            typed = {n: _typed(part, cells[own[found[n]]], text) for n, text in wanted.items()}
            pieces.append(pl.DataFrame(typed))
        return pl.concat(pieces)


def _typed(part: Part, cells: pl.Series, is_text: bool) -> pl.Series:
    if is_text:
        return series_feature(cells, part.where, part.marks, nominal=True)
    numbers = series_numbers(cells, cells.name, part.where, lambda: part.marks)
    return pl.Series(numbers, nan_to_null=True)
