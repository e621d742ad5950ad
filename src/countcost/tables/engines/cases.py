"""A streamed table's cases as arrays, a batch at a time, to be decided."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from countcost.core.labels import code_key
from countcost.core.ops import NUMPY
from countcost.tables.columns import complete_columns
from countcost.tables.engines.batches import recode
from countcost.tables.engines.counting import Counted, changed
from countcost.tables.engines.stream import Stream
from countcost.tables.formats.part import damage
from countcost.tables.layout import Coded, Layout
from countcost.tables.rows import Engine, Rows


@dataclass(frozen=True)
class Cases:
    """`per` codes the periods of a capacity."""

    stream: Stream
    layout: Layout
    per: Coded | None

    @property
    def periods(self) -> int:
        return 1 if self.per is None else max(self.per.codes.values()) + 1

    def batches(self, *, whole: bool = False) -> Iterator[tuple[pl.DataFrame, Rows]]:
        """Each batch's cells, in every column if `whole` is set, and its rows."""
        stream, layout, weight = self.stream, self.layout, self.layout.options.weight
        own, start = stream.own(stream.labels, stream.numbers), 0
        source = stream.whole_rows() if whole else stream.batches(own)
        with damage(stream.table.name, "a table"):
            for batch in stream.watched(source, "Deciding" if whole else "Reading"):
                read = batch.read(own, stream.labels, stream.numbers)
                read = complete_columns(read.labels, read.numbers, read.rows, read.locate)
                rows = Rows(
                    ops=NUMPY,
                    entries=layout.entries,
                    numbers=read.numbers,
                    predicted={one.column: recode(read, one) for one in layout.predicted},
                    number=np.arange(start, start + read.rows),
                    weight=1.0 if weight is None else read.numbers[weight],
                    period=None if self.per is None else recode(read, self.per),
                )
                start += read.rows
                yield batch.cells, rows
        if start != stream.size:
            raise changed()


def cases_of(engine: Engine) -> Cases:
    """The cases behind the engine of a streamed table."""
    assert isinstance(engine, Counted) and isinstance(engine.surveyed.frame, Stream)
    capacity, per = engine.layout.capacity, None
    if capacity is not None and capacity.per is not None:
        codes: dict[str, int] = {}
        seen = engine.surveyed.seen[capacity.per]
        per = Coded(capacity.per, {s: codes.setdefault(code_key(s), len(codes)) for s in seen})
    return Cases(engine.surveyed.frame, engine.layout, per)
