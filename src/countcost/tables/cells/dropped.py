"""Whether the rows that were dropped for a gap differ from those that were kept."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from countcost.core.errors import Notice, quote
from countcost.core.labels import Labels
from countcost.core.types import Bools, Floats
from countcost.core.wording import about, percent

# A difference is pointed out when it is this many standard errors, which chance gives about once
# in 2,000 times, and also this many standard deviations, so that it is large enough to matter.
_SURE, _LARGE = 3.5, 0.2
_MOST_LABELS = 20


class Dropped:
    """Totals for the kept and the dropped rows, to which every batch is added."""

    def __init__(self) -> None:
        # For the kept and then the dropped rows: the count, the sum and the sum of squares.
        self._moments: dict[str, Floats] = defaultdict(lambda: np.zeros((2, 3)))
        self._counts: dict[str, dict[str, Floats]] = defaultdict(dict)

    def add(
        self, numbers: Mapping[str, Floats], dropped: Bools, labels: Mapping[str, Labels] = {}
    ) -> None:
        """Add a batch, with its gaps still in it."""
        for name, values in numbers.items():
            known = np.isfinite(values)
            side, found = dropped[known], values[known]
            with np.errstate(over="ignore", invalid="ignore"):
                sums = [np.bincount(side, power, 2) for power in (None, found, found * found)]
                self._moments[name] += np.column_stack(sums)
        for name, column in labels.items():
            if len(column.names) <= _MOST_LABELS:
                cells = 2 * column.codes.astype(np.intp) + dropped
                counts = np.bincount(cells, minlength=2 * len(column.names)).reshape(-1, 2)
                for label, count in zip(column.names, counts, strict=True):
                    if label.strip():
                        self._counts[name].setdefault(label, np.zeros(2))[:] += count

    def notices(self, names: Iterable[str]) -> list[Notice]:
        """A warning about the one of these columns in which the dropped rows differ most."""
        found = [(0.0, "")]
        for name in names:
            if name in self._moments:
                size, kept, dropped = _difference(self._moments[name])
                how = f"averages {about(dropped)} in them, against {about(kept)} in the rest"
                found.append((size, f"{quote(name)} {how}"))
            for label, counts in self._counts[name].items():
                rows = np.sum(list(self._counts[name].values()), axis=0)
                size, kept, dropped = _difference(np.column_stack([rows, counts, counts]))
                how = f"in {percent(dropped)} of them, against {percent(kept)} of the rest"
                found.append((size, f"{quote(name)} is {quote(label)} {how}"))
        size, difference = max(found)
        message = (
            f"The dropped rows are not like the others: {difference}. So the figures hold only for "
            "cases like those that are left, and can be far off for the whole, as when declined "
            "cases never get an outcome."
        )
        return [Notice("missing_not_at_random", message)] if size else []


def _difference(moments: Floats) -> tuple[float, float, float]:
    """The standardised difference in means, or 0 unless it is sure and large; and the means."""
    with np.errstate(all="ignore"):
        rows, means = moments[:, 0], moments[:, 1] / moments[:, 0]
        _, mean, square = moments.sum(axis=0) / rows.sum()
        variance = square - mean**2
        size = abs(means[1] - means[0]) / np.sqrt(variance) if variance > 1e-12 * square else 0.0
        is_clear = size >= _LARGE and size >= _SURE * math.sqrt((1 / rows).sum()) and rows[1] >= 5
    return float(size) if is_clear else 0.0, float(means[0]), float(means[1])
