"""MkDocs hooks, so that the pages read the same on the site as in the repository."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig


def on_config(config: MkDocsConfig) -> None:
    """Make the navigation from the tables of contents in index.md: a section for each, and a page for each row."""
    contents = Path(config.docs_dir, "index.md").read_text(encoding="utf-8").partition("## This manual")[2]
    config.nav = [{"Getting started": "index.md"}]
    for title, rows in re.findall(r"^\| ([^|]+) \| \|\n((?:\|.*\n)+)", contents, re.MULTILINE):
        pages = re.findall(r"^\| \[(.*?)\]\((.*?)\)", rows, re.MULTILINE)
        config.nav.append({title: [{name: path} for name, path in pages]})


def on_page_content(html: str, **_: object) -> str:
    r"""In a table's cell, GitHub needs `\|` for a bar even in code. Python-Markdown would show the backslash."""
    return re.sub(r"<td>.*?</td>", lambda cell: cell[0].replace(r"\|", "|"), html)
