"""The command that writes a policy as code."""

import sys

import typer

from countcost.api.policy import Policy
from countcost.api.shipping import as_python
from countcost.cli.output import say, warn
from countcost.cli.repeats import repeated
from countcost.core.errors import InputError, join_words, printable, quote
from countcost.report import limit_text


def export(
    context: typer.Context,
    policy: str,
    to: str,
    if_missing: str | None,
    freeze: bool,
    **for_sql: str | None,
) -> None:
    """Write a saved policy as SQL, or as a Python file that needs only the standard library.

    countcost export policy.json --to sql --dialect postgres --table payments

    countcost export policy.json --to python --if-missing review > policy.py
    """
    given = {keyword: value for keyword, value in for_sql.items() if value is not None}
    if (language := to.lower()) not in ("sql", "python"):
        raise InputError(f"--to is {quote(to)}. Give sql or python, and > FILE to save the code.")
    if language == "python" and given:
        flags = join_words(f"--{keyword}" for keyword in given)
        raise InputError(f"Only SQL takes {flags}. Leave that out, or give --to sql.")
    saved = Policy.load(policy).freeze() if freeze else Policy.load(policy)
    if language == "sql":
        code = saved.to_sql(**given, if_missing=if_missing)
    else:
        code = as_python(saved._stored, if_missing)
    if sys.stdout.isatty():
        code = "\n".join(map(printable, code.split("\n")))
    # As bytes: in another encoding, or with other line ends, a name would be another name.
    sys.stdout.buffer.write(code.encode())
    sys.stdout.flush()
    if note := limit_text.about_freezing(saved._stored, freeze):
        say(note)
    warn(repeated(context))
