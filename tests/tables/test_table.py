import gzip
import io
import os
import sys
import threading

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from countcost.core.errors import InputError
from countcost.core.labels import label_key
from countcost.tables.table import open_table

HEAD = "id,actual,score\n"
ROWS = "1,bad,0.9\n2,good,0.2\n3,good,0.4\n4,bad,0.7\n5,good,0.1\n"


@pytest.fixture
def table(tmp_path):
    def save(text, name="a.csv"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_table(tmp_path / name)

    return save


def cases(table, **options):
    got = table.read(["actual"], ["score"], **options)
    labels = got.labels["actual"]
    return [(labels.names[c], s) for c, s in zip(labels.codes, got.numbers["score"], strict=True)]


def test_the_shared_files_give_one_result(shared):
    paths = [p for p in (shared / "inputs").glob("*.[ctx]*") if not p.name.startswith("refuse")]
    assert len(paths) >= 8
    for path in paths:
        got = open_table(path).read(["actual"], ["score", "amount"])
        bad = [
            label_key(got.labels["actual"].names[c]) == "défaut" for c in got.labels["actual"].codes
        ]
        rows = zip(bad, got.numbers["score"] >= 0.5, got.numbers["amount"], strict=True)
        assert got.rows == 8
        assert sum(0 if b == flag else amount if b else 100 for b, flag, amount in rows) == 1090


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("ragged-row", "line 9 has too many fields"),
        ("error-cell", "line 5, column 'score'.*'#N/A'"),
        ("totals-row", "line 10.*no 'score'"),
    ],
)
def test_the_shared_bad_files_are_refused(shared, name, message):
    with pytest.raises(InputError, match=message):
        cases(open_table(shared / "inputs" / f"refuse-{name}.csv"))


