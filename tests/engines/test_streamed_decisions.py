"""`decide` on a file that streams."""

import resource
import signal
import subprocess
import sys

import polars as pl
import pytest

import countcost as cc
from countcost.cli.main import run
from countcost.engines import choosing
from countcost.policy import streamed_queue
from tests.engines.contract import FEW, REVIEW, cases

BAYES = ["--score", "good", "--fn", "amount", "--fp", "3"]
TIED = ["--score", "tied", "--threshold", "0.2", "--fn", "5", "--fp", "1"]


@pytest.fixture
def decided(streaming, monkeypatch, tmp_path, capsys):
    """Decide in a stream and in memory, require the same output, and return it."""

    def decide(path, *flags, suffix=".csv"):
        streaming(70)
        # So that even these few claims share bins.
        monkeypatch.setattr(streamed_queue, "_MOST_BINS", 4)
        outputs = []
        for name, streams in (("streamed", True), ("whole", False)):
            out = tmp_path / f"{name}{suffix}"
            assert run(["decide", str(path), *map(str, flags), "--out", str(out)]) == 0
            assert ("Deciding" in capsys.readouterr().err) == streams
            outputs.append(pl.read_csv(out) if suffix == ".csv" else pl.read_parquet(out))
            monkeypatch.setattr(choosing, "MEMORY_BUDGET", 2**40)
        assert outputs[0].schema == outputs[1].schema and outputs[0].equals(outputs[1])
        return outputs[0]

    return decide


@pytest.fixture
def path(tmp_path):
    cases(FEW).write_csv(tmp_path / "cases.csv")
    return tmp_path / "cases.csv"


@pytest.mark.parametrize("flags", [[*BAYES, "--details"], TIED, ["--predicted", "said"]])
def test_keeps_every_column_and_the_order(decided, path, flags):
    table = pl.read_csv(path)
    assert decided(path, *flags)[table.columns].equals(table)


def test_a_folder_keeps_lists_and_widens_types(decided, tmp_path):
    (folder := tmp_path / "days").mkdir()
    table = cases(FEW).with_columns(tags=pl.concat_list("kind", "region"))
    table[:200].cast({"count": pl.Int8}).write_parquet(folder / "1.parquet")
    table[200:].select(table.columns[::-1]).write_parquet(folder / "2.parquet")
    assert decided(folder, *BAYES, suffix=".parquet")[table.columns].equals(table)


def test_json_lines_and_cells_beyond_the_header(decided, tmp_path):
    cases(FEW).write_ndjson(tmp_path / "cases.jsonl")
    assert decided(tmp_path / "cases.jsonl", "--predicted", "said").height == FEW
    (tmp_path / "padded.csv").write_text("tied,,\n" + "0.5,,\n" * 500 + "0.1,note,\n")
    assert decided(tmp_path / "padded.csv", *TIED).row(-1) == (0.1, "note", 0)


@pytest.mark.parametrize("model", [BAYES, TIED], ids=["by gain", "by tied scores"])
@pytest.mark.parametrize(
    ("capacity", "flagged"),
    [(["1=0"], 0), (["1=37"], 37), (["1=7%"], 42), (["1=11", "--per", "kind"], 33)],
)
def test_fills_a_capacity_exactly(decided, path, model, capacity, flagged):
    assert (decided(path, *model, "--capacity", *capacity)["action"] == "1").sum() == flagged


@pytest.mark.parametrize("capacity", [["1=100%"], ["1=3", "--per", "tied"], ["0=50"]])
def test_a_capacity_with_room_to_spare_or_on_the_other_action(decided, path, capacity):
    assert decided(path, *TIED, "--capacity", *capacity).height == FEW


def test_a_saved_policy_with_a_weighted_capacity(decided, path, tmp_path):
    options = {"costs": REVIEW, "weight": "weight", "capacity": {"review": "4%"}, "per": "kind"}
    cc.evaluate(path, actual="actual", score="tied", **options).policy().save(tmp_path / "p.json")
    table = decided(path, "--policy", tmp_path / "p.json")
    share = pl.col("weight").filter(pl.col("action") == "review").sum() / pl.col("weight").sum()
    assert table.group_by("kind").agg(share)["weight"].is_between(0.02, 0.04).all()


# The real entry point, streaming in short batches. It signals itself, if told to, in mid-output.
PROGRAM = """
import os, sys
from countcost.api.decisions import Decisions
from countcost.cli.main import main
from countcost.engines import choosing, stream

choosing.MEMORY_BUDGET, stream.BATCH_ROWS = -1, 70
frames, stop = Decisions.frames, int(sys.argv.pop(1))

def interrupted(self):
    for batch, frame in enumerate(frames(self)):
        if stop and batch == 3:
            os.kill(os.getpid(), stop)
        yield frame

Decisions.frames = interrupted
main()
"""


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (0, 2)])
def test_an_interruption_or_a_full_disk_leaves_the_old_output(path, tmp_path, suffix, stop, status):
    (folder := tmp_path / "out").mkdir()
    (out := folder / f"decisions{suffix}").write_text("old")

    def prepare():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        if not stop:
            # Writing past this size fails as it does on a full disk.
            resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = [sys.executable, "-B", "-c", PROGRAM, str(int(stop)), "decide", path, *BAYES]
    done = subprocess.run([*command, "--out", out], capture_output=True, preexec_fn=prepare)
    assert done.returncode == status and b"Traceback" not in done.stderr
    assert stop or b"Cannot write" in done.stderr
    assert list(folder.iterdir()) == [out] and out.read_text() == "old"
