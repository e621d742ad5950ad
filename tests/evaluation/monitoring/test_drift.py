"""The PSI, and the warning of scores on another scale."""

import warnings

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.evaluation.monitoring.drift import psi, psi_limit
from tests.evaluation.monitoring.worlds import (
    cases,
    charged,
    codes,
    in_turn,
    past,
    policy,
    watch,
)

NEW = cases(1_000, 20)
HALVED = NEW.with_columns(pl.col("score") / 2)


def by_formula(new, old):
    return sum((p - q) * np.log(p / q) for p, q in zip(new, old, strict=True))


def test_the_psi_is_over_the_tenths_of_the_old_scores():
    edges = [0, *policy("threshold").to_dict()["learned_on"]["bands"]["from"][::-1], 1]
    new, old = (np.histogram(t["score"], edges)[0] / t.height for t in (NEW, past()))
    assert old == pytest.approx([0.1] * 10, abs=0.005)
    assert watch(in_turn(NEW)).periods[0].psi == pytest.approx(by_formula(new, old))


def test_without_one_score_the_psi_is_over_the_actions():
    rows = [charged(table, "several")["action"] for table in (NEW, past())]
    new, old = ([(actions == one).mean() for one in "abc"] for actions in rows)
    assert watch(in_turn(NEW), "several").periods[0].psi == pytest.approx(by_formula(new, old))


@pytest.mark.parametrize("size", [30, 100, 2_000])
def test_sampling_alone_seldom_passes_the_limit(size):
    random, tenths = np.random.default_rng(size), np.full(10, 0.1)
    pairs = zip(*(random.multinomial(n, tenths, 3_000) / n for n in (size, 5_000)), strict=True)
    values = np.array([psi(new, size, old, 5_000) for new, old in pairs])
    passed = np.mean(values > psi_limit(size, tenths, 5_000, 0.02))
    assert (0.01 if size == 2_000 else 0.0005) < passed < 0.027


@pytest.mark.parametrize("name", ["tuned", "bayes", "by row"])
def test_monitor_notices_that_every_score_is_halved(name):
    result = watch(in_turn(NEW, HALVED), name, actual=None)
    assert [one.drift for one in result.periods] == [False, True]
    (notice,) = result.warnings
    assert notice.code == "scores_shifted" and "period '1'" in notice.message
    assert 0.4 < float(notice.message.split("A typical one is ")[1].split()[0]) < 0.6
    assert "rely on neither" in result.summary


@pytest.mark.parametrize("name", ["tuned", "bayes"])
def test_evaluate_and_decide_notice_it_too(name):
    assert "scores_shifted" in codes(cc.evaluate(HALVED, actual="actual", policy=policy(name)))
    with pytest.warns(UserWarning, match="spread unlike those that the policy was made on"):
        policy(name).decide(HALVED)


@pytest.mark.parametrize("share", [0, 0.2, 0.6, 1])
@pytest.mark.parametrize("rows", [5, 200, 20_000])
def test_another_class_mix_is_no_cause_for_that_warning(share, rows):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        policy("tuned").decide(cases(rows, 21, share))
    assert [str(one.message) for one in said] == []


def test_another_class_mix_is_still_drift():
    result = watch(in_turn(NEW, cases(1_000, 22, share=0.6)), actual=None)
    assert [one.drift for one in result.periods] == [False, True] and codes(result) == []
