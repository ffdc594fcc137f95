import contextlib
from collections.abc import Callable

from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import Base
from toecrawl.processors.extract.parsers.collector import MAX_REFERENCE_CHARACTERS
from toecrawl.processors.extract.parsers.html import declared_base


def resolver_of(curi: CrawlURI) -> Callable[[str], str]:
    """Turns a reference in `curi.dom` into the URL that it has among `curi.links`, or into nothing."""
    base = curi.url
    if (element := curi.dom.find(".//base[@href]")) is not None:
        with contextlib.suppress(ValueError):
            base = declared_base(element.get("href", ""), base, curi.charset)
    resolve = Base(base, curi.charset).resolve

    def resolved(reference: str) -> str:
        try:
            return (0 < len(reference) <= MAX_REFERENCE_CHARACTERS and resolve(reference)) or ""
        except ValueError:
            return ""

    return resolved
