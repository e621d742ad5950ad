"""A real Dask cluster of two worker processes, on this machine's loopback address."""

import polars as pl
import polars.selectors as cs
import pytest

import countcost as cc
from countcost.engines.dask import Partitions
from tests.engines.contract import CONSTANT, FEW, RemoteContract, assert_same, cases
from tests.engines.deciding import DecidingContract
from tests.engines.requiring import RequiringContract
from tests.engines.splitting import SplittingContract

NEEDS = "needs Dask: install countcost[dask]"
dd = pytest.importorskip("dask.dataframe", reason=NEEDS)
distributed = pytest.importorskip("distributed", reason=NEEDS)


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )
    with cluster, distributed.Client(cluster) as client:
        yield client


def in_three_pieces(table):
    """Dask turns columns of objects into text, so decimals and lists keep their Arrow types."""
    kept = table.select(cs.decimal() | cs.list()).to_pandas(use_pyarrow_extension_array=True)
    return dd.from_pandas(table.to_pandas().assign(**kept), npartitions=3)


@pytest.fixture
def on(client):
    return in_three_pieces


@pytest.fixture
def back():
    return lambda frame: pl.from_pandas(frame.compute())


@pytest.fixture
def shuffled(on):
    return lambda table: on(table).map_partitions(lambda piece: piece.sample(frac=1))


@pytest.fixture
def answers(monkeypatch):
    heights, reduce = [], Partitions.reduce

    def watched(self, work, merge):
        found = reduce(self, work, merge)
        heights.append(len(getattr(found, "answer", found)))
        return found

    monkeypatch.setattr(Partitions, "reduce", watched)
    return heights


class TestDask(RemoteContract, DecidingContract, RequiringContract, SplittingContract):
    engine = "Dask"


def test_many_partitions_some_empty_with_a_repeated_index(client):
    table = cases(FEW).to_pandas().set_axis([7] * FEW)
    table["place"] = range(FEW)
    frame = dd.from_map(lambda start: table[start : start + 30], range(0, FEW, 30))
    frame, table = (t[(t["place"] < 90) | (t["place"] > 200)] for t in (frame, table))
    ours, theirs = (cc.evaluate(t, **CONSTANT, score="tied") for t in (frame, table))
    assert_same(ours.to_dict(), theirs.to_dict())
