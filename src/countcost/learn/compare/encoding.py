"""From columns of numbers and text to the matrix that a learner takes.

Everything here is learned in `fit`, so inside a pipeline it never sees a held-out case.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator

from countcost.core.labels import label_key
from countcost.core.types import Floats, Ints

MOST_LEVELS = 50
_BINS = 10
_TAILS = 0.005
# A new case may lie far outside the training range, and must still fit in single precision.
_FARTHEST = 1e30

Numbers = Literal["scaled", "clipped", "binned"]


class Encoder(BaseEstimator):  # type: ignore[misc]
    """Text becomes an indicator for each of its commonest values, and one for all the rest.

    Numbers are standardised ("scaled"), with their outliers pulled in first ("clipped"), or cut
    at their deciles into indicators too ("binned"). Being missing is an indicator of its own.
    """

    def __init__(self, numbers: Numbers = "clipped") -> None:
        self.numbers = numbers

    def fit(self, X: pl.DataFrame, y: Any = None) -> "Encoder":
        self.columns_ = {values.name: self._coding(values) for values in X}
        return self

    def _coding(self, values: pl.Series) -> "Levels | _Bins | _Scale":
        if values.dtype == pl.String:
            return Levels.of(values, MOST_LEVELS)
        numbers = values.to_numpy()
        present = numbers[np.isfinite(numbers)]
        has_gaps, present = len(present) < len(numbers), present if len(present) else np.zeros(1)
        if self.numbers == "binned":
            cuts = np.unique(np.quantile(present, np.arange(1, _BINS) / _BINS, method="lower"))
            return _Bins(cuts, has_gaps)
        low, middle, high = np.quantile(present, [_TAILS, 0.5, 1 - _TAILS])
        if self.numbers == "scaled" or low == high:
            low, high = -np.inf, np.inf
        spread = float(np.clip(present, max(low, -1e150), min(high, 1e150)).std())
        return _Scale(low, middle, high, spread or 1.0, has_gaps)

    def transform(self, X: pl.DataFrame) -> Any:
        starts = np.cumsum([0, *(coding.width for coding in self.columns_.values())])
        matrix = np.zeros((X.height, starts[-1]), dtype=np.float32, order="F")
        for (name, coding), start in zip(self.columns_.items(), starts, strict=False):
            if isinstance(coding, _Scale):
                matrix[:, start : start + coding.width] = coding.columns(X[name].to_numpy())
            else:
                codes = coding.codes(X[name])
                rows = np.flatnonzero(codes < coding.width)
                matrix[rows, start + codes[rows]] = 1
        return matrix


@dataclass(frozen=True)
class Levels:
    """A text column's commonest values, whatever their case and spacing. None is a missing one.

    Rare values share a code with unseen ones, if there were any in training to learn it from.
    """

    places: dict[str | None, int]
    width: int

    @classmethod
    def of(cls, values: pl.Series, most: int) -> "Levels":
        counts: Counter[str | None] = Counter()
        for text, count in Counter(values.to_list()).items():
            counts[_key(text)] += count
        ranked = sorted(counts, key=lambda key: (-counts[key], key is None, key or ""))
        kept = [key for key in ranked[:most] if counts[key] > 1]
        return cls({key: at for at, key in enumerate(kept)}, len(kept) + (len(kept) < len(counts)))

    def codes(self, values: pl.Series) -> Ints:
        # A comparison makes thousands of small calls, for which a dict is quicker than Polars.
        texts = values.to_list()
        places = {text: self.places.get(_key(text), len(self.places)) for text in set(texts)}
        return np.fromiter(map(places.__getitem__, texts), np.intp, len(texts))


def _key(text: str | None) -> str | None:
    return None if text is None else label_key(text)


@dataclass(frozen=True)
class _Bins:
    cuts: Floats
    has_gaps: bool

    @property
    def width(self) -> int:
        return len(self.cuts) + 1 + self.has_gaps

    def codes(self, values: pl.Series) -> Ints:
        numbers = values.to_numpy()
        bins = np.searchsorted(self.cuts, numbers)
        return np.where(np.isfinite(numbers), bins, len(self.cuts) + 1)


@dataclass(frozen=True)
class _Scale:
    low: float
    middle: float
    high: float
    spread: float
    has_gaps: bool

    @property
    def width(self) -> int:
        return 1 + self.has_gaps

    def columns(self, numbers: Floats) -> Floats:
        gaps = ~np.isfinite(numbers)
        inside = np.clip(np.where(gaps, self.middle, numbers), self.low, self.high)
        with np.errstate(over="ignore"):
            scaled = np.clip((inside - self.middle) / self.spread, -_FARTHEST, _FARTHEST)
        return np.column_stack([scaled, gaps][: self.width])
