"""A streamed table's cases as arrays, a batch at a time, to be decided."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from countcost.core.labels import code_key
from countcost.core.ops import NUMPY
from countcost.engines.batches import recode
from countcost.engines.counting import Counted, changed
from countcost.engines.stream import Stream
from countcost.problem.rows import Engine, Rows
from countcost.problem.schema import Coded, Schema
from countcost.tables.cells.columns import complete_columns
from countcost.tables.formats.part import damage


@dataclass(frozen=True)
class StreamedCases:
    """`per` codes the periods of a capacity."""

    stream: Stream
    schema: Schema
    per: Coded | None

    @property
    def periods(self) -> int:
        return 1 if self.per is None else max(self.per.codes.values()) + 1

    def batches(self, *, whole: bool = False) -> Iterator[tuple[pl.DataFrame, Rows]]:
        """Each batch's cells, in every column if `whole` is set, and its rows."""
        stream, schema, weight = self.stream, self.schema, self.schema.options.weight
        own, start = stream.own(stream.labels, stream.numbers), 0
        source = stream.whole_rows() if whole else stream.batches(own)
        with damage(stream.table.name, "a table"):
            for batch in stream.watched(source, "Deciding" if whole else "Reading"):
                read = batch.read(own, stream.labels, stream.numbers)
                read = complete_columns(read.labels, read.numbers, read.rows, read.locate)
                rows = Rows(
                    ops=NUMPY,
                    entries=schema.entries,
                    numbers=read.numbers,
                    predicted={one.column: recode(read, one) for one in schema.predicted},
                    number=np.arange(start, start + read.rows),
                    weight=1.0 if weight is None else read.numbers[weight],
                    period=None if self.per is None else recode(read, self.per),
                )
                start += read.rows
                yield batch.cells, rows
        if start != stream.size:
            raise changed()


def cases_of(engine: Engine) -> StreamedCases:
    """The cases behind the engine of a streamed table."""
    assert isinstance(engine, Counted) and isinstance(engine.profile.frame, Stream)
    capacity, per = engine.schema.capacity, None
    if capacity is not None and capacity.per is not None:
        codes: dict[str, int] = {}
        seen = engine.profile.seen[capacity.per]
        per = Coded(capacity.per, {s: codes.setdefault(code_key(s), len(codes)) for s in seen})
    return StreamedCases(engine.profile.frame, engine.schema, per)
