"""Several tables about the same cases, side by side: matched by an id, or else by position."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from countcost.core.column_names import ELEMENT, column_key, find_column
from countcost.core.errors import InputError, Notice, join_words, printable, quote
from countcost.core.labels import Labels, label_key
from countcost.core.types import Bools, Floats, Ints
from countcost.tables.cells.codes import named
from countcost.tables.cells.columns import Columns, refuse_cell
from countcost.tables.formats import frames
from countcost.tables.table import Gathered, Table

_ID = re.compile(r"(?i:(.*[ _.-])?(id|uuid|key))|.*[a-z](Id|ID)")
_TO_STACK = "If they hold different cases, stack them: give their folder, or a glob in quotes."
_IF_UNSEEN = (
    " If those cases have no outcome, keep them with --keep-unlabelled or drop them with "
    "--drop-missing, where the command has that flag."
)
# The row of a case that a table of outcomes does not have.
_ABSENT = -1


class Joined(Table):
    """The rows are in the order of the first table that has every case.

    "score@second" is that one table's column.
    """

    def __init__(self, tables: Sequence[Table], key: str | None) -> None:
        self.tables, self._key = dict(zip(_stems(tables), tables, strict=True)), key
        for stem, table in self.tables.items():
            table.name = table.name if table.paths else stem
        self.name = join_words(table.name for table in tables)
        self.paths = tuple(path for table in tables for path in table.paths)
        self._parts = [part for table in tables for part in table._parts]
        every = {column_key(name): name for table in tables[::-1] for name in table.columns}
        self._plain = list(dict.fromkeys(every[column_key(n)] for t in tables for n in t.columns))
        self._shared = [name for name in self._plain if len(self.holders(name)) > 1]
        apart = [f"{name}@{stem}" for name in self._shared for stem in self.holders(name)]
        self.columns = (*self._plain, *apart)
        self._rows: dict[str, Ints] = {}
        self._notices: tuple[Notice, ...] = ()

    def match_rows(
        self, differing: Collection[str] = (), actual: str | None = None, may_lack: bool = False
    ) -> None:
        """Pair the rows, before any are read. The `differing` columns hold the models.

        With `may_lack` and an id, the tables that have the column `actual` need not have every
        case of the others, as when outcomes come late. Their cells are then gaps.
        """
        if self._key is not None:
            self._rows = self._by_id(self._key, self.holders(actual) if actual else (), may_lack)
            return
        sizes = {stem: table.count_rows() for stem, table in self.tables.items()}
        if len(set(sizes.values())) > 1:
            each = join_words(f"{self.tables[stem].name} has {n:,}" for stem, n in sizes.items())
            raise InputError(
                f"Files are joined row by row, but their rows differ in number: {each}. Give each "
                f"the same cases, and name any column that identifies them with --id. {_TO_STACK}"
            )
        self._rows = {stem: np.arange(size) for stem, size in sizes.items()}
        skipped = set(map(column_key, differing))
        if not self._check_order([n for n in self._shared if column_key(n) not in skipped]):
            message = (
                f"The rows of {self.name} were paired by position, and no shared column confirms "
                "that they are in one order. If they have an id, name it with --id."
            )
            self._notices = (Notice("joined_by_position", message),)

    def _by_id(self, key: str, outcomes: Collection[str], may_lack: bool) -> dict[str, Ints]:
        ids = {stem: _unique_ids(table, key) for stem, table in self.tables.items()}
        first = max(ids, key=lambda stem: len(ids[stem]))
        for stem in ids:
            strays = {}
            for one, other in ((first, stem), (stem, first)) if stem != first else ():
                if (alone := ~ids[one].is_in(ids[other].implode())).any():
                    row, table = int(alone.arg_true()[0]), self.tables[one]
                    strays[other] = (
                        f"{self.tables[other].name} lacks {alone.sum():,} of the {len(alone):,} in "
                        f"{table.name}, such as {quote(ids[one][row])} "
                        f"({_where(table, key, row)})"
                    )
            lacks_outcomes = list(strays) == [stem] and stem in outcomes
            if strays and not (lacks_outcomes and may_lack):
                raise InputError(
                    f"The ids in {quote(key)} do not match: {'; and '.join(strays.values())}. Give "
                    "every file the same cases, with their ids written the same way."
                    + _IF_UNSEEN
                    * lacks_outcomes
                )
        return {
            stem: ids[first]
            .replace_strict(own, np.arange(len(own)), default=_ABSENT, return_dtype=pl.Int64)
            .to_numpy()
            .astype(np.intp)
            for stem, own in ids.items()
        }

    def _check_order(self, shared: Sequence[str]) -> bool:
        """Refuse rows that an id shows to be out of step. Say whether all are shown in step."""
        pairs = [
            ((held[0], n), (s, n)) for n in shared for held in [self.holders(n)] for s in held[1:]
        ]
        ids = [
            (s, n) for s, table in self.tables.items() for n in table.columns if _ID.fullmatch(n)
        ]
        pairs += [(a, b) for a in ids for b in ids if a[0] < b[0] and a[1] not in self._shared]
        in_step = set()
        for (one, name), (other, theirs) in pairs:
            a, b = _keys(self.tables[one], name), _keys(self.tables[other], theirs)
            if a is None or b is None or (distinct := a.n_unique()) == 1:
                continue
            if not (differ := a != b).any():
                in_step |= {one, other}
                continue
            shuffled = 2 * distinct > len(a) > 2 and a.sort().equals(b.sort())
            if shuffled or (name == theirs and _ID.fullmatch(name) and 2 * distinct > len(a)):
                first, second = self.tables[one], self.tables[other]
                row = int(differ.arg_true()[0])
                raise InputError(
                    f"Files are joined row by row, but {quote(name)} shows that {differ.sum():,} "
                    f"of {len(a):,} rows are different cases: it is {quote(a[row])} in "
                    f"{_where(first, name, row)}, and {quote(b[row])} in "
                    f"{_where(second, theirs, row)}. Join them with --id {quote(name)} (id= in "
                    f"Python), so named in every file. {'' if shuffled else _TO_STACK}".strip()
                )
        return len(in_step) == len(self.tables)

    def _resolve(self, name: str) -> dict[str, str]:
        """The stem of each table that has a column, and its spelling there."""
        element = ELEMENT.fullmatch(name)
        whole, place = (element[1], f"[{element[2]}]") if element else (name, "")
        column, _, stem = whole.rpartition("@")
        tables, name = (
            ({stem: self.tables[stem]}, column + place)
            if column and stem in self.tables
            else (self.tables, name)
        )
        return {stem: table.find(name) for stem, table in tables.items() if table.has(name)}

    def holders(self, name: str) -> list[str]:
        """The stems of the tables that have a column."""
        return list(self._resolve(name))

    def has(self, name: str) -> bool:
        return bool(self._resolve(str(name)))

    def find(self, name: str) -> str:
        if not (found := self._resolve(name := str(name))):
            return find_column(name, self._plain, self.name)
        return name if "@" in name else next(iter(found.values()))

    def vector_length(self, name: str) -> int | None:
        found = self._resolve(name).items()
        return next((self.tables[stem].vector_length(own) for stem, own in found), None)

    def add_outcomes(self, pattern: str) -> None:
        for table in self.tables.values():
            table.add_outcomes(pattern)

    def declared_classes(self, column: str) -> tuple[str, ...] | None:
        found = self._resolve(self.find(column)).items()
        orders = {self.tables[stem].declared_classes(own) for stem, own in found} - {None}
        return orders.pop() if len(orders) == 1 else None

    def only(self, names: Sequence[str]) -> Table:
        return self

    def why_in_memory(self, names: Sequence[str]) -> str:
        return "the rows of several files are joined"

    def count_rows(self) -> int:
        return len(next(iter(self._rows.values())))

    def gather(self, labels: Sequence[str], numbers: Sequence[str]) -> Gathered:
        found = {name: self._resolve(self.find(name)) for name in [*labels, *numbers]}

        def own(stem: str, names: Sequence[str]) -> list[str]:
            return [found[name][stem] for name in names if stem in found[name]]

        read = {
            stem: table.gather(own(stem, labels), own(stem, numbers))
            for stem, table in self.tables.items()
            if own(stem, list(found))
        }

        absent = {stem: rows == _ABSENT for stem, rows in self._rows.items()}

        def place(stem: str, row: int) -> str:
            if absent[stem][row]:
                return self.tables[stem].name
            return read[stem].columns.where(self._rows[stem][row])

        def label(name: str, stem: str) -> Labels:
            column = read[stem].columns.labels[found[name][stem]]
            codes = column.codes[self._rows[stem]]
            if not absent[stem].any():
                return Labels(codes, column.names)
            blank = np.int32(len(column.names))
            return named(np.where(absent[stem], blank, codes), [*column.names, ""])

        def number(name: str, stem: str) -> Floats:
            values = read[stem].columns.numbers[found[name][stem]][self._rows[stem]]
            values[absent[stem]] = np.nan
            return values

        def describe_gap(name: str, row: int) -> str:
            if absent[stem := home[name]][row]:
                whole = next(other for other in absent if not absent[other].any())
                case = _where(self.tables[whole], str(self._key), self._rows[whole][row])
                return f"has no row for the case in {case}"
            return read[stem].describe_gap(found[name][stem], int(self._rows[stem][row]))

        def check_dropped(dropped: Bools) -> None:
            for stem, one in read.items():
                one.check_dropped(dropped[np.argsort(self._rows[stem])[absent[stem].sum() :]])

        home = {name: min(found[name], key=lambda stem: absent[stem].sum()) for name in found}
        for name in found:
            column = partial(label if name in labels else number, name)
            for stem in (stem for stem in found[name] if stem != home[name]):
                a, b = column(home[name]), column(stem)
                if (differ := _differ(a, b) & ~absent[stem]).any():
                    row = int(differ.argmax())
                    hint = "" if self._key else "If their order differs, join them with --id. "
                    raise InputError(
                        f"The files disagree on {quote(name)} in {differ.sum():,} of "
                        f"{len(differ):,} rows: it is {_cell(a, row)} in {place(home[name], row)}, "
                        f"and {_cell(b, row)} in {place(stem, row)}. {hint}Make them agree, or "
                        f"choose one file's, as in {quote(f'{name}@{stem}')}."
                    )
        notices = (notice for one in read.values() for notice in one.columns.notices)
        columns = Columns(
            self.count_rows(),
            {name: label(name, home[name]) for name in labels},
            {name: number(name, home[name]) for name in numbers},
            tuple(dict.fromkeys([*self._notices, *notices])),
            lambda row: join_words(place(stem, row) for stem in read),
        )
        return Gathered(columns, lambda n, row: place(home[n], row), describe_gap, check_dropped)

    def features(self) -> pl.DataFrame:
        return Table(self.name, [frames.read(self.frame())]).features()

    def frame(self) -> pl.DataFrame:
        """Every column. One that differs between the tables is there once for each."""
        whole = {
            stem: table.frame().select(
                pl.all().gather(pl.Series(self._rows[stem]).replace(_ABSENT, None))
            )
            for stem, table in self.tables.items()
        }
        columns: dict[str, pl.Series] = {}
        for name in self._plain:
            each = {f"{name}@{s}": whole[s][own] for s, own in self._resolve(name).items()}
            first = next(iter(each.values()))
            columns |= {name: first} if all(map(first.equals, each.values())) else each
        return pl.DataFrame(columns)


def _stems(tables: Sequence[Table]) -> list[str]:
    """A short name for each table: its file's, or else its folder's, or else its number."""
    paths = [table.paths[0] if len(table.paths) == 1 else Path(table.name) for table in tables]
    stems = [Path(path.name.removesuffix(".gz")).stem for path in paths]
    folders = [path.absolute().parent.name for path in paths]
    both = [f"{folder}/{stem}" for folder, stem in zip(folders, stems, strict=True)]
    for names in (stems, folders, both, [path.name for path in paths]):
        # These marks have meanings of their own in a model's or a column's name.
        safe = [re.sub(r"""[=<>!"'@`{}\[\]]""", "_", printable(name)).strip() for name in names]
        if all(safe) and len(set(map(column_key, safe))) == len(tables):
            return safe
    return [f"table_{number + 1}" for number in range(len(tables))]


