"""Each form of requirement measures what it says, and anything else is refused with the forms."""

import numpy as np
import pytest

import countcost as cc
from countcost.policy.calibration import Calibration
from countcost.policy.requirement import parse_requirement

# 30 true positives, 10 misses, 20 false alarms and 140 true negatives.
CASES = {
    "actual": ["bad"] * 40 + ["good"] * 160,
    "score": [0.9] * 30 + [0.1] * 10 + [0.9] * 20 + [0.1] * 140,
    "minutes": [2.0] * 40 + [3.0] * 160,
}
LOANS = {"bad": {"approve": 5, "decline": 0}, "good": {"approve": 0, "decline": 1}}
THREE = {"bad": {"a": 5, "b": 1, "c": 0}, "good": {"a": 0, "b": 1, "c": 2}}
FIXED = {"actual": "actual", "positive": "bad", "score": "score", "costs": LOANS, "threshold": 0.5}


def test_each_form_has_the_value_worked_out_by_hand():
    values = {
        "recall >= 10%": 30 / 40,
        "Sensitivity>=0.1": 30 / 40,
        "specificity ≥ 10%": 140 / 160,
        "fpr < 90%": 20 / 160,
        "precision > 10%": 30 / 50,
        "ppv >= 10 %": 30 / 50,
        "npv >= 10%": 140 / 150,
        "accuracy >= 10%": 170 / 200,
        "share(approve) >= 10%": 150 / 200,
        "share('decline', of = good) ≤ 90%": 20 / 160,
        "rate(BAD, among=approve) <= 90%": 10 / 150,
        "total(minutes, among=decline) <= 900": 30 * 2 + 20 * 3,
        "total(min(minutes, 2.5), among=decline) <= 900": 30 * 2 + 20 * 2.5,
    }
    found = cc.evaluate(CASES, **FIXED, require=list(values)).models["score"].requirements
    assert {one.requirement: one.value for one in found} == pytest.approx(values)
    assert all(one.met for one in found)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("recall", "cannot be read. In a shell, put it in quotes"),
        ("recall = 90%", "cannot be read"),
        ("80% <= recall <= 90%", "cannot be read"),
        ("f1 >= 90%", "cannot be read"),
        ("recall(bad) >= 90%", "cannot be read"),
        ("share() >= 90%", "cannot be read"),
        ("share(approve, among=bad) >= 90%", "cannot be read"),
        ("rate(bad) <= 8%", "cannot be read"),
        ("total(minutes) <= 8", "cannot be read"),
        ("recall >= 90", "has the bound '90', and needs a share"),
        ("recall >= -1%", "needs a share"),
        ("recall >= nan", "needs a share"),
        ("recall >= most", "needs a share"),
        ("total(minutes, among=decline) <= 8%", "needs a plain number"),
        ("total(minutes, among=decline) <= inf", "needs a plain number"),
        ("share(review) <= 8%", "names no action 'review': they are 'approve' and 'decline'"),
        ("rate(fraud, among=approve) <= 8%", "names no class 'fraud': they are 'bad' and 'good'"),
    ],
)
def test_a_bad_requirement_is_refused_with_the_forms(text, problem):
    with pytest.raises(cc.InputError) as error:
        cc.evaluate(CASES, **FIXED, require=text)
    assert problem in str(error.value)
    assert "'share(review, of=fraud) >= 50%'" in str(error.value)


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"require": "total(minuets, among=decline) <= 8"}, "minuets.*minutes"),
        ({"require": "recall >= 9%", "costs": THREE, "threshold": None}, "and two actions"),
        ({"require": "accuracy >= 9%", "costs": THREE, "threshold": None}, "action for each class"),
        ({"require": "recall >= 9%", "confidence": "100%"}, "from 50% to under 100%"),
        ({"require": "recall >= 9%", "confidence": 0.05}, "from 50% to under 100%"),
        ({"confidence": "90%"}, "Add one with --require"),
        ({"require": 0.9}, "require"),
    ],
)
def test_a_requirement_that_does_not_fit_is_refused(options, problem):
    with pytest.raises(cc.InputError, match=problem):
        cc.evaluate(CASES, **FIXED | options)


@pytest.mark.parametrize(
    ("text", "bound", "worded"),
    [
        ("share(approve)>=0.7", 0.215, "share(approve)>=21.5%"),
        ("fpr <= 1%", 0.07, "fpr <= 7%"),
        ("total(x > 70, among=decline) <= 70", 12_300.0, "total(x > 70, among=decline) <= 12300"),
    ],
)
def test_another_bound_is_worded_so_that_it_can_be_typed(text, bound, worded):
    costs = cc.Costs(LOANS)
    assert parse_requirement(text, costs, 0, 1).worded(bound) == worded
    assert parse_requirement(worded, costs, 0, 1).bound == pytest.approx(bound)


def test_only_the_level_pieces_of_a_calibration_are_made_to_rise():
    curve = Calibration(False, (0.0, 1.0, 2.0, 3.0, 4.0), (-2.0, -2.0, 0.0, 1.0, 1.0))
    assert np.allclose(curve.rising(0.01).log_odds, [-2.01, -2, 0, 1, 1.01])
    assert curve.rising(0.0) == curve
