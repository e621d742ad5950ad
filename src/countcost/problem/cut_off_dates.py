"""A --test that compares a column of dates with one date, which no formula can do."""

import operator
import re
from datetime import date
from typing import NamedTuple

from countcost.core.errors import InputError, listing, quote
from countcost.tables.cells.dates import ambiguous, read_dates

_SIGNS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
_QUOTES = "\"'\u2018\u2019\u201c\u201d"
_COMPARISON = rf"([<>]=?)\s*[{_QUOTES}]?(\d{{4}}-\d\d-\d\d)[{_QUOTES}]?"
_WHOLE = re.compile(rf"\s*(?:`([^`]+)`|([^`<>=]+?))\s*{_COMPARISON}\s*")


class DateTest(NamedTuple):
    """A column, the sign that compares it, and a day."""

    column: str
    sign: str
    day: date

    def holds(self, spellings: tuple[str, ...]) -> list[int]:
        """1 for each of the column's spellings that meets it. A timestamp counts as its day."""
        if (dates := read_dates(spellings, self.column)) is None:
            raise InputError(
                f"--test compares {quote(self.column)} with a date, but it holds "
                f"{listing(spellings[:3])}. Give a column of dates, or compare it with a number."
            )
        met, *rivals = (_SIGNS[self.sign](days, self.day) for days in dates.readings.values())
        if not all(map(met.equals, rivals)):
            raise ambiguous(spellings, dates, self.column)
        return list(map(int, met))


def cut_off_in(test: str | None) -> DateTest | None:
    """The comparison, if a condition is one with a date.

    >>> cut_off_in('`paid on` >= "2024-03-01"')
    DateTest(column='paid on', sign='>=', day=datetime.date(2024, 3, 1))
    """
    if test is None or not re.search(_COMPARISON, test):
        return None
    if (found := _WHOLE.fullmatch(test)) is None:
        raise InputError(
            f"--test {quote(test)} cannot be read. A comparison with a date must be the whole "
            "condition, as in 'day >= 2024-03-01'."
        )
    try:
        return DateTest(found[1] or found[2], found[3], date.fromisoformat(found[4]))
    except ValueError:
        raise InputError(
            f"In --test, {quote(found[4])} is no date. Write the year, the month and then the day."
        ) from None
