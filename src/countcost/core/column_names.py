"""Looking a column up by its name, as people type it."""

import re
import unicodedata
from collections.abc import Sequence

from countcost.core.errors import InputError, listing, quote, suggest

_NUMERIC = re.compile(r"[-+−(\s$€£¥]*+[.,]?[0-9][0-9.,'\s]*+([eE][-+]?[0-9]+)?[\s%$€£¥)]*")
# One entry of a column of vectors, such as "p[1]".
ELEMENT = re.compile(r"(?s)(.+)\[([0-9]{1,6})\]")


def has_number(row: Sequence[str]) -> bool:
    return any(_NUMERIC.fullmatch(cell) for cell in row)


def column_key(name: str) -> str:
    """What is left of a name once case, stray spaces and Unicode form are gone."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(folded.replace("\u200b", "").replace("\ufeff", "").split())


def matching_columns(name: str, columns: Sequence[str]) -> list[str]:
    """The column of exactly this name, or else all those that share its key."""
    if name in columns:
        return [name]
    key = column_key(name)
    return [column for column in columns if column_key(column) == key]


def fitting_columns(pattern: str, columns: Sequence[str]) -> list[str]:
    """The columns that a pattern could stand for, whatever is in place of its {}.

    >>> fitting_columns("p_{}", ["p_bad", "amount", "p_good"])
    ['p_bad', 'p_good']
    """
    before, _, after = pattern.partition("{}")
    return [column for column in columns if column.startswith(before) and column.endswith(after)]


def own_name(name: str, columns: Sequence[str] | None) -> str:
    """The spelling that a name has among some columns, or else its own.

    >>> own_name("Score", ["score"]), own_name("Score", None)
    ('score', 'Score')
    """
    return next(iter(matching_columns(name, columns or ())), name)


def find_column(name: str, columns: Sequence[str], table: str) -> str:
    """The column that `name` means, or a refusal that suggests the nearest."""
    matches = matching_columns(name, columns)
    if len(matches) > 1:
        raise InputError(
            f"In {table}, the column {quote(name)} could be any of {listing(matches)}. "
            "Spell it exactly as one of them."
        )
    parts = [part.strip() for part in name.split(",")]
    if not matches and parts[1:] and all(matching_columns(part, columns) for part in parts):
        raise InputError(
            f"There is no column {quote(name)} in {table}. Name {listing(parts)} one at a time: "
            "a flag that takes several columns is repeated for each (a list in Python)."
        )
    if not matches:
        hint = " The first row must name the columns." if has_number(columns) else ""
        raise InputError(
            f"There is no column {quote(name)} in {table}. {suggest(name, columns)}{hint}"
        )
    return matches[0]
