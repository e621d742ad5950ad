"""An option works, warns or is refused, and means the same however it is written."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run

EXAMPLES = Path(__file__).parents[2] / "examples"
CREDIT = EXAMPLES / "german_credit.csv"
BAD = {"actual": "actual", "positive": "bad"}
COMMAND = ["evaluate", str(CREDIT), "--actual", "actual", "--positive", "bad"]


def codes(result):
    return [notice.code for notice in result.warnings]


def message(result, code):
    (found,) = (notice.message for notice in result.warnings if notice.code == code)
    return found


def decide(tmp_path, table, *flags):
    table.write_csv(tmp_path / "new.csv")
    return run(["decide", str(tmp_path / "new.csv"), "--out", str(tmp_path / "out.csv"), *flags])


STOPS = "actual,pass,stop\n1,amount,15\n0,0,2\n"


def stops(tmp_path, amounts):
    (tmp_path / "costs.csv").write_text(STOPS)
    actual = np.array([1] * 10 + [0] * 90)
    score = np.where(actual, 0.9, 0.1)
    return pl.DataFrame({"actual": actual, "score": score, "amount": np.where(actual, *amounts)})


def test_w3_decide_refuses_where_the_flagging_action_needs_the_labels(tmp_path, capsys):
    table = stops(tmp_path, (100, 1))
    options = {"score": "score", "threshold": 0.5, "costs": tmp_path / "costs.csv"}
    result = cc.evaluate(table, actual="actual", **options)
    assert result.models["score"].confusion.counts.tolist() == [[0, 10], [90, 0]]
    flags = [word for key, value in options.items() for word in (f"--{key}", str(value))]
    assert decide(tmp_path, table.drop("actual"), *flags) == 2
    assert "--save-policy" in capsys.readouterr().err
    assert result.policy().decide(table)["action"].to_list() == ["stop"] * 10 + ["pass"] * 90

    assert decide(tmp_path, stops(tmp_path, (100, 14)), *flags) == 0
    assert pl.read_csv(tmp_path / "out.csv")["action"].to_list() == ["stop"] * 10 + ["pass"] * 90


def test_a_file_without_positives_still_knows_its_flagging_action(tmp_path):
    table = stops(tmp_path, (100, 100)).with_columns(actual=0)
    result = cc.evaluate(
        table, actual="actual", score="score", threshold=0.5, costs=tmp_path / "costs.csv"
    )
    assert result.models["score"].total_cost == 10 * 2


def test_one_case_whose_amount_ties_two_actions_is_decided():
    costs = cc.Costs({1: {"approve": "amount", "review": 5}, 0: {"approve": 0, "review": 5}})
    assert cc.decide([0.5], costs, data={"amount": [5]}).tolist() == ["approve"]


@pytest.mark.parametrize("written", ["10/2", "2 + 3", "max(1, 5)"])
def test_w4_a_formula_without_columns_is_its_number(written):
    one, other = (cc.evaluate(CREDIT, **BAD, score="forest", fn=fn, fp=1) for fn in (written, 5))
    assert one.to_dict() == other.to_dict()
    assert one.policy().to_dict() == other.policy().to_dict()


def test_a_column_named_like_a_sum_is_still_a_column():
    table = {"actual": [1, 0], "said": [0, 0], "30-60": [7, 1]}
    result = cc.evaluate(table, actual="actual", predicted="said", fn="30-60", fp=1)
    assert result.models["said"].total_cost == 7
    with pytest.raises(cc.InputError, match="division by zero"):
        cc.evaluate(table, actual="actual", predicted="said", fn="1/0", fp=1)


@pytest.mark.parametrize(("limit", "fault"), [("30%", "only 0 of 1 case"), (300, "limits nothing")])
def test_w5_a_batch_too_small_for_its_cap_is_warned_of(limit, fault, recwarn):
    result = cc.evaluate(CREDIT, **BAD, score="forest", fn=5, fp=1, capacity={"bad": limit})
    result.policy().decide(CREDIT)
    assert not recwarn and "capacity_degenerate" not in codes(result)
    with pytest.warns(UserWarning, match=fault):
        result.policy().decide({"forest": [0.75]})


def test_w7_periods_that_are_timestamps_are_warned_of():
    table = pl.read_csv(EXAMPLES / "fraud.csv").with_row_index()
    table = table.with_columns(at=pl.from_epoch(pl.col("index").cast(pl.Int64) * 61))
    options = {"actual": "actual", "positive": "fraud", "score": "score"}
    options |= {"costs": EXAMPLES / "fraud_costs.toml", "capacity": {"review": 10}}
    said = message(cc.evaluate(table, **options, per="at"), "capacity_degenerate")
    assert "5,000 values of 'at'" in said and "timestamps" in said
    assert "capacity_degenerate" not in codes(cc.evaluate(table, **options, per="day"))


def test_w8_a_repeated_flag_warns_and_the_last_wins(capsys, tmp_path):
    flags = ["--score", "forest", "--score", "logistic", "--fn", "5", "--fp", "1", "--json"]
    assert run([*COMMAND, *flags, "--threshold", "0.2", "--threshold=0.4"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["models"]["forest"]["threshold"] == 0.4
    (said,) = (w["message"] for w in found["warnings"] if w["code"] == "flag_repeated")
    assert "--threshold" in said and "0.4" in said

    policy = str(tmp_path / "policy.json")
    assert run([*COMMAND, *flags, "--save-policy", policy]) == 0
    assert "flag_repeated" not in capsys.readouterr().out
    assert decide(tmp_path, pl.read_csv(CREDIT), "--policy", "old.json", "--policy", policy) == 0
    assert "--policy takes one value" in capsys.readouterr().err


def test_w9_a_threshold_without_costs_says_what_it_implies():
    def judged(**options):
        return cc.evaluate(CREDIT, **BAD, score="logistic", **options)

    assert "4:1" in message(judged(threshold=0.2), "no_costs")
    assert "1:3" in message(judged(threshold=0.75), "no_costs")
    assert "capacity" in message(judged(capacity={"bad": 0.4}), "no_costs")
    for quiet in ({}, {"threshold": 0.5}, {"threshold": 0.2, "fn": 4, "fp": 1}):
        assert "no_costs" not in codes(judged(**quiet))


@pytest.mark.parametrize("rescaled", ["grade", "percent"])
def test_w10_one_threshold_for_scores_on_two_scales(rescaled, tmp_path, capsys):
    table = pl.read_csv(CREDIT).with_columns(
        grade=(pl.col("forest") * 5).floor() + 1, percent=pl.col("forest") * 100
    )
    result = cc.evaluate(table, **BAD, score=["forest", rescaled], threshold=0.3, fn=5, fp=1)
    assert f"'{rescaled}'" in message(result, "scores_out_of_range")
    for column, warned in ((rescaled, True), ("forest", False)):
        flags = ["--score", column, "--threshold", "0.3", "--positive", "bad"]
        assert decide(tmp_path, table.slice(1, 1), *flags) == 0
        assert ("their scale" in " ".join(capsys.readouterr().err.split())) == warned


def test_a_saved_typed_threshold_notices_another_scale():
    policy = cc.evaluate(CREDIT, **BAD, score="forest", threshold=0.3, fn=5, fp=1).policy()
    with pytest.warns(UserWarning, match="same scale"):
        policy.decide(pl.read_csv(CREDIT).with_columns(pl.col("forest") * 100))


def test_decide_refuses_another_positive_class_than_its_policys(tmp_path, capsys):
    cc.evaluate(CREDIT, **BAD, score="forest", fn=5, fp=1).policy().save(tmp_path / "p.json")
    flags = ["--policy", str(tmp_path / "p.json"), "--positive"]
    assert decide(tmp_path, pl.read_csv(CREDIT), *flags, "good") == 2
    assert "positive class is 'bad'" in capsys.readouterr().err
    assert decide(tmp_path, pl.read_csv(CREDIT), *flags, "bad") == 0


def test_details_without_probabilities_is_warned_of():
    policy = cc.evaluate(CREDIT, **BAD, score="forest", fn=5, fp=1).policy()
    with pytest.warns(UserWarning, match="no expected costs"):
        policy.decide(CREDIT, details=True)


def test_one_column_in_two_parts_is_warned_of():
    table = {"actual": [1, 0, 1], "said": [1, 0, 0], "n": [2, 3, 1]}
    twice = cc.evaluate(table, actual="actual", predicted="said", count="n", weight="n")
    assert "--count and --weight" in message(twice, "column_reused")
    assert "column_reused" in codes(cc.evaluate(table, actual="actual", predicted="actual"))


def test_w15_segments_stay_as_written(tmp_path):
    shops = ["007", "7", "1.1", "1.10", "", "North", " north"]
    lines = [f"{k % 2},0,{shop}" for j, shop in enumerate(shops) for k in range(2 * j + 2)]
    (tmp_path / "shops.csv").write_text("\n".join(["actual,said,shop", *lines]))
    for drop in (False, True):
        result = cc.evaluate(
            tmp_path / "shops.csv", actual="actual", predicted="said", by="shop", drop_missing=drop
        )
        found = {s.segment: s.total_cost for s in result.models["said"].segments}
        assert found == {"007": 1, "7": 2, "1.1": 3, "1.10": 4, "(missing)": 5, "north": 13}


def test_periods_stay_as_written():
    table = {"actual": [1, 1, 0, 0], "score": [0.9, 0.8, 0.1, 0.2], "week": ["1.1", "1.10"] * 2}
    result = cc.evaluate(
        table, actual="actual", score="score", threshold=0.5, capacity={1: 1}, per="week"
    )
    assert result.models["score"].total_cost == 0


@pytest.mark.parametrize("model", [{"score": "forest"}, {"predicted": "said"}])
def test_w19_dropping_the_declined_is_warned_of(model):
    credit = pl.read_csv(CREDIT)
    declined = pl.col("forest") >= 0.4
    credit = credit.with_columns(
        said=pl.when(declined).then(pl.lit("bad")).otherwise(pl.lit("good"))
    )

    def warned(unseen):
        table = credit.with_columns(pl.when(~unseen).then(pl.col("actual")))
        return "missing_not_at_random" in codes(
            cc.evaluate(table, **BAD, **model, fn=5, fp=1, drop_missing=True)
        )

    assert warned(declined)
    for seed in range(20):
        assert not warned(pl.Series(np.random.default_rng(seed).random(1_000) < 0.3))


TABLE = {"actual": [1, 0], "score": [0.9, 0.1], "fee": [1, 2]}


@pytest.mark.parametrize(
    ("function", "options"),
    [
        (cc.evaluate, {"score": None, "policy": ["a.json", "b.json"]}),
        (cc.evaluate, {"threshold": "high"}),
        (cc.evaluate, {"threshold": [0.2, 0.4]}),
        (cc.evaluate, {"classes": 2}),
        (cc.evaluate, {"prevalence": np.array([0.1, 0.9])}),
        (cc.lift, {"budget": 10, "contact_cost": "fee"}),
        (cc.lift, {"budget": [10, 20], "contact_cost": 1}),
    ],
)
def test_w32_a_keyword_of_the_wrong_kind_is_refused_in_words(function, options):
    with pytest.raises(cc.InputError):
        function(TABLE, **({"actual": "actual", "score": "score"} | options))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["evaluate --actual actual", "decide --out -"])
def test_w32_a_full_disk_under_standard_output_is_one_line(command):
    words = [*command.split(), str(CREDIT), "--positive", "bad", "--score", "forest"]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "countcost", *words], stdout=full, stderr=subprocess.PIPE
        )
    assert done.returncode == 2
    assert done.stderr.decode() == "Error: Cannot write the result: No space left on device.\n"


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="needs SIGHUP")
def test_w32_a_hang_up_leaves_no_stray_file(tmp_path):
    words = ["decide", "-", "--score", "s", "--out", str(tmp_path / "out.csv")]
    with subprocess.Popen(
        [sys.executable, "-m", "countcost", *words],
        stdin=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as process:
        # More than a pipe holds, so the command is by now copying its input to a file.
        process.stdin.write(b"s\n" + b"0.5\n" * 1_000_000)
        process.stdin.flush()
        assert list(tmp_path.iterdir())
        process.send_signal(signal.SIGHUP)
        process.stdin.close()
        assert process.wait(60) == 128 + signal.SIGHUP
    assert list(tmp_path.iterdir()) == []


def test_a_formula_without_columns_works_on_counts_too():
    costs = cc.Costs.binary(fn="10/2", fp=1)
    assert cc.matrix("3,2;1,4", costs=costs).models["A"].total_cost == 11
    assert cc.confusion([1, 0], [0, 1]).total_cost(costs) == 6
    assert cc.ranking([1, 0, 0], [0.1, 0.2, 0.3]).cheapest(costs).total_cost == 2
