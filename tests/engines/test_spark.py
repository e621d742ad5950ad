"""Real Spark, on this machine's loopback address."""

from functools import partial

import pytest

import countcost as cc
from countcost.engines.spark import Spark
from tests.engines.contract import (
    BY_ROW,
    CONSTANT,
    MANY,
    RemoteContract,
    assert_same_evaluation,
    cases,
)
from tests.engines.deciding import DecidingContract
from tests.engines.requiring import RequiringContract
from tests.engines.spark import (
    check_mllib_vectors,
    collected,
    in_three_pieces,
    local_session,
    need_spark,
)
from tests.engines.splitting import SplittingContract
from tests.engines.vectors import VectorContract

sql = need_spark()


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with local_session(tmp_path_factory.mktemp("warehouse"), cores=2) as session:
        yield session


@pytest.fixture
def on(spark):
    return partial(in_three_pieces, spark)


@pytest.fixture
def back():
    return collected


@pytest.fixture
def shuffled(on):
    # Unlike rand(), the time is taken afresh in each query.
    return lambda table: on(table).orderBy(sql.functions.expr("xxhash64(good, now())"))


@pytest.fixture
def answers(monkeypatch):
    heights, collect = [], Spark.collect

    def watched(self, native):
        heights.append(len(found := collect(self, native)))
        return found

    monkeypatch.setattr(Spark, "collect", watched)
    return heights


class TestSpark(
    RemoteContract, DecidingContract, RequiringContract, SplittingContract, VectorContract
):
    engine = "Spark"
    # Between them these use every construct.
    kinds = ("threshold", "text_costs", "wild_costs", "labels_by_class", "vector", "adjusted")
    required = ("a threshold", "prices")


@pytest.mark.parametrize(("zone", "hour"), [("America/New_York", 21), ("Asia/Tokyo", 2)])
def test_a_timestamp_falls_on_the_sessions_day(spark, zone, hour):
    before = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", zone)
    try:
        frame = spark.range(300).selectExpr(
            f"make_timestamp(2024, 1, 29 + int(id div 100), {hour}, 0, 0) as at",
            "int(id % 4 = 0) as y",
            "int(id % 5 = 0) as said",
        )
        result = cc.evaluate(frame, actual="y", predicted="said", test="at >= 2024-01-31")
        watched = cc.monitor(frame, policy=result.policy(), actual="y", time="at", period="day")
    finally:
        spark.conf.set("spark.sql.session.timeZone", before)
    assert result.cases == 100
    assert [one.period for one in watched.periods] == [f"2024-01-{day}" for day in (29, 30, 31)]


def test_takes_mllib_vectors(spark):
    check_mllib_vectors(spark)


@pytest.mark.parametrize(
    ("costs", "most"), [(CONSTANT, 6), (BY_ROW, 8)], ids=["constant", "by row"]
)
def test_one_model_takes_few_jobs(spark, on, costs, most):
    table, context, group = cases(MANY), spark.sparkContext, f"at most {most}"
    frame = on(table)
    context.setJobGroup(group, "one model")
    result = cc.evaluate(frame, **costs, score="good")
    context.setJobGroup("other", "the other tests")
    # The tracker hears of jobs through a queue.
    context._jsc.sc().listenerBus().waitUntilEmpty()
    assert 0 < len(context.statusTracker().getJobIdsForGroup(group)) <= most
    assert_same_evaluation(result, cc.evaluate(table, **costs, score="good"))
