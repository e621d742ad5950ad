"""countcost export, and decide --if-missing."""

from pathlib import Path

import pytest

import countcost as cc
from countcost.cli.main import run

POLICY = str(Path(__file__).parents[1] / "fixtures" / "format-1" / "threshold.json")


def test_export_prints_the_sql_and_nothing_else(capsys):
    flags = ["--dialect", "PostgreSQL", "--table", "risk.payments", "--if-missing", "Legit"]
    assert run(["export", POLICY, "--to", "sql", *flags]) == 0
    printed = capsys.readouterr()
    wanted = cc.Policy.load(POLICY).to_sql("postgres", "risk.payments", if_missing="legit")
    assert (printed.out, printed.err) == (wanted, "")
    assert 'FROM "risk"."payments" AS cases' in wanted


def test_export_prints_python_that_runs(capsys):
    assert run(["export", POLICY, "--to", "python", "--if-missing", "fraud"]) == 0
    exec(capsys.readouterr().out, names := {})
    cases = [{"score": 114}, {"score": 115}, {}]
    assert list(map(names["decide"], cases)) == ["legit", "fraud", "fraud"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--to", "policy.sql"], "Give sql or python"),
        (["--to", "python", "--table", "t"], "Only SQL takes --table"),
        (["--to", "sql", "--dialect", "postgress"], "Did you mean 'postgres'?"),
        (["--to", "sql", "--table", "risk."], "Give a name such as"),
        (["--to", "sql", "--dialect", "spark", "--table", "${x}"], "cannot be written for spark"),
        (["--to", "sql", "--if-missing", "review"], "Choose from 'fraud' and 'legit'"),
    ],
)
def test_export_refuses_with_the_remedy(flags, message, capsys):
    assert run(["export", POLICY, *flags]) == 2
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out


def test_decide_gives_an_incomplete_row_its_action_and_says_so(tmp_path, capsys):
    (file := tmp_path / "new.csv").write_text("id;score\na;114,5\nb;\nc;115,5\nd;NA\n")
    command = ["decide", str(file), "--policy", POLICY, "--out", "-"]
    assert run(command) == 2
    assert "--if-missing" in capsys.readouterr().err
    assert run([*command, "--if-missing", "fraud"]) == 0
    printed = capsys.readouterr()
    assert [line[-5:] for line in printed.out.split()[1:]] == ["legit", "fraud", "fraud", "fraud"]
    assert "2 of 4 cases lacked a value" in " ".join(printed.err.split())


def test_if_missing_needs_a_saved_policy(tmp_path, capsys):
    (file := tmp_path / "new.csv").write_text("s\n0.5\n")
    assert run(["decide", str(file), "--score", "s", "--out", "-", "--if-missing", "1"]) == 2
    assert "is for a saved policy" in capsys.readouterr().err
