"""The first run refuses once and gives a command that works, and the help fits each command."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import countcost as cc
from countcost.cli.flags import LEADING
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


@pytest.mark.parametrize("command", [*LEADING, "explain"])
def test_help_leads_with_an_example_and_the_few_flags_that_it_needs(command, capsys):
    text = helped(capsys, command)
    example = re.search(rf"\. countcost {command} (.*?)(╭|countcost|[A-Z][a-z]+ )", text)[1]
    panels = dict(re.findall(r"╭─ ([\w ]+) ─+╮(.*?)╰", text))
    assert list(panels)[:2] == ["Arguments", "Start here"]
    leading = set(re.findall(r"--[\w-]+", panels["Start here"]))
    assert set(re.findall(r"--[\w-]+", example)) <= leading and 1 <= len(leading) <= 7


def test_the_first_example_fits_one_screen(capsys):
    models = "--score logistic --score naive_bayes --score forest"
    flags = f"--actual actual --positive bad {models} --fn 5 --fp 1".split()
    assert run(["evaluate", str(EXAMPLES / "german_credit.csv"), *flags]) == 0
    lines = "".join(capsys.readouterr()).splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80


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


@pytest.mark.parametrize(
    ("name", "said", "unsaid"),
    [
        ("fraud_new", "use countcost decide", "day"),
        ("loans", "use countcost train", "decide"),
        ("triage_costs", "looks like a matrix", "--actual"),
        ("biopsy_costs", "looks like a matrix", "--actual"),
        ("applications", "--propensity propensity --score risk --fn", "--score propensity"),
    ],
)
def test_a_file_of_another_kind_is_sent_to_the_right_place(name, said, unsaid, capsys):
    assert run(["evaluate", str(EXAMPLES / f"{name}.csv")]) == 2
    text = " ".join(capsys.readouterr().err.replace(str(EXAMPLES), "").split())
    assert said in text and unsaid not in text


def test_the_rarer_class_is_found_whatever_its_spellings(tmp_path, capsys):
    actual = ["paid", "paid", "Paid", " PAID ", "paid", "late", "late"]
    table = {"name": list("abcdefg"), "actual": actual, "propensity": [0.1] * 5 + [0.8, 0.9]}
    pl.DataFrame(table).write_csv(path := tmp_path / "cases.csv")
    flags = "--actual actual --positive late --score propensity --fn 5 --fp 1"
    assert suggested(capsys, path)[2:] == flags.split()


MAILING = f"{shlex.quote(str(EXAMPLES / 'mailing.csv'))} --actual bought --score score"


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        (f"lift {MAILING} --fn 5 --fp 1 --budget 1,500 --contact-cost 1", "no thousands separator"),
        (f"lift {MAILING} --profit --tp 40 --budget 900 --contact-cost 1", "count it in --tp"),
        (f"lift {MAILING} --tp 38 --fp -2", "add --profit"),
        (f"lift {MAILING} --profit --tp '$38' --fp -2", "'$38' cannot be read"),
        (f"lift {MAILING} --profit --tp 38 --contact-cost 2", "price in --tp and --fp"),
        (f"evaluate {MAILING} --fn 5 --fp 1 --costs-sheet costs", "own sheet is --sheet"),
        (f"evaluate {MAILING} --fn 5 --fp 1 --positive 0", "--score '1 - COL'"),
        (f"evaluate {MAILING} --threshold-probability 10%", "of 10%, and are counted in false"),
        ("evaluate gaps.csv --actual y --score p --fn 5 --fp 1", "with --missing NA "),
    ],
)
def test_a_slip_is_told_its_remedy(command, remedy, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("gaps.csv").write_text("y,p\n1,0.9\n0,0.2\nNA,0.4\n")
    run(shlex.split(command))
    assert remedy in " ".join(re.sub(r"\x1b\[[\d;]*m|│", " ", "".join(capsys.readouterr())).split())
