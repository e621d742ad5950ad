"""What users stored with a release opens, whole, in every later one. Never edit these fixtures."""

import json
from pathlib import Path

import polars as pl
import pytest

import countcost as cc
from countcost.policy.policy_file import FORMAT, migrated

FORMAT_1 = Path(__file__).parent / "fixtures/format-1"


@pytest.mark.parametrize("name", ["threshold", "labels", "bayes", "queue", "triage"])
def test_a_format_1_policy_opens_whole_and_decides_as_it_did(name):
    path, cases = FORMAT_1 / f"{name}.json", pl.read_csv(FORMAT_1 / "cases.csv")
    policy = cc.Policy.load(path)
    assert policy.to_dict() == json.loads(path.read_text())
    assert policy.decide(cases)["action"].to_list() == cases[f"by_{name}"].to_list()


@pytest.mark.parametrize("name", ["threshold", "labels", "bayes", "queue", "triage"])
def test_migration_keeps_every_entry_and_every_decision(name, tmp_path):
    old, cases = json.loads((FORMAT_1 / f"{name}.json").read_text()), FORMAT_1 / "cases.csv"
    (tmp_path / "p.json").write_text(json.dumps(migrated(old)))
    policy = cc.Policy.load(tmp_path / "p.json")
    new = policy.to_dict()
    kept = old | {"format": FORMAT, "model": old["model"] | {"source": None}}
    assert {key: new[key] for key in old} == kept
    assert not any(new[key] for key in new.keys() - old.keys())
    decided = policy.decide(cases)
    assert decided["action"].to_list() == decided[f"by_{name}"].to_list()


def test_format_1_costs_open_whole():
    fraud = {
        "fraud": {"approve": "amount", "review": 5, "decline": 0},
        "legit": {"approve": 0, "review": 5, "decline": "10 + 0.1 * amount"},
    }
    assert cc.read_costs(FORMAT_1 / "costs.toml") == cc.Costs(fraud, unit="EUR")
    triage = cc.read_costs(FORMAT_1 / "costs.csv")
    assert triage.classes == triage.actions == ("urgent", "soon", "routine")
    assert list(triage.entries) == pl.read_csv(FORMAT_1 / "costs.csv").drop("actual").rows()


def lines_of(path):
    lines = list(map(json.loads, path.read_text("utf-8").splitlines()))
    return pytest.mark.parametrize("then", lines, ids=lambda x: x.get("name") or x["file"])


@lines_of(FORMAT_1 / "more/policies.jsonl")
def test_a_rarer_format_1_policy_opens_whole_and_decides_as_it_did(then, tmp_path):
    """Some have a column whose name now looks like a formula. Release 1.0 gave these answers."""
    (tmp_path / "p.json").write_text(json.dumps(then["policy"]))
    policy = cc.Policy.load(tmp_path / "p.json")
    assert policy.to_dict() == then["policy"]
    decided = policy.decide(FORMAT_1 / "more/cases.csv").to_dict(as_series=False)
    assert decided["action"] == then["actions"]
    assert decided.get("expected_cost") == pytest.approx(then["expected_cost"], abs=1e-8)


@lines_of(FORMAT_1 / "more/costs.jsonl")
def test_each_form_of_costs_that_release_1_0_read_opens_whole(then):
    classes = ["bad", "good"] if then["name"].endswith(".cost") else None
    costs = cc.read_costs(FORMAT_1 / "more" / then["name"], classes=classes)
    assert json.dumps(costs.to_dict()) == json.dumps(then["entries"])
    assert costs.unit == then["unit"]
