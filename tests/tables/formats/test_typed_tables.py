"""Parquet files, Arrow tables and DuckDB relations keep their values, whatever their types."""

import sys
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import cohen_kappa_score

import countcost as cc
from countcost.cli.main import run

CASES = {"actual": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]}
ASKED = {"actual": "actual", "score": "score", "threshold": 0.5, "fn": 5, "fp": 1}
GRADES = ["low", "mid", "high"]
ACTUAL, SAID = [2, 0, 1, 0, 2, 1, 0, 2], [1, 0, 2, 1, 2, 1, 2, 2]


def decided(path, out):
    flags = ["--score", "score", "--threshold", "0.5", "--out", str(out)]
    assert run(["decide", str(path), *flags]) == 0
    return out


def partitioned(root, *folders):
    for folder in folders:
        (root / folder).mkdir(parents=True)
        pl.DataFrame(CASES).write_parquet(root / folder / "part.parquet")
    return root


@pytest.mark.parametrize("folder", ["score=0.5", "Score=0.5", "score=0.5/day=3"])
def test_w14_a_folder_never_overrides_a_column(tmp_path, folder):
    path = partitioned(tmp_path, folder) / folder / "part.parquet"
    assert cc.evaluate(path, **ASKED).models["score"].total_cost == 6
    assert pl.read_csv(decided(path, tmp_path / "out.csv"))["score"].to_list() == CASES["score"]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        (["007", "1.1", "1.10", "7"], ["007", "1.1", "1.10", "7"]),
        (["1", "1.5"], ["1", "1.5"]),
        (["2024-01-31", "3"], ["2024-01-31", "3"]),
        (["3", "__HIVE_DEFAULT_PARTITION__"], [3, None]),
        (["0.5", "1.5"], [0.5, 1.5]),
        (["2024-01-31"], [date(2024, 1, 31)]),
        (["a%2Fb", "true"], ["a/b", "true"]),
    ],
)
def test_w15_partitions_stay_as_written(tmp_path, written, read):
    root = partitioned(tmp_path / "in", *(f"code={value}" for value in written))
    assert pl.read_parquet(decided(root, tmp_path / "out.parquet"))["code"][::4].to_list() == read


def grades():
    columns = {"actual": ACTUAL, "said": SAID}
    return pd.DataFrame({n: pd.Categorical.from_codes(c, GRADES, True) for n, c in columns.items()})


@pytest.mark.parametrize("way", ["parquet", "arrow", "pandas on arrow", "duckdb", "dask"])
def test_w17_an_ordered_category_keeps_its_order(tmp_path, way):
    table, path = grades(), tmp_path / "grades.parquet"
    table.to_parquet(path, row_group_size=3)
    data = {
        "parquet": lambda: path,
        "arrow": lambda: pa.table(table),
        "pandas on arrow": lambda: pa.table(table).to_pandas(types_mapper=pd.ArrowDtype),
        "duckdb": lambda: duckdb.from_df(table),
        "dask": lambda: pytest.importorskip("dask.dataframe").read_parquet(path),
    }[way]()
    result = cc.evaluate(data, actual="actual", predicted="said")
    assert list(result.classes) == GRADES
    right = cohen_kappa_score(ACTUAL, SAID, weights="quadratic")
    assert result.models["said"].confusion.kappa_quadratic == pytest.approx(right)


def test_an_order_that_cannot_be_read_is_warned_of(tmp_path, monkeypatch):
    grades().to_parquet(path := tmp_path / "grades.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.warns(UserWarning, match="cannot be read without PyArrow"):
        cc.evaluate(path, actual="actual", predicted="said")


def test_w18_sparks_timestamps_are_unchanged(tmp_path):
    far = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2020, 1, 1, 0, 0, 0, 5), None]
    fine = pa.array([1, 2, 3, None], pa.timestamp("ns"))
    table = pa.table(CASES | {"far": far, "lists": [[day] for day in far], "fine": fine})
    path = tmp_path / "spark.parquet"
    pq.write_table(table, path, use_deprecated_int96_timestamps=True, store_schema=False)
    assert (
        pq.read_table(
            decided(path, tmp_path / "out.parquet"), columns=table.column_names
        ).to_pylist()
        == table.to_pylist()
    )
    pq.write_table(table, path)
    assert pq.read_table(decided(path, tmp_path / "out.parquet"))["fine"].equals(table["fine"])


