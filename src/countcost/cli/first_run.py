"""What to say when `evaluate` is not told the columns: the likely ones, and a command to copy."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import polars as pl

from countcost.api.opening import open_local
from countcost.core.column_names import matching_columns
from countcost.core.errors import InputError, join_words, printable, quote
from countcost.core.labels import Names, find_classes, implied_positive, label_text
from countcost.problem.roles import flag_of
from countcost.report.terminal import paragraphs

_OUTCOME = re.compile(r"(?i)actual|tru(th|e)|outcome|target|obs|label|class|default|churn|^y$")
_MODEL = re.compile(r"(?i)pred|score|prob|model|hat|^p_")
_DATE = r"^\s*(\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{4})"
_MOST_CLASSES, _MOST_MODELS, _MOST_LISTED = 20, 5, 8


class Advice(InputError):
    """A refusal of several lines, whose users' text is already made printable."""


@dataclass
class _Candidates:
    """The columns that could hold classes, with their values, and those that could be scores."""

    labels: dict[str, pl.Series] = field(default_factory=dict)
    shares: list[str] = field(default_factory=list)
    numbers: list[str] = field(default_factory=list)


def refuse(files: Sequence[str], keywords: Mapping[str, Any]) -> NoReturn:
    """Refuse once. `keywords` are the flags that were given."""
    has_model = any(keywords[kind] for kind in ("predicted", "score", "proba", "policy"))
    columns = _Candidates()
    for file in files:
        table = open_local(file, keywords).features()
        if _is_matrix(table):
            raise InputError(
                f"{quote(file)} looks like a matrix, and evaluate needs a row for each case. Give "
                "a matrix of costs with --costs, or one of counts to countcost matrix."
            )
        _look(table, columns)
    given = matching_columns(keywords["actual"] or "", list(columns.labels))
    likely = given or sorted(columns.labels, key=lambda name: _unlikeliness(name, columns))
    actual = likely[0] if likely and (given or keywords["actual"] is None) else None
    classes = _classes(columns.labels[actual]) if actual else ()
    models = [] if has_model else _models(columns, actual, classes)

    words = [] if keywords["actual"] else ["--actual", actual or "COLUMN"]
    if actual and len(classes) == 2 and not (keywords["positive"] or implied_positive(classes)):
        words += ["--positive", _rarer(columns.labels[actual], classes)]
    if len(models) > 1 and actual and columns.labels[actual].has_nulls():
        # Beside missing outcomes, it is their chance of being seen, and not a marketer's score.
        for logged in [pair for pair in models if pair[1].casefold() == "propensity"]:
            models.remove(logged)
            words += ["--propensity", logged[1]] * (keywords["propensity"] is None)
    words += (
        []
        if has_model
        else [
            w
            for pair in models or [("--score" if len(classes) <= 2 else "--predicted", "COLUMN")]
            for w in pair
        ]
    )
    costs = ("costs", "fn", "fp", "tp", "tn", "threshold_probability", "costs_sheet", "policy")
    needs_costs = len(classes) <= 2 and all(keywords[key] is None for key in costs)
    words += ["--fn", "5", "--fp", "1"] if needs_costs else []

    wanted = ["which column holds the actual classes"] * (keywords["actual"] is None)
    wanted += ["which columns hold a model's output"] * (not has_model)
    lines = [paragraphs([f"Say {join_words(wanted)}."]), ""]
    if keywords["actual"] is None:
        found = [_with_values(name, _classes(columns.labels[name])) for name in likely]
        lines.append(_listed("Could be the actual classes", found))
    if not has_model:
        lines.append(_listed("Could be a model", [name for _, name in models]))
    last = "It is only a suggestion, so check each part."
    last += " --positive is the class that high scores point to." * ("--positive" in words)
    last += " --fn is your cost of a missed case, and --fp of a false alarm." * needs_costs
    if keywords["actual"] is None and actual is None:
        last += " For cases whose outcomes are not known yet, use countcost decide."
    elif not (has_model or models):
        last += " If the file holds features and no model's output, use countcost train."
    command = printable(shlex.join(["countcost", "evaluate", *files, *as_typed(keywords), *words]))
    raise Advice("\n".join([*lines, "", f"  {command}", "", paragraphs([last])]))


