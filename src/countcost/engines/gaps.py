"""A table without the rows that lack an input, for when those have an action of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from countcost.core.labels import Names
from countcost.core.types import Bools
from countcost.engines.export.inputs import label_tables
from countcost.engines.export.runtime import LARGEST
from countcost.engines.loading import Arrays, WholeTable
from countcost.problem.options import Options
from countcost.problem.schema import Loaded
from countcost.tables.cells.codes import labels_at
from countcost.tables.cells.columns import Columns, holes_in


class NoCompleteRows(Exception):
    """Every row lacks an input, so there is nothing for the rule to decide."""


@dataclass
class Gaps:
    """Which rows lack an input. It is known once they are loaded."""

    rows: Bools = field(default_factory=lambda: np.zeros(0, dtype=bool))


@dataclass(frozen=True)
class CompleteRows(WholeTable):
    """Loads the rows whose numbers are finite, and whose labels are there and known."""

    gaps: Gaps = field(default_factory=Gaps)

    def load(self, labels: Sequence[str], numbers: Sequence[str], options: Options) -> Loaded:
        found, rule = self.table.gather(labels, numbers), options.saved
        read = found.columns
        lacking = np.zeros(read.rows, dtype=bool)
        for _, holes in holes_in(read.labels, {}, options.may_be_empty):
            lacking |= holes
        for values in read.numbers.values():
            lacking |= ~(np.abs(values) < LARGEST)
        if rule is not None and rule.model.kind == "predicted":
            column, known = read.labels[rule.model.columns[0]], list(map(Names, label_tables(rule)))
            strays = [all(names.find(name) is None for names in known) for name in column.names]
            lacking |= np.take(strays, column.codes)
        # A row of totals has gaps too, and is no case.
        found.check_dropped(lacking)
        self.gaps.rows, kept = lacking, np.flatnonzero(~lacking)
        if not len(kept):
            raise NoCompleteRows

        return Arrays(
            Columns(
                len(kept),
                {name: labels_at(column, kept) for name, column in read.labels.items()},
                {name: values[kept] for name, values in read.numbers.items()},
                read.notices,
                lambda row: read.where(kept[row]),
            )
        )
