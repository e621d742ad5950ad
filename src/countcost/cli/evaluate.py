"""The commands that judge predictions: evaluate and matrix."""

from typing import Any

import typer

import countcost
from countcost.api import evaluate as evaluating
from countcost.cli import first_run
from countcost.cli.output import checked_files, say, show
from countcost.cli.repeats import with_repeats
from countcost.core.errors import InputError
from countcost.report import limit_text

CHECK_FAILED = 3


def evaluate(
    context: typer.Context,
    file: list[str],
    details: bool,
    working: bool,
    as_json: bool,
    report: str | None,
    chart: list[str] | None,
    save_policy: str | None,
    freeze: bool,
    **keywords: Any,
) -> None:
    """Say which model is cheapest, what to do with each case, and how sure that is.

    countcost evaluate loans.csv --actual unpaid --score forest --fn 5 --fp 1

    Give only the file, and it suggests the flags.
    """
    models = ("predicted", "score", "proba", "policy")
    if keywords["actual"] is None or not any(keywords[kind] for kind in models):
        first_run.refuse(file, keywords)
    _check_working(working, as_json)
    inputs = [*file, keywords["costs"], keywords["policy"], keywords["against"]]
    files = checked_files(context, report, chart, inputs, save_policy)
    note = _freeze(keywords) if freeze else None
    result = evaluating.evaluate(file, **keywords)
    result = with_repeats(result, context)
    notices = files.write(result)
    failure = "The gate failed" if result.gate and not result.gate.passed else None
    if all(model._fails for model in result.models.values()):
        failure = "A requirement is not met"
    if save_policy is not None and not failure:
        result.policy().save(save_policy)
    show(result, as_json, details=details, working=working)
    if note:
        say(note)
    files.announce(notices)
    if failure:
        say(failure + (", so no policy was saved." if save_policy else "."))
        raise typer.Exit(CHECK_FAILED)
    if save_policy is not None:
        say(f"Saved the policy of {result.policy().model} to {save_policy}.")


def matrix(
    context: typer.Context,
    counts: list[str],
    details: bool,
    working: bool,
    as_json: bool,
    report: str | None,
    chart: list[str] | None,
    **keywords: Any,
) -> None:
    """Compare models by their confusion matrices.

    countcost matrix "150,40;60,250" "170,20;110,200" --fn 5 --fp 1
    """
    _check_working(working, as_json)
    files = checked_files(context, report, chart, [*counts, keywords["costs"]])
    result = countcost.matrix(counts, **keywords)
    result = with_repeats(result, context)
    notices = files.write(result)
    show(result, as_json, details=details, working=working)
    files.announce(notices)


def _freeze(keywords: dict[str, Any]) -> str | None:
    """Put the frozen policy in place of the saved one, and say what that changes."""
    if keywords["policy"] is None:
        raise InputError(
            "--freeze is for a saved policy. Save one with --save-policy, and then judge it with "
            "--policy FILE --freeze."
        )
    keywords["policy"] = countcost.Policy.load(keywords["policy"]).freeze()
    return limit_text.about_freezing(keywords["policy"]._stored, was_asked=True)


def _check_working(working: bool, as_json: bool) -> None:
    if working and as_json:
        raise InputError(
            "--working adds to the text, which --json replaces. Leave out one of them."
        )
