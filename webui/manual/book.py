"""The manual's pages as HTML, and the address of each setting in them."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

import toecrawl

FOLDER = Path(toecrawl.__file__).with_name("docs")
REFERENCE = "job-reference.md"
_ANCHOR = re.compile(r'(?:<a id="|^### `)([\w.-]+)(?:"|`$)', re.MULTILINE)


class Page(NamedTuple):
    title: str
    html: str
    sections: list[tuple[str, str]]
    """The anchor and the words of each second-level heading."""


def render_page(text: str) -> Page:
    """The page, with the anchors that GitHub gives its headings."""
    markdown = MarkdownIt("commonmark").enable("table")
    tokens = markdown.parse(text)
    title, sections = "", []
    slugs: list[str] = []
    for index, token in enumerate(tokens):
        token.attrs.pop("style", None)  # a column's alignment, which the content security policy refuses
        if token.type == "heading_open":
            words = "".join(part.content for part in tokens[index + 1].children or [])
            slug = re.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")
            anchor = token.attrs["id"] = f"{slug}-{slugs.count(slug)}" if slug in slugs else slug
            slugs.append(slug)
            title = title or words
            if token.tag == "h2":
                sections.append((anchor, words))
    return Page(title, markdown.renderer.render(tokens, markdown.options, {}), sections)


@cache
def files() -> dict[str, Path]:
    """The pages and images, by the names under which the pages link to them."""
    return {path.relative_to(FOLDER).as_posix(): path for path in (*FOLDER.glob("*.md"), *FOLDER.glob("images/*"))}


@cache
def page(name: str) -> Page:
    return render_page(files()[name].read_text("utf-8"))


def manual_path(name: str = "index.md") -> str:
    return f"/manual/{name}"


@cache
def _anchors() -> set[str]:
    return set(_ANCHOR.findall((FOLDER / REFERENCE).read_text("utf-8")))


def setting_path(key: str) -> str:
    """The address of a key such as `alerts[0].url` or `keywords.terms`, or else of its section. Empty if it is none."""
    parts = re.sub(r"\[\d+\]", "", key).split(".")
    if parts[0] == "overrides" and parts[2:]:
        del parts[0]
    for length in range(len(parts), 0, -1):
        if (anchor := ".".join(parts[:length])) in _anchors():
            return manual_path(f"{REFERENCE}#{anchor}")
    return ""
