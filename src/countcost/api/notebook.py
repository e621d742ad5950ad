"""How the parts of a result display in a notebook.

The parts are plain dataclasses, from layers that know nothing of tables or HTML. They get their
display here, so a new kind of finding has one without asking. An optional capability calls
`display_parts` when it loads.
"""

from dataclasses import fields, is_dataclass, replace
from functools import cache
from types import ModuleType
from typing import Any, TypeVar

from countcost.core.costs import Costs
from countcost.core.errors import Notice
from countcost.evaluation import findings, lift_findings
from countcost.metrics.confusion import Baseline
from countcost.metrics.cuts import Cut
from countcost.metrics.max_profit import Profit
from countcost.policy.capacity import Capacity, CapacityUse
from countcost.report import part_grids

Value = TypeVar("Value")


def as_html(part: Any) -> str:
    """A part, or several of one kind, as a few short tables."""
    from countcost.report.page import pieces

    return pieces.fragment(part_grids.blocks(part))


class Records(tuple[Any, ...]):
    """A tuple of parts, which displays as one table."""

    __slots__ = ()
    _repr_html_ = as_html


class NamedRecords(dict[str, Any]):
    """A dict of parts, which displays as one table."""

    _repr_html_ = as_html


def displayed(value: Value) -> Value:
    """An equal value, whose tuples and dicts of parts display as tables."""
    found: Any = value
    kind: type = type(value)
    if names := _fields_of_part(kind):
        own = ((name, getattr(found, name)) for name in names)
        changed = {
            name: new
            for name, old in own
            if not isinstance(old, float) and (new := displayed(old)) is not old
        }
        found = replace(found, **changed) if changed else found
    elif isinstance(value, tuple) and value and _is_part(value[0]):
        found = Records(map(displayed, value))
    elif isinstance(value, dict) and _is_part(next(iter(value.values()), None)):
        found = NamedRecords({name: displayed(part) for name, part in value.items()})
    return found  # type: ignore[no-any-return]


def _is_part(value: object) -> bool:
    kind: type = type(value)
    return bool(_fields_of_part(kind))


@cache
def _fields_of_part(kind: Any) -> tuple[str, ...]:
    """No names for a type that is not a part. Many models have thousands of parts."""
    is_part = getattr(kind, "_repr_pretty_", None) is _pretty
    return tuple(field.name for field in fields(kind)) if is_part else ()


def _pretty(part: Any, printer: Any, cycle: bool) -> None:
    printer.text(part_grids.one_line(part))


def display_parts(module: ModuleType, *but: type) -> None:
    """Give each dataclass of a module of findings its display, before any is `displayed`."""
    for kind in vars(module).values():
        is_own = isinstance(kind, type) and kind.__module__ == module.__name__
        if is_own and is_dataclass(kind) and kind not in but:
            _display_part(kind)


def _display_part(kind: Any) -> None:
    kind._repr_html_, kind._repr_pretty_ = as_html, _pretty


setattr(Costs, "_repr_html_", as_html)  # noqa: B010
for _kind in (Baseline, Capacity, CapacityUse, Cut, Notice, Profit):
    _display_part(_kind)
display_parts(findings, findings.Findings, findings.Workings)
display_parts(lift_findings, lift_findings.LiftFindings)
