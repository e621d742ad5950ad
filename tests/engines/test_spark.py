"""Real Spark, on this machine's loopback address."""

import os
import shutil

import pytest

from countcost.engines.sql import Spark
from tests.engines.contract import RemoteContract

sql = pytest.importorskip("pyspark.sql", reason="needs PySpark: install countcost[spark]")
if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
    pytest.skip("Spark needs Java 17 or later", allow_module_level=True)


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        # The queries are many and short, so the optimising compiler would only slow them.
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.ansi.enabled": "true",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.leafNodeDefaultParallelism": "3",
        "spark.sql.execution.arrow.localRelationThreshold": "0",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "9000",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = sql.SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture
def on(spark):
    def put(table):
        # Three partitions of unequal size.
        pieces = [table[:100], table[100:450], table[450:]]
        first, second, third = (spark.createDataFrame(piece.to_arrow()) for piece in pieces)
        return first.union(second).union(third)

    return put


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


class TestSpark(RemoteContract):
    engine = "Spark"
