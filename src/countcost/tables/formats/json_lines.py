"""JSON Lines, with one object per line, and JSON arrays of objects."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import polars as pl

from countcost.core.column_names import matching_columns
from countcost.core.errors import InputError, quote
from countcost.tables.formats.part import SAMPLE_ROWS, Part, column, damage
from countcost.tables.headers import column_names
from countcost.tables.sources import Source, as_utf8, spool

# A comment on top is matched too, to be refused as JSON rather than as CSV.
BEGINS = rb'(?:\s|(?:#|//|```)[^\r\n]*+)*+(\{\s*["}]|\[\s*\{)'
MAX_BRACKETS = 1_000

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_STRING_OR_CONSTANT = re.compile(f"{_STRING.pattern}|NaN|-?Infinity")
_CONSTANTS = {"NaN": "null", "Infinity": '"inf"', "-Infinity": '"-inf"'}


class JsonLines(Part):
    """Values are read as text, since a guessed type turns what it cannot hold into null."""

    is_lazy = True

    def __init__(self, source: Source) -> None:
        self.name, self._source = source.name, as_utf8(source)
        self.estimated_rows, self._unit = 0, "line"
        if re.match(rb"(\xef\xbb\xbf)?\s*\[", self._source.head):
            self._source, self._unit = spool(self.name, _array_lines(self._source)), "record"
        keys: dict[str, None] = {}
        self._nested: set[str] = set()
        # Polars names no line in its errors, takes the last of two equal keys, and overflows its
        # stack on deep nesting. So each line is checked here first.
        constants: set[str] = set()
        decode = json.JSONDecoder(
            object_pairs_hook=tuple, parse_float=len, parse_int=len, parse_constant=constants.add
        ).decode
        for number, line in self._lines():
            brackets = line.count("{") + line.count("[")
            if brackets > MAX_BRACKETS:
                brackets = sum(map(_STRING.sub("", line).count, "{["))
            try:
                pairs = decode(line) if brackets <= MAX_BRACKETS else None
            except (ValueError, RecursionError):
                pairs = None
            if not isinstance(pairs, tuple):
                raise InputError(
                    f"In {self.name}, {self._unit} {number} is not one whole JSON object "
                    f"of at most {MAX_BRACKETS:,} lists and objects: {quote(line.strip())}. "
                    "JSON Lines has one object on each line, such as "
                    '{"actual": "bad", "score": 0.9}.'
                )
            record = dict(pairs)
            if len(record) < len(pairs):
                column_names([key for key, _ in pairs], f"{self.name}, {self._unit} {number}")
            if brackets > 1:
                self._nested.update(k for k, v in pairs if isinstance(v, list | tuple))
            keys |= record
            self.estimated_rows += 1
        if any(key.encode(errors="ignore").decode() != key for key in keys):
            raise InputError(f"A key in {self.name} is not valid Unicode. Rename it.")
        self.columns = column_names(list(keys), self.name)
        self._keys = dict(zip(self.columns, keys, strict=True))
        self._absent: list[str] = []
        head = self._source.head
        # Polars takes no byte order mark, no bare carriage return, and not Python's NaN.
        if constants or head.startswith(b"\xef") or b"\r" in head.replace(b"\r\n", b"")[:-1]:
            self._source = spool(self.name, map(_standard, self._source.lines()))

    def widen(self, columns: Sequence[str]) -> None:
        """Take on those of these columns that no line has, as null: Spark omits a null's key."""
        absent = [name for name in columns if not matching_columns(name, self.columns)]
        self._absent += absent
        self._keys |= {name: name for name in absent}
        self.columns = tuple(self._keys)

    def _lines(self) -> Iterator[tuple[int, str]]:
        return (pair for pair in enumerate(self._source.lines(), start=1) if pair[1].strip())

    def _lazy(self, names: Sequence[str], *, as_text: bool) -> pl.LazyFrame:
        keys = [self._keys[name] for name in names]
        schema = dict.fromkeys(keys, pl.String) if as_text else None
        with self._source.path.open("rb") as file:
            lazy = pl.scan_ndjson(file, schema=schema, infer_schema_length=None)
        if not as_text:
            lazy = lazy.with_columns(pl.lit(None).alias(name) for name in self._absent)
        return lazy.select(column(key).alias(name) for key, name in zip(keys, names, strict=True))

    def frame(self, names: Sequence[str]) -> pl.DataFrame:
        with damage(self.name, "JSON Lines"):
            return self._lazy(names, as_text=False).collect()

    def query(self, names: Sequence[str]) -> pl.LazyFrame:
        return self._lazy(names, as_text=False)

    def head(self) -> pl.DataFrame:
        with damage(self.name, "JSON Lines"):
            return self._lazy(self.columns, as_text=True).head(SAMPLE_ROWS).collect()

    def cells(self, names: Sequence[str], numbers: Collection[str]) -> Mapping[str, Any]:
        if self._nested.intersection(self._keys[name] for name in names):
            return self.frame(names).to_dict()
        with damage(self.name, "JSON Lines"):
            return self._lazy(names, as_text=True).collect().to_dict()

    def scan(self, names: Sequence[str], numbers: Collection[str]) -> pl.LazyFrame | None:
        if self._nested.intersection(self._keys[name] for name in names) or not self.marks:
            return None
        first = self.head()[list(numbers)]
        if any(c.cast(pl.Float64, strict=False).null_count() > c.null_count() for c in first):
            return None
        return self._lazy(names, as_text=True)

    def where(self, row: int) -> str:
        return f"{self.name}, {self._unit} {next(islice(self._lines(), row, None))[0]}"


def align(parts: Sequence[Part]) -> None:
    """Give each file of JSON Lines the keys of them all, as their lines would have in one file."""
    files = [part for part in parts if isinstance(part, JsonLines)]
    for part in files[1:]:
        files[0].widen(part.columns)
    for part in files[1:]:
        part.widen(files[0].columns)


def _array_lines(source: Source) -> Iterator[bytes]:
    """Each record of an array on a line of its own, with its numbers as they were written."""
    text = source.path.read_text(encoding="utf-8-sig").rstrip()
    skip = json.JSONDecoder(parse_float=len, parse_int=len).raw_decode
    start = end = text.index("[")
    try:
        while mark := re.compile(r"\s*,\s*" if end > start else r"\[\s*").match(text, end):
            end = skip(text, mark.end())[1]
            yield text[mark.end() : end].replace("\n", " ").encode() + b"\n"
        if text[end:].lstrip() == "]":
            return
    except (ValueError, RecursionError) as error:
        end = getattr(error, "pos", end)
    line = text.count("\n", 0, end) + 1
    raise InputError(
        f"In {source.name}, the JSON array breaks off at line {line}. Give one whole array of "
        'objects, such as [{"actual": "bad", "score": 0.9}].'
    )


def _standard(line: str) -> bytes:
    text = _STRING_OR_CONSTANT.sub(lambda match: _CONSTANTS.get(match[0], match[0]), line)
    return text.rstrip().encode() + b"\n"
