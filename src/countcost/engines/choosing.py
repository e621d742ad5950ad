"""Where the rows are counted: in memory, in a stream, or on the engine that holds them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from countcost.core.errors import InputError, Notice, quote
from countcost.engines.engine_table import EngineTable, engine_of
from countcost.engines.loading import Arrays, WholeTable
from countcost.problem.options import Options
from countcost.problem.roles import ROLES, flag_of
from countcost.problem.schema import CaseSource, Loaded
from countcost.tables.table import open_table

# A table is streamed if it would take more than this in memory, by the estimates below.
MEMORY_BUDGET = 1_400 * 2**20
_PER_ROW, _PER_LABEL, _PER_NUMBER, _PER_CELL = 40, 8, 56, 64


def _learns(options: Options) -> bool:
    return options.folds and any(options.learns(*model) for model in options.models)


def _capped_policy(options: Options) -> str | None:
    """The saved policy whose capacity needs the rows at hand, if there is one."""
    if options.saved and options.saved.capacity and (options.actual or options.watching):
        return "the policy"
    if options.against and options.against.rule and options.against.rule.capacities:
        return "the policy in --against (against=)"
    return None


def _reasons_for_memory(options: Options, costliest: int) -> Iterator[str]:
    """What needs the rows at hand, and so is refused on an engine and loads a large file whole."""
    roles = {f"{flag_of(keyword)} ({keyword}=)": ROLES[keyword] for keyword in options.roles}
    if policy := _capped_policy(options):
        yield f"the capacity of {policy} puts every case in line"
    if options.capacity and (options.actual is not None or options.watching):
        yield "--capacity (capacity=) puts every case in line"
    yield from (f"{name} {why}" for name, role in roles.items() if (why := role.needs_memory))
    if options.requirements and not options.watching:
        if options.keeps_unlabelled:
            yield "--require (require=) with missing outcomes weighs every case that was seen"
        if options.is_split:
            yield "--require (require=) with --test or --time searches every stretch of rows"
        if options.count is not None:
            yield "--require (require=) with --count (count=) shares out each row's cases"
    if options.adjust_for:
        yield "--adjust-for (adjust_for=) looks at every value of its column"
    if costliest:
        yield "--costliest (costliest=) lists single cases"
    if _learns(options):
        for name, role in roles.items():
            if role.needs_memory_to_learn:
                yield f"{name} {role.needs_memory_to_learn}"


def _why_in_memory(options: Options, costliest: int) -> str | None:
    return next(_reasons_for_memory(options, costliest), None)


def open_cases(data: Any, costliest: int = 0) -> tuple[CaseSource, tuple[Path, ...]]:
    """The source for a path or a frame, and the files behind it."""
    if engine_of(data) is not None:
        return OnEngine(data, costliest), ()
    table = open_table(data)
    return LocalTable(table, costliest), table.paths


def refuse_engine(data: Any, what: str) -> None:
    """Refuse an engine's frame where the result would hold every row."""
    if (engine := engine_of(data)) is not None:
        raise InputError(
            f"{what} needs every row in memory, so it does not take a {engine} table. Collect it "
            "into pandas or Polars first or, to decide its cases there, give it to Policy.decide."
        )


@dataclass(frozen=True)
class LocalTable(WholeTable):
    """A table that is streamed if it is large. With `copied`, all its cells will be written out."""

    costliest: int = 0
    copied: bool = False

    def load(self, labels: Sequence[str], numbers: Sequence[str], options: Options) -> Loaded:
        if not self._is_large(len(labels), len(numbers)):
            return self._in_memory(labels, numbers, options)
        from countcost.engines import counting, stream

        reason = _why_in_memory(options, self.costliest)
        if (reason := reason or self.table.why_in_memory([*labels, *numbers])) is None:
            try:
                return stream.profile_of(self.table, labels, numbers, options)
            except counting.NeedsMemory as error:
                reason = str(error)
        loaded = self._in_memory(labels, numbers, options)
        assert isinstance(loaded, Arrays)
        message = f"All of {self.table.name} was loaded into memory, not streamed, as {reason}."
        notices = (*loaded.read.notices, Notice("not_streamed", message))
        return replace(loaded, read=replace(loaded.read, notices=notices))

    def _in_memory(self, labels: Sequence[str], numbers: Sequence[str], options: Options) -> Loaded:
        table = self.table if self.copied else self.table.only([*labels, *numbers])
        return WholeTable(table).load(labels, numbers, options)

    def _is_large(self, labels: int, numbers: int) -> bool:
        table = self.table
        # A lazy frame's decisions are returned whole, and only one run of it has one order.
        if not table.is_lazy or (self.copied and not table.paths):
            return False
        size = table.estimated_rows * (_PER_ROW + _PER_LABEL * labels + _PER_NUMBER * numbers)
        if self.copied:
            size += max(table.estimated_rows * len(table.columns) * _PER_CELL, 8 * table.size)
        return size > MEMORY_BUDGET


class OnEngine(EngineTable):
    """A DuckDB relation, or a Dask or Spark frame, whose rows are counted where they are."""

    def __init__(self, native: Any, costliest: int) -> None:
        super().__init__(native)
        self._costliest = costliest

    def load(self, labels: Sequence[str], numbers: Sequence[str], options: Options) -> Loaded:
        from countcost.engines import counting, dask, ordering, spark, sql

        if (reason := _why_in_memory(options, self._costliest)) is not None:
            frozen = "Give policy.freeze(), whose capacity is a price"
            raise self._refusal(reason, frozen if _capped_policy(options) else "Leave that out")
        if options.drop_missing:
            raise self._refusal("drop_missing= renumbers the rows", "Filter out incomplete rows")
        for name in numbers if self.engine != "Dask" else ():
            if self.holds_vectors(name):
                raise InputError(
                    f"The column {quote(name)} holds vectors. If they are probabilities, give it "
                    f"as proba=, or take one of them: {quote(f'{name}[1]')}."
                )
        native, positions = self.laid_out([*labels, *numbers])
        try:
            if self.engine == "Dask":
                return dask.profile_of(native, positions, labels, numbers, options)
            if self.engine == "Spark":
                return spark.profile_of(native, positions, labels, numbers, options)
            relation = sql.relation_of(ordering.dialect_for(native), native, positions, numbers)
            return sql.profile_of(relation, labels, numbers, options)
        except counting.NeedsMemory as error:
            is_many = "distinct values" in str(error)
            remedy = "Put them into days or bands there" if is_many else "Cast it to numbers"
            raise self._refusal(str(error), remedy) from None

    def _refusal(self, reason: str, remedy: str) -> InputError:
        return InputError(
            f"This cannot be counted on {self.engine}, as {reason}. {remedy}, or collect the "
            "table into pandas or Polars first."
        )
