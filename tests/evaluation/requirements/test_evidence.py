"""The limits by which a requirement is tested, against exact formulas and by simulation."""

import numpy as np
import pytest
from scipy import stats

import countcost as cc
from countcost.evaluation.requirements.evidence import Sample
from countcost.policy.requirement import parse_requirement

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

COSTS = cc.Costs({"0": {"0": 0, "1": 1}, "1": {"0": 1, "1": 0}})
FIXED = {"actual": "actual", "score": "score", "threshold": 0.5, "fn": 1, "fp": 1}


def evidence(text, actual, actions, weight=1.0, amounts=None, **clusters):
    ones = np.ones(len(actual))
    sample = Sample(np.asarray(actual), ones, ones * weight, amounts or {}, **clusters)
    return sample.evidence(parse_requirement(text, COSTS, 1, 1), np.asarray(actions), 0.05)


def test_precision_at_another_prevalence_reweights_the_odds_of_the_exact_limits():
    table = {"actual": [1] * 100 + [0] * 100, "score": [1] * 60 + [0] * 137 + [1] * 3}
    result = cc.evaluate(table, **FIXED, prevalence={"1": 0.1}, require="precision >= 30%")
    (found,) = result.models["score"].requirements
    exact = np.array(stats.binomtest(60, 63).proportion_ci(0.9, "exact"))
    assert found.value == pytest.approx(60 / (60 + 9 * 3))
    assert found.interval == pytest.approx(exact / (exact + 9 * (1 - exact)))


def test_groups_that_all_pass_show_about_as_much_as_so_many_cases():
    # Thirty groups of twenty cases, with not one miss, cannot rule out that a tenth are missed.
    group, ones = np.repeat(np.arange(30), 20), np.ones(600, dtype=int)
    assert evidence("recall >= 99%", ones, ones).low > 0.99
    assert evidence("recall >= 99%", ones, ones, group=group).low == pytest.approx(
        0.05 ** (1 / 30), abs=0.02
    )


@pytest.mark.parametrize("periods", [2, 3, 12])
def test_a_total_s_limit_allows_for_busy_days(periods):
    random, truth, broken = np.random.default_rng(periods), 60 * 0.3 * 2, 0
    for _ in range(300):
        day = np.repeat(
            np.arange(periods), 1 + random.poisson(59 * random.gamma(9, 1 / 9, periods))
        )
        flagged, minutes = (random.random(len(day)) < 0.3) * 1, random.exponential(2, len(day))
        text = "total(minutes, among=1) <= 1"
        broken += evidence(text, flagged, flagged, 1, {"minutes": minutes}, period=day).high < truth
    assert broken <= 0.07 * 300


def test_a_weighted_recall_s_limit_holds():
    random, broken, ones = np.random.default_rng(0), 0, np.ones(150, dtype=int)
    for _ in range(1_000):
        caught, weight = (random.random(150) < 0.9) * 1, random.lognormal(0, 0.8, 150)
        broken += evidence("recall >= 90%", ones, caught, weight).low > 0.9
    assert 10 <= broken <= 70


@pytest.mark.parametrize(
    ("days", "text", "said"),
    [
        (1, "total(1, among=1) <= 900", "only one period"),
        (4, "total(1, among=1) <= 900", "only 4 periods"),
        (5, "total(1, among=1) <= 900", None),
        (None, "total(1, among=1) <= 900", None),
        (1, "recall >= 5%", None),
        (2, "recall >= 5%", "only 2 periods"),
    ],
)
def test_too_few_periods_are_warned_of(days, text, said):
    table = {"actual": [0, 1] * 60, "score": [0, 1, 1] * 40, "day": np.arange(120) % (days or 1)}
    options = {"per": days and "day", "capacity": {"1": 500} if "recall" in text else None}
    result = cc.evaluate(table, **FIXED, **options, require=text)
    found = [one.message for one in result.warnings if one.code == "few_periods_for_requirement"]
    assert [said in message for message in found] == ([True] if said else [])


def test_cases_that_weigh_nothing_are_no_evidence():
    # Of the positives that count, 5 in 10 are caught. The weightless ones are all caught.
    table = {"actual": [1] * 100 + [0] * 20, "said": [0] * 5 + [1] * 95 + [0] * 20}
    table["weight"] = [1] * 10 + [0] * 90 + [1] * 20
    options = {"actual": "actual", "predicted": "said", "weight": "weight", "fn": 5, "fp": 1}
    (found,) = cc.evaluate(table, **options, require="recall >= 80%").models["said"].requirements
    assert not found.met and found.interval == pytest.approx((0.2224, 0.7776), abs=1e-4)
