"""Whether delimited text is regular enough for Polars, checked at the speed of memory.

Polars pads a short row with nulls, and overlooks a long one unless it reads every column. Either
can shift a value into the wrong column, so the separators of every row are counted here.
"""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from countcost.tables.sources import MAX_LINE, Source

_BLOCK = 1 << 18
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
    rows, last, one_line_each, rest = 0, b"", True, b""
    with source.path.open("rb") as file:
        for _ in range(skip_lines):
            if b"\r" in file.readline(MAX_LINE).removesuffix(b"\r\n"):
                return None
        left = source.size - file.tell()
        trailing = False
        while left > 0:
            # The last read is a long one, so that it holds all the blank lines at the end.
            fresh = file.read(left if left < 2 * _BLOCK else _BLOCK)
            left = left - len(fresh) if fresh else 0
            block = rest + fresh
            if not left:
                body = block.rstrip(b"\r\n")
                trailing = block[len(body) :] not in (b"", b"\n", b"\r\n")
                block = body + b"\n" if body else b""
            ends = _row_ends(block, ord(separator), width)
            if ends is None:
                return None
            done = int(ends[-1]) + 1 if len(ends) else 0
            rest = block[done:]
            if len(rest) > MAX_LINE:
                return None
            if len(ends):
                rows += len(ends)
                last = block[ends[-_LAST_ROWS - 1] + 1 if len(ends) > _LAST_ROWS else 0 : done]
                one_line_each &= b'"' not in block
    return None if rest else Shape(rows, last, trailing, one_line_each)


def _row_ends(block: bytes, separator: int, width: int) -> NDArray[np.intp] | None:
    """Where the block's whole rows end; None if one is irregular. It starts at a row's start."""
    data = np.frombuffer(block, dtype=np.uint8, count=block.rfind(b"\n") + 1)
    breaks = data == _LF
    stops = breaks | (data == separator)
    if b'"' in block:
        is_quote = data == _QUOTE
        quotes = np.flatnonzero(is_quote)
        edge = stops | is_quote | (data == _CR)
        # Before the first byte comes the last, which is a line feed too.
        if not (edge[quotes[::2] - 1].all() and edge[quotes[1::2] + 1].all()):
            return None
        outside = ~np.logical_xor.accumulate(is_quote)
        breaks &= outside
        stops &= outside
    if b"\r" in block and ((data[:-1] == _CR) & (data[1:] != _LF)).any():
        return None
    ends = np.flatnonzero(stops)[width - 1 :: width]
    if len(ends) != np.count_nonzero(breaks) or not breaks[ends].all():
        return None
    if not block.isascii():
        try:
            block[: len(data)].decode()
        except UnicodeDecodeError:
            return None
    return None if len(ends) and _has_blank_row(block, data, ends, separator) else ends


def _has_blank_row(
    block: bytes, data: NDArray[np.uint8], ends: NDArray[np.intp], separator: int
) -> bool:
    filler = bytes([separator]) + b' \t"\r\x1a'
    is_filler = np.zeros(256, dtype=bool)
    is_filler[[*filler, _LF]] = True
    # Most blocks are cleared by the first two bytes of each row.
    starts = np.append(0, ends[:-1] + 1)
    starts = starts[is_filler.take(data.take(starts))]
    starts = starts[is_filler.take(data.take(starts + 1, mode="clip")) | (data[starts] == _LF)]
    return bool(len(starts) and re.search(b"\n[%s]*\n" % re.escape(filler), b"\n" + block))
