"""The models that the options name, and the columns or formulas behind each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from countcost.core.column_names import fitting_columns
from countcost.core.errors import InputError, listing, quote
from countcost.core.formulas import Formula, parse_formula
from countcost.core.labels import Names, label_key, need_positive
from countcost.policy.cases import Model, ModelKind
from countcost.problem.options import Options
from countcost.problem.source import CaseSource

_NAMED = re.compile(r"""\s*([^=<>!"'`{}]+?)\s*=(?!=)\s*(.+)""", re.DOTALL)
_HAS_OPERATOR = re.compile(r"[-+*/(<>=`]|\bif\b")


@dataclass(frozen=True)
class Given:
    """A model as it was given: by a column, a pattern or, for a score, a `formula`."""

    kind: ModelKind
    name: str
    source: str
    formula: Formula | None = None

    def model(self, classes: Sequence[str], positive: str | None, each: Sequence[str]) -> Model:
        """The model, once the classes are known. `each` holds its probabilities' columns."""
        if self.kind == "score":
            need_positive(classes, positive)
        columns = tuple(each or [self.source])
        if len(columns) == 2 and positive is not None:
            columns = (columns[classes.index(positive)],)
        is_plain = self.name == self.source and self.formula is None
        return Model(self.name, self.kind, columns, None if is_plain else self.source)


def given_models(source: CaseSource, options: Options) -> list[Given]:
    """Each model, with a name of its own. A text that is a column's name is that column."""
    if options.saved is not None:
        model = options.saved.model
        if model.source is None:
            return [Given(model.kind, model.name, model.name)]
        return [_given(source, model.kind, model.name, model.source)]
    models = []
    for kind, text in options.models:
        named = None if _is_there(source, kind, text) else _NAMED.fullmatch(text)
        models.append(_given(source, kind, *(named.groups() if named else (text, text))))
    names = [model.name for model in models]
    if twice := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        raise InputError(f"Two models are named {listing(twice)}. Give each its own name.")
    options.check_thresholds({model.name: model.kind for model in models})
    return models


def _is_there(source: CaseSource, kind: ModelKind, text: str) -> bool:
    if kind == "proba" and "{}" in text:
        return bool(fitting_columns(text, source.columns))
    return source.has(text)


def _given(source: CaseSource, kind: ModelKind, name: str, text: str) -> Given:
    if kind != "score":
        return Given(kind, name, text)
    if source.has(text) and name != text and text.startswith("-"):
        # Or else the policy would read as if the column were negated.
        text = f"`{text}`"
    if source.has(text) or not _HAS_OPERATOR.search(text):
        return Given(kind, name, text)
    formula = parse_formula(text, source.columns, "score")
    if not (formula.columns or formula.texts):
        raise InputError(f"The score {quote(text)} uses no column, so it ranks nothing.")
    return Given(kind, name, text, formula)


def probability_columns(
    source: CaseSource, model: Given, options: Options, classes: Sequence[str], positive: str | None
) -> tuple[str, ...]:
    """Each class's column. Of two classes, the positive one's column alone will do."""
    pattern = model.source
    if "{}" not in pattern:
        if options.saved is not None:
            return options.saved.model.columns
        return _in_a_vector(source, pattern, classes, options.classes)
    before, _, after = pattern.partition("{}")
    fitting = fitting_columns(pattern, source.columns)
    spelt = Names(column[len(before) : len(column) - len(after)] for column in fitting)
    columns = []
    for label in classes:
        place = spelt.find(label)
        column = before + label + after if place is None else fitting[place]
        if len(classes) > 2 or positive in (None, label) or source.has(column):
            columns.append(source.find(column))
    if len(set(columns)) < len(columns):
        raise InputError(f"The pattern {quote(pattern)} gives two classes the same column.")
    return tuple(columns)


def _in_a_vector(
    source: CaseSource, column: str, classes: Sequence[str], listed: Sequence[str] | None
) -> tuple[str, ...]:
    """A vector is in the order of --classes. Classes that are 0, 1, ... are their own places."""
    if not source.has(column) or (length := source.vector_length(column)) is None:
        raise InputError(
            f"The pattern {quote(column)} needs {{}} where the class goes, as in 'p_{{}}', unless "
            "it is a column of vectors such as [0.2, 0.8]. For one column that holds the positive "
            "class's probability, use --score."
        )
    places = [str(place) for place in range(length)]
    if length != len(classes):
        raise InputError(
            f"The vectors in {quote(column)} have {length} entries, but the classes are "
            f"{listing(classes)}. List them all with --classes, in the vectors' order."
        )
    if listed is None and sorted(map(label_key, classes)) != sorted(places):
        raise InputError(
            f"The vectors in {quote(column)} do not say which entry is which class. List "
            f"{listing(classes)} in their order with --classes (classes=model.classes_ in Python)."
        )
    order = Names(listed or places)
    return tuple(f"{source.find(column)}[{order.index(label, 'class')}]" for label in classes)
