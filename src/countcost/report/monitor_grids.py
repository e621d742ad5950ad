"""The periods of `monitor` as tables: of text, for the terminal and the page, and of numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from countcost.core.wording import amount, percent
from countcost.evaluation.monitoring.findings import MonitorFindings, Period, RequirementCheck
from countcost.report import monitor_text, sentences
from countcost.report.grid import Grid, requirement_heading
from countcost.report.monitor_text import Words
from countcost.report.terminal import paragraphs, table

_LATEST, _MOST_ACTIONS = 26, 8
_STATES = {True: "ALARM", False: "", None: "waiting"}
_Column = tuple[str, Callable[[Period], str]]


def text(found: MonitorFindings, details: bool) -> str:
    """The answer first, then the latest periods, or with `details` all of them."""
    shown = found.periods if details else found.periods[-_LATEST:]
    context = [*monitor_text.context(found), sentences.entries(found.costs, found.positive)]
    if len(shown) < len(found.periods):
        context.insert(0, f"The tables show the last {len(shown)} periods. --details shows all.")
    blocks = [paragraphs(monitor_text.paragraphs(found)), *map(table, grids(found, shown))]
    return "\n\n".join([*blocks, paragraphs(context)])


def grids(found: MonitorFindings, periods: Sequence[Period]) -> list[Grid]:
    """The cost, the actions with the drift, and any requirements."""
    words = Words(found)
    each = (_costs(words, periods), _actions(words, periods), _requirements(words, periods))
    return [grid for grid in each if len(grid.header) > 1]


def _grid(
    words: Words, title: str, periods: Sequence[Period], columns: Sequence[_Column], note: str
) -> Grid:
    header = [words.found.period or words.found.time, *(head for head, _ in columns)]
    rows = [[one.period, *(cell(one) for _, cell in columns)] for one in periods]
    return Grid(title, header, rows, note.strip())


def _costs(words: Words, periods: Sequence[Period]) -> Grid:
    found, money, note = words.found, words.money, ""

    def cost(one: Period) -> str:
        if one.mean_cost is not None:
            return str(words.costs((one.mean_cost, one.interval))[0])
        if one.bounds is None:
            return "unknown"
        low, high = words.costs(*((end, None) for end in one.bounds[:: money.sign]))
        return f"[{low} to {high}]"

    def guess(side: str) -> Callable[[Period], str]:
        return lambda one: words.cost(getattr(one.estimated, side))

    columns: list[_Column] = [("cases", lambda one: amount(one.cases))]
    if any(one.labelled for one in found.periods):
        if any(one.labelled < one.cases for one in periods):
            columns.append(("labelled", lambda one: percent(one.labelled / one.cases)))
        columns.append((money.noun, cost))
    if any(one.bounds for one in periods):
        note += f"Square brackets hold the least and most the {money.noun} can turn out to be. "
    sides = [side for side, value in vars(periods[0].estimated).items() if value is not None]
    columns += [(side.replace("_", "\n"), guess(side)) for side in sides]
    if sides:
        note += "Covariate shift is the estimate without outcomes if the mix of cases has moved"
        note += ", and label shift if the class shares have." if sides[1:] else "."
    if words.last_judged is not None:
        columns.append(("alarm", lambda one: _STATES[one.alarm]))
    grid = _grid(words, f"{money.noun.capitalize()}, {_in(words)}", periods, columns, note)
    # With large amounts, these give way so that the alarm stays beside the cost.
    spare = [j for j, (head, _) in enumerate(columns, start=1) if head in ("cases", "labelled")]
    return replace(grid, spare=spare)


def _in(words: Words) -> str:
    return f"in {words.per}" if words.found.costs.unit else words.per


def _actions(words: Words, periods: Sequence[Period]) -> Grid:
    found, note = words.found, ""

    def share(action: str) -> Callable[[Period], str]:
        return lambda one: percent(one.action_shares[action])

    by_use = sorted(found.actions, key=lambda a: -sum(one.action_shares[a] for one in periods))
    shown = [action for action in found.actions if action in by_use[:_MOST_ACTIONS]]
    columns: list[_Column] = [(action, share(action)) for action in shown]
    if by_use[_MOST_ACTIONS:]:
        note = f"These are the {_MOST_ACTIONS} commonest of {len(by_use):,} actions. "
    if found.promised is None:
        return _grid(words, "Actions", periods, columns, note)
    columns += [
        ("PSI", lambda one: f"{one.psi:.3f}"),
        ("noise up to", lambda one: f"{one.psi_limit:.3f}"),
        ("drift", lambda one: "yes" if one.drift else ""),
    ]
    what = "the scores' bands" if found._has_bands else "the actions"
    note += f"PSI is the population stability index of {what}."
    grid = _grid(words, "Actions and drift", periods, columns, note)
    learned = ["as learned", *(percent(found.promised.action_shares[a]) for a in shown), "", "", ""]
    return Grid(grid.title, grid.header, [learned, *grid.rows], grid.note)


def _requirements(words: Words, periods: Sequence[Period]) -> Grid:
    def value(check: RequirementCheck, is_total: bool) -> str:
        shown = "unknown" if check.value is None else (amount if is_total else percent)(check.value)
        return f"BROKEN {shown}" if check.broken else shown

    def cell(place: int, is_total: bool) -> Callable[[Period], str]:
        return lambda one: value((one.requirements or ())[place], is_total)

    wanted = enumerate(words.found._rule.requirements)
    columns = [
        (requirement_heading(one.text), cell(place, bool(one.amount))) for place, one in wanted
    ]
    note = (
        "A period can miss a bound by chance. BROKEN means that recent periods show it beyond that."
    )
    return _grid(words, "Requirements", periods, columns, note)


def makers(found: MonitorFindings) -> dict[str, Callable[[], pl.DataFrame]]:
    """What makes each table of numbers, by name. Columns bear the names of the JSON keys."""

    def row(one: Period) -> dict[str, Any]:
        plain = ("period", "cases", "labelled", "psi", "psi_limit", "drift", "mean_cost")
        (low, high), (least, most) = (ends or (None, None) for ends in (one.interval, one.bounds))
        values = {key: getattr(one, key) for key in plain} | {"low": low, "high": high}
        values |= {"bounds_low": least, "bounds_high": most, "class_mix": one.class_mix}
        return values | vars(one.estimated) | {"alarm": one.alarm}

    tables: dict[str, list[dict[str, Any]]] = {
        "periods": [row(one) for one in found.periods],
        "action_shares": [
            {"period": one.period, "action": action, "share": share}
            for one in found.periods
            for action, share in one.action_shares.items()
        ],
        "requirements": [
            {"period": one.period, **vars(check)}
            for one in found.periods
            for check in one.requirements or ()
        ],
    }
    kinds: dict[str, Any] = dict.fromkeys(("period", "action", "requirement"), pl.String)
    kinds |= dict.fromkeys(("drift", "alarm", "broken"), pl.Boolean)
    return {
        name: partial(pl.DataFrame, rows, {key: kinds.get(key, pl.Float64) for key in rows[0]})
        for name, rows in tables.items()
        if rows
    }
