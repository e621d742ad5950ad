"""Results to standard output and to files, and warnings to standard error."""

import json
import shlex
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import typer

from countcost.api.shown import Shown, check_chart, save_chart, save_page
from countcost.core.errors import InputError, Notice, quote
from countcost.problem.keywords import paths_of
from countcost.report.charts import catalogue
from countcost.report.notices import warning_lines
from countcost.report.terminal import paragraphs
from countcost.tables.writing import check_output, format_of, table_format

# These change no figure on the page, and their paths are nobody else's business.
_NOT_REPRODUCED = ("report", "chart", "save_policy", "out", "predictions", "working", "as_json")
_COMMAND_WIDTH = 72


@dataclass(frozen=True)
class Files:
    """The page and the charts that a command is to write."""

    report: str | None
    charts: list[tuple[str, str]]
    command: list[str]

    def write(self, result: Shown) -> list[Notice]:
        """Write them all, unless one is refused, and give any warnings."""
        for name, _ in self.charts:
            check_chart(result, name)
        # A folder or a pattern stands for files that are known only now.
        for path in filter(None, [self.report, *(path for _, path in self.charts)]):
            check_output(path, result._origin.inputs)
        notices = [
            notice for name, path in self.charts for notice in save_chart(result, name, path)
        ]
        if self.report is not None:
            save_page(result, self.report, self.command)
        return list(dict.fromkeys(notices))

    def announce(self, notices: Iterable[Notice]) -> None:
        warn(notices)
        for name, path in self.charts:
            say(f"Saved the chart {name} to {path}.")
        if self.report is not None:
            say(f"Saved the page to {self.report}.")


def checked_files(
    context: typer.Context,
    report: str | None,
    chart: Sequence[str] | None,
    inputs: Iterable[str | None],
    policy: str | None = None,
    table: str | None = None,
    known: Mapping[str, catalogue.Chart] | None = None,
) -> Files:
    """Check every output's name and place, before any work is done."""
    charts = []
    for text in chart or ():
        name, _, path = text.partition("=")
        if not path:
            raise InputError(
                f"--chart takes a chart's name and a file, such as roc=roc.png; not {quote(text)}."
            )
        catalogue.check(name, known=known)
        format_of(path, catalogue.FORMATS)
        charts.append((name, path))
    if report is not None:
        format_of(report, (".html", ".htm"))
    if policy is not None:
        format_of(policy, (".json",))
    if table is not None and table != "-":
        table_format(table)
    named = (report, policy, table, *(path for _, path in charts))
    outputs = [path for path in named if path is not None]
    seen = set()
    for path in outputs:
        check_output(path, [one for one in paths_of(*inputs) if _is_there(one)])
        if (place := Path(path).resolve()) in seen:
            raise InputError(f"Two outputs would go to {quote(path)}. Give each its own file.")
        seen.add(place)
    return Files(report, charts, _command(context))


def show(result: Any, as_json: bool, **style: bool) -> None:
    """Print a result, and then its warnings, where they will be seen."""
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False), flush=True)
    else:
        print(result.to_text(**style), flush=True)
    warn(result.warnings)


def warn(notices: Iterable[Notice]) -> None:
    for line in warning_lines(notices):
        say(line)


def say(text: str) -> None:
    print(paragraphs([text]), file=sys.stderr)


def _is_there(path: Path) -> bool:
    """A matrix typed inline can be too long to be a file's name."""
    try:
        return path.exists()
    except OSError:
        return False


def _command(context: typer.Context) -> list[str]:
    """The lines of the command as it was given, quoted for a POSIX shell."""
    arguments, flags = [], []
    for parameter in context.command.params:
        given = context.params.get(parameter.name or "")
        if parameter.name in _NOT_REPRODUCED or given is None or given == parameter.default:
            continue
        for value in given if isinstance(given, list | tuple) else [given]:
            if parameter.param_type_name == "argument":
                arguments.append(shlex.quote(value))
            else:
                flags.append(shlex.join(parameter.opts[:1] + [str(value)] * (value is not True)))
    is_like_a_flag = any(word.lstrip("'").startswith("-") and word != "-" for word in arguments)
    lines = [f"countcost {context.info_name}"]
    for part in [*flags, "--", *arguments] if is_like_a_flag else [*arguments, *flags]:
        if len(lines[-1]) + len(part) > _COMMAND_WIDTH:
            lines[-1:] = [f"{lines[-1]} \\", " "]
        lines[-1] += f" {part}"
    return lines
