"""What each action costs for each class."""

import copy
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import islice, product
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from countcost.core.errors import InputError, listing, quote
from countcost.core.formulas import constant_value, negation
from countcost.core.labels import Names, label_text, listed_names, need_positive
from countcost.core.public import pickled_by_public_name
from countcost.core.types import Floats
from countcost.core.wording import a_case

Entry: TypeAlias = float | str

# Beyond this, the cubes that intervals need would overflow.
MAX_COST = 1e50
_UNLABELLED = ("positive", "negative")


@pickled_by_public_name
@dataclass(frozen=True, init=False)
class Costs:
    """The cost of each action for each actual class. Lower is better; a reward is negative.

    Parameters
    ----------
    table : mapping
        `{actual class: {action: cost}}`, with at least two of each, and an entry for every pair. A
        cost is a number, or a formula over the case's columns, such as "0.75 * amount".
    unit : str, optional
        What the costs are counted in, such as "EUR". It is only shown.

    Examples
    --------
    >>> costs = Costs({"bad": {"refuse": 0, "lend": 5}, "good": {"refuse": 1, "lend": 0}})
    >>> costs.describe()
    ['refuse costs 1 for a good case', 'lend costs 5 for a bad case']
    """

    classes: tuple[str, ...]
    actions: tuple[str, ...]
    entries: tuple[tuple[Entry, ...], ...]
    unit: str | None
    _labelled: bool
    # Whether the user gave these as gains. The entries are costs all the same.
    _is_profit: bool = field(default=False, compare=False)

    def __init__(self, table: Mapping[Any, Mapping[Any, Entry]], unit: str | None = None) -> None:
        if not isinstance(table, Mapping) or not all(
            isinstance(row, Mapping) for row in table.values()
        ):
            raise InputError(
                "Costs are given by name, as {actual class: {action: cost}}, so that they "
                "cannot be transposed. For two classes, Costs.binary(fn=..., fp=...) is shorter."
            )
        if unit is not None and not isinstance(unit, str):
            raise InputError(f"The unit must be text, such as 'EUR', not {quote(unit)}.")
        classes = listed_names(table, "classes of the costs")
        rows = list(table.values())
        actions = listed_names(rows[0] if rows else (), "actions of the costs")
        if len(classes) < 2 or len(actions) < 2:
            raise InputError(
                f"Costs need at least two classes and two actions, but the classes are "
                f"{listing(classes)} and the actions are {listing(actions)}."
            )
        names = Names(actions)
        entries = tuple(
            _row(label, row, names, classes[0]) for label, row in zip(classes, rows, strict=True)
        )
        self.__dict__.update(
            classes=classes, actions=actions, entries=entries, unit=unit or None, _labelled=True
        )

    @classmethod
    def binary(
        cls, *, fn: Entry, fp: Entry, tp: Entry = 0, tn: Entry = 0, unit: str | None = None
    ) -> "Costs":
        """Two-class costs, which take their labels from the data that they meet.

        Parameters
        ----------
        fn : float or str
            The cost of missing a positive case. Each cost is a number or a formula.
        fp : float or str
            The cost of flagging a negative case.
        tp : float or str, default 0
            The cost of flagging a positive case.
        tn : float or str, default 0
            The cost of leaving a negative case alone.
        unit : str, optional
            What the costs are counted in, such as "EUR". It is only shown.

        Examples
        --------
        >>> Costs.binary(fn=5, fp=1).describe()[0]
        'classifying a positive case as negative costs 5'
        """
        given = {"tp": tp, "fn": fn, "fp": fp, "tn": tn}
        tp, fn, fp, tn = (_entry(value, f"The cost {name}") for name, value in given.items())
        costs = from_rows(_UNLABELLED, _UNLABELLED, [[tp, fn], [fp, tn]], unit)
        costs.__dict__["_labelled"] = False
        return costs

    def describe(self) -> list[str]:
        """The entries other than zero, in plain words."""
        return in_words(self)

    def to_dict(self) -> dict[str, dict[str, Entry]]:
        """The entries as `{class: {action: cost}}`, which `Costs` takes back."""
        return {
            label: dict(zip(self.actions, row, strict=True))
            for label, row in zip(self.classes, self.entries, strict=True)
        }

    def __repr__(self) -> str:
        unit = f", unit={self.unit!r}" if self.unit else ""
        if self._labelled:
            return f"Costs({self.to_dict()!r}{unit})"
        (tp, fn), (fp, tn) = self.entries
        return f"Costs.binary(fn={fn!r}, fp={fp!r}, tp={tp!r}, tn={tn!r}{unit})"


