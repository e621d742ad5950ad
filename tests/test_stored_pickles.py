"""What users pickled with release 1.0 opens, and decides the same. Never edit these fixtures.

`expected.json` holds what 1.0 itself answered for `cases.csv`. A pickle names the private modules
and classes of its day, so each of those names must keep leading somewhere.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import countcost as cc

PICKLES = Path(__file__).parent / "fixtures/format-1/pickles"
EXPECTED = json.loads((PICKLES / "expected.json").read_text())
CASES = pl.read_csv(PICKLES / "cases.csv")
X, Y = CASES.select("a", "b", "amount"), CASES["outcome"]

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.InconsistentVersionWarning")


def load(name):
    return pickle.loads((PICKLES / f"{name}.pkl").read_bytes())


def each(kind):
    return pytest.mark.parametrize(("name", "then"), EXPECTED[kind].items(), ids=EXPECTED[kind])


def assert_holds(now, then):
    """Every figure is as it was. A later release may add keys, and reword the summary."""
    if isinstance(then, dict):
        for key in then.keys() - {"summary"}:
            assert_holds(now[key], then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == (pytest.approx(then, abs=1e-8) if isinstance(then, float) else then)


def test_every_pickle_is_checked():
    names = [name for kind in EXPECTED.values() for name in kind]
    assert sorted(names) == sorted(path.stem for path in PICKLES.glob("*.pkl"))


@each("classifiers")
def test_a_fitted_classifier_decides_as_it_did(name, then):
    model, cases = load(name), CASES.select(then["columns"])
    cases = cases.to_numpy() if then["as_array"] else cases
    assert model.predict(cases).tolist() == then["actions"]
    assert_holds(model.predict_proba(cases).tolist(), then["probabilities"])
    assert model.score(cases, CASES[then["target"]]) == pytest.approx(then["score"])
    assert repr(clone(model)) == repr(model)


@each("unfitted")
def test_an_unfitted_classifier_learns_as_it_did(name, then):
    assert load(name).fit(X, Y).predict(X).tolist() == then


@each("scorers")
def test_a_scorer_scores_as_it_did(name, then):
    assert load(name)(load("unfitted").fit(X, Y), X, Y) == pytest.approx(then)


@each("costs")
def test_costs_charge_as_they_did(name, then):
    costs = load(name)
    assert (costs.to_dict(), costs.unit) == (then["entries"], then["unit"])
    found = cc.evaluate(
        CASES, actual="outcome", positive="bad", score="score", rule="bayes", costs=costs
    )
    assert found.models["score"].total_cost == pytest.approx(then["total_cost"])


@each("policies")
def test_a_policy_decides_as_it_did(name, then, tmp_path):
    policy = load(name)
    assert_holds(policy.to_dict(), then["saved"])
    policy.save(tmp_path / "policy.json")
    for one in (policy, cc.Policy.load(tmp_path / "policy.json")):
        decided = one.decide(CASES)
        assert decided["action"].to_list() == then["actions"]
        if "expected_cost" in then:
            assert_holds(decided["expected_cost"].to_list(), then["expected_cost"])


@each("results")
def test_a_result_keeps_its_figures(name, then):
    result = load(name)
    assert_holds(result.to_dict(), then["figures"])
    assert result.to_text() in repr(result)
    if name == "training":
        assert result.estimator.predict(CASES).tolist() == then["actions"]
    elif "actions" in then:
        assert result.policy().decide(CASES)["action"].to_list() == then["actions"]


@each("arrays")
def test_a_ranking_or_confusion_keeps_its_figures(name, then):
    result = load(name)
    assert_holds({key: np.asarray(getattr(result, key)).tolist() for key in then}, then)
