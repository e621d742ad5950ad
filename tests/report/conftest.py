import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import countcost as cc
from countcost.report.page import rendering

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="session")
def examples():
    return EXAMPLES


@pytest.fixture(scope="session")
def credit():
    """German credit, with sampling weights, counts, and a rule that gives only labels."""
    table, random = pl.read_csv(EXAMPLES / "german_credit.csv"), np.random.default_rng(0)
    return table.with_columns(
        weight=random.uniform(0.2, 3, table.height),
        count=random.integers(0, 4, table.height),
        rule=pl.when(pl.col("amount") > 4000).then(pl.lit("bad")).otherwise(pl.lit("good")),
    )


@pytest.fixture(scope="session")
def judge(credit):
    """Evaluate German credit, with any keywords changed."""

    def call(function=cc.evaluate, **changes):
        usual = {"actual": "actual", "positive": "bad", "fn": 5, "fp": 1}
        return function(credit, **(usual | {"score": ["logistic", "forest"]} | changes))

    return call


@pytest.fixture
def without_charts(monkeypatch):
    """Charts take most of a page's time, so a test that reads none leaves them out."""
    monkeypatch.setattr(rendering.catalogue, "names", lambda _: ())


@pytest.fixture
def drawn():
    """The points of each line that a chart draws, by label."""

    def call(result, name):
        lines = {}
        for line in result.plot(name, Figure().add_subplot()).lines:
            lines.setdefault(line.get_label(), []).append(line.get_xydata())
        return lines

    return call


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium") or shutil.which("chromium-browser")) is None:
        pytest.skip("needs Chromium on the PATH, to drive the page")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open a saved page. The test fails if it logs anything, or asks for anything else."""
    faults, pages = [], []

    def call(path, **options):
        page = browser.new_page(**options)
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        page.goto(path.as_uri())
        pages.append(page)
        return page

    yield call
    for page in pages:
        page.close()
    assert faults == []
