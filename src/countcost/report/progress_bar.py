"""A progress bar on standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

from countcost.core.errors import printable
from countcost.core.progress import listening

# The least number of seconds between a task's lines in a log.
_PAUSE = 10


@contextmanager
def progress_bar() -> Iterator[None]:
    """Show what the block reports: a bar on a terminal, and otherwise a line now and then."""
    bar: Any = None
    current, last_line = None, 0.0

    def show(task: str, done: float, total: float | None) -> None:
        nonlocal bar, current, last_line
        is_new, current = task != current, task
        if not sys.stderr.isatty():
            if is_new or monotonic() - last_line >= _PAUSE:
                share = f" {int(100 * done / total)}%" if total and not is_new else ""
                print(f"{printable(task)}...{share}", file=sys.stderr, flush=True)
                last_line = monotonic()
            return
        bar = bar or _start()
        if is_new:
            for old in bar.task_ids:
                bar.remove_task(old)
            bar.add_task(printable(task), total=total)
        bar.update(bar.task_ids[0], completed=done, total=total)
        if done == total:
            # Cleared at once, so that no result is printed into a live bar.
            bar.stop()
            bar = current = None

    try:
        with listening(show):
            yield
    finally:
        if bar is not None:
            bar.stop()


def _start() -> Any:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    bar.start()
    return bar
