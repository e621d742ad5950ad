"""Any part of a result as short tables, under the names of its attributes."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass, replace
from numbers import Real
from typing import Any

from countcost.core.costs import Costs
from countcost.core.errors import Notice, join_words, printable
from countcost.core.wording import amount, exact
from countcost.evaluation.findings import BreakEven
from countcost.report.cost_grid import cost_grid
from countcost.report.grid import Grid

_MOST_ROWS, _MOST_COLUMNS, _MOST_ITEMS = 25, 12, 6


def blocks(part: Any) -> list[str | Grid]:
    """The paragraphs and tables for one part, or for a tuple or dict of them."""
    if isinstance(part, Costs):
        return [_cut(cost_grid(part))]
    if isinstance(part, Notice):
        return [f"Warning: {part.message}"]
    if isinstance(part, BreakEven):
        each = {"cost_ratio": part.cost_ratio, "prevalence": part.prevalence}
        note = "" if part.is_exact else ", from bins of scores"
        return [
            _records(f"{name}, now {amount(one.given)}{note}", one.ranges)
            for name, one in each.items()
        ]
    if isinstance(part, Mapping):
        return [_records("", list(part.values()), list(part))]
    if isinstance(part, tuple) and isinstance(part[0], Notice):
        return [block for notice in part for block in blocks(notice)]
    if isinstance(part, tuple):
        return [_records("", part)]
    values, cells = _attributes(part), _cells(part)
    tables = {name: v for name, v in values.items() if name not in cells and _are_records(v)}
    rest = [name for name in values if name not in cells and name not in tables]
    note = f"It also has {join_words(rest)}." if rest else ""
    own = Grid(type(part).__name__, ["attribute", "value"], list(cells.items()), note)
    return [own, *(_records(name, records) for name, records in tables.items())]


def one_line(part: Any) -> str:
    """A part where there is no HTML, or among others in a list."""
    cells = _cells(part)
    more = ["..."] * (len(cells) < len(_attributes(part)))
    texts = [*(f"{name}: {cell}" for name, cell in cells.items()), *more]
    return printable(f"{type(part).__name__}({'; '.join(texts)})")


def _attributes(part: Any) -> dict[str, Any]:
    """The public ones that apply."""
    values = {f.name: getattr(part, f.name) for f in fields(part) if not f.name.startswith("_")}
    return {name: value for name, value in values.items() if value is not None}


def _cells(part: Any, nested: bool = True) -> dict[str, str]:
    """Each attribute that is short enough for one cell."""
    cells = {name: _cell(name, value, nested) for name, value in _attributes(part).items()}
    return {name: cell for name, cell in cells.items() if cell is not None}


def _cell(name: str, value: Any, nested: bool) -> str | None:
    if isinstance(value, str | bool):
        return str(value)
    if isinstance(value, Real):
        # A rounded threshold would flag other cases.
        return exact(float(value)) if name == "threshold" else amount(float(value))
    if isinstance(value, tuple | list) and all(isinstance(item, str) for item in value):
        more = [f"{len(value) - _MOST_ITEMS:,} more"] * (len(value) > _MOST_ITEMS)
        return join_words([*value[:_MOST_ITEMS], *more]) or "none"
    if isinstance(value, tuple) and name.endswith(("interval", "bounds")):
        return " to ".join(map(amount, value))
    inner = _attributes(value) if is_dataclass(value) else value
    if nested and isinstance(inner, Mapping) and 0 < len(inner) <= _MOST_ITEMS:
        cells = {key: _cell(key, item, False) for key, item in inner.items()}
        if None not in cells.values():
            return ", ".join(f"{key} {cell}" for key, cell in cells.items())
    return None


def _are_records(value: Any) -> bool:
    return isinstance(value, tuple) and bool(value) and all(map(is_dataclass, value))


def _records(title: str, records: Sequence[Any], names: Sequence[str] = ()) -> Grid:
    shown = records[:_MOST_ROWS]
    each = [_cells(record, nested=False) for record in shown]
    # A part that is made only of other parts would have an empty row.
    each = each if any(each) else [_cells(record) for record in shown]
    header = list(dict.fromkeys(name for cells in each for name in cells))
    rows = [[cells.get(name, "") for name in header] for cells in each]
    if names:
        header, rows = ["name", *header], [[n, *row] for n, row in zip(names, rows, strict=False)]
    return Grid(title, header, rows, _first(len(rows), len(records), "rows"))


def _cut(grid: Grid) -> Grid:
    rows = [row[: _MOST_COLUMNS + 1] for row in grid.rows[:_MOST_ROWS]]
    header = grid.header[: _MOST_COLUMNS + 1]
    notes = (
        _first(len(rows), len(grid.rows), "rows"),
        _first(len(header) - 1, len(grid.header) - 1, "columns"),
    )
    return replace(grid, header=header, rows=rows, note=" ".join(filter(None, notes)))


def _first(shown: int, count: int, what: str) -> str:
    return f"The first {shown} of {count:,} {what}." if shown < count else ""
