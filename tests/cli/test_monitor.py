"""The command `monitor`: its exit statuses, its files and its refusals."""

import json
from pathlib import Path

import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run
from tests.evaluation.monitoring.worlds import cases, in_turn, policy


@pytest.fixture
def monitor(tmp_path, monkeypatch, capsys):
    """Runs it on two periods, of which the second costs about twice as much."""
    monkeypatch.chdir(tmp_path)
    policy("threshold").save("policy.json")
    worse = cases(600, 61).with_columns(pl.col("score").reverse())
    in_turn(cases(600, 60), worse).write_csv("new.csv")

    def ran(line):
        status = run(["monitor", "new.csv", "--policy", "policy.json", *line.split()])
        return status, *(" ".join(text.split()) for text in capsys.readouterr())

    return ran


@pytest.mark.parametrize(("gate", "expected"), [("", 0), ("--gate 10%", 3), ("--gate 300%", 0)])
def test_only_a_failed_gate_exits_with_3(monitor, gate, expected):
    status, out, err = monitor(f"--time time --actual actual {gate}")
    assert status == expected and out.startswith("Alarm: since time 1, the policy has cost more")
    assert ("The gate failed." in err) == (expected == 3)


def test_a_failed_gate_still_prints_the_json_and_writes_the_files(monitor):
    files = "--report page.html --chart drift=drift.svg"
    status, out, _ = monitor(f"--time time --actual actual --gate 0 --json {files}")
    same = cc.monitor("new.csv", policy="policy.json", time="time", actual="actual", gate=0)
    assert status == 3 and json.loads(out) == same.to_dict()
    assert "countcost monitor new.csv" in Path("page.html").read_text("utf-8")
    assert "<svg" in Path("drift.svg").read_text("utf-8")


def test_only_the_latest_periods_are_printed_unless_all_are_asked_for(monitor):
    cases(600, 60, period=20).with_columns(time=pl.format("week_{}", "time")).write_csv("new.csv")
    short, long = (monitor(f"--time time {flag}")[1] for flag in ("", "--details"))
    assert "week_3 " not in short and "week_4 " in short and "--details shows all" in short
    assert "week_0 " in long and "--details" not in long


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--actual actual", "with --time COL"),
        ("--time tiem", "Did you mean 'time'?"),
        ("--time time --period week", "and no dates"),
        ("--time amount --period fortnight", "week"),
        ("--time time --gate 5%", "--gate goes by outcomes"),
        ("--time time --actual actual --gate much", "how much dearer the policy may be"),
        ("--time time --actual kind", "'kind' holds"),
        ("--time time --chart roc=roc.png", "There is no chart 'roc'"),
        ("--time time --chart requirements=r.png", "needs a policy with requirements"),
    ],
)
def test_a_slip_is_refused_with_its_remedy(monitor, line, words):
    status, out, err = monitor(line)
    assert (status, out) == (2, "") and words in err
