"""Every action's expected cost, from probabilities that the caller trusts."""

from collections.abc import Iterable
from typing import Any

from countcost.api.parameters import documented
from countcost.api.probabilities import decided
from countcost.core.types import Floats
from countcost.problem.given_costs import CostsLike


@documented
def expected_costs(
    probabilities: Any,
    costs: CostsLike,
    *,
    classes: Iterable[object] | None = None,
    positive: object = None,
    data: Any = None,
) -> dict[Any, Floats]:
    """What each action is expected to cost for each case.

    Parameters
    ----------
    costs : Costs, dict or path
        What each action costs for each class.
    classes : list of labels, optional
        The class of each column of an array, such as `model.classes_`.
    data : path, data frame or dict of columns, optional
        The columns that cost formulas use, with a row for each case.

    Examples
    --------
    >>> from countcost import Costs
    >>> expected_costs([0.5], Costs.binary(fn=10_000, fp=10))
    {1: array([5.]), 0: array([5000.])}
    """
    labels, _, each = decided(probabilities, costs, classes, data, {"positive": positive})
    return dict(zip(labels, each, strict=True))
