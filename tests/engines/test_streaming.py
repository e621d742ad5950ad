"""Large local files, with the streaming path forced on small ones."""

from itertools import count

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.core.progress import listening
from countcost.engines import choosing
from countcost.engines.stream import Stream
from countcost.evaluation import ranked
from countcost.problem import histograms
from tests.engines.contract import (
    BY_ROW,
    CONSTANT,
    FEW,
    MANY,
    Contract,
    assert_same,
    assert_same_evaluation,
    cases,
    refusal,
)
from tests.engines.requiring import RequiringContract
from tests.engines.splitting import SplittingContract

GOOD = BY_ROW | {"score": "good"}


@pytest.fixture
def on(tmp_path, streaming):
    def put(table):
        streaming(7_000 if table.height > 1_000 else 170)
        table.write_parquet(tmp_path / "cases.parquet")
        return tmp_path / "cases.parquet"

    return put


class TestStreaming(Contract, RequiringContract, SplittingContract):
    pass


@pytest.fixture
def both(streaming, monkeypatch):
    """What some work gives when it streams, and what it gives in memory."""

    def run(work, *args, **options):
        streaming(170)
        streamed = work(*args, **options)
        monkeypatch.setattr(choosing, "MEMORY_BUDGET", 2**40)
        return streamed, work(*args, **options)

    return run


def written(tmp_path, changes=()):
    """A CSV file with some cells changed. A row's line is its index plus 2."""
    table = cases(FEW).cast(pl.String)
    for row, column, text in changes:
        table[row, column] = text
    table.write_csv(tmp_path / "cases.csv")
    return tmp_path / "cases.csv"


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize("form", ["csv", "decimal commas", "jsonl", "folder"])
def test_every_lazy_format_streams(both, tmp_path, form):
    table, path = cases(FEW), tmp_path / "cases"
    if form == "folder":
        path.mkdir()
        table[:250].write_parquet(path / "1.parquet")
        table.clear().write_parquet(path / "2.parquet")
        rest = table[250:].with_columns(pl.col("actual").cast(pl.Float32))
        rest.select(rest.columns[::-1]).rename({"good": "Good"}).write_parquet(path / "3.parquet")
    elif form == "jsonl":
        table.write_ndjson(path)
    else:
        table.write_csv(path, separator=";", decimal_comma=form != "csv")
    ours, theirs = both(cc.evaluate, path, **GOOD, predicted="said", by="region")
    assert_same_evaluation(ours, theirs)


@pytest.mark.parametrize(
    ("column", "text"),
    [("good", "oops"), ("good", "NA"), ("good", "inf"), ("amount", None), ("actual", " ")],
)
def test_a_bad_line_gets_the_message_that_it_gets_in_memory(both, tmp_path, column, text):
    ours, theirs = both(refusal, written(tmp_path, [(431, column, text)]), **GOOD)
    assert ours == theirs and "cases.csv, line 433" in ours


def test_dropped_rows_leave_the_same_folds_and_lines(both, tmp_path):
    gaps = [(3, "good", "NA"), (500, "actual", None), *((j, "amount", "") for j in range(170, 340))]
    assert_same_evaluation(*both(cc.evaluate, written(tmp_path, gaps), **GOOD, drop_missing=True))
    path = written(tmp_path, [*gaps, (590, "weight", "-1")])
    ours, theirs = both(refusal, path, **GOOD, weight="weight", drop_missing=True)
    assert ours == theirs and "line 592" in ours


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ({"capacity": {"1": 10}}, "--capacity"),
        ({"group": "tied"}, "--group"),
        ({"costliest": 3}, "--costliest"),
        ({"count": "count"}, "--count"),
        ({"fn": "amount"}, "'amount' holds text"),
    ],
)
def test_what_cannot_stream_is_loaded_with_a_notice(both, tmp_path, option, words):
    path = written(tmp_path, [(431, "amount", "$1,200.50")])
    ours, theirs = (r.to_dict() for r in both(cc.evaluate, path, **CONSTANT | option, score="good"))
    notice = ours["warnings"].pop(0)
    assert notice["code"] == "not_streamed" and words in notice["message"]
    assert ours == theirs


def test_counts_stream_where_the_policy_learns_nothing(both, tmp_path):
    ours, theirs = both(cc.evaluate, written(tmp_path), **GOOD, count="count", rule="bayes")
    assert "not_streamed" not in codes(ours) and ours.models["good"].miscalibration is None
    ours, theirs = (result.to_dict()["models"]["good"] for result in (ours, theirs))
    assert_same(ours, theirs | {"miscalibration": None})


def test_a_saved_policy_is_charged_in_a_stream(both, tmp_path):
    policy = cc.evaluate(cases(900), **GOOD).policy()
    assert_same_evaluation(*both(cc.evaluate, written(tmp_path), actual="actual", policy=policy))


def test_a_lazy_frame_whose_order_changes_is_refused(streaming):
    seeds = count()
    lazy = cases(FEW).lazy()
    lazy = lazy.map_batches(lambda rows: rows.sample(fraction=1, shuffle=True, seed=next(seeds)))
    assert "order, changed" in refusal(lazy, **GOOD)


def test_size_alone_chooses_the_stream_which_reports_few_passes(tmp_path, monkeypatch):
    path, passes, heard = tmp_path / "cases.parquet", [], []
    cases(MANY).write_parquet(path)
    batches = Stream.batches
    monkeypatch.setattr(Stream, "batches", lambda *args: passes.append(1) or batches(*args))
    cc.evaluate(path, **CONSTANT, score="good")
    assert not passes
    monkeypatch.setattr(choosing, "MEMORY_BUDGET", 8 * MANY)
    with listening(lambda *report: heard.append(report)):
        cc.evaluate(path, **CONSTANT, score="good")
    assert 0 < len(passes) <= 4
    assert heard[0][1:] == (0, MANY) and heard[-1][1:] == (MANY, MANY)


SHAPES = {
    "plain": lambda x: x,
    "tiny": lambda x: np.exp(60 * x - 400),
    "subnormal": lambda x: np.round(100 * x) * 5e-324,
    "huge": lambda x: x * 1e307,
    "neighbours": lambda x: 1 + np.round(100 * x) * 2.0**-52,
    "near one": lambda x: 1 / (1 + np.exp(-15 * x)),
    "reversed": lambda x: -x,
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("fn", [3, "amount - 4"])
def test_coarse_bins_find_the_exact_threshold_and_bound_the_metrics(on, monkeypatch, shape, fn):
    monkeypatch.setattr(histograms, "EXACT_ROWS", 0)
    monkeypatch.setattr(histograms, "_FEW_ROWS", 10)
    monkeypatch.setattr(ranked, "_GRID", 48)
    monkeypatch.setattr(ranked, "_COARSE", 1)
    table = cases(1_500)
    signal = np.random.default_rng(1).normal(table["actual"].to_numpy())
    table = table.with_columns(score=SHAPES[shape](signal))
    options = {"actual": "actual", "score": "score", "fn": fn, "fp": 1, "weight": "weight"}
    ours, theirs = (
        cc.evaluate(t, **options, threshold=0).models["score"] for t in (on(table), table)
    )
    assert ours.hindsight.threshold == theirs.hindsight.threshold
    assert ours.hindsight.total_cost == pytest.approx(theirs.hindsight.total_cost, rel=1e-12)
    assert ours.error_bounds
    for name, bound in ours.error_bounds.items():
        assert abs(ours.metrics[name] - theirs.metrics[name]) <= bound + 1e-12, name
