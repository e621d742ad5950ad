"""What users pickled with release 1.0 opens, and decides the same. Never edit these fixtures.

`expected.json` holds what 1.0 itself answered for `cases.csv`. A pickle names the private modules
and classes of its day, so each of those names must keep leading somewhere.
"""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.pipeline import Pipeline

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
    """Every figure is as it was. A later release may add keys."""
    if isinstance(then, dict):
        for key in then:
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


@each("winners")
def test_the_estimator_of_a_training_decides_as_it_did(name, then):
    """The fixture holds the steps, since scikit-learn stamps a pipeline with its version."""
    assert Pipeline(load(name)).predict(PICKLES / "cases.csv").tolist() == then


@each("encoders")
def test_an_encoder_encodes_as_it_did(name, then):
    assert_holds(load(name).transform(CASES.head(len(then))).tolist(), then)


@each("converters")
def test_a_pandas_model_still_gets_pandas(name, then):
    assert load(name)(CASES.select("a", "day").head(3)).to_dict("list") == then


def test_joblib_opens_them_too():
    then = EXPECTED["classifiers"]["threshold_per_row"]
    assert joblib.load(PICKLES / "threshold_per_row.pkl").predict(X).tolist() == then["actions"]


@pytest.mark.parametrize(("name", "learns"), [("policy_queue", False), ("threshold_per_row", True)])
def test_a_fresh_process_needs_no_import_and_a_policy_no_scikit_learn(name, learns):
    code = "import pickle, sys; pickle.load(sys.stdin.buffer); print('sklearn' in sys.modules)"
    with (PICKLES / f"{name}.pkl").open("rb") as file:
        said = subprocess.check_output(
            [sys.executable, "-c", code], stdin=file, text=True, cwd=Path(__file__).parents[1]
        )
    assert said.strip() == str(learns)
