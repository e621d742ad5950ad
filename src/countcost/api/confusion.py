"""A confusion matrix, straight from arrays, lists or series."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from countcost.api.arrays import class_positions, read_columns
from countcost.api.parameters import documented
from countcost.core.labels import (
    check_class_count,
    listed_names,
    settle_classes,
)
from countcost.metrics.confusion import Confusion
from countcost.metrics.tally import count_pairs


@documented
def confusion(
    actual: Any,
    predicted: Any,
    weights: Any = None,
    classes: Iterable[object] | None = None,
    positive: object = None,
) -> Confusion:
    """Count the cases of each actual class (rows) by predicted class (columns).

    Parameters
    ----------
    actual : list, array or series
        Each case's actual class.
    predicted : list, array or series
        Each case's predicted class.
    classes : list of labels, optional
        The classes and their order, which weighted kappa depends on. Without it they are sorted,
        except that the positive one of two comes first.
    positive : label, optional
        The positive class of two. It is implied for 0/1, -1/1, false/true and no/yes.

    Examples
    --------
    >>> from countcost import Costs
    >>> counts = confusion([1, 0, 0], [0, 1, 1])
    >>> print(counts)
            predicted
    actual  1  0
    1       0  1
    0       2  0
    >>> counts.total_cost(Costs.binary(fn=9, fp=1))
    11.0
    """
    columns = read_columns({"actual": actual, "predicted": predicted}, {}, weights)
    truth, guess = columns.labels["actual"], columns.labels["predicted"]
    listed = None if classes is None else listed_names(classes, "classes")
    found, chosen = settle_classes([*truth.spellings(), *guess.spellings()], listed, positive)
    check_class_count(len(found), "'actual' with 'predicted'")
    rows, cells = (
        class_positions(columns, "actual", found),
        class_positions(columns, "predicted", found),
    )
    shape = len(rows), len(cells)
    by_spelling = count_pairs(truth.codes, guess.codes, columns.numbers.get("weights"), shape)
    counts = np.zeros((len(found), len(found)))
    np.add.at(counts, np.ix_(rows, cells), by_spelling)
    return Confusion(counts, found, found, chosen)
