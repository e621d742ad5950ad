"""The cost scorer in scikit-learn's searches."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import make_scorer
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from countcost import Costs, InputError
from countcost.learn import ExpectedCostClassifier, WeightedClassifier, cost_scorer, cost_weights

BY_AMOUNT = Costs.binary(fn="amount", fp=2, tp=-1)
FIVE = Costs.binary(fn=5, fp=1)
CV = KFold(3, shuffle=True, random_state=0)
QUIET = pytest.mark.filterwarnings("error::UserWarning")
PLAIN = pytest.mark.filterwarnings("ignore:cost_scorer charges predict")


def paid(X, y, flags):
    return np.where(y, np.where(flags, -1, X.amount), np.where(flags, 2, 0))


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrapper", [None, WeightedClassifier, ExpectedCostClassifier])
@PLAIN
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


@PLAIN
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


@pytest.mark.parametrize("plain", [LogisticRegression, LinearSVC])
def test_w13_a_search_over_a_plain_model_warns(plain, payments):
    search = GridSearchCV(plain(), {"C": [0.01, 1]}, scoring=cost_scorer(FIVE), cv=CV)
    with pytest.warns(UserWarning, match="charges predict.*ExpectedCostClassifier"):
        search.fit(*payments()[:2])


def test_a_wrapper_that_was_given_no_costs_warns_too(payments):
    X, y, _ = payments()
    with pytest.warns(UserWarning, match="charges predict"):
        cost_scorer(FIVE)(ExpectedCostClassifier(LogisticRegression()).fit(X, y), X, y)


@QUIET
def test_a_search_over_the_wrapped_model_charges_the_cheapest_decision(payments):
    X, y, _ = payments()
    model = ExpectedCostClassifier(LogisticRegression(), FIVE, calibrate=False)
    search = GridSearchCV(model, {"estimator__C": [1]}, scoring=cost_scorer(FIVE), cv=CV)
    by_hand = []
    for seen, out in CV.split(X):
        chance = LogisticRegression().fit(X.iloc[seen], y[seen]).predict_proba(X.iloc[out])[:, 1]
        by_hand.append(np.where(chance >= 1 / 6, 1 - y[out], 5 * y[out]).mean())
    assert search.fit(X, y).best_score_ == pytest.approx(-np.mean(by_hand))


@QUIET
@pytest.mark.parametrize("seed", range(3))
def test_a_model_that_already_serves_the_costs_is_scored_quietly(seed, payments):
    (X, y, _), new = payments(), payments(seed=seed + 1)[:2]
    plain = LogisticRegression().fit(X, y)
    for model in (
        LogisticRegression().fit(X, y, sample_weight=cost_weights(y, FIVE)),
        LogisticRegression(class_weight={0: 1, 1: 5}).fit(X, y),
        FixedThresholdClassifier(LogisticRegression(), threshold=0.6).fit(X, y),
        make_pipeline(StandardScaler(), WeightedClassifier(plain, FIVE)).fit(X, y),
    ):
        assert cost_scorer(FIVE)(model, *new) < 0
    assert cost_scorer(Costs.binary(fn=2, fp=2))(plain, *new) < 0


def test_cost_weights_that_reach_the_scorer_are_noticed(payments):
    X, y, _ = payments()
    weights = cost_weights(y, FIVE)
    model = LogisticRegression().fit(X, y, sample_weight=weights)
    with pytest.warns(UserWarning, match="count twice"):
        cost_scorer(FIVE)(model, X, y, sample_weight=weights / weights.mean())


def test_profits_given_to_the_scorer_are_noticed():
    X, y = [[0]] * 3, [0, 0, 1]
    with pytest.warns(UserWarning, match="If these figures are profits"):
        cost_scorer(Costs.binary(fn=-5, fp=-1))(DummyClassifier().fit(X, y), X, y)


@QUIET
@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("labels", [(0, 1), ("good", "bad")])
def test_w31_the_scorer_tunes_a_threshold_in_scikit_learn(labels, routing, payments):
    X, y, _ = payments()
    y, positive = np.array(labels)[y], labels[1]

    def cost(actual, said, pos_label):
        return np.where(actual == pos_label, 5, 1) @ (actual != said) / len(actual)

    by_hand = make_scorer(cost, greater_is_better=False, pos_label=positive)
    with sklearn.config_context(enable_metadata_routing=routing):
        ours, theirs = (
            TunedThresholdClassifierCV(LogisticRegression(), scoring=one, thresholds=20).fit(X, y)
            for one in (cost_scorer(FIVE, positive=positive), by_hand)
        )
    assert ours.best_threshold_ == theirs.best_threshold_ < 0.3
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert pickle.loads(pickle.dumps(ours)).predict(X).tolist() == theirs.predict(X).tolist()


def test_formulas_in_scikit_learns_threshold_search_are_refused(payments):
    tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring=cost_scorer(BY_AMOUNT))
    with pytest.raises(InputError, match="Use ThresholdClassifier"):
        tuned.fit(*payments()[:2])


@PLAIN
def test_w31_a_weighted_search_with_several_metrics(payments):
    X, y, weights = payments()
    scoring = {"cost": cost_scorer(BY_AMOUNT), "right": "accuracy"}
    never = DummyClassifier(strategy="constant")
    search = GridSearchCV(never, {"constant": [0]}, scoring=scoring, refit="cost", cv=CV)
    by_hand = [-np.average(paid(X, y, 0)[out], weights=weights[out]) for _, out in CV.split(X)]
    if sklearn.__version__.startswith("1.6."):
        # Its searches give no scorer the weights, unless routing is on.
        by_hand = [-np.mean(paid(X, y, 0)[out]) for _, out in CV.split(X)]
    assert search.fit(X, y, sample_weight=weights).best_score_ == pytest.approx(np.mean(by_hand))
