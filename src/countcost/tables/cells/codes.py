"""Values as labels: a code for each distinct one, without sorting where possible, and its name."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from countcost.core.labels import Labels, label_text
from countcost.core.types import Ints

# Several passes over a block that stays in the cache cost little more than one.
_BLOCK = 1 << 16
_WIDEST_SPAN = 1 << 22
# Up to this many codes are looked for one by one.
_FEW_CODES = 8


def numeric_labels(values: NDArray[Any]) -> Labels:
    """An array of numbers or booleans as labels. NaN has the empty name."""
    codes, distinct = code_integers(values)
    kind = bool if values.dtype.kind == "b" else None
    return named(codes, [cell_text(kind(value) if kind else value) for value in distinct])


def named(codes: Ints, names: Sequence[str]) -> Labels:
    """Labels from codes whose names may repeat, as those of 1 and "1" do."""
    positions = {name: code for code, name in enumerate(dict.fromkeys(names))}
    if len(positions) < len(names):
        codes = np.array([positions[n] for n in names], code_type(len(positions))).take(codes)
    return Labels(codes, tuple(positions))


def cell_text(value: object) -> str:
    """A Python value as text, which is empty for every library's missing value."""
    if isinstance(value, str):
        return str.__str__(value) if type(value) is not str else value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant"):
        return ""
    if isinstance(value, Decimal):
        return "" if value.is_nan() else str(value)
    if isinstance(value, float | np.generic) and value != value:
        return ""
    if isinstance(value, np.datetime64):
        return str(np.datetime_as_string(value, unit="auto")).replace("T", " ")
    return label_text(value)


def code_type(count: int) -> type[np.signedinteger[Any]]:
    """The smallest type that numbers `count` values."""
    return np.int8 if count <= 1 << 7 else np.int16 if count <= 1 << 15 else np.int32


def labels_at(column: Labels, rows: NDArray[np.intp]) -> Labels:
    """Some rows of a column of labels, without the names that no longer occur."""
    codes, present = code_integers(column.codes[rows])
    return Labels(codes, tuple(column.names[code] for code in present))


def code_integers(values: NDArray[Any]) -> tuple[Ints, list[Any]]:
    """Codes and the sorted distinct values, so that `values[i] == distinct[codes[i]]`.

    Floats are taken too, and are as quick when they are small whole numbers.

    >>> codes, distinct = code_integers(np.array([7, -1, 7]))
    >>> codes.tolist(), distinct
    ([1, 0, 1], [-1, 7])
    """
    small = _as_bytes(values)
    if small is not None:
        values, low, high = small
    elif values.dtype.kind in "iu":
        low, high = int(values.min()), int(values.max())
    if values.dtype.kind not in "iu" or high - low > _WIDEST_SPAN or high >= 1 << 63:
        distinct, codes = np.unique(values, return_inverse=True)
        return codes.astype(code_type(len(distinct))), list(distinct)
    span = high - low + 1
    if low:
        # The subtraction may wrap around in the small type, and still lands on the right code.
        wide = np.promote_types(values.dtype, code_type(span))
        values = np.subtract(values, low, dtype=wide if wide.kind == "i" else np.int64)
    codes = values.astype(code_type(span), copy=False)
    present = _present(codes, span)
    if span > present.sum() == 2:
        codes = (codes != 0).view(np.int8)
    elif not present.all():
        codes = (present.cumsum() - 1).astype(code_type(int(present.sum())))[codes]
    return codes, (np.flatnonzero(present) + low).tolist()


def _as_bytes(values: NDArray[Any]) -> tuple[Ints, int, int] | None:
    """The values as int8, with the least and the greatest; None if they do not all fit."""
    if values.dtype.kind == "b":
        return values.view(np.int8), int(values.all()), int(values.any())
    small = values if values.dtype == np.int8 else np.empty(len(values), np.int8)
    low, high = 127, -128
    for start in range(0, len(values), _BLOCK):
        block, out = values[start : start + _BLOCK], small[start : start + _BLOCK]
        least, greatest = float(block.min()), float(block.max())
        if not -128 <= least <= greatest <= 127:
            return None
        if small is not values:
            out[:] = block
        if values.dtype.kind == "f" and (out != block).any():
            return None
        low, high = min(low, int(least)), max(high, int(greatest))
    return small, low, high


def _present(codes: Ints, span: int) -> NDArray[np.bool_]:
    """Which codes occur. Both ends are known to, and the rest usually show in the first block."""
    present = np.zeros(span, dtype=bool)
    present[[0, -1]] = True
    if span - 2 > _FEW_CODES:
        present[codes[:_BLOCK]] = True
    unseen = np.flatnonzero(~present)
    if len(unseen) <= _FEW_CODES:
        present[unseen] = [(codes == code).any() for code in unseen.tolist()]
    else:
        present[codes] = True
    return present
