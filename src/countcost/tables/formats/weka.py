"""The predictions that Weka prints with -p, or with -classifications as plain text or CSV."""

import re
from collections import Counter
from collections.abc import Iterator

from countcost.core.errors import InputError, Notice, listing, quote
from countcost.core.labels import MAX_CLASSES
from countcost.tables.formats.arff import unescape
from countcost.tables.formats.part import Part, TextPart, text_frame
from countcost.tables.sources import Source, as_utf8

_HEADER = r"[ \t]*inst#[ ,\t]+actual[ ,\t]+predicted[ ,\t]+error"
BEGINS = rb"(?s)(?:.*[\r\n])??" + _HEADER.replace("*", "*+", 1).encode()

# Plain text gives a label this many characters, with its number, and cuts off the rest.
_LABEL_WIDTH = 10
_LABEL = r"(\?|'?[0-9]{1,4}:.{0,300}?)"
_PLAIN = re.compile(rf"[0-9]+\s++{_LABEL}\s++{_LABEL}\s++(?:\+\s++)?([-*?0-9.,E]++)(?:\s++\(.*\))?")
# No CSV reader will do, as a predicted label may hold commas and quotes that nothing marks.
_CSV = {
    mark: re.compile(mark.join(["[0-9]+", _LABEL, _LABEL, r"\+?", "([*?0-9].*)"])) for mark in ",\t"
}
_PROBABILITY = re.compile(r"\*?[0-9]{1,3}(\.[0-9]+)?(E-[0-9]{1,3})?|\?")


def read(source: Source) -> Part:
    """The columns `actual` and `predicted` and, given -distribution, `p_CLASS` for each class."""
    spelt: dict[int, str] = {}
    rows: list[tuple[int, list[int | None], list[str]]] = []
    width = 0
    for number, labels, shares in _rows(as_utf8(source)):
        place = f"{source.name}, line {number}"
        rows.append((number, [_class_number(label, spelt, place) for label in labels], shares))
        width = width or len(shares)
        if (
            len(shares) not in (0, width)
            or 0 < width < max(spelt, default=0)
            or width > MAX_CLASSES
        ):
            raise InputError(
                f"In {place} does not have one probability for each class. "
                "Save Weka's output again, unedited."
            )
    count = max([*spelt, width])
    # A class that never occurs has only its number, and cut labels can come out the same.
    names = [spelt.get(index, f"class_{index}") for index in range(1, count + 1)]
    uses = Counter(names)
    names = [n if uses[n] == 1 else f"{index}:{n}" for index, n in enumerate(names, start=1)]
    columns = ["actual", "predicted", *(f"p_{name}" for name in names if width)]
    if len(set(columns)) < len(columns):
        raise InputError(f"The classes of {source.name} cannot be told apart. Rename them.")
    cells = [
        [*(names[index - 1] if index else None for index in indices), *(shares or ["?"] * width)]
        for _, indices, shares in rows
    ]
    part = TextPart(source.name, text_frame(columns, cells), [number for number, _, _ in rows])
    part.declared = {"actual": tuple(names), "predicted": tuple(names)}
    widths = {name: len(f"{index}:{name}") for index, name in spelt.items()}
    # Newer versions let a long label overflow, and CSV never cuts one.
    if max(widths.values(), default=0) == _LABEL_WIDTH and b"inst# " in source.head:
        cut = [name for name, width in widths.items() if width == _LABEL_WIDTH]
        message = f"Weka cuts long labels short, and may have cut {listing(cut)}."
        part.notices = (Notice("labels_truncated", f"{message} Name them so in any costs."),)
    return part


def _rows(source: Source) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each row's line, its two labels, and its probabilities if there is one for every class."""
    header, ended = "", False
    for number, line in enumerate(map(str.strip, source.lines()), start=1):
        place = f"{source.name}, line {number}"
        if re.match(_HEADER, line):
            if header:
                raise InputError(
                    f"In {place} starts a second table of predictions. Keep only one: usually "
                    "that from cross-validation or from the test data."
                )
            header = line
        elif header and line.startswith("==="):
            ended = True
        elif header and line and not ended:
            labels, shares = _split(line, header)
            if len(labels) != 2 or not shares or not all(map(_PROBABILITY.fullmatch, shares)):
                raise InputError(
                    f"In {place} is not one of Weka's predictions of a class: {quote(line)}. "
                    "Save the output of -p 0 -distribution, unedited."
                )
            # A case that got no prediction has one question mark for all its probabilities.
            whole = "distribution" in header and shares != ["?"]
            yield number, labels, [share.lstrip("*") for share in shares if whole]


def _split(line: str, header: str) -> tuple[list[str], list[str]]:
    mark = header[len("inst#")]
    if mark not in _CSV:
        match = _PLAIN.fullmatch(line)
        return ([match[1], match[2]], match[3].split(",")) if match else ([], [])
    # The header has an empty cell for each class but the first, and then any attributes.
    more = header.split(mark)[5:]
    count = 1 + more.count("") if any(more) else None
    match = _CSV[mark].fullmatch(line)
    count = 1 if match and match[2] == "?" else count
    return ([match[1], match[2]], match[3].split(mark)[:count]) if match else ([], [])


def _class_number(label: str, spelt: dict[int, str], place: str) -> int | None:
    """The number in "2:bad", which must always come with the same name; None for "?"."""
    number, _, name = _unquoted(label).partition(":")
    if "?" in (label, name):
        return None
    index, name = int(number) if re.fullmatch("[0-9]{1,4}", number) else 0, _unquoted(name)
    # Once it is cut, a name in quotes is shorter than the same name without them.
    short, spelt[index] = sorted([name, spelt.get(index, name)], key=len)
    may_be_cut = len(f"{index}:{spelt[index]}") <= _LABEL_WIDTH and not spelt[index].isalnum()
    same = spelt[index].startswith(short) if may_be_cut else spelt[index] == short
    if not 0 < index <= MAX_CLASSES or not name.strip() or not same:
        raise InputError(
            f"In {place} has the label {quote(label)}, which does not fit the numbered classes "
            "of the other rows. Save Weka's output again, unedited."
        )
    return index


def _unquoted(text: str) -> str:
    """Weka quotes an actual label that needs it, as ARFF does, but never a predicted one."""
    return unescape(text[1:].removesuffix("'")) if text.startswith("'") else text
