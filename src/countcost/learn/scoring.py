"""Cost as a scikit-learn score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.metadata_routing import MetadataRequest

from countcost.core.costs import listed_classes
from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import Names, label_text
from countcost.core.weights import check_weights
from countcost.learn.pricing import Priced, priced
from countcost.tables.arrays import read_arrays
from countcost.tables.layout import load_costs
from countcost.tables.options import CostsLike


def cost_scorer(costs: CostsLike, *, positive: object = None) -> "CostScorer":
    """A `scoring=` for `GridSearchCV` and `cross_validate`: minus the mean cost per case.

    Higher is better, as scikit-learn expects. It charges whatever `predict` returns, and cost
    formulas read the columns of X as it is before any pipeline.

    >>> from sklearn.dummy import DummyClassifier
    >>> from countcost import Costs
    >>> X, y = [[0]] * 4, [1, 0, 0, 0]
    >>> cost_scorer(Costs.binary(fn=10, fp=1))(DummyClassifier().fit(X, y), X, y)
    -2.5
    """
    return CostScorer(load_costs(costs, None), positive)


@dataclass(frozen=True)
class CostScorer:
    """What `cost_scorer` returns."""

    costs: CostsLike
    positive: object

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        read = read_arrays({"y": y, "predicted": estimator.predict(X)}, weights)
        if weights:
            check_weights(read.numbers["sample_weight"], "sample_weight", read.where)
        actual, predicted = read.labels["y"], read.labels["predicted"]

        # A fold may lack a class that the estimator or the costs know, or hold one that is new.
        classes = list(getattr(estimator, "classes_", ()))
        listed = listed_classes(load_costs(self.costs, None)) or ()
        for label in [*actual.spellings(), *listed]:
            if Names(map(label_text, classes)).find(label) is None:
                classes.append(label)
        names = Names(map(label_text, classes))
        codes = actual.recode([names.index(name, "class") for name in actual.names])
        positive = self.positive
        if callable(positive):
            positive = positive(list(estimator.classes_))
        rows = priced(self.costs, np.array(names.names), positive, codes, X)

        actions = predicted.recode([_action(name, rows) for name in predicted.names])
        paid = rows.own_costs[np.arange(read.rows), actions]
        return 0.0 - float(np.average(paid, weights=read.numbers.get("sample_weight")))

    def get_metadata_routing(self) -> Any:
        """With routing on, ask for any `sample_weight`, which is what happens with it off."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request


def _action(label: str, rows: Priced) -> int:
    """A prediction names an action; with two classes and two actions, a class will do."""
    action = Names(rows.costs.actions).find(label)
    if action is not None:
        return action
    if rows.flagging is None:
        raise InputError(
            f"The estimator predicts {quote(label)}, but the actions are "
            f"{listing(rows.costs.actions)}. Wrap it in ExpectedCostClassifier, which chooses "
            "among them."
        )
    return int(rows.right_actions[Names(rows.costs.classes).index(label, "class")])