def in_words(costs: Costs, positive: str | None = None, most: int | None = None) -> list[str]:
    """The entries other than zero, as costs or as earnings. `positive` makes them plainer.

    If there are more than `most`, half that many are given and the rest are counted.

    >>> in_words(Costs({"bad": {"bad": 0, "good": 5}, "good": {"bad": 1, "good": 0}}), "bad")
    ['missing a bad case costs 5', 'wrongly flagging a good case costs 1']
    """
    by_class = set(costs.actions) == set(costs.classes)
    down, across = range(len(costs.classes)), range(len(costs.actions))
    cells = product(down, across) if by_class else ((k, a) for a in across for k in down)
    count = sum(len(row) - row.count(0) for row in costs.entries)
    shown = count if most is None or count <= most else most // 2
    phrases, plain = [], _of_two(costs, positive)
    for k, a in islice(((k, a) for k, a in cells if costs.entries[k][a] != 0), shown):
        entry, label, action = costs.entries[k][a], costs.classes[k], costs.actions[a]
        if isinstance(entry, str):
            amount = f"earns {negated(entry)}" if costs._is_profit else f"costs {entry}"
        else:
            verb = "earns" if entry < 0 else "loses" if costs._is_profit else "costs"
            amount = f"{verb} {abs(entry):,.12g}"
        amount += f" {costs.unit}" if costs.unit else ""
        phrases.append(
            f"{_classifying(label, action, plain)} {amount}"
            if by_class
            else f"{action} {amount} for {a_case(label)}"
        )
    phrases += [f"and {count - shown:,} more"] if count > shown else []
    return phrases or [f"nothing {'earns' if costs._is_profit else 'costs'} anything"]


def outcome_name(costs: Costs, label: str, action: str, positive: str | None = None) -> str:
    """Giving an action to a case of some class, as a noun phrase."""
    if set(costs.actions) != set(costs.classes):
        return f"{action} for {a_case(label)}"
    return _classifying(label, action, _of_two(costs, positive))


def _of_two(costs: Costs, positive: str | None) -> str | None:
    return positive if len(costs.classes) <= 2 and positive in costs.classes else None


def _classifying(label: str, action: str, positive: str | None) -> str:
    case = a_case(label)
    if positive is None:
        return f"classifying {case} as {action}"
    if label == positive:
        return f"{'flagging' if action == positive else 'missing'} {case}"
    return f"{'wrongly flagging' if action == positive else 'not flagging'} {case}"


def from_rows(
    classes: Sequence[str],
    actions: Sequence[str],
    rows: Sequence[Sequence[Entry]],
    unit: str | None = None,
) -> Costs:
    """Costs from a matrix with one row per class and one column per action."""
    classes = listed_names(classes, "classes of the costs")
    actions = listed_names(actions, "actions of the costs")
    pairs = zip(classes, rows, strict=True)
    return Costs({label: dict(zip(actions, row, strict=True)) for label, row in pairs}, unit)


def from_profits(gains: Costs) -> Costs:
    """The costs that some gains come to. Results under them are worded as profit."""
    costs = as_profit(gains)
    costs.__dict__["entries"] = tuple(tuple(map(negated, row)) for row in gains.entries)
    return costs


def as_gains(costs: Costs) -> Costs:
    """Some costs written as gains: what `from_profits` takes to give them."""
    gains = from_profits(costs)
    gains.__dict__["_is_profit"] = False
    return gains


def as_profit(costs: Costs) -> Costs:
    """The same costs, marked as having been given as gains."""
    marked = copy.copy(costs)
    marked.__dict__["_is_profit"] = True
    return marked


def is_profit(costs: Costs) -> bool:
    """Whether the user gave gains, and so wants to read of profit."""
    return costs._is_profit


def negated(entry: Entry) -> Entry:
    """Minus an entry. Negating a formula twice gives it back.

    >>> negated(2.0), negated("price - 2"), negated(negated("price - 2")), negated("-(a) + (b)")
    (-2.0, '-(price - 2)', 'price - 2', '-(-(a) + (b))')
    """
    return negation(entry) if isinstance(entry, str) else 0.0 - entry


def listed_classes(costs: Costs | None) -> tuple[str, ...] | None:
    """The classes that the costs name; None if they take their labels from the data."""
    return costs.classes if costs is not None and costs._labelled else None


def bind(
    costs: Costs | None, classes: Sequence[str], positive: str | None, columns: Sequence[str] = ()
) -> Costs:
    """Costs whose rows are exactly `classes`, in that order. None means that every error costs 1.

    Where there is one action per class, the actions take the classes' order and spelling too.
    A formula that uses no column becomes its number, unless it is the name of one of `columns`.
    """
    if not isinstance(costs, Costs | None):
        raise InputError(
            f"The costs are {quote(costs)}. Give a Costs, such as Costs.binary(fn=5, fp=1)."
        )
    if costs is None:
        if len(classes) < 2:
            need_positive(classes, positive)
        return from_rows(classes, classes, (1 - np.eye(len(classes))).tolist())
    if costs._is_profit:
        plain = copy.copy(costs)
        plain.__dict__["_is_profit"] = False
        return as_profit(bind(plain, classes, positive, columns))
    entries = [[_folded(entry, columns) for entry in row] for row in costs.entries]
    if not costs._labelled:
        first = need_positive(classes, positive) == classes[0]
        rows = entries if first else [row[::-1] for row in entries[::-1]]
        return from_rows(classes, classes, rows, costs.unit)
    order = _positions(classes, costs.classes)
    if order is None:
        known = Names(costs.classes)
        missing = [label for label in classes if known.find(label) is None]
        problem = f"have no row for {listing(missing)}" if missing else "list other classes"
        raise InputError(
            f"The costs {problem}: they are for {listing(costs.classes)}, and the classes "
            f"here are {listing(classes)}. Make the two agree."
        )
    across = _positions(classes, costs.actions)
    actions = costs.actions if across is None else classes
    rows = [[entries[k][a] for a in across or range(len(actions))] for k in order]
    return from_rows(classes, actions, rows, costs.unit)


