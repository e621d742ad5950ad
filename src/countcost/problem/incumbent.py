"""The incumbent: what decides the cases today, and the margin by which a gate forgives its rival.

A saved policy has classes, actions, costs and periods of its own. Its columns are read with all
the others and travel in the same rows, and `seen_by` gives those rows as it would have read them.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from countcost.core.costs import Costs
from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import Names
from countcost.core.wording import typed_share
from countcost.policy.rules import DecisionRule
from countcost.problem.rows import Entries, Rows

# Its labels and periods have codes of their own, so they travel as roles that no option has.
_LABELS, INCUMBENT_PERIODS = "incumbent's labels", "incumbent's periods"


@dataclass(frozen=True)
class Against:
    """A saved `rule`, or else the column `name`, which holds today's actions."""

    name: str
    rule: DecisionRule | None = None


def margin_of(gate: object) -> float:
    """A gate's margin, as a share of the rival's cost.

    >>> margin_of("1%"), margin_of(0.01), margin_of(0)
    (0.01, 0.01, 0.0)
    """
    margin = typed_share(gate)
    if not 0 <= margin < math.inf:
        raise InputError(
            f"The gate is {quote(gate)}. Give how much dearer the policy may be than what it is "
            "set against, such as 1%, or 0 for no margin."
        )
    if margin >= 1 and "%" not in str(gate):
        raise InputError(
            f"The gate {quote(gate)} could mean {margin:g}% or {100 * margin:g}%. Write it with "
            "its % sign."
        )
    return margin + 0.0


@contextmanager
def blamed_on_incumbent() -> Iterator[None]:
    """Say whose columns or settings a refusal is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"The incumbent cannot be applied. {error}") from None


def action_places(own: Costs, costs: Costs) -> list[int]:
    """Where each of a policy's actions is among those that it will be charged for."""
    classes = {Names(costs.classes).find(label) for label in own.classes}
    if len(own.classes) != len(costs.classes) or classes != set(range(len(costs.classes))):
        raise InputError(
            f"The incumbent is a policy for the classes {listing(own.classes)}, but the classes "
            f"here are {listing(costs.classes)}. Give --against a policy for these classes."
        )
    places = {action: Names(costs.actions).find(action) for action in own.actions}
    if unknown := [action for action, place in places.items() if place is None]:
        raise InputError(
            f"The incumbent can choose {listing(unknown)}, but the costs here are only for "
            f"{listing(costs.actions)}. Give costs for each of its actions, under its names."
        )
    return [place for place in places.values() if place is not None]


def beside(rows: Rows, own: Rows) -> Rows:
    """The rows, carrying the columns of the incumbent's own reading of them."""
    carried = {_LABELS: tuple(own.predicted.values()), INCUMBENT_PERIODS: own.roles.get("per", ())}
    return replace(
        rows,
        numbers={**own.numbers, **rows.numbers},
        texts={**own.texts, **rows.texts},
        roles={**rows.roles, **carried},
    )


def seen_by(rows: Rows, entries: Entries, columns: Sequence[str]) -> Rows:
    """The rows as an incumbent decides them, given its costs and its model's columns."""
    roles = {keyword: values for keyword, values in rows.roles.items() if keyword != "per"}
    roles |= {"per": rows.roles[INCUMBENT_PERIODS]} if rows.roles[INCUMBENT_PERIODS] else {}
    labels = dict(zip(columns, rows.roles[_LABELS], strict=False))
    return replace(rows, entries=entries, predicted=labels, roles=roles)
