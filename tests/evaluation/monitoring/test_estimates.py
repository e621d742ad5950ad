"""The cost without outcomes."""

import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import countcost as cc
from tests.evaluation.monitoring.worlds import (
    EVERY,
    cases,
    charged,
    in_turn,
    past,
    policy,
    watch,
)

COMMONER = cases(6_000, 10, share=0.45, kinds=(0.1, 0.7, 0.2))


def by_em(chances, old_labels, classes):
    """Each row's probabilities at the class shares that make them all likeliest."""
    shares = old = np.array([(old_labels == label).mean() for label in classes])
    for _ in range(300):
        moved = chances * shares / old
        moved /= moved.sum(axis=1, keepdims=True)
        shares = moved.mean(axis=0)
    return moved


def estimated(table, name):
    table = table.drop("actual", "kind").with_columns(time=0)
    return watch(table, name, actual=None).periods[0].estimated


@pytest.mark.parametrize("name", ["by row", "capped", "several"])
def test_both_estimates_are_those_of_a_loop_over_the_rows(name):
    table = COMMONER.head(1_000)
    rows, classes = charged(table, name), "abc" if name == "several" else "01"
    frozen = policy(name).freeze()
    given = [frozen.decide_one(row).probabilities for row in table.to_dicts()]
    chances = np.array([[one[label] for label in classes] for one in given])
    costs = rows.select(f"if_{label}" for label in classes).to_numpy()
    labels = past()["kind" if name == "several" else "actual"].cast(str)
    moved = by_em(chances, labels, classes)
    found = estimated(table, name)
    assert found.covariate_shift == pytest.approx((chances * costs).sum(axis=1).mean())
    # EM runs on pools of like cases.
    assert found.label_shift == pytest.approx((moved * costs).sum(axis=1).mean(), rel=0.004)


@pytest.mark.parametrize("name", EVERY)
def test_the_second_follows_a_shift_in_class_shares(name):
    truth, found = charged(COMMONER, name)["cost"].mean(), estimated(COMMONER, name)
    assert found.label_shift == pytest.approx(truth, rel=0.12)


@pytest.mark.parametrize("name", ["tuned", "threshold", "bayes", "by row"])
@pytest.mark.filterwarnings("ignore:The scores in")
def test_the_first_follows_a_shift_in_the_mix_of_cases(name):
    table = cases(30_000, 11).filter(pl.col("score").is_between(0.1, 0.45))
    truth, found = charged(table, name)["cost"].mean(), estimated(table, name)
    assert truth > 1.4 * charged(past(), name)["cost"].mean()
    assert found.covariate_shift == pytest.approx(truth, rel=0.08)


def test_a_change_in_what_a_score_means_is_missed_and_the_text_says_so():
    missed = cases(2_000, 12).with_columns(actual=pl.col("actual").shuffle(seed=0))
    result = watch(in_turn(missed, cases(2_000, 13).with_columns(actual=None)))
    known = result.periods[0]
    assert known.mean_cost > 1.5 * max(vars(known.estimated).values())
    assert "Neither estimate can see a change in what the scores mean" in result.summary
    assert "even the nearer one was too low" in result.summary


def test_an_estimate_raises_no_alarm():
    result = watch(COMMONER, actual=None)
    assert result.periods[0].estimated.label_shift > result.promised.interval[1]
    assert {(one.alarm, one.mean_cost, one.bounds) for one in result.periods} == {(None,) * 3}
    assert result.summary.startswith("Without outcomes, the policy's cost can only be estimated.")


def test_with_many_classes_each_period_gets_the_em_of_its_own_rows():
    random, labels = np.random.default_rng(14), list("abcdefgh")
    costs = random.uniform(1, 9, (8, 8)) * (1 - np.eye(8))

    def drawn(time, shares):
        kind = random.choice(8, 1_600, p=shares)
        chances = softmax(1.8 * random.normal(1.8 * np.eye(8)[kind]), axis=1)
        columns = {f"p_{label}": chances[:, k] for k, label in enumerate(labels)}
        return pl.DataFrame(columns | {"kind": np.take(labels, kind), "time": time})

    old = drawn(0, None)
    matrix = {k: dict(zip(labels, row, strict=True)) for k, row in zip(labels, costs, strict=True)}
    saved = cc.evaluate(old, actual="kind", proba="p_{}", costs=matrix).policy()
    tables = [drawn(t, np.roll([0.65] + [0.05] * 7, 3 * t)) for t in range(2)]
    result = cc.monitor(pl.concat(tables), policy=saved, time="time")
    for period, table in zip(result.periods, tables, strict=True):
        given = [saved.decide_one(row) for row in table.to_dicts()]
        chances = np.array([[one.probabilities[label] for label in labels] for one in given])
        charges = costs[:, [labels.index(one.action) for one in given]].T
        expected = (by_em(chances, old["kind"], labels) * charges).sum(axis=1).mean()
        assert period.estimated.label_shift == pytest.approx(expected, rel=0.004)
