"""Matrices as NumPy, pandas, R and Weka print them, alone or inside a longer report."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from countcost.core.errors import InputError, Notice, quote
from countcost.tables.matrix_files.axes import axis_of, share_a_label, unprefixed
from countcost.tables.matrix_files.grids import RawMatrix, check_size, typed_grid
from countcost.tables.matrix_files.labelled import AMOUNT

_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?")
_ARRAY = re.compile(r"\[\[[-+0-9.e,\s\[\]]*\]")
_SEPARATOR = re.compile(r"[\t;,|]")
# A line such as "Accuracy: 0.82".
_STATISTIC = re.compile(r"[:=] ++[-0-9.]++$")
_WEKA_ROW = re.compile(r"([0-9.\s]++)\|\s*+[a-z]++ = (.*)")
_WEKA_PART = re.compile(r"=== (.*(?:training|cross-validation|test).*) ===", re.IGNORECASE)


def weka_grid(text: str, name: str) -> tuple[RawMatrix, list[Notice]] | None:
    """Weka's confusion matrix. Of a report's two, it is the one that is not of training data."""
    if "<-- classified as" not in text:
        return None
    found: list[tuple[str, list[tuple[int, re.Match[str]]]]] = []
    part = ""
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if heading := _WEKA_PART.fullmatch(line[:200]):
            part = heading[1]
        elif "<-- classified as" in line:
            found.append((part, []))
        elif found and (row := _WEKA_ROW.fullmatch(line)):
            found[-1][1].append((number, row))
    held_out = [one for one in found if "training" not in one[0].lower()]
    if len(held_out or found) > 1 or len(found) > 2:
        raise _several(name, len(found))
    ((part, rows),) = held_out or found
    if not rows:
        raise InputError(f"In {name}, no rows such as '9 2 | a = yes' follow 'classified as'.")
    notices = []
    if not held_out:
        message = (
            f"The matrix in {name} is of the training data, which flatters a model. Use Weka's "
            "cross-validation or a test set."
        )
        notices = [Notice("training_matrix", message)]
    elif len(found) > 1:
        message = f"In {name}, the matrix under {quote(part)} is used, and not the training data's."
        notices = [Notice("matrix_chosen", message)]
    cells = [["actual", *(row[2] for _, row in rows)]]
    cells += [[row[2], *row[1].split()] for _, row in rows]
    check_size(cells, name)
    numbers = [rows[0][0] - 1, *(number for number, _ in rows)]
    return RawMatrix(name, cells, [f"{name}, line {n}" for n in numbers]), notices


def printed_array(text: str, name: str, what: str) -> tuple[RawMatrix, str] | None:
    """The one array that NumPy printed, and the text above it."""
    arrays = list(_ARRAY.finditer(text))
    if not arrays:
        return None
    # Arrays with nothing between them match as one.
    if (count := sum(array[0].count("[[") for array in arrays)) > 1:
        raise _several(name, count)
    if "..." in arrays[0][0]:
        raise _shortened(name)
    return typed_grid(arrays[0][0], name, what), text[: arrays[0].start()]


def printed_grid(text: str, name: str) -> RawMatrix | None:
    """A table with spaces between its columns, in the cells that a spreadsheet would give it."""
    numbered = [
        # knitr puts ## before what R prints, and reprex #>.
        (number, re.sub(r"^#[#>] ?", "", line).rstrip())
        for number, line in enumerate(text.splitlines(), 1)
        if line.strip()
    ]
    if not numbered or len(numbered) > 10_000:
        return None
    lines = [line for _, line in numbered]
    places = [f"{name}, line {number}" for number, _ in numbered]
    if re.fullmatch(r"(?:\s*\[,[0-9]+\])+", lines[0]):
        rows = [re.sub(r"^\s*\[[0-9]+,\]", "", line).split() for line in lines[1:]]
        return RawMatrix(name, rows, places[1:])
    first = _words(lines[0])
    if not _SEPARATOR.search(text) and len(first) == 3 and AMOUNT.fullmatch(first[-1]):
        return RawMatrix(name, list(map(_words, lines)), places)
    tables = list(_tables(lines, [number for number, _ in numbered]))
    # A report has other tables too, but only a matrix has the same labels down and across.
    tables = [one for one in tables if one[2]] or tables
    if len(tables) > 1:
        raise _several(name, len(tables))
    if not tables:
        return None
    end, rows, _ = tables[0]
    check_size(rows, name)
    # A row with NA or a formula in it must not pass for the text around the table.
    after = end < len(lines) and numbered[end][0] == numbered[end - 1][0] + 1
    titles = [i for i in range(1, end) if len(rows[i]) == 1 and len(rows[i - 1]) > 2]
    for i in [*titles, end] if after else titles:
        words = lines[i].split()
        has_figure = any(_NUMBER.fullmatch(word) or word in ("NA", "NaN") for word in words[1:])
        if len(words) >= len(rows[-1]) and has_figure and not _STATISTIC.search(lines[i]):
            raise InputError(
                f"In {places[i]} is not a label and {len(rows[-1]) - 1} numbers. Correct it, or "
                "save the matrix as CSV."
            )
    if any("..." in row[0] for row in rows):
        raise _shortened(name)
    return RawMatrix(name, rows, places[end - len(rows) : end])


def _runs(lines: list[str], numbers: list[int]) -> Iterator[tuple[int, int, list[int]]]:
    """Each run of lines that end in numbers: its start and end, and every line's count of them."""
    widths = [
        0 if _SEPARATOR.search(line) or _STATISTIC.search(line) else _numbers_at_end(line)
        for line in lines
    ]
    start = 0
    for i in range(1, len(lines) + 1):
        ended = i == len(lines) or not (widths[i] and widths[i - 1])
        # After a blank line, a line of another width begins a report's statistics.
        if ended or (numbers[i] - numbers[i - 1] > 1 and widths[i] != widths[i - 1]):
            if widths[start]:
                yield start, i, widths
            start = i


