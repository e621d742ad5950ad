"""Requirements: each is a usage for every class and action, and a bound."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from countcost.core.costs import Costs
from countcost.core.errors import InputError, listing, quote
from countcost.core.labels import Names
from countcost.core.rounding import round_up
from countcost.core.types import Bools, Column, Floats
from countcost.core.wording import typed_share
from countcost.policy.cases import Cases

Cells: TypeAlias = tuple[tuple[bool, ...], ...]

CONFIDENCE = 0.95
FORMS = (
    "The forms are 'recall >= 90%' (also specificity, fpr, precision, npv and accuracy), "
    "'share(approve) >= 70%', 'share(review, of=fraud) >= 50%', 'rate(bad, among=approve) <= 8%' "
    "and 'total(minutes, among=review) <= 480'."
)
_PARTS = re.compile(
    r"\s*([A-Za-z]+)\s*(?:\((.*)\))?\s*(>=|<=|≥|≤|>|<)\s*([^<>=()]+?)\s*", re.DOTALL
)
_QUALIFIED = re.compile(r"(.*?)\s*,\s*(of|among)\s*=\s*(.*)", re.DOTALL)
# Each name for two classes: its form, whether it is about the positives, and about flagging.
_RATES = {
    "recall": ("share", True, True),
    "sensitivity": ("share", True, True),
    "specificity": ("share", False, False),
    "fpr": ("share", False, True),
    "precision": ("rate", True, True),
    "ppv": ("rate", True, True),
    "npv": ("rate", False, False),
}


@dataclass(frozen=True)
class Requirement:
    """The weight of the cases in the cells `counted`, over that of those in the cells `among`,
    is `at_least` or else at most `bound`. The cells are by class and action.

    With an `amount`, which is a formula, the value is its total over the cases that are counted.
    """

    text: str
    bound: float
    at_least: bool
    counted: Cells
    among: Cells
    amount: str | None = None

    @property
    def sign(self) -> int:
        """1 if a greater value is worse, and -1 if it is better."""
        return -1 if self.at_least else 1

    @property
    def usage(self) -> Floats:
        """What a case of each class and action adds to a sum that must not be above zero.

        For a total it is per unit of `amount`, and leaves out the bound, which no action changes.
        """
        allowed = 0.0 if self.amount else self.bound * np.array(self.among)
        return np.asarray(self.sign * (np.array(self.counted) - allowed))

    @property
    def is_monotone(self) -> bool:
        """Whether giving one action to more cases moves the value one way only."""
        counted, among = np.array(self.counted), np.array(self.among)
        return bool((among == among[:, :1]).all() and counted.any(axis=0).sum() == 1)

    @property
    def needs_classes(self) -> bool:
        """Whether its value depends on the cases' classes, and not only on their actions."""
        return len(set(self.counted)) > 1 or len(set(self.among)) > 1

    def is_met_by(self, value: float) -> bool:
        """Whether a value is on the right side of the bound. An undefined one is not."""
        return bool(value >= self.bound if self.at_least else value <= self.bound)

    def loosened(self, bound: float) -> float:
        """A bound to three digits, rounded to the side on which it is easier to meet."""
        return self.sign * round_up(self.sign * bound, 3) + 0.0

    def worded(self, bound: float) -> str:
        """Its text with another bound, as that would be typed."""
        parts = _PARTS.fullmatch(self.text)
        assert parts is not None
        shown = f"{bound:.12g}" if self.amount else f"{100 * bound:.12g}%"
        return self.text[: parts.start(4)] + shown

    def expected_usage(self, probabilities: Sequence[Column], cases: Cases) -> list[Column]:
        """Each action's expected usage, row by row."""
        usage: list[Column] = []
        for by_class in self.usage.T.tolist():
            # Probabilities add up to 1 only nearly, and that must not settle a tie.
            alike = len(set(by_class)) == 1
            terms = (p * u for p, u in zip(probabilities, by_class, strict=True) if u)
            mean = by_class[0] if alike else sum(terms)
            is_scaled = self.amount is not None and any(by_class)
            usage.append(mean * cases.numbers[self.amount or ""] if is_scaled else mean)
        return usage


