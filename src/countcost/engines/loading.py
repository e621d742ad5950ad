"""A table read whole into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.errors import InputError, Notice, quote
from countcost.core.ops import NUMPY
from countcost.core.threads import each_block
from countcost.core.types import Column, Ints
from countcost.core.weights import check_weights
from countcost.engines.building import build_rows
from countcost.engines.memory import Memory, take
from countcost.problem.checks import broken_count
from countcost.problem.incumbent import INCUMBENT_PERIODS
from countcost.problem.options import Options
from countcost.problem.rows import Rows
from countcost.problem.schema import Coded, Loaded, Schema
from countcost.problem.splits import Split
from countcost.tables.cells.columns import Columns
from countcost.tables.table import Table

# Up to this many cases, a row with a count is simply repeated.
MAX_REPEATED = 2_000_000


@dataclass(frozen=True)
class WholeTable:
    """A source whose columns are loaded into memory."""

    table: Table

    @property
    def columns(self) -> Sequence[str]:
        return self.table.columns

    def has(self, name: str) -> bool:
        return self.table.has(name)

    def find(self, name: str) -> str:
        return self.table.find(name)

    def vector_length(self, name: str) -> int | None:
        return self.table.vector_length(name)

    def declared_classes(self, column: str) -> tuple[str, ...] | None:
        return self.table.declared_classes(column)

    def load(self, labels: Sequence[str], numbers: Sequence[str], options: Options) -> Loaded:
        return Arrays(
            self.table.read(
                labels,
                numbers,
                drop_missing=options.drop_missing,
                may_be_empty=options.may_be_empty,
            )
        )


@dataclass(frozen=True)
class Arrays:
    """Loaded columns."""

    read: Columns

    @property
    def notices(self) -> Sequence[Notice]:
        return self.read.notices

    def spellings(self, column: str) -> list[str]:
        return self.read.labels[column].spellings()

    def where(self, row: int) -> str:
        return self.read.where(row)

    def engine(self, schema: Schema) -> Memory:
        options, read = schema.options, self.read
        if options.count is not None:
            self._check_counts(options.count)
        if options.weight is not None:
            check_weights(read.numbers[options.weight], options.weight, self.where)
        number = np.arange(read.rows, dtype=np.int32 if read.rows < 2**31 else np.int64)
        rows = build_rows(schema, NUMPY, number, read.numbers, self._codes, self._exact_codes)
        rows = rows if options.count is None else _without_empty_codes(rows)
        learns = options.folds and any(model.kind != "predicted" for model in schema.models)
        queued = schema.capacity or (schema.incumbent and schema.incumbent.capacity)
        if options.count is not None and (queued or (learns and rows.group is None)):
            if rows.count.sum() > MAX_REPEATED:
                return _split(rows, schema)
            rows = take(rows, np.repeat(np.arange(read.rows), rows.count.astype(np.intp)))
            rows = _with_count(rows, 1.0)
        size = len(rows.number)
        if learns:
            rows = replace(rows, fold=_folds(schema.split, rows))
        return Memory(rows, size)

    def _codes(self, coded: Coded) -> Ints:
        labels = self.read.labels[coded.column]
        return labels.recode([coded.codes[name] for name in labels.names])

    def _exact_codes(self, column: str) -> Ints:
        """Codes that do not depend on how the reader happened to number the names."""
        labels = self.read.labels[column]
        return np.argsort(np.argsort(np.array(labels.names, dtype=object))).take(labels.codes)

    def _check_counts(self, column: str) -> None:
        values = self.read.numbers[column]
        check_weights(values, column, self.where)
        if (broken := values != np.floor(values)).any():
            row = int(broken.argmax())
            raise InputError(broken_count(column, self.where(row), values[row]))


def _without_empty_codes(rows: Rows) -> Rows:
    """A period or a group whose rows all have a count of 0 is none, so it is given no code."""

    def renumbered(codes: Ints) -> Ints:
        has_cases = np.bincount(codes, rows.count) > 0
        return np.asarray(np.maximum(np.cumsum(has_cases) - 1, 0)[codes])

    units = (key for key in ("per", "group", INCUMBENT_PERIODS) if rows.roles.get(key))
    roles = {key: tuple(map(renumbered, rows.roles[key])) for key in units}
    return replace(rows, roles={**rows.roles, **roles})


def _with_count(rows: Rows, count: Column) -> Rows:
    return replace(rows, roles={**rows.roles, "count": (count,)})


def _folds(split: Split, rows: Rows) -> Ints:
    def of_run(span: slice) -> Ints:
        run = replace(take(rows, span), number=np.arange(span.start, span.stop))
        return np.asarray(split.fold(run), dtype=np.min_scalar_type(-2 * split.folds))

    return np.concatenate(each_block(of_run, len(rows.number)))


def _split(rows: Rows, schema: Schema) -> Memory:
    """Share each row's cases among the folds at random, as if it had been repeated."""
    if schema.capacity or (schema.incumbent and schema.incumbent.capacity):
        raise InputError(
            f"A capacity is filled case by case, and {quote(schema.options.count)} adds up to "
            f"more than {MAX_REPEATED:,} cases. Give one row per case, or leave out "
            f"{'--capacity' if schema.capacity else '--against, whose policy has one'}."
        )
    pieces = schema.split.share(rows.count)
    row, fold = np.nonzero(pieces)
    count = pieces[row, fold].astype(np.float64)
    return Memory(replace(_with_count(take(rows, row), count), fold=fold), len(row))
