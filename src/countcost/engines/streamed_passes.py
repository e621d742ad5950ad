"""One pass over a stream: each batch answers every waiting query in NumPy, as rows in memory do."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from countcost.core import threads
from countcost.core.ops import NUMPY
from countcost.core.types import Column
from countcost.engines import batches, memory
from countcost.engines.building import build_rows
from countcost.engines.compiling import ROW
from countcost.engines.counting import check_digests, number_columns
from countcost.engines.sharing import Asked, SharedPasses
from countcost.engines.tracing import inputs_of
from countcost.problem.engine import Totals
from countcost.problem.schema import Coded
from countcost.tables.cells.columns import Columns

_MERGED_EVERY = 8


def one_pass(stream: batches.Batched, engine: SharedPasses, asked: Sequence[Asked]) -> list[Totals]:
    """Only the columns that the answers depend on are read. A plain number stands for any other."""
    schema, coded = engine.schema, engine.coded
    used = inputs_of(chain.from_iterable(one.columns for one in asked))
    labels = list({coded[j].column: None for j in used.get("label", ())})
    numbers = used.get("number", [])
    unread = dict.fromkeys(number_columns(schema), np.float64(1))
    # The first batch shows how long a run suits each query. Sums then round alike every time.
    runs = [memory.run_for(None)] * len(asked)

    def answer(start: int, read: Columns) -> tuple[list[Totals], dict[str, int]]:
        def codes(one: Coded) -> Column:
            return batches.recode(read, one) if one.column in read.labels else np.int8(0)

        number = np.arange(start, start + read.rows) if ROW in used else np.int64(0)
        rows = build_rows(schema, NUMPY, number, unread | dict(read.numbers), codes)
        if schema.options.folds:
            rows = replace(rows, fold=memory.folds_of(schema.split.fold, rows, read.rows))
        found = []
        for one, run in zip(asked, runs, strict=True):
            spans = threads.blocks(read.rows, run)
            found.append(memory.merged([memory.answered(one.ask, rows, span) for span in spans]))
        if not start:
            runs[:] = map(memory.run_for, found)
        return found, batches.digests(read, start) if ROW in used else {}

    parts: list[list[Totals]] = []
    digests = []
    for totals, more in stream.each(answer, labels, numbers):
        parts.append(totals)
        digests.append(more)
        if len(parts) > _MERGED_EVERY:
            parts = [_merged(parts)]
    check_digests(stream.digests, batches.added(digests))
    return _merged(parts)


def _merged(parts: Sequence[Sequence[Totals]]) -> list[Totals]:
    return [memory.merged(same) for same in zip(*parts, strict=True)]
