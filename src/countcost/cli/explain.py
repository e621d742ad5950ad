"""The command that explains a saved policy."""

from typing import Annotated

import typer

from countcost.api import explain as explaining
from countcost.api.policy import Policy
from countcost.cli.flags import POLICY, START
from countcost.cli.output import say, warn
from countcost.core.errors import InputError, quote
from countcost.report import limit_text


def explain(
    policy: Annotated[
        str, typer.Argument(metavar="POLICY", help="The file that --save-policy wrote.")
    ],
    case: Annotated[
        list[str] | None,
        typer.Option(
            "--case",
            metavar="COL=VALUE",
            help="Explain one case's action. Repeat it for each column that the policy reads.",
            show_default=False,
            rich_help_panel=START,
        ),
    ] = None,
    freeze: Annotated[
        bool,
        typer.Option(
            "--freeze",
            help="Explain the policy with its capacities turned into prices.",
            rich_help_panel=POLICY,
        ),
    ] = False,
) -> None:
    """Show a saved policy as a table, or why it gives one case its action.

    countcost explain policy.json

    countcost explain policy.json --case score=0.2 --case amount=300
    """
    stored = (Policy.load(policy).freeze() if freeze else Policy.load(policy))._stored
    text, notices = explaining.explain(stored, _values(case) if case else None)
    print(text, flush=True)
    if freeze and not stored.is_frozen:
        say(limit_text.NOTHING_TO_FREEZE)
    warn(notices)


def _values(pairs: list[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals):
            raise InputError(
                f"--case {quote(pair)} needs a column and its value, as in --case score=0.2."
            )
        if name in values:
            raise InputError(f"The case has two values for {quote(name)}. Give it one.")
        values[name] = value
    return values
