"""The command that sets a saved policy against its promise."""

from typing import Any

import typer

import countcost
from countcost.cli.evaluate import CHECK_FAILED
from countcost.cli.output import checked_files, say, show
from countcost.cli.repeats import with_repeats
from countcost.core.errors import InputError
from countcost.report.charts.watched import CHARTS


def monitor(
    context: typer.Context,
    file: list[str],
    details: bool,
    as_json: bool,
    report: str | None,
    chart: list[str] | None,
    **keywords: Any,
) -> None:
    """Say whether a saved policy still costs what it promised, period by period.

    countcost monitor new.csv --policy policy.json --time day --actual outcome

    Outcomes may be in a second file, joined by --id, and may come late.
    """
    if keywords["time"] is None:
        raise InputError("Name the column that says when each case arose, with --time COL.")
    files = checked_files(context, report, chart, [*file, keywords["policy"]], known=CHARTS)
    result = with_repeats(countcost.monitor(file, **keywords), context)
    notices = files.write(result)
    show(result, as_json, details=details)
    files.announce(notices)
    if result.gate is not None and not result.gate.passed:
        say("The gate failed.")
        raise typer.Exit(CHECK_FAILED)
