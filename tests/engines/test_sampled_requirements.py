"""Requirements on a table that is too large to fetch. What they do is alike on every engine."""

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.problem import drawing
from tests.engines.contract import BY_ROW, CONSTANT, cases

duckdb = pytest.importorskip("duckdb", reason="needs DuckDB")
ROWS, DRAWN = 12_000, 3_000


@pytest.fixture(autouse=True)
def few_at_hand(monkeypatch):
    monkeypatch.setattr(drawing, "MOST_AT_HAND", DRAWN)


def both(table, **options):
    return [cc.evaluate(t, **options) for t in (duckdb.from_arrow(table.to_arrow()), table)]


def flattered(factor):
    """The positives that are not drawn score lower than those that are."""
    table = cases(ROWS)
    rates = drawing.rates_of(np.bincount(table["actual"]) * 1.0, DRAWN)
    is_drawn = np.arange(ROWS) * drawing._STEP % drawing._CYCLE < rates[1] * drawing._CYCLE
    lower = np.where(~is_drawn & (table["actual"] == 1).to_numpy(), factor, 1)
    table = table.with_columns(pl.col("good") * lower, drawn=is_drawn)
    frame = duckdb.from_arrow(table.to_arrow())
    return table, cc.evaluate(frame, **CONSTANT, score="good", require="recall >= 90%")


def test_a_bound_that_only_the_sample_meets_is_not_met():
    (found,) = flattered(0.2)[1].models["good"].requirements
    assert not found.met and "failed on the whole table" in found.reason


def test_a_sample_that_flatters_the_model_gets_a_wider_margin():
    table, ours = flattered(0.6)
    model, positives = ours.models["good"], table.filter(actual=1)
    caught = positives.with_columns(pl.col("good") >= model.threshold)
    assert caught.filter("drawn")["good"].mean() > 0.92
    (found,) = model.requirements
    assert found.met and found.interval[0] >= 0.9
    assert found.value == pytest.approx(caught["good"].mean())


@pytest.mark.parametrize(
    "more",
    [
        {"require": ["precision >= 30%", "total(amount - 5, among=1) <= 9e4"], "weight": "weight"},
        {"require": "total(amount, among=1) <= 9000", "per": "region", "prevalence": "1=0.1"},
    ],
    ids=["weights", "periods"],
)
def test_a_fixed_policy_has_the_evidence_of_every_row(more):
    results = both(cases(ROWS), **CONSTANT, predicted="said", **more)
    for ours, theirs in zip(*(one.models["said"].requirements for one in results), strict=True):
        assert ours.value == pytest.approx(theirs.value, rel=1e-12) and ours.met == theirs.met
        reach = np.subtract(ours.interval, ours.value)
        assert reach == pytest.approx(np.subtract(theirs.interval, theirs.value), rel=2e-3)


def test_prices_and_baselines_from_a_sample_are_near_those_of_every_row():
    ours, theirs = both(cases(ROWS), **BY_ROW, score="good", require="share(1) <= 10%")
    (found,) = ours.models["good"].requirements
    assert found.met and 0.08 < found.value < found.interval[1] <= 0.1
    for name in ("baseline", "no_model", "perfect"):
        totals = [getattr(one, name).total_cost for one in (ours, theirs)]
        assert totals[0] == pytest.approx(totals[1], rel=0.1)
