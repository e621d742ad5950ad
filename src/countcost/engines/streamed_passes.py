"""One pass over a stream: each batch answers every waiting query in NumPy."""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from countcost.core.types import Column
from countcost.engines import batches
from countcost.engines.array_tracing import Calculation, uses_of
from countcost.engines.counting import check_digests
from countcost.engines.extents import extent
from countcost.engines.jottings import Jotter, Jotting
from countcost.engines.sharing import SharedPasses
from countcost.engines.tallies import tally_for
from countcost.engines.tracing import ROW, Expr
from countcost.problem.engine import Query, Totals
from countcost.problem.schema import Coded
from countcost.tables.cells.columns import Columns


class _Counting:
    """A query in a pass. If it wants only some rows, the rest of its work is done on those alone.

    `needs` has what it takes from the calculation on whole batches. Each of the `stages` has the
    uses of a calculation on the rows that are left: for a further condition, or for the tally.
    """

    def __init__(self, query: Query, coded: Sequence[Coded], given: Container[Expr]) -> None:
        self.tally = tally_for(query, coded)
        self._conditions = _conditions(query.wanted) if query.keys else []
        self.needs, *later = [*([one] for one in self._conditions), self.tally.needs]
        self.stages = [uses_of(needs, given) for needs in later]

    def count(self, whole: Calculation, inputs: Mapping[Expr, Column], size: int) -> Any:
        current, kept = whole, None
        for condition, uses in zip(self._conditions, self.stages, strict=True):
            met = np.flatnonzero(current.result(condition))
            kept, size = met if kept is None else kept[met], len(met)
            current = Calculation(uses, {e: inputs[e].take(kept) for e in inputs if e in uses})
        return self.tally.count(current.result, size)


def one_pass(
    stream: batches.Batched, jotter: Jotter | None, engine: SharedPasses, queries: Sequence[Query]
) -> list[Totals]:
    """Only the columns that the answers depend on are read.

    Rows that are sure to keep their order have a `jotter`. Any others are checked by digests.
    """
    coded, written = engine.coded, jotter.written if jotter else {}
    countings = [_Counting(query, coded, written) for query in queries]
    needs = [column for one in countings for column in one.needs]
    writing = _worth_jotting(jotter, engine, queries, uses_of(needs, written)) if jotter else {}
    uses = uses_of([*needs, *writing], written)
    used = dict.fromkeys([*uses, *(e for one in countings for own in one.stages for e in own)])
    jotted = [expr for expr in used if expr in written]
    labels, numbers, row = (
        {e: e.arguments[0] for e in used if e.operation == kind and e not in written}
        for kind in ("label", "number", ROW)
    )

    def answer(start: int, read: Columns) -> tuple[list[Any], dict[str, int]]:
        inputs: dict[Expr, Column] = {e: written[e].read(start, read.rows) for e in jotted}
        inputs |= {e: batches.recode(read, coded[j]) for e, j in labels.items()}
        inputs |= {e: read.numbers[name] for e, name in numbers.items()}
        inputs |= {e: np.arange(start, start + read.rows) for e in row}
        whole = Calculation(uses, dict(inputs))
        with np.errstate(all="ignore"):
            counted = [one.count(whole, inputs, read.rows) for one in countings]
            for expr, jotting in writing.items():
                jotting.write(start, whole.result(expr))
        return counted, batches.digests(read, start) if row and not jotter else {}

    digests = []
    names = list({coded[j].column: None for j in labels.values()})
    for counted, more in stream.each(answer, names, list(numbers.values())):
        digests.append(more)
        with np.errstate(all="ignore"):
            for one, part in zip(countings, counted, strict=True):
                one.tally.add(part)
    check_digests(stream.digests, batches.added(digests))
    written.update(writing)
    return [one.tally.totals() for one in countings]


def _conditions(wanted: Column) -> list[Expr]:
    """What the wanted rows meet. In `a & b`, `b` is tried only where `a` holds."""
    if not isinstance(wanted, Expr):
        return []
    is_both = wanted.operation == "and_" and all(isinstance(a, Expr) for a in wanted.arguments)
    return list(wanted.arguments) if is_both else [wanted]


def _worth_jotting(
    jotter: Jotter, engine: SharedPasses, queries: Iterable[Query], worked_out: Container[Expr]
) -> dict[Expr, Jotting]:
    """Later passes may need the classes, the folds, and any actions that are keys here."""
    rows, found = engine.rows(engine.ops), {}
    # A query with extremes is a histogram's, whose keys take no time to work out again.
    keys = [key for query in queries if not query.lows for key in query.keys]
    for key in dict.fromkeys([rows.actual, rows.fold, *keys]):
        is_new = key in worked_out and key not in jotter.written and key.kind == "int"
        if is_new and (jotting := jotter.room(extent(key, engine.coded) or 1)):
            found[key] = jotting
    return found
