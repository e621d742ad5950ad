"""Slips that would otherwise give a plausible wrong answer, or lose a file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.evaluation.diagnostics import about_models
from countcost.policy.capacity import CapacityUse

CREDIT = pl.read_csv(Path(__file__).parents[2] / "examples/german_credit.csv")
BAD = {"actual": "actual", "positive": "bad"}
FOREST = BAD | {"score": "forest", "fn": 5, "fp": 1}


def codes(result):
    return [notice.code for notice in result.warnings]


@pytest.mark.parametrize("option", [{"weight": "amount"}, {"prevalence": {"bad": 0.1}}])
def test_a_saved_capacity_in_cases_is_not_read_as_weight(option):
    policy = cc.evaluate(CREDIT, **FOREST, capacity={"bad": 50}).policy()
    with pytest.raises(cc.InputError, match="must be a share"):
        cc.evaluate(CREDIT, actual="actual", policy=policy, **option)


def test_a_saved_policy_keeps_its_positive_class():
    policy = cc.evaluate(CREDIT, **FOREST).policy()
    assert cc.evaluate(CREDIT, **BAD, policy=policy).models["forest"].total_cost == 516
    with pytest.raises(cc.InputError, match="positive class is 'bad'"):
        cc.evaluate(CREDIT, actual="actual", positive="good", policy=policy)


def test_a_policy_does_not_replace_a_table(tmp_path):
    (table := tmp_path / "cases.csv").write_text("kept")
    with pytest.raises(cc.InputError, match=r"must end in \.json"):
        cc.evaluate(CREDIT, **FOREST).policy().save(table)
    assert table.read_text() == "kept"
    with pytest.raises(cc.InputError, match=r"Policy\.load"):
        cc.Policy("policy.json")


def test_single_precision_scores_at_the_threshold_are_pointed_out():
    table = {"actual": [1, 1, 0, 0], "score": np.array([0.7, 0.7, 0.2, 0.1], dtype=np.float32)}
    options = {"actual": "actual", "score": "score", "fn": 5, "fp": 1}
    typed = cc.evaluate(table, **options, threshold=0.7)
    (notice,) = (one for one in typed.warnings if one.code == "single_precision")
    advised = cc.evaluate(table, **options, threshold=float(notice.message.split()[-1][:-1]))
    assert (typed.models["score"].total_cost, advised.models["score"].total_cost) == (10, 0)
    assert "single_precision" not in codes(advised)


@pytest.mark.parametrize("costs", [{}, {"fn": 5, "fp": 1}])
def test_scores_are_not_taken_for_labels(costs):
    with pytest.raises(cc.InputError, match="Give it as --score"):
        cc.evaluate(CREDIT, **BAD, predicted="forest", **costs)


def test_a_threshold_typed_as_a_percentage_warns():
    assert "scores_out_of_range" in codes(cc.evaluate(CREDIT, **FOREST, threshold=50))
    assert "scores_out_of_range" not in codes(cc.evaluate(CREDIT, **FOREST, threshold=0.5))


def test_lift_without_costs_says_so_and_takes_percentages():
    result = cc.lift(CREDIT, **BAD, score="forest", depth="10%", budget=300, contact_cost=2)
    assert codes(result) == ["no_costs"]
    assert [row.cases for row in result.models["forest"].rows] == [100]
    assert (result.budget, result.models["forest"].at_budget.cases) == (300, 150)
    assert "within a budget of 300" in result.summary
    assert codes(cc.lift(CREDIT, **FOREST)) == []


def test_probabilities_under_other_names_are_refused_by_their_own():
    costs = cc.Costs({"a": {"a": 0, "b": 1}, "b": {"a": 1, "b": 0}})
    with pytest.raises(cc.InputError, match="have the columns 'p_a' and 'p_b'"):
        cc.decide({"p_a": [0.2], "p_b": [0.8]}, costs)


def test_amounts_that_change_no_action_are_one_yardstick_with_the_baseline():
    result = cc.evaluate(CREDIT, **BAD, score="logistic", fn="0.75*amount", fp="0.05*amount")
    baseline, amounts = result.verdict.comparisons
    assert baseline.interval == amounts.interval
    assert "amounts alone" not in result.summary


def test_accuracy_is_said_to_mislead_unless_the_winner_ignores_its_scores():
    models = cc.evaluate(CREDIT, **FOREST | {"score": ["forest", "naive_bayes"]}).models
    everyone = replace(models["forest"], threshold=-np.inf)
    # Under a capacity, that threshold still fills the room by score.
    capped = replace(everyone, capacity=CapacityUse(500, 1, 1, 0.0, None, "bad"))
    found = [len(list(about_models(models | {"forest": m}, "forest"))) for m in (everyone, capped)]
    assert found == [0, 1]


@pytest.mark.parametrize("way", ["count", "drop_missing"])
@pytest.mark.parametrize(
    "limit",
    [
        {"require": "total(amount, among=bad) <= 500000", "per": "day"},
        {"capacity": {"bad": 20}, "per": "day"},
        {"group": "day", "require": "recall >= 50%"},
    ],
    ids=["total", "capacity", "group"],
)
def test_a_period_or_a_group_with_no_cases_is_none(way, limit):
    table = CREDIT.with_columns(day=pl.int_range(pl.len()) % 20)
    is_kept = pl.col("day") % 4 != 1
    if way == "count":
        gaps, how = table.with_columns(n=is_kept.cast(int)), {"count": "n"}
    else:
        gaps, how = table.with_columns(forest=pl.when(is_kept).then("forest")), {way: True}
    found, wanted = (
        cc.evaluate(data, **FOREST, threshold=0.3, **limit, **more).models["forest"]
        for data, more in ((gaps, how), (table.filter(is_kept), {}))
    )
    assert found.expected.interval == pytest.approx(wanted.expected.interval)
    if "capacity" in limit:
        assert found.capacity.periods == 15
        assert found.capacity.worth_of_one_more == pytest.approx(wanted.capacity.worth_of_one_more)
    else:
        (found,), (wanted,) = found.requirements, wanted.requirements
        assert (found.value, *found.interval) == pytest.approx((wanted.value, *wanted.interval))
