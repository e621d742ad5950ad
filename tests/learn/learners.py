"""Learners for the stored pickles, which name these classes: never move or change them.

scikit-learn stamps its own estimators with its version, and these carry no such stamp.
"""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import OrdinalEncoder


class Centroids(ClassifierMixin, BaseEstimator):
    """A normal density of unit spread around each class's mean. It takes columns by position."""

    def __init__(self, encoder=None):
        self.encoder = encoder

    def fit(self, X, y, sample_weight=None):
        X, y = np.asarray(X, dtype=float), np.asarray(y)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        self.classes_ = np.unique(y)
        own = [weights * (y == label) for label in self.classes_]
        self.means_ = [np.average(X, axis=0, weights=w).tolist() for w in own]
        self.priors_ = [float(w.sum()) for w in own]
        return self

    def predict_proba(self, X):
        gaps = np.asarray(X, dtype=float)[:, None] - self.means_
        density = np.exp(-(gaps**2).sum(axis=2) / 2) * self.priors_
        return density / density.sum(axis=1, keepdims=True)

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]


class NoEncoder(OrdinalEncoder):
    """`train` puts no pipeline around a model that holds an encoder, and so no stamp."""

    def __init__(self):
        pass
