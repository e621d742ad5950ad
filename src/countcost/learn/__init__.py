"""Cost-sensitive learning with scikit-learn, and the comparison of its methods."""

from countcost.learn.deciding import ExpectedCostClassifier, ThresholdClassifier
from countcost.learn.scoring import cost_scorer
from countcost.learn.teaching import MetaCostClassifier, ResampledClassifier, WeightedClassifier
from countcost.learn.training import Training, train
from countcost.learn.weights import cost_weights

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
