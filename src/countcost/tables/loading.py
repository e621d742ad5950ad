"""A table read whole into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from countcost.core.errors import InputError, Notice, quote
from countcost.core.labels import Labels, code_key
from countcost.core.ops import NUMPY
from countcost.core.types import Floats, Ints
from countcost.core.weights import check_weights
from countcost.tables.checks import broken_count
from countcost.tables.columns import Columns
from countcost.tables.layout import Coded, Layout, Loaded
from countcost.tables.memory import Memory, in_runs, take
from countcost.tables.options import Options
from countcost.tables.rows import FOLDS, Rows, fold_of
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

    def engine(self, layout: Layout) -> Memory:
        options, read = layout.options, self.read
        per = layout.capacity.per if layout.capacity else None
        rows = Rows(
            ops=NUMPY,
            entries=layout.entries,
            numbers=read.numbers,
            predicted={coded.column: self._codes(coded) for coded in layout.predicted},
            number=np.arange(read.rows, dtype=np.int32 if read.rows < 2**31 else np.int64),
            actual=self._codes(layout.actual) if layout.actual else 0,
            count=1.0 if options.count is None else self._counts(options.count),
            weight=1.0 if options.weight is None else self._weights(options.weight),
            segment=self._codes(layout.segment) if layout.segment else 0,
            group=None if options.group is None else _by_name(read.labels[options.group]),
            period=None if per is None else _by_key(read.labels[per]),
        )
        learns = options.folds and any(model.kind != "predicted" for model in layout.models)
        if options.count is not None and (layout.capacity or (learns and rows.group is None)):
            if rows.count.sum() > MAX_REPEATED:
                return _split(rows, layout)
            rows = take(rows, np.repeat(np.arange(read.rows), rows.count.astype(np.intp)))
            rows = replace(rows, count=1.0)
        size = len(rows.number)
        if learns:
            rows = replace(rows, fold=_folds(rows.group, size, options.seed))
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


def _folds(group: Ints | None, size: int, seed: int) -> Ints:
    def of_run(span: slice) -> Ints:
        number = np.arange(span.start, span.stop) if group is None else group[span]
        return np.asarray(fold_of(number.astype(np.int64), seed, NUMPY), dtype=np.int8)

    return np.concatenate(in_runs(of_run, size))


def _split(rows: Rows, layout: Layout) -> Memory:
    """Share each row's cases among the folds at random, as if it had been repeated."""
    if layout.capacity is not None:
        raise InputError(
            f"A capacity is filled case by case, and {quote(layout.options.count)} adds up to "
            f"more than {MAX_REPEATED:,} cases. Give one row per case, or leave out --capacity."
        )
    random = np.random.default_rng(layout.options.seed)
    pieces = random.multinomial(rows.count.astype(np.int64), np.full(FOLDS, 1 / FOLDS))
    row, fold = np.nonzero(pieces)
    count = pieces[row, fold].astype(np.float64)
    return Memory(replace(take(rows, row), count=count, fold=fold), len(row))
