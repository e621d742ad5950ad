"""The probabilities that `decide` and `expected_costs` are given, read and decided."""

import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from countcost.core.costs import listed_classes
from countcost.core.errors import InputError, listing
from countcost.core.labels import Names, label_text, listed_names, settle_classes
from countcost.core.types import Floats, Ints
from countcost.engines.choosing import refuse_engine
from countcost.engines.loading import WholeTable
from countcost.evaluation.unlabelled import Unlabelled, decide_rows, prepare
from countcost.problem.given_costs import CostsLike, load_costs
from countcost.problem.keywords import classes_of, models_of
from countcost.problem.options import Options
from countcost.tables.cells.arrays import library
from countcost.tables.table import open_table


def decided(
    probabilities: Any,
    costs: CostsLike,
    classes: Iterable[object] | None,
    data: Any,
    given: dict[str, Any],
) -> tuple[list[Any], Ints, list[Floats]]:
    """The actions as the caller would name them, each case's choice, and the expected costs."""
    cases, labels = prepared(probabilities, costs, classes, data, given)
    for notice in cases.warnings:
        warnings.warn(notice.message, stacklevel=3)
    assert cases.engine.arrays is not None
    actions, each = decide_rows(cases.rule, cases.engine.arrays)
    return labels, actions, each or []


def prepared(
    probabilities: Any,
    costs: CostsLike,
    classes: Iterable[object] | None,
    data: Any,
    given: dict[str, Any],
) -> tuple[Unlabelled, list[Any]]:
    """The checked cases, and the actions as the caller would name them."""
    for source in (probabilities, data):
        refuse_engine(source, "An array of results")
    labels = (
        None
        if classes is None
        else list(listed_names(classes, "classes") if isinstance(classes, str) else classes)
    )
    costs = load_costs(costs, classes_of(labels))
    columns = _by_class(probabilities, labels)
    given_columns = {} if data is None else open_table(data).frame().to_dict()
    # A formula may use a column of the data that has the very name we would give ours.
    word = "probability"
    while any(name.strip().casefold().partition(" of ")[0] == word for name in given_columns):
        word += "_"
    if columns is None:
        models = models_of(score=word)
        table = {
            word: np.atleast_1d(probabilities) if np.isscalar(probabilities) else probabilities
        }
        if labels is None and not listed_classes(costs) and given["positive"] is None:
            labels = [1, 0]
    else:
        models = models_of(proba=word + " of {}")
        table = {f"{word} of {label_text(label)}": values for label, values in columns.items()}
        given_names, needed = Names(map(label_text, columns)), listed_classes(costs) or ()
        if needed and all(given_names.find(label) is None for label in needed):
            raise InputError(
                f"The probabilities have the columns {listing(columns)}. Name them for the "
                f"classes: {listing(needed)}."
            )
        labels = labels or (None if listed_classes(costs) else list(columns))
    names = None
    if labels is not None:
        listed = listed_names(labels, "classes")
        names = settle_classes([], listed, given["positive"], keep_order=False)[0]
    options = Options(models=models, costs=costs, classes=names, rule="bayes", folds=False, **given)
    cases = prepare(WholeTable(open_table(given_columns | table)), options)
    if any(_are_shuffled(values, data) for values in table.values()):
        warnings.warn(
            "The probabilities and data= have the same pandas index in different orders, and rows "
            "are matched by position. Align them with .reindex().",
            stacklevel=4,
        )
    own = {label_text(label): label for label in labels or columns or ()}
    return cases, [own.get(action, action) for action in cases.rule.costs.actions]


def _are_shuffled(values: Any, data: Any) -> bool:
    """Whether two pandas objects have the same index, in different orders."""
    if not (hasattr(values, "iloc") and hasattr(data, "iloc")) or values.index.equals(data.index):
        return False
    # A frame made of predict_proba's array is numbered afresh, and is in the data's order.
    fresh = np.array_equal(values.index, np.arange(len(values)))
    return not fresh and len(values) == len(data) and bool(values.index.isin(data.index).all())


def _by_class(probabilities: Any, classes: list[Any] | None) -> dict[Any, Any] | None:
    """A column for each class, or None if there is one column alone."""
    if isinstance(probabilities, Mapping):
        return {k: [v] if np.isscalar(v) else v for k, v in probabilities.items()}
    if library(probabilities) == "polars" and hasattr(probabilities, "collect"):
        return open_table(probabilities).frame().to_dict()
    if hasattr(probabilities, "columns"):
        names = getattr(probabilities, "column_names", probabilities.columns)
        return {name: probabilities[name] for name in names}
    values = (
        np.asarray(probabilities, dtype=object)
        if isinstance(probabilities, list)
        else probabilities
    )
    if np.ndim(values) < 2:
        return None
    if classes is None or np.shape(values)[1:] != (len(classes),):
        raise InputError(
            f"The probabilities have {np.shape(values)[-1]} columns, and columns are matched by "
            "name, never by position. Name each one, as in classes=model.classes_."
        )
    return dict(zip(classes, np.asarray(values).T, strict=True))
