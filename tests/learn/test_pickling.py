"""New pickles name only what will stay: public classes, and one function for the rest."""

import copy
import doctest
import pickle
import pickletools
from pathlib import Path

import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import countcost as cc
from countcost import learn
from countcost.learn.estimators.fits import Renumbered

PICKLES = Path(__file__).parents[1] / "fixtures/format-1/pickles"
CASES = pl.read_csv(PICKLES / "cases.csv").select("a", "b", "amount", "day", "outcome")
LASTING = {f"{package.__name__} {name}" for package in (cc, learn) for name in package.__all__} | {
    "countcost.learn _restore"
}


def our_names(thing):
    """Protocol 2 spells out each name in one opcode."""
    opcodes = pickletools.genops(pickle.dumps(thing, protocol=2))
    names = {name for opcode, name, _ in opcodes if opcode.name == "GLOBAL"}
    return {name for name in names if name.startswith("countcost")}


@pytest.mark.parametrize("path", sorted(PICKLES.glob("*.pkl")), ids=lambda path: path.stem)
def test_every_kind_of_object_is_pickled_by_lasting_names(path):
    thing = pickle.loads(path.read_bytes())
    assert set() < our_names(thing) <= LASTING
    assert type(pickle.loads(pickle.dumps(thing))) is type(thing)


def test_a_renumbered_learner_is_pickled_by_a_lasting_name():
    assert our_names(Renumbered([3, 5], None)) == {"countcost.learn _restore"}


@pytest.mark.parametrize(
    ("model", "method"),
    [("logistic", "expected_cost"), ("logistic", "threshold"), ("naive_bayes", "plain")],
)
def test_a_new_winner_is_pickled_by_lasting_names_and_decides_the_same(model, method):
    costs = {"positive": "bad", "fn": "amount", "fp": 5}
    result = learn.train(CASES, target="outcome", models=model, methods=method, folds=2, **costs)
    winner = result.estimator
    assert our_names(winner) <= LASTING
    whole = pickle.loads(pickle.dumps(result))
    assert whole.to_dict() == result.to_dict()
    for again in (pickle.loads(pickle.dumps(winner)), copy.deepcopy(winner), whole.estimator):
        assert again.predict(CASES).tolist() == winner.predict(CASES).tolist()
        assert again.predict_proba(CASES).tolist() == winner.predict_proba(CASES).tolist()


def test_a_rule_is_pickled_though_the_costs_list_a_class_that_did_not_occur():
    costs = cc.Costs(
        {"bad": {"go": 5, "stop": 0}, "good": {"go": 0, "stop": 1}, "odd": {"go": 2, "stop": 1}}
    )
    X = CASES.select("a", "b")
    model = learn.ExpectedCostClassifier(LogisticRegression(), costs).fit(X, CASES["outcome"])
    again = pickle.loads(pickle.dumps(model))
    assert again._rule == model._rule
    assert repr(clone(again)) == repr(model)


def test_results_pickle_within_a_release():
    options = {"actual": "outcome", "positive": "bad", "score": "a"}
    found = cc.evaluate(CASES, fn=5, fp=1, **options)
    for result in (found, found.policy(), cc.lift(CASES, **options)):
        assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()
    assert copy.deepcopy(found.policy()) == found.policy()
    for counts in (cc.confusion([1, 0, 0], [1, 1, 0]), cc.ranking([1, 0, 0], [0.5, 0.9, 0.1])):
        assert repr(pickle.loads(pickle.dumps(counts))) == repr(counts)


def test_a_policy_from_a_newer_release_says_so():
    state = pickle.loads((PICKLES / "policy_bayes.pkl").read_bytes()).__getstate__()
    state["_stored"]["format"] = 99
    with pytest.raises(cc.InputError, match="needs a newer countcost"):
        object.__new__(cc.Policy).__setstate__(state)


def test_examples_are_still_found_under_the_public_names():
    tests = [test for package in (cc, learn) for test in doctest.DocTestFinder().find(package)]
    assert {test.name for test in tests if test.examples} >= {
        "countcost.Costs",
        "countcost.Costs.binary",
        "countcost.learn.ExpectedCostClassifier",
        "countcost.learn.WeightedClassifier",
    }