def _tables(lines: list[str], numbers: list[int]) -> Iterator[tuple[int, list[list[str]], bool]]:
    """Each table's end, its rows from the top of the file, and whether its sides share labels."""
    for start, end, widths in _runs(lines, numbers):
        readings = []
        # Where the classes are numbers, the header is the run's first line or stands above a title.
        for top, body in ((start - 1, start), (start - 2, start), (start, start + 1)):
            if top < 0 or body >= end or _SEPARATOR.search(lines[top]):
                continue
            table = _table(lines[top], lines[body:end], min(widths[body:end]))
            if table is not None:
                header, rows, alike = table
                above = [["", line.strip()] if line[0] == " " else [line] for line in lines[:top]]
                title = [[line.strip()] for line in lines[top + 1 : body]]
                readings.append((end, [*above, header, *title, *rows], alike))
        # A title may have as many words as the header, but not the rows' labels.
        if readings:
            yield max(readings, key=lambda reading: reading[2])


def _table(
    top: str, lines: Sequence[str], most: int
) -> tuple[list[str], list[list[str]], bool] | None:
    """A header and the rows under it, if they fit. A label may end in a number: "class 1"."""
    for width in (most, most - 1):
        parts = [line.strip().rsplit(maxsplit=width) for line in lines]
        labels = [part[0].strip('"') for part in parts]
        if width and len(set(labels)) == len(labels):
            break
    else:
        return None
    # pandas prints an outer level of the index once, before the first label.
    outer, _, inner = labels[0].partition(" ")
    levels = bool(inner and axis_of(outer) and lines[-1].startswith(" " * (len(outer) + 1)))
    if levels:
        labels[0] = inner.strip()
    header = _header(top, lines, labels, width)
    if header is None:
        return None
    (down, _), (across, _) = unprefixed(labels, header[1:])
    alike = share_a_label(down, across)
    if not alike and (len(lines) < 2 or width < 2):
        return None
    if all(map(_NUMBER.fullmatch, labels)) and not _are_classes(labels, header, alike):
        return None
    header[0] = outer if levels else header[0]
    return header, [[label, *part[1:]] for label, part in zip(labels, parts, strict=True)], alike


def _are_classes(labels: list[str], header: list[str], alike: bool) -> bool:
    """Whether numbers down the left are labels, and not bare counts under a title: "Model 2"."""
    corner, *across = header
    if not alike:
        titled = axis_of(corner) and not axis_of(" ".join(header))
        return bool(titled) and set(labels) <= {"0", "1", "-1"}
    if len(across) == 1:
        return not corner or bool(axis_of(corner))
    # The last column may be one of totals.
    return not _NUMBER.fullmatch(corner) and all(map(_NUMBER.fullmatch, across[:-1]))


def _header(top: str, lines: Sequence[str], labels: list[str], width: int) -> list[str] | None:
    """The corner and the labels. One that ends where its numbers do may hold spaces."""
    ends = {tuple(word.end() for word in re.finditer(r"\S+", line))[-width:] for line in lines}
    edges = ends.pop()
    if not ends and len(top) == edges[-1] and all(top[e : e + 1] in " " for e in edges):
        start = top[: edges[0]]
        known = [label for label in labels if start.endswith(" " + label)]
        if known:
            corner = start.removesuffix(max(known, key=len))
        elif "  " in start.strip():
            corner = start.strip().rpartition("  ")[0]
        else:
            title = start.rpartition(" ")[0]
            corner = (
                title if not start.startswith(" ") or share_a_label(labels, _words(top)[2:]) else ""
            )
        cells = [corner, start.strip().removeprefix(corner.strip())]
        cells = [cell.strip() for cell in cells + [top[a:b] for a, b in pairwise(edges)]]
        if all(cells[1:]) and '"' not in top:
            return cells
    for words in (_words(top), re.split(" {2,}", top.strip())):
        if len(words) in (width, width + 1):
            return ["", *words][-width - 1 :]
    return None


def _words(line: str) -> list[str]:
    return next(csv.reader([line.strip()[:100_000]], delimiter=" ", skipinitialspace=True), [])


def _numbers_at_end(line: str) -> int:
    """How many numbers end a line, not counting its first word, which is a label."""
    words = line.split()[:0:-1]
    return next((i for i, word in enumerate(words) if not _NUMBER.fullmatch(word)), len(words))


def _several(name: str, count: int) -> InputError:
    return InputError(
        f"{name} holds {count} matrices, or one that was wrapped to fit the screen. Put each "
        "matrix in a file of its own, with each row on one line."
    )


def _shortened(name: str) -> InputError:
    return InputError(f"The matrix in {name} was shortened with '...'. Save it whole, as CSV.")
