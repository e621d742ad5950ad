"""Whether delimited text is regular enough for Polars, checked far faster than it is parsed.

Polars pads a short row with nulls, and overlooks a long one unless it reads every column. Either
can shift a value into the wrong column, so the separators of every row are counted here. Each
kind of byte becomes a stream of bits, one per byte, which is worked on 64 at a time.
"""

import re
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from countcost.core.types import Bools
from countcost.tables.sources import MAX_LINE, Source

Bits: TypeAlias = NDArray[np.uint64]

_BLOCK = 1 << 20
_LAST_ROWS = 10
_QUOTE, _LF, _CR = b'"\n\r'


@dataclass(frozen=True)
class Shape:
    """A regular file's row count, its last rows, and whether blank lines follow them."""

    rows: int
    last: bytes
    trailing: bool
    one_line_each: bool


def regular_shape(source: Source, skip_lines: int, separator: str, width: int) -> Shape | None:
    """The shape, if every row has `width` cells, sound quotes and UTF-8 text, and is not blank."""
    rows, one_line_each, size = 0, True, _BLOCK
    scratch = np.empty(2 * MAX_LINE + 128, dtype=bool)
    with source.path.open("rb") as file:
        for _ in range(skip_lines):
            if b"\r" in file.readline(MAX_LINE).removesuffix(b"\r\n"):
                return None
        while size <= MAX_LINE:
            start = file.tell()
            # The last read is a long one, so that it holds the last rows and what follows them.
            final = source.size - start < 2 * size
            block = file.read(2 * size if final else size)
            if final:
                body = block.rstrip(b"\r\n")
                trailing = block[len(body) :] not in (b"", b"\n", b"\r\n")
                block = body + b"\n" if body else b""
            breaks = _row_breaks(block, ord(separator), width, scratch)
            if breaks is None:
                return None
            count = int(np.bitwise_count(breaks).sum())
            word = len(breaks) - 1 - int((breaks != 0)[::-1].argmax())
            done = 64 * word + int(breaks[word]).bit_length() if count else 0
            rows += count
            one_line_each &= b'"' not in block
            if final:
                ends = np.flatnonzero(np.unpackbits(breaks.view(np.uint8), bitorder="little"))
                last = block[ends[-_LAST_ROWS - 1] + 1 if count > _LAST_ROWS else 0 :]
                return Shape(rows, last, trailing, one_line_each) if done == len(block) else None
            size = size if count else 2 * size
            file.seek(start + done)
    return None


def _row_breaks(block: bytes, separator: int, width: int, scratch: Bools) -> Bits | None:
    """Which bytes end a row; None if a row is irregular. The block starts at a row's start."""
    data = np.frombuffer(block, dtype=np.uint8, count=block.rfind(b"\n") + 1)
    padded = scratch[: (len(data) // 64 + 1) * 64]
    padded[len(data) :] = False

    def bits(byte: int, compare: np.ufunc = np.equal) -> Bits:
        compare(data, byte, out=padded[: len(data)])
        return np.packbits(padded, bitorder="little").view("<u8")

    breaks, separators = bits(_LF), bits(separator)
    # The first two bytes of each row clear most blocks of blank rows, with no need to search.
    filler = separators | bits(_QUOTE, np.less_equal)
    starts = _next(breaks) & filler
    doubtful = starts.any() and ((starts & breaks) | (_next(starts) & filler)).any()
    blank = b'[%s \\t"\\r\\x1a]*+\\n' % re.escape(bytes([separator]))
    if re.match(blank, block) or (doubtful and re.search(b"\n" + blank, block)):
        return None
    edges = breaks | separators
    if b"\r" in block:
        returns = bits(_CR)
        edges |= returns
        if (_next(returns) & ~breaks).any():
            return None
    if b'"' in block:
        quotes = bits(_QUOTE)
        outside = ~_odd_so_far(quotes)
        # Outside a quoted cell, only the edge of a cell may touch a quote.
        text = outside & ~(edges | quotes)
        if ((_next(text) & quotes) | (_next(quotes) & text)).any():
            return None
        breaks &= outside
        separators &= outside
    if not block.isascii():
        try:
            block[: len(data)].decode()
        except UnicodeDecodeError:
            return None
    return breaks if _evenly_spread(separators, breaks, width - 1) else None


def _next(bits: Bits) -> Bits:
    """The bytes that follow the marked ones."""
    moved = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> np.uint64(63)
    return moved


def _odd_so_far(bits: Bits) -> Bits:
    """The bytes up to which, themselves included, an odd number are marked."""
    odd = bits.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        odd ^= odd << np.uint64(shift)
    odd[1:] ^= -np.bitwise_xor.accumulate(odd[:-1] >> np.uint64(63))
    return odd


def _evenly_spread(separators: Bits, breaks: Bits, each: int) -> bool:
    """Whether the nth break has `n * each` separators before it."""
    gained = np.bitwise_count(separators) - np.bitwise_count(breaks) * np.int32(each)
    surplus = np.cumsum(gained, dtype=np.int32) - gained
    left = breaks.copy()
    while (busy := left != 0).any():
        # Take the first break that is left in every word.
        below = left - np.uint64(1)
        surplus -= each
        if ((surplus + np.bitwise_count(separators & (below ^ left)) != 0) & busy).any():
            return False
        left &= below
    return True
