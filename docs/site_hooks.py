"""MkDocs hooks, so that the pages read the same on the site as in the repository."""

import re


def on_page_content(html: str, **_: object) -> str:
    r"""In a table's cell, GitHub needs `\|` for a bar even in code. Python-Markdown would show the backslash."""
    return re.sub(r"<td>.*?</td>", lambda cell: cell[0].replace(r"\|", "|"), html)
