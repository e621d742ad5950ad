"""Judge models by their confusion matrices."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from countcost.api.parameters import documented
from countcost.api.results import Evaluation
from countcost.api.shown import Origin, parts_of
from countcost.core.costs import Entry
from countcost.core.errors import InputError
from countcost.core.labels import listed_names
from countcost.engines.loading import WholeTable
from countcost.evaluation.matrices import assess_matrices
from countcost.metrics.confusion import Confusion
from countcost.problem.given_costs import CostsLike
from countcost.problem.options import Settings, options_of, paths_of
from countcost.tables.matrix_files.count_files import MAX_COUNT, Counts, read_counts
from countcost.tables.matrix_files.labelled import is_transposed


@documented
def matrix(
    counts: Any,
    *,
    costs: CostsLike = None,
    fn: Entry | None = None,
    fp: Entry | None = None,
    tp: Entry | None = None,
    tn: Entry | None = None,
    profit: bool = False,
    threshold_probability: float | str | None = None,
    rows: str | None = None,
    costs_sheet: str | None = None,
    positive: object = None,
    classes: Iterable[object] | None = None,
    prevalence: Settings | float = None,
    seed: int = 0,
) -> Evaluation:
    """Judge models by their confusion matrices, which have the actual classes in rows.

    Parameters
    ----------
    counts : matrix, dict or list
        One matrix, a dict of them by name, or a list of paths and texts such as "150,40;60,250".
        A last row and column of totals are left out, unless `classes` or the costs name them.
    positive : label, optional
        The positive class of two, if not the first. For bare counts, `positive=1` alone means the
        order 0, 1, as scikit-learn gives it.
    classes : list of labels, optional
        All the classes, in the order of the rows.

    Examples
    --------
    >>> matrix([[150, 40], [60, 250]], tp=-1, fn=100, fp=1).models["A"].total_cost
    3910.0
    """
    given = list(counts.values()) if isinstance(counts, Mapping) else _several(counts)
    read = [_counts(one) for one in given]
    names = list(map(str, counts)) if isinstance(counts, Mapping) else _names(read, given)
    options = options_of({**locals(), "predicted": names})
    found = assess_matrices(dict(zip(names, read, strict=True)), options, WholeTable)
    files = [path for path, one in zip(given, read, strict=True) if one.name is not None]
    return Evaluation(**parts_of(found), _origin=Origin(options, paths_of(*files, options.costs)))


def _counts(given: Any) -> Counts:
    if isinstance(given, str | os.PathLike):
        return read_counts(given)
    if isinstance(given, Confusion):
        return Counts(given.counts, given.classes, given.actions, None)
    labelled = hasattr(given, "index") and hasattr(given, "columns")
    try:
        counts = np.empty(0) if np.ma.is_masked(given) else np.array(given, dtype=np.float64)
    except (TypeError, ValueError, OverflowError):
        counts = np.empty(0)
    # A crosstab has no column for an action that was never taken.
    shaped = counts.ndim == 2 and min(counts.shape) >= (1 if labelled else 2)
    if not shaped or not ((counts >= 0) & (counts <= MAX_COUNT)).all():
        raise InputError(
            "A confusion matrix has a row for each actual class, all of one length, and counts "
            f"from 0 to {MAX_COUNT:g}, as in [[150, 40], [60, 250]]."
        )
    if not labelled:
        return Counts(counts, None, None, None, from_array=not isinstance(given, list | tuple))
    # A labelled frame, as pandas.crosstab gives, is matched by name, and turned as a file is.
    down, across = given.index, given.columns
    if is_transposed(*(str(getattr(axis, "name", "")) for axis in (down, across))):
        counts, down, across = counts.T, across, down
    return Counts(counts, listed_names(down, "classes"), listed_names(across, "actions"), None)


def _several(counts: Any) -> list[Any]:
    """A list of matrices, from one or from a list of them."""
    if not isinstance(counts, list | tuple) or not counts:
        return [counts]
    first = counts[0]
    is_row = isinstance(first, list | tuple) and not any(isinstance(x, Iterable) for x in first)
    return [counts] if is_row or getattr(first, "ndim", None) == 1 else list(counts)


def _names(read: Sequence[Counts], given: Sequence[Any]) -> list[str]:
    """A file's stem, or its path where two share one. Other matrices are A, B and so on."""
    stems = [one.name for one in read]
    letters = (chr(65 + j) if j < 26 else f"M{j + 1}" for j in range(2 * len(read)))
    spare = (letter for letter in letters if letter not in stems)
    return [
        next(spare) if stem is None else stem if stems.count(stem) == 1 else os.fsdecode(path)
        for stem, path in zip(stems, given, strict=True)
    ]
