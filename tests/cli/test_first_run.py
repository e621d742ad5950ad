"""The first run refuses once and gives a command that works, and the help fits each command."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run

EXAMPLES = Path(__file__).parents[2] / "examples"


def suggested(capsys, *words):
    assert run(["evaluate", *map(str, words)]) == 2
    printed = capsys.readouterr()
    assert not printed.out and printed.err.count("Error") == 1
    (line,) = re.findall(r"^  countcost (.*)", printed.err, re.MULTILINE)
    return shlex.split(line)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        (
            "german_credit",
            "--actual actual --positive bad --score logistic --score naive_bayes --score forest "
            "--fn 5 --fp 1",
        ),
        ("mailing", "--actual bought --score score --fn 5 --fp 1"),
        ("triage", "--actual actual --proba p_{}"),
    ],
)
def test_a_bare_file_gets_a_whole_command(name, flags, capsys):
    command = suggested(capsys, EXAMPLES / f"{name}.csv")
    assert command[2:] == flags.split()
    assert run(command) == 0


def test_the_command_keeps_what_was_typed_and_quotes_the_rest(tmp_path, capsys):
    path = tmp_path / "my file.csv"
    table = {"real outcome": ["it's bad", "ok", "ok"] * 4, "$(score)": [0.9, 0.2, 0.4] * 4}
    pl.DataFrame(table).write_csv(path)
    command = suggested(capsys, path, "--fn", "9", "--fp", "2", "--drop-missing")
    assert command.count("--fn") == 1 and {"9", "it's bad", "$(score)"} <= set(command)
    assert "--drop-missing" in command and run(command) == 0


def helped(capsys, *words):
    assert run([*words, "--help"]) == 0
    return " ".join(re.sub(r"\x1b\[[\d;]*m|│", " ", capsys.readouterr().out).split())


@pytest.mark.parametrize("command", ["", "evaluate", "matrix", "lift", "decide", "train"])
def test_help_names_no_python_type(command, capsys):
    assert not re.findall(r"<[\w\[\]]+>", helped(capsys, *command.split()))


def test_help_lists_only_the_charts_that_a_command_has(capsys):
    mailing = {"actual": "bought", "score": "score", "fn": 5, "fp": 1}
    results = {
        "evaluate": cc.evaluate(EXAMPLES / "mailing.csv", **mailing),
        "lift": cc.lift(EXAMPLES / "mailing.csv", **mailing),
        "matrix": cc.matrix(["150,40;60,250", "140,50;50,260"], fn=5, fp=1),
    }
    for command, result in results.items():
        listed = re.search(r"The names: ([^.]*)\.", helped(capsys, command))[1].split(", ")
        assert set(listed) >= set(result.charts)
        assert command == "evaluate" or listed == list(result.charts)
