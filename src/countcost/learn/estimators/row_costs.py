"""Costs as scikit-learn meets them: bound to the labels in y, and computed from the columns of X.

A formula reads X itself, so a row's costs go wherever the row goes and need no metadata routing.
"""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from countcost.core.costs import MAX_COST, Costs, bind, flagging_action, listed_classes
from countcost.core.errors import InputError, listing, quote
from countcost.core.formulas import Formula, parse_formula
from countcost.core.labels import Names, implied_positive, label_text
from countcost.core.ops import NUMPY
from countcost.core.types import Column, Floats, Ints
from countcost.learn.estimators.by_name import column_names
from countcost.problem.cost_checks import check_costs
from countcost.problem.given_costs import CostsLike, load_costs
from countcost.problem.rows import Rows, Text
from countcost.tables.cells.arrays import read_arrays
from countcost.tables.cells.columns import row_number

Values: TypeAlias = NDArray[Any]
# For each class and action, a number or one number per row.
CostCells: TypeAlias = list[list[Column]]


@dataclass(frozen=True)
class RowCosts:
    """Labelled rows and what each action costs for them.

    The first rows of `costs` are those of `classes`; any others are of classes that did not occur.
    """

    costs: Costs
    classes: Values
    positive: int
    actual: Ints
    cells: CostCells

    @property
    def own_costs(self) -> Floats:
        """Rows by actions: what each action costs for the row's actual class."""
        return np.column_stack(as_rows(self.cells, {}, self.actual).own_costs)

    @property
    def mean_costs(self) -> Floats:
        """The mean cost of each class and action. A class without rows takes the mean of all."""
        means = np.empty((len(self.cells), len(self.costs.actions)))
        for k, row in enumerate(self.cells):
            here = self.actual == k
            means[k] = [np.mean(c[here] if np.ndim(c) and here.any() else c) for c in row]
        return means

    @property
    def flagging(self) -> int | None:
        """With two classes and two actions, the action for high scores."""
        if (len(self.costs.classes), len(self.costs.actions)) != (2, 2):
            return None
        return flagging_action(self.costs, self.positive, self.mean_costs)

    @property
    def right_actions(self) -> Ints:
        """The action that a prediction of each class stands for."""
        if self.costs.actions == self.costs.classes:
            return np.arange(len(self.costs.classes))
        if (flagging := self.flagging) is not None:
            return np.array([flagging if k == self.positive else 1 - flagging for k in (0, 1)])
        return np.asarray(self.mean_costs.argmin(axis=1))

    @property
    def out_of_reach(self) -> list[str]:
        """The actions, such as a review, that no predicted class stands for."""
        right = self.right_actions
        return [action for a, action in enumerate(self.costs.actions) if a not in right]

    @property
    def actions(self) -> Values:
        """The actions as predictions name them: as y does, where they are the classes."""
        if self.costs.actions != self.costs.classes:
            return np.array(self.costs.actions)
        if not (absent := self.costs.classes[len(self.classes) :]):
            return self.classes
        if self.classes.dtype.kind in "iuf":
            with suppress(ValueError):
                return np.append(self.classes, np.array(absent).astype(self.classes.dtype))
        return np.array([*self.classes.tolist(), *absent], dtype=object)


def row_costs(
    costs: CostsLike, classes: Values, positive: object, actual: Ints, X: Any
) -> RowCosts:
    """Bind costs to `classes`, which `actual` indexes, and compute any formulas from X."""
    names = [label_text(label) for label in classes.tolist()]
    # A Weka file has no labels, and the sorted ones here could transpose it, so it is refused.
    given = load_costs(costs, None)
    if listed := listed_classes(given):
        found = set(map(Names(listed).find, names))
        if None not in found:
            names += [label for k, label in enumerate(listed) if k not in found]
    if callable(positive):
        positive = positive(classes.tolist())
    if positive is None:
        chosen = implied_positive(names)
    else:
        chosen = names[Names(names).index(positive, "class")]
    bound = bind(given, names, chosen, column_names(X))
    # Costs that name their classes need no positive one, and then either direction will do.
    index = len(classes) - 1 if chosen is None else names.index(chosen)
    return RowCosts(bound, classes, index, actual, cells_of(bound, X))


def as_rows(cells: CostCells, numbers: Mapping[str, Column], actual: Column = 0) -> Rows:
    """Cases as the rest of the library holds them, with their costs already computed."""
    return Rows(NUMPY, cells, numbers, predicted={}, number=None, actual=actual)


def cells_of(costs: Costs, X: Any) -> CostCells:
    """Each entry's value for the rows of X. Constants stay constants."""
    formulas, numbers = _formulas(costs, X)

    def lookup(column: str, table: Mapping[str, float]) -> Column:
        labels = read_arrays({column: X[column]}, {}).labels[column]
        return Text(labels.names, labels.codes).lookup(table, 0.0, NUMPY)

    values = {text: formula.evaluate(numbers, lookup=lookup) for text, formula in formulas.items()}
    for text, value in values.items():
        if (unsound := ~(np.abs(np.atleast_1d(value)) <= MAX_COST)).any():
            raise InputError(
                f"In {row_number(int(unsound.argmax()))}, the cost {quote(text)} is not a finite "
                "number. Look for a division by zero, and guard it as in 'a / b if b > 0 else 0'."
            )
    return [[values[e] if isinstance(e, str) else e for e in row] for row in costs.entries]


def _formulas(costs: Costs, X: Any) -> tuple[dict[str, Formula], dict[str, Floats]]:
    texts = [entry for row in costs.entries for entry in row if isinstance(entry, str)]
    if not texts:
        return {}, {}
    if not (names := column_names(X)):
        raise InputError(
            f"The cost {quote(texts[0])} is a formula, and there are no named columns to compute "
            "it from. Give a data frame that holds them. A pipeline goes inside the cost-sensitive "
            "classifier, not around it, so that the costs see the columns as they were."
        )
    formulas = {text: parse_formula(text, names) for text in texts}
    used = {name: X[name] for formula in formulas.values() for name in formula.columns}
    return formulas, read_arrays({}, used).numbers if used else {}


def warn_of_doubts(rows: RowCosts, X: Any) -> None:
    """Warn, on behalf of the caller's caller, of costs that are probably not what was meant."""
    shares = np.bincount(rows.actual, minlength=len(rows.cells)) / len(rows.actual)
    doubts = [n.message for n in check_costs(rows.costs, rows.mean_costs, shares, rows.cells)]
    numbers = _formulas(rows.costs, X)[1]
    if scaled := [name for name, values in numbers.items() if _looks_scaled(values)]:
        doubts.append(
            f"The costs use {listing(scaled)}, which an earlier step seems to have rescaled. Put "
            "the pipeline inside the cost-sensitive classifier, so that it sees the real amounts."
        )
    for message in doubts:
        warnings.warn(message, stacklevel=3)


def _looks_scaled(values: Floats) -> bool:
    standard = abs(values.mean()) < 1e-5 and abs(values.std() - 1) < 1e-5
    unit_range = abs(values.min()) < 1e-9 and abs(values.max() - 1) < 1e-9
    return bool(standard or unit_range) and len(np.unique(values)) > 2
