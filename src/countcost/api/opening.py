"""From the data that a function was given, to a source of cases."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from countcost.engines.choosing import open_cases
from countcost.problem.options import Options, paths_of
from countcost.problem.schema import CaseSource
from countcost.tables.table import Table, open_table


def open_data(
    data: Any, options: Options, keywords: Mapping[str, Any]
) -> tuple[CaseSource, Options, tuple[Path, ...]]:
    """The cases, the options as they apply to them, and the files that are read."""
    data = data[0] if isinstance(data, list) and len(data) == 1 else data
    source, inputs = open_cases(data, keywords["sheet"], keywords.get("costliest", 0))
    return source, options, (*inputs, *paths_of(options.costs))


def open_local(data: Any, keywords: Mapping[str, Any]) -> Table:
    """A table whose rows are all wanted, read as the keywords say."""
    return open_table(data, sheet=keywords.get("sheet"))
