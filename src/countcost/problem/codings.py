"""What each label in a column means: a class, an action, a segment or a text to compare."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from countcost.core.costs import Costs, listed_classes
from countcost.core.errors import InputError, Notice, listing, quote, suggest
from countcost.core.labels import (
    NO_CODE,
    Names,
    check_class_count,
    code_key,
    find_codes,
    settle_classes,
)
from countcost.problem.missing_outcomes import no_outcomes
from countcost.problem.options import Options
from countcost.problem.roles import ROLES, over_limit
from countcost.problem.source import Loaded


@dataclass(frozen=True)
class Coded:
    """A column of labels, and the index that each of its spellings stands for."""

    column: str
    codes: Mapping[str, int]
    # For a role's column, the name of each index.
    names: tuple[str, ...] = ()
    # For dates, how long each index is: "month", say.
    period: str | None = None


def class_spellings(loaded: Loaded, *columns: str) -> list[str]:
    seen = []
    for column in columns:
        spellings = [spelling for spelling in loaded.spellings(column) if spelling.strip()]
        check_class_count(len(spellings), f"The column {quote(column)}")
        seen += spellings
    return seen


def refuse_scores(column: str, spellings: Sequence[str], classes: Names) -> None:
    """Predicted labels that are fractions, and no actual class, are scores."""
    strays = [s for s in spellings if re.fullmatch(r"-?\d*[.,]\d+", s) and classes.find(s) is None]
    if len(strays) > 2:
        raise InputError(
            f"The column {quote(column)} holds {listing(strays[:3])}, which look like scores and "
            "not labels. Give it as --score (score= in Python), or list the labels with --classes."
        )


def settled_classes(
    options: Options,
    costs: Costs | None,
    declared: Sequence[str] | None,
    seen: Sequence[str],
    ordered: bool,
) -> tuple[tuple[str, ...], str | None]:
    listed = options.classes or listed_classes(costs)
    if listed is None and options.actual is None and not seen:
        # Unlabelled cases name no class, and the actions need names all the same.
        positive = "1" if options.positive is None else str(options.positive)
        classes, _ = settle_classes([positive], positive=positive)
        return (*classes, f"not {positive}")[:2], positive
    if listed is None and options.keeps_unlabelled and not seen:
        raise no_outcomes(options)
    if listed is None and declared is not None:
        names = Names(declared)
        places = {names.find(spelling) for spelling in seen}
        if None not in places and len(places) > 1:
            listed = tuple(label for k, label in enumerate(declared) if k in places)
    keep_order = ordered or options.classes is not None
    return settle_classes(seen, listed, options.positive, keep_order=keep_order)


def by_class_too(
    classes: Sequence[str], actions: Sequence[str], positive: str | None
) -> Sequence[str]:
    """With two of each, a model may predict the class where the action has another name."""
    return classes if len(classes) == len(actions) == 2 and positive else ()


def label_codes(
    column: str, spellings: Sequence[str], names: Sequence[str], fallback: Sequence[str]
) -> dict[str, int]:
    first, second = Names(names), Names(fallback)
    codes = {}
    for spelling in spellings:
        code = first.find(spelling)
        if code is None and (other := second.find(spelling)) is not None:
            code = len(names) + other
        if code is None:
            raise InputError(
                f"The column {quote(column)} holds {quote(spelling)}, but the costs or --classes "
                f"allow only {listing(names)} there. Correct the label, or list it with its costs."
            )
        codes[spelling] = code
    return codes


def with_blanks(actual: Coded, spellings: Sequence[str], classes: int) -> Coded:
    """The coding of the actual classes, in which an empty cell has the code after the last."""
    blanks = {spelling: classes for spelling in spellings if not spelling.strip()}
    return Coded(actual.column, {**actual.codes, **blanks})


def role_codes(loaded: Loaded, keyword: str, column: str) -> Coded:
    role, spellings = ROLES[keyword], loaded.spellings(column)
    if len(spellings) > role.limit and not role.more_in_memory:
        raise InputError(
            f"The column {quote(column)} has {len(spellings):,} distinct values, and "
            + over_limit(keyword)
        )
    return coded_text(column, spellings)


def coded_text(column: str, spellings: Sequence[str]) -> Coded:
    names = find_codes(spellings)
    places = {code_key(name): place for place, name in enumerate(names)}
    return Coded(column, {s: places[code_key(s) or NO_CODE] for s in spellings}, names)


def absent_texts(compared: Sequence[tuple[str, str]], texts: Mapping[str, Coded]) -> list[Notice]:
    return [
        Notice(
            "text_not_found",
            f"A formula compares {quote(column)} with {quote(text)}, which no case has there. "
            + suggest(text, texts[column].names),
        )
        for column, text in dict.fromkeys(compared)
        if code_key(text) not in map(code_key, texts[column].names)
    ]
