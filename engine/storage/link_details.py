"""What scope.log cannot hold of a link that was turned away: its data and its request. A wider scope needs them."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from toecrawl.engine.dropped import REASONS
from toecrawl.engine.link import Link
from toecrawl.engine.link_requests import PACKED, pack, request_of
from toecrawl.engine.storage.staging import encode_value
from toecrawl.engine.storage.store import Changes, Store, Table
from toecrawl.engine.web.urls import host_of, partition_of

_decode = msgspec.msgpack.Decoder(tuple[str, dict[str, Any]]).decode


def _prefix(url: str, via: str) -> bytes:
    return Table.LINK_DETAILS.key(url + " ", partition_of(host_of(via)))


def keep_details(rejected: Iterable[tuple[str, Link]], via: str, changes: Changes) -> None:
    for rule, link in rejected:
        is_plain = not (link.data or link.headers or link.body) and link.method == "GET"
        if is_plain or rule in REASONS:
            continue
        with contextlib.suppress(TypeError, ValueError, OverflowError, RecursionError):  # it was dropped unchecked
            queued_as, data = link.url, {**(link.data or {})}
            if request := request_of(link):
                queued_as, data[PACKED] = request.identity(link.url), pack(request)
            key = _prefix(link.url, via) + queued_as.removeprefix(link.url).encode()
            changes[key] = encode_value((queued_as, data))


def kept_details(store: Store, url: str, via: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """The links to a URL from the host of `via`, each as it would be queued, and its data."""
    return (_decode(value) for _, value in store.scan(_prefix(url, via)))
