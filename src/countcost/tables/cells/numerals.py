"""Numbers as people write them: read rightly, or refused."""

from collections.abc import Iterable

import polars as pl

from countcost.core.errors import quote
from countcost.core.labels import MISSING
from countcost.tables.cells.columns import Locate, Marks, refuse_cell

_SPACE = r"[ \u00a0\u202f\u2009'’]"
_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_CURRENCY = r"(?:[A-Z]{0,2}\p{Sc}|EUR|USD|GBP|CHF|JPY|CAD|AUD|SEK|NOK|DKK|PLN|INR|CNY|BRL|kr\.?|zł)"
_UNIT = rf"^[-+(]?\s*{_CURRENCY}|(?:{_CURRENCY}|%)\)?$"
_EITHER = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


def _grammar(decimal: str, thousands: str) -> str:
    groups = [rf"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+" for mark in (thousands, _SPACE)]
    # Lakhs and crores: 12,34,567.
    groups += [r"[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}"] if thousands == "," else []
    whole = "|".join([*groups, "[0-9]+"])
    return rf"^[+-]?(?:(?:{whole})(?:{decimal}[0-9]*)?|{decimal}[0-9]+){_EXPONENT}$"


_POINT, _COMMA = _grammar(r"\.", ","), _grammar(",", r"\.")


def decimal_marks(cells: Iterable[str], *, doubt_point: bool = False) -> Marks:
    """The decimal mark that a sample of a file's cells shows.

    `doubt_point` is for files whose form hints at decimal commas, as semicolons do.

    >>> decimal_marks(["0,5", "1.234"]), decimal_marks(["1,234"])
    ('comma', '.')
    """
    text = pl.Series(list(cells), dtype=pl.String)
    if not doubt_point and not text.str.contains(",", literal=True).any():
        # The common case, decided without compiling the grammars.
        return "point" if text.str.contains(r"^-?0\.[0-9]+$").any() else "."
    text = _bare(text.str.strip_chars())
    point, comma = text.str.contains(_POINT), text.str.contains(_COMMA)
    has_point = (point & ~comma & text.str.contains(".", literal=True)).any()
    has_comma = (comma & ~point & text.str.contains(",", literal=True)).any()
    if has_point != has_comma:
        return "point" if has_point else "comma"
    return "" if has_point or doubt_point else "."


def parse_numerals(
    cells: pl.Series, name: str | Locate, locate: Locate, marks: Marks = "."
) -> pl.Series:
    """A column of text as Float64, with null for a missing value.

    For the cells of a whole matrix, `name` is a function that gives each one's column.

    >>> parse_numerals(pl.Series(["1.200,50 €", "3 €", "NA"]), "amount", str).to_list()
    [1200.5, 3.0, None]
    """

    def refuse(mask: pl.Series, problem: str) -> None:
        if mask.any():
            row = int(mask.arg_true()[0])
            column = name if isinstance(name, str) else name(row)
            raise refuse_cell(locate(row), column, f"holds {quote(cells[row])}, {problem}")

    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count() and (
        marks in (".", "point") or not cells.str.contains(_EITHER).any()
    ):
        return plain
    if marks == "comma" and not cells.str.contains(".", literal=True).any():
        plain = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            return plain
    text = cells.str.strip_chars()
    lower = text.str.to_lowercase()
    missing = lower.is_in(MISSING).fill_null(True)
    if (lower.is_in(["true", "false"]) | missing).all():
        return (lower == "true").cast(pl.Float64).set(missing, None)
    text = text.set(missing, None)
    units = text.str.extract(f"({_UNIT})").str.replace_all(r"[-+()\s]", "")
    text = _bare(text)
    point, comma = text.str.contains(_POINT), text.str.contains(_COMMA)
    refuse(~point & ~comma, "which is not a number. Correct it, or remove the row.")
    unit = next(iter(units.drop_nulls()), None)
    if unit is not None:
        # Among percentages a bare 0.5 could be either scale; among prices it is a price.
        odd = units.ne_missing(unit) & ~missing if unit == "%" else units != unit
        refuse(odd, f"but other rows are in {quote(unit)}. Use one unit for the whole column.")
    only_point, only_comma = point & ~comma, comma & ~point
    if only_point.any() and only_comma.any():
        rare, usual = sorted([only_comma, only_point], key=lambda mask: mask.sum())
        other = quote(cells[int(usual.arg_true()[0])])
        refuse(rare, f"but another row holds {other}. Use one decimal mark for the whole column.")
    # A value such as 1.234 is settled by its own column first, and by the file second.
    either, dotted = text.str.contains(_EITHER), text.str.contains(".", literal=True)
    doubtful = {".": either & ~dotted, "": either}.get(marks, either.clear())
    if only_point.any():
        marks, doubtful = "point", either.clear()
    elif only_comma.any():
        # Beside the text "0,5", a cell 1.234 may be a true number that a workbook held.
        grouped = marks == "comma" or (only_comma & dotted).any()
        marks, doubtful = "comma", either.clear() if grouped else either & dotted
    refuse(
        doubtful,
        "whose mark could separate either thousands or decimals. Save the column without "
        "thousands separators, or with other than three decimal places.",
    )
    if marks == "comma":
        text = text.str.replace_all(".", "", literal=True).str.replace(",", ".", literal=True)
    text = text.str.replace_all(f",|{_SPACE}", "")
    if unit != "%":
        return text.cast(pl.Float64)
    # Moving the point in the text gives the same float as the fraction written out.
    return (text + "e-2").cast(pl.Float64, strict=False).fill_null(text.cast(pl.Float64) / 100)


def are_numerals(cells: pl.Series) -> pl.Series:
    """Which cells look like numbers, under either decimal mark."""
    text = cells.str.strip_chars()
    plain = text.cast(pl.Float64, strict=False).is_not_null()
    if plain.sum() == text.count():
        return plain
    return (plain | _bare(text).str.contains(f"{_POINT}|{_COMMA}")).fill_null(False)


def _bare(text: pl.Series) -> pl.Series:
    """The text without a currency or per cent sign, and with an ordinary minus sign."""
    return (
        text.str.replace("−", "-", literal=True)
        .str.replace(rf"^([-+(]?)\s*{_CURRENCY}\s*|\s*(?:{_CURRENCY}|%)(\)?)$", "${1}${2}")
        .str.replace(r"^\(([^-+].*)\)$", "-${1}")
    )
