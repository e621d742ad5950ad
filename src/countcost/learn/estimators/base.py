"""What the cost-sensitive classifiers share: their input, their tags and their score."""

import inspect
import warnings
from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from countcost.core.column_names import find_column
from countcost.core.costs import Costs, listed_classes
from countcost.core.errors import InputError, listing, quote
from countcost.core.types import Ints
from countcost.learn.estimators.by_name import arranged, as_fitted, column_names, shown, without
from countcost.learn.estimators.fits import Fits
from countcost.learn.estimators.parts import is_frozen, settings
from countcost.learn.estimators.row_costs import RowCosts, Values, row_costs, warn_of_doubts
from countcost.learn.estimators.scoring import CostScorer
from countcost.policy import policy_file
from countcost.problem.given_costs import CostsLike
from countcost.problem.keywords import ColumnNames

# What every classifier takes. It stands for "{shared parameters}" in their docstrings.
_SHARED_PARAMETERS = """\
estimator : classifier
    Any scikit-learn classifier, or a pipeline that ends in one. It is cloned, not changed.
costs : Costs or path, optional
    The costs, or their file. Formulas read the columns of X. By default every error costs 1.
positive : label or callable, optional
    The positive class for `Costs.binary`, where it is not implied. A function, such as `max`,
    picks it from the list of classes.
ignore : str or list of str, optional
    Columns of X that the learner must not see, such as those that are only for the costs.
random_state : int, RandomState or None, default 0
    Seeds any folds and samples, and any part of the learner that has no seed."""


class CostClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A learner and its costs. A subclass learns from `Fits`, and chooses each case's action."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if cls.__doc__ and "{shared parameters}" in cls.__doc__:
            text = inspect.cleandoc(cls.__doc__)
            cls.__doc__ = text.replace("{shared parameters}", _SHARED_PARAMETERS)

    def __init__(
        self,
        estimator: Any,
        costs: CostsLike = None,
        *,
        positive: object = None,
        ignore: ColumnNames = None,
        random_state: Any = 0,
    ) -> None:
        self.estimator = estimator
        self.costs = costs
        self.positive = positive
        self.ignore = ignore
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Learn from cases and their actual classes. Cost formulas read the columns of X.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            The cases, as the learner takes them. Formulas need a data frame.
        y : array-like
            Each case's actual class.
        """
        if y is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_classification_targets(y)
        X, y = indexable(X, y)
        classes, actual = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError(f"There is only one class, {listing(classes)}. Give at least two.")
        if len(classes) > 2 and self._needs_two_classes():
            raise InputError(
                f"Only binary classification is supported. The classes are {listing(classes)}. "
                "Give Costs for every class, and a classifier other than ThresholdClassifier."
            )
        for name in self._ignored():
            find_column(name, column_names(X), "X")
        rows = row_costs(self.costs, classes, self.positive, actual, X)
        warn_of_doubts(rows, X)
        validate_data(self, X, skip_check_array=True)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        features = without(X, self._ignored())
        if is_frozen(self.estimator):
            features = as_fitted(features, self.estimator)
        return self._fit(Fits(self.estimator, features, y, int(seed)), rows)

    def predict(self, X: Any) -> Values:
        """Each case's action, which is a class unless the costs name other actions.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            The cases, with any columns that the decision's cost formulas use. Named columns are
            matched by name, and others by position.
        """
        check_is_fitted(self)
        return np.asarray(self.actions_[self._choose(X)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Minus the mean cost, not the accuracy, so that a search finds the cheapest setting.

        Parameters
        ----------
        X : data frame, array or sparse matrix
            The cases, with any columns that cost formulas use.
        y : array-like
            Each case's actual class.
        sample_weight : array-like, optional
            Each case's weight in the mean. Do not give `cost_weights`, or the costs count twice.
        """
        check_is_fitted(self)
        return CostScorer(self.costs_, self.positive)(self, X, y, sample_weight)

    def _fit(self, fits: Fits, rows: RowCosts) -> Self:
        """Fit to checked rows. `train` comes in here, with the same `fits` for every method."""
        if (inner := next(self._other_costs(), None)) is not None:
            warnings.warn(
                f"The costs would be applied twice: by {type(self).__name__}, and by {inner} "
                "inside it. Use one or the other.",
                stacklevel=3,
            )
        self._learn(fits, rows)
        self._columns = column_names(fits.X)
        self.classes_, self.actions_, self.costs_ = rows.classes, rows.actions, rows.costs
        return self

    def _learn(self, fits: Fits, rows: RowCosts) -> None:
        raise NotImplementedError

    def _choose(self, X: Any) -> Ints:
        raise NotImplementedError

    def _recalibrates(self) -> bool:
        """Whether a shift in the learner's scores is undone on held-out cases."""
        return False

    def _needs_two_classes(self) -> bool:
        return isinstance(self.costs, Costs) and listed_classes(self.costs) is None

    def _other_costs(self) -> Iterator[str]:
        """The parts of the learner that already lean towards a class."""
        for setting, value in settings(self):
            if isinstance(value, CostClassifier):
                yield f"the {type(value).__name__}"
            elif setting in _TILTS and value not in _TILTS[setting] and not self._recalibrates():
                yield f"{setting}={value!r}"

    def _ignored(self) -> list[str]:
        if self.ignore is None:
            return []
        names = list(self.ignore) if np.iterable(self.ignore) else [self.ignore]
        if isinstance(self.ignore, Iterator) or not all(isinstance(name, str) for name in names):
            raise InputError(f"ignore is {quote(self.ignore)}. Give a column's name, or a list.")
        return [self.ignore] if isinstance(self.ignore, str) else names

    def _features(self, X: Any) -> Any:
        """New cases as the learner saw those that it was fitted to."""
        fitted_names = getattr(self, "_columns", None)
        if fitted_names is None:
            # A classifier that was pickled by release 1.0.
            fitted_names = shown(list(getattr(self, "feature_names_in_", ())), self._ignored())
        return arranged(without(X, self._ignored()), fitted_names)

    def __getstate__(self) -> dict[str, Any]:
        """A decision rule is pickled as its policy file, which later releases must open."""
        state = dict(super().__getstate__())
        if "_rule" in state:
            state["_rule"] = policy_file.to_dict(policy_file.PolicyFile(state["_rule"]))
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # Release 1.0 called it `_plan`.
        if (saved := self.__dict__.pop("_plan", state.get("_rule"))) is not None:
            self.__dict__["_rule"] = policy_file.from_pickle(saved).rule

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator).input_tags
        for name in ("sparse", "allow_nan", "positive_only"):
            setattr(tags.input_tags, name, getattr(inner, name))
        tags.classifier_tags.multi_class = not self._needs_two_classes()
        return tags


# Learners' own ways to favour a class, and the values that leave them off.
_TILTS = {"class_weight": (None,), "scale_pos_weight": (None, 1), "is_unbalance": (None, False)}


def positions(labels: Any, among: Values) -> Ints:
    """Where each predicted label stands among the labels of the fit."""
    return np.asarray((np.asarray(labels)[:, None] == among).argmax(axis=1))


def whole_number(value: object, name: str, least: int) -> int:
    """Check a setting that counts something."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {quote(value)}. Give a whole number, {least} or more.")
    return int(value)
