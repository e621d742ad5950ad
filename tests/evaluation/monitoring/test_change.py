"""How much of a change is the class mix, and what learning the policy again would save."""

import polars as pl
import pytest

import countcost as cc
from tests.evaluation.monitoring import worlds
from tests.evaluation.monitoring.worlds import cases, charged, codes, in_turn, past, watch

ATTACK = cases(2_000, 31, share=0.6, kinds=(0.1, 0.8, 0.1)).with_columns(pl.col("day") + 20)
LATER = in_turn(cases(2_000, 30), ATTACK)


@pytest.mark.parametrize("name", ["threshold", "capped", "several"])
def test_the_class_mix_is_the_old_costs_at_the_new_shares(name):
    column, old = worlds.actual_of(name), charged(past(), name)
    means = dict(old.group_by(column).agg(pl.col("cost").mean()).iter_rows())
    expected = sum(means[label] for label in ATTACK[column]) / ATTACK.height - old["cost"].mean()
    assert watch(LATER, name).periods[1].class_mix == pytest.approx(expected)


def test_a_change_in_the_class_mix_alone_is_put_down_to_it():
    positives = past().filter(actual=1)
    change = watch(in_turn(past(), pl.concat([past(), *[positives] * 3]))).change
    assert change.first == "1" and change.mean_excess > 0.05
    assert change.class_mix == pytest.approx(change.mean_excess)


def test_a_worse_model_is_not_put_down_to_the_class_mix():
    change = watch(in_turn(past(), past().with_columns(pl.col("score").reverse()))).change
    assert change.mean_excess > 0.2 and change.class_mix == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("name", ["tuned", "capped", "forced", "several"])
def test_learning_again_saves_what_evaluate_would_say(name):
    """The folds differ, as they go by the rows' numbers."""
    result = watch(LATER.filter(time=1), name)
    again = cc.evaluate(ATTACK, **worlds.OPTIONS[name], against=worlds.policy(name))
    (saving,) = (one for one in again.verdict.comparisons if one.kind == "incumbent")
    assert saving.interval[0] > 0
    assert result.relearning.mean_saving == pytest.approx(saving.mean_saving, rel=0.02)


def test_the_saving_is_borne_out_on_new_cases():
    result = watch(LATER, "threshold")
    new, fresh = cc.evaluate(ATTACK, **worlds.PLAIN).policy(), cases(20_000, 32, share=0.6)
    old = worlds.policy("threshold")
    before, after = (
        cc.evaluate(fresh, actual="actual", policy=one).models["score"].mean_cost
        for one in (old, new)
    )
    low, high = result.relearning.interval
    assert result.change.first == "1" and 0 < low < before - after < high
    assert "Learning the policy again on those cases would save" in result.summary


def test_with_no_change_learning_again_is_not_shown_to_save():
    result = watch(cases(4_000, 33), "tuned")
    assert result.relearning.interval[0] < 0 and "is not shown to save anything" in result.summary


def test_a_frozen_policy_is_not_set_against_one_with_no_capacity():
    result = watch(LATER, "frozen")
    assert result.alarm.since == "1" and result.relearning is None
    assert codes(result) == ["not_relearned"]


def test_labels_have_nothing_to_learn_again():
    result = watch(LATER, "labels")
    assert result.relearning is None and codes(result) == []
