"""Small tables for a notebook."""

import html
from collections.abc import Sequence


def html_table(head: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """A table of plain text, whose first column names its rows."""
    top, *rows = ([html.escape(cell) for cell in row] for row in (head, *body))
    lines = [f"<tr><th>{row[0]}</th><td>{'</td><td>'.join(row[1:])}</td></tr>" for row in rows]
    # The classes keep a notebook from reading dollar signs as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><thead><tr><th>{"</th><th>".join(top)}'
        f"</th></tr></thead><tbody>{''.join(lines)}</tbody></table>"
    )
