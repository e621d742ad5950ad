"""Checks on the values in a policy file. A refusal is a clause, to follow the file's name."""

import math
from collections.abc import Sequence
from typing import Any

from countcost.core.errors import InputError, listing


def with_keys(value: Any, keys: Sequence[str], subject: str) -> dict[str, Any]:
    """An object with exactly these keys, put in their order."""
    if not isinstance(value, dict):
        raise InputError(f"{subject} is damaged")
    if missing := [key for key in keys if key not in value]:
        raise InputError(f"{subject} lacks {listing(missing)}")
    if unknown := [key for key in value if key not in keys]:
        raise InputError(f"{subject} should not have {listing(unknown)}")
    return {key: value[key] for key in keys}


def is_text(value: Any) -> bool:
    return isinstance(value, str)


def is_names(value: Any) -> bool:
    is_texts = isinstance(value, list) and all(map(is_text, value))
    return is_texts and 0 < len(value) == len(set(value))


def is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= 1.7976931348623157e308


def is_numbers(value: Any) -> bool:
    return isinstance(value, list) and all(map(is_number, value))


def is_cut(value: Any) -> bool:
    return value in ("inf", "-inf") or is_number(value)


def cut_value(cut: float) -> float | str:
    """A threshold as strict JSON, which has no infinity."""
    return str(cut) if math.isinf(cut) else cut