@pytest.mark.parametrize("drop_missing", [False, True])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n ,\n", "is empty"),
        (HEAD, "no rows"),
        ("actual,score,score\nbad,1,2\n", "line 1, more than one column is named 'score'"),
        ("Actual,ACTUAL,score\na,b,1\n", "could be any of"),
        ("actual,scores\nbad,1\n", "Did you mean 'scores'"),
        (ROWS, "first row must name the columns"),
        ("actual,score,note\nbad,1,x\nbad,0\nbad,0,y,z\n", "line 3 has too few"),
        ("id,actual,score\n1,bad,0,9\n2,good,0,2\n3,good,0,4\n", "line 2 has too many"),
        (HEAD + ROWS + '6,"bad,0.3\n' + ROWS, "line 7 has a quoted cell"),
        (HEAD + ROWS + "6,bad,high\n", "line 7, column 'score' holds 'high'"),
        (HEAD + ROWS + "6,bad,inf\n", "line 7, column 'score' is infinite"),
        (HEAD + ROWS + HEAD + ROWS, "line 7, column 'score' holds 'score'"),
        (HEAD + ROWS + "Total,bad,2.3\n", "line 7 looks like a totals row"),
        (HEAD + ROWS + "\nTOTAL (5 rows),,\n", "line 8 looks like a totals row"),
        (HEAD + ROWS + "Average,good,0.46\n", "line 7 looks like a totals row"),
        (HEAD + ROWS + ",,2.3\n", "line 7 looks like a totals row"),
        (HEAD + ROWS + "15,5,2.3\n", "line 7 looks like a totals row"),
        (HEAD + "Total,bad,2.3\n" + ROWS, "line 2 looks like a totals row"),
        (HEAD + ROWS + "Subtotal,bad,2.3\n" + ROWS, "line 7 looks like a totals row"),
        ("actual;score\nbad;1.250\ngood;300\n", "line 2.*thousands or decimals"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not text"),
        (gzip.compress((HEAD + ROWS).encode())[:-9], "Cannot read"),
        (b"PAR1\x15\x04 cut short", "cannot be read as Parquet"),
        ('{"actual": "a", "score": 1}\n{"actual": "a", "sco', "line 2 is not one whole JSON"),
        ('{"actual": "a", "score": 1, "score": 2}', "named 'score'"),
        ('{"actual": "a", "score": [1, 2]}', "lists"),
        ('[{"actual": "a", "score": 1}', "breaks off"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(table, text, message, drop_missing):
    with pytest.raises(InputError, match=message):
        cases(table(text), drop_missing=drop_missing)


def test_a_total_in_the_middle_is_not_dropped_as_incomplete(table):
    with pytest.raises(InputError, match="line 502 looks like a totals row"):
        cases(table(HEAD + ROWS * 100 + "Total,,230\n" + ROWS * 9), drop_missing=True)


def test_a_header_repeated_among_labels_is_refused(table):
    with pytest.raises(InputError, match="line 3 repeats the header"):
        table("actual,pred\na,b\n" * 2).read(["actual", "pred"], [])


@pytest.mark.parametrize("labels", ["total partial none total", "good poor good poor average"])
def test_a_class_may_be_named_like_a_total(table, labels):
    rows = [(label, 0.1 * 2**i) for i, label in enumerate(labels.split())]
    assert cases(table("actual,score\n" + "".join(f"{a},{s}\n" for a, s in rows))) == rows


@pytest.mark.parametrize(
    "text",
    [
        '"actual","score"\n"7","bad",0.9\n"3","good",0.2\n',
        '"actual", "score"\n"bad", "0.9"\n"good", "0.2"\n',
        "sep=;\nactual;score\nbad;0,9\ngood;0,2",
        "Run 4, May\n\nactual,score\nbad,0.9\ngood,0.2\n",
        "# made by a, b, c\nactual,score\nbad,0.9\ngood,0.2\n\x1a",
        "actual,score,,\nbad,0.9,x,y\ngood,0.2,x,y\n",
        "actual,score,tags\nbad,0.9,a|b;c\ngood,0.2,d|e;f\n",
        'actual,score,size\nbad,0.9,5" pipe\ngood,0.2,6" pipe\n',
        "x^2,actual,score,*,^a$\n1,bad,0.9,,\n4,good,0.2,,\n",
    ],
)
def test_odd_layouts_are_read(table, text):
    opened = table(text)
    assert cases(opened) == [("bad", 0.9), ("good", 0.2)]
    assert opened.frame().columns == list(opened.columns)


def test_what_comes_after_the_sample_is_not_misread(table):
    start = "actual,score\n" + "bad,1\ngood,0\n" * 60_000
    assert cases(table(start + "good,0.6\n"))[-1] == ("good", 0.6)
    assert cases(table((start + "payé,1\n").encode("cp1252")))[-1] == ("payé", 1)
    assert table(start + "good,x\n").features()["score"].dtype == pl.String
    lines = '{"actual": 1, "score": 1}\n' * 5_000 + '{"actual": "x", "score": 0.6, "new": 1}\n'
    assert cases(table(lines))[-2:] == [("1", 1), ("x", 0.6)]
    assert table(lines).columns == ("actual", "score", "new")
    for ask in (lambda t: t.read(["actual"], []), lambda t: t.parts[0][0].scan(["actual"], [])):
        with pytest.raises(InputError, match="line 120002 has too few"):
            ask(table(start + "bad\nbad,1,1\n"))


def test_dropped_rows_are_counted_and_keep_their_lines(table):
    opened = table('actual,score\nrare,NA\n\n"a\nb",0.5\n ,0.1\nb,0.25\n')
    with pytest.raises(InputError, match="line 2, column 'score'.*'NA'.*--drop-missing"):
        cases(opened)
    got = opened.read(["actual"], ["score"], drop_missing=True)
    assert got.labels["actual"].names == ("a\nb", "b")
    assert [got.where(row)[-6:] for row in range(got.rows)] == ["line 4", "line 7"]
    assert [(n.code, n.message[:14]) for n in got.notices] == [("rows_dropped", "Dropped 2 of 4")]


def test_the_nan_that_python_writes_in_json_is_a_missing_value(table):
    opened = table('{"actual": "NaN", "score": 1}\n{"actual": "b", "score": NaN}\n')
    assert cases(opened, drop_missing=True) == [("NaN", 1)]


def test_a_column_can_be_both_labels_and_numbers(table):
    got = table("x,y\n1.0,a\n02,b\n").read(["X"], ["x"])
    assert (got.labels["X"].names, got.numbers["x"].tolist()) == (("02", "1.0"), [1, 2])


def test_frame_keeps_the_text_and_features_type_it(table):
    opened = table("id;kind;amount\n007;NA; 1.200,50\n008;;NA\n")
    assert opened.frame().rows() == [("007", "NA", " 1.200,50"), ("008", None, "NA")]
    assert opened.features()["amount"].to_list() == [1200.5, None]
    assert table("a,b\nNA,1\nx,\n").features().rows() == [("NA", 1.0), ("x", None)]


def test_a_folder_or_glob_is_one_table(table, tmp_path):
    table("actual,score\nbad,0.9\n", "1.csv")
    table("actual,score\n", "2.csv")
    table("Score;actual\n0,2;good\n;bad\n", "3.csv")
    (tmp_path / "_SUCCESS").touch()
    for source in (tmp_path, tmp_path / "*.csv"):
        assert cases(open_table(source), drop_missing=True) == [("bad", 0.9), ("good", 0.2)]
        with pytest.raises(InputError, match=r"3\.csv, line 3"):
            cases(open_table(source))
    assert open_table(tmp_path).features()["score"].to_list() == [0.9, 0.2, None]
    table("actual,other\nbad,1\n", "4.csv")
    with pytest.raises(InputError, match="differ in 'score' and 'other'"):
        open_table(tmp_path)
    (tmp_path / "1.parquet").touch()
    with pytest.raises(InputError, match="several kinds"):
        open_table(tmp_path)


def test_a_partitioned_folder_keeps_its_partition_column(tmp_path):
    for label, score in (("bad", 0.9), ("good", 0.2)):
        (tmp_path / f"actual={label}").mkdir()
        pl.DataFrame({"score": [score]}).write_parquet(tmp_path / f"actual={label}/0.parquet")
    assert cases(open_table(tmp_path)) == [("bad", 0.9), ("good", 0.2)]


def test_standard_input_and_pipes_are_read(tmp_path, monkeypatch):
    data = gzip.compress(b"actual,score\nbad,0.9\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
    assert cases(open_table("-")) == [("bad", 0.9)]
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[data], daemon=True).start()
    assert cases(open_table(tmp_path / "pipe")) == [("bad", 0.9)]


def test_a_path_is_only_ever_local(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file:").mkdir()
    (tmp_path / "file:/data.csv").write_text("actual,score\nbad,0.9\n")
    assert cases(open_table("file://data.csv")) == [("bad", 0.9)]
    with pytest.raises(InputError, match="Only local files"):
        open_table("file://other.csv")
    with pytest.raises(InputError, match=r"Did you mean 'data\.csv'"):
        open_table("file:/dta.csv")


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table])
def test_frames_of_every_library_are_tables(make):
    opened = open_table(
        make({"Actual": ["bad", None, "ok"], "score": [0.9, 0.5, 0.2], "n": [1, 2, 3]})
    )
    assert open_table(opened) is opened
    assert cases(opened, drop_missing=True) == [("bad", 0.9), ("ok", 0.2)]
    assert opened.frame().rows() == [("bad", 0.9, 1), (None, 0.5, 2), ("ok", 0.2, 3)]
    assert opened.features().dtypes == [pl.String, pl.Float64, pl.Float64]
    assert (opened.estimated_rows, opened.has("actual"), opened.has("x")) == (3, True, False)
    with pytest.raises(InputError, match="row 2, column 'actual' has no value"):
        cases(opened)


def test_only_an_ordered_category_declares_its_classes():
    order = ["low", "mid", "high"]
    for values, expected in [
        (pd.Categorical(["mid"], order, ordered=True), tuple(order)),
        (pl.Series(["mid"], dtype=pl.Enum(order)), tuple(order)),
        (pd.Categorical(["mid"], order), None),
    ]:
        assert open_table({"grade": values}).declared_classes("Grade") == expected


def test_a_dict_of_series_must_share_an_index():
    with pytest.raises(InputError, match="different pandas indexes"):
        open_table({"a": pd.Series([1, 0]), "b": pd.Series([1, 0], index=[1, 0])})


def test_a_folder_is_read_in_the_order_of_its_paths_without_what_is_hidden(tmp_path):
    """As text, "a-b.csv" would come before "a/z.csv"."""
    read = ["a/z.csv", "a-b.csv", "b.CSV", "c.csv/d.csv"]
    left = ["_tmp/x.csv", "a/.cache/x.csv", "a/_x.csv", "a/README.csv", "~$b.csv", "notes.md"]
    for name in read + left:
        (path := tmp_path / "_top" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"name,score\n{name},1\n", encoding="utf-8")
    assert open_table(tmp_path / "_top").frame()["name"].to_list() == read
