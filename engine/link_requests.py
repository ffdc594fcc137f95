"""How a link's method, headers and body pass through the queues and the archive.

The frontier knows nothing of them. Such a link is queued under `Request.identity`, with the request packed into its
data, and is taken apart again when it is leased.
"""

import base64
import contextlib
from typing import Any

import msgspec

from toecrawl.engine.link import Hop, Link
from toecrawl.engine.order.secrets import REFERENCE, Secret, is_secret_header
from toecrawl.engine.request import REQUEST_NOTE, Request, split_identity
from toecrawl.engine.status import Status
from toecrawl.engine.storage.staging import encode_value
from toecrawl.engine.uri import CrawlURI
from toecrawl.engine.web.urls import split_url

MAX_BODY_BYTES = 256 << 10
MAX_HEADER_CHARACTERS = 16 << 10
PACKED = "toecrawl_request"
"""The key of the request in a queued link's data."""
FIELD = "linkRequest"
"""The field of a metadata record that holds that data, as MessagePack in Base64."""
_Packed = tuple[str, list[tuple[str, str, bool]], bytes]
_decode_data = msgspec.msgpack.Decoder(dict[str, Any]).decode


def request_of(link: Link) -> Request | None:
    """What the link asks for, or None if that is a plain GET. Raises ValueError or TypeError if it cannot be queued."""
    if link.method == "GET" and not link.headers and not link.body:
        return None
    request = Request(link.method, dict(link.headers or {}), link.body)
    if request.body and request.method == "GET":
        raise ValueError('a link with a body needs a method that sends one, such as method="POST"')
    if len(request.body) > MAX_BODY_BYTES:
        raise ValueError(f"a link's body may have {MAX_BODY_BYTES:,} bytes, and this one has {len(request.body):,}")
    if sum(len(name) + len(value) for name, value in request.headers.items()) > MAX_HEADER_CHARACTERS:
        raise ValueError(f"a link's headers may have {MAX_HEADER_CHARACTERS:,} characters in all")
    for name, value in request.headers.items():
        is_secret = isinstance(value, Secret)
        if (is_secret or is_secret_header(name, "")) and not (is_secret and REFERENCE.search(value)):
            raise ValueError(f'a link is stored, so its header {name} must be a Secret such as Secret("${{NAME}}")')
    return request


def pack(request: Request) -> _Packed:
    """Only a header that was a Secret becomes one again, so that crawled text cannot name an environment variable."""
    headers = [(str(name), str(value), isinstance(value, Secret)) for name, value in request.headers.items()]
    return str(request.method), headers, request.body


def unpack(packed: object) -> Request:
    method, headers, body = msgspec.convert(packed, _Packed)
    return Request(method, {name: Secret(value) if is_secret else value for name, value, is_secret in headers}, body)


def prepare_for_queue(curi: CrawlURI) -> None:
    """After the last processor, put each link that carries a request into the form in which it is queued."""
    if not curi.links_have_requests and curi.queued_data is None:
        return
    links = []
    for url, hop, context, priority, data in () if curi.finished else curi.checked_links:
        link = Link(url, hop, context, priority, data)
        if hop is Hop.REDIRECT:
            link.data = _data_of_redirect(curi, link)
        if link.data and PACKED in link.data:
            link.url = unpack(link.data[PACKED]).identity(url)
        links.append(link)
    curi.links = links


def _data_of_redirect(curi: CrawlURI, link: Link) -> dict[str, Any] | None:
    """A redirect hands on the URI's data. After a request it is never None, or the queue would hand that on too."""
    if curi.queued_data is None:
        return link.data
    data = dict(link.data or _without_request(curi.queued_data))
    if PACKED not in data and link.url == curi.redirect and (request := _redirected(curi)):
        data[PACKED] = pack(request)
    return data


def _redirected(curi: CrawlURI) -> Request | None:
    """The request for the URI's Location, or None for a plain GET. Secrets stay with their origin, or its https."""
    origin, target = split_url(curi.url)[0], split_url(curi.redirect)[0]
    is_trusted = target in (origin, origin.replace("http:", "https:", 1))
    headers = {
        name: value for name, value in curi.request_headers.items() if is_trusted or not isinstance(value, Secret)
    }
    method, body = curi.method, curi.request_body
    if curi.status not in (307, 308):
        method, body = "GET", b""
        headers = {name: value for name, value in headers.items() if not name.lower().startswith("content-")}
    return request_of(Link(curi.redirect, method=method, headers=headers, body=body))


def _without_request(data: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in data.items() if key != PACKED}


def take_apart(curi: CrawlURI) -> None:
    """Give a URI that was leased under an identity its own URL and its request. An identity is never fetched."""
    url, method = split_identity(curi.url)
    if not method:
        return
    if PACKED in curi.data:
        curi.url = url
        _take_request(curi, curi.data)
    else:
        curi.finish(Status.BLOCKED, "it stands for a request that only a processor's link can make")


def _take_request(curi: CrawlURI, data: dict[str, Any]) -> None:
    curi.custom_request = unpack(data[PACKED])
    curi.queued_data, curi.data = data, _decode_data(encode_value(_without_request(data)))
    curi.annotate(REQUEST_NOTE + curi.method)


def as_archived(curi: CrawlURI) -> str:
    """The value of FIELD for this URI. Empty unless a link gave it a request."""
    return base64.b64encode(encode_value(curi.queued_data)).decode() if curi.queued_data else ""


def take_archived(curi: CrawlURI, value: str) -> None:
    """Give a URI that is read back the request and the data of its link. An empty or damaged value gives none."""
    if value:
        with contextlib.suppress(ValueError, KeyError, RecursionError, msgspec.MsgspecError):
            _take_request(curi, _decode_data(base64.b64decode(value)))
