"""Capacity: an action is scarce, and goes to the cases that gain most from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import Names
from countcost.core.types import Floats
from countcost.core.wording import typed_share

# 0.29 * 100 is 28.999999999999996, and must still buy 29 cases.
ROUNDING = 1 + 1e-11
PERIODS = ("day", "week", "month", "quarter", "year")


@dataclass(frozen=True)
class Capacity:
    """At most `limit` cases, or that share of them, get `action` for each value of `per`.

    With a `period`, such as "week", that column holds dates, and the limit is for each week.
    """

    action: str
    limit: float
    is_share: bool
    per: str | None = None
    period: str | None = None

    @property
    def _each(self) -> str:
        """What the limit is for, as words to follow it."""
        if self.per is None:
            return ""
        return f" per {self.period} of {self.per}" if self.period else f" per {self.per}"

    def in_periods(self, sizes: Floats, *, whole: bool) -> Floats:
        """What it comes to in periods of these sizes, which may have to be whole cases."""
        places: Floats = sizes * self.limit if self.is_share else np.minimum(sizes, self.limit)
        return np.floor(places * ROUNDING) if whole else places


@dataclass(frozen=True)
class CapacityUse:
    """How much of the capacity a policy used, and what one more place would save.

    `used` is over all the periods, with forced cases; `worth_of_one_more` is the mean for one
    period. `cut` is the threshold that the capacity came to, where a threshold policy ran out;
    with several periods it is the median of those that were full.
    """

    used: float
    periods: int
    full_periods: int
    worth_of_one_more: float
    cut: float | None
    action: str


def parse_capacity(
    given: Mapping[object, object], actions: Sequence[str], per: str | None
) -> tuple[Capacity, ...]:
    """Read {action: limit}, where a limit is a number of cases, a fraction or a percentage."""
    found = tuple(_capacity(action, value, actions, per) for action, value in given.items())
    capped = [one.action for one in found]
    if twice := [action for action in capped if capped.count(action) > 1]:
        raise InputError(f"The action {quote(twice[0])} is capped twice. Give it one capacity.")
    if len(capped) == len(actions):
        raise InputError(
            f"Every action is capped, {listing(capped)}, so a case might be left with none. "
            "Leave one without a capacity."
        )
    return found


def _capacity(action: object, value: object, actions: Sequence[str], per: str | None) -> Capacity:
    limit, is_share = limit_of(value)
    return Capacity(actions[Names(actions).index(action, "action")], limit, is_share, per)


def limit_of(value: object) -> tuple[float, bool]:
    """A capacity as it was typed, and whether it is a share."""
    limit = typed_share(value)
    is_share = "%" in str(value) or 0 < limit < 1
    if not (0 <= limit <= 1 if is_share else limit >= 0 and limit.is_integer()):
        raise InputError(
            f"The capacity {quote(value)} is impossible. Give a whole number of cases, such as "
            "200, or a share of them, such as 5% or 0.05."
        )
    return limit, is_share
