"""Weights and samples."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.tree import DecisionTreeClassifier

from countcost import Costs, InputError, decide
from countcost.learn import ResampledClassifier, WeightedClassifier, cost_weights
from countcost.learn.estimators.cost_weights import resample

LOANS = Costs.binary(tp=-100, fn=10, fp=50, tn=0)


def test_t9_a_case_weighs_what_a_wrong_action_loses():
    assert cost_weights(["yes", "no", "no"], LOANS).tolist() == [110, 50, 50]
    assert decide([50 / 160 - 1e-9, 50 / 160 + 1e-9], LOANS).tolist() == [0, 1]


@pytest.mark.parametrize("classifier", [WeightedClassifier, ResampledClassifier])
@pytest.mark.parametrize(("positives", "action"), [(490, 0), (510, 1)])
def test_t9_training_turns_at_the_implied_threshold(classifier, positives, action):
    y = np.arange(1600) < positives
    model = classifier(DummyClassifier(), LOANS).fit(np.zeros((1600, 1)), y.astype(int))
    assert model.predict([[0]]).tolist() == [action]


def test_several_wrong_actions_are_averaged_and_matched_by_name():
    costs = {
        "c": {"a": 9, "b": 3, "c": -1},
        "a": {"c": 2, "b": 4, "a": 0},
        "b": {"a": 1, "b": 0, "c": 1},
    }
    assert cost_weights(["a", "B", "c"], costs).tolist() == [3, 1, 7]


def test_formulas_read_the_data():
    costs, data = Costs.binary(fn="amount", fp=2, tp=2), {"amount": [10, 7, 1]}
    with pytest.warns(UserWarning, match="For 1 case a mistake costs less"):
        assert cost_weights([1, 0, 1], costs, data=data).tolist() == [8, 2, 0]
    with pytest.raises(InputError, match="2 actual classes and 3 rows"):
        cost_weights([1, 0], costs, data=data)
    with pytest.raises(InputError, match="is a formula"):
        cost_weights([1, 0], costs)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_weighting_finds_the_cheapest_rule_even_where_costs_change_sign():
    random = np.random.default_rng(1)
    cells = {name: random.normal(size=300) for name in ("tp", "fn", "fp", "tn")}
    X, y = (
        pd.DataFrame({"cell": random.integers(6, size=300), **cells}),
        random.integers(2, size=300),
    )
    costs = Costs.binary(**{name: name for name in cells})
    model = WeightedClassifier(DecisionTreeClassifier(), costs, ignore=list(cells)).fit(X, y)

    def total(flags):
        return np.where(y, np.where(flags, X.tp, X.fn), np.where(flags, X.fp, X.tn)).sum()

    rules = itertools.product([0, 1], repeat=6)
    assert total(model.predict(X)) == min(total(np.array(rule)[X.cell]) for rule in rules)


@pytest.mark.parametrize(("sampling", "sizes"), [("under", [20, 20]), ("over", [80, 80])])
def test_class_sizes_follow_the_costs(sampling, sizes):
    y = np.repeat([0, 1], [80, 20])
    rows = resample(y, np.where(y, 4.0, 1.0), sampling, np.random.RandomState(0))
    assert np.bincount(y[rows]).tolist() == sizes
    whole = int(sampling == "under")
    assert sorted(rows[y[rows] == whole]) == np.flatnonzero(y == whole).tolist()


@pytest.mark.parametrize("sampling", ["under", "over", "rejection"])
def test_each_row_is_drawn_in_proportion_to_its_weight(sampling):
    y, weights = np.array([0, 0, 0, 1, 1, 1]), np.array([1, 0, 2, 8, 3, 6.0])
    random = np.random.RandomState(0)
    drawn = np.concatenate([resample(y, weights, sampling, random) for _ in range(1500)])
    assert np.bincount(drawn) / len(drawn) == pytest.approx(weights / weights.sum(), abs=0.015)


def test_oversampling_at_steep_costs_keeps_the_mix_and_a_bounded_size():
    y = np.repeat([0, 1], [900, 100])
    rows = resample(y, np.where(y, 1000.0, 1.0), "over", np.random.RandomState(0))
    assert len(rows) <= 20_002
    assert np.mean(y[rows] == 0) == pytest.approx(900 / 100_900, rel=0.01)


@pytest.mark.parametrize("wrapper", [WeightedClassifier, ResampledClassifier])
def test_classes_that_share_an_action_pool_their_weight(wrapper):
    fraud = {"approve": 10, "decline": 0}
    costs = Costs({"card": fraud, "identity": fraud, "legit": {"approve": 0, "decline": 1}})
    y, X = np.array(["card"] * 7 + ["identity"] * 7 + ["legit"] * 86), np.zeros((100, 1))
    assert wrapper(DecisionTreeClassifier(), costs).fit(X, y).score(X, y) == pytest.approx(-0.86)
    with pytest.warns(UserWarning, match="share an action"):
        cost_weights(y, costs)


def test_the_positive_class_may_be_named_by_a_rule():
    costs = Costs.binary(fn=5, fp=1)
    assert cost_weights([10, 9, 9], costs, positive=max).tolist() == [5, 1, 1]
