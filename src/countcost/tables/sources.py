"""Finding input files, and getting at their bytes and their text."""

import codecs
import glob
import gzip
import os
import sys
import tempfile
import weakref
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO

from countcost.core.errors import InputError, cause_of, listing, printable, quote, suggest

MAX_LINE = 8 << 20
MAX_UNPACKED = 8 << 30
# Up to this size a gzip file may expand by any ratio.
FREELY_UNPACKED = 128 << 20
MAX_RATIO = 200
MAX_SMALL_FILE = 32 << 20

_BLOCK = 1 << 20
_HEAD = 1 << 16
_HIDDEN = (".", "_")


@dataclass(frozen=True)
class Stamp:
    """What tells whether a file has been replaced or written to."""

    path: str
    state: tuple[int, ...]

    @property
    def holds(self) -> bool:
        try:
            return _state(os.stat(self.path)) == self.state  # noqa: PTH116
        except OSError:
            return False


def _state(now: os.stat_result) -> tuple[int, ...]:
    return now.st_ino, now.st_size, now.st_mtime_ns, now.st_ctime_ns


@contextmanager
def unchanged(name: str, stamp: Stamp | None) -> Iterator[None]:
    """Refuse what the block read if the file has changed, which also explains any other error."""
    try:
        yield
    finally:
        check_unchanged(name, stamp)


def check_unchanged(name: str, stamp: Stamp | None) -> None:
    if stamp is not None and not stamp.holds:
        raise InputError(
            f"The file {name} changed while it was being read. Wait until it has been "
            "written, or work on a copy."
        ) from None


class Source:
    """Bytes that can be read many times: a plain file, or a temporary copy of something else."""

    def __init__(self, name: str, path: Path, *, temporary: bool = False) -> None:
        self.name, self.path, self.temporary = name, path, temporary
        self._absolute = str(path.absolute())
        if temporary:
            weakref.finalize(self, path.unlink, missing_ok=True)
        # With a buffer's size given, opening takes fewer system calls.
        with path.open("rb", _HEAD) as file:
            found = os.fstat(file.fileno())
            self.head = file.read(_HEAD)
        self.size = found.st_size
        self.stamp = None if temporary else Stamp(self._absolute, _state(found))

    @property
    def whole(self) -> bytes | None:
        """All of a file so small that its head is all of it. Polars is slow to open a path."""
        return self.head if len(self.head) == self.size else None

    def for_polars(self) -> str | IO[bytes]:
        """An absolute path is never taken for a URL. An open file outlives a temporary path."""
        if self.temporary or not str(self.path).isprintable():
            return self.path.open("rb")
        return self._absolute

    def blocks(self) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            yield from iter(partial(file.read, _BLOCK), b"")

    def lines(self) -> Iterator[str]:
        """The lines of a UTF-8 file, with their ends, whichever those are."""
        with self.path.open(encoding="utf-8-sig", newline="") as file:
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE), ""), start=1):
                if len(line) == MAX_LINE:
                    raise InputError(
                        f"In {self.name}, line {number} is longer than the limit of "
                        f"{MAX_LINE >> 20} MiB. Check that the file is a table."
                    )
                yield line


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn the system's refusal to read into ours."""
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"Cannot read {name}: {cause_of(error)}. Check that the file is whole and readable."
        ) from None


def spool(name: str, blocks: Iterable[bytes]) -> Source:
    """A temporary file of these bytes, which is removed along with the Source."""
    handle, path = tempfile.mkstemp(prefix="countcost-")
    try:
        with os.fdopen(handle, "wb") as file:
            file.writelines(blocks)
        return Source(name, Path(path), temporary=True)
    except BaseException:
        Path(path).unlink()
        raise


def open_source(path: str | os.PathLike[str]) -> Source:
    """A file, a pipe or standard input ("-"), unpacked if it is gzipped."""
    text = os.fspath(path)
    name = "standard input" if text == "-" else printable(text)
    with reading(name):
        if text == "-":
            source = spool(name, _drain(sys.stdin.buffer, name))
        elif os.path.isfile(text):  # noqa: PTH113 (as in _exists)
            source = Source(name, Path(text))
        elif not _exists(text):
            raise _not_found(text)
        else:
            with Path(text).open("rb") as pipe:
                source = spool(name, _drain(pipe, name))
        if not source.head.startswith(b"\x1f\x8b"):
            return source
        with unchanged(name, source.stamp):
            return spool(name, _unpack(source))


def _drain(pipe: IO[bytes], name: str) -> Iterator[bytes]:
    size = 0
    while block := pipe.read(_BLOCK):
        size += len(block)
        if size > MAX_UNPACKED:
            raise InputError(
                f"More than {MAX_UNPACKED >> 30} GiB came from {name}. Save it as a file first."
            )
        if not block.strip(b"\0"):
            raise _not_text(name)
        yield block


