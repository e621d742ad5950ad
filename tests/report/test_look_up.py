"""The page's look-up and its map of actions, against `decide`."""

import re
from functools import cache

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure

import countcost as cc
from countcost.api.explain import explain
from tests.report.policies import made

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
LIMITS = {
    "require": ["share(approve) >= 40%", "total(age, among=review) <= 9000"],
    "force": ["decline if age < 25", 'approve if land == "FR" and amount < 60'],
}


@cache
def limited():
    return made("amounts", 4, prevalence=None, **LIMITS)


@pytest.fixture
def opened(visit, tmp_path, without_charts):
    """A result's page in the browser."""

    def call(result, **options):
        result.save(tmp_path / "page.html")
        return visit(tmp_path / "page.html", **options)

    return call


def enter(page, case):
    """Type a case key by key, and give what the page then says to do."""
    fields = page.locator("#case label").evaluate_all(
        "all => all.map(l => [l.textContent, l.htmlFor, [...l.control.children].map(o => o.text)])"
    )
    for name, field, known in fields:
        if known:
            page.select_option(f"#{field}", label=case[name] if case[name] in known else known[-1])
        else:
            page.press(f"#{field}", "Control+A")
            page.keyboard.insert_text(str(case[name])[:-2] or " ")
            page.keyboard.type(str(case[name])[-2:])
    return page.inner_text("#case-action")


def action_in(text):
    return re.search(r"(?:[Cc]hoose|as(?: class)?) (\S+?)(?: for this case)?\.$", text)[1]


def figures(page):
    cells = page.locator("#case-costs td:first-of-type").all_inner_texts()
    return [float(cell.replace(",", "")) for cell in cells]


@pytest.mark.parametrize(
    "kind", ["negated zones", "texts", "segments", "adjusted", "profit", "classes", "limits"]
)
def test_typed_cases_get_the_action_and_the_costs_of_decide(opened, kind):
    result, table = limited() if kind == "limits" else made(kind, 4)
    policy, page = result.policy(), opened(result)
    decided = policy.decide(table, details=True)
    rows = decided.group_by("action", maintain_order=True).head(1)
    assert rows.height > 1
    for row in rows.iter_rows(named=True):
        assert action_in(enter(page, row)) == row["action"]
        sign = -1 if kind == "profit" else 1
        wanted = [sign * row[f"expected_cost_{action}"] for action in policy.costs.actions]
        assert figures(page) == pytest.approx(wanted, rel=1e-3)
    # Then the whole table, through the same fields but without the keyboard.
    said = page.evaluate(
        """rows => rows.map(row => {
          for (const label of document.querySelectorAll("#case label")) {
            const field = label.control;
            field.value = row[label.textContent];
            if (field.selectedIndex < 0) field.selectedIndex = field.length - 1;
          }
          document.getElementById("case").dispatchEvent(new Event("input"));
          return document.getElementById("case-action").textContent;
        })""",
        table.head(150).to_dicts(),
    )
    assert [*map(action_in, said)] == decided["action"].head(150).to_list()


def test_ties_and_odd_formulas_are_settled_as_decide_does(opened):
    costs = {"bad": {"approve": "amount", "review": 5, "decline": "log(amount - 0.01) ** 2"}}
    costs |= {"good": {"approve": 0, "review": 5, "decline": "max(30, 1 / amount, abs(-amount))"}}
    result, _ = made("ties", costs=costs)
    policy, page = result.policy(), opened(result)
    for p, amount in [(0.1, 50), (0.1, 50.0001), (0.5, 10), (1, 1.5), (0, 7)]:
        wanted = policy.decide({"p": [p], "amount": [amount]})["action"][0]
        assert action_in(enter(page, {"p": p, "amount": amount})) == wanted
    assert "this case would be refused" in enter(page, {"p": 0.5, "amount": 0})
    assert page.is_hidden("#case-figures")


def test_it_gives_the_reason_that_explain_gives(opened):
    result, table = limited()
    stored, page, seen = result.policy()._stored, opened(result), set()
    for row in table.select("p", "amount", "age", "land").head(80).iter_rows(named=True):
        reason = re.search("forced|priced out|cheapest", " ".join(explain(stored, row)[0].split()))
        if reason[0] not in seen:
            seen.add(reason[0])
            enter(page, row)
            assert reason[0] in page.inner_text("#case-reason")
    assert len(seen) == 3


