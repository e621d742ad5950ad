"""Warnings as people read them. The JSON and `warnings` keep one for each model."""

import re
from collections.abc import Iterable

from countcost.core.errors import Notice, join_words

_QUOTED = re.compile(r"(?<!\w)'.*?'(?!\w)")


def messages(notices: Iterable[Notice]) -> list[str]:
    """Each message, said once if several differ only in the first name that they quote."""
    alike: dict[tuple[str, ...], dict[str, str]] = {}
    for notice in notices:
        name = next(iter(_QUOTED.findall(notice.message)), "")
        rest = notice.message.split(name) if name else [notice.message]
        alike.setdefault((notice.code, *rest), {})[name] = notice.message
    said = []
    for by_name in alike.values():
        first, *others = by_name
        said.append(by_name[first] + f" The same holds for {join_words(others)}." * bool(others))
    return said


def warning_lines(notices: Iterable[Notice]) -> list[str]:
    """Those messages, for a place that has no heading to say that they are warnings."""
    return [f"Warning: {message}" for message in messages(notices)]
