"""Rows without an actual class: which of them other rows stand for, and which are only bounded.

Each row is in one stratum. A CERTAIN row has its class, and stands for itself. A SAMPLED row had a
propensity between 0 and 1 of being labelled. Those that are labelled weigh `1 / propensity`,
scaled to add up to all the sampled rows (Hájek's estimator). Nothing stands for an UNKNOWN row.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property

from countcost.core.column_names import column_key
from countcost.core.errors import InputError, quote
from countcost.core.types import Column, Floats
from countcost.problem.engine import Engine, Query, Totals
from countcost.problem.options import Options
from countcost.problem.rows import Rows
from countcost.tables.cells.columns import MissingValue

CERTAIN, SAMPLED, UNKNOWN = range(3)


@dataclass(frozen=True)
class Viewed:
    """An engine whose rows are changed, row by row, before a query sees them."""

    engine: Engine
    view: Callable[[Rows], Rows]

    @property
    def size(self) -> int:
        return self.engine.size

    @cached_property
    def arrays(self) -> Rows | None:
        rows = self.engine.arrays
        return None if rows is None else self.view(rows)

    def totals(self, ask: Callable[[Rows], Query]) -> Totals:
        return self.engine.totals(lambda rows: ask(self.view(rows)))


@dataclass(frozen=True)
class MissingOutcomes:
    """The rows as they were read, and their totals by stratum.

    `weights` totals the file's own weights, and `inverse` the labelled rows' over their propensity.
    """

    engine: Engine
    labelled: Floats
    unlabelled: Floats
    weights: Floats
    inverse: Floats

    @property
    def is_sampled(self) -> bool:
        """Whether some labelled rows stand for others."""
        return bool(self.inverse[SAMPLED] > 0)

    @property
    def bounded_cases(self) -> float:
        """How many cases nothing stands for. A sample of which none was seen is among them."""
        return float(self.unlabelled[UNKNOWN if self.is_sampled else SAMPLED :].sum())

    def stratum(self, rows: Rows) -> Column:
        return _stratum(rows, self.is_sampled)

    def weighted(self, rows: Rows) -> Rows:
        """The rows with the weights that estimate a cost, which are 0 without a class."""
        ops, factor = rows.ops, 1.0
        if self.is_sampled:
            scale = float(self.weights[SAMPLED] / self.inverse[SAMPLED])
            factor = ops.where(self.stratum(rows) == SAMPLED, scale * _inverse(rows), 1.0)
        weight = rows.weight * ops.where(rows.labelled, factor, 0.0)
        roles = {**rows.roles, "given_weight": (rows.weight,), "weight": (weight,)}
        return replace(rows, roles=roles)

    def completed(self, label: Callable[[Rows], Column]) -> Engine:
        """The rows as read, but with the class that `label` gives each one that is unknown."""

        def view(rows: Rows) -> Rows:
            ops, is_unknown = rows.ops, self.stratum(rows) == UNKNOWN
            roles = {k: v for k, v in rows.roles.items() if k not in ("labelled", "propensity")}
            if self.is_sampled:
                roles["labelled"] = (is_unknown | rows.labelled,)
                roles["propensity"] = (ops.where(is_unknown, 1.0, rows.role("propensity")),)
            actual = ops.keep(ops.where(is_unknown, label(rows), rows.actual))
            return replace(rows, actual=actual, roles=roles)

        return Viewed(self.engine, view)


def missing_outcomes(engine: Engine, options: Options) -> MissingOutcomes | None:
    """The totals by stratum, or None if every case stands for itself."""
    if not options.keeps_unlabelled:
        return None

    def sums(rows: Rows) -> Iterator[Column]:
        seen = rows.ops.where(rows.labelled, 1.0, 0.0)
        yield from (rows.count * seen, rows.count * (1 - seen), rows.total_weight)
        yield rows.total_weight * seen * _inverse(rows)

    found = engine.totals(lambda rows: Query([_stratum(rows, True)], sums(rows)))
    missing = MissingOutcomes(engine, *found.by_code(3))
    if not missing.labelled.any():
        raise no_outcomes(options)
    return missing if missing.unlabelled.any() or missing.is_sampled else None


def no_outcomes(options: Options) -> InputError:
    """The refusal of a file in which every actual class is missing."""
    return InputError(
        f"No case has a class in {quote(options.actual)}, so there is nothing to judge by. "
        "Check --actual, or use countcost decide to give the cases their actions."
    )


@contextmanager
def offering_options(options: Options) -> Iterator[None]:
    """Add to the refusal of a missing class the options that would keep its row."""
    try:
        yield
    except MissingValue as error:
        if options.keeps_unlabelled or column_key(error.column) != column_key(options.actual or ""):
            raise
        remedy = (
            f"{error.remedy} If the outcome was never seen, keep such rows: --keep-unlabelled "
            "gives bounds, and --propensity COL gives estimates (keep_unlabelled=, propensity=)."
        )
        raise MissingValue(error.fault, remedy, error.column) from None


def _stratum(rows: Rows, is_sampled: bool) -> Column:
    ops, propensity = rows.ops, rows.role("propensity")
    stratum = ops.where(rows.labelled, CERTAIN, UNKNOWN)
    if propensity is None or not is_sampled:
        return stratum
    return ops.keep(ops.where((propensity > 0) & (propensity < 1), SAMPLED, stratum))


def _inverse(rows: Rows) -> Column:
    """One over a labelled row's propensity. Any other row's may be 0, and is not used."""
    return 1 / rows.ops.where(rows.labelled, rows.role("propensity", 1.0), 1.0)
