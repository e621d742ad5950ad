"""Labels: which spellings are one class, how classes are ordered, and which one is positive."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from typing import Any

import numpy as np

from countcost.core.errors import InputError, Notice, listing, quote, suggest
from countcost.core.types import Ints

MAX_CLASSES = 1_000
# The name of the segment whose cells are empty.
NO_CODE = "(missing)"
# What stands for a missing number, in lower case.
MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "?", "\\n", ".")

_NUMBER = re.compile(r"[+-]?(\d{1,40}(\.\d{0,40})?|\.\d{1,40})(e[+-]\d\d)?", re.ASCII)
_EXACT = Context(prec=100)
_TRUTH = {"true": "1", "false": "0"}
# Each pair is (positive, negative), as keys. True and false are 1 and 0.
_IMPLIED = (("1", "0"), ("1", "-1"), ("yes", "no"))
_PARTNER = {"0": "1", "1": "0", "-1": "1", "yes": "no", "no": "yes"}


@dataclass(frozen=True)
class Labels:
    """A column of labels: row `i` is spelt `names[codes[i]]`, and every name occurs."""

    codes: Ints
    names: tuple[str, ...]

    def spellings(self) -> list[str]:
        """The names, ordered so that the commonest spelling of a class comes before the rest."""
        if len({label_key(name) for name in self.names}) == len(self.names):
            return list(self.names)
        counts = np.bincount(self.codes, minlength=len(self.names))
        return [name for _, name in sorted(zip(-counts, self.names, strict=True))]

    def recode(self, positions: Sequence[int]) -> Ints:
        """Each row's code, once name `j` is given the code `positions[j]`."""
        small: type[np.signedinteger[Any]] = (
            np.int8 if max(positions, default=0) < 128 else np.int32
        )
        codes: Ints = np.asarray(positions).astype(small)
        if len(codes) == 2 and codes.min() >= 0:
            # Several times quicker than looking each row up.
            return np.asarray(self.codes.astype(small) * (codes[1] - codes[0]) + codes[0])
        return codes.take(self.codes)


def label_text(value: object) -> str:
    """A Python value as a label. Whole floats lose their point: 1.0 is "1"."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def code_key(text: str) -> str:
    """What is left of a segment's or a period's name once case, spaces and Unicode form are gone.

    Such a name is often a code, so its digits stay as they were written.

    >>> code_key(" North") == code_key("north"), code_key("007") == code_key("7")
    (True, False)
    """
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def label_key(text: str) -> str:
    """What is left of a label once case, outer spaces, Unicode form and number form are gone.

    >>> label_key(" Bad ") == label_key("bad"), label_key("1.0") == label_key("True")
    (True, True)
    """
    key = code_key(text)
    if _NUMBER.fullmatch(key):
        return format(_EXACT.plus(Decimal(key)).normalize(_EXACT), "f")
    return _TRUTH.get(key, key)


class Names:
    """Class or action names, looked up by exact spelling first and by key second."""

    def __init__(self, names: Iterable[str]) -> None:
        self.names = tuple(names)
        self._exact = {name: position for position, name in enumerate(self.names)}
        self._by_key: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            self._by_key.setdefault(label_key(name), []).append(position)

    def find(self, label: object) -> int | None:
        """The label's position, or None. A label that fits two names equally is refused."""
        text = label_text(label)
        for spelling in (text, text.strip()):
            if spelling in self._exact:
                return self._exact[spelling]
        matches = self._by_key.get(label_key(text), [])
        if len(matches) > 1:
            raise InputError(
                f"The label {quote(text)} could mean any of "
                f"{listing(self.names[m] for m in matches)}. Spell it exactly as one of them."
            )
        return matches[0] if matches else None

    def index(self, label: object, what: str) -> int:
        """The label's position. `what` names the kind of thing in the refusal: "class"."""
        position = self.find(label)
        if position is None:
            text = label_text(label)
            raise InputError(f"There is no {what} {quote(text)}. {suggest(text, self.names)}")
        return position


def listed_names(values: Iterable[object], what: str) -> tuple[str, ...]:
    """Check names that the user listed. `what` is their plural: "classes"."""
    if isinstance(values, str):
        values = [part.strip() for part in values.split(",")]
    if not isinstance(values, Iterable):
        raise InputError(f"The {what} are given as {quote(values)}. Give a list of their names.")
    names = tuple(label_text(value) for value in values)
    if len(names) > MAX_CLASSES:
        raise InputError(f"There are {len(names):,} {what}; the limit is {MAX_CLASSES:,}.")
    if any(not name.strip() for name in names):
        raise InputError(f"One of the {what} has an empty name. Give each a name.")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise InputError(f"The {what} list {quote(twice)} twice. List each once.")
    return names


