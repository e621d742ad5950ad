"""The words say what the figures do, in the text and on the page."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import duckdb
import matplotlib as mpl
import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.report import terminal
from countcost.report.page import rendering

NUMBER = r"(-?[\d,.]*\d)"
NOISE = re.compile(r"\de-1\d|\d{12}")
PROFITS = {"insurance": {"Mail": 38, "No mail": 0}, "noinsurance": {"Mail": -2, "No mail": 0}}


def words(result, **options):
    return " ".join(result.to_text(**options).split())


def estimates(text):
    found = re.findall(rf"{NUMBER} \({NUMBER} to {NUMBER}\)", text)
    return [[float(x.replace(",", "")) for x in each] for each in found]


@pytest.fixture
def page(tmp_path):
    """The words of a result's page, with those in its charts."""

    def call(result):
        result.save(tmp_path / "page.html")
        text = (tmp_path / "page.html").read_text("utf-8")
        text = re.sub(r"<(script|style).*?</\1>|<[^>]*>", " ", text, flags=re.DOTALL)
        return " ".join(html.unescape(text).split())

    return call


@pytest.mark.parametrize("function", [cc.evaluate, cc.lift])
@pytest.mark.parametrize(("sign", "action"), [(1, "No mail"), (-1, "Mail")])
@pytest.mark.usefixtures("without_charts")
def test_w20_the_words_say_who_gets_what(function, sign, action, examples, page):
    table = pl.read_csv(examples / "mailing.csv").with_columns(
        pl.col("bought").replace_strict({1: "insurance", 0: "noinsurance"})
    )
    costs = cc.Costs({k: {a: sign * x for a, x in row.items()} for k, row in PROFITS.items()})
    result = function(table, actual="bought", positive="insurance", score="score", costs=costs)
    for text in (words(result), page(result)):
        assert f" {action} for the cases most likely to be insurance" in text


@pytest.mark.parametrize("function", [cc.evaluate, cc.lift])
def test_costs_that_vary_by_case_also_say_who_gets_what(function, judge):
    costs = cc.Costs({"bad": {"lend": "amount", "refuse": 0}, "good": {"lend": 0, "refuse": 900}})
    result = judge(function, score="forest", costs=costs, fn=None, fp=None)
    assert "refuse for the cases most likely to be bad" in words(result)


def test_w23_rounding_keeps_an_estimate_in_its_interval(judge, page):
    result = judge(score="forest", fn="5+1e6*(amount>15000)")
    expected = result.models["forest"].expected
    for text in (words(result, details=True), page(result)):
        shown = estimates(text)
        assert len(shown) > 4
        assert all(low <= mean <= high for mean, low, high in shown)
        cost = next(mean for mean, _, high in shown if high > 10_000)
        assert cost == pytest.approx(1_000 * expected.mean_cost, abs=5) and cost < 700


def test_w23_noise_is_shown_as_zero():
    table = {"y": [1, 0, 0, 0] * 7, "s": [0.9, 0.8, 0.7, 0.6] * 7, "part": ["all"] * 28}
    given = {"actual": "y", "score": "s", "tp": -0.3, "fn": 0, "fp": 0.1}
    assert not NOISE.search(words(cc.lift(table, **given)))
    result = cc.evaluate(table, **given, threshold=0, by="part")
    assert not NOISE.search(words(result, details=True))
    assert "costs the same" in result.summary


@pytest.mark.parametrize("rule", ["tuned", "bayes"])
def test_w23_thresholds_are_short_and_flag_the_same_cases(rule, page):
    random = np.random.default_rng(3)
    scores = random.random(400)
    table = {"y": random.random(400) < scores, "s": scores}
    given = {"actual": "y", "score": "s", "fn": 5, "fp": 1}
    result, lift = cc.evaluate(table, **given, rule=rule), cc.lift(table, **given)
    model, text = result.models["s"], words(result, details=True)
    for shown in (text, page(result), words(lift), repr(result.policy())):
        assert not NOISE.search(shown)
    for pattern, source, true in [
        (rf"s >= {NUMBER}", text, model.threshold),
        (rf"threshold cost s {NUMBER}", text, model.hindsight.threshold),
        (rf"those with s >= {NUMBER}", words(lift), lift.models["s"].best.threshold),
    ]:
        assert ((scores >= float(re.search(pattern, source)[1])) == (scores >= true)).all()
    assert result.to_dict()["models"]["s"]["hindsight"]["threshold"] in scores


def test_a_threshold_keeps_the_digits_that_part_two_cases():
    table = {"y": [1, 0], "s": [0.41237123456789016, 0.41237123412345678]}
    text = words(cc.lift(table, actual="y", score="s", fn=1, fp=1))
    assert table["s"][1] < float(re.search(rf"those with s >= {NUMBER}", text)[1]) <= table["s"][0]


def test_a_short_threshold_flags_the_same_cases_where_scores_are_binned():
    rows = duckdb.sql(
        "SELECT 0.5 + hash(i) / 1.9e23 AS s, hash(i + 1e6) / 1.9e23 < s - 0.5 AS y "
        "FROM range(150000) t(i)"
    )
    result, scores = cc.lift(rows, actual="y", score="s", fn=3, fp=1), rows.fetchnumpy()["s"]
    shown = re.search(rf"those with s >= {NUMBER}", result.summary)[1]
    assert len(shown) < 15
    assert (scores >= float(shown)).sum() == result.models["s"].best.cases


