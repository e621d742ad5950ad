"""Which way round a matrix is: the words that say so, and `--rows` where there are none."""

import re
from collections.abc import Iterable, Sequence

from countcost.core.column_names import column_key
from countcost.core.errors import InputError, quote
from countcost.core.labels import label_key

ACTUAL, PREDICTED = "actual", "predicted"
_OTHER = {ACTUAL: PREDICTED, PREDICTED: ACTUAL, None: None}
_WORDS = {
    ACTUAL: "actuals?|true|(?:ground ?)?truth|gold(?: standard)?|reference|ref|observed|obs|real"
    "|target|y ?test",
    PREDICTED: "predicted|predictions?|predict|preds?|classified|assigned|estimated?|forecast"
    "|actions?|decisions?|y ?hat",
}
_KINDS = "class(?:es)?|labels?|values?|outcomes?|condition|category|status|as|y"
_TITLES = {axis: rf"(?:y ?|test )?(?:{words})(?: ?(?:{_KINDS}))?" for axis, words in _WORDS.items()}
_ANY = "|".join(_WORDS.values())
_PREFIX = re.compile(rf"(?i)({_ANY})(?:[ _](?:class|as))?[\s_:.=-]*[\s_:.=](.+)")
_SUFFIX = re.compile(rf"(?i)(.+?)(?:_| \()({_ANY})\)?")


class Unsaid(InputError):
    """A matrix does not say which way round it is."""


def unsaid(name: str) -> Unsaid:
    return Unsaid(
        f"{name} does not say what its rows are. Add --rows actual if they are the actual classes, "
        "or --rows predicted if they are the actions (rows= in Python). Or write that word in its "
        "top left cell, and label each row and column."
    )


def given_rows(rows: object) -> str | None:
    """The value of `--rows`, checked."""
    axis = axis_of(rows) if isinstance(rows, str) else None
    if rows is not None and axis is None:
        raise InputError(f"--rows is {quote(rows)}. Give 'actual' or 'predicted'.")
    return axis


def check_rows(said: str | None, rows: str | None, name: str) -> None:
    if said and rows and said != rows:
        raise InputError(
            f"{name} says that its rows are the {said} classes, and --rows says {rows}. "
            "Leave out --rows, or correct the matrix."
        )


def axis_of(title: str) -> str | None:
    r"""What a title stands for. Of a pair in a corner, the first is the rows'.

    >>> axis_of("y_pred"), axis_of("Reference"), axis_of("True \\ predicted"), axis_of("cost")
    ('predicted', 'actual', 'actual', None)
    """
    parts = re.split(r"[\\/|]|(?<![a-z])vs\b", column_key(title[:200]))
    first, *rest = (_axis(part) for part in parts)
    return first if rest in ([], [_OTHER[first]]) else None


def _axis(text: str) -> str | None:
    words = " ".join(re.findall(r"[^\W_]+", text))
    return next((axis for axis, title in _TITLES.items() if re.fullmatch(title, words)), None)


def rows_by(down: Iterable[str | None], across: Iterable[str | None], name: str) -> str | None:
    """What the rows are, from all that is said of the rows and of the columns."""
    said = {*down, *(_OTHER[axis] for axis in across)} - {None}
    if len(said) > 1:
        raise InputError(
            f"The titles in {name} disagree on whether its rows are the actual or the predicted "
            "classes. Title one side 'actual' and the other 'predicted'."
        )
    return said.pop() if said else None


def captioned(caption: str, name: str) -> str | None:
    """What the rows are by a caption such as "truth in rows" or "columns: predicted"."""
    text = column_key(caption[-2000:])

    def said(side: str) -> list[str | None]:
        after = rf"\b({_ANY})(?: (?:{_KINDS}))? (?:(?:is|are) )?(?:in|on|as|by) (?:the )?{side}s?\b"
        before = rf"\b{side}s?(?: ?[:=] ?| are | is )(?:the )?({_ANY})\b"
        bracketed = rf"\b({_ANY})(?: (?:{_KINDS}))? \({side}s?\)"
        return [
            _axis(word) for form in (after, before, bracketed) for word in re.findall(form, text)
        ]

    return rows_by(said("row"), said("col(?:umn)?"), name)


def unprefixed(
    down: Sequence[str], across: Sequence[str]
) -> tuple[tuple[list[str], str | None], tuple[list[str], str | None]]:
    """Each side's labels less a word that they all bear, as in "Actual ok", and what it says."""
    first, second = _stripped(down), _stripped(across)
    alike = share_a_label(first[0], second[0]) and not share_a_label(down, across)

    def side(
        labels: Sequence[str], found: tuple[list[str], str | None]
    ) -> tuple[list[str], str | None]:
        # Unless the other side has the same classes, "real ale" and "action 1" are just names.
        plain = all(column_key(label).startswith((ACTUAL, PREDICTED)) for label in labels)
        both = first[1] and second[1] and first[1] != second[1]
        return found if alike or plain or both else (list(labels), None)

    return side(down, first), side(across, second)


def _stripped(labels: Sequence[str]) -> tuple[list[str], str | None]:
    """A last label may lack the word, as that of totals does."""
    for pattern, word, rest in ((_PREFIX, 1, 2), (_SUFFIX, 2, 1)):
        found = [pattern.fullmatch(label[:500]) for label in labels]
        axes = {axis_of(match[word]) for match in found if match}
        if len(axes) == 1 and (all(found) or (len(found) > 2 and all(found[:-1]))):
            pairs = zip(found, labels, strict=True)
            return [match[rest] if match else label for match, label in pairs], axes.pop()
    return list(labels), None


def share_a_label(down: Iterable[str], across: Iterable[str]) -> bool:
    return not set(map(label_key, down)).isdisjoint(map(label_key, across))
