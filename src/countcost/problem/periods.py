"""Periods: a column of dates, numbers or ordered labels, as codes in time order."""

import re
from collections.abc import Sequence

import polars as pl

from countcost.core.errors import InputError, Notice, listing, quote
from countcost.core.labels import Names, code_key, find_classes, label_key
from countcost.policy.capacity import PERIODS
from countcost.problem.codings import Coded, role_codes
from countcost.problem.options import Options
from countcost.problem.source import CaseSource, Loaded
from countcost.tables.cells.dates import (
    MONTHS,
    Dates,
    ambiguous,
    from_unix_time,
    period_labels,
    read_dates,
)

MOST_PERIODS = 1_000
# Without --period, months are taken if there are this many.
_FEWEST, _MOST = 6, 60
_DIGITS = re.compile(r"(\d{1,18})")
# How a spreadsheet holds the days from 1982 to 2064.
_DAY_NUMBER = re.compile(r"[345]\d{4}(\.\d+)?")
_EXAMPLES = "2024-03-01, 31/12/2024 or 1 Mar 2024"


def coded_role(
    source: CaseSource, loaded: Loaded, options: Options, keyword: str, column: str
) -> tuple[Coded, list[Notice]]:
    """The coding of a role's column, and what the user should know of it."""
    if keyword == "time":
        spellings, order = loaded.spellings(column), source.declared_classes(column)
        return time_codes(column, spellings, options.period, order)
    capacity = options.saved.capacity if options.saved else None
    period = options.per_period if options.watching else options.period
    period = capacity.period if capacity else period
    if keyword != "per" or period is None:
        return role_codes(loaded, keyword, column), []
    spellings = loaded.spellings(column)
    dates, notices = _dates(column, spellings, period)
    if options.time is not None and capacity is None:
        # The period may be meant for --time alone.
        if dates is None or _is_finer(period, dates.period):
            return role_codes(loaded, keyword, column), []
        notices += [] if options.watching else _about_both(options, column, dates, period)
    if dates is None:
        asker = "The policy's capacity is by the" if capacity else "--period asks for each"
        remedy = "Give dates there" if capacity else "Leave out --period, or give dates"
        raise _no_dates(column, spellings, f"{asker} {period}", remedy)
    return _bucketed(column, spellings, dates, period, in_order=False), notices


def time_codes(
    column: str, spellings: Sequence[str], period: str | None, order: Sequence[str] | None = None
) -> tuple[Coded, list[Notice]]:
    """Codes in time order. `order` is that of a column of categories."""
    dates, notices = _dates(column, spellings, period)
    if dates is None and period is not None:
        remedy = "Leave out --period, so that each value is a period, or give dates"
        raise _no_dates(column, spellings, f"--period asks for each {period}", remedy)
    if dates is None:
        coded, notices = _as_they_are(column, spellings, order)
    else:
        coded = _bucketed(column, spellings, dates, period or _sensible(dates), in_order=True)
        if period is None and coded.period != dates.period:
            message = (
                f"The dates in {quote(column)} were taken by the {coded.period}, which makes "
                f"{len(coded.names):,} periods. Choose with --period."
            )
            notices.append(Notice("period_chosen", message))
    if len(coded.names) > MOST_PERIODS:
        raise InputError(
            f"The column {quote(column)} makes {len(coded.names):,} periods, and --time takes at "
            f"most {MOST_PERIODS:,}. "
            + ("Choose a longer --period." if dates else "Put its values into bands first.")
            + (" If they are Unix times, add --period." if from_unix_time(spellings) else "")
        )
    return coded, notices


def _dates(
    column: str, spellings: Sequence[str], period: str | None
) -> tuple[Dates | None, list[Notice]]:
    dates = read_dates(spellings, column)
    if dates is None and period is not None and (dates := from_unix_time(spellings)):
        message = f"The numbers in {quote(column)} were read as Unix times, with days in UTC."
        return dates, [Notice("unix_time", message)]
    return dates, []


def _is_finer(one: str, other: str) -> bool:
    return PERIODS.index(one) < PERIODS.index(other)


