"""What a decision rule is given: a model's columns, and each case's costs."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from countcost.core.ops import Ops
from countcost.core.types import Bools, Column, Floats

_NEGATED = re.compile(r"\s*-\s*(?:([^\W\d]\w*)|`([^`]*)`)\s*")
_IS_COMPOUND = re.compile(r"[<>=]|\b(if|and|or|not)\b")

ModelKind = Literal["predicted", "score", "proba"]


@dataclass(frozen=True)
class Model:
    """A model's columns: its labels, the positive class's score, or a probability per class.

    `source` is the column, formula or pattern that gives them, where that is not the `name`.
    """

    name: str
    kind: ModelKind
    columns: tuple[str, ...]
    source: str | None = None

    @property
    def has_one_score(self) -> bool:
        return self.kind != "predicted" and len(self.columns) == 1

    @property
    def negated(self) -> str | None:
        """The column of which the score is just the negative, so that low means positive."""
        found = _NEGATED.fullmatch(self.source or "") if self.kind == "score" else None
        return found and (found[1] or found[2])

    def shown(self, cut: float) -> float:
        """A threshold on the scale of the user's own column."""
        return 0.0 - cut if self.negated else cut

    def condition(self, cut: float, show: Callable[[float], str], flagged: bool = True) -> str:
        """Which cases a threshold flags, or else passes. `show` writes a cut of the score.

        >>> Model("card", "score", ("-points",), "-points").condition(-620, str)
        'points <= 620'
        """
        if self.negated:
            text = show(cut).replace("-", "", 1) if cut < 0 else show(cut)
            text = re.sub(r"(?=\d|inf)", "-", text, count=1) if cut > 0 else text
            return f"{self.negated} {'<=' if flagged else '>'} {text}"
        score = self.columns[0]
        if self.source is not None and _IS_COMPOUND.search(score):
            score = f"({score})"
        return f"{score} {'>=' if flagged else '<'} {show(cut)}"


class Cases(Protocol):
    """What a rule may look at. A predicted label is an action's index, or else the number of
    actions plus a class's index."""

    @property
    def ops(self) -> Ops: ...

    @property
    def numbers(self) -> Mapping[str, Column]: ...

    @property
    def predicted(self) -> Mapping[str, Column]: ...

    @property
    def costs(self) -> Sequence[Sequence[Column]]: ...

    def lookup(self, column: str, values: Mapping[str, float], default: float = 0.0) -> Column:
        """The value that a table has for each case's text in a column, or else the default."""


class Priorities(NamedTuple):
    """Which cases want a capped action, and what each gets otherwise.

    The queue is in order of the first of `keys`, highest first, and then of the next.
    """

    wants: Bools
    keys: list[Floats]
    otherwise: Column


class Preferences(NamedTuple):
    """What each action is taken to cost. Of cases that gain alike, the highest `ties` go first."""

    costs: Sequence[Column]
    ties: list[Floats]


class Chooser(Protocol):
    """Whatever gives cases their actions: a decision rule, or a baseline."""

    def actions(self, cases: Cases) -> Column:
        """Each case's action, before any capacity."""

    def priorities(self, cases: Cases, capped: int, size: int) -> Priorities:
        """How `size` cases, as arrays, queue for the action `capped`."""

    def preferences(self, cases: Cases) -> Preferences:
        """What several capacities are shared out by."""
