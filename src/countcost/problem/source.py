"""Where cases come from, as the schema sees it."""

from collections.abc import Sequence
from typing import Any, Protocol

from countcost.core.errors import Notice
from countcost.problem.engine import Engine
from countcost.problem.options import Options


class Loaded(Protocol):
    """Some of a source's columns, ready to be counted."""

    @property
    def notices(self) -> Sequence[Notice]: ...

    def spellings(self, column: str) -> list[str]:
        """A label column's distinct spellings, the commonest of each class first."""

    def where(self, row: int) -> str:
        """A row's place, for a message."""

    def engine(self, schema: Any) -> Engine:
        """The rows, as a `Schema` reads them."""


class CaseSource(Protocol):
    """A table in a file, in memory or on an engine."""

    @property
    def columns(self) -> Sequence[str]: ...

    def has(self, name: str) -> bool: ...

    def find(self, name: str) -> str: ...

    def declared_classes(self, column: str) -> tuple[str, ...] | None: ...

    def vector_length(self, name: str) -> int | None:
        """How many entries a column of vectors has. The j-th is the column `name[j]`."""

    def load(self, labels: Sequence[str], numbers: Sequence[str], options: Options) -> Loaded: ...
