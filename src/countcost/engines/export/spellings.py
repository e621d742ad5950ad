"""The spellings to list in SQL, which can trim a text and lower its case but do little more."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from countcost.core.labels import label_key

_TRUTH = {"1": "true", "0": "false"}


def lowered(name: str) -> list[str]:
    """What LOWER makes of a name's usual forms. In some databases it changes only A to Z.

    >>> lowered("Bad"), lowered("öl")[:2]
    (['bad'], ['öl', 'Öl'])
    """
    name = name.strip()
    forms = [name.lower(), name, name.upper(), name.title(), name.capitalize(), name.casefold()]
    forms += [unicodedata.normalize("NFD", name.lower())]
    return list(dict.fromkeys(re.sub("[A-Z]", lambda m: m[0].lower(), form) for form in forms))


def of_category(key: str, written: Collection[str], others: Collection[str]) -> list[str]:
    """The spellings of a `code_key`, which a policy has `written` in some ways.

    A whole number may come from a column of doubles.
    """
    found = [form for name in (key, *written) for form in lowered(name)]
    typed = [f"{key}.0"] if re.fullmatch(r"-?(0|[1-9][0-9]*)", key) else []
    return list(dict.fromkeys([*found, *(form for form in typed if form not in others)]))


def of_labels(tables: Sequence[Mapping[str, int]]) -> tuple[dict[str, int], dict[str, int]]:
    """The code for each spelling: those that must be exact, and those in lower case.

    >>> of_labels([{"True": 0, "a": 1, "A": 2}])
    ({'a': 1, 'A': 2}, {'true': 0, '1': 0, '1.0': 0, '1.00': 0})
    """
    exact: dict[str, int] = {}
    loose: dict[str, int] = {}
    earlier: set[str] = set()
    for codes in tables:
        keys = Counter(map(label_key, codes))
        for name, code in codes.items():
            if (key := label_key(name)) in earlier:
                continue
            if keys[key] > 1:
                exact.setdefault(name.strip(), code)
                continue
            is_whole = re.fullmatch(r"-?[0-9]+", key)
            typed = [f"{key}.0", f"{key}.00", _TRUTH.get(key, key)] if is_whole else []
            loose |= dict.fromkeys([*lowered(name), key, *typed], code)
        earlier.update(keys)
    return exact, loose
