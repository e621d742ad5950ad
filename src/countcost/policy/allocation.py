"""Allocation: from what a rule or a baseline would choose, to what the cases really get.

Whatever depends on whether an action is forced or capped goes through here. This is the part that
runs on any engine, and `queued_allocation` extends it to capacities.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from countcost.core.errors import Notice
from countcost.core.types import Column, Floats
from countcost.policy.capacity import CapacityUse
from countcost.policy.cases import Chooser
from countcost.policy.forced import Forced, overruled

# Rows are `problem.rows.Rows`, which are `Cases` that also know their place and their own costs.
RowWise = Callable[[Any], Column]


@dataclass(frozen=True, eq=False)
class Assignment:
    """Gives rows their actions.

    `instead` holds, for a capped action, each row's probability of getting it in place of
    `actions`. `shadow_prices` holds what one more place would save: a case that takes a place
    displaces another, which is part of its influence on the total.
    """

    actions: RowWise
    instead: Mapping[int, RowWise] = field(default_factory=dict)
    shadow_prices: Mapping[int, float] = field(default_factory=dict)


class Allocated(NamedTuple):
    """What really happens to these rows, and what happens on average over their orders."""

    in_sample: Assignment
    randomised: Assignment
    uses: tuple[CapacityUse, ...] = ()
    # How many cases each forced action took, and what `freeze` needs.
    forced: tuple[float, ...] = ()
    frozen: Mapping[str, Any] | None = None


class Constant(NamedTuple):
    """One action for every case. With `fills`, capped ones are handed out at random as well."""

    action: int
    assignment: Assignment
    fills: bool = False


class Forcing(NamedTuple):
    """The forced actions, and what they come to on cases whose classes are known.

    `cases` has how many each rule takes. They add `on_constants` to the total cost of giving every
    case each action, and `on_perfect` to that of giving every case its best one.
    """

    rules: tuple[Forced, ...] = ()
    actions: tuple[str, ...] = ()
    cases: tuple[float, ...] = ()
    on_constants: Floats | float = 0.0
    on_perfect: float = 0.0


@dataclass(frozen=True)
class Allocation:
    """No action is capped, so every case that is not forced gets what was chosen for it."""

    forcing: Forcing

    @property
    def capped(self) -> tuple[int, ...]:
        """The actions that a capacity limits."""
        return ()

    def actions(self, chooser: Chooser) -> RowWise:
        """What each row really gets."""
        return self._after_forced(chooser.actions)

    def allocate(self, chooser: Chooser, believed: RowWise) -> Allocated:
        """`believed` gives each action's expected cost, by which a place is valued."""
        assignment = Assignment(self.actions(chooser))
        return Allocated(assignment, assignment, forced=self.forcing.cases)

    def randomised(self, chooser: Chooser, priced_as: Assignment) -> Assignment:
        """The average over the rows' orders, at another assignment's shadow prices."""
        return Assignment(self.actions(chooser))

    def cheapest_constant(self, totals: Floats, order: Sequence[int]) -> Constant:
        """The cheapest way to treat all alike, from each action's total. Ties go by `order`."""
        totals = totals + self.forcing.on_constants
        return self._constant(min(order, key=lambda action: totals[action]))

    def constants(self, totals: Floats, order: Sequence[int]) -> list[Constant]:
        """Every way to treat all cases alike, whether or not it pays."""
        return [self._constant(action) for action in order]

    def least_total(self, uncapped: float) -> float:
        """The cost if the classes were known, given what it would be if nothing limited it."""
        return uncapped + self.forcing.on_perfect

    def among_labelled(self) -> "Allocation":
        """For a choice made by the actual class. A labelled row takes the places of all the cases
        that it stands for, and an unlabelled one takes none."""
        return self

    def allows(self, thresholds: Floats, column: str, flagging: int | None) -> Column:
        """Which thresholds on a column keep within the capacity of every period."""
        return True

    def too_small(self, units: Mapping[str, float]) -> list[Notice]:
        """Why there can be no intervals, given what one case of each class weighs."""
        return []

    def _constant(self, action: int) -> Constant:
        return Constant(action, Assignment(self._after_forced(lambda _: action)))

    def _after_forced(self, chosen: RowWise) -> RowWise:
        rules, actions = self.forcing.rules, self.forcing.actions
        return (lambda rows: overruled(chosen(rows), rules, actions, rows)) if rules else chosen


def precomputed(values: Column) -> RowWise:
    """A column that is already worked out, for rows in memory."""
    return lambda rows: values[rows.span] if rows.span else values
