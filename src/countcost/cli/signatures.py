"""A command's parameters, made from the table of flags and the table of column roles."""

from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated, Any

import typer

from countcost.cli.flags import FLAGS, LEADING, PANELS, REQUIRED, START, Flag, Number, Text, Texts
from countcost.core.errors import quote
from countcost.problem.roles import ROLES, flag_of


def with_flags(command: Callable[..., None]) -> Callable[..., None]:
    """A command as Typer is to see it. It gets its context, and then every flag as a keyword."""

    def run(context: typer.Context, **given: Any) -> None:
        command(context, **given)

    name = command.__name__
    parameters = [Parameter("context", Parameter.KEYWORD_ONLY, annotation=typer.Context)]
    parameters += map(_parameter, _in_order(name))
    run.__name__, run.__doc__ = name, command.__doc__
    run.__signature__ = Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _in_order(command: str) -> list[Flag]:
    """A command's argument, its leading flags, and then the others by panel."""
    own = {flag.keyword: flag for flag in _with_roles() if command in flag.commands}
    leading = [own.pop(keyword)._replace(panel=START) for keyword in LEADING[command]]
    return sorted([*leading, *own.values()], key=lambda flag: (None, *PANELS).index(flag.panel))


def _with_roles() -> list[Flag]:
    flags = list(FLAGS)
    for keyword, role in ROLES.items():
        at = max(j for j, flag in enumerate(flags) if flag.keyword == role.after)
        kind = Texts if role.repeatable else Text
        flags.insert(at + 1, Flag(keyword, role.commands, flags[at].panel, "COL", role.help, kind))
    return flags


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise typer.BadParameter(
            f"{quote(text)} cannot be read. Write a number with a decimal point, and no thousands "
            "separator or currency sign: 1234.5."
        ) from None


def _parameter(flag: Flag) -> Parameter:
    if flag.panel is None:
        shown = typer.Argument(metavar=flag.metavar, help=flag.help)
    else:
        shown = typer.Option(
            flag.spelling or flag_of(flag.keyword),
            metavar=flag.metavar,
            help=flag.help,
            rich_help_panel=flag.panel,
            show_default=False,
            parser=_number if flag.kind == Number else None,
        )
    return Parameter(
        flag.keyword,
        Parameter.KEYWORD_ONLY,
        default=Parameter.empty if flag.default is REQUIRED else flag.default,
        annotation=Annotated[flag.kind, shown],
    )
