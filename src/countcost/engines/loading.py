"""A table read whole into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.errors import InputError, Notice, quote
from countcost.core.labels import Labels, code_key
from countcost.core.ops import NUMPY
from countcost.core.types import Floats, Ints
from countcost.core.weights import check_weights
from countcost.engines.memory import Memory, in_runs, take
from countcost.problem.checks import broken_count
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
        per = schema.capacity.per if schema.capacity else None
        rows = Rows(
            ops=NUMPY,
            entries=schema.entries,
            numbers=read.numbers,
            predicted={coded.column: self._codes(coded) for coded in schema.predicted},
            number=np.arange(read.rows, dtype=np.int32 if read.rows < 2**31 else np.int64),
            actual=self._codes(schema.actual) if schema.actual else 0,
            count=1.0 if options.count is None else self._counts(options.count),
            weight=1.0 if options.weight is None else self._weights(options.weight),
            segment=self._codes(schema.segment) if schema.segment else 0,
            group=None if options.group is None else _by_name(read.labels[options.group]),
            period=None if per is None else _by_key(read.labels[per]),
        )
        learns = options.folds and any(model.kind != "predicted" for model in schema.models)
        if options.count is not None and (schema.capacity or (learns and rows.group is None)):
            if rows.count.sum() > MAX_REPEATED:
                return _split(rows, schema)
            rows = take(rows, np.repeat(np.arange(read.rows), rows.count.astype(np.intp)))
            rows = replace(rows, count=1.0)
        size = len(rows.number)
        if learns:
            rows = replace(rows, fold=_folds(schema.split, rows))
        return Memory(rows, size)

    def _codes(self, coded: Coded) -> Ints:
        labels = self.read.labels[coded.column]
        return labels.recode([coded.codes[name] for name in labels.names])

    def _weights(self, column: str) -> Floats:
        values = self.read.numbers[column]
        check_weights(values, column, self.where)
        return values

    def _counts(self, column: str) -> Floats:
        values = self._weights(column)
        if (broken := values != np.floor(values)).any():
            row = int(broken.argmax())
            raise InputError(broken_count(column, self.where(row), values[row]))
        return values


def _by_name(labels: Labels) -> Ints:
    """Codes that do not depend on how the reader happened to number the names."""
    return np.argsort(np.argsort(np.array(labels.names, dtype=object))).take(labels.codes)


def _by_key(labels: Labels) -> Ints:
    seen: dict[str, int] = {}
    return labels.recode([seen.setdefault(code_key(name), len(seen)) for name in labels.names])


def _folds(split: Split, rows: Rows) -> Ints:
    def of_run(span: slice) -> Ints:
        run = replace(take(rows, span), number=np.arange(span.start, span.stop))
        return np.asarray(split.fold(run), dtype=np.min_scalar_type(-2 * split.folds))

    return np.concatenate(in_runs(of_run, len(rows.number)))


def _split(rows: Rows, schema: Schema) -> Memory:
    """Share each row's cases among the folds at random, as if it had been repeated."""
    if schema.capacity is not None:
        raise InputError(
            f"A capacity is filled case by case, and {quote(schema.options.count)} adds up to "
            f"more than {MAX_REPEATED:,} cases. Give one row per case, or leave out --capacity."
        )
    pieces = schema.split.share(rows.count)
    row, fold = np.nonzero(pieces)
    count = pieces[row, fold].astype(np.float64)
    return Memory(replace(take(rows, row), count=count, fold=fold), len(row))
