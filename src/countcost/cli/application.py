"""The table of commands, each of which is loaded only when it may be needed."""

from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from countcost.cli.help import PlainGroup
from countcost.cli.repeats import Command
from countcost.cli.signatures import with_flags

_CHOOSE, _USE = "Choose a model and a policy", "Use a saved policy"
# In the order of the help, each with the module that has a function of its name, and its heading.
_COMMANDS = {
    "evaluate": ("evaluate", _CHOOSE),
    "train": ("train", _CHOOSE),
    "lift": ("lift", _CHOOSE),
    "matrix": ("evaluate", _CHOOSE),
    "decide": ("decide", _USE),
    "explain": ("explain", _USE),
    "export": ("export", _USE),
    "monitor": ("monitor", _USE),
}


def application(arguments: Sequence[str] = ()) -> Any:
    """The parser, with the one command that `arguments` begin with, or else with them all."""
    app = typer.Typer(
        cls=PlainGroup,
        add_completion=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_root)
    for name in [word for word in arguments[:1] if word in _COMMANDS] or _COMMANDS:
        module, heading = _COMMANDS[name]
        command = getattr(import_module(f"countcost.cli.{module}"), name)
        # explain declares its own flags.
        command = command if name == "explain" else with_flags(command)
        app.command(no_args_is_help=True, cls=Command, rich_help_panel=heading)(command)
    return typer.main.get_command(app)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"countcost {version('countcost')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Judge classifiers by what their mistakes cost.

    countcost evaluate loans.csv --actual unpaid --score forest --fn 5 --fp 1

    For a file of your own, countcost evaluate FILE suggests the flags.
    """