def check_class_count(count: int, where: str) -> None:
    """Refuse a column with too many distinct labels, before any table is sized by them."""
    if count > MAX_CLASSES:
        raise InputError(
            f"{where} has {count:,} distinct values, and the limit is {MAX_CLASSES:,} classes. "
            "If it holds a model's scores, give it as --score (score= in Python)."
        )


def find_classes(spellings: Iterable[str]) -> tuple[str, ...]:
    """One name per class, in natural order. The first spelling of a class stands for it."""
    found: dict[str, str] = {}
    for spelling in spellings:
        found.setdefault(label_key(spelling), spelling.strip())
    numeric = all(_NUMBER.fullmatch(key) for key in found)
    return tuple(found[key] for key in (sorted(found, key=Decimal) if numeric else sorted(found)))


def find_codes(spellings: Iterable[str]) -> tuple[str, ...]:
    """One name per segment, in natural order, and any without a name last.

    >>> find_codes(["10", "", "7", "007"])
    ('007', '7', '10', '(missing)')
    """
    found: dict[str, str] = {}
    for spelling in spellings:
        found.setdefault(code_key(spelling) or NO_CODE, spelling.strip() or NO_CODE)
    keys = sorted(found.keys() - {NO_CODE})
    if all(_NUMBER.fullmatch(key) for key in keys):
        keys.sort(key=Decimal)
    return tuple(found[key] for key in [*keys, NO_CODE] if key in found)


def implied_positive(classes: Sequence[str]) -> str | None:
    """The positive class of 0/1, -1/1, false/true and no/yes; otherwise None."""
    keys = [label_key(name) for name in classes]
    for pair in _IMPLIED:
        if sorted(keys) == sorted(pair):
            return classes[keys.index(pair[0])]
    return None


def settle_classes(
    spellings: Iterable[str],
    listed: Sequence[str] | None = None,
    positive: object = None,
    *,
    keep_order: bool = True,
) -> tuple[tuple[str, ...], str | None]:
    """The classes and the positive one, from the labels seen and what the user said.

    Of two classes the positive comes first, unless they are `listed` and `keep_order` is set.
    A lone class gains its partner where that is known, so that the table stays two by two.

    >>> settle_classes(["0", "1.0", "1"])
    (('1.0', '0'), '1.0')
    """
    classes = tuple(listed) if listed is not None else _with_partner(spellings, positive)
    if positive is None:
        chosen = implied_positive(classes)
    else:
        chosen = classes[Names(classes).index(positive, "class")]
    if len(classes) == 2 and chosen == classes[1] and (listed is None or not keep_order):
        classes = classes[::-1]
    return classes, chosen


def _with_partner(spellings: Iterable[str], positive: object) -> tuple[str, ...]:
    classes = find_classes(spellings)
    if len(classes) != 1:
        return classes
    if positive is not None and Names(classes).find(positive) is None:
        return (label_text(positive), *classes)
    partner = {"true": "False", "false": "True"}.get(classes[0].casefold())
    partner = partner or _PARTNER.get(label_key(classes[0]))
    return (*classes, partner) if partner else classes


def need_positive(classes: Sequence[str], positive: str | None) -> str:
    """The positive class of a two-class problem, or a refusal that says what is missing."""
    if len(classes) > 2:
        gaps = [label for label in classes if label.casefold() in MISSING]
        raise InputError(
            f"This needs two classes, but there are {len(classes)}: {listing(classes)}. "
            + "".join(
                f"If {quote(gap)} means that there is no value, say so with --missing "
                f"{shlex.quote(gap)} (missing= in Python). "
                for gap in gaps[:1]
            )
            + "Correct any stray label, or give a cost for every class and use --predicted or "
            "--proba."
        )
    if len(classes) < 2:
        raise InputError(
            f"Every case is of the class {listing(classes)}. Name both classes with --classes "
            "(classes= in Python), or use data that holds both."
        )
    if positive is None:
        raise InputError(
            f"Which class is the positive one? The classes are {listing(classes)}. "
            "Name it with --positive (positive= in Python)."
        )
    return positive


def merged_spellings(names: Sequence[str], positions: Sequence[int], where: str) -> list[Notice]:
    """A note for each class that one column spells in several ways."""
    groups: dict[int, list[str]] = {}
    for name, position in zip(names, positions, strict=True):
        groups.setdefault(position, []).append(name)
    return [
        Notice(
            "labels_merged",
            f"In {where}, {listing(sorted(group))} were read as one class. "
            "To keep them apart, list them in the costs or in --classes.",
        )
        for group in groups.values()
        if len(group) > 1
    ]
