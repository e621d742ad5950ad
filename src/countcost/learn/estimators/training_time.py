"""Training-time methods, which put the costs into the data: by weight, by sample or by label."""

from numbers import Real
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from countcost.core.errors import InputError, quote, suggest
from countcost.core.types import Floats, Ints
from countcost.learn.estimators.base import CostClassifier, positions, whole_number
from countcost.learn.estimators.cost_weights import (
    SAMPLINGS,
    need_every_action,
    resample,
    targets_and_weights,
)
from countcost.learn.estimators.fits import Fits, OneClass, class_probabilities, warn_if_certain
from countcost.learn.estimators.parts import is_frozen, weight_keyword
from countcost.learn.estimators.row_costs import RowCosts, Values
from countcost.policy.least_cost import expected_costs, least_cost_action
from countcost.problem.given_costs import CostsLike
from countcost.problem.keywords import ColumnNames


def has_probabilities(classifier: CostClassifier) -> bool:
    """Some learners, such as a stack with its default last step, know only once they are fitted."""
    fitted = getattr(classifier, "estimator_", None)
    shows_it = hasattr(fitted, "predict_proba") and not isinstance(fitted, OneClass)
    return shows_it or hasattr(classifier.estimator, "predict_proba")


class PlainClassifier(CostClassifier):
    """The learner without costs, for `train` to compare with. A class stands for its action."""

    def _learn(self, fits: Fits, rows: RowCosts) -> None:
        self.estimator_, self._right = fits.whole, rows.right_actions

    def _other_costs(self) -> Any:
        return iter(())

    def _choose(self, X: Any) -> Ints:
        return self._right[positions(self.estimator_.predict(self._features(X)), self.classes_)]

    @available_if(has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The learner's own probabilities."""
        check_is_fitted(self)
        return class_probabilities(self.estimator_, self._features(X), self.classes_)


class WeightedClassifier(CostClassifier):
    """Trains with each case weighed by what a wrong action would lose against the right one.

    `estimator` is a classifier, or a pipeline that ends in one, whose `fit` takes `sample_weight`.
    The weights are scaled to a mean of 1, so the costs' unit does not change the regularisation.

    Parameters
    ----------
    {shared parameters}

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> from countcost import Costs
    >>> model = WeightedClassifier(LogisticRegression(), Costs.binary(fn=5, fp=1))
    >>> model.fit([[0]] * 4, [1, 0, 0, 0]).predict([[0]]).tolist()
    [1]
    """

    def _learn(self, fits: Fits, rows: RowCosts) -> None:
        _need_to_refit(self)
        if weight_keyword(self.estimator) is None:
            raise InputError(
                f"The {type(self.estimator).__name__} takes no sample_weight. Use "
                "ResampledClassifier, which needs none."
            )
        targets, weights = _targets_by_action(rows)
        self.estimator_ = fits.fit(y=rows.classes[targets], weights=weights / weights.mean())
        self._right = rows.right_actions

    _choose = PlainClassifier._choose

    @available_if(has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """Each class's share of the weight, not its probability. The costs are already in it.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            The cases. Named columns are matched by name, and others by position.
        """
        check_is_fitted(self)
        return class_probabilities(self.estimator_, self._features(X), self.classes_)


class ResampledClassifier(CostClassifier):
    """Trains on samples in which each case occurs in proportion to its weight.

    For learners that take no weights.

    Parameters
    ----------
    {shared parameters}
    sampling : {"under", "over", "rejection"}, default "under"
        "under" thins the cheaper classes, "over" repeats the dearer ones, and "rejection" keeps
        each case with a probability in proportion to its weight.
    n_estimators : int, default 1
        The number of samples, whose fits are averaged.
    """

    def __init__(
        self,
        estimator: Any,
        costs: CostsLike = None,
        *,
        sampling: str = "under",
        n_estimators: int = 1,
        positive: object = None,
        ignore: ColumnNames = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            estimator, costs, positive=positive, ignore=ignore, random_state=random_state
        )
        self.sampling = sampling
        self.n_estimators = n_estimators

    def _learn(self, fits: Fits, rows: RowCosts) -> None:
        _need_to_refit(self)
        if self.sampling not in SAMPLINGS:
            hint = suggest(str(self.sampling), SAMPLINGS)
            raise InputError(f"There is no sampling {quote(self.sampling)}. {hint}")
        targets, weights = _targets_by_action(rows)
        random, y = np.random.RandomState(fits.seed), rows.classes[targets]
        self.estimators_ = [
            fits.fit(resample(targets, weights, self.sampling, random), y, member=member)
            for member in range(whole_number(self.n_estimators, "n_estimators", 1))
        ]
        # So that a row the learner would refuse is refused now, whether or not it was drawn.
        self.estimators_[0].predict(fits.X)
        self._right = rows.right_actions

    def _choose(self, X: Any) -> Ints:
        return np.asarray(self._right[self.predict_proba(X).argmax(axis=1)])

    def predict_proba(self, X: Any) -> Floats:
        """The mean probability or vote in the resampled data. The costs are already in it.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            The cases. Named columns are matched by name, and others by position.
        """
        check_is_fitted(self)
        features = self._features(X)
        each = [class_probabilities(model, features, self.classes_) for model in self.estimators_]
        return np.asarray(np.mean(each, axis=0))


class MetaCostClassifier(CostClassifier):
    """Relabels each training case with its action of least expected cost, and learns those.

    The probabilities are the mean of `n_estimators` fits to bootstrap samples, each `max_samples`
    times the size of the data (Domingos, 1999). The result is one ordinary model, `estimator_`.
    With per-row costs, it can follow the amounts only if they are among its features.

    Parameters
    ----------
    {shared parameters}
    n_estimators : int, default 10
        The number of bootstrap fits.
    max_samples : float, default 1.0
        Each bootstrap sample's size as a share of the cases, above 0 and at most 1.
    """

    def __init__(
        self,
        estimator: Any,
        costs: CostsLike = None,
        *,
        n_estimators: int = 10,
        max_samples: float = 1.0,
        positive: object = None,
        ignore: ColumnNames = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            estimator, costs, positive=positive, ignore=ignore, random_state=random_state
        )
        self.n_estimators = n_estimators
        self.max_samples = max_samples

    def _learn(self, fits: Fits, rows: RowCosts) -> None:
        _need_to_refit(self)
        members, size = whole_number(self.n_estimators, "n_estimators", 1), len(rows.actual)
        if not isinstance(self.max_samples, Real) or not 0 < float(self.max_samples) <= 1:
            raise InputError(
                f"max_samples is {quote(self.max_samples)}. Give a share of the cases, above 0 "
                "and at most 1."
            )
        random, total = np.random.RandomState(fits.seed), np.zeros((size, len(rows.classes)))
        for member in range(members):
            sample = random.randint(size, size=max(round(size * float(self.max_samples)), 1))
            total += class_probabilities(fits.fit(sample, member=member), fits.X, rows.classes)
        if members == 1:
            warn_if_certain(total, "Raise n_estimators, so that the fits can disagree.")
        costs = expected_costs(list(total.T / members), rows.cells[: len(rows.classes)])
        best = least_cost_action(costs, rows.flagging)
        used, codes = np.unique(np.broadcast_to(best, size), return_inverse=True)
        labels = rows.actions[used]
        if rows.classes.dtype.kind in "iuf" and labels.tolist() != rows.classes.tolist():
            # A learner that was given numbers, such as XGBoost, may take only 0, 1, 2 and so on.
            labels = np.arange(len(used))
        self._used: Ints = used
        self._labels: Values = labels
        self.estimator_: Any = fits.fit(y=labels[codes])

    def _choose(self, X: Any) -> Ints:
        return self._used[positions(self.estimator_.predict(self._features(X)), self._labels)]

    @available_if(has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The probability that each of `actions_` is the one to take. The costs are already in it.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            The cases. Named columns are matched by name, and others by position.
        """
        check_is_fitted(self)
        found = class_probabilities(self.estimator_, self._features(X), self._labels)
        return found @ np.eye(len(self.actions_))[self._used]


def _need_to_refit(classifier: CostClassifier) -> None:
    if is_frozen(classifier.estimator):
        raise InputError(
            f"{type(classifier).__name__} applies the costs by training, and a FrozenEstimator "
            "is never trained again. Use ExpectedCostClassifier or ThresholdClassifier, which "
            "can use a fitted model, or give the learner unfrozen."
        )


def _targets_by_action(rows: RowCosts) -> tuple[Ints, Floats]:
    need_every_action(rows)
    targets, weights = targets_and_weights(rows)
    # Classes that share an action get one label, or each would get only part of its weight.
    right = rows.right_actions
    targets = (right[:, None] == right).argmax(axis=1)[targets]
    # Where nothing is at stake, one action is as good as another.
    return targets, weights if weights.any() else np.ones_like(weights)
