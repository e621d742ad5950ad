"""Gains go in, and profit comes out in every text. The figures behind it stay in costs."""

import html
import re

import pytest

import countcost as cc
from countcost.core.wording import amount

GAINS = {"tp": 38, "fp": -2, "fn": None, "profit": True}
COST_WORDS = re.compile(r"(?i)\b(costs?(?! ratio)|cheap\w*|sav(es|ing)|treat\w*)\b")


def words(text):
    return " ".join(text.split())


@pytest.mark.parametrize("more", [{}, {"capacity": {"bad": 100}}, {"tp": "0.01 * amount"}])
def test_the_text_speaks_only_of_profit(judge, more):
    result = judge(**GAINS | more, costliest=2, by="rule")
    # These are the names of methods, which no sign changes.
    blocks = result.to_text(details=True).split("\n\n")
    text = words(" ".join(block for block in blocks if not block.startswith("Cost curves")))
    text = re.sub("least expected cost", "", text)
    assert not COST_WORDS.findall(text)
    assert "Earnings: flagging a bad case earns " in text
    for model in result.models.values():
        assert model.total_cost < 0 and f" {amount(-model.total_cost)} " in text
        assert amount(model.total_cost) not in text


def test_a_profit_has_the_costs_interval_turned_round(judge):
    row = r"forest [\d.]+ \S+ (?:\S+ )?(\S+) \((\S+) to (\S+)\)"
    cost = re.search(row, words(judge(tp=-38, fp=2, fn=0).to_text())).groups()
    profit = re.search(row, words(judge(**GAINS).to_text())).groups()
    assert [f"-{x}" for x in profit] == [cost[0], cost[2], cost[1]]


@pytest.mark.parametrize(
    "given",
    [
        GAINS,
        GAINS | {"tp": "0.01 * amount"},
        {"fn": None, "fp": None, "threshold_probability": "20%"},
    ],
)
@pytest.mark.usefixtures("without_charts")
def test_the_pages_call_gives_the_same_words(judge, credit, tmp_path, given):
    result = judge(**given, score="forest")
    result.save(tmp_path / "page.html")
    program = re.search(r"(?s)<pre><code>(.*?)</", (tmp_path / "page.html").read_text("utf-8"))
    names = {"data": credit}
    exec(html.unescape(program[1]), names)
    assert names["result"].to_text() == result.to_text()


def test_matrices_are_compared_in_profit():
    text = words(cc.matrix(["80,20;100,800", "50,50;20,880"], tp=38, fp=-2, profit=True).to_text())
    assert text.startswith("A is most profitable.") and " A 2,840 " in text
    assert not COST_WORDS.findall(text)
