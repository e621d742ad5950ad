"""The command that compares ways of training."""

from typing import Any

import typer

from countcost.api.opening import open_local
from countcost.cli.output import checked_files, say, show
from countcost.cli.repeats import with_repeats
from countcost.core.errors import InputError
from countcost.problem.keywords import paths_of
from countcost.tables.writing import check_output, table_format, write_table


def train(
    context: typer.Context,
    file: str,
    report: str | None,
    details: bool,
    as_json: bool,
    predictions: str | None,
    **keywords: Any,
) -> None:
    """Find the cheapest way to train on a raw table, by cross-validation.

    countcost train loans.csv --target outcome --positive bad --fn 5 --fp 1
    """
    table = open_local(file, {key: keywords.pop(key) for key in ("sheet", "no_header", "missing")})
    inputs = [*table.paths, *paths_of(keywords["costs"])]
    if predictions == "-":
        raise InputError("The result goes to standard output. Give --predictions a file's name.")
    if predictions is not None:
        # Refused now, and not after minutes of training.
        table_format(predictions)
        check_output(predictions, inputs)
    files = checked_files(context, report, None, map(str, inputs))
    # Imported late, so that the other commands never load scikit-learn.
    from countcost import learn
    from countcost.learn.compare.result import save_page

    result = with_repeats(learn.train(table, **keywords), context)
    show(result, as_json, details=details)
    if report is not None:
        save_page(result, report, files.command)
        files.announce(())
    if predictions is not None:
        write_table([result.predictions], predictions, inputs=inputs)
        say(f"Saved the out-of-fold predictions to {predictions}.")