def _sensible(dates: Dates) -> str:
    """Months, or the nearest period that makes neither too few nor too many."""
    if dates.period != "day":
        return dates.period
    days = next(iter(dates.readings.values())).unique()
    counts = {period: period_labels(days, period).n_unique() for period in PERIODS}
    if counts["month"] < _FEWEST:
        return "week" if counts["week"] >= _FEWEST else "day"
    return next((one for one in ("month", "quarter") if counts[one] <= _MOST), "year")


def _bucketed(
    column: str, spellings: Sequence[str], dates: Dates, period: str, in_order: bool
) -> Coded:
    """Where only the grouping matters, two readings need not agree on the order."""
    if _is_finer(period, dates.period):
        raise InputError(
            f"The column {quote(column)} names whole {dates.period}s, which cannot be divided "
            f"into {period}s. Choose a longer period, or give a column of dates."
        )
    labels, *rivals = (period_labels(days, period) for days in dates.readings.values())
    for rival in rivals:
        pairs = pl.DataFrame({"one": labels, "other": rival}).n_unique()
        is_same_grouping = pairs == labels.n_unique() == rival.n_unique()
        if not (labels.equals(rival) if in_order else is_same_grouping):
            raise ambiguous(spellings, dates, column)
    codes = (labels.rank("dense") - 1).to_list()
    names = tuple(labels.unique().sort().to_list())
    return Coded(column, dict(zip(spellings, codes, strict=True)), names, period)


def _as_they_are(
    column: str, spellings: Sequence[str], order: Sequence[str] | None
) -> tuple[Coded, list[Notice]]:
    """Each value is a period, if the values have an order."""
    names, notices = list(find_classes(spellings)), []
    numbers = pl.Series(names).cast(pl.Float64, strict=False)
    pieces = {name: _DIGITS.split(code_key(name)) for name in names}
    if numbers.is_finite().all(ignore_nulls=False):
        names = [names[at] for at in numbers.arg_sort()]
    elif _are_numbered(list(pieces.values())):
        names.sort(key=lambda name: [int(digits) for digits in pieces[name][1::2]])
    else:
        names = _by_name(column, names, order)
        message = f"The periods in {quote(column)} were taken in this order: {listing(names)}."
        notices.append(Notice("period_order", f"{message} If that is wrong, give dates."))
    places = {label_key(name): place for place, name in enumerate(names)}
    return Coded(column, {s: places[label_key(s)] for s in spellings}, tuple(names)), notices


def _are_numbered(pieces: Sequence[Sequence[str]]) -> bool:
    """Whether labels differ only in one number, as "week 9" does, or in a year and then one."""
    if len({tuple(parts[::2]) for parts in pieces}) > 1:
        return False
    return all(len(parts) == 3 or (len(parts) == 5 and len(parts[1]) == 4) for parts in pieces)


def _by_name(column: str, names: Sequence[str], order: Sequence[str] | None) -> list[str]:
    """Categories in their declared order, or a run of months in the calendar's."""
    # Categories that are in alphabetical order may never have been given another.
    if order is not None and list(order) != sorted(order):
        return sorted(names, key=lambda name: Names(order).index(name, "period"))
    months = {
        at: name
        for at, month in enumerate(MONTHS)
        for name in names
        if re.fullmatch(month, code_key(name))
    }
    if len(months) == len(names) == max(months, default=0) - min(months, default=0) + 1:
        return list(months.values())
    raise InputError(
        f"The column {quote(column)} holds {listing(names[:3])}, whose order in time is not "
        f"known. Give --time dates such as {_EXAMPLES}, or numbers. To learn on some rows and "
        "charge on the others, use --test."
    )


def _no_dates(column: str, spellings: Sequence[str], asked: str, remedy: str) -> InputError:
    if all(map(_DAY_NUMBER.fullmatch, spellings)):
        remedy = "If they are a spreadsheet's day numbers, format them there as dates"
    return InputError(
        f"{asked}, but the column {quote(column)} holds {listing(spellings[:3])}, and no dates. "
        f"{remedy}, such as {_EXAMPLES}."
    )


def _about_both(options: Options, column: str, dates: Dates, period: str) -> list[Notice]:
    """A daily limit would become a monthly one, where the months were meant for --time."""
    if column == options.time or dates.period == period:
        return []
    message = (
        f"--period applies to --per as well as --time, so each limit is for a whole {period} of "
        f"{quote(column)}. For a limit on each of its values, leave out --period."
    )
    return [Notice("per_bucketed", message)]
