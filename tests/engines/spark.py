"""What the tests that use Spark share."""

import os
import shutil
from contextlib import contextmanager

import polars as pl
import pytest

import countcost as cc
from tests.engines.contract import FEW, KINDS, assert_same_evaluation
from tests.engines.vectors import with_vectors


def need_spark():
    """`pyspark.sql`, or a skip. To skip on import would leave this module half made for others."""
    sql = pytest.importorskip("pyspark.sql", reason="needs PySpark: install countcost[spark]")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later", allow_module_level=True)
    return sql


def settings(folder):
    return {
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
        "spark.sql.warehouse.dir": str(folder),
    }


@contextmanager
def local_session(folder, cores):
    builder = need_spark().SparkSession.builder.master(f"local[{cores}]")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = builder.config(map=settings(folder)).getOrCreate()
    with session:
        yield session


def in_three_pieces(spark, table):
    """A frame whose partitions are of unequal size."""
    from pyspark.sql.pandas.types import from_arrow_schema

    rows = table.to_arrow()
    pieces, schema = [rows[:100], rows[100:450], rows[450:]], from_arrow_schema(rows.schema)
    first, second, third = (spark.createDataFrame(piece, schema) for piece in pieces)
    return first.union(second).union(third)


def collected(frame):
    return pl.DataFrame(frame.toArrow())


def check_mllib_vectors(spark):
    """Dense and sparse vectors in one column of MLlib's own type, and then a null among them."""
    from pyspark.ml.linalg import Vectors, VectorUDT
    from pyspark.sql.types import StructType

    def vector(values):
        listed = {place: value for place, value in enumerate(values) if value}
        return Vectors.dense(values) if len(listed) == 3 else Vectors.sparse(3, listed)

    table = with_vectors(FEW).select("kind", "probability")
    rows = [(kind, vector(values)) for kind, values in table.rows()]
    schema = StructType().add("kind", "string").add("probability", VectorUDT())
    options = {"actual": "kind", "proba": "probability", "classes": list("abc"), "costs": KINDS}
    ours, theirs = (cc.evaluate(t, **options) for t in (spark.createDataFrame(rows, schema), table))
    assert_same_evaluation(ours, theirs)

    decided = ours.policy().decide(spark.createDataFrame([*rows, ("a", None)], schema))
    assert decided.schema["probability"].dataType == VectorUDT()
    wanted = [*theirs.policy().decide(table)["action"], None]
    assert collected(decided.select("action"))["action"].to_list() == wanted
