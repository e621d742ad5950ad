"""scikit-learn's own checks, under equal and unequal costs."""

import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import check_classifiers_train, parametrize_with_checks

from countcost import Costs, learn


def classifiers(costs, **shared):
    learner = LogisticRegression()
    return [
        learn.WeightedClassifier(learner, costs, **shared),
        learn.ResampledClassifier(learner, costs, n_estimators=2, **shared),
        learn.ExpectedCostClassifier(learner, costs, cv=2, **shared),
        learn.ThresholdClassifier(learner, costs, cv=2, **shared),
        learn.MetaCostClassifier(learner, costs, n_estimators=2, **shared),
    ]


# The checks make up labels such as "one" and "two", so the positive class is named by a rule.
CLASSIFIERS = [*classifiers(None), *classifiers(Costs.binary(fn=3, fp=1), positive=max)]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def expected_failures(classifier):
    """A tuned threshold leaves one half even under equal costs, as scikit-learn's own does."""
    unequal = classifier.costs is not None and isinstance(classifier, learn.ExpectedCostClassifier)
    if unequal or isinstance(classifier, learn.ThresholdClassifier):
        return {"check_classifiers_train": "predict is the cheapest class, not the likeliest"}
    return {}


@parametrize_with_checks(CLASSIFIERS, expected_failed_checks=expected_failures)
def test_scikit_learn_accepts(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


@pytest.mark.parametrize("classifier", list(filter(expected_failures, CLASSIFIERS)), ids=str)
def test_the_expected_failure_is_only_about_probabilities(classifier, monkeypatch):
    monkeypatch.delattr(type(classifier), "predict_proba")
    check_classifiers_train(type(classifier).__name__, classifier)
