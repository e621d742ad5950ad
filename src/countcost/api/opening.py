"""From the data that a function was given, to a source of cases."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from countcost.core.column_names import column_key, fitting_columns
from countcost.core.errors import InputError, Notice, quote
from countcost.core.labels import label_text
from countcost.engines.choosing import open_cases
from countcost.engines.engine_table import engine_of
from countcost.policy.policy_file import PolicyFile
from countcost.problem.keywords import column_name, paths_of
from countcost.problem.models import Given, given_models
from countcost.problem.options import Options
from countcost.problem.source import CaseSource
from countcost.tables.joined import Joined
from countcost.tables.table import Table, open_table

# In a formula: a column in backticks, text in quotes, or a bare name that is no function's.
_WORD = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'|\b([^\W\d]\w*)\b(?!\s*\()""")


def open_data(
    data: Any, options: Options, keywords: Mapping[str, Any]
) -> tuple[CaseSource, Options, tuple[Path, ...]]:
    """The cases, the options as they apply to them, and the files that are read."""
    several = isinstance(data, list | tuple) and len(data) > 0 and not any(map(_is_row, data))
    given, key = list(data) if several else [data], keywords.get("id")
    if key is not None and len(given) == 1:
        raise InputError("--id joins several files, and there is one. Name the others, or omit it.")
    if engine := next(filter(None, map(engine_of, given)), None):
        if len(given) > 1 or any(keywords.get(k) for k in ("sheet", "no_header", "missing")):
            raise InputError(
                f"A {engine} table is counted as it is. Do any joining, and make any missing "
                "values null, there; and omit sheet=, no_header= and missing=."
            )
        source, _ = open_cases(given[0], costliest=keywords.get("costliest", 0))
        if "{}" in (options.actual or "") and not source.has(str(options.actual)):
            raise InputError(
                f"An outcome column for each class cannot be counted on {engine}. Make one column "
                "of classes there, or collect the table into pandas or Polars first."
            )
        return source, options, paths_of(options.costs)
    paths = [os.path.realpath(path) for path in paths_of(*given)]
    if twice := [path for path in paths if paths.count(path) > 1]:
        raise InputError(f"The file {quote(Path(twice[0]).name)} is named twice. Name it once.")
    tables = [open_local(one, keywords) for one in given]
    table = tables[0]
    if len(tables) > 1:
        table = Joined(tables, None if key is None else column_name(key, "id"))
    if options.actual is not None and "{}" in options.actual:
        table.add_outcomes(options.actual)
    source, inputs = open_cases(table, costliest=keywords.get("costliest", 0))
    if isinstance(table, Joined):
        models = [] if options.saved else given_models(source, replace(options, threshold=None))
        table.match_rows(
            [name for model in models for name in _columns(model, table)],
            options.actual,
            may_lack=options.keeps_unlabelled or options.drop_missing,
        )
        options = _one_for_each_file(options, models, table)
    return source, options, (*inputs, *paths_of(options.costs))


def as_counted(
    options: Options, stored: PolicyFile, source: CaseSource
) -> tuple[Options, list[Notice]]:
    """Use the columns of counts and weights that a policy's own file had, unless told otherwise."""
    kept: dict[str, Any] = {
        key: column
        for key, column in (("count", stored.count), ("weight", stored.weight))
        if column is not None and getattr(options, key) is None and source.has(column)
    }
    notes = (
        f"The column {quote(c)} is used as --{key}, as the policy's was." for key, c in kept.items()
    )
    return replace(options, **kept), [Notice("policy_settings", note) for note in notes]


def joined_stems(source: CaseSource) -> tuple[str, ...]:
    """The names by which the columns of joined files are told apart, as in `score@first`."""
    table = getattr(source, "table", None)
    return tuple(table.tables) if isinstance(table, Joined) else ()


def open_local(data: Any, keywords: Mapping[str, Any]) -> Table:
    """A table whose rows are all wanted, read as the keywords say."""
    missing = keywords.get("missing")
    if isinstance(missing, str) or not isinstance(missing, Iterable):
        missing = () if missing is None else [missing]
    return open_table(
        data,
        sheet=keywords.get("sheet"),
        no_header=bool(keywords.get("no_header")),
        missing=[label_text(text) for text in missing],
    )


def _is_row(item: object) -> bool:
    """Whether an item of a list is a case's values, and so no table."""
    if isinstance(item, Mapping):
        return any(isinstance(v, str) or not isinstance(v, Iterable) for v in item.values())
    return isinstance(item, list | tuple | int | float)


def _columns(model: Given, table: Joined) -> Sequence[str]:
    """The columns that a model reads."""
    if model.formula is not None:
        return [*model.formula.columns, *(column for column, _ in model.formula.texts)]
    if model.kind == "proba" and "{}" in model.source:
        return fitting_columns(model.source, table.columns)
    return [model.source]


def _one_for_each_file(options: Options, models: Sequence[Given], table: Joined) -> Options:
    """A model whose columns are all in several files becomes one for each, named for the file."""
    stems = [_files_with(model, table, options) for model in models]
    alone = sum(len(each) > 1 for each in stems) == 1
    rewritten = []
    for (kind, text), model, each in zip(options.models, models, stems, strict=False):
        if len(each) < 2:
            rewritten.append((kind, text))
            continue
        own = " ".join(re.sub(r"""[=<>!"'`{}]""", " ", model.name).split())
        for stem in each:
            name = stem if alone and model.name == model.source else f"{stem} {own}".strip()
            rewritten.append((kind, f"{name}={_in_file(model, stem, table)}"))
    return replace(options, models=tuple(rewritten)) if models else options


def _files_with(model: Given, table: Joined, options: Options) -> list[str]:
    held = [table.holders(name) for name in _columns(model, table) if name != options.actual]
    if model.kind == "proba" and "{}" in model.source:
        # A loose pattern also fits ids and the like, which a file of labels has too.
        if model.source == "{}":
            held = [table.holders(name) for name in _classes(table, options)]
        return [stem for stem in table.tables if any(stem in stems for stems in held)]
    return [stem for stem in table.tables if held and all(stem in stems for stems in held)]


def _classes(table: Joined, options: Options) -> Sequence[str]:
    actual = str(options.actual)
    first = table.tables[table.holders(table.find(actual))[0]]
    own = actual if first.has(actual) else actual.rpartition("@")[0]
    return first.gather([own], []).columns.labels[own].names


def _in_file(model: Given, stem: str, table: Joined) -> str:
    """The model's source, with each of its columns taken from one file."""
    if model.formula is None:
        return f"{model.source}@{stem}"
    used = set(map(column_key, _columns(model, table)))

    def qualified(word: re.Match[str]) -> str:
        name = word[1] or word[2] or ""
        return f"`{name}@{stem}`" if column_key(name) in used else word[0]

    return _WORD.sub(qualified, model.source)
