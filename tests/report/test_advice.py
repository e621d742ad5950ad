"""The advice fits the choice that the user has, and stays short with many models."""

import re

import numpy as np
import pytest
from scipy.special import expit

import countcost as cc
from countcost.report.page import answer

BOTH = ["precision >= 60%", "recall >= 30%"]


def words(result, **options):
    return " ".join(result.to_text(**options).split())


@pytest.fixture(scope="module")
def loans():
    random = np.random.default_rng(0)
    bad = (random.random(1200) < 0.3) * 1
    signal = 1.5 * bad + random.normal(size=1200)
    table = {"actual": bad, "score": expit(1.5 * signal - 2), "noise": random.random(1200)}
    table |= {f"m{j}": expit(signal + random.normal(0, 0.3, 1200) - 1) for j in range(30)}
    table |= {"amount": random.lognormal(1, 1, 1200), "month": np.arange(1200) // 200}
    return table | {"today": (table["noise"] > 0.5) * 1}


def judged(table, **changes):
    usual = {"actual": "actual", "score": "score", "fn": 20, "fp": 1, "threshold": 0.5}
    return cc.evaluate(table, **(usual | changes))


@pytest.mark.parametrize("fn", [20, "5 * amount"])
def test_a_cheaper_baseline_that_breaks_the_requirements_does_not_rule_a_model_out(loans, fn):
    result = judged(loans, fn=fn, require=BOTH)
    assert all(one.met for one in result.models["score"].requirements)
    assert result.baseline.total_cost < result.models["score"].total_cost
    text, top = words(result), answer.of_evaluation(result)
    assert "more per 1,000 cases than classifying everyone as class 1, which does not meet" in text
    assert "Policy: " in text and "not beat" not in text
    assert "loses_to_baseline" not in [one.code for one in result.warnings]
    assert top.headline == "score meets the requirements"
    assert top.steps[0].startswith("Classify a case")
    # With nothing required, the same policy is turned down.
    free = judged(loans, fn=fn)
    assert answer.of_evaluation(free).steps[0].startswith("Do not deploy")
    assert "loses_to_baseline" in [one.code for one in free.warnings]


def test_a_gate_says_when_its_baseline_breaks_the_requirements(loans):
    text = words(judged(loans, require=BOTH, gate=0))
    assert "not shown to beat the baseline, which does not meet the requirements" in text
    assert "For a rival that meets them, add --against." in text


def test_a_clear_loss_to_the_amounts_is_not_called_no_difference(loans):
    table = loans | {"again": loans["m0"] + 1e-2 * loans["noise"]}
    table["amount"] = np.where(np.arange(1200) % 2, 30, 0.01)
    result = judged(table, score=["m0", "again"], fn="amount", fp="30.01 - amount")
    *_, amounts = result.verdict.comparisons
    assert amounts.kind == "no_model" and amounts.interval[1] < 0
    assert re.search(r"It loses to deciding by the amounts alone, .* more\.$", result.summary)


def test_many_close_rivals_are_counted_and_the_closest_named(loans):
    result = judged(loans, score=[f"m{j}" for j in range(30)], fn=3, by="today")
    close, text = result.verdict.too_close, words(result)
    first = sorted(close, key=lambda name: result.models[name].expected.mean_cost)[:3]
    assert len(close) > 20
    assert f"{', '.join(first)} and {len(close) - 3} others are close behind" in text
    assert len(re.findall(r"\bm\d+", result.summary)) == 4
    assert text.count("Cost by today") == 4 and "--details gives the other models'" in text
    assert words(result, details=True).count("Cost by today") == 30


def test_models_that_fail_alike_share_one_sentence(loans):
    copies = {f"n{j}": loans["noise"] for j in range(9)}
    text = words(judged(loans | copies, score=["score", *copies], require="precision >= 50%"))
    assert "n0, n1, n2 and 6 others are left out" in text
    assert text.count("is not shown to hold") == 1


def test_with_an_incumbent_a_saving_on_the_baseline_says_so(loans):
    def heading(**changes):
        lines = judged(loans, by="month", **changes).to_text().split("Cost by month")[1]
        return " ".join(lines.splitlines()[1:3])

    assert re.search("saving vs .* baseline$", heading(against="today"))
    assert heading().endswith(" saving")


def test_the_best_single_threshold_is_set_against_the_policy(loans):
    result = judged(loans, fn="amount", threshold=None)
    model = result.models["score"]
    shown = re.search(r"It costs (\S+), against (\S+) for this policy", words(result)).groups()
    expected = [model.hindsight.total_cost, model.total_cost]
    assert [float(one.replace(",", "")) for one in shown] == pytest.approx(expected, rel=1e-3)


def test_monitor_says_how_far_off_its_estimates_have_been(loans):
    wanted = "rate(1, among=0) <= 25.125%"
    policy = judged(loans, fn=3, threshold=None, require=wanted).policy()
    late = [
        None if month == 5 else int(y)
        for y, month in zip(loans["actual"], loans["month"], strict=True)
    ]
    result = cc.monitor(loans | {"actual": late}, policy=policy, actual="actual", time="month")
    said = r"5 periods with outcomes, the first was off by (\S+) .* second by (\S+)\."
    errors = [
        1000 * np.mean([abs(getattr(p.estimated, side) - p.mean_cost) for p in result.periods[:5]])
        for side in ("covariate_shift", "label_shift")
    ]
    shown = re.search(said, result.summary).groups()
    assert [float(one) for one in shown] == pytest.approx(errors, rel=0.05)
    assert re.search(r"^5 .* waiting$", result.to_text(), re.MULTILINE)
    assert re.search(r"rate\(1, among=0\)\nmonth +<= 25.125%", result.to_text())
