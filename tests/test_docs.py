"""The examples in the README and the manual run, and print what they show.

A command that ends in "# exits with N" must do so, and shows standard error after its output.
"""

import doctest
import re
import shlex
import shutil
from pathlib import Path

import pytest

import countcost
from countcost import learn
from countcost.cli.main import run
from countcost.report.charts import catalogue, watched
from tests.test_surface import flags, warning_codes

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md")), ROOT / "examples/README.md"]
REFERENCE = (ROOT / "docs/commands.md").read_text("utf-8")
BLOCK = re.compile(r"^```(console|pycon|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
LINK = re.compile(r'(?:\]\(|<img src=")(?!https?:)([^)"\s]+)')
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize(
    "page", [p for p in PAGES if BLOCK.search(p.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_print_what_they_show(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {}
    for kind, code in BLOCK.findall(page.read_text("utf-8")):
        if kind == "python":
            exec(code, names)
        elif kind == "pycon":
            test, report = doctest.DocTestParser().get_doctest(code, names, page.name, None, 0), []
            runner = doctest.DocTestRunner(optionflags=FLAGS)
            assert not runner.run(test, out=report.append, clear_globs=False).failed, "".join(
                report
            )
            names = test.globs
        for line, shown in COMMAND.findall(code) if kind == "console" else ():
            capsys.readouterr()
            typed, _, status = line.replace("\\\n", " ").partition(" # exits with ")
            program, *arguments = shlex.split(typed)
            found = program, run(arguments)
            out, err = capsys.readouterr()
            assert found == ("countcost", int(status or 0)), err
            printed = out + err if status else out
            assert doctest.OutputChecker().check_output(shown, printed, FLAGS), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in LINK.findall(page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles
            ], link


def test_the_readme_and_the_site_list_every_page_in_one_order():
    manual = (ROOT / "README.md").read_text("utf-8").partition("\n## Manual\n")[2]
    listed = re.findall(r"^\| \[.*?\]\(docs/(.*?)\)", manual, re.MULTILINE)
    assert sorted(listed) == sorted(page.name for page in ROOT.glob("docs/*.md"))
    navigation = re.findall(r": (\S+\.md)$", (ROOT / "mkdocs.yml").read_text(), re.MULTILINE)
    assert [name for name in navigation if name in listed] == listed


def test_the_api_reference_has_every_public_name():
    shown = re.findall(r"^::: (.*)", (ROOT / "docs/api.md").read_text("utf-8"), re.MULTILINE)
    public = [f"{one.__name__}.{name}" for one in (countcost, learn) for name in one.__all__]
    assert sorted(shown) == sorted(public)


def test_every_chart_has_its_picture():
    shown = re.findall(r"images/(\w+)\.png", (ROOT / "docs/charts.md").read_text("utf-8"))
    assert {*catalogue.CHARTS, *(f"monitor_{name}" for name in watched.CHARTS)} <= set(shown)


def test_the_reference_has_the_flags_of_the_source():
    tables = "".join(re.findall(r"^\|.*", REFERENCE, re.MULTILINE))
    assert set(re.findall(r"--[a-z][\w-]*", tables)) == {flag.split()[1] for flag in flags()}


def test_the_reference_has_the_warnings_of_the_source():
    first_cells = re.findall(r"^\|(.*?)\|", REFERENCE.split("\n## Warnings\n")[1], re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", "".join(first_cells))) == set(warning_codes())
