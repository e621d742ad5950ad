"""What `lift` found, as plain text."""

from countcost.evaluation.lift_findings import LiftFindings
from countcost.report import lift_text
from countcost.report.lift_grid import lift_grid
from countcost.report.terminal import paragraphs, table


def lift(found: LiftFindings) -> str:
    """What to do and what it is worth, then the lift table."""
    context = f"{lift_text.lift_sample(found)} {lift_text.lift_costs(found)}"
    blocks = [paragraphs([lift_text.best_depth(found)]), table(lift_grid(found))]
    return "\n\n".join([*blocks, paragraphs([context])])
