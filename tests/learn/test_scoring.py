"""The cost scorer in scikit-learn's searches."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from countcost import Costs, InputError
from countcost.learn import ExpectedCostClassifier, WeightedClassifier, cost_scorer

BY_AMOUNT = Costs.binary(fn="amount", fp=2, tp=-1)
CV = KFold(3, shuffle=True, random_state=0)


def paid(X, y, flags):
    return np.where(y, np.where(flags, -1, X.amount), np.where(flags, 2, 0))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrapper", [None, WeightedClassifier, ExpectedCostClassifier])
def test_per_row_costs_follow_their_rows(routing, wrapper, payments):
    X, y, _ = payments()
    model = make_pipeline(StandardScaler(), LogisticRegression())
    model = wrapper(model, BY_AMOUNT) if wrapper else model
    scoring = {"cost": pickle.loads(pickle.dumps(cost_scorer(BY_AMOUNT))), "right": "accuracy"}
    with sklearn.config_context(enable_metadata_routing=routing):
        # With routing on, scikit-learn 1.6.0 fails unless `params` is given.
        found = cross_validate(
            model, X, y, cv=CV, scoring=scoring, params={}, return_estimator=True
        )
    by_hand = [
        -paid(X.iloc[out], y[out], fitted.predict(X.iloc[out])).mean()
        for fitted, (_, out) in zip(found["estimator"], CV.split(X), strict=True)
    ]
    assert found["test_cost"] == pytest.approx(by_hand)


@pytest.mark.parametrize("routing", [False, True])
def test_a_search_picks_the_cheapest_and_not_the_most_accurate(routing, payments):
    X, y, _ = payments()
    constant, costs = DummyClassifier(strategy="constant"), Costs.binary(fn=20, fp=1)
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(constant, {"constant": [0, 1]}, scoring=cost_scorer(costs), cv=CV)
        assert search.fit(X, y).best_params_ == {"constant": 1}
        assert search.best_score_ == pytest.approx(-np.mean(y == 0))
        own = GridSearchCV(WeightedClassifier(constant, costs), {"estimator__constant": [0, 1]})
        assert own.fit(X, y).best_params_ == {"estimator__constant": 1}


def test_routed_sample_weights_weigh_the_mean(payments):
    X, y, weights = payments()
    with sklearn.config_context(enable_metadata_routing=True):
        model = DummyClassifier().set_fit_request(sample_weight=False)
        found = cross_validate(
            model, X, y, cv=CV, scoring=cost_scorer(BY_AMOUNT), params={"sample_weight": weights}
        )
    by_hand = [-np.average(paid(X, y, 0)[out], weights=weights[out]) for _, out in CV.split(X)]
    assert found["test_score"] == pytest.approx(by_hand)


def test_a_fold_of_one_class_is_scored():
    model = DummyClassifier().fit([[0]] * 3, ["good", "good", "bad"])
    scorer = cost_scorer(Costs.binary(fn=5, fp=1), positive="bad")
    assert (scorer(model, [[0]], ["bad"]), scorer(model, [[0]], ["good"])) == (-5, 0)


def test_a_class_stands_for_an_action_only_where_there_are_two_of_each():
    X, y = [[0]] * 3, ["good", "good", "bad"]
    model = DummyClassifier().fit(X, y)
    costs = {"bad": {"lend": 6, "refuse": 0}, "good": {"lend": 0, "refuse": 1}}
    assert cost_scorer(costs)(model, X, y) == -2
    with pytest.raises(InputError, match="Wrap it in ExpectedCostClassifier"):
        cost_scorer({label: {**row, "ask": 0.5} for label, row in costs.items()})(model, X, y)


def test_a_fold_of_small_frauds_is_scored_the_right_way_up():
    costs = Costs({1: {"approve": "amount", "review": 5}, 0: {"approve": 0, "review": 5}})
    y = np.array([1, 1] + [0] * 98)
    X = pd.DataFrame({"tell": y, "amount": [3, 4] + [200] * 98})
    perfect = DecisionTreeClassifier().fit(X, y)
    assert cost_scorer(costs)(perfect, X, y) == pytest.approx(-0.1)
