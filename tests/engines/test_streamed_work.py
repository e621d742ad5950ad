"""The short cuts that a stream takes give the answers of the plain way."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import countcost as cc
from countcost.core.ops import NUMPY
from countcost.core.progress import listening
from countcost.engines import jottings, stream
from countcost.engines.array_tracing import ArrayTracer, Calculation, uses_of
from countcost.engines.extents import extent
from countcost.engines.stream import Stream
from countcost.engines.tallies import tally_for
from countcost.evaluation import sampling
from countcost.problem.engine import Query
from countcost.problem.schema import Coded
from tests.engines.contract import BY_ROW, FEW, MANY, assert_same_evaluation, cases

CODED = [Coded("kind", {str(code): code for code in range(120)})]


def random_columns(rng, ops, x, kind):
    """Columns made from each other at random, so that many are shared and some go unused."""
    floats, wholes = [x], [kind]

    def one(columns):
        return columns[rng.integers(len(columns))]

    def number():
        return int(rng.choice([0, 1, 2, 7, 127, 128, 300]))

    float_steps = [
        lambda: one(floats) + one(floats),
        lambda: 1.5 - one(floats),
        lambda: one(floats) * one(wholes),
        lambda: one(floats) / one(floats),
        lambda: one(floats) / 49.0,
        lambda: ops.log(one(floats)),
        lambda: ops.minimum(one(floats), ops.abs(one(floats))),
        lambda: ops.where(one(floats) > 0.2, one(floats), 3.0),
        lambda: ops.where(one(wholes) != 1, 1.0, float(rng.choice([0, -2.5]))),
        lambda: ops.pick(ops.where(x > 0, 1, 0), [one(floats), one(floats)]),
    ]
    whole_steps = [
        lambda: one(wholes) + one(wholes),
        lambda: one(wholes) * (1 + number()) + 1,
        lambda: ops.remainder(one(wholes), 2 + number()),
        lambda: ops.where(one(floats) <= one(floats), 1 + 2 * number(), 2 * number()),
        lambda: ops.where(x < 0.5, one(wholes), number()),
        lambda: ops.pick(kind, rng.integers(200, size=120).tolist()),
        lambda: ops.floor(ops.clip(x, 0.0, 1.0) * (1 + number()) + 0.3),
    ]
    for _ in range(8):
        floats.append(one(float_steps)())
        wholes.append(one(whole_steps)())
    return [one(floats) for _ in range(5)], [one(wholes) for _ in range(5)]


def inputs(ops):
    return ops.expr("number", "float", "x"), ops.expr("label", "int", 0)


@pytest.mark.parametrize("seed", range(60))
def test_traced_work_equals_numpy_and_keys_stay_within_their_extents(seed):
    rng, ops = np.random.default_rng(seed), ArrayTracer()
    x, kind = np.append(rng.normal(size=499), 0), rng.integers(120, size=500)
    given = dict(zip(inputs(ops), (x.copy(), kind.astype(np.int8)), strict=True))
    floats, wholes = random_columns(np.random.default_rng(seed), ops, *given)
    calculation = Calculation(uses_of([*floats, *wholes], ()), dict(given))
    with np.errstate(all="ignore"):
        found = [calculation.result(column) for column in (*floats, *wholes)]
        plain = random_columns(np.random.default_rng(seed), NUMPY, x, kind)
    # Compared only now, so that a result or an input that was written over would show.
    for ours, theirs in zip(
        [*found, *given.values()], [*plain[0], *plain[1], x, kind], strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
    for key, values in zip(wholes, plain[1], strict=True):
        assert 0 <= values.min() <= values.max() < extent(key, CODED)


@pytest.mark.parametrize("groups", [2, 100, 30_000, 10**7])
@pytest.mark.parametrize("order", ["rising", "shuffled"])
def test_a_tally_of_batches_equals_a_group_by(groups, order):
    rng, ops = np.random.default_rng(groups), ArrayTracer()
    x, (value, label) = rng.lognormal(0, 2, 3_000), inputs(ops)
    x, kind = np.sort(x) if order == "rising" else x, rng.integers(120, size=3_000)

    def keys(ops, x, kind):
        slot = ops.floor(ops.clip(x, 0.0, 9.0) * ((groups - 1) / 9))
        return [slot, ops.where(kind > 110, 1, 0)]

    slot, side = keys(ops, value, label)
    tally = tally_for(Query([slot, 4, side], [value, 2.5, value], [value, 1.0], [value]), CODED)
    uses = uses_of(tally.needs, ())
    for rows in np.array_split(np.arange(3_000), 40):
        batch = Calculation(uses, {value: x[rows], label: kind[rows].astype(np.int8)})
        tally.add(tally.count(batch.result, len(rows)))
    table = pl.DataFrame([*keys(NUMPY, x, kind), x], schema=["slot", "side", "x"])
    own = pl.col("x")
    right = table.group_by("slot", "side").agg(
        sum=own.sum(), n=pl.len(), low=own.min(), high=own.max()
    )
    right, found = right.sort("slot", "side"), tally.totals()
    ones = np.ones(right.height)
    np.testing.assert_array_equal(found.keys, [right["slot"], 4 * ones, right["side"]])
    np.testing.assert_allclose(found.sums, [right["sum"], 2.5 * right["n"], right["sum"]], 1e-13)
    np.testing.assert_array_equal([*found.lows, *found.highs], [right["low"], ones, right["high"]])


@pytest.mark.parametrize(
    ("bytes_a_row", "last_read"),
    [(0, {"actual", "good", "amount"}), (1, {"good", "amount"}), (2, {"amount"})],
)
def test_what_is_jotted_down_spares_reading_and_changes_nothing(
    streaming, tmp_path, monkeypatch, bytes_a_row, last_read
):
    (table := cases(MANY)).write_parquet(path := tmp_path / "cases.parquet")
    monkeypatch.setattr(jottings, "BUDGET", bytes_a_row * MANY)
    read, batches = [], Stream.batches
    monkeypatch.setattr(Stream, "batches", lambda s, own: read.append(set(own)) or batches(s, own))
    assert_same_evaluation(*(cc.evaluate(rows, **BY_ROW, score="good") for rows in (path, table)))
    assert read[-1] == last_read


def test_many_classes_stream_as_they_are_counted_in_memory(streaming, tmp_path):
    rng, classes = np.random.default_rng(0), [f"c{k}" for k in range(33)]
    kind = rng.integers(33, size=FEW)
    chances = np.exp(rng.normal(3 * np.eye(33)[kind]))
    table = pl.DataFrame(chances / chances.sum(axis=1, keepdims=True), [f"p_{c}" for c in classes])
    table = table.with_columns(kind=np.array(classes)[kind])
    table.write_parquet(path := tmp_path / "cases.parquet")
    costs = {k: {a: (k != a) * float(rng.integers(1, 9)) for a in classes} for k in classes}
    streaming(250)
    asked = {"actual": "kind", "proba": "p_{}", "costs": costs}
    assert_same_evaluation(*(cc.evaluate(rows, **asked) for rows in (path, table)))


def test_progress_numbers_the_passes(streaming, tmp_path):
    cases(FEW).write_parquet(path := tmp_path / "cases.parquet")
    heard = {}
    with listening(lambda task, *_: heard.setdefault(task)):
        cc.evaluate(path, **BY_ROW, score="good")
    assert [task.rpartition("cases.parquet, ")[2] for task in heard] == [
        f"pass {number}" for number in (1, 2, 3, 4)
    ]


def test_a_stream_does_not_import_narwhals():
    code = "import sys, countcost.engines.stream; sys.exit('narwhals' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_counts_for_a_fit_share_the_first_pass(streaming, tmp_path, monkeypatch, weight):
    random = np.random.default_rng(0)
    s = random.random(30_000)
    table = pl.DataFrame({"y": random.random(len(s)) < s, "s": s, "w": random.random(len(s))})
    table.write_parquet(path := tmp_path / "cases.parquet")
    passes, one_pass = [], stream.one_pass
    monkeypatch.setattr(stream, "one_pass", lambda *given: passes.append(1) or one_pass(*given))
    cc.evaluate(path, actual="y", score="s", weight=weight, fn=3, fp=1)
    assert 0 < len(passes) <= (3 if weight else 2)


def test_a_sample_of_some_rows_brings_back_no_others(streaming, tmp_path, monkeypatch):
    table = cases(MANY).with_columns(late=np.arange(MANY) >= 3_000)
    table.write_parquet(path := tmp_path / "cases.parquet")
    monkeypatch.setattr(sampling, "MOST_ROWS", 1_000)
    answers, one_pass = [], stream.one_pass

    def watched(*arguments):
        found = one_pass(*arguments)
        # Only a sample has more least values than a score's.
        answers.extend(len(one.keys[0]) for one in found if len(one.lows) > 3)
        return found

    monkeypatch.setattr(stream, "one_pass", watched)
    cc.evaluate(path, **BY_ROW, score="good", test="late")
    assert answers and max(answers) < 1_500
