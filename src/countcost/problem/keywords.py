"""The keywords of the Python functions, checked and put into the forms that `Options` holds."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

from countcost.core.errors import InputError, quote
from countcost.core.labels import listed_names
from countcost.core.wording import typed_share
from countcost.policy.cases import ModelKind
from countcost.problem.given_costs import costs_of
from countcost.problem.options import Options
from countcost.problem.roles import ROLES

ColumnNames: TypeAlias = str | Sequence[str] | None


def options_of(keywords: Mapping[str, Any], **settled: Any) -> Options:
    """The options among a function's keywords, which are usually its `locals()`.

    A keyword goes to the field of its name. `settled` holds fields that the caller worked out.
    """
    given = {f.name: keywords[f.name] for f in fields(Options) if f.name in keywords}
    given["models"] = models_of(*map(keywords.get, ("predicted", "score", "proba")))
    given["costs"] = costs_of(keywords)
    given["classes"] = classes_of(keywords.get("classes"))
    given["adjust_for"] = tuple(
        dict.fromkeys(named_columns(keywords.get("adjust_for"), "adjust_for"))
    )
    given |= {keyword: texts_of(keywords.get(keyword), keyword) for keyword in ("require", "force")}
    given["threshold"] = thresholds_of(keywords.get("threshold"))
    if "actual" in given:
        column_name(given["actual"], "actual")
    for keyword, role in ROLES.items():
        if (names := given.pop(keyword, None)) is not None:
            given[keyword] = (
                tuple(dict.fromkeys(named_columns(names, keyword))) or None
                if role.repeatable
                else column_name(names, keyword)
            )
    return Options(**given | settled)


def is_number(value: object) -> bool:
    """Whether a keyword's value is one number, which may be infinite."""
    try:
        return not math.isnan(value)  # type: ignore[arg-type]
    except TypeError:
        return False


def models_of(
    predicted: ColumnNames = None, score: ColumnNames = None, proba: ColumnNames = None
) -> tuple[tuple[ModelKind, str], ...]:
    """The kind and name of each model, from one name or a list of names for each kind."""
    given: dict[ModelKind, ColumnNames] = {"predicted": predicted, "score": score, "proba": proba}
    return tuple(
        (kind, name) for kind, names in given.items() for name in named_columns(names, kind)
    )


def thresholds_of(given: Any) -> float | dict[str, float] | None:
    """A threshold, or one for each of some models, from numbers or texts such as MODEL=20%.

    >>> thresholds_of("20%"), thresholds_of(["0.5", "grade=3"])
    (0.2, {'': 0.5, 'grade': 3.0})
    """
    if given is None:
        return None
    if isinstance(given, Mapping):
        pairs = list(given.items())
    elif isinstance(given, list | tuple) and all(isinstance(text, str) for text in given):
        pairs = [text.rpartition("=")[::2] for text in given]
    else:
        pairs = [given.rpartition("=")[::2] if isinstance(given, str) else ("", given)]
    found = {}
    for name, value in pairs:
        found[str(name).strip()] = number = float(value) if is_number(value) else typed_share(value)
        if math.isnan(number):
            raise InputError(
                f"The threshold {quote(value)} is not a number. Give a score such as 0.2 or 20%, "
                "inf to flag nobody or -inf for everybody; or MODEL=0.2 for one model."
            )
    return found.get("") if found.keys() <= {""} else found


def texts_of(given: object, keyword: str) -> tuple[str, ...]:
    """One text or several, each once."""
    texts = [] if given is None else given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{keyword}= takes a text or a list of texts, not {quote(given)}.")
    return tuple(dict.fromkeys(map(str, texts)))


def column_name(name: object, keyword: str) -> str:
    """Refuse a column's values where its name is wanted."""
    if not isinstance(name, str):
        raise InputError(
            f"{keyword}= takes a column's name, not a value of type {type(name).__name__}. Put "
            "the columns in a table, such as {'actual': y, 'score': scores}, and name them."
        )
    return name


def named_columns(names: ColumnNames, keyword: str) -> list[str]:
    """One column's name or several, as a list."""
    if names is None:
        return []
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return [column_name(name, keyword) for name in (names if several else [names])]


def classes_of(classes: Iterable[object] | None) -> tuple[str, ...] | None:
    """The classes as the user listed them, if they did."""
    return None if classes is None else listed_names(classes, "classes")


def paths_of(*given: object) -> tuple[Path, ...]:
    """Those of some arguments that are paths."""
    return tuple(Path(path) for path in given if isinstance(path, str | os.PathLike))
