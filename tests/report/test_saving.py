import html
import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import countcost as cc
from countcost.cli.main import run
from countcost.report.page.reproduce import python_call

MATRIX = ["matrix", "150,40;60,250", "170,20;110,200", "--fn", "5", "--fp", "1"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_command_on_the_page_gives_the_same_page(credit, folder):
    name, column = "-it's $(here).csv", "a `b`; c"
    credit.rename({"rule": column}).write_csv(name)
    flags = ["--actual", "actual", "--positive", "bad", "--predicted", column, "--drop-missing"]
    flags += ["--fn", "0.5 * amount", "--fp", "300", "--tp", "-1"]
    assert run(["evaluate", *flags, "--report", str(folder / "one.html"), "--", name]) == 0
    text = Path("one.html").read_text("utf-8")
    assert str(folder) not in text
    command = html.unescape(re.search("<code>(.*)</code>", text, re.DOTALL)[1])
    echo = "countcost() { printf '%s\\n' \"$@\"; }; "
    words = subprocess.check_output(["sh", "-c", echo + command], text=True).splitlines()
    assert words == shlex.split(command.replace("\\\n", ""))[1:]
    assert run([words[0], "--report", "two.html", *words[1:]]) == 0
    assert Path("two.html").read_text("utf-8") == text


@pytest.mark.parametrize(
    "changes",
    [
        {"weight": "weight", "prevalence": {"bad": "10%"}, "seed": 3, "predicted": "rule"},
        {"fn": "amount", "capacity": "bad=5%", "rule": "bayes", "by": "count", "costliest": 2},
        {"threshold": float("inf"), "count": "count", "classes": ["good", "bad"]},
        {"function": cc.lift, "depth": [0.05, 0.5], "budget": 250, "contact_cost": 2},
        None,
    ],
)
def test_the_program_on_the_page_gives_the_same_result(credit, judge, changes):
    result = judge(**changes) if changes else cc.matrix(MATRIX[1:3], fn=5, fp=1)
    names = {"data": credit}
    exec("\n".join(python_call(result, result._origin.options, ())), names)
    assert names["result"].to_dict() == result.to_dict()


def test_charts_are_saved_in_the_format_of_their_names(capsys):
    charts = ["--chart", "roc=a=b.png", "--chart", "costs=c.SVG", "--chart", "confusion=d.pdf"]
    assert run([*MATRIX, *charts, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["verdict"]["best"] == "B"
    assert Path("a=b.png").read_bytes().startswith(b"\x89PNG")
    assert ">classifying everyone as positive</text>" in Path("c.SVG").read_text("utf-8")
    assert Path("d.pdf").read_bytes().startswith(b"%PDF")


def test_lift_writes_a_page(examples):
    flags = ["--actual", "bought", "--score", "score", "--tp", "-38", "--fn", "0", "--fp", "2"]
    assert run(["lift", str(examples / "mailing.csv"), *flags, "--report", "lift.html"]) == 0
    assert re.search("<h1>Contact the top .* by score</h1>", Path("lift.html").read_text("utf-8"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--chart", "roc"], "such as roc=roc.png"),
        (["--chart", "gain=a.png"], "Did you mean 'gains'?"),
        (["--chart", "roc=a.jpg"], "must end in .png, .svg or .pdf"),
        (["--report", "page.txt"], "must end in .html or .htm"),
        (["--report", "nowhere/page.html"], "folder does not exist"),
        (["--report", "input.html"], "it is also an input"),
        (["--chart", "roc=a.png", "--chart", "lift=./a.png"], "Two outputs"),
    ],
)
def test_outputs_are_checked_before_the_input_is_read(capsys, flags, message):
    Path("input.html").write_text("no table")
    assert run(["evaluate", "input.html", "--actual", "y", "--score", "s", *flags]) == 2
    assert message in capsys.readouterr().err
    assert Path("input.html").read_text() == "no table"


def test_nothing_is_written_if_one_chart_does_not_apply(capsys, folder):
    assert run([*MATRIX, "--chart", "roc=a.png", "--chart", "lift=b.png"]) == 2
    assert "apply are 'costs', 'confusion', 'cost_curves' and 'roc'" in capsys.readouterr().err
    assert list(folder.iterdir()) == []


def test_save_writes_json_but_never_over_an_input():
    Path("rows.json").write_text('{"y": 1, "p": 1}\n{"y": 0, "p": 1}\n')
    result = cc.evaluate("rows.json", actual="y", predicted="p")
    result.save("result.json")
    assert json.loads(Path("result.json").read_text()) == result.to_dict()
    with pytest.raises(cc.InputError, match="also an input"):
        result.save("rows.json")
    with pytest.raises(cc.InputError, match="must end in .html"):
        result.save("result.png")


def test_a_result_that_is_not_drawn_loads_no_drawing_library():
    code = "import sys; from countcost.cli.main import run; run(sys.argv[1:]); "
    code += "sys.exit(bool({'matplotlib', 'jinja2'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code, *MATRIX, "--details"]).returncode == 0
