"""A saved policy's formulas, read without a table."""

import re
from collections.abc import Sequence

from countcost.core.errors import InputError
from countcost.core.formulas import Formula, parse_formula

# A column in backticks, a text in quotes, or a bare name.
_WORD = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'|([^\W\d]\w*)""")


def formula_of(text: str, columns: Sequence[str] | None) -> Formula:
    """A stored formula. Where the table's `columns` are not known, each name in it is one.

    What is no formula is the name of a column, with its sign turned if it is a gain.

    >>> formula_of("2 * n", None).columns, formula_of("-(net amount)", None).columns
    (('n',), ('net amount',))
    """
    names = columns or [quoted or bare for quoted, bare in _WORD.findall(text) if quoted or bare]
    try:
        return parse_formula(text, list(dict.fromkeys(names)))
    except InputError:
        is_negated = text.startswith("-(") and text.endswith(")")
        return parse_formula(text, [text[2:-1] if is_negated else text])
