"""Each figure in the README is a copy of one in the section of the manual that it links to.

A reader below takes that section, and gives every number of the README's bullet in order.
"""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
FIGURES = (ROOT / "README.md").read_text("utf-8").split("\n## Figures\n")[1].split("\n## ")[0]
BULLETS = {re.search(r"\]\((.*?)\)", text)[1]: text for text in FIGURES.split("\n- ")[1:]}


def numbers(text):
    return [float(one.replace(",", "")) for one in re.findall(r"\d[\d,]*(?:\.\d+)?", text)]


def section(link):
    """The text under a heading, down to the next one."""
    path, anchor = link.split("#")
    parts = re.split(r"^#+ (.*)", (ROOT / path).read_text("utf-8"), flags=re.MULTILINE)
    return parts[[part.lower().replace(" ", "-") for part in parts].index(anchor) + 1]


def table(text, heading):
    """The rows of the first table that has this in its header, each by its columns' names."""
    lines = next(
        found.splitlines()
        for found in re.findall(r"(?:^\|.*\n)+", text, re.MULTILINE)
        if heading in found.splitlines()[0]
    )
    names, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(names, row, strict=True)) for row in rows]


def before(words, text):
    """The number that these words follow."""
    return float(re.search(r"([\d.]+)\s*" + words.replace(" ", r"\s+"), text)[1])


def intervals(text):
    *worlds, mean = table(text, "False winner")
    covered = [numbers(row["Coverage"])[0] for row in worlds if row["Bias"] != "costs nothing"]
    return [len(covered), before("% interval", text), *numbers(mean["Coverage"]), min(covered)]


def thresholds(text):
    return numbers(table(text, "Ratio")[-1]["Ratio"])


def alarms(text):
    rows = table(text, "within four periods")
    caught = [numbers(cell)[0] for row in rows for cell in list(row.values())[1:]]
    false_alarms = re.search(r"false\s+alarm\s+in\s+([\d.]+)", text)[1]
    return [float(false_alarms), *numbers(next(iter(rows[0]))), min(caught)]


def speed(text):
    [csv] = [row for row in table(text, "Against") if "rows of CSV" in row["Work"]]
    [large] = [
        row for row in table(text, "Rows of Parquet") if row["Rows of Parquet"] == "100 million"
    ]
    ours, theirs = numbers(csv["countcost"])[0], numbers(csv["Against"])[0]
    return [*numbers(csv["Work"]), ours, theirs, 100, *numbers(large["`evaluate`"])]


READERS = {
    "docs/methods.md#how-often-the-intervals-hold": intervals,
    "docs/fitting.md#the-recommended-threshold": thresholds,
    "docs/monitoring.md#how-often-it-is-right": alarms,
    "docs/performance.md#commands": speed,
}


@pytest.mark.parametrize("link", BULLETS | READERS)
def test_the_readme_copies_the_figures_of_the_manual(link):
    assert numbers(BULLETS[link]) == READERS[link](section(link))
