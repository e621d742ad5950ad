"""The headline allows for the winner's having been picked."""

import json

import numpy as np
import polars as pl
import pytest

import countcost as cc
from benchmarks.designs import Design
from countcost.evaluation.selection import optimism

MODELS = [f"m{j}" for j in range(6)]


def run(table, **options):
    given = {"actual": "actual", "score": MODELS, "fn": 3, "fp": 1, "threshold": 0.55}
    return cc.evaluate(table, **given | options)


def bias(result):
    return result.expected.mean_cost - result.models[result.verdict.best].expected.mean_cost


@pytest.fixture(scope="module")
def table():
    return pl.DataFrame(Design("", 500, models=6).draw(np.random.default_rng(0)))


def test_the_pick_of_equal_columns_is_charged_their_common_mean():
    random = np.random.default_rng(0)
    samples = [random.normal(size=(100, 10)) + random.normal(size=(100, 1)) for _ in range(100)]
    found = [x.mean(axis=0).min() + optimism(x, 0) - x.mean() for x in samples]
    # The least of ten means is 0.154 too low.
    assert np.mean(found) == pytest.approx(0, abs=0.015)


@pytest.mark.parametrize("fn", [3, "3 * amount"])
def test_evaluate_allows_for_the_pick_as_train_does(table, fn):
    actual = table["actual"].to_numpy()[:, None]
    losses = np.where(table[MODELS].to_numpy() >= 0.55, 1.0 - actual, 3.0 * actual)
    assert bias(run(table, fn=fn)) == pytest.approx(optimism(losses, 0))
    assert optimism(losses, 0) > 0.02


def test_the_verdict_agrees_with_the_headline(table):
    result = run(table)
    own, headline = result.models[result.verdict.best].expected, result.expected
    assert headline.mean_saving == pytest.approx(own.mean_saving - bias(result))
    assert headline.interval == pytest.approx(np.add(own.interval, bias(result)))
    against = result.verdict.comparisons[-1]
    assert against.mean_saving == headline.mean_saving
    assert against.interval[0] <= headline.saving_interval[0]


@pytest.mark.parametrize("models", [["m0"], ["m0", "twin"], ["m0", "backwards"]])
def test_no_real_choice_changes_nothing(table, models):
    result = run(table.with_columns(twin="m0", backwards=1 - pl.col("m0")), score=models)
    assert result.expected == result.models["m0"].expected


def test_weights_groups_and_counts_say_how_much_luck_there_is(table):
    plain, four = bias(run(table)), table.with_columns(n=4)
    copies = pl.concat([table.with_row_index("customer")] * 4)
    assert bias(run(four, weight="n")) == pytest.approx(plain)
    assert bias(run(copies, group="customer")) == pytest.approx(plain)
    assert bias(run(four, count="n")) == pytest.approx(bias(run(copies)))
    assert bias(run(copies)) < 0.7 * plain


@pytest.mark.parametrize("fn", [3, "3 * amount * weight"])
def test_a_lazy_table_gives_the_same_headline(table, fn):
    assert bias(run(table.lazy(), fn=fn)) == pytest.approx(bias(run(table, fn=fn)))


def test_cases_to_settle_holds_still_over_seeds(table):
    found = [
        run(table, score=MODELS[:2], threshold=None, seed=seed).verdict.comparisons[0]
        for seed in range(12)
    ]
    assert any(c.interval[0] <= 0 and c.cases_to_settle is None for c in found)
    assert all(500 < c.cases_to_settle <= 6_000 for c in found if c.cases_to_settle)


def figures(result):
    found = []
    json.loads(json.dumps(result.to_dict()), parse_float=lambda text: found.append(float(text)))
    return found


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fn": 3.3, "count": "team", "prevalence": {1: 0.2}},
        {"group": "team", "against": "old", "gate": "5%"},
    ],
)
def test_many_models_get_the_figures_that_one_pass_would_give(monkeypatch, options):
    random = np.random.default_rng(0)
    table = pl.DataFrame(Design("", 400, models=10).draw(random))
    table = table.with_columns(team=pl.int_range(pl.len()) % 40, old=(pl.col("m0") > 0.7) * 1)
    options = options | {"score": [f"m{j}" for j in range(10)], "threshold": None}
    apart = figures(run(table, **options))
    monkeypatch.setattr("countcost.evaluation.contrasts._MOST_TOGETHER", 100)
    assert apart == pytest.approx(figures(run(table, **options)), rel=1e-9)


@pytest.mark.parametrize("options", [{}, {"fn": "0.3 * amount", "weight": "weight"}])
def test_many_models_that_decide_as_the_baseline_does_cost_exactly_as_much(options):
    table = pl.DataFrame(Design("", 700, models=10, weights=0.5).draw(np.random.default_rng(0)))
    result = run(
        table, score=[f"m{j}" for j in range(10)], fp=10.1, threshold=1, **{"fn": 0.7} | options
    )
    assert {model.saving for model in result.models.values()} == {0}
    assert result.verdict.best == "m0"