def _unpack(source: Source) -> Iterator[bytes]:
    with source.path.open("rb") as packed, gzip.open(packed) as file:
        while block := file.read(_BLOCK):
            if file.tell() > min(MAX_UNPACKED, max(FREELY_UNPACKED, MAX_RATIO * packed.tell())):
                raise InputError(
                    f"{source.name} expands past the limit for gzip files, which is {MAX_RATIO} "
                    f"times their size and {MAX_UNPACKED >> 30} GiB. If you trust it, unpack it "
                    "first with gunzip."
                )
            yield block


def as_utf8(source: Source, *, whole: bool = True) -> Source:
    """The source as UTF-8 text. Unless `whole` is set, its head alone can clear it."""
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for block in source.blocks() if whole else [source.head]:
            decoder.decode(block)
        decoder.decode(b"", final=whole or source.size == len(source.head))
    except UnicodeDecodeError:
        from charset_normalizer import from_bytes

        # Left free, the library mistakes short Western files for other code pages. Tables are
        # not prose, so its measure of mess must not rule an encoding out either.
        allowed = ["utf_8", "utf_16", "cp1252"]
        match = from_bytes(source.path.read_bytes(), cp_isolation=allowed, threshold=100).best()
        if match is None:
            raise _not_text(source.name) from None
        source = spool(source.name, [str(match).encode()])
    if b"\0" in source.head:
        raise _not_text(source.name)
    return source


def small_text(source: Source) -> str:
    """The whole text of a file of costs or counts."""
    check_small(source)
    source = as_utf8(source)
    return source.path.read_text(encoding="utf-8-sig")


def check_small(source: Source) -> None:
    if source.size > MAX_SMALL_FILE:
        raise InputError(
            f"{source.name} is larger than {MAX_SMALL_FILE >> 20} MiB, the limit for a matrix. "
            "Check that it is the right file."
        )


def _not_text(name: str) -> InputError:
    return InputError(
        f"{name} is not text in UTF-8, UTF-16 or Windows-1252, nor another format that countcost "
        "reads. Save it as CSV in UTF-8."
    )


def find_files(text: str, suffixes: Collection[str]) -> list[str]:
    """The files that a path, a folder or a glob stands for. A name that exists is no glob."""
    if text == "-" or (_exists(text) and not Path(text).is_dir()):
        return [text]
    if _exists(text):
        found = list(_tables_under(text, suffixes))
    elif any(mark in text for mark in "*?[") and "\0" not in text:
        found = [Path(match) for match in glob.glob(text, recursive=True)]  # noqa: PTH207
        found = [path for path in found if not path.name.startswith("_") or "_*" in text]
    else:
        raise _not_found(text)
    # An open workbook leaves a lock file beside it.
    found = [path for path in found if path.is_file() and not path.name.startswith("~$")]
    # The order of the paths themselves, which are slow to compare.
    found.sort(key=lambda path: [os.path.normcase(part) for part in path.parts])
    if not found:
        raise InputError(f"There are no tables in {quote(text)}. Check the path.")
    kinds = {path.suffix.lower() for path in found}
    if len(kinds) > 1 and _exists(text):
        raise InputError(
            f"The folder {quote(text)} holds files of several kinds: {listing(sorted(kinds))}. "
            f"Choose some with a pattern, such as {quote(Path(text) / f'*{found[0].suffix}')}."
        )
    return [str(path) for path in found]


def _tables_under(top: str, suffixes: Collection[str]) -> Iterator[Path]:
    endings = tuple(suffixes)
    for folder, inner, names in os.walk(top):
        inner[:] = [name for name in inner if not name.startswith(_HIDDEN)]
        here = Path(folder)
        for name in names:
            is_table = name.lower().removesuffix(".gz").endswith(endings)
            is_readme = name.rpartition(".")[0].casefold() == "readme"
            if is_table and not is_readme and not name.startswith(_HIDDEN):
                yield here / name


def _exists(text: str) -> bool:
    # Unlike Path.exists, this takes "" and overlong names to be absent.
    return os.path.exists(text)  # noqa: PTH110


def _not_found(text: str) -> InputError:
    folder = Path(text).parent
    remedy = "Check the path."
    if "://" in text:
        remedy = "Only local files are read, so download it first."
    elif _exists(str(folder)) and os.access(folder, os.R_OK) and folder.is_dir():
        nearest = suggest(Path(text).name, (path.name for path in folder.iterdir()))
        remedy = nearest if nearest.endswith("?") else remedy
    return InputError(f"There is no file '{printable(text[:500])}'. {remedy}")
