"""Requirements that are not met: what is said, the exit status, and what is saved."""

import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

GERMAN = Path(__file__).parents[3] / "examples/german_credit.csv"
CREDIT = {"actual": "actual", "positive": "bad", "fn": 5, "fp": 1, "score": "forest"}
FLAGS = [word for key, value in CREDIT.items() for word in (f"--{key}", str(value))]


def checked(table=GERMAN, **options):
    return cc.evaluate(table, **CREDIT | options).models["forest"].requirements


def test_a_conflict_names_only_its_parties_and_the_bounds_that_would_just_do():
    wanted = ["fpr <= 99%", "recall >= 90%", "share(good) >= 70%"]
    found = checked(require=wanted)
    assert [one.met for one in found] == [True, True, False]
    assert all(one.mean_cost is None for one in found)
    reason = found[2].reason
    assert reason.startswith("It conflicts with 'recall >= 90%'. ")
    assert reason.endswith("More cases are unlikely to help.")
    nearest = re.findall(r"'(\S+ >= )([\d.]+)%'", reason)[1:]
    for place, (start, bound) in zip((2, 1), nearest, strict=True):
        for more in (0, 0.2):
            changed = [*wanted[:place], f"{start}{float(bound) + more}%", *wanted[place + 1 :]]
            assert all(one.met for one in checked(require=changed)) == (not more)


def test_an_unmet_requirement_exits_with_3_prints_the_result_and_saves_nothing(tmp_path, capsys):
    policy = tmp_path / "policy.json"
    command = ["evaluate", str(GERMAN), *FLAGS, "--save-policy", str(policy)]
    assert run([*command, "--require", "precision >= 95%"]) == 3
    out, err = (" ".join(text.split()) for text in capsys.readouterr())
    assert out.startswith(
        "No policy is shown to meet the requirement. What follows is the cheapest one without "
        "precision >= 95%."
    )
    assert "no policy was saved" in err and not policy.exists()
    assert run([*command, "--require", "precision >= 55%", "--json"]) == 0
    (found,) = json.loads(capsys.readouterr().out)["models"]["forest"]["requirements"]
    assert list(found) == ["requirement", "value", "interval", "met", "mean_cost", "reason"]
    assert policy.exists()


def test_a_model_that_fails_is_left_out_and_has_no_policy():
    fixed = {"score": ["forest", "logistic"], "threshold": {"forest": 0.228, "logistic": 0.02}}
    result = cc.evaluate(GERMAN, **CREDIT | fixed, require="recall >= 92%")
    assert result.models["forest"].total_cost < result.models["logistic"].total_cost
    assert result.verdict.best == result.policy().model == "logistic"
    assert "forest is left out" in " ".join(str(result).split())
    with pytest.raises(cc.InputError, match="does not meet 'recall >= 92%'"):
        result.policy("forest")


def banded(*bands):
    """From the highest score down, so many cases, of which so many are bad."""
    actual = [c for cases, bad in bands for c in ["bad"] * bad + ["good"] * (cases - bad)]
    score = np.repeat(-np.arange(len(bands)), [cases for cases, _ in bands])
    return pl.DataFrame({"actual": actual, "forest": score})


@pytest.mark.parametrize("others", [300, 620])
def test_as_many_cases_as_it_says_do_show_it(others):
    table = banded((100, 85), (others, 30))
    (found,) = checked(table, require="precision >= 80%")
    needed = int(re.search(r"About ([\d,]+) cases", found.reason)[1].replace(",", ""))
    assert needed < 3 * len(table)
    larger = pl.concat([table] * (needed // len(table)))
    assert checked(larger, require="precision >= 80%")[0].met


def test_more_cases_would_add_to_a_whole_file_s_total():
    options = {"force": "bad if forest > -1", "require": "total(1, among=bad) <= 105"}
    (found,) = checked(banded((100, 85), (300, 30)), **options)
    assert found.reason.endswith("might show it, if a total's bound grew in proportion.")


@pytest.mark.parametrize(
    ("limit", "given"),
    [
        ({"force": "good if forest > 0.5"}, "forced actions"),
        ({"capacity": {"bad": 90}}, "capacity"),
    ],
)
def test_a_limit_that_may_stand_in_the_way_is_named(limit, given):
    (found,) = checked(require="recall >= 90%", **limit)
    assert f"is shown to meet it, given the {given}." in found.reason


@pytest.mark.parametrize("kept", [[], ["share(good) >= 20%"]])
def test_the_baselines_are_let_off_what_the_policy_is_let_off(kept):
    result = cc.evaluate(GERMAN, **CREDIT, require=[*kept, "precision >= 95%"])
    # Declining everybody costs 700, and approving everybody 1,500.
    assert result.baseline.total_cost == pytest.approx(0.8 * 700 + 0.2 * 1_500 if kept else 700)


def test_a_rate_of_a_few_lucky_cases_promises_nothing_of_more_cases():
    (found,) = checked(banded((4, 4), (96, 40), (300, 30)), require="precision >= 80%")
    assert found.reason.endswith("Too few cases bear on it to say whether more would show it.")


@pytest.mark.parametrize(
    ("threshold", "text", "reason"),
    [
        (0.228, "recall >= 95%", "breaks it"),
        (0.228, "recall >= 86%", "too few to say"),
        (2, "precision >= 10%", "leaves it undefined"),
    ],
)
def test_a_fixed_policy_is_only_checked(threshold, text, reason):
    result = cc.evaluate(GERMAN, **CREDIT, threshold=threshold, require=text)
    (found,) = result.models["forest"].requirements
    assert result.models["forest"].threshold == threshold
    assert not found.met and reason in found.reason and found.mean_cost is None
    assert str(result).startswith(f"The policy is not shown to meet {text}.")
    with pytest.raises(cc.InputError, match="does not meet"):
        result.policy()


def test_a_saved_policy_s_own_requirement_fails_only_if_it_is_clearly_broken():
    policy = cc.evaluate(GERMAN, **CREDIT, require="precision >= 55%").policy()

    def judged(bad, good, score=0.9, **options):
        table = {"actual": ["bad"] * (bad + 1) + ["good"] * (good + 1)}
        table["forest"] = [0.0, *[score] * (bad + good), 0.0]
        model = cc.evaluate(table, actual="actual", policy=policy, **options).models["forest"]
        return model.requirements[0].met, model._fails

    assert judged(90, 10) == (True, False)
    assert judged(10, 10) == (False, False)
    assert judged(10, 10, score=0.0) == (False, False)
    assert judged(10, 90) == (False, True)
    assert judged(10, 10, require="precision >= 55%") == (False, True)
