import copy
import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import countcost as cc


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(3)
    score = random.normal(size=300)
    return {
        "actual": np.where(random.random(300) < 1 / (1 + np.exp(1 - 2 * score)), "bad", "good"),
        "score": score,
        "amount": random.lognormal(1, 1, 300),
    }


def tuned(table, **options):
    options = {"fn": 5, "fp": 1} | options
    return cc.evaluate(table, actual="actual", score="score", positive="bad", **options)


def test_p7_a_threshold_that_makes_no_errors_is_kept():
    table = {"actual": [0, 0, 1, 1, 1], "s": [0.001, 0.002, 0.003, 0.004, 0.99]}
    model = cc.evaluate(table, actual="actual", score="s", fn=5, fp=1).models["s"]
    assert (model.hindsight.threshold, model.hindsight.total_cost, model.total_cost) == (
        0.003,
        0,
        0,
    )


@pytest.mark.parametrize("scores", [[0.41237, 0.41232], [np.nextafter(0.3, 1), 0.3], [1e-320, 0.0]])
def test_p10_a_threshold_as_shown_flags_the_same_cases(scores):
    table = {"actual": [1, 0], "s": scores}
    result = cc.evaluate(table, actual="actual", score="s", fn=5, fp=1)
    shown = " ".join(str(result).split()).split(">= ")[1].split()[0].rstrip(".")
    for typed in (float(shown), json.loads(json.dumps(result.policy().to_dict()))["threshold"]):
        again = cc.evaluate(table, actual="actual", score="s", threshold=typed)
        assert again.models["s"].confusion.counts.tolist() == [[1, 0], [0, 1]]


def test_deciding_keeps_every_row_and_column_in_the_callers_own_kind_of_table(table):
    policy = tuned(table).policy()
    wanted = np.where(table["score"] >= policy.threshold, "bad", "good").tolist()
    frame = pd.DataFrame(table, index=np.arange(300)[::-1])
    decided = policy.decide(frame)
    pd.testing.assert_frame_equal(decided.drop(columns="action"), frame)
    assert decided["action"].tolist() == wanted
    assert policy.decide(pa.table(table))["action"].to_pylist() == wanted
    assert policy.decide(pl.DataFrame(table)).columns == [*table, "action"]


def test_details_give_every_actions_expected_cost(table):
    decided = tuned(table, fn="amount").policy().decide(table, details=True)
    least = np.minimum(decided["expected_cost_bad"], decided["expected_cost_good"])
    assert decided["expected_cost"].to_list() == least.to_list()


def test_a_column_is_never_overwritten(table):
    policy, taken = tuned(table).policy(), table | {"Action": table["actual"]}
    with pytest.raises(cc.InputError, match="--prefix"):
        policy.decide(taken)
    assert policy.decide(taken, prefix="new_").columns[-1] == "new_action"


def test_a_saved_policy_is_not_retuned(table):
    policy = tuned(table).policy()
    later = table | {"actual": table["actual"][::-1]}
    model = cc.evaluate(later, actual="actual", policy=policy).models["score"]
    flagged, bad = table["score"] >= policy.threshold, later["actual"] == "bad"
    assert model.threshold == policy.threshold
    assert model.total_cost == 5 * (bad & ~flagged).sum() + (flagged & ~bad).sum()


def test_scores_on_another_scale_are_warned_of_or_refused(table):
    with pytest.warns(UserWarning, match="same scale"):
        tuned(table).policy().decide({"score": table["score"] * 100})
    chances = table | {"score": 1 / (1 + np.exp(-table["score"]))}
    with pytest.raises(cc.InputError, match="probability from 0 to 1"):
        tuned(chances, fn="amount").policy().decide(table)


def test_labels_can_be_a_policy(tmp_path):
    costs = {"bad": {"lend": 5, "refuse": 0}, "good": {"lend": 0, "refuse": 1}}
    table = {"actual": ["bad", "good", "good"], "said": ["good", "bad", "lend"]}
    result = cc.evaluate(table, actual="actual", predicted="said", costs=costs, positive="bad")
    assert result.models["said"].total_cost == 6
    result.policy().save(tmp_path / "p.json")
    decided = cc.Policy.load(tmp_path / "p.json").decide(table)
    assert decided["action"].to_list() == ["lend", "refuse", "lend"]


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "p.json").write_text('{"format": 3}')
    with pytest.raises(cc.InputError, match="needs a newer countcost"):
        cc.Policy.load(tmp_path / "p.json")


@pytest.mark.parametrize("content", [b"", b"[]", b'{"format": 1', b"\x80\x04\x95", b"[" * 100_000])
def test_what_is_no_policy_is_refused(content, tmp_path):
    (tmp_path / "p.json").write_bytes(content)
    with pytest.raises(cc.InputError, match="p.json cannot be used"):
        cc.Policy.load(tmp_path / "p.json")


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 2)):
            yield from paths(value[key], (*path, key))


def test_damage_anywhere_in_a_policy_is_refused(table, tmp_path):
    options = {"fn": "amount", "capacity": {"bad": 0.2}, "prevalence": {"bad": 0.1}}
    sound = tuned(table, **options).policy().to_dict()
    for *parents, key in filter(None, paths(sound)):
        for wrong in ("remove", [[]], {"x": {}}, float("nan")):
            node = damaged = copy.deepcopy(sound)
            for parent in parents:
                node = node[parent]
            if wrong == "remove":
                del node[key]
            else:
                node[key] = wrong
            (tmp_path / "p.json").write_text(json.dumps(damaged))
            with pytest.raises(cc.InputError, match="cannot be used"):
                cc.Policy.load(tmp_path / "p.json")
                pytest.fail(f"{wrong} at {[*parents, key]} was accepted")


def test_a_named_model_and_profit_are_stored(table, tmp_path):
    data = tuned(table).policy().to_dict() | {"profit": True}
    data["model"] |= {"name": "the new one", "source": "score"}
    (tmp_path / "p.json").write_text(json.dumps(data))
    policy = cc.Policy.load(tmp_path / "p.json")
    assert policy.to_dict() == data and policy.model == "the new one"
    assert policy.costs == tuned(table).policy().costs

    data["model"]["source"] = "another"
    (tmp_path / "p.json").write_text(json.dumps(data))
    with pytest.raises(cc.InputError, match="do not fit together"):
        cc.Policy.load(tmp_path / "p.json")
