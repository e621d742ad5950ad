"""Findings as plain text, 80 columns wide. Users' text is printed, never interpreted."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from countcost.core.costs import in_words
from countcost.core.errors import printable
from countcost.core.money import money_of
from countcost.evaluation.findings import Findings
from countcost.report import (
    figures,
    grid,
    grids,
    incumbent_text,
    policy_text,
    requirement_text,
    sentences,
    switches,
)
from countcost.report.grid import Grid, panels, span

WIDTH = 80
_WIDEST_NAME = 28
_SMALL_CONFUSION = 4
_SMALL_MATRIX = 6


def evaluation(
    found: Findings,
    details: bool = False,
    seed: int = 0,
    threshold_probability: float | str | None = None,
) -> str:
    """The answer first, then the figures behind it."""
    found = incumbent_text.among_models(found)
    name, best = next(iter(grid.ordered(found).items()))
    rule = best._workings.rule
    answer = incumbent_text.paragraphs(found)
    if found.verdict is not None and rule.method != "predicted":
        is_unwise = sentences.loses_to(found) and not sentences.is_the_baseline(found)
        is_unwise = is_unwise or incumbent_text.is_turned_down(found)
        start = "Policy, if it is used all the same" if is_unwise else "Policy"
        start = "The figures are for this policy" if best._fails else start
        answer += [
            f"{start}: {policy_text.policy_of(found, name)}.",
            policy_text.shares(found, name),
        ]
    elif found.verdict is not None:
        answer.append(policy_text.shares(found, name, named=len(found.models) > 1))
    if best.hindsight and rule.threshold is None:
        cut = figures.model_threshold(best, best.hindsight.threshold)
        one, own = (figures.outcome(found, x.total_cost) for x in (best.hindsight, best))
        answer.append(
            f"Best single threshold, in hindsight: {cut}. It {money_of(found.costs).costs} {one}, "
            f"against {own} for this policy."
        )
    if use := policy_text.capacity(found, name):
        answer.append(f"Capacity: {use}")
    answer += requirement_text.notes(found)
    blocks = [paragraphs(answer), table(grids.summary(found), titled=False)]
    blocks += map(table, incumbent_text.grids(found))
    blocks += () if details else map(table, requirement_text.grids(found))
    blocks += () if details else _matrices(found)
    context = [sentences.sample(found), sentences.entries(found.costs, found.positive)]
    context.append(sentences.unit_of_cost(threshold_probability))
    changes = [switches.break_even(found), switches.why_hindsight_differs(found)]
    blocks.append(paragraphs([" ".join(filter(None, context)), *changes]))
    blocks += map(table, grids.leading(found, threshold_probability))
    blocks += map(table, grids.details(found, seed) if details else ())
    # The swaps are part of the answer here, and were shown above.
    blocks += map(table, grids.breakdowns(replace(found, swaps=None), details))
    return "\n\n".join(blocks)


def _matrices(found: Findings) -> Iterator[str]:
    """The small matrices. Those that may have been typed are shown as read, to catch a slip."""
    models, size = grid.ordered(found), max(len(found.classes), len(found.actions))
    if all(model.kind == "predicted" for model in models.values()) and size <= _SMALL_MATRIX:
        is_cut_short = len(in_words(found.costs)) > sentences.MOST_COSTS_SPELT_OUT
        for name, model in models.items():
            is_one_of_several = len(models) > 1 or is_cut_short or bool(model.adjusted_confusion)
            yield table(grids.confusion(name, model), titled=is_one_of_several)
            if model.adjusted_confusion and len(models) == 1:
                yield table(grids.charged(name, model))
        if is_cut_short:
            yield table(grids.entries(found.costs))
    elif len(models) == 1 and len(found.classes) <= _SMALL_CONFUSION:
        ((name, model),) = models.items()
        yield table(grids.charged(name, model), titled=bool(model.adjusted_confusion))


def paragraphs(texts: Iterable[str | None]) -> str:
    """Each text wrapped, on lines of its own. Long words stay whole, so paths can be copied."""
    return "\n".join(
        textwrap.fill(printable(text), WIDTH, break_long_words=False, break_on_hyphens=False)
        for text in texts
        if text
    )


def table(grid: Grid, titled: bool = True) -> str:
    """Aligned columns. A table too wide loses its spare columns, then continues below."""
    heads = [head.split("\n", 1) for head in grid.header]
    depth = max(map(len, heads))
    columns = [
        [_name(line) for line in [""] * (depth - len(head)) + head]
        + [
            _name(row[j]) if j == 0 and not grid.whole_names else printable(row[j])
            for row in grid.rows
        ]
        for j, head in enumerate(heads)
    ]
    widths = [max(map(_width, column)) for column in columns]

    shown = list(range(len(columns)))
    for j in grid.spare:
        if span(widths, shown) > WIDTH:
            shown.remove(j)

    def line(cells: Sequence[str], panel: Sequence[int]) -> str:
        gaps = [" " * (widths[j] - _width(cell)) for j, cell in zip(panel, cells, strict=True)]
        rest = (gap + cell for gap, cell in zip(gaps[1:], cells[1:], strict=True))
        return "  ".join([cells[0] + gaps[0], *rest]).rstrip()

    body = "\n\n".join(
        "\n".join(line(cells, panel) for cells in zip_longest(*(columns[j] for j in panel)))
        for panel in panels(widths, shown, WIDTH)
    )
    parts = [paragraphs([grid.title]) if titled else "", body, paragraphs([grid.note])]
    return "\n".join(part for part in parts if part)


def _name(text: str) -> str:
    """A label, cut in the middle if it is long, since names often differ only at one end."""
    text, half = printable(text), _WIDEST_NAME // 2
    return text if len(text) <= _WIDEST_NAME else f"{text[: half - 2]}...{text[1 - half :]}"


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
