"""The train command."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from countcost.cli.main import run

LOANS = Path(__file__).parents[2] / "examples/loans.csv"
PROBLEM = ["--positive", "bad", "--fn", "0.002 * amount", "--fp", "1"]
TRAIN = ["train", str(LOANS), "--target", "outcome", *PROBLEM, "--folds", "2"]
FAST = [*TRAIN, "--models", "naive_bayes", "--methods", "plain", "--methods", "expected_cost"]


@pytest.fixture
def countcost(capsys):
    def call(*arguments):
        return run(list(map(str, arguments))), *capsys.readouterr()

    return call


def test_the_answer_leads_and_fits_one_screen(countcost):
    status, out, err = countcost(*TRAIN, "--models", "logistic,naive_bayes")
    lines = out.splitlines()
    assert status == 0 and "+expected_cost is the cheapest of 12" in lines[0]
    assert len(lines) <= 23 and max(map(len, lines)) <= 80
    assert all(text in out for text in ("+plain", "(no model)", "(baseline)", " close"))
    assert "Cross-validating" in err


def test_details_give_the_features_and_the_winners_counts(countcost):
    out = countcost(*FAST, "--details", "--ignore", "purpose", "--keep", "amount")[1]
    assert "Features: account, months, history, amount," in out and "purpose (ignored)" in out
    assert "Cases under naive_bayes+expected_cost" in out


def test_evaluate_reads_the_predictions_as_they_are(countcost, tmp_path):
    path = tmp_path / "held_out.csv"
    trained = json.loads(countcost(*FAST, "--json", "--predictions", path)[1])
    models = [x for c in trained["candidates"] for x in ("--predicted", c["name"])]
    evaluate = ["evaluate", path, "--actual", "outcome", *PROBLEM, "--json"]
    judged = json.loads(countcost(*evaluate, *models, "--proba", "naive_bayes:{}")[1])
    for candidate in trained["candidates"]:
        model = judged["models"][candidate["name"]]
        assert candidate["total_cost"] == pytest.approx(model["total_cost"])
        assert candidate["interval"] == pytest.approx(model["expected"]["interval"])
    # Beside a model that is calibrated here, the no-model rule would learn from the amounts too.
    labels_only = json.loads(countcost(*evaluate, *models)[1])
    assert labels_only["no_model"] == pytest.approx(trained["no_model"])
    assert judged["models"]["naive_bayes:{}"]["metrics"]["auc"] > 0.7


@pytest.mark.parametrize("name", ["out.docx", "missing/out.csv", "-", LOANS])
def test_a_bad_output_is_refused_before_any_training(name, countcost, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = countcost(*FAST, "--predictions", name)
    assert (status, out) == (2, "") and err.startswith("Error:") and not list(tmp_path.iterdir())


def test_a_refused_run_leaves_no_file(countcost, tmp_path):
    assert countcost(*FAST, "--folds", "301", "--predictions", tmp_path / "out.csv")[0] == 2
    assert not list(tmp_path.iterdir())


def test_arff_and_csv_give_the_same_answer(countcost, shared):
    flags = ["--target", "class", "--positive", "bad", "--fn", "5", "--fp", "1", *FAST[-8:]]
    arff, csv = (
        countcost("train", shared / f"data/train/credit-g.{kind}", *flags)
        for kind in ("arff", "csv")
    )
    assert arff == csv and arff[0] == 0


def test_workers_give_the_same_answer_and_only_train_loads_scikit_learn(countcost):
    script = (
        "import sys; from countcost.cli.main import run; "
        "assert 'sklearn' not in sys.modules; sys.exit(run(sys.argv[1:]))"
    )
    done = subprocess.run([sys.executable, "-c", script, *FAST, "--json"], capture_output=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(countcost(*FAST, "--json")[1])


@pytest.mark.parametrize("time", [[], ["--time", "day", "--period", "month"]])
def test_the_suggested_command_finds_the_columns_that_were_no_features(time, countcost, tmp_path):
    table = pl.read_csv(LOANS).with_row_index("n")
    table = table.with_columns(
        loan_id=pl.format("00{}", "n"),
        day=pl.format("2024-0{}-15", pl.col("n") // 250 + 1),
        today=pl.when(pl.col("months") > 24).then(pl.lit("bad")).otherwise(pl.lit("good")),
        outcome=pl.when(pl.col("n") != 300).then("outcome"),
    ).drop("n")
    table.write_csv(raw := tmp_path / "raw.csv")
    path, ignored = tmp_path / "held out.csv", ["--ignore", "today", "--ignore", "day"]
    flags = [*FAST[2:], *ignored, *time, "--drop-missing", "--predictions", path]
    command = shlex.split(countcost("train", raw, *flags)[2].splitlines()[-1])
    written, carried = pl.read_csv(path, infer_schema=False), ["loan_id", "day", "today"]
    assert written.columns[-3:] == carried and written.height == (749 if time else 999)
    assert written[carried].equals(table[written["row"].cast(int) - 1, carried])
    status, out, _ = countcost(*command[1:], "--against", "today", "--json")
    judged = json.loads(out)
    assert (status, list(judged["models"])) == (0, ["naive_bayes"])
    assert judged["incumbent"]["name"] == "today" and bool(judged["split"]) == bool(time)
    assert "0.002 * amount" in command
    assert "--proba 'naive_bayes=naive_bayes:{}'" in countcost("evaluate", path)[2]
