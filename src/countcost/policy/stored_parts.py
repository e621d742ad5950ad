"""The keys of a policy file that hold a rule's own numbers, and how each is written and read."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from countcost.policy.adjusted_rules import CutOffs
from countcost.policy.calibration import Calibration
from countcost.policy.scaling import COLDEST, HOTTEST, MOST_BIAS, Scaling
from countcost.policy.shifts import CategoryShift, NumberShift, Shift
from countcost.policy.stored_values import (
    cut_value,
    is_cut,
    is_number,
    is_numbers,
    is_text,
    with_keys,
)

_NUMBER_KEYS = ("column", "log", "low", "high", "centre", "slopes")
_LARGEST = 1e150


class Part(NamedTuple):
    """`write` gives JSON values. `read` takes them back, or gives None if they are damaged."""

    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def _each(write: Callable[[Any], Any], read: Callable[[Any], Any]) -> Part:
    """A part that is a list."""

    def read_all(values: Any) -> tuple[Any, ...] | None:
        found = tuple(map(read, values)) if isinstance(values, list) else ()
        return found if found and None not in found else None

    return Part(lambda values: list(map(write, values)), read_all)


def _fields(value: Any) -> dict[str, Any]:
    return {key: list(x) if isinstance(x, tuple) else x for key, x in vars(value).items()}


def _are_within(values: Any, most: float) -> bool:
    return is_numbers(values) and all(abs(value) <= most for value in values)


def _curve(value: Any) -> Calibration | None:
    logit, knots, heights = with_keys(
        value, ("logit", "knots", "log_odds"), "a calibration"
    ).values()
    is_sound = (
        isinstance(logit, bool)
        and is_numbers(knots)
        and is_numbers(heights)
        and 0 < len(knots) == len(heights)
        and all(a < b for a, b in pairwise(knots))
        and all(a <= b for a, b in pairwise(heights))
    )
    return Calibration(logit, tuple(knots), tuple(heights)) if is_sound else None


def _scaling(value: Any) -> Scaling | None:
    keys = ("floor", "temperature", "biases")
    floor, temperature, biases = with_keys(value, keys, "its 'scaling'").values()
    is_sound = (
        is_numbers([floor, temperature])
        and 0 < floor < 1
        and COLDEST <= temperature <= HOTTEST
        and _are_within(biases, MOST_BIAS)
    )
    return Scaling(floor, temperature, tuple(biases)) if is_sound else None


def _shift(value: Any) -> Shift | None:
    if isinstance(value, dict) and "segments" in value:
        column, tables = with_keys(value, ("column", "segments"), "a shift").values()
        is_sound = is_text(column) and isinstance(tables, list) and all(map(_is_table, tables))
        return CategoryShift(column, tuple(map(dict, tables))) if is_sound else None
    column, log, low, high, centre, slopes = with_keys(value, _NUMBER_KEYS, "a shift").values()
    is_sound = (
        is_text(column)
        and isinstance(log, bool)
        and _are_within([low, centre, high], _LARGEST)
        and _are_within(slopes, _LARGEST)
        and low <= centre <= high
        and (low > 0 or not log)
    )
    return NumberShift(column, log, low, high, centre, tuple(slopes)) if is_sound else None


def _write_shift(shift: Shift) -> dict[str, Any]:
    if isinstance(shift, NumberShift):
        return _fields(shift)
    return {"column": shift.column, "segments": list(map(dict, shift.segments))}


def _is_table(value: Any) -> bool:
    return isinstance(value, dict) and all(map(is_number, value.values()))


def _cut_offs(value: Any) -> CutOffs | None:
    column, common, segments = with_keys(value, CutOffs._fields, "its 'cut_offs'").values()
    cuts: Sequence[Any] = [common, *segments.values()] if isinstance(segments, dict) else [None]
    if not (is_text(column) and all(map(is_cut, cuts))):
        return None
    return CutOffs(column, float(common), {name: float(cut) for name, cut in segments.items()})


def _write_cut_offs(cut_offs: CutOffs) -> dict[str, Any]:
    segments = {name: cut_value(cut) for name, cut in cut_offs.segments.items()}
    return {"column": cut_offs.column, "common": cut_value(cut_offs.common), "segments": segments}


# By the key in the file, which is also the key in a rule's `entries`. Null means that it has none.
PARTS = {
    "threshold": Part(cut_value, lambda value: float(value) if is_cut(value) else None),
    "calibration": _each(_fields, _curve),
    "scaling": Part(_fields, _scaling),
    "shifts": _each(_write_shift, _shift),
    "cut_offs": Part(_write_cut_offs, _cut_offs),
}
