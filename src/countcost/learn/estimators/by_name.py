"""The columns of X that a learner sees, matched by name."""

import warnings
from collections.abc import Sequence
from typing import Any

import narwhals.stable.v2 as nw

from countcost.core.column_names import matching_columns
from countcost.core.errors import listing


def column_names(X: Any) -> Sequence[str]:
    """The names of a table's columns; none for an array."""
    names = X if isinstance(X, dict) else getattr(X, "column_names", getattr(X, "columns", ()))
    return [name for name in names if isinstance(name, str)]


def shown(names: Sequence[str], ignored: Sequence[str]) -> list[str]:
    """The names that are not ignored."""
    hidden = {found for name in ignored for found in matching_columns(name, names)}
    return [name for name in names if name not in hidden]


def without(X: Any, ignored: Sequence[str]) -> Any:
    """X without the ignored columns."""
    names = column_names(X)
    kept = shown(names, ignored)
    return X if kept == names else nw.from_native(X)[:, kept].to_native()


def arranged(X: Any, fitted_names: Sequence[str]) -> Any:
    """The columns that a learner was fitted to, in their order, since some go by position alone.

    A missing column is for the learner to refuse: it may be one that its pipeline drops.
    """
    names = column_names(X)
    if not fitted_names or not names or list(names) == list(fitted_names) or isinstance(X, dict):
        return X
    found = {name: name for name in set(fitted_names) & set(names)}
    spare = [name for name in names if name not in found]
    for name in fitted_names:
        if name not in found and len(matches := matching_columns(name, spare)) == 1:
            found[name] = spare.pop(spare.index(matches[0]))
    spelling = {own: name for name, own in found.items()}
    missing = [name for name in fitted_names if name not in found]
    if missing and len(missing) == len(spare):
        warnings.warn(
            f"The classifier was fitted with {listing(missing)}, which X lacks, so the learner "
            f"gets {listing(spare)} instead. Name the columns as they were named then.",
            stacklevel=2,
        )
        found.update(zip(missing, spare, strict=True))
    order = [found[name] for name in fitted_names if name in found]
    return nw.from_native(X)[:, order].rename(spelling).to_native()


def as_fitted(X: Any, model: Any) -> Any:
    """X in the order of a model that is already fitted, if it has the same columns."""
    # LightGBM remembers a space in a name as an underscore.
    own = {name.replace(" ", "_"): name for name in column_names(X)}
    fitted_names = [str(name).replace(" ", "_") for name in getattr(model, "feature_names_in_", ())]
    same = len(own) == len(column_names(X)) and sorted(own) == sorted(fitted_names)
    return arranged(X, [own[name] for name in fitted_names]) if same else X
