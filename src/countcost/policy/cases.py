"""What a decision rule is given: a model's columns, and each case's costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from countcost.core.ops import Ops
from countcost.core.types import Bools, Column, Floats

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


class Priorities(NamedTuple):
    """Which cases want a capped action, and what each gets otherwise.

    The queue is in order of the first of `keys`, highest first, and then of the next.
    """

    wants: Bools
    keys: list[Floats]
    otherwise: Column


class Chooser(Protocol):
    """Whatever gives cases their actions: a decision rule, or a baseline."""

    def actions(self, cases: Cases) -> Column:
        """Each case's action, before any capacity."""

    def priorities(self, cases: Cases, capped: int, size: int) -> Priorities:
        """How `size` cases, as arrays, queue for the action `capped`."""
