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
