"""The command that decides new cases."""

from typing import Any

import typer

from countcost.api import one_case
from countcost.api.decide_file import decide_file
from countcost.cli.output import say, warn
from countcost.cli.repeats import repeated
from countcost.core.errors import InputError, join_words, quote
from countcost.core.wording import cases
from countcost.problem.roles import flag_of
from countcost.report import limit_text, one_case_text, sentences


def decide(context: typer.Context, file: str, working: bool, **keywords: Any) -> None:
    """Give each new case an action, by a saved policy or by its probabilities and costs.

    countcost decide new.csv --policy policy.json --out decisions.csv

    countcost decide 0.3 --fn 10000 --fp 10
    """
    if one_case.is_one_case(file):
        _decide_typed(context, file, working, keywords)
        return
    if working:
        raise InputError(
            "--working is for one case: type its probability, such as 0.3, in place of "
            f"{quote(file)}. For a file, --details adds each action's expected cost."
        )
    if keywords["out"] is None:
        raise InputError(
            f"Say where the decisions for {quote(file)} go, with --out FILE or --out - for "
            "standard output. Or type one case in its place, as 0.3, 30% or a=0.2,b=0.3,c=0.5."
        )
    made = decide_file(file, **keywords)
    mix = "; ".join(f"{action}: {made.taken[action]:,}" for action in made.rule.costs.actions)
    say(f"Decided {cases(made.taken.total())} ({mix}). Policy: {sentences.policy(made.rule)}.")
    if made.forced:
        say(limit_text.forced(zip(made.rule.forced, made.forced, strict=True)))
    if made.stored and (note := limit_text.about_freezing(made.stored, keywords["freeze"])):
        say(note)
    say(sentences.entries(made.rule.costs, made.rule.positive_class))
    if made.stored and made.stored.prevalence:
        say(f"The policy is made for {sentences.mix(made.stored.prevalence)}.")
    warn([*repeated(context), *made.warnings])


def _decide_typed(
    context: typer.Context, text: str, working: bool, keywords: dict[str, Any]
) -> None:
    stray = [
        flag_of(keyword)
        for keyword, value in keywords.items()
        if keyword not in one_case.KEYWORDS and (keyword, value) != ("rule", "bayes")
        if value is not None and value is not False and value not in ("", [], ())
    ]
    if stray:
        raise InputError(
            f"There is no file {quote(text)}, so it is taken as one case's probability, to which "
            f"{join_words(stray)} cannot apply. Give only the costs and classes, or name a file."
        )
    case = one_case.decide_one(text, {keyword: keywords[keyword] for keyword in one_case.KEYWORDS})
    print(one_case_text.as_text(case, working), flush=True)
    warn([*repeated(context), *case.warnings])
