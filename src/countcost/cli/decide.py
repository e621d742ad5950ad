"""The command that decides new cases."""

from typing import Any

import typer

from countcost.api.decide_file import decide_file
from countcost.cli.output import say, warn
from countcost.cli.repeats import repeated
from countcost.core.wording import cases
from countcost.report import sentences


def decide(context: typer.Context, file: str, working: bool, **keywords: Any) -> None:
    """Give each new case an action, by a saved policy or by its probabilities and costs.

    countcost decide new.csv --policy policy.json --out decisions.csv
    """
    made = decide_file(file, **keywords)
    mix = "; ".join(f"{action}: {made.taken[action]:,}" for action in made.rule.costs.actions)
    say(f"Decided {cases(made.taken.total())} ({mix}). Policy: {sentences.policy(made.rule)}.")
    say(f"Costs: {sentences.costs(made.rule.costs)}")
    if made.stored and made.stored.prevalence:
        say(f"The policy is made for {sentences.mix(made.stored.prevalence)}.")
    warn([*repeated(context), *made.warnings])
