"""Results to standard output, and warnings to standard error."""

import json
import sys
from collections.abc import Iterable
from typing import Any

from countcost.core.errors import Notice
from countcost.report.terminal import paragraphs


def show(result: Any, as_json: bool, **style: bool) -> None:
    """Print a result, and then its warnings, where they will be seen."""
    if as_json:
        print(json.dumps(result.to_dict(), indent=2, allow_nan=False), flush=True)
    else:
        print(result.to_text(**style), flush=True)
    warn(result.warnings)


def warn(notices: Iterable[Notice]) -> None:
    for notice in notices:
        say(f"Warning: {notice.message}")


def say(text: str) -> None:
    print(paragraphs([text]), file=sys.stderr)
