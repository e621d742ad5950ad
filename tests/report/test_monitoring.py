"""The charts, tables and page of `monitor`."""

import numpy as np
import polars as pl
import pytest

import countcost as cc
from tests.evaluation.monitoring.worlds import PLAIN, cases, hidden, in_turn, past

HOSTILE = "<img src=x onerror=alert(1)>$x^$"


@pytest.fixture(scope="module")
def result():
    """A steady period, one with its scores a quarter as large, and a partly labelled one."""
    policy = cc.evaluate(past(), **PLAIN, require="recall >= 80%").policy()
    shrunk = cases(800, 71).with_columns(pl.col("score") / 4)
    table = in_turn(cases(800, 70), shrunk, hidden(cases(800, 72), pl.int_range(800) > 300))
    table = table.with_columns(pl.format(HOSTILE.replace("1", "") + " {}", "time").alias(HOSTILE))
    return cc.monitor(table, policy=policy, time=HOSTILE, actual="actual")


def test_the_chart_of_costs_has_a_dot_for_whole_periods_alone(result, drawn):
    lines, (steady, dear, _) = drawn(result, "costs"), result.periods
    assert lines["cost"][0].tolist() == [[0, 1_000 * steady.mean_cost]]
    assert lines["cost, in alarm"][0].tolist() == [[1, 1_000 * dear.mean_cost]]
    assert lines["promised"][0][0, 1] == pytest.approx(1_000 * result.promised.mean_cost)
    guesses = [1_000 * one.estimated.label_shift for one in result.periods]
    assert lines["estimate, label shift"][0][:, 1] == pytest.approx(guesses)


def test_the_other_charts_draw_the_periods_own_figures(result, drawn):
    periods = result.periods
    drift, recall = drawn(result, "drift"), drawn(result, "requirements")
    assert drift["PSI"][0][:, 1].tolist() == [one.psi for one in periods]
    assert drift["drift"][0].tolist() == [[1, periods[1].psi]]
    shares = [one.action_shares["1"] for one in periods]
    assert drawn(result, "actions")["1"][0][:, 1].tolist() == shares
    room = [one.requirements[0].value - 0.8 for one in periods[:2]]
    assert recall["recall >= 80%"][0][:, 1] == pytest.approx([*room, np.nan], nan_ok=True)


def test_the_table_of_periods_holds_the_json(result):
    for row, one in zip(result.table("periods").to_dicts(), result.periods, strict=True):
        assert (row["mean_cost"], row["alarm"], row["psi"]) == (one.mean_cost, one.alarm, one.psi)
        assert (row["low"], row["high"]) == (one.interval or (None, None))
        assert (row["bounds_low"], row["bounds_high"]) == (one.bounds or (None, None))


def test_the_page_leads_with_the_alarm_and_keeps_names_as_text(result, visit, tmp_path):
    result.save(tmp_path / "page.html")
    page = visit(tmp_path / "page.html", viewport={"width": 390, "height": 800})
    assert page.inner_text("h1").startswith(f"Alarm: since {result.periods[1].period},")
    assert page.locator("img").count() == 0 and page.locator("figure svg").count() == 4
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert "<img" not in result._repr_html_()
