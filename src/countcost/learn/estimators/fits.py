"""Fits of one learner to one set of rows, made once however many methods need them."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, check_cv

from countcost.core.errors import InputError, listing, quote
from countcost.core.types import Floats, Ints
from countcost.learn.estimators.parts import needs_codes, settings, weight_keyword
from countcost.learn.estimators.row_costs import Values


@dataclass
class Fits:
    """A learner and its training rows. `seed` goes to any part of it that has none."""

    estimator: Any
    X: Any
    y: Values
    seed: int
    _held_out: dict[str, tuple[Ints, Floats]] = field(default_factory=dict)

    @cached_property
    def whole(self) -> Any:
        """The learner, fitted to every row as it is."""
        return self.fit()

    def fit(
        self,
        rows: Ints | None = None,
        y: Values | None = None,
        weights: Floats | None = None,
        member: int = 0,
    ) -> Any:
        """A new fit to some rows, perhaps with other labels or weights, which cover every row."""
        X, y = self.X, self.y if y is None else y
        if rows is not None:
            X, y, weights = take(X, rows), y[rows], None if weights is None else weights[rows]
        weighed = y if weights is None else y[weights > 0]
        if (weighed == weighed[0]).all():
            return OneClass(weighed[:1], self.whole)
        model = seeded(self.estimator, (self.seed + member) % 2**32)
        if needs_codes(model):
            classes, codes = np.unique(y, return_inverse=True)
            if classes.tolist() != list(range(len(classes))):
                return Renumbered(classes, _fitted(model, X, codes, weights))
        return _fitted(model, X, y, weights)

    def held_out(self, cv: Any) -> tuple[Ints, Floats]:
        """The rows that `cv` holds out, and their scores by class from fits that never saw them."""
        key = str(cv) if isinstance(cv, Integral) else f"object {id(cv)}"
        if key not in self._held_out:
            classes, splits = np.unique(self.y), list(self._splits(cv))
            if not splits:
                raise InputError("cv gives no splits. If it is a generator, give a list of them.")
            found = [scores(self.fit(fit), take(self.X, out), classes) for fit, out in splits]
            self._held_out[key] = np.concatenate([out for _, out in splits]), np.vstack(found)
        return self._held_out[key]

    def _splits(self, cv: Any) -> Iterator[tuple[Ints, Ints]]:
        if isinstance(cv, str):
            raise InputError(
                f"cv is {quote(cv)}. Give a number of folds, a splitter or a list of splits. To "
                "use a model that is already fitted, wrap it in scikit-learn's FrozenEstimator."
            )
        if isinstance(cv, Integral):
            most = int(np.unique(self.y, return_counts=True)[1].max())
            if int(cv) < 2 or most < 2:
                raise InputError(
                    f"Scores are held out in folds, but cv is {quote(cv)} and the largest class "
                    f"has {most} of the cases. Both must be 2 or more."
                )
            cv = StratifiedKFold(min(int(cv), most), shuffle=True, random_state=self.seed)
        yield from check_cv(cv, self.y, classifier=True).split(self.X, self.y)


@dataclass(frozen=True)
class OneClass:
    """Stands in for the learner where steep costs leave one class, which most learners refuse.

    `witness` is an ordinary fit. It only looks at new cases, so that unsound ones are refused.
    """

    classes_: Values
    witness: Any

    def predict(self, X: Any) -> Values:
        return np.repeat(self.classes_, len(self.witness.predict(X)))

    def predict_proba(self, X: Any) -> Floats:
        return np.ones((len(self.predict(X)), 1))


@dataclass(frozen=True)
class Renumbered:
    """A `model` that was fitted to each class's place in `classes_`, and answers with the class."""

    classes_: Values
    model: Any

    def predict(self, X: Any) -> Values:
        return np.asarray(self.classes_[self.model.predict(X)])

    @property
    def predict_proba(self) -> Any:
        return self.model.predict_proba


def _fitted(model: Any, X: Any, y: Values, weights: Floats | None) -> Any:
    if weights is None:
        return model.fit(X, y)
    # With routing on, every step would have to be told whether it wants the weights.
    with config_context(enable_metadata_routing=False):
        return model.fit(X, y, **{str(weight_keyword(model)): weights})


def seeded(estimator: Any, seed: int) -> Any:
    """An unfitted copy, with this seed wherever it had none."""
    model = clone(estimator)
    unset = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unset, seed)) if unset else model


def take(X: Any, rows: Ints) -> Any:
    """Some rows of an array, a sparse matrix, a list or a data frame."""
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    return X.take(rows) if hasattr(X, "column_names") else X[rows]


def class_probabilities(model: Any, X: Any, classes: Values) -> Floats:
    """A column for each of `classes`: the model's probabilities or, if it has none, its vote."""
    if not hasattr(model, "predict_proba"):
        return np.asarray(np.asarray(model.predict(X))[:, None] == classes, dtype=np.float64)
    return _by_class(model, np.asarray(model.predict_proba(X)), classes, 0.0)


def scores(model: Any, X: Any, classes: Values) -> Floats:
    """A column for each of `classes`, higher where it is likelier."""
    if hasattr(model, "predict_proba") or not hasattr(model, "decision_function"):
        return class_probabilities(model, X, classes)
    margins = np.asarray(model.decision_function(X))
    if margins.ndim == 1:
        margins = np.column_stack([-margins, margins])
    elif any(isinstance(value, str) and value == "ovo" for _, value in settings(model)):
        raise InputError(
            "The learner's margins compare pairs of classes. Set decision_function_shape='ovr'."
        )
    return _by_class(model, margins, classes, float(margins.min()))


def warn_if_certain(found: Floats, remedy: str) -> None:
    """Where every probability is 0 or 1, no cost can tip a decision."""
    if np.isin(found, (0, 1)).all():
        warnings.warn(
            f"The learner's probabilities are all 0 or 1, so the costs change nothing. {remedy}",
            stacklevel=5,
        )


def _by_class(model: Any, values: Floats, classes: Values, unseen: float) -> Floats:
    """A fit to part of the rows may have met only some of the classes."""
    place = {label: k for k, label in enumerate(classes.tolist())}
    known = np.asarray(model.classes_).tolist()
    if not place.keys() >= set(known):
        raise InputError(
            f"The fitted model knows the classes {listing(known)}, but y has {listing(classes)}. "
            "Give y with the same labels, and with cases of each."
        )
    full = np.full((len(values), len(classes)), unseen)
    full[:, [place[label] for label in known]] = values
    return full
