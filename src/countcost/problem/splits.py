"""Splits: which rows each fit learns from, and which it is charged on."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from countcost.core.types import Bools, Column, Floats, Ints
from countcost.problem.rows import Rows

_PRIME = 2**31 - 1


class Split(ABC):
    """Each row falls in one fold, and is charged by the fit for that fold."""

    @property
    @abstractmethod
    def learns_from(self) -> Bools:
        """A square table. Its row `j` marks the folds that the fit for fold `j` learns from."""

    @abstractmethod
    def fold(self, rows: Rows) -> Column:
        """Each row's fold, from 0. It is the same on every engine."""

    @property
    def folds(self) -> int:
        return len(self.learns_from)


@dataclass(frozen=True)
class RandomFolds(Split):
    """Cross-fitting: each fit learns from all the other folds. A group's rows share a fold."""

    seed: int
    count: int = 10

    @property
    def learns_from(self) -> Bools:
        return ~np.eye(self.count, dtype=bool)

    def fold(self, rows: Rows) -> Column:
        """The folds are independent draws, not dealt in turn. Dealing out a sorted file would make
        each fold a copy of the others, and then nothing would be held out."""
        ops = rows.ops
        number = rows.number if rows.group is None else rows.group
        number = number.astype(np.int64) if isinstance(number, np.ndarray) else number
        start = (int(self.seed) * 48_271 + 12_345) % _PRIME
        mixed = ops.remainder(number * 1_103_515_245 + start, _PRIME)
        for offset in (1_013_904_223, 362_436_069):
            mixed = ops.remainder(mixed * mixed + offset, _PRIME)
        return ops.remainder(mixed, self.count)

    def share(self, counts: Floats) -> Ints:
        """How many of each row's cases fall in each fold, as if the row had been repeated."""
        random = np.random.default_rng(self.seed)
        return random.multinomial(counts.astype(np.int64), np.full(self.count, 1 / self.count))


class Onward(Split):
    """Each fit learns from the folds before its own, so fold 0 is never charged."""

    @abstractmethod
    def start(self, fold: int) -> int:
        """The first period of a fold."""

    def before(self, fold: int) -> Callable[[Rows], Column]:
        """Whether each row is one that a fold's fit learns from."""
        taught = self.learns_from[fold].astype(int).tolist()
        return lambda rows: rows.ops.pick(self.fold(rows), taught) == 1


@dataclass(frozen=True)
class HeldOutRows(Onward):
    """The rows where `condition` is not 0 are a test set: a second and last period."""

    condition: Callable[[Rows], Column]

    @property
    def learns_from(self) -> Bools:
        return np.tri(2, k=-1, dtype=bool)

    def fold(self, rows: Rows) -> Column:
        is_test = self.condition(rows) != 0
        # A formula may be the same for every row.
        return rows.ops.where((rows.number >= 0) & is_test, 1, 0)

    def start(self, fold: int) -> int:
        return fold


@dataclass(frozen=True)
class Forward(Onward):
    """Forward in time, with an expanding window. `starts` has each charged fold's first period."""

    starts: tuple[int, ...]
    periods: int

    @property
    def learns_from(self) -> Bools:
        return np.tri(len(self.starts) + 1, k=-1, dtype=bool)

    @property
    def by_period(self) -> list[int]:
        """Each period's fold."""
        return [int(j) for j in np.searchsorted(self.starts, range(self.periods), side="right")]

    def fold(self, rows: Rows) -> Column:
        return rows.ops.pick(rows.role("time"), list(self.by_period))

    def start(self, fold: int) -> int:
        return self.starts[fold - 1] if fold else 0
