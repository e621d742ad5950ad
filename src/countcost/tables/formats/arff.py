"""Weka's ARFF files, dense or sparse."""

import re
from collections.abc import Iterator

from countcost.core.errors import InputError, quote
from countcost.tables.formats.part import Part, TextPart, text_frame
from countcost.tables.headers import column_names
from countcost.tables.sources import Source, as_utf8

BEGINS = rb"(?i)(?:\s|%[^\r\n]*+)*+@relation\b"
MAX_CELLS = 20_000_000

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|%.*|[^\s,{{}}%'"][^\s,{{}}%]*+|\S""")
_SPECIAL = re.compile(r"""['"{}%\s]""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")


def read(source: Source) -> Part:
    lines = _lines(as_utf8(source))
    names, declared, zeros = _read_header(lines, source.name)
    columns = column_names(names, source.name)
    allowed = {j: {*values, None} for j, values in declared.items()}
    rows, numbers = [], []
    for number, line in lines:
        place = f"{source.name}, line {number}"
        row = _sparse(_tokens(line), zeros, place) if line[0] == "{" else _dense(line, place)
        if len(row) != len(columns):
            raise InputError(
                f"In {place} has {len(row):,} values, where the header declares {len(columns):,}. "
                "Give one value for each attribute, with ? for a missing one."
            )
        for j, values in allowed.items():
            if row[j] not in values:
                raise InputError(
                    f"In {place}, column {quote(columns[j])} holds {quote(row[j])}, which its "
                    "@attribute line does not list. Correct the one or the other."
                )
        rows.append(row)
        numbers.append(number)
        if len(rows) * len(columns) > MAX_CELLS:
            raise InputError(
                f"{source.name} has more than {MAX_CELLS:,} values, the limit for ARFF. "
                "Save it as CSV or Parquet."
            )
    part = TextPart(source.name, text_frame(columns, rows), numbers)
    part.declared = {columns[j]: values for j, values in declared.items()}
    return part


def _lines(source: Source) -> Iterator[tuple[int, str]]:
    stripped = enumerate(map(str.strip, source.lines()), start=1)
    return ((number, line) for number, line in stripped if line and line[0] != "%")


def _read_header(
    lines: Iterator[tuple[int, str]], name: str
) -> tuple[list[str], dict[int, tuple[str, ...]], list[str | None]]:
    """The attributes' names, the nominal ones' values, and what a sparse row leaves unsaid."""
    names: list[str] = []
    declared: dict[int, tuple[str, ...]] = {}
    zeros: list[str | None] = []
    for number, line in lines:
        place = f"{name}, line {number}"
        keyword, *rest = _tokens(line)
        if keyword.lower() == "@relation":
            continue
        if keyword.lower() == "@data" and names and not rest:
            return names, declared, zeros
        kind = rest[1].lower() if keyword.lower() == "@attribute" and len(rest) > 1 else ""
        # An attribute's weight, as in {0.5}, is advice to a learner and changes no value.
        if len(rest) > 4 and rest[-3::2] == ["{", "}"]:
            del rest[-3:]
        if kind == "{" and rest[-1] == "}":
            listed = [_value(token, place) for token in rest[2:-1] if token != ","]
            values = tuple("?" if value is None else value for value in listed)
            declared[len(names)] = tuple(dict.fromkeys(values))
            zeros.append(values[0] if values else None)
        elif kind in (*_NUMERIC, "string", "date"):
            zeros.append("0" if kind in _NUMERIC else None)
        else:
            raise InputError(
                f"In {place} should declare a numeric, nominal, string or date attribute, but it "
                f"is {quote(line)}. Correct it, or save the data as CSV."
            )
        names.append(_value(rest[0], place) or "")
    raise InputError(f"{name} has no @data line. Check that the file is whole.")


def _tokens(line: str) -> list[str]:
    return [token for token in _TOKEN.findall(line) if token[0] != "%"]


def _value(token: str, place: str) -> str | None:
    if token in ("'", '"', "{", "}", ","):
        raise InputError(
            f"In {place} has a stray {token} sign. Close every quote, and quote any value that "
            "holds a brace. Put instance weights in a column of their own, and use --weight."
        )
    if token[0] in "'\"":
        return unescape(token[1:-1])
    return None if token == "?" else token


def unescape(text: str) -> str:
    """What stands between Weka's quotes, with its backslashes read."""
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)


def _dense(line: str, place: str) -> list[str | None]:
    if not _SPECIAL.search(line):
        return [None if cell == "?" else cell for cell in line.split(",") if cell]
    return [_value(token, place) for token in _tokens(line) if token != ","]


def _sparse(tokens: list[str], zeros: list[str | None], place: str) -> list[str | None]:
    row = list(zeros)
    items = [_value(token, place) for token in tokens[1:-1] if token != ","]
    keys = [int(key) if key and re.fullmatch("[0-9]{1,9}", key) else -1 for key in items[::2]]
    sound = len(set(keys)) * 2 == len(items) and all(0 <= key < len(row) for key in keys)
    if tokens[-1] != "}" or not sound:
        raise InputError(
            f"In {place} is not a sparse row. Write it as {{index value, ...}}, with each index "
            f"once and from 0 to {len(row) - 1}."
        )
    for key, value in zip(keys, items[1::2], strict=True):
        row[key] = value
    return row
