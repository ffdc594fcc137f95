"""What every record says of its page: the canonical URL, `noindex`, the time of the fetch, and a fingerprint."""

import re
from datetime import UTC, datetime
from typing import Any

import xxhash

from toecrawl.engine.api import CrawlURI
from toecrawl.processors.extract.links.stage_links import header_directives
from toecrawl.processors.extract.text.address import address_of
from toecrawl.processors.extract.text.spaces import collapsed

NO_ITEM = "noItem:"
_NOINDEX = re.compile(r"(?:^|[,;\s])(?<!:\s)(?:noindex|none)(?:$|[,;\s])", re.IGNORECASE)


def page_facts(curi: CrawlURI) -> dict[str, Any]:
    """`canonical`, `noindex` and `fetched`. It parses the page, so call it where `curi.dom` may be used."""
    fetched = datetime.fromtimestamp(curi.fetched_at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {"canonical": address_of(curi), "noindex": _is_noindex(curi), "fetched": fetched}


def note_no_item(curi: CrawlURI, kind: str) -> None:
    """Say in crawl.log that the page gave no item in this pass, so that search drops any from an earlier one."""
    if curi.pass_number > 1:
        curi.annotate(f"{NO_ITEM}{kind}:{curi.pass_number}")


def fingerprint(text: str) -> str:
    """32 hex digits, the same for texts that differ only in white space."""
    return xxhash.xxh3_128_hexdigest(collapsed(text).encode(errors="replace"))


def _is_noindex(curi: CrawlURI) -> bool:
    """Whether the page asks all search engines not to index it. What it asks of one by name does not count."""
    directives = header_directives(curi)
    if curi.is_html:
        directives += [(meta.get("name", ""), meta.get("content", "")) for meta in curi.dom.iter("meta")]
    return any(name.strip().lower() == "robots" and _NOINDEX.search(content) for name, content in directives)
