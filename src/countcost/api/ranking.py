"""A ranking, straight from arrays, lists or series."""

from typing import Any

from countcost.api.arrays import class_positions, read_columns
from countcost.api.parameters import documented
from countcost.core.errors import InputError, listing
from countcost.core.labels import (
    need_positive,
    settle_classes,
)
from countcost.metrics.ranking import Ranking, rank


@documented
def ranking(actual: Any, scores: Any, weights: Any = None, positive: object = None) -> Ranking:
    """Sort one model's scores, for the exact counts at every threshold.

    Parameters
    ----------
    actual : list, array or series
        Each case's actual class, of two.
    scores : list, array or series
        Any finite numbers, higher for the positive class.

    Examples
    --------
    >>> from countcost.core.costs import Costs
    >>> ranks = ranking(["ok", "fraud", "ok", "fraud"], [0.1, 0.4, 0.6, 0.9], positive="fraud")
    >>> ranks.auc
    0.75
    >>> best = ranks.cheapest(Costs.binary(fn=5, fp=1))
    >>> best.threshold, best.total_cost
    (0.4, 1.0)
    """
    columns = read_columns({"actual": actual}, {"scores": scores}, weights)
    truth = columns.labels["actual"]
    classes, chosen = settle_classes(truth.spellings(), None, positive)
    if len(classes) != 2:
        raise InputError(
            f"A ranking needs two classes, but 'actual' holds {len(classes)}: {listing(classes)}. "
            "Correct any stray label, or give True and False, as in actual == 'fraud'."
        )
    need_positive(classes, chosen)
    positions = class_positions(columns, "actual", classes)
    if positions.count(0) == 1:
        is_positive = truth.codes == positions.index(0)
    else:
        is_positive = truth.recode(positions) == 0
    return rank(is_positive, columns.numbers["scores"], columns.numbers.get("weights"), classes)
