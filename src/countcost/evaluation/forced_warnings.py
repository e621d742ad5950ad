"""Warnings about forced actions that these cases defeat."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from countcost.core.errors import Notice, quote
from countcost.core.types import Column
from countcost.core.wording import amount
from countcost.policy.capacity import ROUNDING
from countcost.policy.forced import Forced, first_match
from countcost.problem.engine import Engine, Query, total_of
from countcost.problem.rows import Rows
from countcost.problem.schema import Schema


def unused(engine: Engine, forced: Sequence[Forced], taken: Sequence[float]) -> Iterator[Notice]:
    """A warning for each rule that takes no case."""
    for rule, cases in zip(forced, taken, strict=True):
        if cases:
            continue

        def meeting(rows: Rows, rule: Forced = rule) -> Column:
            return rows.ops.where(rule.holds(rows), rows.count, 0.0)

        why = "No case meets its condition. Check the column's values and units."
        if total_of(engine, meeting):
            why = "An earlier rule takes every case that meets its condition. Check their order."
        yield Notice("forced_unused", f"The forced action {quote(rule)} takes no case. {why}")


def over_capacity(
    engine: Engine, schema: Schema, weight: Callable[[Rows], Column], is_weighted: bool
) -> Iterator[Notice]:
    """A warning for each capacity that the forced cases exceed by themselves."""
    forced = [rule.action for rule in schema.forced]
    capacities = [one for one in schema.capacities if one.action in forced]
    if not capacities:
        return

    def ask(rows: Rows) -> Query:
        match = first_match(schema.forced, rows)
        takes = ([float(action == one.action) for action in [*forced, None]] for one in capacities)
        loads = (weight(rows) * rows.ops.pick(match, each) for each in takes)
        return Query([rows.period] if capacities[0].per else [], [weight(rows), *loads])

    sizes, *loads = engine.totals(ask).sums
    for capacity, load in zip(capacities, loads, strict=True):
        places = capacity.in_periods(sizes, whole=not is_weighted)
        if not (count := int((load > places * ROUNDING).sum())):
            continue
        worst = int(np.argmax(load - places))
        where = f" in {count:,} of the {len(sizes):,} periods, at worst" * (len(sizes) > 1)
        yield Notice(
            "forced_over_capacity",
            f"Forced cases alone exceed the capacity for {quote(capacity.action)}{where} with "
            f"{amount(load[worst])} against room for {amount(places[worst])}. They all get it, so "
            "the cap is broken. Raise the capacity, or narrow the rule.",
        )
