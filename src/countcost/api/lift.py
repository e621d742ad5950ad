"""Gains, lift and cost down a ranked list."""

from collections.abc import Iterable, Sequence
from typing import Any

from countcost.api.lift_result import Lift
from countcost.api.opening import joined_stems, open_data
from countcost.api.parameters import documented
from countcost.api.shown import Origin, parts_of, reading_of
from countcost.core.costs import Entry
from countcost.core.errors import InputError, quote
from countcost.evaluation.lift import check_budget, checked_depths, lift_tables
from countcost.problem.given_costs import CostsLike
from countcost.problem.keywords import ColumnNames, is_number, options_of
from countcost.problem.options import Settings
from countcost.problem.problem import resolve


@documented
def lift(
    data: Any,
    *,
    actual: str,
    score: ColumnNames,
    costs: CostsLike = None,
    fn: Entry | None = None,
    fp: Entry | None = None,
    tp: Entry | None = None,
    tn: Entry | None = None,
    profit: bool = False,
    threshold_probability: float | str | None = None,
    rows: str | None = None,
    costs_sheet: str | None = None,
    depth: float | str | Sequence[float | str] = (),
    budget: float | None = None,
    contact_cost: float | None = None,
    positive: object = None,
    classes: Iterable[object] | None = None,
    count: str | None = None,
    weight: str | None = None,
    prevalence: Settings | float = None,
    sheet: str | None = None,
    id: str | None = None,
    no_header: bool = False,
    missing: str | Sequence[str] | None = None,
    drop_missing: bool = False,
) -> Lift:
    """Gains, lift and cost at each depth (the deciles by default), and the cheapest depth.

    The keywords are the flags of `countcost lift`.

    Parameters
    ----------
    depth : float, str or a list of them, optional
        The shares of the list to show, such as 0.1 or "10%".
    budget : float, optional
        The most to spend on contacts. It reaches `budget / contact_cost` cases, and so limits the
        depth.
    contact_cost : float, optional
        What one contact uses of the budget. It adds nothing to the costs, which should already
        hold the price of a contact.

    Examples
    --------
    >>> table = {"bought": [1, 0, 1, 0], "score": [0.9, 0.6, 0.4, 0.1]}
    >>> lift(table, actual="bought", score="score", depth=0.25).models["score"].rows[0].lift
    2.0
    """
    depths = checked_depths(depth)
    for name, value in (("budget", budget), ("contact_cost", contact_cost)):
        if value is not None and not is_number(value):
            raise InputError(f"{name} is {quote(value)}. Give one number, the same for every case.")
    check_budget(budget, contact_cost)
    options = options_of(locals(), folds=False)
    source, options, inputs = open_data(data, options, locals())
    found = lift_tables(resolve(source, options), depths, budget, contact_cost)
    return Lift(
        **parts_of(found),
        _origin=Origin(options, inputs, reading_of(locals()), joined_stems(source)),
        _source=source,
    )
