"""Resolves the references in a page's DOM against its `<base>`, as the link extractor does."""

import contextlib
from collections.abc import Callable
from functools import partial

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.parsers.collector import MAX_REFERENCE_CHARACTERS, resolved
from toecrawl.processors.extract.parsers.html import declared_base


def page_base(curi: CrawlURI) -> str:
    if (element := curi.dom.find(".//base[@href]")) is not None:
        with contextlib.suppress(ValueError):
            return declared_base(element.get("href", ""), curi.url, curi.charset)
    return curi.url


def resolver_of(curi: CrawlURI) -> Callable[[str], str]:
    """A function that turns a reference in `curi.dom` into its URL among `curi.links`, or into an empty string."""
    return partial(resolved, Base(page_base(curi), curi.charset), max_length=MAX_REFERENCE_CHARACTERS)
