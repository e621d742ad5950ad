"""Cost-sensitive learning with scikit-learn, and the comparison of its methods."""

from countcost.learn.compare.result import Training
from countcost.learn.compare.training import train
from countcost.learn.estimators.cost_weights import cost_weights
from countcost.learn.estimators.post_processing import ExpectedCostClassifier, ThresholdClassifier
from countcost.learn.estimators.scoring import cost_scorer
from countcost.learn.estimators.training_time import (
    MetaCostClassifier,
    ResampledClassifier,
    WeightedClassifier,
)
from countcost.learn.pickling import _restore  # noqa: F401 (pickles name it here)

__all__ = [
    "ExpectedCostClassifier",
    "MetaCostClassifier",
    "ResampledClassifier",
    "ThresholdClassifier",
    "Training",
    "WeightedClassifier",
    "cost_scorer",
    "cost_weights",
    "train",
]
