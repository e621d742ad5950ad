"""The action of least expected cost, from probabilities that the caller trusts."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from countcost.api.parameters import documented
from countcost.api.probabilities import decided
from countcost.engines.engine_table import engine_of
from countcost.problem.given_costs import CostsLike
from countcost.problem.keywords import texts_of
from countcost.problem.options import Settings


@documented
def decide(
    probabilities: Any,
    costs: CostsLike,
    *,
    classes: Iterable[object] | None = None,
    positive: object = None,
    data: Any = None,
    capacity: Settings = None,
    per: str | None = None,
    period: str | None = None,
    force: str | Sequence[str] | None = None,
) -> Any:
    """The action of least expected cost for each case.

    Where the actions are the classes, they come back as they were given, and as 1 and 0 if no
    class was named.

    A DuckDB relation, or a Spark or Dask frame, has a column named for each class and any that the
    formulas use. It comes back lazily with a column `action` of text, null for an unsound row.

    Parameters
    ----------
    costs : Costs, dict or path
        What each action costs for each class.
    classes : list of labels, optional
        The class of each column of an array, such as `model.classes_`.
    data : path, data frame or dict of columns, optional
        The columns that cost formulas, `per` and `force` use, with a row for each case.
    force : str or list of str, optional
        Actions that some cases must get, such as "decline if age < 18". The first match wins.

    Examples
    --------
    >>> from countcost import Costs
    >>> decide({"ill": [0.3, 0.0001], "well": [0.7, 0.9999]},
    ...        Costs.binary(fn=10_000, fp=10), positive="ill").tolist()
    ['ill', 'well']
    """
    options = {"positive": positive, "capacity": capacity, "per": per, "period": period}
    options["force"] = texts_of(force, "force")
    if engine_of(probabilities) is not None:
        from countcost.api import lazy_decisions

        return lazy_decisions.by_costs(probabilities, costs, classes, data, options)
    labels, actions, _ = decided(probabilities, costs, classes, data, options)
    return np.array(labels, dtype=object if len(set(map(type, labels))) > 1 else None)[actions]
