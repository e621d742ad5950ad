"""The command that picks a depth down a ranked list."""

from typing import Any

import typer

import countcost
from countcost.cli.output import checked_files, show
from countcost.cli.repeats import with_repeats


def lift(
    context: typer.Context,
    file: list[str],
    depth: list[str] | None,
    as_json: bool,
    out: str | None,
    save_policy: str | None,
    report: str | None,
    chart: list[str] | None,
    **keywords: Any,
) -> None:
    """Show gains, lift and cost down a ranked list, and the cheapest depth.

    countcost lift mailing.csv --actual bought --score score --tp -38 --fn 0 --fp 2
    """
    files = checked_files(context, report, chart, [*file, keywords["costs"]])
    result = countcost.lift(file, depth=depth or (), **keywords)
    result = with_repeats(result, context)
    notices = files.write(result)
    show(result, as_json)
    files.announce(notices)
