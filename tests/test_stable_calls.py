"""What may change in a library's minor release is avoided, or else kept in one module."""

import re
import warnings
from pathlib import Path

import polars as pl

import countcost as cc
from countcost.engines import choosing

ROOT = Path(cc.__file__).parent


def files_with(pattern):
    return {p.name for p in ROOT.rglob("*.py") if re.search(pattern, p.read_text(encoding="utf-8"))}


def test_only_the_stable_narwhals_is_imported():
    assert files_with(r"import narwhals\.stable\.v2")
    assert not files_with(r"(import|from) narwhals(?!\.stable\.v2)")


def test_polars_finds_unstable_calls_in_one_module(tmp_path, monkeypatch):
    table = pl.DataFrame({"actual": ["good", "bad"] * 50, "score": range(100)})
    table.write_csv(tmp_path / "cases.csv")
    table.write_parquet(tmp_path / "cases.parquet")
    with pl.Config(warn_unstable=True), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for budget in (choosing.MEMORY_BUDGET, -1):
            monkeypatch.setattr(choosing, "MEMORY_BUDGET", budget)
            for data in (table, table.lazy(), *tmp_path.iterdir()):
                cc.evaluate(data, actual="actual", positive="bad", score="score", threshold=50)
    unstable = [one for one in caught if one.category is pl.exceptions.UnstableWarning]
    assert {Path(one.filename).name for one in unstable} == {"unstable.py"}


def test_what_only_its_manual_marks_unstable_is_there_too():
    marked = r"pl\.(Categories|U?Int128|\w*Extension)\b|\.cat\.to\(|\.ext\."
    assert files_with(marked) == {"unstable.py"}
