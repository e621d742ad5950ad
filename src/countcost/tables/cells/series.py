"""Labels and numbers from Polars series."""

from collections.abc import Callable, Collection, Iterable

import numpy as np
import polars as pl

from countcost.core.errors import InputError, quote
from countcost.core.labels import MISSING, Labels, label_key
from countcost.core.types import Floats
from countcost.tables import unstable
from countcost.tables.cells.arrow import familiar
from countcost.tables.cells.codes import cell_text, code_integers, code_type, named, numeric_labels
from countcost.tables.cells.columns import Locate, Marks
from countcost.tables.cells.numerals import are_numerals, parse_numerals
from countcost.tables.forks import need_polars

_SAMPLE = 10_000


def text_series(values: Iterable[object]) -> pl.Series:
    """Python values as text, with null for a missing one."""
    texts = (cell_text(value).encode(errors="backslashreplace").decode() for value in values)
    return pl.Series([text or None for text in texts], dtype=pl.String)


def series_labels(series: pl.Series, name: str) -> Labels:
    """The series as labels. A missing value has the empty name."""
    series = _plain(series, name)
    if series.dtype == pl.Boolean and series.has_nulls():
        need_polars()
        series = series.cast(pl.String).str.to_titlecase()
    if series.dtype.is_float() or (_fits_numpy(series) and not series.has_nulls()):
        return numeric_labels(series.to_numpy())
    need_polars()
    if not isinstance(series.dtype, pl.Categorical | pl.Enum):
        text = series.cast(pl.String)
        # The first rows usually show every value, and then one pass is enough.
        seen = text.head(_SAMPLE).drop_nulls().unique()
        if len(seen) > _SAMPLE // 2:
            return _ranked(text)
        series = text.cast(pl.Enum(seen.sort()), strict=False)
        if series.null_count() > text.null_count():
            series = text.cast(unstable.private_categorical())
    physical = series.to_physical()
    if physical.has_nulls():
        physical = physical.cast(pl.Int64).fill_null(-1)
    codes, present = code_integers(physical.to_numpy())
    known = pl.Series([code if code >= 0 else None for code in present], dtype=pl.Int64)
    categories = unstable.from_codes(known.cast(series.to_physical().dtype), series.dtype)
    names = categories.cast(pl.String).fill_null("")
    if not names.is_sorted():
        # Polars numbers categories as its threads meet them, which differs from run to run.
        codes = (names.rank("ordinal").to_numpy() - 1).astype(codes.dtype)[codes]
    return named(codes, names.sort().to_list())


def _ranked(text: pl.Series) -> Labels:
    """Labels by sorting, which for millions of distinct values is quicker than an Enum."""
    text = text.fill_null("")
    ranks = text.rank("dense").to_numpy() - 1
    example = np.empty(int(ranks.max()) + 1, dtype=np.int64)
    example[ranks] = np.arange(len(ranks))
    return Labels(ranks.astype(code_type(len(example))), tuple(text.gather(example).to_list()))


def series_numbers(
    series: pl.Series, name: str, locate: Locate, marks: Callable[[], Marks]
) -> Floats:
    """The series as Float64. A missing value is NaN, and text that is no number is refused."""
    series = _plain(series, name)
    if not (series.dtype.is_numeric() or series.dtype == pl.Boolean):
        need_polars()
        series = parse_numerals(series.cast(pl.String), name, locate, marks())
    return np.asarray(series.cast(pl.Float64).to_numpy())


def series_feature(series: pl.Series, locate: Locate, marks: Marks, *, nominal: bool) -> pl.Series:
    """The series as Float64 if every value is a number and it is not `nominal`, or else as text."""
    need_polars()
    name = series.name
    series = _plain(series, name)
    if series.dtype.is_numeric() and not nominal:
        return series.cast(pl.Float64).fill_nan(None)
    if series.dtype != pl.String and len(series):
        labels = series_labels(series, name)
        series, nominal = pl.Series(labels.names).gather(labels.codes), True
    text = series.cast(pl.String)
    stripped = text.str.strip_chars()
    gaps = stripped.str.to_lowercase().is_in(MISSING).fill_null(True)
    if nominal or not (are_numerals(text) | gaps).all():
        return text.set(stripped == "", None)
    return parse_numerals(text, name, locate, marks).fill_nan(None)


def blanked(series: pl.Series, missing: Collection[str]) -> pl.Series:
    """The series, with null for each cell that is one of these spellings, as labels compare."""
    if series.dtype.is_nested() or not len(series):
        return series
    if series.dtype.is_numeric():
        numbers = pl.Series(list(missing)).cast(pl.Float64, strict=False).drop_nulls()
        return series.set(series.cast(pl.Float64).is_in(numbers.to_list()).fill_null(False), None)
    keys, labels = set(map(label_key, missing)), series_labels(series, series.name)
    gaps = np.array([label_key(name) in keys for name in labels.names]).take(labels.codes)
    return pl.select(pl.when(pl.Series(~gaps)).then(series)).to_series().alias(series.name)


def _fits_numpy(series: pl.Series) -> bool:
    wide = series.dtype in unstable.WIDE_INTEGERS
    return series.dtype == pl.Boolean or (series.dtype.is_integer() and not wide)


def _plain(series: pl.Series, name: str) -> pl.Series:
    """Refuse lists and records, and spell out the types that Polars cannot cast to text."""
    series = familiar(series)
    if series.dtype.is_nested():
        raise InputError(
            f"The column {quote(name)} holds lists or records. Give it one value per row. If it "
            f"holds probabilities, give it as --proba, or take one of them: {quote(name + '[1]')}."
        )
    if series.dtype in (pl.Object, pl.Binary, pl.Duration):
        return text_series(series)
    return series
