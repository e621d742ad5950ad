"""Forced actions: rules such as "decline if age < 18", which come before any model."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from countcost.core.errors import InputError, quote
from countcost.core.labels import Names
from countcost.core.types import Column
from countcost.policy.cases import Cases

# The first "if" that is not inside a quoted action ends the action.
_RULE = re.compile(
    r"""\s*(?:`([^`]+)`|"([^"]+)"|'([^']+)'|(\S.*?))\s+if\b\s*(\S.*?)\s*""", re.I | re.S
)


@dataclass(frozen=True)
class Forced:
    """Cases get `action` where the formula `condition` is not 0, whatever their scores."""

    action: str
    condition: str

    def __str__(self) -> str:
        return f"{self.action} if {self.condition}"

    def holds(self, cases: Cases) -> Column:
        """Whether each case meets the condition."""
        return cases.numbers[self.condition] != 0


def parse_forced(text: object, actions: Sequence[str]) -> Forced:
    """Read "ACTION if CONDITION". The condition is checked when it meets a table.

    >>> parse_forced("Decline if age < 18", ["approve", "decline"])
    Forced(action='decline', condition='age < 18')
    """
    action, condition = _parts(text)
    try:
        return Forced(actions[Names(actions).index(action, "action")], condition)
    except InputError as error:
        raise InputError(f"--force {quote(text)} cannot be used. {error}") from None


def condition_in(text: object) -> str:
    """The formula in "ACTION if CONDITION"."""
    return _parts(text)[1]


def _parts(text: object) -> tuple[str, str]:
    found = _RULE.fullmatch(text) if isinstance(text, str) else None
    if found is None:
        raise InputError(
            f"--force {quote(text)} cannot be read. Write ACTION if CONDITION, in quotes, as in "
            "--force 'decline if age < 18'."
        )
    action, condition = filter(None, found.groups())
    return action, condition


def first_match(forced: Sequence[Forced], cases: Cases) -> Column:
    """The place of the first rule that each case meets, or else the number of rules."""
    match: Column = len(forced)
    for place, rule in reversed(list(enumerate(forced))):
        match = cases.ops.where(rule.holds(cases), place, match)
    return cases.ops.keep(match)


def is_free(forced: Sequence[Forced], cases: Cases) -> Column:
    """Whether each case meets none of the rules, and so is left to the model."""
    return first_match(forced, cases) == len(forced)


def overruled(
    chosen: Column, forced: Sequence[Forced], actions: Sequence[str], cases: Cases
) -> Column:
    """Each case's action: that of the first rule that it meets, or else the one chosen."""
    for rule in reversed(forced):
        chosen = cases.ops.where(rule.holds(cases), actions.index(rule.action), chosen)
    return chosen
