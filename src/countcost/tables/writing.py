"""Output files: whole or not at all, never over an input, and safe to open in a spreadsheet."""

import gzip
import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import polars as pl

from countcost.core.errors import InputError, cause_of, listing, quote
from countcost.tables.cells.arrow import familiar
from countcost.tables.forks import need_polars
from countcost.tables.xlsx import check_size, write_xlsx

if TYPE_CHECKING:
    from countcost.tables.table import Table

Where: TypeAlias = str | os.PathLike[str]

_TEXT = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson")
_PARQUET = (".parquet", ".pq")
_FORMATS = (*_TEXT, *_PARQUET, ".xlsx")
_FORMULA = r"^(?:\s*[-=+@＝＋－＠]\s*\S|[\t\r])"
_NUMBER = r"^ *[-+] ?\p{Sc}?[0-9.,]*[0-9][0-9., \u00a0\u202f'’]*(?:[eE][-+]?[0-9]+)? ?[%\p{Sc}]? *$"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]"


def check_output(path: Where, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot be written or that is an input, before any long work is done."""
    if os.fspath(path) == "-":
        return
    if "\0" in os.fspath(path):
        raise _cannot(path, "no file can have that name", "Choose another.")
    with _writing(path):
        target = Path(path).resolve()
        if target.exists() and not target.is_file():
            raise _cannot(path, "it is not a plain file", "Give the name of a file.")
        if not target.parent.is_dir():
            raise _cannot(path, "its folder does not exist", "Create the folder first.")
        if target.exists() and any(Path(i).exists() and target.samefile(i) for i in inputs):
            raise _cannot(path, "it is also an input", "Choose another name for the output.")
        needed = [target.parent, target] if target.exists() else [target.parent]
        if not all(os.access(one, os.W_OK) for one in needed):
            raise _cannot(path, "permission is denied", "Choose another place for it.")


def format_of(path: Where, formats: tuple[str, ...]) -> str:
    """The suffix of an output's name, which must be one of some formats."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Cannot write to {quote(path)}. Give the path of a file.")
    suffix = Path(path).suffix.lower()
    if suffix not in formats:
        endings = " or ".join(filter(None, [", ".join(formats[:-1]), formats[-1]]))
        raise InputError(f"Cannot write {quote(path)}: its name must end in {endings}.")
    return suffix


def table_format(path: Where) -> str:
    """The suffix, before any .gz, that says how to write a table."""
    name = Path(path).name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix not in _TEXT and not name.endswith((*_PARQUET, ".xlsx")):
        remedy = f"Its name must end in one of {listing(_FORMATS)}; text may add .gz."
        raise _cannot(path, "its format is unknown", remedy)
    return suffix


def check_room(path: Where, table: "Table") -> None:
    """Refuse a format that is unknown or cannot hold a table, before any long work is done."""
    if os.fspath(path) != "-" and table_format(path) == ".xlsx":
        check_size(table.count_rows(), len(table.columns) + 1)


@contextmanager
def whole_file(path: Where, *, inputs: Iterable[Path] = ()) -> Iterator[Path]:
    """A temporary path beside `path`, which takes its place only if the block succeeds."""
    if os.fspath(path) == "-":
        raise _cannot(path, "this output cannot go to standard output", "Give the name of a file.")
    check_output(path, inputs)
    target = Path(path).resolve()
    # The leading dot hides it from a reader of the folder; the suffix tells a writer the format.
    temporary = target.with_name(f".countcost-{secrets.token_hex(6)}{target.suffix[:20]}")
    with _writing(path):
        try:
            temporary.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


def write_table(
    frames: Iterable[pl.DataFrame],
    path: Where,
    *,
    inputs: Iterable[Path] = (),
    like: "Table | None" = None,
) -> None:
    """Write batches of rows in the format that the path's suffix names; "-" is standard output.

    `like` is the table that the rows came from: CSV keeps its separator and decimal mark.
    """
    need_polars()
    if os.fspath(path) == "-":
        for text in _delimited(frames, ".csv", like, terminal=sys.stdout.isatty()):
            sys.stdout.flush()
            sys.stdout.buffer.write(text.encode())
        sys.stdout.buffer.flush()
        return
    name, suffix = Path(path).name.lower(), table_format(path)
    with whole_file(path, inputs=[*inputs, *(like.paths if like else ())]) as temporary:
        if suffix in _PARQUET:
            _write_parquet(frames, temporary)
            return
        if suffix == ".xlsx":
            untyped = like.columns if like and like.untyped else ()
            write_xlsx(frames, temporary, untyped, like.style[1] if like else ".")
            return
        json = suffix in (".jsonl", ".ndjson")
        texts = map(_json_lines, _sliced(frames)) if json else _delimited(frames, suffix, like)
        with temporary.open("wb") as raw:
            # With no name or time in its header, the same rows give the same bytes.
            file: Any = gzip.GzipFile("", "wb", 4, raw, mtime=0) if name.endswith(".gz") else raw
            with file:
                for text in texts:
                    file.write(text.encode())


def _sliced(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    for frame in frames:
        yield from frame.iter_slices(200_000) if frame.height else [frame]


def _write_parquet(frames: Iterable[pl.DataFrame], path: Path) -> None:
    """Polars cannot append to Parquet, so the batches wait on disk and are streamed into one."""
    with tempfile.TemporaryDirectory(prefix=".countcost-", dir=path.parent) as folder:
        batches = []
        for index, frame in enumerate(frames):
            batch = Path(folder, str(index))
            with _disk_errors():
                frame.write_parquet(batch, compression="lz4", statistics=False)
            batches.append(batch)
        with _disk_errors():
            queries = [pl.scan_parquet(batch, glob=False) for batch in batches] or [pl.LazyFrame()]
            pl.concat(queries, how="vertical_relaxed").sink_parquet(path)


@contextmanager
def _disk_errors() -> Iterator[None]:
    """Polars reports a full disk as a fault in the Parquet file."""
    try:
        yield
    except pl.exceptions.ComputeError as error:
        raise OSError(str(error).rpartition("IO error: ")[2]) from None


def _json_lines(frame: pl.DataFrame) -> str:
    frame = pl.DataFrame([familiar(values).alias(values.name) for values in frame])
    return frame.with_columns(pl.col(pl.Binary).bin.encode("base64")).write_ndjson()


def _delimited(
    frames: Iterable[pl.DataFrame], suffix: str, like: "Table | None", *, terminal: bool = False
) -> Iterator[str]:
    separator, marks = like.style if like else (",", ".")
    if suffix == ".tsv" or separator in "\t ":
        separator = "\t" if suffix != ".csv" else ";" if marks == "comma" else ","
    for index, frame in enumerate(_sliced(frames)):
        if index == 0:
            header = _inert(pl.Series(frame.columns, dtype=pl.String), terminal)
            yield pl.DataFrame([tuple(header)], orient="row").write_csv(
                include_header=False, separator=separator
            )
        cells = pl.DataFrame({str(j): _inert(values, terminal) for j, values in enumerate(frame)})
        yield cells.write_csv(
            include_header=False, separator=separator, decimal_comma=marks == "comma"
        )


def _inert(values: pl.Series, terminal: bool) -> pl.Series:
    """The column, with an apostrophe before any text that a spreadsheet would run."""
    values = familiar(values)
    if values.dtype.is_nested() or values.dtype in (pl.Binary, pl.Duration, pl.Object):
        texts = [None if value is None else str(value) for value in values.to_list()]
        values = pl.Series(texts, dtype=pl.String)
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return values
    text = values.cast(pl.String)
    runs = (text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).fill_null(False)
    if runs.any():
        text = ("'" + text).zip_with(runs, text)
    return text.str.replace_all(_CONTROL, "\ufffd") if terminal else text


@contextmanager
def _writing(path: Where) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _cannot(path, cause_of(error), "Check the path and the free space.") from None


def _cannot(path: Where, cause: str, remedy: str) -> InputError:
    return InputError(f"Cannot write {quote(os.fspath(path))}: {cause}. {remedy}")
