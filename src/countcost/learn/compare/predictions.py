"""The table of held-out predictions, which `evaluate` reads as it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from countcost.core.column_names import column_key
from countcost.core.errors import InputError, listing
from countcost.core.types import Ints
from countcost.learn.compare.folds import HeldOut
from countcost.learn.compare.raw import Raw
from countcost.learn.estimators.row_costs import RowCosts
from countcost.tables.table import Table


def held_out(
    raw: Raw, target: str, fold: Ints, held: Mapping[str, HeldOut], rows: RowCosts
) -> pl.DataFrame:
    """The target and the costs' columns, each candidate's actions, and each model's scores."""
    given = {target: pl.Series(rows.costs.classes).gather(rows.actual)}
    given |= {name: raw.cases.X[name] for name in raw.for_costs}
    places = {"row": raw.places + 1, "fold": fold + 1}
    if names := raw.problem.schema.periods:
        read = raw.problem.engine.arrays
        assert read is not None
        labels = pl.Series(names, dtype=pl.Enum(names)).gather(read.role("time"))
        given[period_column(raw, target)] = labels
    made: dict[str, Any] = {}
    for model, one in held.items():
        for method, actions in one.actions.items():
            made[f"{model}+{method}"] = pl.Series(rows.costs.actions).gather(actions)
    for model, one in held.items():
        for k, label in enumerate(rows.costs.classes if one.probabilities is not None else ()):
            made[f"{model}:{label}"] = np.asarray(one.probabilities)[:, k]
    if taken := [name for name in made if name in given]:
        raise InputError(f"The column {listing(taken)} has the name of a candidate. Rename it.")
    spare = {name: values for name, values in places.items() if name not in given}
    return pl.DataFrame({**spare, **given}).filter(fold >= 0).hstack(pl.DataFrame(made))


def period_column(raw: Raw, target: str) -> str:
    """A name for the periods that no other column of the predictions has."""
    taken = set(map(column_key, (target, *raw.for_costs)))
    names = ("period", *(f"period_{j}" for j in range(len(taken))))
    return next(name for name in names if column_key(name) not in taken)


def with_left_out(predictions: pl.DataFrame, table: Table, raw: Raw, fold: Ints) -> pl.DataFrame:
    """The predictions, and after them the ids, dates and ignored columns, as they were written.

    Those are what `evaluate` needs for --id, --time, --against and --by.
    """
    taken = set(map(column_key, predictions.columns))
    names = [
        name
        for name, why in raw.left_out.items()
        if why != "constant" and column_key(name) not in taken
    ]
    if not names:
        return predictions
    cells = table.frame()
    # Not every format can hold a list or an object.
    plain = [n for n in names if not (cells[n].dtype.is_nested() or cells[n].dtype.is_object())]
    return predictions.hstack([cells[name].gather(raw.places[fold >= 0]) for name in plain])
