import json
import subprocess
import sys
from pathlib import Path

import pytest

import countcost as cc
from countcost.cli.main import run

CREDIT = str(Path(__file__).parents[2] / "examples/german_credit.csv")
LABELS = ["--actual", "actual", "--positive", "bad"]
COSTS = ["--fn", "5", "--fp", "1"]
MODELS = ["--score", "logistic", "--score", "naive_bayes", "--score", "forest"]
SAVED = ["--actual", "actual", "--score", "score", "--positive", "défaut"]
SAVED += ["--fn", "amount", "--fp", "100", "--threshold", "0.5", "--json"]
REFUSALS = {
    "refuse-ragged-row.csv": ["line 9"],
    "refuse-error-cell.csv": ["line 5", "'score'", "#N/A"],
    "refuse-totals-row.csv": ["line 10"],
}


@pytest.fixture
def command(capsys):
    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call


def test_the_answer_leads_and_fits_one_screen(command):
    status, out, _ = command("evaluate", CREDIT, *LABELS, *MODELS, *COSTS)
    assert status == 0
    assert out.startswith("forest is cheapest")
    assert "missing a bad case costs 5" in " ".join(out.split())
    assert len(out.splitlines()) <= 24
    _, more, _ = command("evaluate", CREDIT, *LABELS, *MODELS, *COSTS, "--details")
    assert max(map(len, more.splitlines())) <= 80


def test_json_is_the_python_result_and_warnings_stay_off_it(command):
    _, out, err = command(
        "evaluate", CREDIT, *LABELS, *MODELS, *COSTS, "--threshold", "0.5", "--json"
    )
    options = {"actual": "actual", "positive": "bad", "fn": 5, "fp": 1, "threshold": 0.5}
    assert json.loads(out) == cc.evaluate(CREDIT, score=MODELS[1::2], **options).to_dict()
    assert "loses to the baseline" in err


def test_files_as_people_save_them(command, shared):
    files = [path for path in (shared / "inputs").iterdir() if path.suffix != ".md"]
    assert len(files) > len(REFUSALS)
    for path in files:
        status, out, err = command("evaluate", path, *SAVED)
        if path.name in REFUSALS:
            assert (status, out) == (2, "")
            assert all(part in err for part in [path.name, *REFUSALS[path.name]]), err
        else:
            model = json.loads(out)["models"]["score"]
            assert (model["confusion"], model["total_cost"]) == ([[2, 1], [1, 4]], 1090), path.name
            assert model["metrics"]["auc"] == pytest.approx(0.8)


def test_a_policy_is_saved_then_applied(command, tmp_path):
    policy, out = tmp_path / "policy.json", tmp_path / "out.csv"
    _, text, _ = command(
        "evaluate", CREDIT, *LABELS, *MODELS, *COSTS, "--save-policy", policy, "--json"
    )
    assert command("decide", CREDIT, "--policy", policy, "--out", out)[0] == 0
    lines = out.read_text().splitlines()
    assert [line.rpartition(",")[0] for line in lines] == Path(CREDIT).read_text().splitlines()
    _, again, _ = command("evaluate", out, *LABELS, "--predicted", "action", *COSTS, "--json")
    assert (
        json.loads(again)["models"]["action"]["confusion"]
        == json.loads(text)["models"]["forest"]["confusion"]
    )


def test_deciding_by_costs_alone(command, tmp_path):
    (tmp_path / "new.csv").write_text("id,p\n007,0.1\n008,0.2\n")
    arguments = ["decide", tmp_path / "new.csv", "--score", "p", *COSTS, "--positive", "bad"]
    assert command(*arguments, "--out", tmp_path / "out.csv")[0] == 0
    wanted = "id,p,action,expected_cost\n007,0.1,not bad,0.5\n008,0.2,bad,0.8\n"
    assert (tmp_path / "out.csv").read_text() == wanted


def test_no_input_is_overwritten(command, tmp_path):
    data = tmp_path / "data.csv"
    data.write_text(Path(CREDIT).read_text())
    assert command("evaluate", data, *LABELS, *MODELS, "--save-policy", data)[0] == 2
    assert command("decide", data, "--score", "forest", "--out", data)[0] == 2
    assert data.read_text() == Path(CREDIT).read_text()


def test_lift_shows_the_deciles(command):
    _, out, _ = command("lift", CREDIT, *LABELS, *MODELS, *COSTS, "--json")
    forest = json.loads(out)["models"]["forest"]
    assert [row["cases"] for row in forest["rows"]] == list(range(100, 1001, 100))
    _, text, _ = command("lift", CREDIT, *LABELS, *MODELS, *COSTS)
    assert f"It costs {forest['best']['total_cost']:g}" in " ".join(text.split())


def test_users_text_cannot_steer_the_terminal(command, tmp_path):
    path = tmp_path / "odd.csv"
    path.write_text("actual,s\x1b[2J\n" + "[bold]\x1b[31m,0.9\nok,0.1\n" * 5)
    status, out, err = command(
        "evaluate",
        path,
        "--actual",
        "actual",
        "--predicted",
        "actual",
        "--details",
        "--by",
        "s\x1b[2J",
    )
    assert status == 0
    assert "\x1b" not in out + err
    assert r"[bold]\x1b[31m" in out


def test_a_refusal_is_one_paragraph_with_status_2():
    arguments = ["evaluate", CREDIT, *LABELS, "--score", "forrest"]
    done = subprocess.run(
        [sys.executable, "-m", "countcost", *arguments], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert "Did you mean 'forest'?" in done.stderr
