"""Judge models by their confusion matrices."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from countcost.api.parameters import documented
from countcost.api.results import Evaluation
from countcost.api.shown import Origin, parts_of
from countcost.core.costs import Entry
from countcost.core.errors import InputError, quote
from countcost.core.labels import listed_names
from countcost.engines.loading import WholeTable
from countcost.evaluation.matrices import assess_matrices
from countcost.metrics.confusion import Confusion
from countcost.problem.given_costs import CostsLike, WrittenCosts, costs_of, needs_rows
from countcost.problem.keywords import options_of, paths_of
from countcost.problem.options import Settings
from countcost.tables.matrix_files import axes
from countcost.tables.matrix_files.count_files import MAX_COUNT, Counts, read_counts
from countcost.tables.matrix_files.labelled import Matrix, titled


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
    """Judge models by their confusion matrices.

    Parameters
    ----------
    counts : matrix, dict or list
        One matrix, a dict of them by name, or a list of paths and texts such as "150,40;60,250".
        The rows are the actual classes, unless the matrix or `rows` says otherwise.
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
    rows = axes.given_rows(rows)
    written = costs_of(locals())
    read = [_counts(one, rows, _costs_sheet(one, written)) for one in given]
    names = list(map(str, counts)) if isinstance(counts, Mapping) else _model_names(read, given)
    options = options_of({**locals(), "predicted": names})
    options = replace(
        options, costs=_sharing_rows(written, dict(zip(names, read, strict=True)), rows)
    )
    found = assess_matrices(dict(zip(names, read, strict=True)), options, WholeTable)
    files = [path for path, one in zip(given, read, strict=True) if one.name is not None]
    return Evaluation(**parts_of(found), _origin=Origin(options, paths_of(*files, options.costs)))


def _costs_sheet(counts: Any, costs: CostsLike) -> str | None:
    """The sheet of costs in the same workbook as these counts."""
    if not (
        isinstance(costs, WrittenCosts) and costs.sheet and isinstance(counts, str | os.PathLike)
    ):
        return None
    if os.path.realpath(counts) != os.path.realpath(costs):
        return None
    # A damaged workbook or a misspelt sheet is best told of by the reader of costs.
    needs_rows(costs, ())
    return costs.sheet


def _sharing_rows(costs: CostsLike, read: Mapping[str, Counts], rows: str | None) -> CostsLike:
    """`rows` may contradict the counts only if it is for the costs, and the other way round."""
    for name, one in read.items():
        if rows and one.said not in (None, rows) and not needs_rows(costs, one.classes or ()):
            axes.check_rows(one.said, rows, f"The matrix {quote(name)}")
    if isinstance(costs, WrittenCosts):
        return replace(costs, rows_used=any(one.said is None for one in read.values()))
    return costs


def _counts(given: Any, rows: str | None, costs_sheet: str | None) -> Counts:
    if isinstance(given, str | os.PathLike):
        return read_counts(given, rows, costs_sheet)
    if isinstance(given, Confusion):
        return Counts(given.counts, given.classes, given.actions, None, said=axes.ACTUAL)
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
        return Counts(
            counts, None, None, None, from_array=not isinstance(given, list | tuple)
        ).facing(rows)
    # A labelled frame, as pandas.crosstab gives, is matched by name, and turned as a file is.
    sides = given.index, given.columns
    down, across = listed_names(sides[0], "classes"), listed_names(sides[1], "actions")
    first, second = ([axes.axis_of(str(getattr(side, "name", "")))] for side in sides)
    found = titled(Matrix(list(down), list(across), []), first, second, "the frame", False)
    if axes.share_a_label(found.down or (), found.across or ()):
        down, across = tuple(found.down or ()), tuple(found.across or ())
    return Counts(counts, down, across, None, said=found.said).facing(rows)


def _several(counts: Any) -> list[Any]:
    """A list of matrices, from one or from a list of them."""
    if not isinstance(counts, list | tuple) or not counts:
        return [counts]
    first = counts[0]
    is_row = isinstance(first, list | tuple) and not any(isinstance(x, Iterable) for x in first)
    return [counts] if is_row or getattr(first, "ndim", None) == 1 else list(counts)


def _model_names(read: Sequence[Counts], given: Sequence[Any]) -> list[str]:
    """A file's stem, or its path where two share one. Other matrices are A, B and so on."""
    stems = [one.name for one in read]
    letters = (chr(65 + j) if j < 26 else f"M{j + 1}" for j in range(2 * len(read)))
    spare = (letter for letter in letters if letter not in stems)
    return [
        next(spare) if stem is None else stem if stems.count(stem) == 1 else os.fsdecode(path)
        for stem, path in zip(stems, given, strict=True)
    ]