def confidence_of(given: object) -> float:
    """The confidence, as it was typed."""
    value = CONFIDENCE if given is None else typed_share(given)
    if not 0.5 <= value < 1:
        raise InputError(f"The confidence is {quote(given)}. Give from 50% to under 100%, as 95%.")
    return value


def amount_in(text: str) -> str | None:
    """The formula that a requirement totals, which must be loaded before it can be parsed."""
    name, inside, _, _ = _split(text)
    return _arguments(inside)[0] if name == "total" and inside else None


def parse_requirement(
    text: str, costs: Costs, positive: int | None, flagging: int | None
) -> Requirement:
    """Read a requirement. `positive` and `flagging` index the costs' classes and actions."""
    name, inside, at_least, bound = _split(text)
    first, word, second = _arguments(inside)
    shape = len(costs.classes), len(costs.actions)

    def cells(label: int | None = None, action: int | None = None) -> Bools:
        rows, columns = np.indices(shape)
        return np.asarray(
            ((rows == label) | (label is None)) & ((columns == action) | (action is None))
        )

    def find(what: str, names: Sequence[str]) -> Callable[[str], int]:
        def index(written: str) -> int:
            place = Names(names).find(written)
            place = Names(names).find(written.strip("\"'`")) if place is None else place
            if place is None:
                raise _refusal(
                    text, f"names no {what} {quote(written)}: they are {listing(names)}."
                )
            return place

        return index

    label_of, action_of = find("class", costs.classes), find("action", costs.actions)
    amount = None
    if name in _RATES and not inside:
        if positive is None or flagging is None:
            raise _refusal(text, "needs two classes, a positive one, and two actions.")
        form, of_positives, flags = _RATES[name]
        label = positive if of_positives else 1 - positive
        action = flagging if flags else 1 - flagging
        counted, among = (
            cells(label, action),
            cells(label) if form == "share" else cells(None, action),
        )
    elif name == "accuracy" and not inside:
        if costs.actions == costs.classes:
            counted = np.eye(shape[0], dtype=bool)
        elif positive is not None and flagging is not None:
            counted = cells(positive, flagging) | cells(1 - positive, 1 - flagging)
        else:
            raise _refusal(text, "needs an action for each class.")
        among = cells()
    elif name == "share" and first and word in ("", "of"):
        of = label_of(second) if word else None
        counted, among = cells(of, action_of(first)), cells(of)
    elif name == "rate" and word == "among":
        counted, among = cells(label_of(first), action_of(second)), cells(None, action_of(second))
    elif name == "total" and word == "among":
        counted, among, amount = cells(None, action_of(second)), cells(), first
    else:
        raise _refusal(text, "cannot be read.")
    value = typed_share(bound)
    if not (math.isfinite(value) and "%" not in bound if amount else 0 <= value <= 1):
        wanted = "a plain number, such as 480" if amount else "a share, such as 90% or 0.9"
        raise _refusal(text, f"has the bound {quote(bound)}, and needs {wanted}.")
    tables = (tuple(map(tuple, table.tolist())) for table in (counted, among))
    return Requirement(" ".join(text.split()), value, at_least, next(tables), next(tables), amount)


def _split(text: str) -> tuple[str, str, bool, str]:
    """The name, what is in its brackets, whether the bound is a least value, and the bound."""
    if not isinstance(text, str) or not (parts := _PARTS.fullmatch(text)):
        raise _refusal(text, "cannot be read. In a shell, put it in quotes.")
    return parts[1].lower(), (parts[2] or "").strip(), parts[3] in (">=", "≥", ">"), parts[4]


def _arguments(inside: str) -> tuple[str, str, str]:
    found = _QUALIFIED.fullmatch(inside)
    return (found[1], found[2], found[3]) if found else (inside, "", "")


def _refusal(text: object, problem: str) -> InputError:
    return InputError(f"The requirement {quote(text)} {problem} {FORMS}")
