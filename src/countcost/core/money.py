"""The sign and the words in which money is shown: as costs, or as profit if gains were given.

Results always hold costs. Only what is shown turns round. A saving is a difference between two
choices, so it keeps its sign under profit and changes only its name.
"""

from dataclasses import dataclass
from typing import TypeVar

from countcost.core.costs import Costs, Entry, is_profit, negated
from countcost.core.types import Floats

_Figures = TypeVar("_Figures", float, Floats)


@dataclass(frozen=True)
class Money:
    """One vocabulary. Each word's field is named for what it is in costs.

    >>> f"It {PROFIT.costs} {PROFIT.shown(-38.0):g}, so it is the {PROFIT.cheapest}."
    'It earns 38, so it is the most profitable.'
    """

    sign: int
    noun: str
    cost: str
    costs: str
    # The verb in the past: "it cost".
    did: str
    cheaper: str
    cheapest: str
    least: str
    more: str
    saving: str
    save: str
    saves: str
    # What the user's entries are called, as a heading.
    entries: str

    @property
    def is_profit(self) -> bool:
        """Whether higher is better."""
        return self.sign < 0

    def shown(self, cost: _Figures) -> _Figures:
        """A cost, or an array of them, with the sign that it is shown with. Zero has none."""
        return self.sign * cost + 0.0

    def interval(self, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        """The interval of a cost as it is shown, the lower end first."""
        if ends is None:
            return None
        low, high = ends[:: self.sign]
        return self.shown(low), self.shown(high)

    def entry(self, cost: Entry) -> Entry:
        """An entry of the costs, a number or a formula, as the user gave it."""
        return negated(cost) if self.is_profit else cost


COST = Money(
    sign=1,
    noun="cost",
    cost="cost",
    costs="costs",
    did="cost",
    cheaper="cheaper",
    cheapest="cheapest",
    least="least",
    more="more",
    saving="saving",
    save="save",
    saves="saves",
    entries="Costs",
)
PROFIT = Money(
    sign=-1,
    noun="profit",
    cost="earn",
    costs="earns",
    did="earned",
    cheaper="more profitable",
    cheapest="most profitable",
    least="most",
    more="less",
    saving="gain",
    save="gain",
    saves="gains",
    entries="Earnings",
)


def money_of(costs: Costs) -> Money:
    """The vocabulary for results under some costs."""
    return PROFIT if is_profit(costs) else COST


def with_unit(figure: object, costs: Costs) -> str:
    """An amount of money, followed by the costs' unit if they have one."""
    return f"{figure} {costs.unit}" if costs.unit else str(figure)
