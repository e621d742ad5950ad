"""A folder of JSON Lines as Spark writes it: no key for a null, and an empty file for no rows."""

import pytest

import countcost as cc

SCORED = {"score": "score", "threshold": 0.5, "fn": 5, "fp": 1}
PARTS = [
    "",
    '{"label":0,"score":0.2}\n{"label":0,"score":0.6}\n',
    '{"label":1,"score":0.9}\n{"label":1,"score":0.4,"note":"x","amount":2.5}\n',
]


def folder(path, parts):
    for number, text in enumerate(parts):
        (path / f"part-{number:05}-c000.json").write_text(text)
    return path


@pytest.mark.parametrize("parts", [PARTS[1:], PARTS, PARTS[::-1]], ids=["key", "empty", "turned"])
def test_w29_sparks_json_parts_omit_a_key_that_is_all_null(tmp_path, parts):
    path = folder(tmp_path, parts)
    result = cc.evaluate(path, actual="label", **SCORED)
    assert result.models["score"].total_cost == 6
    decided = result.policy().decide(path).sort("score")
    assert decided["note"].to_list() == [None, "x", None, None]
    assert decided["amount"].to_list() == [None, 2.5, None, None]


def test_a_needed_key_that_a_part_omits_is_a_missing_value(tmp_path):
    with pytest.raises(
        cc.InputError, match="00001-c000.json, line 1, column 'amount' has no value"
    ):
        cc.evaluate(folder(tmp_path, PARTS), actual="label", score="amount")
