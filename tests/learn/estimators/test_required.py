"""ExpectedCostClassifier under requirements."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import countcost as cc
from countcost.learn import ExpectedCostClassifier

THREE = {1: {"stop": 0, "check": 0.4, "pass": 5}, 0: {"stop": 1, "check": 0.4, "pass": 0}}


def classifier(costs=None, **options):
    costs = costs or cc.Costs.binary(fn=1, fp=1)
    return ExpectedCostClassifier(LogisticRegression(), costs=costs, **options)


@pytest.mark.parametrize("fn", [1, "amount / 8"])
@pytest.mark.parametrize("calibrate", [True, False])
def test_recall_holds_on_new_cases_with_a_margin_that_follows_the_confidence(
    payments, fn, calibrate
):
    (X, y, _), (new, _, chance) = payments(1_500), payments(20_000, seed=1)

    def recall(**options):
        model = classifier(cc.Costs.binary(fn=fn, fp=1), calibrate=calibrate, **options).fit(X, y)
        return np.average(model.predict(new) == 1, weights=chance)

    unsure, sure = (recall(require="recall >= 80%", confidence=c) for c in ("50%", 0.99))
    assert recall() < 0.6 and unsure == pytest.approx(0.8, abs=0.04)
    assert max(0.8, unsure + 0.02) < sure < 0.9


@pytest.mark.parametrize(
    ("costs", "wanted"), [(None, "recall >= 80%"), (THREE, ["share(check) <= 15%"])]
)
def test_its_pickle_and_its_clone_decide_the_same(payments, costs, wanted):
    X, y, _ = payments()
    model = classifier(costs, require=wanted, confidence="90%").fit(X, y)
    stored = pickle.dumps(model)
    assert b"countcost.evaluation" not in stored and b"countcost.policy.requirement" not in stored
    own, free = (one.predict(X) for one in (model, classifier(costs).fit(X, y)))
    assert (own != free).mean() > 0.05
    for twin in (pickle.loads(stored), clone(model).fit(X, y)):
        assert (twin.predict(X) == own).all()
        assert np.allclose(twin.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"require": ["recall >= 90%", "precision >= 45%"]}, "cannot be met. It conflicts with"),
        ({"require": ["recall >= 90%", "precision >= 95%"]}, "can be met beside the others is"),
        ({"require": "total(amount, among=1) <= 5"}, "a classifier knows no periods"),
        ({"require": "recall > lots"}, "The forms are"),
        ({"confidence": 0.9}, "Add some with require="),
    ],
)
def test_what_it_cannot_hold_is_refused(payments, options, problem):
    X, y, _ = payments()
    with pytest.raises(cc.InputError, match=problem):
        classifier(**options).fit(X, y)
