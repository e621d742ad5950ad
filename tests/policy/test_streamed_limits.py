"""A file that streams is forced and allocated as it would be in memory."""

import pytest

import countcost as cc
from countcost.engines import choosing, stream
from countcost.policy import streamed_queue
from tests.policy.limits import COSTS, payments

RULES = ["decline if age < 18", 'review if land == "XX"']


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "options",
    [
        {"force": RULES},
        {"force": RULES, "capacity": {"review": 14}, "per": "day"},
        {"force": RULES, "capacity": {"review": 14, "sms": "20%"}, "per": "day"},
        {"capacity": {"review": 0.1, "sms": 0.2, "call": 0.05}, "weight": "w"},
    ],
)
def test_batches_get_the_actions_of_the_whole_file(options, tmp_path, monkeypatch):
    table, path = payments(600), tmp_path / "cases.parquet"
    table.write_parquet(path)
    result = cc.evaluate(table, actual="y", positive="fraud", score="p", costs=COSTS, **options)
    whole, calls = result.policy().decide(table), []

    def counted(*arguments):
        calls.append(arguments)
        return streamed_queue.allocate_batches(*arguments)

    monkeypatch.setattr(choosing, "MEMORY_BUDGET", -1)
    monkeypatch.setattr(stream, "BATCH_ROWS", 70)
    monkeypatch.setattr("countcost.api.decisions.allocate_batches", counted)
    assert result.policy().decide(path)["action"].equals(whole["action"]) and calls
