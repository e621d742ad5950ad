"""Dates as people write them. Polars parses each one; here the layout of a column is settled.

A timestamp belongs to the day that is written in it, whatever its zone.
"""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from countcost.core.errors import InputError, quote
from countcost.policy.capacity import PERIODS
from countcost.tables.forks import need_polars

# For each period, Polars' name for its length, and the form of its label.
_LABELS = {
    "day": ("1d", "%Y-%m-%d"),
    "week": ("1w", "%G-W%V"),
    "month": ("1mo", "%Y-%m"),
    "quarter": ("1q", "%Y-Q%q"),
    "year": ("1y", "%Y"),
}
MONTHS = (
    *("jan(?:uary)?", "feb(?:ruary)?", "mar(?:ch)?", "apr(?:il)?", "may", "june?", "july?"),
    *("aug(?:ust)?", "sep(?:t|tember)?", "oct(?:ober)?", "nov(?:ember)?", "dec(?:ember)?"),
)
_ISO = "Write them as 2024-03-01, with the year first, or store them as dates."
_YEAR, _NAME, _TWO = r"[12]\d{3}", f"(?:{'|'.join(MONTHS)})", r"\d\d?"
_CLOCK = r"(?:[01]?\d|2[0-4]):[0-5]\d(?::[0-6]\d(?:[.,]\d+)?)?\s*(?:[ap]\.?m\.?)?"
_ZONE = r"\s*(?:[a-z]{1,5})?\s*(?:[+-]\d\d?(?::?\d\d)?)?\s*(?:[a-z]{3,5}|\[.*\])?"
# Each takes something from a spelling, until only the date's parts are left, between hyphens.
_TIDYING = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+", ""),
    (rf"(\d)(?:t|_|:|,?\s+(?:at\s+)?){_CLOCK}{_ZONE}$", "${1}"),
    (
        rf"^((?:19|20)\d{{6}})(?:[t_ ]?(?:[01]\d|2[0-3])(?:[0-5]\d){{0,2}}(?:\.\d+)?{_ZONE})$",
        "${1}",
    ),
    (r"^(\d{4}-\d\d-\d\d)(?:/\d{4}-\d\d-\d\d| \d\d)$", "${1}"),
    (r"(\d)(?:st|nd|rd|th)\b", "${1}"),
    (r"(\d)([a-z])", "${1}-${2}"),
    (r"([a-z])(\d)", "${1}-${2}"),
    (r"[-/.,_'\s]+", "-"),
    (r"-$", ""),
    (r"\bsept\b", "sep"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)$", "${1}-${2}-${3}"),
    (rf"^((?:19|20)\d\d)(\d\d)$|^({_YEAR})-m-({_TWO})$", "${1}${3}-${2}${4}"),
    (rf"^q-([1-4])-({_YEAR})$|^([1-4])-q-({_YEAR})$", "${2}${4}-q-${1}${3}"),
    (r"^q-([1-4])-(\d\d)$", "20${2}-q-${1}"),
)


class _Layout(NamedTuple):
    """What a tidied spelling looks like, and how to parse it once `rest` has completed it."""

    pattern: str
    form: str
    period: str = "day"
    rest: str = ""


