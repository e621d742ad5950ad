"""What users stored with release 1.1 opens, whole, in every later one. Never edit these fixtures.

`make.py`, beside them, says how they were made. `expected.jsonl` has what 1.1 itself answered.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.pipeline import Pipeline

import countcost as cc
from countcost.policy.policy_file import STORED

FOLDER = Path(__file__).parent / "fixtures/format-2"
CASES = FOLDER / "cases.csv"
LINES = map(json.loads, (FOLDER / "expected.jsonl").read_text().splitlines())
EXPECTED = {line.pop("file"): line for line in LINES}
POLICIES = [name for name in EXPECTED if name.startswith("policies")]
FILES = {name: json.loads((FOLDER / name).read_text()) for name in POLICIES}
CAPPED = [name for name in POLICIES if FILES[name]["capacity"]]
BY_ACTION = {"bad": {"pass": 5, "stop": 0}, "good": {"pass": 0, "stop": 1}}
BY_CLASS = {"bad": {"bad": 0, "good": 5}, "good": {"bad": 1, "good": 0}}

pytestmark = [
    pytest.mark.filterwarnings("ignore::UserWarning"),
    pytest.mark.filterwarnings("error::sklearn.exceptions.InconsistentVersionWarning"),
]


def load(name):
    path = FOLDER / name
    return cc.Policy.load(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())


def test_the_policies_hold_every_kind_of_rule_and_every_key():
    assert sorted(POLICIES) == sorted(f"policies/{p.name}" for p in FOLDER.glob("policies/*"))
    assert {type(load(name)._stored.rule) for name in POLICIES} == set(STORED)
    files = list(FILES.values())
    records = [file["learned_on"] for file in files if file["learned_on"]]
    for each in (files, records, [file["model"] for file in files]):
        assert [key for key in each[0] if not any(one[key] for one in each)] == []
    shifts = [shift for file in files for shift in file["shifts"] or ()]
    assert {shift.get("log") for shift in shifts} == {None, False, True}


@pytest.mark.parametrize("name", [name for name in EXPECTED if "polic" in name])
def test_a_policy_opens_whole_and_decides_as_it_did(name):
    policy, then = load(name), EXPECTED[name]
    assert policy.to_dict() == FILES[f"policies/{Path(name).stem.removeprefix('policy_')}.json"]
    decided = policy.decide(CASES).to_dict(as_series=False)
    assert len(set(then["action"])) > 1
    assert decided["action"] == then["action"]
    assert decided.get("expected_cost") == pytest.approx(then.get("expected_cost"), abs=1e-8)


@pytest.mark.parametrize("name", [name for name in POLICIES if name not in CAPPED])
def test_one_case_at_a_time_is_decided_as_it_was(name):
    policy, cases = load(name), pl.read_csv(CASES, schema_overrides={"country": pl.String})
    assert [policy.decide_one(case).action for case in cases.to_dicts()] == EXPECTED[name]["action"]


@pytest.mark.parametrize("name", ["capped_threshold", "two_capacities"])
def test_a_policy_freezes_as_it_did(name):
    assert load(f"policies/{name}.json").freeze().to_dict() == FILES[f"policies/{name}_frozen.json"]


@pytest.mark.parametrize("name", ["threshold", "forced", "required_total", "two_capacities_frozen"])
def test_a_policy_is_still_monitored_against_its_promise(name):
    name = f"policies/{name}.json"
    found = cc.monitor(CASES, policy=FOLDER / name, time="day", actual="outcome")
    promise = FILES[name]["learned_on"]
    assert found.promised.mean_cost == promise["mean_cost"]
    assert list(found.promised.interval) == promise["interval"]


@pytest.mark.parametrize("name", [name for name in EXPECTED if "probabilities" in EXPECTED[name]])
def test_a_fitted_classifier_decides_as_it_did(name):
    model, X, then = load(name), pl.read_csv(CASES, columns=["a", "b"]), EXPECTED[name]
    model = Pipeline(model) if isinstance(model, list) else model
    assert model.predict(X).tolist() == then["action"]
    assert model.predict_proba(X) == pytest.approx(np.array(then["probabilities"]), abs=1e-8)
    assert repr(clone(model)) == repr(model)


def test_a_pickled_classifier_keeps_its_requirements():
    model = load("pickles/required.pkl")
    assert (model.require, model.confidence) == ("recall >= 92%", 0.9)


@pytest.mark.parametrize(
    ("name", "more", "entries"),
    [
        ("pairs.csv", {}, BY_ACTION),
        ("unsaid.csv", {"rows": "predicted"}, BY_ACTION),
        ("prefixed.csv", {}, BY_CLASS),
        ("old_weka.cost", {"classes": ["bad", "good"]}, BY_CLASS),
    ],
)
def test_a_matrix_of_costs_opens_whole(name, more, entries):
    costs = FOLDER / "costs" / name
    found = cc.evaluate(CASES, actual="outcome", positive="bad", score="score", costs=costs, **more)
    assert found.costs.to_dict() == entries


def passed_and_stopped(costs):
    """The cost of each action for every case, and the result."""
    model = {"actual": "outcome", "positive": "bad", "score": "score", "costs": costs}
    each = [cc.evaluate(CASES, **model, threshold=cut) for cut in (np.inf, -np.inf)]
    return [found.models["score"].total_cost for found in each], each[0]


def test_gains_and_texts_charge_as_they_did():
    cases = pl.read_csv(CASES, schema_overrides={"country": pl.String})
    bad, good = cases.filter(outcome="bad"), cases.filter(outcome="good")
    lost, dear = 0.2 * bad["amount"].sum(), (good["country"] != "FR").sum()
    for costs, totals, is_profit in (
        (FOLDER / "costs/texts.toml", [lost, 2 * len(good) + dear], False),
        (FOLDER / "costs/profit.toml", [lost, 2 * len(good) - 0.5 * len(bad)], True),
        (load("pickles/costs_profit.pkl"), [0, len(good) - lost / 2], True),
    ):
        found, result = passed_and_stopped(costs)
        assert found == pytest.approx(totals)
        assert result.policy().to_dict()["profit"] is is_profit
