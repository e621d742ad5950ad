"""A rule's bands of scores decide as the rule does."""

import math
import re

import numpy as np
import pytest

import countcost as cc
from countcost.policy.bands import score_bands

THREE = {"bad": {"approve": 100, "review": 10, "decline": 0}}
THREE |= {"good": {"approve": 0, "review": 10, "decline": 30}}


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(5)
    scores = random.random(2_000)
    actual = np.where(random.random(2_000) < scores, "bad", "good")
    return {"y": actual, "s": scores, "amount": random.uniform(20, 500, 2_000)}


def judged(table, costs, **options):
    return cc.evaluate(table, actual="y", positive="bad", score="s", costs=costs, **options)


def rule_of(result):
    return result.models["s"]._workings.rule


def test_the_cuts_are_where_the_expected_costs_cross(table):
    bands = score_bands(rule_of(judged(table, THREE, rule="bayes")), 0, 1)
    assert [band.action for band in bands] == [0, 1, 2]
    assert [band.start for band in bands] == pytest.approx([-math.inf, 0.1, 2 / 3], rel=1e-10)


def test_a_band_between_two_probes_is_found(table):
    review = 20 - 1e-6
    costs = {"bad": {"approve": 100, "review": review, "decline": 0}}
    costs |= {"good": {"approve": 0, "review": review, "decline": 25}}
    cuts = [band.start for band in score_bands(rule_of(judged(table, costs, rule="bayes")), 0, 1)]
    assert cuts[1:] == pytest.approx([review / 100, 1 - review / 25], rel=1e-10)


def test_costs_that_vary_need_a_value_for_their_column(table):
    costs = cc.Costs.binary(fn="amount", fp=10)
    result = judged(table, costs, rule="bayes")
    assert score_bands(rule_of(result), 0, 1) is None and "s >=" not in result.to_text()
    _, flagged = score_bands(rule_of(result), 0, 1, {"amount": 90})
    assert flagged.start == pytest.approx(0.1, rel=1e-10)


def test_costs_that_compare_text_take_a_fixed_text(table):
    costs = cc.Costs.binary(fn='9 if land == "DE" else 4', fp=1)
    rule = rule_of(judged(table | {"land": ["DE", "FR"] * 1_000}, costs, rule="bayes"))
    cuts = [score_bands(rule, 0, 1, {"land": land})[1].start for land in ("DE", "FR")]
    assert cuts == pytest.approx([0.1, 0.2], rel=1e-10)


@pytest.mark.parametrize("rule", ["tuned", "bayes"])
@pytest.mark.parametrize("prevalence", [None, {"bad": 0.2}])
def test_the_printed_cuts_decide_every_case_as_the_policy_does(table, rule, prevalence):
    result = judged(table, THREE, rule=rule, prevalence=prevalence)
    policy = r"approve when s < (\S+), decline when s >= (\S+), and review in between"
    cuts = re.search(policy, " ".join(result.to_text().split())).groups()
    assert all(len(cut) < 9 for cut in cuts)
    given = np.digitize(table["s"], [*map(float, cuts)])
    counts = [np.bincount(given[table["y"] == label], minlength=3) for label in result.classes]
    assert np.array_equal(counts, result.models["s"].confusion.counts)


def test_a_capacity_that_runs_out_leaves_no_bands(table):
    assert "s >=" not in judged(table, THREE, capacity={"review": 50}).to_text()
