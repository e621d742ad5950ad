"""The entry point, and the exit statuses.

Its imports are made late, so that `main` can pause the garbage collector for them.
"""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

from countcost.core.errors import InputError, printable
from countcost.report.progress_bar import progress_bar


def run(arguments: list[str], when_loaded: Callable[[], None] | None = None) -> int:
    """Run a command. The status is 0 for a result, and 2 for input that is refused."""
    from countcost.cli.application import application
    from countcost.cli.first_run import Advice

    try:
        with progress_bar():
            application(arguments)(arguments, prog_name="countcost", obj=when_loaded)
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


def _resume_collecting() -> None:
    gc.freeze()
    gc.enable()


def main() -> None:
    # What is imported lives to the end, so scanning it would only slow a small job.
    gc.disable()
    # Until glibc has freed one large block, it returns each array's pages to the system, and then
    # faults them in again for the next. See M_MMAP_THRESHOLD in mallopt(3).
    bytes(16 << 20)
    # OpenBLAS's idle threads spin, on cores that our own threads and other programs need. Our
    # products are too small to gain from them.
    if not {"OMP_NUM_THREADS", "GOTO_NUM_THREADS"} & os.environ.keys():
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Leave by an exception, as Ctrl-C does, so that no half-written output stays behind.
    for stop in filter(None, (getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP"))):
        # Under nohup, a hang-up is to be ignored.
        if signal.getsignal(stop) == signal.SIG_DFL:
            signal.signal(stop, lambda number, _: sys.exit(128 + number))
    status = run(sys.argv[1:], when_loaded=_resume_collecting)
    if status and sys.stdout is not None:
        # Or else Python would try once more to write what could not be written, and complain.
        with suppress(OSError):
            sys.stdout.close()
    sys.exit(status)
