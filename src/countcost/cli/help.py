"""Help that names no Python type, and leaves its own flag until last."""

from typing import Any

from typer.core import TyperCommand, TyperGroup


def _hide_types(command: Any, ctx: Any) -> None:
    """Typer has no setting for this. Its older releases show no such type, and ignore it."""
    for parameter in command.get_params(ctx):
        if parameter.param_type_name == "argument" or parameter.is_flag:
            parameter.display_type_rich = lambda ctx: None


class PlainGroup(TyperGroup):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_types(self, ctx)
        super().format_help(ctx, formatter)


class PlainCommand(TyperCommand):
    def format_help(self, ctx: Any, formatter: Any) -> None:
        _hide_types(self, ctx)
        own: Any = self.get_help_option(ctx)
        own.rich_help_panel = "Help"
        super().format_help(ctx, formatter)
