"""`monitor` in a stream and on DuckDB, for policies that would be slow to test on Spark."""

import pytest

from tests.engines.contract import BY_ROW, EVALUATIONS, assert_monitors_as_in_memory

POLICIES = {
    "weights and costs by row": BY_ROW | {"score": "good", "weight": "weight"},
    "three classes": EVALUATIONS["three classes"],
}


@pytest.mark.parametrize("name", POLICIES)
def test_a_stream_is_monitored_as_in_memory(name, streaming, tmp_path):
    def on(table):
        streaming(170)
        table.write_parquet(tmp_path / "cases.parquet")
        return tmp_path / "cases.parquet"

    assert_monitors_as_in_memory(on, POLICIES[name])


@pytest.mark.parametrize("name", POLICIES)
def test_duckdb_is_monitored_as_in_memory(name):
    duckdb = pytest.importorskip("duckdb", reason="needs DuckDB")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        assert_monitors_as_in_memory(lambda t: connection.from_arrow(t.to_arrow()), POLICIES[name])
