"""A raw table, read into checked cases to train on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from countcost.core.errors import InputError, listing, quote
from countcost.core.wording import cases as count_of
from countcost.engines.loading import WholeTable
from countcost.learn.compare.features import TableReader, choose_features
from countcost.learn.compare.folds import TrainingCases
from countcost.learn.estimators.row_costs import Values
from countcost.problem.cut_off_dates import cut_off_in
from countcost.problem.keywords import ColumnNames, named_columns
from countcost.problem.options import Options
from countcost.problem.problem import Problem, resolve
from countcost.tables.table import Table


class Unmodelled(Options):
    """The options of a table that has no model's columns yet, which `evaluate` would refuse."""

    def __post_init__(self) -> None:
        """Only what is said of the split can be refused as it is there."""
        Options(models=(("predicted", ""),), test=self.test, time=self.time, period=self.period)


@dataclass(frozen=True)
class Raw:
    """The cases, where each stands in the table, and the reader of later tables like it."""

    problem: Problem
    cases: TrainingCases
    places: Values
    for_costs: list[str]
    left_out: dict[str, str]
    reader: TableReader


def read_raw(
    table: Table, options: Unmodelled, ignore: ColumnNames, keep: ColumnNames, folds: int
) -> Raw:
    """Read the classes and costs as `evaluate` does, and the other columns as features."""
    problem, target = resolve(WholeTable(table), options), str(options.actual)
    if not options.is_split:
        _check_classes(problem, folds)
    read = problem.engine.arrays
    assert read is not None
    entries = problem.schema.cost_formulas
    for_costs = list(dict.fromkeys(column for entry in entries for column in entry.columns))
    for_split = _split_columns(table, problem)
    features, left_out = choose_features(
        table,
        target,
        for_costs,
        named_columns(ignore, "ignore"),
        named_columns(keep, "keep"),
        list(for_split),
    )
    places = np.arange(features.height)
    if features.height > problem.engine.size:
        places = _complete_rows(table, for_split | {target: True}, for_costs)
    X = features[places].with_columns(pl.Series(name, read.numbers[name]) for name in for_costs)
    classes, codes = np.unique(_labels(table, problem, places), return_inverse=True)
    reader = TableReader(
        {name: X[name].dtype == pl.String for name in features.columns},
        [name for name in for_costs if name not in features.columns],
    )
    return Raw(
        problem, TrainingCases(X, classes, codes[read.actual]), places, for_costs, left_out, reader
    )


def _check_classes(problem: Problem, folds: int) -> None:
    counts = dict(zip(problem.schema.classes, problem.cases.tolist(), strict=True))
    rare = [label for label, count in counts.items() if count < folds]
    if not rare:
        return
    fewest = min(rare, key=lambda label: counts[label])
    others = f" So are {listing(label for label in rare if label != fewest)}." if rare[1:] else ""
    fewer = f"use --folds {counts[fewest]:.0f}, " if counts[fewest] >= 2 else ""
    raise InputError(
        f"The class {quote(fewest)} of {quote(problem.schema.options.actual)} has "
        f"{count_of(counts[fewest])}, which is too rare to be in each of {folds} folds.{others} "
        f"Correct any stray label, {fewer}merge rare classes or add cases."
    )


def _split_columns(table: Table, problem: Problem) -> dict[str, bool]:
    """The columns of --test or --time, and whether each is read as text."""
    schema = problem.schema
    found = {table.find(schema.options.time): True} if schema.options.time else {}
    if cut_off := cut_off_in(schema.options.test):
        found[table.find(cut_off.column)] = True
    for test in schema.formulas:
        found |= dict.fromkeys(test.columns, False) | dict.fromkeys(dict(test.texts), True)
    return found


def _complete_rows(table: Table, needed: Mapping[str, bool], for_costs: Sequence[str]) -> Values:
    """The rows that have costs and the other columns needed. A missing feature drops none."""
    cells = TableReader(needed, for_costs).transform(table)
    return np.flatnonzero(cells.select(pl.all_horizontal(pl.all().is_not_null())).to_numpy())


def _labels(table: Table, problem: Problem, places: Values) -> Values:
    """The classes as the winner should predict them: as numbers, if the table holds numbers."""
    schema, read = problem.schema, problem.engine.arrays
    assert read is not None and schema.actual is not None
    cells = []
    for part, own in table.parts:
        with part.reading():
            cells.append(part.frame([own[schema.actual.column]]).to_series())
    if all(values.dtype.is_numeric() or values.dtype == pl.Boolean for values in cells):
        first = np.unique(read.actual, return_index=True)[1]
        values = pl.concat(cells, how="vertical")[places[first]].to_numpy()
        if (values == np.floor(values.astype(np.float64))).all():
            return values
    return np.array(schema.classes)
