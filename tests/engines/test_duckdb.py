import pytest

import countcost as cc
from countcost.engines.sql import DuckDB
from tests.engines.contract import CONSTANT, FEW, RemoteContract, assert_same, cases
from tests.engines.deciding import DecidingContract
from tests.engines.requiring import RequiringContract
from tests.engines.splitting import SplittingContract
from tests.engines.vectors import VectorContract

duckdb = pytest.importorskip("duckdb", reason="needs DuckDB")


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        yield connection


@pytest.fixture
def on(connection):
    return lambda table: connection.from_arrow(table.to_arrow())


@pytest.fixture
def back():
    return lambda relation: relation.pl()


@pytest.fixture
def shuffled(on):
    return lambda table: on(table).order("random()")


@pytest.fixture
def answers(monkeypatch):
    heights, collect = [], DuckDB.collect

    def watched(self, native):
        heights.append(len(found := collect(self, native)))
        return found

    monkeypatch.setattr(DuckDB, "collect", watched)
    return heights


class TestDuckDB(
    RemoteContract, DecidingContract, RequiringContract, SplittingContract, VectorContract
):
    engine = "DuckDB"


def test_decimals_dates_and_enums_read_as_in_memory(on):
    relation = on(cases(FEW)).project(
        "actual::decimal(3, 1) as actual, good::float as good, amount::decimal(9, 2) as amount, "
        "said::varchar::enum('true', 'false') as said, date '2024-01-30' + count::int as day"
    )
    options = {"actual": "actual", "predicted": "said", "fn": "amount", "fp": 2, "by": "day"}
    ours, theirs = (cc.evaluate(t, **options, score="good") for t in (relation, relation.pl()))
    assert_same(ours.to_dict(), theirs.to_dict())


def test_order_does_not_matter_where_nothing_is_learned(shuffled):
    table, options = cases(FEW), CONSTANT | {"score": "good"}
    assert_same(cc.lift(shuffled(table), **options).to_dict(), cc.lift(table, **options).to_dict())