def formula_cells(costs: Costs) -> Iterator[tuple[int, int, str]]:
    """The class, the action and the text of each entry that is a formula."""
    for k, row in enumerate(costs.entries):
        # There may be a million entries, and most rows have no formula.
        if str in map(type, row):
            yield from ((k, a, entry) for a, entry in enumerate(row) if isinstance(entry, str))


def is_constant(costs: Costs) -> bool:
    """Whether every entry is a number."""
    return next(formula_cells(costs), None) is None


def constant_matrix(costs: Costs) -> Floats:
    """The entries as an array of classes by actions. Formulas are refused."""
    for *_, entry in formula_cells(costs):
        raise InputError(
            f"The cost {quote(entry)} is a formula, which needs each case's columns, and "
            "here there are only counts. Give numbers, or use evaluate on the table."
        )
    return np.array(costs.entries, dtype=np.float64)


def flagging_action(costs: Costs, positive: int | None, means: Floats) -> int | None:
    """Which of two actions flags a case: the positive class's own, or else its cheaper one.

    But an action that saves still more on a negative is no action for high scores. A rare class
    whose few amounts happen to be small would otherwise turn a model upside down. `means` holds
    the mean cost of each class and action. Only two classes and two actions have such an action.
    """
    if positive is None or means.shape != (2, 2):
        return None
    actions, label, on_positives = costs.actions, costs.classes[positive], means[positive]
    named = Names(actions).find(label)
    if named is not None:
        return named
    # A formula may well tie on the few cases at hand, and then the negatives tell.
    if (
        on_positives[0] == on_positives[1]
        and costs.entries[positive][0] != costs.entries[positive][1]
    ):
        return int(np.argmax(means[1 - positive]))
    if on_positives[0] == on_positives[1]:
        raise InputError(
            f"The actions {listing(actions)} cost the same for the class {quote(label)}, so "
            f"neither is the one for high scores. Name one of them {quote(label)}."
        )
    cheaper = int(np.argmin(on_positives))
    saves = means[:, 1 - cheaper] - means[:, cheaper]
    return 1 - cheaper if saves[1 - positive] > saves[positive] else cheaper


def _folded(entry: Entry, columns: Sequence[str]) -> Entry:
    if not isinstance(entry, str) or (value := constant_value(entry, columns)) is None:
        return entry
    if not abs(value) <= MAX_COST:
        raise InputError(
            f"The cost {quote(entry)} is not a finite number. Look for a division by zero."
        )
    return value


def _positions(wanted: Sequence[str], among: Sequence[str]) -> list[int] | None:
    """Where each wanted name stands, if the two lists pair off one to one."""
    names = Names(among)
    found = [position for name in wanted if (position := names.find(name)) is not None]
    return found if len(set(found)) == len(wanted) == len(among) else None


def _row(label: str, row: Mapping[Any, Entry], actions: Names, first: str) -> tuple[Entry, ...]:
    if tuple(row) == actions.names and set(map(type, row.values())) == {float}:
        numbers = np.fromiter(row.values(), np.float64) + 0.0
        if np.abs(numbers).max() <= MAX_COST:
            return tuple(numbers.tolist())
    found: dict[int, Entry] = {}
    for action, value in row.items():
        position = actions.find(action)
        if position is None:
            raise InputError(
                f"The class {quote(label)} has a cost for the action {quote(label_text(action))}, "
                f"but {quote(first)} has costs only for {listing(actions.names)}. Correct the "
                "spelling, or give every class a cost for every action."
            )
        if position in found:
            raise InputError(f"The class {quote(label)} has two costs for {quote(action)}.")
        found[position] = _entry(value, f"The cost of {quote(action)} for {quote(label)}")
    missing = [name for position, name in enumerate(actions.names) if position not in found]
    if missing:
        raise InputError(
            f"The class {quote(label)} has no cost for {listing(missing)}. "
            "Give every class a cost for every action, even where it is 0."
        )
    return tuple(found[position] for position in range(len(found)))


def _entry(value: object, subject: str) -> Entry:
    if isinstance(value, str) and value.strip():
        try:
            number = float(value)
        except ValueError:
            return value.strip()
    elif isinstance(value, Real | Decimal) and not isinstance(value, bool):
        try:
            number = float(value)
        except OverflowError:
            number = math.inf
    else:
        raise InputError(f"{subject} is {quote(value)}. Give a number or a formula.")
    if not abs(number) <= MAX_COST:
        raise InputError(
            f"{subject} is {quote(number)}. Give a finite number, no larger than {MAX_COST:g}."
        )
    return number + 0.0
