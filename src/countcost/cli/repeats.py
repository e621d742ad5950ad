"""Flags that take one value, and were given several."""

from collections import Counter
from dataclasses import replace
from typing import Any, TypeVar

import typer

from countcost.cli.help import PlainCommand
from countcost.core.errors import Notice, quote

_KEY = "countcost.repeated"
Result = TypeVar("Result")


class Command(PlainCommand):
    """A command that notes which of its flags were repeated. The last value wins."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        times_given = Counter(flag for flag in given if not flag.multiple)
        for flag in {flag for flag in given if flag.name == "threshold"}:
            # It may be repeated for several models, but each still takes one value.
            by_model = Counter(text.rpartition("=")[0] for text in values["threshold"])
            model, times_given[flag] = by_model.most_common(1)[0]
            own = (text for text in values["threshold"] if text.rpartition("=")[0] == model)
            *_, values["threshold"] = own
        ctx.meta[_KEY] = [
            Notice(
                "flag_repeated",
                f"{flag.opts[0]} takes one value and was given {times} times. Only the last, "
                f"{quote(values[flag.name or ''])}, is used.",
            )
            for flag, times in times_given.items()
            if times > 1 and not getattr(flag, "is_flag", False)
        ]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        # Typer imports much while it parses, so only now is all loaded. See `main.run`.
        if when_loaded := ctx.obj:
            when_loaded()
        return super().invoke(ctx)


def repeated(context: typer.Context) -> list[Notice]:
    """A warning for each such flag."""
    return list(context.meta.get(_KEY, ()))


def with_repeats(result: Result, context: typer.Context) -> Result:
    """A result with those warnings before its own."""
    found: Any = result
    found = replace(found, warnings=(*repeated(context), *found.warnings))
    return found  # type: ignore[no-any-return]
