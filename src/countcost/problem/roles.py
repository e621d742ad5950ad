"""The roles that a column can play, each declared once.

A role's flag and help, its checks, its reading on every engine and its place in the page's "how
to reproduce" all follow from its entry in `ColumnOptions`. Its values are `rows.roles[keyword]`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal, get_type_hints


@dataclass(frozen=True, kw_only=True)
class Role:
    """How a column option is offered, and how its column is read."""

    help: str
    commands: tuple[str, ...]
    # The flag that this one follows in the help, under the same heading.
    after: str
    # A "number" is finite. A "code" is the index of a name, in natural order, where names that
    # differ in case or spaces are one (see `code_key`). An "exact" code merges no names. There may
    # be one for each row, so it has no table of names, and exists only in memory.
    read_as: Literal["number", "code", "exact"]
    # The most distinct codes. More are refused or, with `more_in_memory`, are read in memory.
    limit: int = 1_000
    more_in_memory: bool = False
    # Whether the empty cells make a code of their own, and are not gaps.
    may_be_empty: bool = False
    # Whether several columns may be named. The option then holds a tuple of names.
    repeatable: bool = False
    # Why the rows must be in memory, as a clause: always, or only if a rule is learned from them.
    needs_memory: str | None = None
    needs_memory_to_learn: str | None = None

    def __post_init__(self) -> None:
        if self.read_as == "exact" and self.needs_memory is None:
            raise ValueError("Exact codes exist only in memory. Say why, with needs_memory.")
        if self.read_as == "number" and self.may_be_empty:
            raise ValueError("Only a column of codes may have empty cells.")


@dataclass(frozen=True, kw_only=True)
class ColumnOptions:
    """The column that the user named for each role."""

    count: Annotated[
        str | None,
        Role(
            help="A row stands for this many cases.",
            commands=("evaluate", "lift", "monitor"),
            after="classes",
            read_as="number",
            needs_memory_to_learn="with --rule tuned shares each row's cases among the folds",
        ),
    ] = None
    weight: Annotated[
        str | None,
        Role(
            help="A row is one case, with this sampling weight.",
            commands=("evaluate", "lift", "monitor"),
            after="count",
            read_as="number",
        ),
    ] = None
    propensity: Annotated[
        str | None,
        Role(
            help="Each case's logged chance that its outcome would be seen. Cases with no "
            "outcome are then estimated from the others.",
            commands=("evaluate",),
            after="keep_unlabelled",
            read_as="number",
        ),
    ] = None
    group: Annotated[
        str | None,
        Role(
            help="Rows that are related, such as one customer's.",
            commands=("evaluate",),
            after="weight",
            read_as="exact",
            needs_memory="needs a total for every group",
        ),
    ] = None
    by: Annotated[
        tuple[str, ...] | None,
        Role(
            help="Also show the cost, shares and metrics in each segment. May be repeated.",
            commands=("evaluate",),
            after="details",
            read_as="code",
            limit=1_000,
            may_be_empty=True,
            repeatable=True,
        ),
    ] = None
    per: Annotated[
        str | None,
        Role(
            help="A capacity or a required total holds for each value of this column.",
            commands=("evaluate", "decide"),
            after="capacity",
            read_as="code",
            limit=100_000,
            more_in_memory=True,
        ),
    ] = None
    time: Annotated[
        str | None,
        Role(
            help="When each case arose: a date, a timestamp, or a period such as a year.",
            commands=("evaluate", "train", "monitor"),
            after="test",
            read_as="code",
            limit=100_000,
            more_in_memory=True,
        ),
    ] = None


ROLES: Mapping[str, Role] = {
    keyword: hint.__metadata__[0]
    for keyword, hint in get_type_hints(ColumnOptions, include_extras=True).items()
}


def flag_of(keyword: str) -> str:
    """A keyword as the command line spells it."""
    return "--" + keyword.replace("_", "-")


def over_limit(keyword: str) -> str:
    """The end of the refusal of a column that has too many codes."""
    return f"{flag_of(keyword)} takes at most {ROLES[keyword].limit:,}. Put them into bands first."
