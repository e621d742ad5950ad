"""Cost as a scikit-learn score."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.utils.metadata_routing import MetadataRequest

from countcost.core.costs import is_constant, listed_classes
from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import Names, label_text
from countcost.core.types import Floats, Ints
from countcost.core.weights import check_weights
from countcost.learn.estimators.cost_weights import targets_and_weights
from countcost.learn.estimators.fits import scores
from countcost.learn.estimators.parts import parts
from countcost.learn.estimators.row_costs import RowCosts, row_costs, warn_of_doubts
from countcost.policy.least_cost import expected_costs, least_cost_action
from countcost.problem.given_costs import CostsLike, load_costs
from countcost.tables.cells.arrays import read_arrays


def cost_scorer(costs: CostsLike, *, positive: object = None) -> "CostScorer":
    """A `scoring=` for `GridSearchCV` and `cross_validate`: minus the mean cost per case.

    Higher is better, as scikit-learn expects. It charges whatever `predict` returns, and cost
    formulas read the columns of X as it is before any pipeline. A plain model predicts the
    likeliest class whatever the costs, so search over `ExpectedCostClassifier(model, costs)`.

    Parameters
    ----------
    costs : Costs, path or None
        The costs, or their file. With None, every error costs 1.
    positive : label or callable, optional
        The positive class for `Costs.binary`, where it is not implied. A function, such as `max`,
        picks it from the list of classes.

    Examples
    --------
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
        classes = list(getattr(estimator, "classes_", ()))
        charged = self._charge(y, estimator.predict(X), classes, X, sample_weight)
        if charged.repeats_costs:
            warnings.warn(
                "The sample_weight that reached the scorer is that of cost_weights, so the costs "
                "count twice. Give no weights, and search over WeightedClassifier(model, costs).",
                stacklevel=2,
            )
        elif not any(map(_is_told_the_costs, parts(estimator))):
            if is_constant(charged.rows.costs):
                warn_of_doubts(charged.rows, X)
            if _could_decide_better(estimator, X, charged):
                warnings.warn(
                    "cost_scorer charges predict, which ignores the costs: deciding by them would "
                    "be clearly cheaper, so a search may pick the wrong model. Score "
                    "ExpectedCostClassifier(model, costs) instead.",
                    stacklevel=2,
                )
        return charged.score

    def _charge(
        self, y: Any, said: Any, known: Sequence[Any], X: Any, sample_weight: Any
    ) -> "_Charged":
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        read = read_arrays({"y": y, "predicted": said}, weights)
        if weights:
            check_weights(read.numbers["sample_weight"], "sample_weight", read.where)
        actual, predicted = read.labels["y"], read.labels["predicted"]

        # A fold may lack a class that the estimator or the costs know, or hold one that is new.
        classes = list(known)
        listed = listed_classes(load_costs(self.costs, None)) or ()
        for label in [*actual.spellings(), *listed]:
            if Names(map(label_text, classes)).find(label) is None:
                classes.append(label)
        names = Names(map(label_text, classes))
        codes = actual.recode([names.index(name, "class") for name in actual.names])
        positive = self.positive(list(known)) if callable(self.positive) else self.positive
        rows = row_costs(self.costs, np.array(names.names), positive, codes, X)
        actions = predicted.recode([_action(name, rows) for name in predicted.names])
        return _Charged(rows, actions, read.numbers.get("sample_weight"))

    # TunedThresholdClassifierCV takes a scorer apart by these three names, and a search asks the
    # fourth. scikit-learn has no public way to offer them.
    _sign = 1

    @property
    def _kwargs(self) -> dict[str, object]:
        """So that the threshold is one on the positive class's score."""
        named = self.positive is not None and not callable(self.positive)
        return {"pos_label": self.positive} if named else {}

    def _score_func(
        self, y: Any, predicted: Any, sample_weight: Any = None, pos_label: object = None
    ) -> float:
        if (costs := load_costs(self.costs, None)) is not None and not is_constant(costs):
            raise InputError(
                "TunedThresholdClassifierCV does not show X to its scorer, and these costs are "
                "formulas of its columns. Use ThresholdClassifier or ExpectedCostClassifier."
            )
        classes = np.union1d(np.asarray(y), predicted).tolist()
        return self._charge(y, predicted, classes, None, sample_weight).score

    def _accept_sample_weight(self) -> bool:
        return True

    def get_metadata_routing(self) -> Any:
        """With routing on, ask for any `sample_weight`, which is what happens with it off."""
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    # The name by which scikit-learn 1.6 asks.
    _get_metadata_request = get_metadata_routing


@dataclass(frozen=True)
class _Charged:
    """Cases, the action taken for each, and any weights."""

    rows: RowCosts
    actions: Ints
    weights: Floats | None

    def paid(self, actions: Ints) -> Floats:
        return self.rows.own_costs[np.arange(len(self.actions)), actions]

    @property
    def score(self) -> float:
        return 0.0 - float(np.average(self.paid(self.actions), weights=self.weights))

    @property
    def repeats_costs(self) -> bool:
        """Whether the weights are unequal, and in proportion to what is at stake."""
        if self.weights is None or not np.ptp(self.weights):
            return False
        targets, stakes = targets_and_weights(self.rows)
        stakes = np.where(targets == self.rows.actual, stakes, 0)
        return np.allclose(self.weights * stakes.sum(), stakes * self.weights.sum(), atol=0)


def _is_told_the_costs(part: Any) -> bool:
    sets_threshold = isinstance(part, FixedThresholdClassifier | TunedThresholdClassifierCV)
    return sets_threshold or getattr(part, "costs", None) is not None


def _could_decide_better(estimator: Any, X: Any, charged: _Charged) -> bool:
    """Whether least expected cost beats `predict` on these cases by two standard errors.

    The cases must show it, since nothing else tells a model that was fitted with cost weights.
    """
    has_probabilities, rows = hasattr(estimator, "predict_proba"), charged.rows
    # Scoring needs only `predict`, so a model whose scores cannot be read is still scored.
    try:
        found = scores(estimator, X, np.asarray(estimator.classes_))
    except (AttributeError, NotImplementedError, ValueError):
        return False
    probabilities = found if has_probabilities else softmax(found, axis=1)
    costs = expected_costs(list(probabilities.T), rows.cells[: found.shape[1]])
    best = np.asarray(least_cost_action(costs))
    saved = charged.paid(charged.actions) - charged.paid(best)
    saved *= 1 if charged.weights is None else charged.weights
    return bool(saved.sum() > 2 * np.linalg.norm(saved))


def _action(label: str, rows: RowCosts) -> int:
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
