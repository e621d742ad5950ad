"""A folder of many small Parquet files gives what its files give one by one."""

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.engines import choosing
from countcost.tables import sources
from countcost.tables.formats import bundles
from countcost.tables.table import open_table

OPTIONS = {"actual": "y", "score": "s", "fn": 4, "fp": 1}


@pytest.fixture
def folder(tmp_path):
    """Some files are empty, and one in the middle has its columns in another order."""
    random = np.random.default_rng(0)
    for part in range(70):
        s = random.random(part % 7)
        table = pl.DataFrame({"y": random.random(len(s)) < s, "s": s})
        table.select(["s", "y"] if part == 34 else ["y", "s"]).write_parquet(path(tmp_path, part))
    return tmp_path


def path(folder, part):
    return folder / f"part-{part:02}.parquet"


@pytest.mark.parametrize("budget", [0, 2**40])
def test_the_result_is_that_of_single_files(folder, monkeypatch, budget):
    monkeypatch.setattr(choosing, "MEMORY_BUDGET", budget)
    assert len(open_table(folder).parts) == 3
    together, rows = cc.evaluate(folder, **OPTIONS), open_table(folder).frame()
    monkeypatch.setattr(bundles, "FEWEST_FILES", 100)
    singly = cc.evaluate(folder, **OPTIONS)
    assert rows.equals(open_table(folder).frame()) and str(together) == str(singly)
    assert [w.code for w in together.warnings] == [w.code for w in singly.warnings]


@pytest.mark.parametrize("budget", [0, 2**40])
def test_a_gap_is_placed_in_its_own_file(folder, monkeypatch, budget):
    monkeypatch.setattr(choosing, "MEMORY_BUDGET", budget)
    pl.DataFrame({"y": [True, False], "s": [0.5, None]}).write_parquet(path(folder, 50))
    with pytest.raises(cc.InputError, match=r"part-50\.parquet, row 2"):
        cc.evaluate(folder, **OPTIONS)


def test_a_larger_file_among_them_is_read_whole(folder):
    s = np.random.default_rng(1).random(20_000)
    pl.DataFrame({"y": s > 0.5, "s": s}).write_parquet(path(folder, 50))
    assert path(folder, 50).stat().st_size > 2**16
    wanted = pl.concat(pl.read_parquet(path(folder, part))["y", "s"] for part in range(70))
    assert open_table(folder).frame().equals(wanted)


@pytest.mark.parametrize("odd", [0, 69])
def test_other_columns_are_shown_by_two_files(folder, odd):
    pl.DataFrame({"y": [True], "s": [0.5], "more": [1]}).write_parquet(path(folder, odd))
    with pytest.raises(cc.InputError, match=r"\d\.parquet and \S*00\.parquet do not have the same"):
        cc.evaluate(folder, **OPTIONS)


@pytest.mark.parametrize("fewest", [32, 100])
@pytest.mark.parametrize("budget", [0, 2**40])
def test_a_damaged_file_is_named(folder, monkeypatch, budget, fewest):
    monkeypatch.setattr(choosing, "MEMORY_BUDGET", budget)
    monkeypatch.setattr(bundles, "FEWEST_FILES", fewest)
    whole = path(folder, 20).read_bytes()
    path(folder, 20).write_bytes(whole[:5] + b"\xff" * 60 + whole[65:])
    with pytest.raises(cc.InputError, match=r"part-20\.parquet"):
        cc.evaluate(folder, **OPTIONS)


def test_a_file_that_changes_is_named(folder):
    table = open_table(folder)
    path(folder, 9).write_bytes(path(folder, 13).read_bytes())
    with pytest.raises(cc.InputError, match=r"part-09\.parquet changed"):
        table.read(["y"], ["s"])


@pytest.mark.parametrize("is_held", [True, False])
def test_a_later_change_cannot_mix_old_rows_with_new(folder, monkeypatch, is_held):
    if not is_held:
        monkeypatch.setattr(sources, "_HEAD", 64)
    table = open_table(folder)
    before = table.frame()
    path(folder, 9).write_bytes(path(folder, 13).read_bytes())
    if is_held:
        assert table.frame().equals(before)
    else:
        with pytest.raises(cc.InputError, match=r"part-09\.parquet changed"):
            table.frame()


def test_partitions_keep_their_own_values(tmp_path):
    for day in (1, 2):
        (tmp_path / f"day={day}").mkdir()
        for part in range(40):
            pl.DataFrame({"s": [day + part / 100]}).write_parquet(
                path(tmp_path / f"day={day}", part)
            )
    table = open_table(tmp_path)
    rows = table.frame()
    assert len(table.parts) == 2 and rows["day"].to_list() == rows["s"].floor().to_list()
