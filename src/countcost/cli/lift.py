"""The command that picks a depth down a ranked list."""

import math
from typing import Any

import typer

import countcost
from countcost.api.contacts import Contacts
from countcost.cli.output import checked_files, say, show, warn
from countcost.cli.repeats import with_repeats
from countcost.core.errors import InputError
from countcost.core.wording import cases
from countcost.tables.writing import check_output, write_table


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
    """Say how far down a ranked list to go and what that is worth, with gains and lift.

    countcost lift mail.csv --actual bought --score p --profit --tp 38 --fp -2
    """
    files = checked_files(context, report, chart, [*file, keywords["costs"]], save_policy, out)
    if out == "-" and as_json:
        raise InputError("--out - and --json both write to standard output. Give --out a file.")
    result = countcost.lift(file, depth=depth or (), **keywords)
    result = with_repeats(result, context)
    # A folder or a pattern stands for files that are known only now.
    for path in filter(None, [out, save_policy]):
        check_output(path, result._origin.inputs)
    listed = None if out is None else result._contacts()
    notices = files.write(result)
    if save_policy is not None:
        result.policy().save(save_policy)
    if listed is not None and out is not None:
        write_table([listed.frame], out, inputs=result._origin.inputs, like=listed.table)
    if out == "-":
        say(result.summary)
        warn(result.warnings)
    else:
        show(result, as_json)
    files.announce(notices)
    if listed is not None and out is not None:
        say(_written(listed, out))
    if save_policy is not None:
        say(f"Saved the policy to {save_policy}. Apply it to new cases with countcost decide.")


def _written(listed: Contacts, out: str) -> str:
    """What the list holds, and how a tie at its end was settled."""
    rows, place = listed.frame.height, "standard output" if out == "-" else out
    if math.isclose(rows, listed.cases):
        text = f"Wrote the {cases(rows)} to contact to {place}, best first."
    else:
        text = (
            f"Wrote the rows to contact to {place}, best first. Each goes whole, and those "
            f"{rows:,} stand for {cases(listed.cases)}."
        )
    if 0 < listed.tied_taken < listed.tied:
        text += (
            f" The budget ends among {listed.tied:,} rows with the same score, of which the list "
            f"has the first {listed.tied_taken:,} in the file."
        )
    return text
