"""Bounds under --keep-unlabelled, against every labelling that the missing rows could have."""

import json
import math
from itertools import product

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run

K7 = {
    "actual": [1, 1, 0, 0, None, None, None, None],
    "score": [0.9, 0.2, 0.7, 0.1, 0.8, 0.6, 0.5, 0.3],
}
BINARY = {"actual": "actual", "fn": 5, "fp": 1}
FIXED = BINARY | {"score": "score", "threshold": 0.5}
REVIEW = {
    "1": {"approve": "amount", "review": 3, "decline": 0},
    "0": {"approve": -1, "review": 3, "decline": "1 + amount / 3"},
}
KINDS = {
    "0": {"0": 0, "1": 1, "2": 4},
    "1": {"0": 7, "1": 0, "2": 2},
    "2": {"0": 3, "1": 9, "2": -1},
}
TWO = {"score": ["score", "other"], "against": "today"}
SETTINGS = {
    "thresholds": BINARY | TWO | {"threshold": 0.4},
    "profit": {"actual": "actual", "tp": 9, "fp": -2, "profit": True, "threshold": 0.4} | TWO,
    "counts and weights": BINARY | TWO | {"threshold": 0.4, "count": "n", "weight": "w"},
    "a capacity": BINARY | TWO | {"rule": "bayes", "capacity": {"1": 3}, "per": "day"},
    "forced": BINARY | TWO | {"threshold": 0.4, "force": "0 if amount < 6", "group": "day"},
    "amounts": {"actual": "actual", "costs": REVIEW, "rule": "bayes", "score": ["score", "other"]},
    "three classes": {"actual": "actual", "costs": KINDS, "predicted": ["said", "guess"]},
}


def small(seed, classes=2):
    random, size = np.random.default_rng(seed), 14
    actual = [*range(classes), *random.integers(classes, size=size - classes).tolist()]
    for row in random.choice(range(classes, size), 6 - classes, replace=False):
        actual[row] = None
    return pl.DataFrame(
        {
            "actual": actual,
            **{name: random.random(size) for name in ("score", "other")},
            **{name: random.integers(classes, size=size) for name in ("today", "said", "guess")},
            "amount": random.lognormal(2, 0.7, size).round(1),
            "n": random.integers(4, size=size) + (np.arange(size) < 3),
            "w": random.choice([0.5, 1, 3], size),
            "day": np.arange(size) % 2,
        }
    )


def labellings(table, classes):
    rows = table["actual"].is_null().arg_true()
    for labels in product(range(classes), repeat=len(rows)):
        yield table.with_columns(table["actual"].clone().scatter(rows, labels))


def logged(cases, declined_below, seed=0):
    """A score that tells the class well, and no outcome where it is low."""
    random = np.random.default_rng(seed)
    score = random.beta(0.5, 0.5, cases)
    actual = pl.Series((random.random(cases) < score).astype(int))
    table = pl.DataFrame({"score": score, "noise": random.random(cases)})
    return table.with_columns(actual=pl.when(pl.col("score") >= declined_below).then(actual))


def codes(result):
    return [warning.code for warning in result.warnings]


