"""The entry point, and the exit statuses."""

import gc
import io
import signal
import sys
from contextlib import suppress
from typing import Annotated

import typer

from countcost.cli import decide, evaluate, explain, export, lift, monitor, train
from countcost.cli.first_run import Advice
from countcost.cli.help import PlainGroup
from countcost.cli.repeats import Command
from countcost.cli.signatures import with_flags
from countcost.core.errors import InputError, printable
from countcost.report.progress_bar import progress_bar

app = typer.Typer(
    cls=PlainGroup,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_COMMANDS = (evaluate.evaluate, evaluate.matrix, lift.lift, decide.decide, train.train)
for command in (*_COMMANDS, export.export, monitor.monitor):
    app.command(no_args_is_help=True, cls=Command)(with_flags(command))
app.command(no_args_is_help=True, cls=Command)(explain.explain)


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"countcost {version('countcost')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Judge classifiers by what their mistakes cost."""


def run(arguments: list[str]) -> int:
    """Run a command. The status is 0 for a result, and 2 for input that is refused."""
    try:
        with progress_bar():
            app(arguments, prog_name="countcost")
    except Advice as advice:
        print(f"Error: {advice}", file=sys.stderr)
        return 2
    except InputError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        return 2
    except OSError as error:
        # Files have their own refusals, so this is standard output: a full disk, most likely.
        print(f"Error: Cannot write the result: {error.strerror or error}.", file=sys.stderr)
        return 2
    except SystemExit as stop:
        return int(stop.code or 0)
    return 0


def main() -> None:
    # Spares the collector from scanning the imports, which matters to a small job.
    gc.freeze()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leave by an exception, as Ctrl-C does, so that no half-written output stays behind.
    for stop in filter(None, (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP"))):
        # Under nohup, a hang-up is to be ignored.
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    status = run(sys.argv[1:])
    if status and sys.stdout is not None:
        # Or else Python would try once more to write what could not be written, and complain.
        with suppress(OSError):
            sys.stdout.close()
    sys.exit(status)
