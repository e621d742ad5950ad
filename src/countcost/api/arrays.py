"""A confusion matrix or a ranking, straight from arrays, lists or series."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import (
    Names,
    check_class_count,
    listed_names,
    merged_spellings,
    need_positive,
    settle_classes,
)
from countcost.core.weights import check_weights
from countcost.metrics.confusion import Confusion
from countcost.metrics.ranking import Ranking, rank
from countcost.metrics.tally import count_pairs
from countcost.tables.cells.arrays import read_arrays
from countcost.tables.cells.columns import Columns


def confusion(
    actual: Any,
    predicted: Any,
    weights: Any = None,
    classes: Iterable[object] | None = None,
    positive: object = None,
) -> Confusion:
    """Count the cases of each actual class (rows) by predicted class (columns).

    The columns are lists, arrays or series of one length. A case with a weight counts that many
    times. `classes` fixes the classes and their order, which weighted kappa depends on; without
    it they are sorted, except that the positive one of two comes first. `positive` is implied for
    0/1, -1/1, false/true and no/yes.

    >>> from countcost.core.costs import Costs
    >>> counts = confusion([1, 0, 0], [0, 1, 1])
    >>> print(counts)
            predicted
    actual  1  0
    1       0  1
    0       2  0
    >>> counts.total_cost(Costs.binary(fn=9, fp=1))
    11.0
    """
    columns = _read({"actual": actual, "predicted": predicted}, {}, weights)
    truth, guess = columns.labels["actual"], columns.labels["predicted"]
    listed = None if classes is None else listed_names(classes, "classes")
    found, chosen = settle_classes([*truth.spellings(), *guess.spellings()], listed, positive)
    check_class_count(len(found), "'actual' with 'predicted'")
    rows, cells = _positions(columns, "actual", found), _positions(columns, "predicted", found)
    shape = len(rows), len(cells)
    by_spelling = count_pairs(truth.codes, guess.codes, columns.numbers.get("weights"), shape)
    counts = np.zeros((len(found), len(found)))
    np.add.at(counts, np.ix_(rows, cells), by_spelling)
    return Confusion(counts, found, found, chosen)


def ranking(actual: Any, scores: Any, weights: Any = None, positive: object = None) -> Ranking:
    """Sort one model's scores, for the exact counts at every threshold.

    Higher scores mean more likely positive, and any finite numbers will do. A case with a weight
    counts that many times. `positive` is implied for 0/1, -1/1, false/true and no/yes, and must
    otherwise be named.

    >>> from countcost.core.costs import Costs
    >>> ranks = ranking(["ok", "fraud", "ok", "fraud"], [0.1, 0.4, 0.6, 0.9], positive="fraud")
    >>> ranks.auc
    0.75
    >>> best = ranks.cheapest(Costs.binary(fn=5, fp=1))
    >>> best.threshold, best.total_cost
    (0.4, 1.0)
    """
    columns = _read({"actual": actual}, {"scores": scores}, weights)
    truth = columns.labels["actual"]
    classes, chosen = settle_classes(truth.spellings(), None, positive)
    if len(classes) != 2:
        raise InputError(
            f"A ranking needs two classes, but 'actual' holds {len(classes)}: {listing(classes)}. "
            "Correct any stray label, or give True and False, as in actual == 'fraud'."
        )
    need_positive(classes, chosen)
    positions = _positions(columns, "actual", classes)
    if positions.count(0) == 1:
        is_positive = truth.codes == positions.index(0)
    else:
        is_positive = truth.recode(positions) == 0
    return rank(is_positive, columns.numbers["scores"], columns.numbers.get("weights"), classes)


def _read(labels: dict[str, Any], numbers: dict[str, Any], weights: Any) -> Columns:
    columns = read_arrays(labels, numbers if weights is None else {**numbers, "weights": weights})
    for name, column in columns.labels.items():
        check_class_count(len(column.names), quote(name))
    if weights is not None:
        check_weights(columns.numbers["weights"], "weights", columns.where)
    return columns


def _positions(columns: Columns, name: str, classes: Sequence[str]) -> list[int]:
    """The class of each of a column's spellings."""
    labels, known = columns.labels[name], Names(classes)
    positions = []
    for code, spelling in enumerate(labels.names):
        position = known.find(spelling)
        if position is None:
            row = int((labels.codes == code).argmax())
            raise InputError(
                f"{quote(name)} is {quote(spelling)} at {columns.where(row)}, but the classes are "
                f"{listing(classes)}. Correct the label, or add it to the classes."
            )
        positions.append(position)
    for notice in merged_spellings(labels.names, positions, quote(name)):
        warnings.warn(notice.message, stacklevel=3)
    return positions
