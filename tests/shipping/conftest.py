"""Real databases. Each fixture is a function that runs a query on a table named `cases`."""

import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from tests.engines.spark import local_session


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture(scope="session")
def duckdb():
    module = pytest.importorskip("duckdb", reason="needs DuckDB")

    def run(query, table, name="cases"):
        with database.cursor() as connection:
            connection.register("given", table.to_arrow())
            connection.execute(f"CREATE TEMPORARY TABLE {quoted(name)} AS FROM given")
            found = connection.execute(query)
            return [column[0] for column in found.description], found.fetchall()

    with module.connect(config={"threads": 1}) as database:
        yield run


@pytest.fixture(scope="session")
def sqlite():
    def stored(cell):
        if isinstance(cell, list):
            return json.dumps(cell)
        return cell if isinstance(cell, str | int | None) else float(cell)

    def run(query, table, name="cases"):
        with closing(sqlite3.connect(":memory:")) as connection:
            connection.execute(
                f"CREATE TABLE {quoted(name)} ({', '.join(map(quoted, table.columns))})"
            )
            insert = f"INSERT INTO {quoted(name)} VALUES ({', '.join('?' * table.width)})"
            connection.executemany(insert, [list(map(stored, row)) for row in table.rows()])
            found = connection.execute(query)
            return [column[0] for column in found.description], found.fetchall()

    return run


@pytest.fixture(scope="session")
def postgres_port():
    """A server of our own, on a free port of the loopback address."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    folders = os.pathsep.join([*map(str, debian[::-1]), os.environ.get("PATH", "")])
    if (initdb := shutil.which("initdb", path=folders)) is None:
        pytest.skip("needs PostgreSQL's server programs: install Debian's postgresql")
    # PostgreSQL refuses to run as root.
    user = "nobody" if os.getuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="countcost-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        how = {"user": user, "cwd": folder, "stderr": subprocess.PIPE, "text": True}
        setup = [initdb, "-U", "tester", "-A", "trust", "-E", "UTF8", "--locale=C", "-N", "data"]
        made = subprocess.run(setup, stdout=subprocess.DEVNULL, **how)
        assert made.returncode == 0, made.stderr
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        # As a child and not a daemon, so that it ends with the tests if they are interrupted.
        command = [Path(initdb).with_name("postgres"), "-D", "data", "-F", "-k", ""]
        command += ["-h", "127.0.0.1", "-p", str(port), "-c", "log_min_messages=log"]
        with subprocess.Popen(command, **how) as server:
            try:
                log = ""
                while "ready to accept connections" not in log:
                    line = server.stderr.readline()
                    assert line, log
                    log += line
                yield port
            finally:
                server.terminate()


@pytest.fixture(scope="session")
def postgres(postgres_port):
    native = pytest.importorskip("pg8000.native", reason="needs pg8000")
    types = {pl.Float64: "float8", pl.Float32: "real", pl.Int64: "bigint", pl.Int32: "integer"}
    types |= {pl.String: "text", pl.Boolean: "boolean", pl.Decimal: "numeric", pl.List: "float8[]"}

    def literal(cell):
        if isinstance(cell, list):
            return f"ARRAY{cell}"
        return "NULL" if cell is None else "'" + str(cell).replace("'", "''") + "'"

    def run(query, table, name="cases"):
        columns = ", ".join(f"{quoted(c.name)} {types[c.dtype.base_type()]}" for c in table)
        rows = ", ".join(f"({', '.join(map(literal, row))})" for row in table.rows())
        connection.run("DISCARD TEMP")
        connection.run(f"CREATE TEMPORARY TABLE {quoted(name)} ({columns})")
        connection.run(f"INSERT INTO {quoted(name)} VALUES {rows}")
        found = connection.run(query)
        return [column["name"] for column in connection.columns], found

    with native.Connection("tester", "127.0.0.1", "postgres", postgres_port) as connection:
        yield run


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    def run(query, table):
        path = tmp_path_factory.mktemp("table") / "cases.parquet"
        table.write_parquet(path)
        session.read.parquet(str(path)).createOrReplaceTempView("cases")
        found = session.sql(query)
        return found.columns, found.collect()

    with local_session(tmp_path_factory.mktemp("warehouse"), cores=1) as session:
        yield run
