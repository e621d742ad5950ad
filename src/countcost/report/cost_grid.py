"""The costs as a table."""

from countcost.core.costs import Costs
from countcost.core.money import money_of
from countcost.report.arithmetic import number
from countcost.report.grid import Grid


def cost_grid(costs: Costs) -> Grid:
    """The entries as the user gave them, with the classes down and the actions across."""
    money = money_of(costs)
    rows = [
        [label, *(e if isinstance(e, str) else number(e) for e in map(money.entry, entries))]
        for label, entries in zip(costs.classes, costs.entries, strict=True)
    ]
    across = "predicted" if costs.actions == costs.classes else "action"
    title = f"{money.entries} per case" + (f", in {costs.unit}" if costs.unit else "")
    return Grid(title, [f"actual \\ {across}", *costs.actions], rows)
