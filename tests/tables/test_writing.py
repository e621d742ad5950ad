import csv
import errno
import os
import subprocess
import sys

import polars as pl
import pytest

from countcost.core.errors import InputError
from countcost.tables.table import open_table
from countcost.tables.writing import check_output, whole_file, write_table

FRAME = pl.DataFrame({"label": ["é, a", 'b\n"c"', "NA"], "cost": [-5.0, 1.234, 1e-9]})


@pytest.mark.parametrize("suffix", ["csv", "tsv", "CSV.GZ", "parquet", "jsonl", "jsonl.gz"])
def test_batches_are_read_back_as_one_table(tmp_path, suffix):
    path = tmp_path / f"out [1].{suffix}"
    write_table(iter([FRAME[:1], FRAME[:0], FRAME[1:]]), path)
    assert open_table(path).features().equals(FRAME)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("suffix", ["csv", "tsv"])
@pytest.mark.parametrize(
    "text", ["a;b\n0,5;1.200\n", "a\tb\n0,5\t1.200\n", 'a,b\n0.5,"1,200"\n', "a;b\n0.5;1200\n"]
)
def test_output_like_its_input_is_read_back_the_same(tmp_path, text, suffix):
    (tmp_path / "in.csv").write_text(text)
    table = open_table(tmp_path / "in.csv")
    write_table([table.frame().with_columns(c=1.234)], tmp_path / f"out.{suffix}", like=table)
    assert open_table(tmp_path / f"out.{suffix}").features().rows() == [(0.5, 1200, 1.234)]


def test_text_that_a_spreadsheet_would_run_is_made_inert(tmp_path):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\tx"]
    harmless = ["-5", "+1.5e-3", "-1.200,50 €", "-5%", "-", "a=b"]
    frame = pl.DataFrame({"=x": risky + harmless, "n": -1})
    write_table([frame.with_columns(c=pl.col("=x").cast(pl.Categorical))], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert header == ["'=x", "n", "c"]
    assert rows == [[text, "-1", text] for text in [f"'{text}" for text in risky] + harmless]


def test_a_dash_is_standard_output(capsys):
    write_table([FRAME[2:]] * 2, "-")
    assert capsys.readouterr().out == "label,cost\nNA,1e-9\nNA,1e-9\n"


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("error", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space"), InputError)],
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, suffix, error, raised):
    def frames():
        yield FRAME
        raise error

    path = tmp_path / f"out.{suffix}"
    path.write_text("old")
    with pytest.raises(raised):
        write_table(frames(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_a_disk_that_fills_is_refused_and_left_clean(tmp_path):
    code = """
import resource, numpy as np, polars as pl
from countcost.core.errors import InputError
from countcost.tables.writing import write_table
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
for name, rows in [("a.csv", 50_000), ("a.csv.gz", 50_000), ("a.pq", 50_000), ("b.pq", 5_000)]:
    try:
        write_table((pl.DataFrame({"x": np.random.random(rows)}) for _ in range(9)), name)
    except InputError as error:
        print(error)
"""
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert (run.stdout.count("Cannot write"), run.stderr) == (4, "")
    assert not list(tmp_path.iterdir())


def test_an_input_is_never_overwritten_by_any_name(tmp_path):
    source = tmp_path / "in.csv"
    source.write_text("a,b\n1,2\n")
    (tmp_path / "soft.csv").symlink_to(source)
    os.link(source, tmp_path / "hard.csv")
    for name in ("in.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="also an input"):
            write_table([FRAME], tmp_path / name, like=open_table(source))
    assert source.read_text() == "a,b\n1,2\n"


def test_a_path_that_cannot_be_written_is_refused_up_front(tmp_path):
    for path, message in [(tmp_path, "not a plain file"), (tmp_path / "no/a.csv", "folder")]:
        with pytest.raises(InputError, match=message):
            check_output(path, [])
    with pytest.raises(InputError, match="format is unknown"):
        write_table([FRAME], tmp_path / "a.xls")


def test_replacing_a_file_keeps_its_permissions(tmp_path):
    path = tmp_path / "a.html"
    path.touch(0o600)
    with whole_file(path) as temporary:
        temporary.write_text("new")
        assert path.read_text() == ""
    assert (path.read_text(), path.stat().st_mode & 0o777) == ("new", 0o600)
