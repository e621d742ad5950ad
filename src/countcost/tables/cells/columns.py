"""Checked columns: what every way in produces."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from countcost.core import threads
from countcost.core.errors import InputError, Notice, listing, quote
from countcost.core.labels import Labels
from countcost.core.types import Bools, Floats
from countcost.tables.cells.codes import labels_at
from countcost.tables.cells.dropped import Dropped

Locate: TypeAlias = Callable[[int], str]
# The decimal mark that the rest of a file shows. Under "point" 1,234 is over a thousand, and under
# "comma" 1.234 is. "." is for no evidence: 1.234 is read as written and 1,234 is refused. "" is for
# doubtful evidence, and refuses both.
Marks: TypeAlias = Literal["point", "comma", ".", ""]


def row_number(row: int) -> str:
    """Where a row of a frame or an array is. Messages count rows from 1, as they do lines."""
    return f"row {row + 1}"


@dataclass(frozen=True)
class Columns:
    """Columns of one length, with no gaps: labels as they were written, and finite numbers.

    The arrays may share memory with the caller's data, so never write to them.
    """

    rows: int
    labels: dict[str, Labels]
    numbers: dict[str, Floats]
    notices: tuple[Notice, ...] = ()
    locate: Locate = field(default=row_number, repr=False, compare=False)

    def where(self, row: int) -> str:
        """Where index `row` came from: "file.csv, line 12" or "row 12", both counted from 1.

        This may read the file again, so call it only for a message.
        """
        return self.locate(int(row))


def refuse_cell(place: str, column: str, problem: str) -> InputError:
    """The refusal of one cell, with its place and column first."""
    return InputError(f"In {place}, column {quote(column)} {problem}")


class MissingValue(InputError):
    """The refusal of a cell that is a gap. A caller that knows a better `remedy` may give it."""

    def __init__(self, fault: str, remedy: str, column: str = "") -> None:
        super().__init__(fault, remedy, column)
        self.fault, self.remedy, self.column = fault, remedy, column

    def __str__(self) -> str:
        return f"{self.fault}. {self.remedy}"


def gaps(column: Labels | Floats) -> Bools | None:
    """Which rows have a blank label or NaN; None if there are none."""
    if isinstance(column, Labels):
        blank = [not name.strip() for name in column.names]
        return np.array(blank).take(column.codes) if any(blank) else None
    return np.isnan(column) if np.isnan(column.min()) else None


def holes_in(
    labels: Mapping[str, Labels], numbers: Mapping[str, Floats], may_be_empty: Collection[str]
) -> Iterator[tuple[str, Bools]]:
    """The columns that have gaps, and which rows those are."""
    needed: list[tuple[str, Labels | Floats]] = [
        pair for pair in labels.items() if pair[0] not in may_be_empty
    ]
    for name, column in [*needed, *numbers.items()]:
        if (mask := gaps(column)) is not None:
            yield name, mask


def complete_columns(
    labels: Mapping[str, Labels],
    numbers: Mapping[str, Floats],
    rows: int,
    locate: Locate = row_number,
    *,
    drop_missing: bool = False,
    may_be_empty: Collection[str] = (),
    describe_gap: Callable[[str, int], str] = lambda *_: "has no value",
    remedy: str = "Fill it in or remove it.",
    check_dropped: Callable[[Bools], None] = lambda _: None,
    locate_cell: Callable[[str, int], str] | None = None,
    notices: tuple[Notice, ...] = (),
) -> Columns:
    """Refuse infinities, and refuse or drop the rows that have gaps. Some labels `may_be_empty`."""
    place_of = locate_cell or (lambda _, row: locate(row))
    clear = threads.each(_surely_finite, list(numbers.values()), rows)
    doubtful = {name: numbers[name] for name, ok in zip(numbers, clear, strict=True) if not ok}
    for name, values in doubtful.items():
        if (infinite := np.isinf(values)).any():
            place = place_of(name, int(infinite.argmax()))
            raise refuse_cell(place, name, "is infinite. Give a finite number.")
    holes = list(holes_in(labels, doubtful, may_be_empty))
    if not holes:
        return Columns(rows, dict(labels), dict(numbers), notices, locate)
    dropped = np.logical_or.reduce([mask for _, mask in holes])
    check_dropped(dropped)
    first = int(dropped.argmax())
    name = next(name for name, mask in holes if mask[first])
    if not drop_missing:
        fault = refuse_cell(place_of(name, first), name, describe_gap(name, first))
        raise MissingValue(str(fault), remedy, name)
    kept = np.flatnonzero(~dropped)
    notice = rows_dropped(rows, len(kept), (name for name, _ in holes), place_of(name, first))
    compared = Dropped()
    compared.add(numbers, dropped, labels)
    return Columns(
        len(kept),
        {name: labels_at(column, kept) for name, column in labels.items()},
        {name: values[kept] for name, values in numbers.items()},
        (*notices, notice, *compared.notices([*numbers, *labels])),
        lambda row: locate(int(kept[row])),
    )


def _surely_finite(values: Floats) -> bool:
    # One pass clears a column of both NaN and infinity. A sum that overflows is only rechecked.
    with np.errstate(all="ignore"):
        return bool(np.isfinite(values.sum()))


def rows_dropped(rows: int, kept: int, columns: Iterable[str], first: str) -> Notice:
    """The note of rows dropped for gaps in some columns, or a refusal if none is left."""
    where = listing(dict.fromkeys(columns))
    if not kept:
        raise InputError(f"Every row lacks a value in {where}, so none is left. Check the columns.")
    return Notice(
        "rows_dropped",
        f"Dropped {rows - kept:,} of {rows:,} rows for a missing value in {where}. "
        f"The first was {first}.",
    )
