"""Files as other tools write them, with answers that were worked out apart from the readers."""

import json
import shlex
import zipfile
from pathlib import Path

import fastexcel
import numpy as np
import pandas as pd
import polars as pl
import pytest

import countcost as cc
from countcost.api.decide_file import decide_file
from countcost.engines import choosing
from countcost.tables import xlsx
from countcost.tables.table import open_table
from countcost.tables.writing import write_table

T = {"threshold": 0.5, "fn": 5, "fp": 1}
# One miss and one false alarm: a cost of 6.
Y, P = [1, 1, 0, 0, 1, 0], [0.9, 0.2, 0.7, 0.1, 0.8, 0.3]


def costs(result):
    return {name: model.total_cost for name, model in result.models.items()}


def codes(result):
    return {notice.code for notice in result.warnings}


def saved(folder, name, **columns):
    pl.DataFrame(columns).write_csv(folder / name)
    return folder / name


@pytest.mark.parametrize(
    ("files", "keywords", "cases", "expected"),
    [
        ("weka_spaces.txt", {"actual": "actual", "predicted": "predicted"}, 20, [4]),
        ("orange.tab", {"actual": "outcome", "predicted": "model"}, 20, [4]),
        ("spaces.txt", {"actual": "label", "score": "score", **T}, 20, [12]),
        ("savetxt.csv", {"no_header": True, "actual": "1", "score": "2", **T}, 20, [12]),
        ("records.json", {"actual": "truth", "score": "score", **T}, 20, [12]),
        ("vector.csv", {"actual": "label", "proba": "probability", **T}, 20, [12]),
        ("dot_missing.csv", {"actual": "y", "score": "P_1", "drop_missing": True, **T}, 18, [12]),
        (
            "r_na_scores.csv",
            {"actual": "obs", "score": "prob", "missing": "NA", "drop_missing": True, **T},
            18,
            [12],
        ),
        ("one_hot.csv", {"actual": "{}_won", "proba": "{}", "rule": "bayes"}, None, [2]),
        (
            "scores_only.csv labels_only.csv",
            {"id": "id", "actual": "label", "score": "score", **T},
            20,
            [12],
        ),
        (
            "per_model/first.csv per_model/second.csv",
            {"actual": "y_true", "score": "y_prob", **T},
            20,
            [12, 25],
        ),
        ("per_model", {"actual": "y_true", "score": "y_prob", **T}, 40, [37]),
    ],
)
def test_the_reference_exports_have_their_known_costs(shared, files, keywords, cases, expected):
    result = cc.evaluate([shared / "exports" / name for name in shlex.split(files)], **keywords)
    assert list(costs(result).values()) == expected
    assert cases in (None, result.to_dict()["cases"])
    assert ("files_stacked" in codes(result)) == (files == "per_model")


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("r_write_table.txt", {"score": "p"}),
        ("r_unquoted.txt", {"score": "p"}),
        ("numpy_savetxt.txt", {"score": "p"}),
        ("pandas_records.json", {"score": "p"}),
        ("pandas_arrays.csv", {"proba": "p"}),
        ("pandas_lists.csv", {"proba": "p"}),
    ],
)
def test_files_that_real_tools_wrote_work_unedited(name, keywords):
    path = Path(__file__).parents[1] / "fixtures" / "exports" / name
    assert list(costs(cc.evaluate(path, actual="y", **keywords, **T)).values()) == [6]


@pytest.mark.parametrize("form", ["{0}", "p_{}", "-q", "vector"])
def test_each_file_is_a_model_and_its_policy_decides_a_plain_file(tmp_path, form):
    def columns(p):
        return {"p_1": p, "q": [-x for x in p], "v": [f"[{1 - x:.1f},{x}]" for x in p]}

    files = [
        saved(tmp_path, "first.csv", id=range(6), y=Y, **columns(P)),
        saved(tmp_path, "second.csv", id=range(5, -1, -1), y=Y[::-1], **columns([0.6] * 6)),
    ]
    model = {"{0}": {"score": "p_1"}, "-q": {"score": "-q"}, "vector": {"proba": "v"}}
    # A negated column's threshold is in that column's own terms.
    given = T | {"threshold": -0.5} if form == "-q" else T
    result = cc.evaluate(files, id="id", actual="y", **model.get(form, {"proba": form}), **given)
    assert costs(result) == {"first": 6, "second": 3}
    if form != "-q":
        decided = result.policy("first").decide(columns(P))
        assert decided["action"].to_list() == ["1", "0", "1", "0", "1", "0"]


@pytest.mark.parametrize(
    ("other", "key", "message"),
    [
        ({"id": [0, 1, 2, 3, 4, 9], "y": Y}, "id", r"lacks 1 of the 6 .*'5' \(.*a.csv, line 7"),
        ({"id": [f"0{i}" for i in range(6)], "y": Y}, "id", "lacks 6 of the 6"),
        ({"id": [0, 1, 2, 3, 4, 4], "y": Y}, "id", "1 of 6 rows repeat .*line 6 and .*line 7"),
        ({"y": Y[:5]}, None, "a.csv has 6 and .*b.csv has 5"),
        ({"ID": [5, 4, 3, 2, 1, 0], "y": Y}, None, "--id 'id'"),
        ({"case_id": [5, 4, 3, 2, 1, 0], "y": Y}, None, "--id 'id'"),
        ({"id": range(5, -1, -1), "y": [None, *Y[1:]]}, "id", "b.csv, line 2, column 'y' has no"),
    ],
)
def test_files_that_do_not_line_up_are_refused(tmp_path, other, key, message):
    files = [saved(tmp_path, "a.csv", id=range(6), p=P), saved(tmp_path, "b.csv", **other)]
    with pytest.raises(cc.InputError, match=message):
        cc.evaluate(files, id=key, actual="y", score="p", **T)


