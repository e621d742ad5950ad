"""The page, in a real browser."""

import json
import math
import re

import duckdb
import pytest

import countcost as cc
from countcost.core.wording import amount

PHONE = {"viewport": {"width": 360, "height": 700}}
BAD = "</script><script>alert(1)</script> $5 & $6"
GOOD = "違約なし " + "w" * 55
NAMES = {"logistic": '"><img src=x onerror=alert(2)>', "forest": "نموذج_" + "long_" * 11}
SETTINGS = [
    {"fn": 12, "fp": 1},
    {"fn": 1, "fp": 2.5, "tp": -3, "tn": 0.5, "prevalence": 0.04},
    {"fn": 400, "fp": 1, "prevalence": 0.6},
    {"fn": 5, "fp": 1, "threshold": 0.5},
    {"fn": 7, "fp": 2, "prevalence": 0.125, "threshold": 0.137},
    {"fn": 5, "fp": 1, "threshold": 1},
]


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    def call(result):
        path = tmp_path_factory.mktemp("pages") / "page.html"
        result.save(path)
        return path

    return call


@pytest.fixture(scope="module")
def usual(judge, save):
    return save(judge())


def choices(page):
    rows = page.locator("#choices tbody tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return {name: cells for name, *cells in rows}


def threshold_in(cell):
    words = {"": None, "flag nobody": math.inf, "flag everybody": -math.inf}
    assert "inf" not in cell
    return words[cell] if cell in words else float(cell)


def check_panel(page, judge, options, settings):
    page.click("#restore")
    page.check("[value=best]")
    for key, value in settings.items():
        page.fill(f"#{key}", str(100 * value if key == "prevalence" else value))
    given = options | settings
    if "prevalence" in settings:
        given["prevalence"] = {"bad": settings["prevalence"]}
    result, shown, costs = judge(**given), choices(page), {}
    for name, model in result.models.items():
        cut = model if "threshold" in settings or not model.hindsight else model.hindsight
        costs[name] = cut.total_cost
        assert shown[name][1] == amount(cut.total_cost), settings
        assert threshold_in(shown[name][0]) == cut.threshold, settings
    best, base = min(costs, key=costs.get), result.baseline
    constant = f"classifying everyone as {base.action}"
    assert shown[constant][1] == amount(base.total_cost)
    if costs[best] >= base.total_cost - 1e-9:
        assert f"{constant} would cost least, at {amount(base.total_cost)}" in page.inner_text(
            "#outcome"
        )
        return
    assert f"{best} would cost least, at {amount(costs[best])}" in page.inner_text("#outcome")
    model = judge(**given | {"threshold": threshold_in(shown[best][0]) or 0}).models[best]
    counts = (model.adjusted_confusion or model.confusion).counts
    counts = counts if result.classes[0] == "bad" else counts[::-1, ::-1]
    assert page.locator("#cells td").all_inner_texts() == [*map(amount, counts.ravel())]


def test_the_panel_gives_pythons_figures(visit, usual, judge):
    page = visit(usual)
    for settings in [{}, *SETTINGS]:
        check_panel(page, judge, {}, settings)


def test_the_panel_opens_on_the_recommended_policy(visit, usual, judge):
    page, forest = visit(usual), judge().models["forest"]
    assert choices(page)["forest"] == [str(forest.threshold), amount(forest.total_cost)]
    assert "the recommended policy (forest) would cost least" in page.inner_text("#outcome")
    assert page.get_by_label("missing a bad case costs").input_value() == "5"
    page.fill("#fn", "400")
    assert re.search(r"\(forest\) would cost [\d,]+, and classifying", page.inner_text("#outcome"))
    page.fill("#fn", "0")
    page.check("[value=best]")
    assert choices(page)["forest"] == ["flag nobody", "0"]


@pytest.mark.usefixtures("without_charts")
def test_the_panel_takes_gains_and_gives_profit(visit, save, judge):
    page = visit(save(judge(fn=None, tp=38, fp=-20, profit=True)))
    assert page.get_by_label("wrongly flagging a good case earns").input_value() == "-20"
    page.fill("#tp", "50")
    page.check("[value=best]")
    models = judge(fn=0, tp=-50, fp=20).models
    profits = {name: -model.hindsight.total_cost for name, model in models.items()}
    assert {name: choices(page)[name][1] for name in models} == {
        name: amount(profit) for name, profit in profits.items()
    }
    assert f"would earn most, at {amount(max(profits.values()))}" in page.inner_text("#outcome")


def test_a_wide_table_is_printed_in_parts_with_every_number_whole(visit, save):
    counts = [[1_234_567 + 20 * k + a for a in range(20)] for k in range(20)]
    page = visit(save(cc.matrix(counts)), viewport={"width": 690, "height": 900})
    page.emulate_media(media="print")
    assert page.evaluate("document.documentElement.scrollWidth") == 690
    printed = page.inner_text("#tables")
    assert all(f"{count:,}" in printed for row in counts for count in row)
    heights = "rows => rows.map(row => row.offsetHeight)"
    assert max(page.locator("#tables .paper tbody tr:has(td)").evaluate_all(heights)) < 30


@pytest.mark.usefixtures("without_charts")
def test_the_panel_allows_for_weights_prevalence_and_labels(visit, save, judge):
    options = {"weight": "weight", "prevalence": {"bad": 0.1}, "classes": ["good", "bad"]}
    options |= {"predicted": "rule", "score": "logistic"}
    page = visit(save(judge(**options)))
    for settings in [{}, *SETTINGS]:
        check_panel(page, judge, options, settings)


def test_the_panel_says_when_it_rounds_and_when_it_cannot_answer(visit, usual, judge):
    page = visit(usual)
    page.fill("#threshold", "0.04604")
    assert page.is_visible("#rounded")
    threshold, cost = choices(page)["logistic"]
    assert cost == amount(judge(threshold=float(threshold[:-1])).models["logistic"].total_cost)
    for field, text in (("#prevalence", "100"), ("#fn", "")):
        page.fill(field, text)
        assert page.inner_text(f"{field}-fault").startswith("Give a")
        assert page.get_attribute(field, "aria-invalid") == "true"
        assert page.is_hidden("#fp-fault")
        assert page.is_hidden("#figures")


def type_into(page, field, text):
    page.click(field)
    page.keyboard.press("Control+A")
    page.keyboard.type(text)
    return page.inner_text(f"{field}-fault")


@pytest.mark.parametrize("locale", ["en-GB", "de-DE"])
def test_w25_the_panel_reads_a_decimal_comma_or_says_why_not(visit, usual, judge, locale):
    page = visit(usual, locale=locale)
    page.check("[value=best]")
    wanted = amount(judge(fn=1.5).models["forest"].hindsight.total_cost)
    for text in ("1,5", "1.5", " 1,50 "):
        type_into(page, "#fn", text)
        assert choices(page)["forest"][1] == wanted, text
    assert "Give 1500 or 1.5." in type_into(page, "#fn", "1,500")
    assert page.is_hidden("#figures")
    assert ("two ways" in type_into(page, "#fn", "1.500")) == (locale == "de-DE")
    for text in ("1,5,0", "1 5", "5%", "0x10", "five"):
        assert type_into(page, "#fn", text).startswith("Give a number"), text
    page.click("#restore")
    page.check("[value=best]")
    type_into(page, "#prevalence", "12,5 %")
    wanted = judge(prevalence={"bad": 0.125}).models["forest"].hindsight.total_cost
    assert choices(page)["forest"][1] == amount(wanted)


@pytest.mark.parametrize("locale", ["en-GB", "de-DE"])
def test_w25_a_threshold_off_the_scale_gets_the_range_of_the_scores(visit, usual, judge, locale):
    page = visit(usual, locale=locale)
    for text in ("200%", "200", "-5"):
        assert "run from 0 to 1" in type_into(page, "#threshold", text), text
        assert page.is_hidden("#figures")
    wanted = ["0.2", amount(judge(threshold=0.2).models["forest"].total_cost)]
    for text in ("20%", "0,2", "0,200"):
        type_into(page, "#threshold", text)
        assert choices(page)["forest"] == wanted, text


@pytest.mark.usefixtures("without_charts")
def test_the_panel_names_a_model_whose_scale_the_threshold_misses(visit, save, credit):
    table = credit.with_columns(grade=credit["logistic"] * 100 / 3 + 2)
    scores = ["forest", "grade"]
    page = visit(
        save(cc.evaluate(table, actual="actual", positive="bad", score=scores, fn=5, fp=1))
    )
    assert not re.search(r"\d{11}", page.inner_text("#choices"))
    type_into(page, "#threshold", "0.3")
    assert re.search(r"grade.? run from 2", page.inner_text("#off-scale"))
    assert page.is_visible("#figures")


def test_it_works_by_keyboard(visit, usual, judge):
    page, visited = visit(usual), []
    while "fn" not in visited and len(visited) < 12:
        page.keyboard.press("Tab")
        visited.append(page.evaluate("document.activeElement.id"))
    page.keyboard.type("9")
    page.keyboard.press("Enter")
    for key in ["Tab"] * 4 + ["ArrowDown"]:
        page.keyboard.press(key)
    assert page.is_checked("[value=best]")
    wanted = judge(fn=9).models["forest"].hindsight.total_cost
    assert choices(page)["forest"][1] == amount(wanted)
    for key in ("Tab", "Tab", "Space"):
        page.keyboard.press(key)
    assert page.input_value("#fn") == "5"


def test_it_reads_in_order_without_javascript(visit, usual, judge):
    page, result = visit(usual, java_script_enabled=False), judge()
    ids = [part.get_attribute("id") for part in page.locator("main > [id]").all()]
    assert ids[:3] == ["verdict", "policy", "costs"] and ids[-2:] == ["tables", "reproduce"]
    assert page.inner_text(".lead") == result.to_dict()["summary"]
    assert f"forest >= {result.models['forest'].threshold}" in page.inner_text("#policy")
    assert page.locator("figure:has(figcaption p) svg").count() == len(result.charts)
    assert page.is_hidden("#panel")


def test_hostile_and_long_names_stay_text_and_fit_a_phone(visit, save, credit):
    table = credit.rename(NAMES).with_columns(credit["actual"].replace({"bad": BAD, "good": GOOD}))
    costs = cc.Costs.binary(fn=5, fp=1, unit='"><u>$')
    result = cc.evaluate(table, actual="actual", positive=BAD, score=NAMES.values(), costs=costs)
    page = visit(save(result), **PHONE)
    assert page.locator("img, u").count() == 0
    assert page.locator("script").count() == 2
    assert set(NAMES.values()) <= choices(page).keys()
    assert BAD in page.inner_text("#policy")
    drawn = "".join("".join(page.locator("#chart-confusion text").all_text_contents()).split())
    for name in (BAD, GOOD, *NAMES.values()):
        assert "".join(name.split()) in drawn
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(one => one.id)")
    assert len(ids) == len(set(ids))
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 690, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") == 690


def test_three_actions_show_only_what_applies(visit, save, examples):
    result = cc.evaluate(
        examples / "fraud.csv",
        actual="actual",
        positive="fraud",
        score="score",
        costs=examples / "fraud_costs.toml",
        costliest=2,
    )
    path = save(result)
    page = visit(path, **PHONE)
    assert page.locator("#counts, #what-if, #chart-threshold").count() == 0
    assert page.locator("#look-up, #chart-actions").count() == 2
    assert "Costliest cases" in page.inner_text("#tables")
    assert str(examples) not in path.read_text("utf-8")


def test_a_model_that_loses_is_not_recommended(save):
    text = save(cc.matrix("150,40;60,250", tp=-1, fn=100, fp=1)).read_text("utf-8")
    assert "<h1>A does not beat classifying everyone as positive</h1>" in text
    assert "Do not deploy" in text


def test_it_lists_no_case_and_few_of_their_scores(usual, credit):
    text = usual.read_text("utf-8")
    assert "Costliest" not in text
    own = {repr(score) for score in credit["logistic"] if len(repr(score)) == 7 and score > 0.01}
    assert len(own & set(re.findall(r"0\.\d+", text))) < len(own) / 20


def test_scores_counted_in_bins_give_a_small_page_with_exact_counts(save):
    rows = "SELECT hash(i) / 1.9e19 AS s, hash(i + 1e6) / 1.9e19 < s AS y FROM range(150000) t(i)"
    table = duckdb.sql(rows)
    result = cc.evaluate(table, actual="y", score="s", fn=3, fp=1, threshold=0.25)
    assert result.models["s"].error_bounds
    text = save(result).read_text("utf-8")
    assert len(text) < 500_000
    assert "counted in bins" in text
    ladder = json.loads(re.search('id="counts">(.*?)</script>', text)[1])["models"][0]["ladder"]
    columns = table.fetchnumpy()
    for threshold, tp in list(zip(ladder["thresholds"], ladder["tp"], strict=True))[::25]:
        assert tp == columns["y"][columns["s"] >= float(threshold)].sum()
