"""What a policy in Python calls. An exported file gets a copy of the parts that it needs.

So nothing here, or in what it calls, may use more than the standard library.
"""

from collections.abc import Mapping
from numbers import Real
from typing import Any

from countcost.core.column_names import column_key
from countcost.core.labels import MISSING, code_key, label_key

# From here on, a number counts as infinite.
LARGEST = 1e308


class Missing(ValueError):
    """A case lacks a value that the policy needs."""


def cell(case: Mapping[str, Any], column: str) -> Any:
    """A case's value, forgiving case and spaces in the column's name. None if it has none."""
    if column in case:
        return case[column]
    alike = [name for name in dict(case) if column_key(str(name)) == column_key(column)]
    if len(alike) > 1:
        raise ValueError(f"The column {column!r} could be any of {alike}. Spell one exactly so.")
    return case[alike[0]] if alike else None


def number(value: Any, column: str) -> float:
    """A value as a finite number."""
    try:
        found = float(value)
    except (TypeError, ValueError, OverflowError):
        written = str(value).strip().lower()
        if written in ("true", "false"):
            return float(written == "true")
        if written not in MISSING:
            raise ValueError(f"The case's {column!r} is {value!r}. Give a number.") from None
    else:
        if -LARGEST < found < LARGEST:
            return found
    raise Missing(f"The case has no finite number for {column!r}.")


def entry(case: Mapping[str, Any], column: str, place: int) -> Any:
    """One entry of a vector, which may also be given by itself, as in "p[0]"."""
    vector = cell(case, column)
    if not hasattr(vector, "__len__"):
        return cell(case, f"{column}[{place}]")
    if isinstance(vector, str) or len(vector) <= place:
        raise ValueError(f"The case's {column!r} is {vector!r}. Give a whole list of numbers.")
    return vector[place]


def spelling(value: Any, column: str) -> str:
    """A value as text. A whole number has no decimal point."""
    is_whole = isinstance(value, Real) and not isinstance(value, int) and value % 1 == 0
    written = str(int(float(value)) if is_whole else value)
    if not written.strip() or (not isinstance(value, str) and written.lower() in MISSING):
        raise Missing(f"The case has no value for {column!r}.")
    return written


def category(value: Any, column: str) -> str:
    """A value as text, without its case and outer spaces."""
    return code_key(spelling(value, column))


def label(value: Any, column: str, *tables: dict[str, int]) -> int:
    """A label's number in the first table that has it: as it is spelt, or else loosely."""
    written = spelling(value, column)
    for codes in tables:
        found = [codes[name] for name in (written, written.strip()) if name in codes][:1]
        found = found or [codes[name] for name in codes if label_key(name) == label_key(written)]
        if len(found) > 1:
            raise ValueError(f"The label {written!r} could mean several. Spell it exactly.")
        if found:
            return found[0]
    raise Missing(f"The case's {column!r} is {written!r}, and not one of {list(tables[0])}.")


def require(value: float, low: float, high: float, what: str) -> None:
    """Refuse a value that the policy was not made for."""
    if not low <= value <= high:
        raise ValueError(f"{what} is {value!r} in this case. It must be from {low:g} to {high:g}.")


def clip(value: float, low: float, high: float) -> float:
    return low if value < low else high if value > high else value
