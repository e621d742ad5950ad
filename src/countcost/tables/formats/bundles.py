"""Many small Parquet files that are alike, read in one scan. Each scan has a cost of its own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any

import polars as pl

from countcost.tables import unstable
from countcost.tables.formats.parquet import Parquet
from countcost.tables.formats.part import POLARS_ERRORS, Part
from countcost.tables.sources import check_unchanged, reading

FEWEST_FILES, _SMALL_FILE = 32, 4 << 20


class Bundle(Parquet):
    """It has the name of its folder, but a message about a row names the row's file."""

    def __init__(self, name: str, files: Sequence[Parquet]) -> None:
        vars(self).update(vars(files[0]))
        self._files, held = files, [file.source.whole for file in files]
        self._is_held, self._is_checked = all(held), False
        self._sources = held if self._is_held else [file.source.for_polars() for file in files]
        self.name, self.size = name, sum(file.size for file in files)
        self._query = self._scan

    @property
    def first_name(self) -> str:
        return self._files[0].name

    def _scan(self, schema: dict[str, Any] | None = None) -> pl.LazyFrame:
        return unstable.scan_parquet(self._sources, schema)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            with reading(self.name):
                yield
        except POLARS_ERRORS:
            # Polars does not say which file it was, but that file will fail alone too.
            for file in self._files:
                file.frame(file.columns)
            raise
        finally:
            if not self._is_checked:
                for file in self._files:
                    check_unchanged(file.name, file.stamp)
                # Bytes in memory cannot change, and are now known to have been on disk together.
                self._is_checked = self._is_held

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        with self.reading():
            try:
                return self.query(names).collect()
            except POLARS_ERRORS:
                return pl.concat(file.frame(names) for file in self._files)

    def where(self, row: int) -> str:
        for file in self._files[:-1]:
            if row < file.estimated_rows:
                return file.where(row)
            row -= file.estimated_rows
        return self._files[-1].where(row)


def bundled(name: str, parts: Sequence[Part]) -> list[Part]:
    """The same rows in the same order, with each long run of like files as one part."""
    found: list[Part] = []
    for kind, run in groupby(parts, _kind):
        alike = list(run)
        files = [part for part in alike if isinstance(part, Parquet)]
        found += [Bundle(name, files)] if kind and len(files) >= FEWEST_FILES else alike
    return found


def _kind(part: Part) -> object:
    """What must agree for files to share a scan. None for one that needs its own."""
    if not isinstance(part, Parquet) or part.size > _SMALL_FILE:
        return None
    is_on_disk = not part.source.temporary and str(part.source.path).isprintable()
    return (columns, part.folders) if is_on_disk and (columns := part.plain_columns) else None