_MONTH_AND_TWO_DIGITS = _Layout(rf"{_NAME}-\d\d", "%B-%y-%d", "month", "-1")
_PLAIN = (
    _Layout(f"{_YEAR}-{_TWO}-{_TWO}", "%Y-%m-%d"),
    _Layout(f"{_YEAR}-{_NAME}-{_TWO}", "%Y-%B-%d"),
    _Layout(f"{_TWO}-{_NAME}-{_YEAR}", "%d-%B-%Y"),
    _Layout(rf"{_TWO}-{_NAME}-\d\d", "%d-%B-%y"),
    _Layout(f"{_NAME}-{_TWO}-{_YEAR}", "%B-%d-%Y"),
    _Layout(rf"{_NAME}-{_TWO}-\d\d", "%B-%d-%y"),
    _Layout(f"{_YEAR}-w-{_TWO}", "%G-w-%V-%u", "week", "-1"),
    _Layout(f"{_YEAR}-{_TWO}", "%Y-%m-%d", "month", "-1"),
    _Layout(f"{_TWO}-{_YEAR}", "%m-%Y-%d", "month", "-1"),
    _Layout(f"{_YEAR}-{_NAME}", "%Y-%B-%d", "month", "-1"),
    _Layout(f"{_NAME}-{_YEAR}", "%B-%Y-%d", "month", "-1"),
    _MONTH_AND_TWO_DIGITS,
    _Layout(f"{_YEAR}-q-[1-4]", "%Y-q-%m-%d", "quarter", "-1"),
    _Layout(r"(?:19|20)\d\d", "%Y-%m-%d", "year", "-1-1"),
)
_LONG, _SHORT = f"{_TWO}-{_TWO}-{_YEAR}", rf"{_TWO}-{_TWO}-\d\d"
_ORDERS = {
    "day first": (_Layout(_LONG, "%d-%m-%Y"), _Layout(_SHORT, "%d-%m-%y")),
    "month first": (_Layout(_LONG, "%m-%d-%Y"), _Layout(_SHORT, "%m-%d-%y")),
    "year first": (_Layout(rf"\d\d-{_TWO}-{_TWO}", "%y-%m-%d"),),
}
_MOST_SHORT_YEARS = 20


class Dates(NamedTuple):
    """The first day of each spelling, in every order of day and month that fits them all."""

    readings: dict[str, pl.Series]
    # The coarsest period that any of the spellings names.
    period: str


def read_dates(spellings: Sequence[str], column: str) -> Dates | None:
    """A column's distinct spellings as dates. None if they are numbers or other labels."""
    need_polars()
    written = pl.Series(spellings, dtype=pl.String).str.strip_chars()
    are_numbers = written.cast(pl.Float64, strict=False).is_not_null().all()
    if are_numbers and not written.str.contains(r"^\d+$").all():
        return None
    tidy = written.str.to_lowercase()
    for pattern, replacement in _TIDYING:
        tidy = tidy.str.replace_all(pattern, replacement)
    found = {layout: _parsed(tidy, layout) for layout in _PLAIN}
    plain = _first_of(list(found.values()))
    readings = {
        order: _first_of([plain, *(_parsed(tidy, layout) for layout in layouts)])
        for order, layouts in _ORDERS.items()
    }
    whole = {order: dates for order, dates in readings.items() if not dates.has_nulls()}
    used = [layout.period for layout, dates in found.items() if dates.count()]
    used += ["day"] if plain.has_nulls() else []
    # Numbers such as 202413 or 2000, 4000, 6000 are in order whatever they mean.
    if are_numbers and (not whole or len(set(used)) > 1):
        return None
    if not whole:
        if not any(dates.count() for dates in readings.values()) or _are_numbered(tidy):
            return None
        raise _no_layout(written, readings, column)
    _refuse_days_as_years(written, found[_MONTH_AND_TWO_DIGITS], column)
    if plain.has_nulls():
        _refuse_half_converted(written, found[_PLAIN[0]], plain, column)
    return Dates(_likely(whole), max(used, key=PERIODS.index))