def _unique_ids(table: Table, key: str) -> pl.Series:
    read = table.gather([key], []).columns
    labels = read.labels[key]
    ids = pl.Series(labels.names).str.strip_chars().gather(labels.codes)
    if (blank := ids == "").any():
        place = read.where(blank.arg_true()[0])
        raise refuse_cell(place, key, "has no value. Give every case an id.")
    if (again := ~ids.is_first_distinct()).any():
        repeated = ids[int(again.arg_true()[0])]
        places = " and ".join(map(read.where, (ids == repeated).arg_true()[:2]))
        raise InputError(
            f"In {table.name}, {again.sum():,} of {len(ids):,} rows repeat a {quote(key)}, "
            f"such as {quote(repeated)} ({places}). Give each case one row, with an id of its own."
        )
    return ids


def _keys(table: Table, name: str) -> pl.Series | None:
    """A column as text that compares as labels do; None if it holds no labels."""
    try:
        labels = table.gather([name], []).columns.labels[name]
    except InputError:
        # It is refused if it is used, and tells nothing of the order.
        return None
    return pl.Series(map(label_key, labels.names), dtype=pl.String).gather(labels.codes)


def _where(table: Table, name: str, row: int) -> str:
    return table.gather([name], []).columns.where(row)


def _differ(a: Labels | Floats, b: Labels | Floats) -> Bools:
    if isinstance(a, Labels) and isinstance(b, Labels):
        codes: dict[str, int] = {}
        a, b = (
            np.array([codes.setdefault(label_key(n), len(codes)) for n in c.names]).take(c.codes)
            for c in (a, b)
        )
        return np.asarray(a != b)
    # One tool writes 15 digits where another writes 17, or keeps single precision.
    close = np.isclose(np.asarray(a), np.asarray(b), rtol=1e-7, atol=0, equal_nan=True)
    return np.asarray(~close)


def _cell(column: Labels | Floats, row: int) -> str:
    return quote(column.names[column.codes[row]] if isinstance(column, Labels) else column[row])
