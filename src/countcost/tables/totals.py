"""Rows that are not cases: totals, averages and repeated headers."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import Labels
from countcost.core.types import Bools, Floats
from countcost.tables.cells.columns import Locate
from countcost.tables.formats.part import Part

_SUBTOTAL = "sub[- ]?totals?|grand totals?|zwischensumme|sous-total"
_TOTAL = (
    f"{_SUBTOTAL}|total(s|e|es|t)?|totaal|sum(me|ma)?|suma|somme|gesamt(summe|ergebnis)?|合計|合计"
)
# A total's name may go on, as in "Total (8 rows)", where a class's such as "total loss" does not.
TOTAL = re.compile(rf"(?i)(?:{_TOTAL})(?: g[eé]n[eé]ral)?\s*(?:[:(].*)?")
# These are also the names of classes, so they need the row's figures to agree.
_SUMMARY = re.compile(r"(?i)(average|avg|mean|mittelwert|moyenne|all|overall|total .*|.* total):?")


def _first_cell(row: Sequence[object]) -> tuple[int, str]:
    filled = ((j, str(cell).strip()) for j, cell in enumerate(row) if cell is not None)
    return next((pair for pair in filled if pair[1]), (0, ""))


def check_named_totals(part: Part) -> None:
    """Refuse a first or last row that begins with a word such as "Total", which no other has."""
    ends = part.ends()
    for i, cells in enumerate(ends):
        j, word = _first_cell(cells)
        subtotal = re.fullmatch(_SUBTOTAL, word.casefold())
        outer = i == 0 or i >= len(ends) - 3
        if not (subtotal or (outer and (TOTAL.fullmatch(word) or _SUMMARY.fullmatch(word)))):
            continue
        name = part.columns[j]
        same = part.frame([name]).to_series().str.strip_chars() == word
        if not same.any() or (same.sum() > 1 and not subtotal):
            continue
        row = int(same.arg_true()[0])
        if TOTAL.fullmatch(word) or _summarises(part.frame(part.columns), row):
            pairs = zip(part.columns, cells, strict=False)
            empty = [n for n, cell in pairs if not cell.strip() and n not in part.padding]
            lacks = f" and has no {listing(empty)}" if empty else ""
            raise _refusal(part.where(row), f"it begins with {quote(word)}{lacks}")


def _summarises(text: pl.DataFrame, row: int) -> bool:
    """Whether some figure in the row is, to its own precision, its column's sum or mean."""
    for cells in text:
        plain = cells.str.strip_chars().str.replace(",", ".", literal=True)
        values = plain.cast(pl.Float64, strict=False).to_numpy()
        others = np.delete(values, row)
        others = others[np.isfinite(others)]
        if len(others) > 2 and others.min() < others.max():
            places = len((plain[row] or "").partition(".")[2])
            with np.errstate(all="ignore"):
                gap = min(abs(values[row] - others.sum()), abs(values[row] - others.mean()))
                # Rounded to a digit or two, any ordinary value is near the mean.
                if gap <= min(0.51 * 0.1**places, 0.02 * others.std()):
                    return True
    return False


def check_read_rows(
    labels: Mapping[str, Labels], numbers: Mapping[str, Floats], locate: Locate
) -> None:
    """Refuse a header among the rows, and a last row that adds up the others under no class."""
    if len(labels) > 1 and all(name in column.names for name, column in labels.items()):
        hits = [column.codes == column.names.index(name) for name, column in labels.items()]
        if (repeats := np.logical_and.reduce(hits)).any():
            raise InputError(f"In {locate(int(repeats.argmax()))} repeats the header. Remove it.")
    if not labels or not all(map(_ends_with_a_stray, labels.values())):
        return
    for name, values in numbers.items():
        with np.errstate(all="ignore"):
            adds_up = np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-6, atol=0)
        if adds_up and values[-1] and np.count_nonzero(values[:-1]) > 2:
            reason = f"its {quote(name)} is the sum of the rows above"
            raise _refusal(locate(len(values) - 1), reason)


def _ends_with_a_stray(column: Labels) -> bool:
    codes = column.codes
    if not column.names[codes[-1]].strip():
        return True
    return 2 * (len(column.names) - 1) < len(codes) and not (codes[:-1] == codes[-1]).any()


def check_dropped_rows(part: Part, dropped: Bools) -> None:
    """Refuse to drop, as merely incomplete, a row whose first word marks it as a total."""
    if not part.ends():
        return
    text = part.frame(part.columns)
    for cells in text:
        named = cells.str.strip_chars().str.contains(f"^(?:{TOTAL.pattern})$").fill_null(False)
        rows = named.to_numpy()
        if rows.any() and dropped[rows].all():
            row = int(rows.argmax())
            raise _refusal(part.where(row), f"it holds {quote(cells[row])} and is incomplete")


def ends_in_margin(rows: Floats, labels: Sequence[str] | None) -> bool:
    """Whether a matrix's last row is the sum of two or more others, and has no class's name."""
    named = labels is None or TOTAL.fullmatch(labels[-1]) or labels[-1].casefold() == "all"
    with np.errstate(all="ignore"):
        adds_up = np.allclose(rows[:-1].sum(axis=0), rows[-1], rtol=1e-4, atol=0)
    return bool(named and adds_up) and len(rows) > 2


def _refusal(place: str, reason: str) -> InputError:
    return InputError(
        f"In {place} looks like a totals row: {reason}. Remove it, so that every row is a case."
    )
