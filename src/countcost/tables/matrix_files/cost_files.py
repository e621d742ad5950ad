"""Costs from TOML, a labelled matrix, or a Weka .cost file."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from countcost.core.costs import Costs, from_profits, from_rows
from countcost.core.errors import InputError, cause_of, listing, quote, suggest
from countcost.core.formulas import parse_formula
from countcost.core.labels import Names, listed_names
from countcost.tables.matrix_files import axes, grids
from countcost.tables.matrix_files.labelled import Matrix
from countcost.tables.matrix_files.layouts import read_matrix
from countcost.tables.sources import open_source, reading, small_text
from countcost.tables.totals import ends_in_margin

_TOML = re.compile(r"""(?m)^[ \t]*(?:\[[ \t"']*[^\W\d]|(?:unit|profit|actual)\b[^\n,;=]{0,200}=)""")
_WEKA = re.compile(r"(?:\s|%.*+)*+(?:[0-9]+[ \t]+[0-9]+[ \t.0-9]*(?:%.*)?\n|\[[-0-9 ])")
_OLD_WEKA = re.compile(r"[0-9]++\s++[0-9]++\s++(?:[0-9]++\.?[0-9]*+|\.[0-9]++)")
_KEYS = ("actual", "unit", "profit")
_LAYOUT = (
    "Each class needs a section such as [actual.fraud], with a line such as approve = 5 for each "
    "action."
)


def read_costs(path: str | os.PathLike[str], *, classes: Sequence[str] | None = None) -> Costs:
    """Read a costs file: TOML, a labelled CSV or workbook matrix, or a Weka `.cost` file.


    Parameters
    ----------
    path : str or path
        The file. In TOML, each class has a section such as `[actual.fraud]`, with a line such as
        `approve = 5` for each action. After `profit = true` at the top, the entries are gains.
    classes : sequence of str, optional
        The classes of a `.cost` file, which has no labels, in the order of its rows. The other
        kinds name their own.
    """
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Costs are read from the path of a file, not from {quote(path)}.")
    return read_cost_file(path, classes)[0]


def read_cost_file(
    path: str | os.PathLike[str],
    classes: Sequence[str] | None,
    *,
    profit: bool = False,
    rows: str | None = None,
    sheet: str | None = None,
) -> tuple[Costs, str | None]:
    """The costs, and what the file says that its rows are. `rows` is for one that does not say."""
    source = open_source(path)
    suffix = Path(path).suffix.lower()
    with reading(source.name):
        if not grids.is_workbook(source):
            if sheet is not None:
                raise InputError(
                    f"{source.name} is not a workbook, so it has no sheet {quote(sheet)}. Name "
                    "the workbook with --costs, or leave out --costs-sheet."
                )
            text = small_text(source)
            if suffix == ".cost" or (suffix != ".toml" and _is_weka(text, rows)):
                costs = _weka_costs(text, source.name, classes, 0 if profit else 1)
                return from_profits(costs) if profit else costs, axes.ACTUAL
            if suffix == ".toml" or (suffix not in (".csv", ".tsv") and _TOML.search(text)):
                with naming(source.name):
                    return _toml_costs(text, profit), axes.ACTUAL
        try:
            matrix = read_matrix(source, sheet, "cost", 0 if profit else None).matrix
        except InputError as error:
            # The workbook's reader speaks of the table's sheet.
            remedy = "the costs' with --costs-sheet (costs_sheet="
            raise InputError(
                str(error).replace("the table's with --sheet (sheet=", remedy)
            ) from None
    if not (matrix.said or rows):
        raise axes.unsaid(source.name)
    with naming(source.name):
        return _matrix_costs(matrix, classes, rows, profit), matrix.said


def _is_weka(text: str, rows: str | None) -> bool:
    """pandas' "0 1" above a matrix, and a row that NumPy saved, are no size of Weka's."""
    if not _WEKA.match(text):
        return False
    lines = [words for line in text.split("\n") if (words := line.partition("%")[0].split())]
    widths = [len(words) for words in lines]
    headed = lines[0] == list(map(str, range(widths[0]))) and widths[-1] == widths[0] + 1
    return not headed and not (rows and set(widths) == {len(lines)})


def typed_costs(text: str, classes: Sequence[str] | None, rows: str | None, profit: bool) -> Costs:
    """Costs typed as "-1,100;1,0", whose rows and columns are both in the order of `classes`."""
    grid = grids.typed_grid(text, f"the costs {quote(text)}", "cost")
    matrix = Matrix(None, None, grids.bare_cells(grid))
    with naming(grid.name):
        return _matrix_costs(matrix, classes, rows, profit)


def _matrix_costs(
    matrix: Matrix, classes: Sequence[str] | None, rows: str | None, profit: bool
) -> Costs:
    # Costs under a corner have always kept their labels whole.
    matrix = matrix.prefixed or matrix
    if (matrix.said or rows) == axes.PREDICTED:
        matrix = matrix.turned()
    down, across, cells = matrix.down, matrix.across, matrix.cells
    if down is None or across is None:
        if classes is None:
            raise InputError(
                "The rows have no labels. List the classes in the order of the rows with "
                "--classes (classes= in Python)."
            )
        down = across = list(listed_names(classes, "classes"))
        if len(cells) != len(down) or len(cells[0]) != len(down):
            raise InputError(
                f"There must be one row and one column for each of {listing(down)}. Check them "
                "and --classes. For other actions, use a file that labels them."
            )
    numbers = np.array([[0 if isinstance(c, str) else c for c in row] for row in cells])
    for figures, labels in ((numbers, down), (numbers.T, across)):
        if ends_in_margin(figures, labels):
            raise InputError(
                f"{quote(labels[-1])} holds the totals of the rest. Remove the totals."
            )
    costs = _sound(from_rows(down, across, cells))
    return from_profits(costs) if profit else costs


def table_costs(table: Any, unit: str | None, profit: bool) -> Costs:
    """Costs from `{class: {action: entry}}`. A gain that is not given is 0."""
    if not profit:
        return _sound(Costs(table, unit))
    if isinstance(table, Mapping) and all(isinstance(row, Mapping) for row in table.values()):
        # The actions are the classes, or else the fullest row's, so a misspelt one is still caught.
        classes = Names(listed_names(table, "classes of the costs"))
        by_class = all(classes.find(a) is not None for row in table.values() for a in row)
        actions = list(table if by_class else max(table.values(), key=len))
        table = {label: _with_zeros(row, actions) for label, row in table.items()}
    return from_profits(_sound(Costs(table, unit)))


def _with_zeros(row: Mapping[Any, Any], actions: Sequence[Any]) -> dict[Any, Any]:
    given = Names(listed_names(row, "actions of the costs"))
    return {**row, **{action: 0 for action in actions if given.find(action) is None}}


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put the file's name before a refusal that does not know it."""
    try:
        yield
    except InputError as error:
        message = str(error)
        raise InputError(f"In {name}, {message[0].lower()}{message[1:]}") from None


def _sound(costs: Costs) -> Costs:
    """Refuse now, while the file can be named, text such as 5% that no table could make a cost."""
    for entry in {entry: None for row in costs.entries for entry in row}:
        if isinstance(entry, str) and re.fullmatch(r"[\W\d]*|#[A-Z/0]+[!?]?", entry):
            parse_formula(entry, [])
    return costs


def _toml_costs(text: str, profit: bool) -> Costs:
    # tomllib's work grows with the square of a dotted key's length.
    if any(line.count(".") > 5_000 for line in text.split("\n")):
        raise InputError("A line is too long. Give each cost its own line.")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"The TOML is not valid: {cause_of(error)}. Write numbers as 1234.5, and "
            "put formulas, and names with spaces or accents, in double quotes."
        ) from None
    for key in document:
        if key not in _KEYS:
            raise InputError(f"The key {quote(key)} is unknown. {suggest(key, _KEYS)} {_LAYOUT}")
    gains = document.get("profit", profit)
    if not isinstance(gains, bool):
        raise InputError(f"The key 'profit' is {quote(gains)}. Write true or false, unquoted.")
    if profit and not gains:
        raise InputError("The top says profit = false. Change that, or leave out --profit.")
    table = document.get("actual")
    if not isinstance(table, dict) or not all(isinstance(row, dict) for row in table.values()):
        raise InputError(_LAYOUT)
    for label, row in table.items():
        if isinstance(row.get("unit"), str) and not all("unit" in r for r in table.values()):
            raise InputError(f"The unit is under the class {quote(label)}. Move it to the top.")
        if isinstance(row.get("profit"), bool):
            raise InputError(f"'profit' is under the class {quote(label)}. Move it to the top.")
    return table_costs(table, document.get("unit"), gains)


def _weka_costs(text: str, name: str, classes: Sequence[str] | None, unlisted: float) -> Costs:
    """The size and then the rows, one line in the form [0 1; 5 0], or the old list of errors."""
    lines = [(n, line.partition("%")[0].strip()) for n, line in enumerate(text.split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line]
    if lines and all(_OLD_WEKA.fullmatch(line) for _, line in lines):
        return _old_weka_costs(lines, name, _weka_classes(name, classes), unlisted)
    if len(lines) == 1 and lines[0][1].startswith("["):
        lines = [(lines[0][0], row) for row in lines[0][1].strip("[]").split(";")]
        size = [str(len(lines))] * 2
    else:
        size = lines.pop(0)[1].split() if lines else []
    rows = [line.split() for _, line in lines]
    grids.check_size(rows, name)
    if size != [str(len(rows))] * 2 or not rows:
        raise InputError(
            f"{name} is not a Weka cost matrix. Its first line must give the number of classes "
            "twice, as in '2 2', and one row for each class must follow."
        )
    places = [f"{name}, line {number}" for number, _ in lines]
    for row, place in zip(rows, places, strict=True):
        if len(row) != len(rows):
            raise InputError(f"In {place} has {len(row)} costs. Give {len(rows)}, one per class.")
    names = _weka_classes(name, classes)
    if len(names) != len(rows):
        raise InputError(
            f"{name} has costs for {len(rows)} classes, but the classes are {listing(names)}. "
            "List one for each of its rows with --classes (classes= in Python)."
        )
    cells = grids.parse_cells(rows, places, names, ".")
    with naming(name):
        return _sound(from_rows(names, names, cells))


def _old_weka_costs(
    lines: list[tuple[int, str]], name: str, names: Sequence[str], unlisted: float
) -> Costs:
    """Each line has the actual class's number, the predicted one's and a cost."""
    cells = unlisted * (1 - np.eye(len(names)))
    seen = set()
    for number, line in lines:
        i, j, cost = map(float, line.split())
        # These rules also tell the form from three rows of a matrix that has lost its size.
        if i == j or max(i, j) >= len(names) or not cost or (i, j) in seen:
            raise InputError(
                f"In {name}, line {number} must give a new pair of different classes, numbered "
                f"from 0 to {len(names) - 1}, and a cost above 0. If the file is a whole matrix, "
                "begin it with its size, as in '3 3'."
            )
        seen.add((i, j))
        cells[int(i), int(j)] = cost
    with naming(name):
        return from_rows(names, names, cells.tolist())


def _weka_classes(name: str, classes: Sequence[str] | None) -> tuple[str, ...]:
    if classes is None:
        raise InputError(
            f"{name} is a Weka cost matrix, which does not name its classes. List them in the "
            "order of its rows with --classes (classes= in Python)."
        )
    return listed_names(classes, "classes")
