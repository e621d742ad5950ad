"""Installed fonts for the user's words, and how those words fit a given width."""

import textwrap
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache

from matplotlib import font_manager
from matplotlib.font_manager import FontProperties
from matplotlib.ft2font import FT2Font
from matplotlib.textpath import text_to_path

from countcost.core.errors import Notice, printable, quote

# It comes with Matplotlib, so charts are laid out alike on every machine.
MAIN = "DejaVu Sans"


def families(texts: Iterable[str]) -> tuple[tuple[str, ...], list[Notice]]:
    """Font families that between them draw some texts, and a warning if none can."""
    letters = {c for text in texts for c in printable(text) if not c.isascii()}
    chosen, lacking = _cover(frozenset(c for c in letters if unicodedata.category(c) != "Cf"))
    message = (
        f"No installed font has the characters {quote(lacking)}, so they show as boxes in PNG and "
        "PDF. Install a font for them, such as one of the Noto family, or use SVG or the HTML page."
    )
    return chosen, [Notice("font_missing", message)] if lacking else []


def width(text: str, size: float) -> float:
    """The width of the longest line in points, in the fonts of the current style."""
    font = FontProperties(size=size)
    measure = text_to_path.get_text_width_height_descent
    return max(float(measure(line, font, False)[0]) if line else 0.0 for line in text.split("\n"))


def fold(text: str, room: float, size: float, most: int = 3) -> str:
    """Text in lines no wider than `room` points. Past `most` lines, it loses its middle."""
    text = printable(text)
    if len(text) > 400:
        text = text[:200] + text[-200:]
    whole = width(text, size)
    if whole <= room:
        return text
    letters = int(len(text) * room / whole) + 2
    while True:
        letters = max(letters - 1, 2)
        lines, kept = textwrap.wrap(text, letters), letters * most
        while len(lines) > most:
            kept -= 1
            lines = textwrap.wrap(f"{text[: kept - kept // 2]}…{text[-(kept // 2) :]}", letters)
            lines = lines if kept > 2 else lines[:most]
        if letters == 2 or width("\n".join(lines), size) <= room:
            return "\n".join(lines)


@lru_cache(maxsize=32)
def _cover(letters: frozenset[str]) -> tuple[tuple[str, ...], str]:
    chosen: list[str] = []
    for family, path in _installed() if letters else ():
        try:
            font = FT2Font(path)
        except (OSError, RuntimeError):
            continue
        if drawn := {c for c in letters if font.get_char_index(ord(c))}:
            chosen.append(family)
            letters -= drawn
        if not letters:
            break
    return tuple(dict.fromkeys([MAIN, *chosen])), "".join(sorted(letters))


def _installed() -> Iterator[tuple[str, str]]:
    """Upright fonts, the plainest first, and then any that are newer than Matplotlib's list."""
    manager = font_manager.fontManager
    yield MAIN, manager.findfont(FontProperties(family=[MAIN], style="normal", weight="normal"))
    yield from _upright(manager.ttflist)
    known, count = {entry.fname for entry in manager.ttflist}, len(manager.ttflist)
    for path in sorted(set(font_manager.findSystemFonts()) - known):
        try:
            manager.addfont(path)
        except (OSError, RuntimeError, ValueError):
            continue
    yield from _upright(manager.ttflist[count:])


def _upright(entries: list[font_manager.FontEntry]) -> list[tuple[str, str]]:
    # A last-resort font has a box for every character.
    fonts = {
        (entry.name, entry.fname)
        for entry in entries
        if entry.style == "normal"
        and entry.weight in (400, 500, "normal", "regular")
        and "lastresort" not in entry.name.lower().replace(" ", "")
    }
    return sorted(fonts, key=lambda font: ("Sans" not in font[0], "Mono" in font[0], font))