def test_a_metric_is_not_rounded_to_perfect():
    text = words(cc.matrix("9999,1;1,9999", fn=5, fp=1))
    assert "0.9999" in text and "1.000" not in text


def test_a_switch_is_not_rounded_onto_the_given_ratio():
    text = words(cc.matrix("500,500;100,900", fn=0.2001, fp=1))
    assert "loses 0.2 to 1.8 times what a false alarm does (now 0.2001)" in text


def test_w24_a_hindsight_winner_that_differs_is_explained(judge, page):
    agreed = judge(fn=1.5)
    for text in (words(agreed), page(agreed)):
        assert "forest is cheapest" in text and "logistic is cheapest" not in text
    result = judge(fn=1.6)
    for text in (words(result), page(result)):
        assert "logistic is cheapest" in text and "forest is cheapest" not in text
        assert "Go by the verdict, although forest can do better on these cases" in text
    assert "Go by the verdict, although" not in words(judge())


def test_the_text_does_not_recommend_a_policy_that_the_page_advises_against(judge):
    assert "Policy, if it is used all the same: " in words(judge(score="forest", threshold=0.9))
    assert "Policy: " in words(judge(score="forest"))


def test_w6_the_cut_that_a_capacity_imposes_is_shown(judge, credit, page):
    result = judge(score="forest", capacity={"bad": "30%"})
    for text in (words(result), page(result)):
        assert "bad needs forest >= 0.405" in text and "forest 0.21 0.405" in text
    assert (credit["forest"] > 0.405).sum() <= 300 <= (credit["forest"] >= 0.405).sum()
    assert "needs" not in words(judge(score="forest", capacity={"bad": "90%"}))


def test_a_capacity_on_the_action_for_low_scores_gives_a_cut_from_above(judge, credit):
    text = words(judge(score="forest", capacity={"good": 100}))
    cut = float(re.search(rf"good needs forest < {NUMBER}", text)[1])
    assert (credit["forest"] < cut).sum() == pytest.approx(100, abs=5)


def test_w27_threads_save_the_serial_page_and_leave_the_settings(judge, tmp_path):
    result, paths = judge(cc.lift, score="forest"), [tmp_path / f"{n}.html" for n in range(4)]
    with mpl.rc_context({"font.size": 17, "axes.facecolor": "pink"}):
        before = dict(mpl.rcParams.copy())
        result.save(paths[0])
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(result.save, paths[1:]))
        assert dict(mpl.rcParams.copy()) == before
    assert len({path.read_bytes() for path in paths}) == 1


def test_the_text_gives_each_actions_share(judge, credit):
    flagged = (credit["forest"] >= 0.3).sum() / 10
    text = words(judge(score="forest", threshold=0.3))
    assert f"{flagged:g}% are classified as bad and {100 - flagged:g}% as good" in text


def test_every_small_matrix_is_shown_as_it_was_read():
    text = words(cc.matrix(["150,40;60,250", "250,45;5,200"], fn=5, fp=1))
    assert "positive 150 40 negative 60 250" in text and "positive 250 45 negative 5 200" in text


def test_one_model_is_not_called_the_cheapest(judge):
    for result in (judge(score="forest"), cc.matrix("50,0;0,50", fn=5, fp=1)):
        assert "cheapest" not in words(result)


@pytest.mark.usefixtures("without_charts")
def test_the_headline_and_tiles_allow_for_picking_the_winner(judge, page):
    result = judge(score=["logistic", "naive_bayes", "forest"])
    own = result.models["forest"].expected
    picked = replace(own, mean_saving=0.1, saving_interval=(0.02, 0.18))
    picked = replace(picked, mean_cost=0.6, interval=(0.52, 0.68))
    text = page(replace(result, expected=picked))
    assert "Allowing for luck in picking it, it saves about 100 (20 to 180)" in text
    assert "Cost per 1,000 cases 600 95% interval: 520 to 680" in text
    assert "luck in picking" not in replace(result, expected=own).summary


def test_a_negated_score_is_shown_in_its_own_terms(credit):
    table = credit.with_columns(points=(800 - 400 * credit["forest"]).round())
    result = cc.evaluate(table, actual="actual", positive="bad", score="-points", fn=5, fp=1)
    (model,) = result.models.values()
    text = " ".join(result.to_text(details=True).split("\n\n", 1)[1].split())
    assert f"-points {-model.threshold:g} " in text
    assert f"{model.threshold:g}" not in text and f"{model.hindsight.threshold:g}" not in text


def test_a_threshold_probability_brings_the_decision_curves_table(judge):
    result = judge(score="logistic", fn=None, fp=None, threshold_probability="20%", threshold=0.2)
    for text in (terminal.evaluation(result, False, 0, "20%"), rendering.fragment(result, "20%")):
        assert "Calibration slope" in text and "19.5" in text
    assert "Calibration slope" not in terminal.evaluation(result)
