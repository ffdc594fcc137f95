"""Checks what a processor did to a URI's links, so that a bad link is that processor's error and not the commit's.

The URI keeps the fields of its links as they were last checked. Comparing with those shows whether a processor changed
anything, and they are what the links go back to if it raises. There a link's request is packed into its data.
"""

from collections.abc import Container, Sequence
from copy import deepcopy
from typing import Any

import msgspec

from toecrawl.engine.link import JUST_RESOLVED, MANY_LINKS, ROUTE, Hop, Link
from toecrawl.engine.link_requests import PACKED, pack, request_of, unpack
from toecrawl.engine.storage.staging import encode_value
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import parse_route, parse_url

_decode_data = msgspec.msgpack.Decoder(dict[str, Any]).decode
_NUMBER = (int, float)
_PREREQUISITE = Hop.PREREQUISITE


def needs_a_thread(curi: CrawlURI) -> bool:
    """Whether to check the links off the event loop. Not with state staged: others would meanwhile read stale state."""
    links = curi.links = list(curi.links)
    return len(links) + len(curi.checked_links) > 5 * MANY_LINKS and not curi.staged.rows


def check_links(curi: CrawlURI, processor: str, known_urls: Container[str] = ()) -> None:
    """Bring the links into normal form or raise, and log those that are gone without a reason under `processor`.

    `known_urls` are in normal form already.
    """
    links = curi.links = list(curi.links)
    before = curi.checked_links
    if len(links) == len(before) and not curi.finished and _are_unchanged(links, before):
        return
    old_urls = {fields[0] for fields in before}
    normal_urls = old_urls | JUST_RESOLVED if JUST_RESOLVED else old_urls
    JUST_RESOLVED.clear()
    after = []
    for link in links:
        # Most links are of the plainest kind and to a URL in normal form, and a call for each would slow the crawl.
        is_plain = type(link) is Link and link.data is None and type(link.priority) is int and type(link.hop) is Hop
        is_plain = is_plain and link.method == "GET" and not link.headers and not link.body
        if is_plain and link.hop is not _PREREQUISITE and (link.url in normal_urls or link.url in known_urls):
            after.append((link.url, link.hop, link.context, link.priority, None))
        else:
            after.append(_checked_fields(link, normal_urls, known_urls))
            curi.links_have_requests |= PACKED in (after[-1][-1] or ())
    if before:
        kept = () if curi.finished else [link.url for link in links]
        gone = old_urls.difference(kept, curi.dropped_urls)
        if gone:
            curi.staged.rejected += [(processor, _link_of(*fields)) for fields in before if fields[0] in gone]
    curi.checked_links, curi.dropped_urls = after, frozenset()


def _are_unchanged(links: list[Link], before: Sequence[tuple[Any, ...]]) -> bool:
    for link, (url, hop, context, priority, data) in zip(links, before, strict=True):
        if type(link) is not Link or link.url is not url or link.hop is not hop:
            return False
        if link.context is not context or link.priority is not priority or link.data != data:
            return False
        if link.method != "GET" or link.headers or link.body:
            return False
    return True


def _checked_fields(link: Link, normal_urls: Container[str], known_urls: Container[str]) -> tuple[Any, ...]:
    if not isinstance(link, Link) or not isinstance(link.priority, _NUMBER):
        raise TypeError(f"curi.links holds {link!r}; it takes Links with a number for a priority")
    if link.url not in normal_urls and link.url not in known_urls:
        link.url = parse_route(link.url) if link.context == ROUTE else parse_url(link.url)
    if type(link.hop) is not Hop:
        link.hop = Hop(link.hop)
    if link.hop is _PREREQUISITE:
        raise ValueError("a link cannot be a prerequisite; use curi.require")
    own_copy = None
    if link.data is not None:
        encoded = encode_value({**link.data})
        link.data, own_copy = _decode_data(encoded), _decode_data(encoded)  # as the queue will read it back
        if PACKED in own_copy:
            raise ValueError(f"a link's data cannot have the key {PACKED}; give the link a method, headers and a body")
    if isinstance(link.body, str):
        link.body = link.body.encode()
    if request := request_of(link):
        link.url = link.url.partition("#")[0]
        own_copy = {**(own_copy or {}), PACKED: pack(request)}
    return link.url, link.hop, link.context, link.priority, own_copy


def _link_of(url: str, hop: Hop, context: str, priority: int, data: dict[str, Any] | None) -> Link:
    link = Link(url, hop, context, priority, deepcopy(data))
    if link.data and PACKED in link.data:
        request = unpack(link.data.pop(PACKED))
        link.data, link.method, link.headers, link.body = (
            link.data or None,
            request.method,
            request.headers,
            request.body,
        )
    return link


def restore_links(curi: CrawlURI) -> None:
    """Undo all changes to the links since their last check."""
    curi.links = [_link_of(*fields) for fields in curi.checked_links]
    curi.dropped_urls = frozenset()