ODD = {
    "offset": (pa.array([0] * 4, pa.timestamp("us", "+05:30")), "1970-01-01T05:30:00+05:30"),
    "offsets": (pa.array([[0]] * 4, pa.list_(pa.timestamp("us", "-03:30"))), "1969"),
    "decimal256": (pa.array([Decimal("1" * 45)] * 4, pa.decimal256(50, 0)), "1" * 45),
    "small decimal256": (pa.array([Decimal("1.25")] * 4, pa.decimal256(5, 2)), "1.25"),
    "period": (pa.array(pd.Series(pd.period_range("2024-01", periods=4, freq="M"))), "2024-01"),
    "map": (pa.array([[("key", 1)]] * 4, pa.map_(pa.string(), pa.int8())), "key"),
    "interval": (pa.array([(1, 2, 3)] * 4, pa.month_day_nano_interval()), None),
    "runs": (pa.RunEndEncodedArray.from_arrays([4], ["a"]), None),
}


@pytest.mark.parametrize("kind", ODD)
def test_w28_an_unused_column_may_have_any_type(tmp_path, capfd, kind):
    values, text = ODD[kind]
    table = pa.table(CASES | {"odd": values})
    result = cc.evaluate(table, **ASKED)
    assert result.models["score"].total_cost == 6
    assert result.policy().decide(table)["odd"].equals(table["odd"])
    if text is not None:
        pq.write_table(table, path := tmp_path / "odd.parquet")
        assert cc.evaluate(path, **ASKED).models["score"].total_cost == 6
        for name in ("out.csv", "out.jsonl"):
            assert text in decided(path, tmp_path / name).read_text()
        written = pq.read_table(decided(path, tmp_path / "out.parquet"))["odd"]
        assert list(map(str, written.to_pylist())) == list(map(str, values.to_pylist()))
    assert "panicked" not in capfd.readouterr().err


def test_w28_duckdbs_parquet_may_hold_an_interval(tmp_path):
    path = tmp_path / "waits.parquet"
    duckdb.from_arrow(pa.table(CASES)).project("*, interval 3 day as wait").to_parquet(str(path))
    assert cc.evaluate(path, **ASKED).models["score"].total_cost == 6
    assert "P0M3DT0.000S" in decided(path, tmp_path / "out.csv").read_text()


@pytest.mark.parametrize("way", ["pandas", "arrow", "parquet"])
def test_w28_periods_are_segments(tmp_path, way):
    table = pd.DataFrame(CASES | {"month": pd.PeriodIndex(["2024-01", "2024-02"] * 2, freq="M")})
    table.to_parquet(path := tmp_path / "months.parquet")
    data = {"pandas": table, "arrow": pa.table(table), "parquet": path}[way]
    segments = cc.evaluate(data, **ASKED, by="month").table("segments")
    assert dict(segments["segment", "total_cost"].rows()) == {"2024-01": 5, "2024-02": 1}


def test_w28_labels_may_have_a_collation():
    relation = duckdb.sql(
        "select actual collate nocase as actual, score::double as score from (values "
        "('bad', 0.9), ('good', 0.6), ('BAD', 0.4), ('Good', 0.1), ('bad', 0.8)) t(actual, score)"
    )
    assert cc.evaluate(relation, **ASKED, positive="bad").models["score"].total_cost == 6


def test_a_subclass_of_a_pandas_frame_comes_back_with_its_index():
    class Loans(pd.DataFrame):
        pass

    made = cc.evaluate(CASES, **ASKED).policy().decide(Loans(CASES, index=list("abcd")))
    assert made["action"].to_dict() == {"a": "1", "b": "1", "c": "0", "d": "0"}


def test_bands_from_pandas_are_segments_in_arrow_too():
    table = pd.DataFrame(CASES | {"band": pd.cut([1, 9, 1, 9], [0, 5, 10])})
    segments = cc.evaluate(pa.table(table), **ASKED, by="band").table("segments")
    assert dict(segments["segment", "total_cost"].rows()) == {"(0, 5]": 5, "(5, 10]": 1}


def test_uuids_in_pandas_are_segments():
    branches = pd.arrays.ArrowExtensionArray(pa.array([b"a" * 16, b"b" * 16] * 2, pa.uuid()))
    table = pd.DataFrame(CASES | {"branch": branches})
    assert sorted(cc.evaluate(table, **ASKED, by="branch").table("segments")["total_cost"]) == [
        1,
        5,
    ]
