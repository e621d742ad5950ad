"""Progress where standard error is a log."""

from countcost.core.progress import report
from countcost.report.progress_bar import progress_bar


def test_a_log_gets_a_line_for_each_task_and_then_one_every_ten_seconds(monkeypatch, capsys):
    clock = [0]
    monkeypatch.setattr("countcost.report.progress_bar.monotonic", lambda: clock[0])
    with progress_bar():
        for done in range(8):
            report("Fitting", done, 8)
            clock[0] += 4
        report("Writing", 0, None)
    lines = ["Fitting...", "Fitting... 37%", "Fitting... 75%", "Writing..."]
    assert capsys.readouterr().err.splitlines() == lines
