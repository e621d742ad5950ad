"""Places where the text once needed a second reading: each says what it means, once."""

import re
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost import learn
from countcost.cli.main import run
from countcost.core.errors import Notice
from countcost.report.notices import messages

GERMAN = Path(__file__).parents[2] / "examples/german_credit.csv"
CREDIT = {"actual": "actual", "positive": "bad", "fn": 5, "fp": 1}


@pytest.fixture(scope="module")
def german():
    today = pl.when(pl.col("logistic") >= 0.5).then(pl.lit("bad")).otherwise(pl.lit("good"))
    return pl.read_csv(GERMAN).with_columns(today=today)


def row(result, start):
    (line,) = (line for line in result.to_text().splitlines() if line.startswith(start + "  "))
    return re.split(r"  +", line)[1:]


@pytest.mark.usefixtures("without_charts")
def test_a_warning_about_several_models_is_said_once(german, tmp_path, capsys):
    table = german.select("actual", a=1 - pl.col("forest"), b=2 - 2 * pl.col("forest"))
    result = cc.evaluate(table, score=["a", "b"], **CREDIT)
    assert sum("look inverted" in one.message for one in result.warnings) == 2
    result.save(tmp_path / "page.html")
    table.write_csv(path := tmp_path / "cases.csv")
    flags = "--actual actual --positive bad --fn 5 --fp 1 --score a --score b"
    run(["evaluate", str(path), *flags.split()])
    page = (tmp_path / "page.html").read_text("utf-8").partition('id="warnings"')[2]
    for shown in (repr(result), capsys.readouterr().err, page.partition("</section>")[0]):
        text = " ".join(shown.split())
        assert text.count("look inverted") == 1 and "The same holds for" in text


def test_warnings_that_differ_in_more_than_a_name_stay_apart():
    said = ["The model's 'a' is off by 3.", "The model's 'b' is off by 4.", "No name."]
    assert messages(Notice("off", text) for text in said) == said
    assert len(messages([Notice("one", "'a' is off."), Notice("other", "'b' is off.")])) == 2


@pytest.mark.parametrize("sign", [1, -1])
def test_the_incumbent_has_a_row_beside_the_models(german, sign):
    costs = {"fn": 5 * sign, "fp": sign, "profit": sign < 0}
    result = cc.evaluate(german[:500], score="forest", against="today", **CREDIT | costs)
    wrong = german[:500].filter(pl.col("actual") != pl.col("today"))["actual"].to_list()
    total = sign * (5 * wrong.count("bad") + wrong.count("good"))
    shown = [float(cell.replace(",", "")) for cell in row(result, "(incumbent)")]
    assert shown == [total, pytest.approx(2 * total, abs=5)]


@pytest.mark.parametrize(("margin", "said"), [(0.1, "yes"), (0.005, "not shown"), (-0.05, "no")])
def test_a_requirement_that_holds_here_but_is_unsure_is_not_a_plain_no(german, margin, said):
    recall = (german.filter(actual="bad")["forest"] >= 0.3).mean()
    wanted = f"recall >= {recall - margin:.1%}"
    result = cc.evaluate(german, score="forest", threshold=0.3, require=wanted, **CREDIT)
    assert row(result, result.models["forest"].requirements[0].requirement)[-1] == said


def test_a_requirement_that_was_kept_and_then_broke_is_not_said_to_be_left_out():
    random, week = np.random.default_rng(0), np.arange(7_200) // 600
    risk = random.beta(2, 5, len(week))
    scores = risk + 0.12 * (week % 3 == 2)
    table = {"y": random.random(len(week)) < risk, "p": scores, "week": week}
    given = {"actual": "y", "score": "p", "fn": 5, "fp": 1, "time": "week"}
    result = cc.evaluate(table, require="share(True) <= 30%", **given)
    (found,), text = result.models["p"].requirements, " ".join(result.to_text().split())
    assert found.interval[0] < 0.3 < found.value < 0.4
    assert cc.evaluate(table, **given).models["p"].action_shares["True"] > 0.6
    assert text.startswith("The policy is not shown to meet share(True) <= 30%.")
    assert "one without" not in text and "may still include the bound" in text


def test_the_alarm_stays_beside_the_cost_when_the_amounts_are_large(german):
    policy = cc.evaluate(german, score="forest", **CREDIT | {"fn": 5_000, "fp": 1_000}).policy()
    late = german.with_columns(actual=None, month=pl.lit("2025-02"))
    both = pl.concat([german.with_columns(month=pl.lit("2025-01")), late], how="vertical_relaxed")
    text = cc.monitor(both, policy=policy, time="month", actual="actual").to_text()
    assert re.search(r"^2025-02 .* unknown .* waiting$", text, re.MULTILINE)


def test_train_says_when_the_amounts_alone_are_clearly_cheaper():
    random = np.random.default_rng(0)
    x, big = random.normal(size=600), random.random(600) < 0.5
    y = (3 * x + random.logistic(size=600) > 0).astype(int)
    table = {"x": x, "y": y, "loss": np.where(big, 2.9, 0.1)}
    costs = {"fn": "loss", "fp": "3 - loss"}
    found = learn.train(table, target="y", **costs, models="logistic", methods="plain")
    assert found.no_model.total_cost < found.candidates[0].total_cost / 2
    assert "It loses to deciding by the amounts alone" in found.summary


def test_a_list_of_columns_in_one_flag_is_told_to_repeat_it(german):
    with pytest.raises(cc.InputError, match=r"Name 'today' and 'Actual' one at a time.*repeated"):
        cc.evaluate(german, score="forest", by="today, Actual", **CREDIT)
    with pytest.raises(cc.InputError, match="Did you mean 'today'"):
        cc.evaluate(german, score="forest", by="today,x", **CREDIT)


def test_an_engine_offers_to_freeze_a_capped_policy_and_that_works(german):
    policy = cc.evaluate(german, score="forest", capacity={"bad": "20%"}, **CREDIT).policy()
    relation = duckdb.read_csv(str(GERMAN))
    others = {"score": "logistic", **CREDIT}
    for keyword, rest in (("policy", {"actual": "actual"}), ("against", others)):
        with pytest.raises(cc.InputError, match=r"capacity of the policy.* policy\.freeze\(\)"):
            cc.evaluate(relation, **{keyword: policy}, **rest)
        assert cc.evaluate(relation, **{keyword: policy.freeze()}, **rest).cases == 1_000


@pytest.mark.parametrize("scale", [1, 17, 170, 2_000])
def test_an_axis_writes_all_its_thousands_one_way(german, scale):
    result = cc.evaluate(german, score="forest", **CREDIT | {"fn": 5 * scale, "fp": scale})
    ax = result.plot("costs")
    ax.figure.canvas.draw()
    labels = "".join(label.get_text() for label in ax.get_xticklabels())
    assert ("," in labels, "k" in labels) == (scale == 17, scale > 17)
