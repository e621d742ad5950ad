"""Paragraphs and tables for a notebook, with no chart and no script."""

from collections.abc import Sequence

from countcost.report.grid import Grid
from countcost.report.page.rendering import templates


def fragment(blocks: Sequence[str | Grid]) -> str:
    """Each text as a paragraph, and each grid as a table. All of it is escaped."""
    return templates().get_template("pieces.html").render(blocks=blocks)
