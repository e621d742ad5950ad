"""A streamed table's cases as arrays, a batch at a time, to be decided."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from countcost.core.ops import NUMPY
from countcost.engines.batches import recode
from countcost.engines.building import build_rows
from countcost.engines.counting import Counted, changed
from countcost.engines.stream import Stream
from countcost.problem.engine import Engine
from countcost.problem.rows import Rows
from countcost.problem.schema import Schema
from countcost.tables.cells.columns import complete_columns
from countcost.tables.formats.part import damage


@dataclass(frozen=True)
class StreamedCases:
    """A stream, and the schema that makes rows of it."""

    stream: Stream
    schema: Schema

    @property
    def periods(self) -> int:
        return 1 if self.schema.period is None else len(self.schema.period.names)

    def batches(self, *, whole: bool = False) -> Iterator[tuple[pl.DataFrame, Rows]]:
        """Each batch's cells, in every column if `whole` is set, and its rows."""
        stream = self.stream
        own, start = stream.own(stream.labels, stream.numbers), 0
        source = stream.whole_rows() if whole else stream.batches(own)
        with damage(stream.table.name, "a table"):
            for batch in stream.watched(source, "Deciding" if whole else "Reading"):
                read = batch.read(own, stream.labels, stream.numbers)
                read = complete_columns(read.labels, read.numbers, read.rows, read.locate)
                number = np.arange(start, start + read.rows)
                rows = build_rows(self.schema, NUMPY, number, read.numbers, partial(recode, read))
                start += read.rows
                yield batch.cells, rows
        if start != stream.size:
            raise changed()


def cases_of(engine: Engine) -> StreamedCases:
    """The cases behind the engine of a streamed table."""
    assert isinstance(engine, Counted) and isinstance(engine.profile.frame, Stream)
    return StreamedCases(engine.profile.frame, engine.schema)
