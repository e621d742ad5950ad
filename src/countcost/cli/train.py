"""The command that compares ways of training."""

import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import typer

from countcost.api.opening import open_local
from countcost.cli.first_run import as_typed, with_name
from countcost.cli.output import checked_files, say, show
from countcost.cli.repeats import with_repeats
from countcost.core.errors import InputError, printable
from countcost.problem.keywords import paths_of
from countcost.tables.writing import check_output, table_format, write_table

_FOR_EVALUATE = (
    *("positive", "classes", "costs", "fn", "fp", "tp", "tn"),
    *("profit", "threshold_probability", "rows", "costs_sheet", "time", "period"),
)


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
        models = dict.fromkeys(one.model for one in result.candidates)
        scored = [m for m in models if f"{m}:{result.classes[0]}" in result.predictions.columns]
        if scored:
            _suggest_evaluate(predictions, scored, keywords)


def _suggest_evaluate(path: str, models: Sequence[str], keywords: Mapping[str, Any]) -> None:
    """Print the command that learns a policy from these models' probabilities."""
    given = {"actual": keywords["target"], "proba": [with_name(f"{m}:{{}}") for m in models]}
    given |= {key: keywords[key] for key in _FOR_EVALUATE}
    command = shlex.join(["countcost", "evaluate", path, *as_typed(given)])
    say("To learn a policy from them, start with this command:")
    print(f"  {printable(command)}", file=sys.stderr)