def from_unix_time(spellings: Sequence[str]) -> Dates | None:
    """Seconds, or thousandths of one and finer, since 1970, if they all lie in 2001 to 2039."""
    numbers = pl.Series(spellings, dtype=pl.String).str.strip_chars().cast(pl.Float64, strict=False)
    for per_second in (1, 1e3, 1e6, 1e9):
        if (seconds := numbers / per_second).is_between(1e9, 2.2e9).all(ignore_nulls=False):
            return Dates({"Unix time": (seconds // 86_400).cast(pl.Int32).cast(pl.Date)}, "day")
    return None


def period_labels(dates: pl.Series, period: str) -> pl.Series:
    """The label of each date's period. Labels sort in time order, and weeks begin on Monday."""
    length, form = _LABELS[period]
    return dates.dt.truncate(length).dt.to_string(form)


def ambiguous(spellings: Sequence[str], dates: Dates, column: str) -> InputError:
    """The refusal of dates that can be read in two orders."""
    (one, first), (other, second) = list(dates.readings.items())[:2]
    at = int((first != second).arg_max() or 0)
    return InputError(
        f"In the column {quote(column)}, {quote(spellings[at])} could be {_said(first, at)} "
        f"({one}) or {_said(second, at)} ({other}), and no other date there settles it. {_ISO}"
    )


def _said(dates: pl.Series, at: int) -> str:
    return str(dates.slice(at, 1).dt.to_string("%-d %B %Y").item())


def _parsed(tidy: pl.Series, layout: _Layout) -> pl.Series:
    fitting = tidy.set(~tidy.str.contains(f"^{layout.pattern}$"), None) + layout.rest
    dates = fitting.str.to_date(layout.form, strict=False)
    if layout.period == "quarter":
        # The quarter's number was parsed as a month.
        read = pl.lit(dates)
        return pl.select(pl.date(read.dt.year(), 3 * read.dt.month() - 2, 1)).to_series()
    return dates


def _first_of(columns: Sequence[pl.Series]) -> pl.Series:
    return pl.select(pl.coalesce(columns)).to_series()


def _are_numbered(tidy: pl.Series) -> bool:
    """Whether all are a year and a number, such as 2024-13, of which only some would be months."""
    return bool(tidy.str.contains(f"^{_YEAR}-{_TWO}$").all())


def _likely(whole: dict[str, pl.Series]) -> dict[str, pl.Series]:
    """31/12/24 could be in 2031. That reading counts only if it puts the dates in fewer years."""
    years = {order: dates.dt.year().n_unique() for order, dates in whole.items()}
    others = {order: dates for order, dates in whole.items() if order != "year first"}
    is_rival = "year first" in whole and all(years["year first"] < years[one] for one in others)
    return whole if is_rival else others


def _no_layout(written: pl.Series, readings: dict[str, pl.Series], column: str) -> InputError:
    def example(which: pl.Series) -> str:
        return quote(written.filter(which)[0])

    unread = _first_of(list(readings.values())).is_null()
    if unread.any():
        return InputError(
            f"The column {quote(column)} holds dates such as {example(~unread)}, but also "
            f"{example(unread)}, which is not one. Correct it or, if it stands for no date, give "
            "it as --missing and add --drop-missing."
        )
    return InputError(
        f"The column {quote(column)} holds {example(readings['month first'].is_null())} and "
        f"{example(readings['day first'].is_null())}, so no one order of day and month fits all "
        f"its dates. {_ISO}"
    )


def _refuse_days_as_years(written: pl.Series, dates: pl.Series, column: str) -> None:
    """Mar-24 is a month, unless the numbers vary as days do and years do not."""
    years, months = (part.drop_nulls().n_unique() for part in (dates.dt.year(), dates.dt.month()))
    if years > min(2 * months, _MOST_SHORT_YEARS) and dates.dt.year().is_between(2001, 2031).all():
        raise InputError(
            f"In the column {quote(column)}, the number in "
            f"{quote(written.filter(dates.is_not_null())[0])} could be a day or a year. {_ISO}"
        )


def _refuse_half_converted(
    written: pl.Series, iso: pl.Series, plain: pl.Series, column: str
) -> None:
    """A spreadsheet converts the dates that fit its own order, wrongly, and leaves the others."""
    if iso.count() and (iso.dt.day() <= 12).all():
        one, other = (quote(written.filter(m)[0]) for m in (iso.is_not_null(), plain.is_null()))
        raise InputError(
            f"The column {quote(column)} mixes dates such as {one} and {other}, and none of the "
            "first kind is after the 12th. A spreadsheet may have swapped their day and month. "
            f"Go back to the original dates. {_ISO}"
        )