def as_typed(keywords: Mapping[str, Any]) -> Iterator[str]:
    """The words that give these keywords as flags."""
    for keyword, given in keywords.items():
        for value in given if isinstance(given, list | tuple) else [given] * bool(given):
            yield from [flag_of(keyword), str(value)][: 1 if value is True else 2]


def _is_matrix(table: pl.DataFrame) -> bool:
    """Whether each row is a different class, under 'actual' in the corner, of a few amounts."""
    first, *rest = table
    return (
        first.name.casefold() == "actual"
        and 2 <= first.n_unique() == len(first) <= _MOST_CLASSES
        and len(rest) >= 2
        and all(one.dtype.is_numeric() for one in rest)
        and not all((one.is_between(0, 1) & (one % 1 != 0)).any() for one in rest)
    )


def _rarer(values: pl.Series, classes: Sequence[str]) -> str:
    """The class with the fewest cases, however they spell it."""
    known, cases = Names(classes), [0] * len(classes)
    for label, count in values.drop_nulls().rename("label").value_counts().rows():
        cases[known.find(label) or 0] += count
    return classes[cases.index(min(cases))]


def _look(table: pl.DataFrame, columns: _Candidates) -> None:
    for values in table:
        present = values.drop_nulls()
        if values.dtype.is_temporal() or (
            values.dtype == pl.String and present.str.contains(_DATE).all()
        ):
            continue
        is_number = values.dtype.is_numeric() and len(present) > 0
        if 2 <= present.n_unique() <= _MOST_CLASSES and (not is_number or (present % 1 == 0).all()):
            # A value of its own for every row is a name, and no class.
            if not 4 < present.n_unique() == len(present):
                columns.labels.setdefault(values.name, values)
        elif is_number and present.n_unique() > 1:
            kind = columns.shares if present.is_between(0, 1).all() else columns.numbers
            kind += [values.name] * (values.name not in kind)


def _classes(values: pl.Series) -> tuple[str, ...]:
    return find_classes(map(label_text, values.drop_nulls().unique().sort()))


def _unlikeliness(name: str, columns: _Candidates) -> tuple[bool, bool, int, bool]:
    classes = _classes(columns.labels[name])
    by_name = bool(_MODEL.search(name)), not _OUTCOME.search(name)
    return *by_name, len(classes), not implied_positive(classes)


def _models(
    columns: _Candidates, actual: str | None, classes: Sequence[str]
) -> list[tuple[str, str]]:
    """Patterns that fit every class, then scores, then labels like the actual ones."""
    first = re.escape(classes[0]) if classes else "$^"
    patterns = [re.sub(first, "{}", name, count=1) for name in columns.shares]
    patterns = [
        pattern
        for pattern in patterns
        if "{}" in pattern and all(pattern.replace("{}", c) in columns.shares for c in classes)
    ]
    used = {pattern.replace("{}", label) for pattern in patterns for label in classes}
    scores = [name for name in columns.shares if name not in used]
    scores += [name for name in columns.numbers if _MODEL.search(name)]
    known = Names(classes)
    labels = [
        name
        for name, values in columns.labels.items()
        if name != actual and all(known.find(label) is not None for label in _classes(values))
        # Any column of 0 and 1 looks like such classes.
        if _MODEL.search(name) or not implied_positive(classes)
    ]
    found = [("--proba", with_name(pattern)) for pattern in patterns]
    found += [("--score", name) for name in scores if len(classes) <= 2]
    return [*found, *(("--predicted", name) for name in labels)][:_MOST_MODELS]


def with_name(pattern: str) -> str:
    """A pattern of probabilities, named for its model if `train` wrote it.

    >>> with_name("forest:{}"), with_name("p_{}")
    ('forest=forest:{}', 'p_{}')
    """
    return re.sub(r"^(\w+):\{\}$", r"\1=\g<0>", pattern)


def _with_values(name: str, classes: Sequence[str]) -> str:
    return f"{name} ({', '.join(classes) if len(classes) <= 4 else f'{len(classes)} values'})"


def _listed(title: str, names: Sequence[str]) -> str:
    more = [f"{len(names) - _MOST_LISTED} more"] * (len(names) > _MOST_LISTED)
    return paragraphs([f"{title}: {join_words([*names[:_MOST_LISTED], *more]) or 'none'}."])
