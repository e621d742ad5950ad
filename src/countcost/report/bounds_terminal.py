"""Bounds as plain text."""

from countcost.core.money import money_of
from countcost.evaluation.findings import Findings
from countcost.report import bounds_text, figures, sentences
from countcost.report.arithmetic import line, plus
from countcost.report.terminal import paragraphs, table
from countcost.report.working import section


def evaluation(found: Findings, details: bool = False) -> str:
    """The answer first, then the figures behind it."""
    answer = paragraphs([*bounds_text.paragraphs(found), *bounds_text.steps(found)])
    costs = paragraphs([sentences.entries(found.costs, found.positive)])
    return "\n\n".join([answer, *map(table, bounds_text.grids(found, details)), costs])


def working(found: Findings) -> str:
    """Each model's bounds as sums."""
    money = money_of(found.costs)
    opening = (
        f"Working, on the cases given. Each sum starts with the {money.noun} of the cases that are "
        "not unknown. Then, action by action, every unknown case has the class that makes its "
        f"{money.noun} least, or most."
    )
    blocks = [paragraphs([opening])]
    for name, model in bounds_text.models(found).items():
        parts = [(model.known_total_cost,) * 2, *(one.bounds for one in model.unknown)]
        ends = zip(*filter(None, map(money.interval, parts)), strict=True)
        lines = [
            line(label, plus(figures.settled(found, term) for term in terms))
            for label, terms in zip(("Least", "Most"), ends, strict=True)
        ]
        blocks.append(section(f"What {name} {money.costs}", lines))
    return "\n\n".join(blocks)
