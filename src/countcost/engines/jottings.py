"""Small numbers, such as folds and actions, kept in a few bits a row for later passes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countcost.core.types import Column
from countcost.engines.tracing import Expr

BUDGET = 256 * 2**20
_MOST_BITS = 7


@dataclass(frozen=True)
class Jotting:
    """Some of the bits of a byte for each row. They start as 0, and are written once."""

    page: NDArray[np.uint8]
    shift: int
    bits: int

    def write(self, start: int, values: Column) -> None:
        self.page[start : start + len(values)] |= values.astype(np.uint8) * (1 << self.shift)

    def read(self, start: int, rows: int) -> Column:
        return ((self.page[start : start + rows] >> self.shift) & (2**self.bits - 1)).view(np.int8)


class Jotter:
    """Hands out room for a table of `size` rows, for as long as the budget lasts."""

    def __init__(self, size: int) -> None:
        self._size, self._pages, self._taken = size, list[NDArray[np.uint8]](), 8
        # The columns that a pass has written in full.
        self.written: dict[Expr, Jotting] = {}

    def room(self, extent: int) -> Jotting | None:
        """A place for numbers below `extent`, if there is one."""
        if not 0 < (bits := (extent - 1).bit_length()) <= _MOST_BITS:
            return None
        if self._taken + bits > 8:
            if (len(self._pages) + 1) * self._size > BUDGET:
                return None
            self._pages.append(np.zeros(self._size, dtype=np.uint8))
            self._taken = 0
        self._taken += bits
        return Jotting(self._pages[-1], self._taken - bits, bits)
