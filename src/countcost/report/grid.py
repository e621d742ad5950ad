"""A table of text, for the terminal and the page alike."""

from collections.abc import Sequence
from dataclasses import dataclass

from countcost.evaluation.findings import Findings, ModelResult


@dataclass(frozen=True)
class Grid:
    """A table whose first column names its rows. A header may break into lines at "\\n".

    `spare` lists the columns that can go when space is short, the least needed first.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    spare: Sequence[int] = ()


def ordered(found: Findings) -> dict[str, ModelResult]:
    """The models, cheapest on new cases first, unless they cannot be compared."""
    if found.verdict is None:
        return found.models
    return dict(sorted(found.models.items(), key=lambda item: item[1].expected.mean_cost))
