"""A real Spark Connect server, which these tests start on a free port of the loopback address."""

import os
import socket
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import pytest

import countcost as cc
from tests.engines import contract
from tests.engines.contract import BY_ROW, MANY, assert_same_evaluation, cases
from tests.engines.deciding import check_policy
from tests.engines.spark import (
    check_mllib_vectors,
    collected,
    in_three_pieces,
    need_spark,
    settings,
)

sql = need_spark()
pytest.importorskip("grpc", reason="needs Spark Connect's client: install countcost[spark]")


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    folder, home = tmp_path_factory.mktemp("connect"), Path(sql.__file__).parents[1]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    own = {"spark.connect.grpc.binding.address": "127.0.0.1"}
    own |= {"spark.connect.grpc.binding.port": port, "spark.connect.grpc.port.maxRetries": 0}
    command = [home / "bin" / "spark-submit", "--master", "local[2]"]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    for key, value in (settings(folder / "warehouse") | own).items():
        command += ["--conf", f"{key}={value}"]
    env = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    how = {"cwd": folder, "env": os.environ | env, "stderr": subprocess.STDOUT}
    log, deadline = folder / "server.log", time.monotonic() + 180
    with log.open("w") as file, subprocess.Popen(command, stdout=file, **how) as server:
        try:
            # The client waits for the server's own word that this port is the one it has.
            while f"server started at: 127.0.0.1:{port}" not in log.read_text():
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield port
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def spark(port):
    with pytest.MonkeyPatch.context() as patch:
        # PySpark would set this itself, and leave it on for the tests of plain Spark.
        patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")
        patch.delenv("SPARK_REMOTE", raising=False)
        session = sql.SparkSession.builder.remote(f"sc://127.0.0.1:{port}").create()
        yield session
        session.stop()


@pytest.fixture
def on(spark):
    return partial(in_three_pieces, spark)


# The server runs the queries that plain Spark does, so a test of each kind of call is enough.
def test_evaluates_as_in_memory(on):
    table = cases(MANY)
    options = BY_ROW | {"score": "good", "predicted": "said", "weight": "weight", "by": "region"}
    frame = on(table)
    assert type(frame).__module__ == "pyspark.sql.connect.dataframe"
    assert_same_evaluation(cc.evaluate(frame, **options), cc.evaluate(table, **options))


@pytest.mark.parametrize(
    "name",
    [
        "test_matches_labels_as_in_memory_under_any_name",
        "test_formulas_keep_their_meaning_and_every_digit",
        "test_refuses_a_table_without_rows",
    ],
)
def test_keeps_the_contract(on, name):
    getattr(contract.Contract(), name)(on)


def test_lifts_and_names_a_bad_row(on):
    contract.Contract().test_lifts_as_in_memory(on, "a budget")
    contract.Contract().test_refuses_a_bad_row_as_in_memory(on, "no number")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_decides_as_in_memory(on):
    check_policy(on, collected, "forced")


def test_takes_mllib_vectors(spark):
    check_mllib_vectors(spark)
