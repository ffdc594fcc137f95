"""Resolves the references in a page's DOM against its `<base>`, as the link extractor does."""

import contextlib
from collections.abc import Callable

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.parsers.collector import MAX_REFERENCE_CHARACTERS
from toecrawl.processors.extract.parsers.html import declared_base


def page_base(curi: CrawlURI) -> str:
    if (element := curi.dom.find(".//base[@href]")) is not None:
        with contextlib.suppress(ValueError):
            return declared_base(element.get("href", ""), curi.url, curi.charset)
    return curi.url


def resolver_of(curi: CrawlURI) -> Callable[[str], str]:
    """A function that turns a reference in `curi.dom` into its URL among `curi.links`, or into an empty string."""
    resolve = Base(page_base(curi), curi.charset).resolve

    def resolved(reference: str) -> str:
        try:
            return (0 < len(reference) <= MAX_REFERENCE_CHARACTERS and resolve(reference)) or ""
        except ValueError:
            return ""

    return resolved