def test_a_shared_column_must_agree_only_if_it_is_used():
    first, second = {"y": Y, "p": P, "w": [1] * 6}, {"y": Y, "w": [2] * 6}
    assert costs(cc.evaluate([first, second], actual="y", score="p", **T)) == {"p": 6}
    with pytest.raises(cc.InputError, match="disagree on 'w' in 6 of 6"):
        cc.evaluate([first, second], actual="y", score="p", weight="w", **T)
    with pytest.raises(cc.InputError, match="disagree on 'y' in 1 of 6"):
        cc.evaluate([first, {"y": [0, *Y[1:]]}], actual="y", score="p", **T)
    unconfirmed = cc.evaluate([{"y": Y}, {"p": P}], actual="y", score="p", **T)
    assert "joined_by_position" in codes(unconfirmed)


MATRIX = np.column_stack([1 - np.array(P), P])


@pytest.mark.parametrize(
    "vectors",
    [
        MATRIX,
        MATRIX.tolist(),
        pd.Series(list(MATRIX)),
        pl.Series(MATRIX.tolist()),
        pl.Series([{"type": 1, "values": row} for row in MATRIX.tolist()]),
        [str(row) for row in MATRIX],
        [str(list(row)) for row in MATRIX],
        [f"DenseVector({row})" for row in MATRIX.tolist()],
    ],
)
def test_a_vector_is_read_in_any_form(vectors):
    table = open_table({"p": vectors})
    assert table.vector_length("p") == 2 and not table.has("p[2]")
    assert table.read([], ["p[1]"]).numbers["p[1]"].tolist() == P


@pytest.mark.parametrize("odd", ["[0.1,0.2,0.7]", "0.8", "(2,[1],[1.0])"])
def test_a_vector_unlike_the_first_is_refused(odd):
    with pytest.raises(cc.InputError, match="row 2, column 'p' holds"):
        open_table({"p": ["[0.2,0.8]", odd]}).read([], ["p[1]"])


@pytest.mark.parametrize(("b", "message"), [([1, 1], "each hold 1"), ([0, 0], "has no value")])
def test_a_case_has_one_winner(b, message):
    table = {"a_won": [1, 0], "b_won": b, "said": ["a", "b"]}
    with pytest.raises(cc.InputError, match=message):
        cc.evaluate(table, actual="{}_won", predicted="said")


@pytest.mark.parametrize("budget", [0, 1 << 30])
def test_another_spelling_of_missing_holds_in_a_stream_too(tmp_path, monkeypatch, budget):
    monkeypatch.setattr(choosing, "MEMORY_BUDGET", budget)
    path = saved(tmp_path, "a.csv", y=[*map(str, Y), "unk", "1"], p=[*P, 0.1, -999])
    given = {"actual": "y", "score": "p", "missing": ["unk", -999], "drop_missing": True}
    assert costs(cc.evaluate(path, **given, **T)) == {"p": 6}


def test_a_file_with_no_header_names_the_flag(tmp_path):
    (path := tmp_path / "a.csv").write_text("1,0.9\n0,0.2\n")
    with pytest.raises(cc.InputError, match="--no-header"):
        cc.evaluate(path, actual="1", score="2", **T)


@pytest.mark.parametrize("idle", [{"id": "y"}, {"no_header": True}])
def test_an_option_with_nothing_to_apply_to_is_refused(idle):
    with pytest.raises(cc.InputError, match="(?i)omit"):
        cc.evaluate({"y": Y, "p": P}, actual="y", score="p", **idle, **T)


def test_a_json_array_must_be_whole(tmp_path):
    (path := tmp_path / "a.json").write_text(json.dumps([{"y": 1}, {"y": 0}], indent=1)[:-2])
    with pytest.raises(cc.InputError, match="breaks off"):
        open_table(path)


def test_a_workbook_keeps_text_as_text_and_every_digit(tmp_path):
    text = {"code": ["007", "12"], "note": ["=1+1", "<r>&</r>"], "card": ["1" * 16, "2"]}
    table = open_table(saved(tmp_path, "a.csv", **text, p=[0.1 + 0.2, 0.5]))
    write_table([table.frame()], out := tmp_path / "a.xlsx", like=table)
    read = pl.DataFrame(fastexcel.read_excel(out).load_sheet(0)).to_dict(as_series=False)
    assert read == text | {"p": [0.1 + 0.2, 0.5]}
    assert b"<f>" not in zipfile.ZipFile(out).read("xl/worksheets/sheet1.xml")


def test_too_many_rows_for_a_sheet_are_refused_before_any_case_is_read(tmp_path, monkeypatch):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 1)
    flags = {"policy": None, "details": False, "prefix": "", "predicted": None, "proba": None}
    path = saved(tmp_path, "a.csv", p=["not", "numbers"])
    with pytest.raises(cc.InputError, match="there are 2"):
        decide_file(path, out=tmp_path / "a.xlsx", score="p", rule=None, **flags, **T)


def test_wekas_own_output_with_spaces_in_its_classes_has_the_errors_that_it_marks():
    path = Path(__file__).parents[1] / "fixtures" / "exports" / "weka_spaces.txt"
    result = cc.evaluate(path, actual="actual", predicted="predicted")
    assert costs(result) == {"predicted": path.read_text().count("+")}