def test_a_queued_case_is_told_that_the_queue_decides(opened):
    page = opened(made("ties", capacity={"review": 9})[0])
    assert enter(page, {"p": 0.3, "amount": 300}).startswith("If there is room, choose review")
    assert "If there is no room, choose decline" in page.inner_text("#case-reason")


def test_numbers_are_read_as_in_the_what_if_panel(opened):
    page = opened(made("ties")[0])
    assert page.inner_text("#case-action").startswith("Fill in every field")
    enter(page, {"p": "20%", "amount": "10,5"})
    assert figures(page)[0] == pytest.approx(2.1)
    faults = {"1,500": "Give 1500 or 1.5.", "5%": "Give a number", "1e999": "Give a number"}
    for text, fault in faults.items():
        assert enter(page, {"p": 0.2, "amount": text}).startswith("Correct what is marked")
        assert fault in page.inner_text("#case-2-fault")
    enter(page, {"p": 20, "amount": 1})
    assert "from 0 to 1" in page.inner_text("#case-1-fault")


def test_names_stay_text_and_fit_a_phone(opened):
    action, column, land = "</script><img src=x>", "<u>net</u> " + "w" * 50, "<!--<script>"
    table = made("ties")[1].rename({"amount": column})
    table = table.with_columns(pl.col("land").replace({"DE": land}))
    loss = f'`{column}` if land == "{land}" else 1'
    costs = {"bad": {"pass": loss, action: 5}, "good": {"pass": 0, action: 5}}
    result = cc.evaluate(table, actual="y", positive="bad", score="p", costs=costs)
    page = opened(result, viewport={"width": 360, "height": 700})
    assert action in enter(page, {"p": 0.9, column: 500, "land": land})
    assert page.locator("img, u").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.usefixtures("without_charts")
def test_the_page_holds_no_amount_of_a_case_and_a_threshold_has_no_look_up(tmp_path):
    result, table = made("ties")
    result.save(tmp_path / "page.html")
    rule = re.search('id="rule">(.*?)</script>', (tmp_path / "page.html").read_text("utf-8"))[1]
    own = {str(x) for x in table["amount"] if len(str(x)) > 4}
    assert not own & set(re.findall(r"[\d.]+", rule))
    made("threshold")[0].save(tmp_path / "page.html")
    assert 'id="look-up"' not in (tmp_path / "page.html").read_text("utf-8")


@pytest.mark.parametrize("kind", ["amounts", "negated zones", "profit"])
def test_the_map_colours_each_case_with_its_action(kind):
    result, table = made(kind)
    ax = result.plot("actions", Figure().add_subplot())
    points = table.select(ax.get_xlabel(), ax.get_ylabel()).to_numpy()
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    inside = ((points > [left, bottom]) & (points < [right, top])).all(axis=1)
    drawn = np.full(len(points), "", object)
    for area in ax.collections:
        drawn[area.get_paths()[0].contains_points(points)] = area.get_label()
    wanted = result.policy().decide(table)["action"].to_numpy()
    assert inside.mean() > 0.9 and (drawn == wanted)[inside].mean() > 0.99


@pytest.mark.parametrize("profit", [False, True])
def test_a_requirements_marker_is_the_policy_and_its_line_is_other_bounds(drawn, profit):
    money = {"fn": -2, "fp": -1, "profit": True} if profit else {"fn": 2, "fp": 1}
    result, other = (made("threshold", **money, require=f"recall >= {r}%")[0] for r in (90, 30))
    line, dot = drawn(result, "requirements")["recall >= 90%"]
    sign = -1 if profit else 1
    assert dot[0] == pytest.approx([0.9, sign * 1_000 * result.models["raw"].mean_cost])
    assert line[0, 1] == pytest.approx(sign * 1_000 * other.models["raw"].mean_cost, rel=0.03)


def test_a_total_among_other_requirements_is_drawn_against_its_own_bound(drawn):
    lines = drawn(limited()[0], "requirements")
    assert [dot[0][0] for _, dot in lines.values()] == [1, 1]
