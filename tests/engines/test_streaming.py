"""Large local files, with the streaming path forced on small ones."""

import pytest

from tests.engines.contract import Contract


@pytest.fixture
def on(tmp_path, streaming):
    def put(table):
        streaming(7_000 if table.height > 1_000 else 170)
        table.write_parquet(tmp_path / "cases.parquet")
        return tmp_path / "cases.parquet"

    return put


class TestStreaming(Contract):
    pass