def test_the_known_answer(tmp_path, capsys):
    pl.DataFrame(K7).write_csv(path := tmp_path / "k7.csv")
    flags = "--actual actual --score score --fn 5 --fp 1 --threshold 0.5 --keep-unlabelled"
    assert run(["evaluate", str(path), *flags.split(), "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["models"]["score"]["bounds"] == [6, 14]
    assert found["models"]["score"]["action_shares"] == {"1": 5 / 8, "0": 3 / 8}
    assert found["cases"] == 8 and found["unlabelled"]["bounded"] == 4
    assert "costs 6 to 14 on these cases" in found["summary"]


@pytest.mark.parametrize("name", SETTINGS)
def test_every_bound_is_reached_and_none_is_passed(name):
    options, classes = SETTINGS[name], 3 if name == "three classes" else 2
    table = small(list(SETTINGS).index(name), classes)
    result = cc.evaluate(table, **options, keep_unlabelled=True)
    best, wholes = (
        result.verdict.best,
        [cc.evaluate(t, **options) for t in labellings(table, classes)],
    )

    def span(figure):
        each = [figure(whole) for whole in wholes]
        return pytest.approx((min(each), max(each)))

    for model, found in result.models.items():
        assert found.bounds == span(lambda whole, model=model: whole.models[model].total_cost)
        assert found.action_shares == pytest.approx(wholes[0].models[model].action_shares)
    for one in result.verdict.comparisons:
        if one.kind in ("model", "incumbent"):
            assert one.bounds == span(
                lambda whole, one=one: (
                    whole.models.get(one.against, whole.incumbent).total_cost
                    - whole.models[best].total_cost
                )
            )
    if result.incumbent:
        assert result.incumbent.bounds == span(lambda whole: whole.incumbent.total_cost)
        summed = np.sum([swap.bounds for swap in result.swaps], axis=0)
        assert tuple(summed) == pytest.approx(result.verdict.comparisons[0].bounds)
    # The least saving on the cheapest constant, whichever that is, is on the one that is named.
    saved = next(one for one in result.verdict.comparisons if one.kind == "baseline")
    if saved.bounds[1] >= 0 and name != "a capacity":
        assert saved.bounds[0] == pytest.approx(min(w.models[best].saving for w in wholes))


@pytest.mark.parametrize("seed", range(3))
def test_a_win_is_a_win_under_every_labelling(seed):
    # Counts give the few rows cases enough for intervals.
    table = small(seed).with_columns(n=pl.when(pl.col("actual").is_null()).then(20).otherwise(200))
    table = table.with_columns(score=pl.col("actual").fill_null(0.5) / 2 + pl.col("score") / 2)
    options = BINARY | TWO | {"threshold": 0.5, "count": "n"}
    verdict = cc.evaluate(table, **options, keep_unlabelled=True).verdict
    wins = [one for one in verdict.comparisons if one.is_clear]
    assert wins and verdict.best == "score"
    for whole in (cc.evaluate(t, **options) for t in labellings(table, 2)):
        theirs = {one.against: one for one in whole.verdict.comparisons}
        for one in verdict.comparisons:
            assert one.interval[0] <= theirs[one.against].mean_saving
        assert all(theirs[one.against].is_clear for one in wins)


def test_the_baseline_and_the_saving_on_it_by_hand():
    result = cc.evaluate(K7, **FIXED, keep_unlabelled=True)
    (saved,) = result.verdict.comparisons
    # Flagging all costs 2 and 0 to 4 more. It differs from the model on a labelled case of each
    # class, and on the one unlabelled case that is passed.
    assert (result.baseline.action, result.baseline.bounds) == ("1", (2, 6))
    assert saved.bounds == result.models["score"].saving_bounds == (-4 - 5, -4 + 1)


def test_no_figure_of_the_labelled_rows_stands_for_the_file(tmp_path):
    table = logged(400, 0.2)
    options = BINARY | {"score": ["score", "noise"], "capacity": {"1": "60%"}}
    result = cc.evaluate(table, **options, keep_unlabelled=True)
    found, whole = result.to_dict(), cc.evaluate(table.drop_nulls(), **options).to_dict()
    assert set(found) == set(whole) and set(found["models"]["score"]) > set(
        whole["models"]["score"]
    )
    model = found["models"]["score"]
    assert {key for key, value in model.items() if value is not None} == {
        *("kind", "rule", "cases", "threshold", "action_shares", "capacity", "capacities"),
        *("bounds", "saving_bounds", "known_total_cost", "unknown"),
        *("baseline", "perfect", "metrics", "expected"),
    }
    nulls = [model["baseline"]["total_cost"], model["perfect"]["total_cost"]]
    nulls += [model["expected"]["mean_cost"], model["capacity"]["worth_of_one_more"]]
    assert {*nulls, *model["metrics"].values(), found["expected"], found["break_even"]} == {None}
    assert model["capacity"]["used"] == 240 and result.charts == ("costs",)

    result.save(tmp_path / "page.html")
    shown = [result.to_text(details=True, working=True), result._repr_html_()]
    shown.append((tmp_path / "page.html").read_text("utf-8").partition("<body>")[2])
    for text in shown:
        assert "whatever the missing outcomes" in text
        assert not any(word in text for word in ("accuracy", "AUC", "hindsight", "nan "))
    assert result.table("costs")["bounds_high"][0] == model["bounds"][1]
    with pytest.raises(cc.InputError, match="The charts that apply are 'costs'"):
        result.plot("roc")


def test_a_verdict_only_where_it_holds_throughout():
    options = {"actual": "actual", "fn": 1, "fp": 1, "score": "score", "threshold": 0.5, "gate": 0}
    few, many = (
        cc.evaluate(logged(2_000, x), **options, keep_unlabelled=True) for x in (0.01, 0.4)
    )
    assert few.verdict.beats_baseline and few.gate.passed and few.policy()
    assert "It beats" in few.summary
    assert not many.verdict.beats_baseline and not many.gate.passed
    assert "turns on those outcomes" in many.summary
    # The labelled rows alone would have passed it.
    assert cc.evaluate(logged(2_000, 0.2), **options, drop_missing=True).gate.passed
    assert not cc.evaluate(logged(2_000, 0.2), **options, keep_unlabelled=True).gate.passed


def test_a_saving_that_holds_on_these_cases_may_still_be_luck():
    table = {"actual": [1] * 9 + [0] * 8 + [None], "a": [1] * 9 + [0] * 9, "b": [1] * 8 + [0] * 10}
    result = cc.evaluate(table, **BINARY, predicted=["a", "b"], keep_unlabelled=True)
    assert result.verdict.comparisons[0].bounds == (5, 5) and result.verdict.too_close == ["b"]


def test_policies_that_agree_on_the_unlabelled_rows_compare_as_on_a_whole_file():
    table = logged(3_000, 0.3).with_columns(today=(pl.col("score") >= 0.8).cast(int))
    options = FIXED | {"fn": 1, "against": "today"}
    ours = cc.evaluate(table, **options, keep_unlabelled=True).verdict.comparisons[0]
    theirs = cc.evaluate(table.fill_null(0), **options).verdict.comparisons[0]
    assert ours.is_clear and ours.interval == pytest.approx(theirs.interval)
    assert ours.bounds == pytest.approx((theirs.mean_saving * 3_000,) * 2)


def test_a_margin_is_allowed_at_its_worst_labelling():
    table = logged(3_000, 0.3).with_columns(today=(pl.col("score") >= 0.5).cast(int))
    options = FIXED | {"threshold": 0.29, "fn": 1, "against": "today", "gate": "90%"}
    ours = cc.evaluate(table, **options, keep_unlabelled=True).gate
    # The incumbent passes every unlabelled case, so it is cheapest if they are all negative.
    theirs = cc.evaluate(table.fill_null(0), **options).gate
    assert ours.passed and ours.headroom == pytest.approx(theirs.headroom)


def test_a_learned_policy_says_what_it_assumes_and_promises_nothing(tmp_path):
    table = logged(600, 0.1)
    result = cc.evaluate(table, **BINARY, score="score", keep_unlabelled=True)
    (warning,) = (one for one in result.warnings if one.code == "learned_from_labelled")
    assert f"{table['actual'].null_count()} of them score outside" in warning.message
    alone = cc.evaluate(table.drop_nulls(), **BINARY, score="score")
    assert result.models["score"].threshold == alone.models["score"].threshold
    result.policy().save(tmp_path / "policy.json")
    assert json.loads((tmp_path / "policy.json").read_text())["learned_on"] is None
    again = cc.evaluate(table, actual="actual", policy=result.policy(), keep_unlabelled=True)
    assert again.models["score"].bounds == result.models["score"].bounds
    assert "learned_from_labelled" not in codes(again)


def test_a_required_share_counts_every_row_and_a_rate_cannot_be_required():
    table, options = logged(1_000, 0.4), BINARY | {"score": "score", "keep_unlabelled": True}
    model = cc.evaluate(table, **options, require="share(1) <= 75%").models["score"]
    (share,) = model.requirements
    assert share.met and share.value == (table["score"] >= model.threshold).mean() > 0.7
    with pytest.raises(cc.InputError, match=r"'recall >= 90%' cannot be tested"):
        cc.evaluate(table, **options, require="recall >= 90%")
    policy = cc.evaluate(logged(1_000, 0), **options, require="recall >= 90%").policy()
    saved = cc.evaluate(table, actual="actual", policy=policy, keep_unlabelled=True)
    assert "requirement_not_tested" in codes(saved) and not saved.models["score"].requirements


def test_a_whole_file_has_its_cost_for_both_bounds():
    model = cc.evaluate(logged(300, 0), **FIXED, keep_unlabelled=True).models["score"]
    assert model.bounds == (model.total_cost,) * 2 and model.metrics["auc"] > 0.8


def test_a_cost_that_the_missing_outcomes_cannot_move_is_given():
    gains = {"actual": "actual", "tp": 9, "fp": -2, "profit": True}
    result = cc.evaluate(
        logged(300, 0.3), **gains, score="score", threshold=0.5, keep_unlabelled=True
    )
    assert result.models["score"].total_cost == result.models["score"].bounds[0] < 0
    assert math.isnan(result.models["score"].saving) or result.baseline.action == "0"


def test_a_missing_class_is_refused_with_every_remedy():
    with pytest.raises(cc.InputError, match="--drop-missing.*--keep-unlabelled.*--propensity"):
        cc.evaluate(K7, **FIXED)
    with pytest.raises(cc.InputError, match="--drop-missing") as caught:
        cc.evaluate({"actual": [1, 0], "score": [0.5, None]}, **FIXED)
    assert "--keep-unlabelled" not in str(caught.value)


def test_what_cannot_be_bounded_is_refused_or_pointed_out():
    with pytest.raises(cc.InputError, match="--prevalence"):
        cc.evaluate(K7, **FIXED, keep_unlabelled=True, prevalence={"1": 0.1})
    with pytest.raises(cc.InputError, match="No case has a class"):
        cc.evaluate(K7 | {"actual": [None] * 8}, **FIXED, keep_unlabelled=True)
    for split in ({"test": "score > 0.5"}, {"time": "score"}):
        with pytest.raises(cc.InputError, match="--test and --time .* --keep-unlabelled"):
            cc.evaluate(K7, **FIXED, keep_unlabelled=True, **split)
    for positive in (0, 1):
        result = cc.evaluate(logged(300, 0.2), **FIXED, keep_unlabelled=True, positive=positive)
        assert ("inverted_scores" in codes(result)) == (positive == 0)
    table = {"actual": ["a", "b", "NA"], "said": ["a", "a", "b"]}
    options = {"actual": "actual", "predicted": "said", "keep_unlabelled": True}
    assert "missing_read_as_class" in codes(cc.evaluate(table, **options))
    assert cc.evaluate(table, **options, missing="NA").models["said"].bounds == (1, 2)
