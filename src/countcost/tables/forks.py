"""Polars' threads do not survive a fork, and a forked worker would wait for them for ever."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from countcost.core.errors import InputError

_WORKER = re.compile(r"polars-\d|async-executor|tokio-")
_started = _stranded = False


def need_polars() -> None:
    """Refuse where Polars' threads were left behind. Queries and work on text need them."""
    if _stranded:
        raise InputError(
            "This process was forked from one that had already used Polars, which would now "
            'hang. To start the workers, use spawn: multiprocessing.get_context("spawn"), or '
            "mp_context= in ProcessPoolExecutor. Threads work too."
        )


def _before_fork() -> None:
    """Importing Polars starts no workers, so a parent that has done only that may fork freely."""
    global _started
    tasks = Path("/proc/self/task")
    if _started or "polars" not in sys.modules:
        return
    # Where threads cannot be listed, they have to be assumed.
    _started = not tasks.is_dir()
    for name in tasks.glob("*/comm"):
        # A thread may end while they are being listed.
        with suppress(OSError):
            _started = _started or bool(_WORKER.match(name.read_text(errors="replace")))


def _in_child() -> None:
    global _stranded
    _stranded = _started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_in_child)
