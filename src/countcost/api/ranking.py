"""A ranking, straight from arrays, lists or series."""

from typing import TYPE_CHECKING, Any

from countcost.api.arrays import class_positions, read_columns
from countcost.api.parameters import documented
from countcost.core.errors import InputError, listing
from countcost.core.labels import (
    need_positive,
    settle_classes,
)
from countcost.metrics import ranking as numbers
from countcost.metrics.sorted_scores import sweep_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Ranking(numbers.Ranking):
    # The figures are a layer below the charts, so only this class can draw them.
    __doc__ = numbers.Ranking.__doc__

    def plot(self, name: str, ax: "Axes | None" = None, *, label: str | None = None) -> "Axes":
        """Draw a curve on `ax`, or on a new pyplot figure, and return the axes.

        Parameters
        ----------
        name : {"roc", "precision_recall", "gains", "lift"}
            The chart's name.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on. Rankings that are there already stay, each in its own colour.
        label : str, optional
            The model's name in the legend.
        """
        from countcost.report.charts import drawing

        return drawing.plot_ranking(self, name, ax, label)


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
    >>> from countcost import Costs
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
    scored = columns.numbers
    return Ranking(
        tuple(classes), *sweep_rows(is_positive, scored["scores"], scored.get("weights"))
    )
