"""What each case weighs in training, and samples drawn in proportion to that."""

import warnings
from typing import Any

import numpy as np

from countcost.core.costs import listed_classes
from countcost.core.errors import InputError, listing
from countcost.core.labels import Names, check_class_count, settle_classes
from countcost.core.types import Floats, Ints
from countcost.core.wording import cases
from countcost.learn.estimators.row_costs import RowCosts, row_costs, warn_of_doubts
from countcost.problem.given_costs import CostsLike, load_costs
from countcost.tables.cells.arrays import read_arrays
from countcost.tables.table import open_table

SAMPLINGS = ("under", "over", "rejection")
# At steep costs oversampling would fill the memory. Past this growth, the cheap cases are thinned.
_MOST_GROWTH = 20


def cost_weights(
    actual: Any, costs: CostsLike, *, positive: object = None, data: Any = None
) -> Floats:
    """A `sample_weight` for any learner: what a wrong action loses against the right one.

    Where there are several wrong actions, it is their mean loss. The weights are in the costs'
    own unit; divide by their mean to leave a learner's regularisation as it was.

    Parameters
    ----------
    actual : array-like
        Each case's actual class.
    costs : Costs, path or None
        The costs, or their file. With None, every error costs 1.
    positive : label or callable, optional
        The positive class for `Costs.binary`, where it is not implied. A function, such as `max`,
        picks it from the list of classes.
    data : path, data frame or dict of columns, optional
        The columns that cost formulas use, with one row for each case.

    Examples
    --------
    >>> from countcost import Costs
    >>> cost_weights([1, 0, 0], Costs.binary(tp=-100, fn=10, fp=50)).tolist()
    [110.0, 50.0, 50.0]
    """
    labels = read_arrays({"actual": actual}, {}).labels["actual"]
    check_class_count(len(labels.names), "'actual'")
    given = load_costs(costs, None)
    if callable(positive):
        positive = positive(np.unique(np.asarray(actual)).tolist())
    classes, chosen = settle_classes(labels.spellings(), listed_classes(given), positive)
    names = Names(classes)
    codes = labels.recode([names.index(name, "class") for name in labels.names])
    table = None if data is None else open_table(data).frame()
    if table is not None and table.height != len(codes):
        raise InputError(
            f"There are {len(codes):,} actual classes and {table.height:,} rows of data. "
            "Give one row per case."
        )
    rows = row_costs(given, np.array(classes), chosen, codes, table)
    warn_of_doubts(rows, table)
    need_every_action(rows)
    if len(rows.costs.actions) < len(rows.classes):
        warnings.warn(
            "Some classes share an action. Give those one label before training with these "
            "weights, as WeightedClassifier does, or the action gets only part of its weight.",
            stacklevel=2,
        )
    targets, weights = targets_and_weights(rows)
    if (turned := targets != rows.actual).any():
        warnings.warn(
            f"For {cases(int(turned.sum()))} a mistake costs less than the right answer, which no "
            "weight can express, so they weigh 0. WeightedClassifier relabels such cases.",
            stacklevel=2,
        )
    return np.where(turned, 0.0, weights)


def need_every_action(rows: RowCosts) -> None:
    """Refuse costs with an action that a learner of classes could never choose."""
    if missed := rows.out_of_reach:
        raise InputError(
            f"Weighting and resampling choose only among the classes' own best actions, and so "
            f"never {listing(missed)}. Use ExpectedCostClassifier or MetaCostClassifier."
        )


def targets_and_weights(rows: RowCosts) -> tuple[Ints, Floats]:
    """The class to train on for each row, and what getting it wrong would lose.

    That is the actual class, unless the row's own costs make another's action cheaper, as when a
    call costs more than this customer could bring in. With two actions, the weighted error then
    differs from the cost by a constant.
    """
    right, each = rows.right_actions, np.arange(len(rows.actual))
    own = rows.own_costs
    by_class = own[:, right[: len(rows.classes)]]
    keeps = by_class[each, rows.actual] <= by_class.min(axis=1)
    targets = np.where(keeps, rows.actual, by_class.argmin(axis=1))
    losses = np.maximum(own - by_class[each, targets][:, None], 0)
    return targets, losses.sum(axis=1) / (own.shape[1] - 1)


def resample(targets: Ints, weights: Floats, sampling: str, random: np.random.RandomState) -> Ints:
    """Row numbers, among which each row is expected in proportion to its weight.

    "under" keeps the size of the dearest class, and "over" that of the cheapest. "rejection" keeps
    each row at random, and the dearest row for sure (Zadrozny, Langford and Abe, 2003).
    """
    if sampling == "rejection":
        return np.flatnonzero(random.random_sample(len(weights)) * weights.max() < weights)
    groups = [np.flatnonzero(targets == k) for k in np.unique(targets[weights > 0])]
    means = [weights[group].mean() for group in groups]
    unit = max(means) if sampling == "under" else max(min(means), weights.mean() / _MOST_GROWTH)
    drawn = []
    for group in map(random.permutation, groups):
        # Systematic sampling: each row's copies and each class's size are within one of their due.
        ends = np.floor(np.cumsum(weights[group] / unit) + random.random_sample())
        drawn.append(np.repeat(group, np.diff(ends, prepend=0).astype(np.intp)))
    # Shuffled, for learners that depend on the order of the rows.
    return random.permutation(np.concatenate(drawn))
