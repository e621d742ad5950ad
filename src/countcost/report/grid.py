"""A table of text, for the terminal and the page alike."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from countcost.core.errors import join_words
from countcost.core.money import money_of
from countcost.evaluation.findings import Findings, ModelResult

MOST_NAMED = 4
_LONG_HEADING = 24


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
    # Whether a long name must not be cut short.
    whole_names: bool = False


def panels(widths: Sequence[int], shown: Sequence[int], most: int) -> list[list[int]]:
    """Some columns in runs no wider than `most`, each led by column 0, which names the rows."""
    runs = [[0]]
    for j in shown[1:]:
        if len(runs[-1]) > 1 and span(widths, [*runs[-1], j]) > most:
            runs.append([0])
        runs[-1].append(j)
    return runs


def span(widths: Sequence[int], chosen: Sequence[int]) -> int:
    """The width of some columns, with two spaces between each."""
    return sum(widths[j] + 2 for j in chosen) - 2


def ordered(found: Findings) -> dict[str, ModelResult]:
    """The models, cheapest on new cases first, unless they cannot be compared."""
    if found.verdict is None:
        return found.models
    return dict(sorted(found.models.items(), key=lambda item: (item[1]._fails, item[1]._ranked_by)))


def some_of(found: Findings, names: Collection[str]) -> str:
    """Some models, for a sentence. Of many, the cheapest are named and the rest are counted."""
    if len(names) <= MOST_NAMED:
        return join_words(names)
    first = [name for name in ordered(found) if name in names][: MOST_NAMED - 1]
    return join_words([*first, f"{len(names) - len(first):,} others"])


def saving_heading(found: Findings) -> str:
    """The heading of a saving on the baseline, which must not be taken for one on an incumbent."""
    return money_of(found.costs).saving + " vs\nbaseline" * (found.incumbent is not None)


def requirement_heading(text: str) -> str:
    """A requirement as a column's heading, with its bound on a line of its own if it is long."""
    return re.sub(r" (?=[<>]=? [^ ]+$)", "\n", text) if len(text) > _LONG_HEADING else text
