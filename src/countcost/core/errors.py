"""Refusals and warnings, and the wording that they share."""

import difflib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

_LONGEST_QUOTE = 80
_LONGEST_LISTING = 12
_LONGEST_CAUSE = 200
# Joiners are format characters too, but Persian, the Indic scripts and emoji need them.
_JOINERS = "\u200c\u200d"
_UNSAFE_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})


class InputError(ValueError):
    """Input that countcost refuses. The message names the cause and the remedy."""


@dataclass(frozen=True)
class Notice:
    """Something the user should know about a result. `code` is stable; `message` is prose."""

    code: str
    message: str


def printable(text: str) -> str:
    r"""Spell out control characters, so that a user's text cannot steer a terminal.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    if text.isprintable():
        return text
    return "".join(
        ascii(char)[1:-1]
        if unicodedata.category(char) in _UNSAFE_CATEGORIES and char not in _JOINERS
        else char
        for char in text
    )


def cause_of(error: BaseException) -> str:
    r"""Another library's error as it appears in a message: one printable line, of bounded length.

    >>> cause_of(OSError(28, "No space left")), cause_of(ValueError("Bad footer\nat byte 4"))
    ('No space left', 'Bad footer')
    """
    text = getattr(error, "strerror", None) or str(error)
    return printable(text.partition("\n")[0][:_LONGEST_CAUSE])


def quote(value: object) -> str:
    """A user's value as it appears in a message: quoted, printable and of bounded length."""
    text = str(value)
    if len(text) > _LONGEST_QUOTE:
        text = text[: _LONGEST_QUOTE - 3] + "..."
    return f"'{printable(text)}'"


def listing(values: Iterable[object]) -> str:
    """Quote values for a message, cutting a long list short.

    >>> listing(["a", "b", "c"])
    "'a', 'b' and 'c'"
    """
    items = list(values)
    shown = [quote(item) for item in items[:_LONGEST_LISTING]]
    if len(items) > len(shown):
        shown.append(f"{len(items) - len(shown):,} more")
    return join_words(shown) or "none"


def join_words(words: Iterable[str]) -> str:
    """Join words as a sentence would: "a, b and c"."""
    items = list(words)
    return " and ".join([", ".join(items[:-1]), items[-1]] if len(items) > 1 else items)


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists them all.

    >>> suggest("scor", ["actual", "score"])
    "Did you mean 'score'?"
    """
    options = list(choices)
    folded = {option.casefold(): option for option in options}
    near = difflib.get_close_matches(str(name).casefold()[:200], folded, n=1)
    return f"Did you mean {quote(folded[near[0]])}?" if near else f"Choose from {listing(options)}."
