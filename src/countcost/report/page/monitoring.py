"""A policy's record, as a page and for a notebook."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from countcost.core.rounding import Rounded
from countcost.evaluation.monitoring.findings import MonitorFindings
from countcost.report import monitor_grids, monitor_text, sentences
from countcost.report.as_json import plain
from countcost.report.charts.watched import Watched
from countcost.report.monitor_text import Words
from countcost.report.notices import warning_lines
from countcost.report.page import pieces, rendering
from countcost.report.page.answer import Answer, Tile
from countcost.report.page.reproduce import program

_LATEST = 12


def page(found: MonitorFindings, how: Sequence[str]) -> str:
    """The whole page. `how` holds the lines of the command or program that gives it again."""
    texts = [text for text in (monitor_text.record(found), *monitor_text.findings(found)) if text]
    return rendering.filled(
        found,
        replace(_answer(found, " ".join(texts[:2])), more=texts[2:]),
        how,
        context=monitor_text.context(found),
        leading=rendering.pictures_of(Watched(found)),
        tables=monitor_grids.grids(found, found.periods),
    )


def fragment(found: MonitorFindings) -> str:
    """The answer and the latest periods."""
    more = len(found.periods) > _LATEST
    return pieces.fragment(
        [
            *monitor_text.paragraphs(found),
            *monitor_grids.grids(found, found.periods[-_LATEST:]),
            *[f'These are the last {_LATEST} periods. .table("periods") has all.'] * more,
            sentences.entries(found.costs, found.positive),
            *warning_lines(found.warnings),
        ]
    )


def python_call(keywords: Mapping[str, Any]) -> list[str]:
    """The lines of a program that gives the result again, from the keywords of `monitor`."""
    given = (f"{key}={plain(value)!r}" for key, value in keywords.items())
    notes = ["# data is the same table as before, and policy the same saved policy."]
    return program("cc.monitor", ["data", "policy=policy", *given], notes)


def _answer(found: MonitorFindings, lead: str) -> Answer:
    words, unit = Words(found), found.costs.unit or ""
    noun, change, promised = words.money.noun.capitalize(), found.change, found.promised

    def tile(title: str, figure: Rounded) -> Tile:
        limits = f"95% interval {figure.limits}" if figure.limits else "Too few for an interval"
        return Tile(title, figure.figure, unit, limits)

    titles = [f"{noun} per 1,000 cases {words.span(change.first, change.last)}"] if change else []
    titles += ["Promised per 1,000 cases"] if promised else []
    estimates = [(one.mean_cost, one.interval) for one in (change, promised) if one]
    tiles = list(map(tile, titles, words.costs(*estimates)))
    if (again := found.relearning) is not None:
        (saving,) = words.amounts((again.mean_saving, again.interval))
        tiles.append(tile(f"{words.money.saving.capitalize()} from learning it again", saving))
    return Answer(monitor_text.headline(found), lead, tiles=tiles, steps=_steps(words))


def _steps(words: Words) -> list[str]:
    found, again = words.found, words.found.relearning
    if found.alarm is None and not words.broken:
        return []
    if words.broken:
        steps = ["Learn the policy again on recent cases, with the same requirements."]
    elif again is not None and again.interval is not None and again.interval[0] > 0:
        steps = [
            "Learn the policy again on the cases since the change, once you expect it to last."
        ]
    elif again is not None:
        steps = [
            "Look for the cause in the cases or the model.",
            "A new policy on the same scores is not shown to help. If the change lasts, renew the "
            "promise or train the model again.",
        ]
    else:
        steps = ["Look for the cause in the cases or the model."]
    return [*steps, "First rule out a fault in the data, such as a column that changed its scale."]
