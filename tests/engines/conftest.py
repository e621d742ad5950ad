import pytest

from countcost.engines import choosing, stream


@pytest.fixture
def streaming(monkeypatch):
    """Stream every file, however small, in short batches. Call it to choose their length."""

    def start(rows=7_000):
        monkeypatch.setattr(choosing, "MEMORY_BUDGET", -1)
        monkeypatch.setattr(stream, "BATCH_ROWS", rows)

    start()
    return start
