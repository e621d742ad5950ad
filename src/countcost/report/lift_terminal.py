"""What `lift` found, as plain text."""

from countcost.evaluation.lift_findings import LiftFindings
from countcost.report import lift_text, sentences
from countcost.report.lift_grid import lift_grid
from countcost.report.terminal import paragraphs, table


def lift(found: LiftFindings) -> str:
    """The cheapest depth, then the lift table."""
    context = f"{lift_text.lift_sample(found)} Costs: {sentences.costs(found.costs)}"
    blocks = [paragraphs([lift_text.best_depth(found)]), table(lift_grid(found))]
    return "\n\n".join([*blocks, paragraphs([context])])
