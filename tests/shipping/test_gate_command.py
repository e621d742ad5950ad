"""From a predictions file, through the gate and freezing, on the command line."""

import json
from pathlib import Path

import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run

EXAMPLES = Path(__file__).parents[2] / "examples"
GERMAN = str(EXAMPLES / "german_credit.csv")
LOANS = ["evaluate", GERMAN, "--actual", "actual"]
CREDIT = [*LOANS, "--positive", "bad", "--fn", "5", "--fp", "1"]
FOREST = [*CREDIT, "--score", "forest", "--threshold", "0.228"]
LOGISTIC = [*CREDIT, "--score", "logistic", "--threshold", "0.5"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """The files of three policies, by name."""
    folder, files = tmp_path_factory.mktemp("policies"), {}
    for name, command in (
        ("forest", FOREST),
        ("logistic", LOGISTIC),
        ("capped", [*FOREST, "--capacity", "bad=300"]),
    ):
        files[name] = str(folder / f"{name}.json")
        assert run([*command, "--save-policy", files[name]]) == 0
    return files


@pytest.fixture
def command(capsys):
    """Runs one, and gives its status, its output and its messages, each on one line."""

    def ran(*arguments):
        status = run(list(map(str, arguments)))
        return status, *(" ".join(text.split()) for text in capsys.readouterr())

    return ran


def test_a_gate_that_passes_saves_the_policy(command, saved, tmp_path):
    new = tmp_path / "new.json"
    gate = ["--against", saved["logistic"], "--gate", "1%", "--save-policy", new]
    status, out, _ = command(*FOREST, *gate)
    assert status == 0 and "The gate passes" in out
    assert "the incumbent costs 857 and forest costs 512" in out
    assert cc.Policy.load(new).threshold == 0.228


def test_a_gate_that_fails_shows_everything_and_leaves_the_old_file_alone(command, saved, tmp_path):
    (old := tmp_path / "live.json").write_text("as it was")
    gate = ["--against", saved["forest"], "--gate", "1%", "--save-policy", old]
    status, out, err = command(*LOGISTIC, *gate, "--report", page := tmp_path / "page.html")
    assert status == 3 and "The gate fails" in out and "Who changes action" in out
    assert "no policy was saved" in err and old.read_text() == "as it was"
    top, _, rest = page.read_text("utf-8").partition("What this rests on")
    assert "it fails the gate" in top and "Who changes action" in top
    assert "Who changes action" not in rest and "bar is for these cases" in rest


def test_a_failed_gate_still_gives_json_and_no_gate_gives_no_failure(command, saved):
    status, out, _ = command(*LOGISTIC, "--gate", "0", "--json")
    gate = json.loads(out)["gate"]
    assert (status, gate["against"], gate["passed"]) == (3, "baseline", False)
    assert command(*LOGISTIC, "--against", saved["forest"])[0] == 0


def test_the_incumbent_is_not_overwritten(command, saved):
    before = Path(saved["logistic"]).read_bytes()
    status, *_ = command(
        *FOREST, "--against", saved["logistic"], "--save-policy", saved["logistic"]
    )
    assert status == 2 and Path(saved["logistic"]).read_bytes() == before


def test_a_frozen_policy_is_judged_saved_explained_and_used_as_an_incumbent(
    command, saved, tmp_path
):
    frozen, wanted = tmp_path / "frozen.json", cc.Policy.load(saved["capped"]).freeze()
    freeze = ["--policy", saved["capped"], "--freeze", "--save-policy", frozen]
    status, _, err = command(*LOANS, *freeze)
    assert status == 0 and "the baselines are held to none" in err
    assert cc.Policy.load(frozen).threshold == wanted.threshold > 0.228

    text = " ".join(wanted.explain().split())
    assert command("explain", saved["capped"], "--freeze")[1] == text
    assert "The policy is frozen" in command("explain", frozen)[1]
    assert "-- The policy is frozen" in command("export", frozen, "--to", "sql")[1]

    found = json.loads(command(*FOREST, "--against", frozen, "--json")[1])
    table = pl.read_csv(GERMAN)
    flagged, is_bad = table["forest"] >= wanted.threshold, table["actual"] == "bad"
    cost = 5 * (is_bad & ~flagged).sum() + (flagged & ~is_bad).sum()
    assert found["incumbent"]["total_cost"] == cost
    (swap,) = found["swaps"]
    assert swap["cases"] == (table["forest"] >= 0.228).sum() - flagged.sum()


def test_an_incumbent_with_frozen_prices_needs_no_periods():
    table, costs = pl.read_csv(EXAMPLES / "fraud.csv"), EXAMPLES / "fraud_costs.toml"
    options = {"actual": "actual", "positive": "fraud", "score": "score", "costs": costs}
    frozen = cc.evaluate(table, **options, capacity={"review": 10}, per="day").policy().freeze()
    cost = 0.0
    for _, amount, _, actual, action, _ in frozen.decide(table).rows():
        wrong = {("fraud", "approve"): amount, ("legit", "decline"): 10 + 0.1 * amount}
        cost += 5 if action == "review" else wrong.get((actual, action), 0)
    result = cc.evaluate(table.drop("day"), **options, against=frozen)
    assert result.incumbent.total_cost == pytest.approx(cost)


def test_freezing_says_when_it_has_nothing_to_do(command, saved):
    status, _, err = command(*FOREST, "--freeze")
    assert status == 2 and "--freeze is for a saved policy" in err
    for start in ([*LOANS, "--policy"], ["explain"]):
        status, _, err = command(*start, saved["forest"], "--freeze")
        assert status == 0 and "--freeze changes nothing" in err
