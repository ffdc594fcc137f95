"""A request's method and body as a query, by which replay tools tell one POST from another.

pywb and ReplayWeb.page differ in details. The first goes by an index line's key, and the second by its `requestBody`.
"""

import contextlib
import json
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote_plus, unquote_plus, urlencode

from toecrawl.engine.warc.reader import WarcRecord
from toecrawl.engine.web.codings import read_at_most
from toecrawl.engine.web.http1 import parse_headers

_MAX_QUERY = 4096
_MAX_REQUEST = 16 << 20
_FORM = "application/x-www-form-urlencoded"
_METHOD = re.compile(rb"([A-Z]+) ")
_BOUNDARY = re.compile(r'boundary="?([^";]+)')
_PART_NAME = re.compile(rb'[; ]name="([^"]*)"')


class SentRequest(NamedTuple):
    method: str
    content_type: str
    body: bytes


def read_request(record: WarcRecord) -> SentRequest | None:
    """What a request record holds, or None for a GET."""
    method = _METHOD.match(record.peek(16))
    if not method or method[1] in (b"GET", b"HEAD"):
        return None
    head, _, body = read_at_most(record.block(), _MAX_REQUEST)[0].partition(b"\r\n\r\n")
    headers = parse_headers(head.decode("latin-1").split("\n")[1:])
    return SentRequest(method[1].decode(), headers.get("Content-Type", ""), body)


def _leaves(value: object, name: str = "") -> Iterator[tuple[str, str]]:
    """Each plain value of a JSON document as JavaScript prints it, with the nearest name."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _leaves(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _leaves(inner, name)
    elif isinstance(value, float) and value.is_integer():
        yield name, str(int(value))
    else:
        yield name, value if isinstance(value, str) else json.dumps(value)


def _numbered(fields: Iterable[tuple[str, str]]) -> Iterator[tuple[str, str]]:
    """The second `a` becomes `a.2_`."""
    counts = Counter[str]()
    for name, value in fields:
        counts[name] += 1
        yield name if counts[name] == 1 else f"{name}.{counts[name]}_", value


def _parts(request: SentRequest) -> Iterator[tuple[bytes, bytes, bool]]:
    """The name and content of each part of a multipart body, and whether it is a file."""
    if not (boundary := _BOUNDARY.search(request.content_type)):
        raise ValueError("it names no boundary")
    for part in (b"\r\n" + request.body).split(b"\r\n--" + boundary[1].encode("latin-1"))[1:]:
        head, _, content = part.partition(b"\r\n\r\n")
        if name := _PART_NAME.search(head):
            yield name[1], content, b"filename=" in head


def _opaque(body: bytes) -> str:
    return "__wb_post_data=" + b64encode(body[:_MAX_QUERY]).decode()


def _pywb_query(request: SentRequest) -> str:
    method, kind, body = request
    if method not in ("POST", "PUT") or not body:
        return ""
    with contextlib.suppress(ValueError, RecursionError):
        if kind.startswith(_FORM):
            return unquote_plus(body.decode())
        if kind.startswith("multipart/"):
            return urlencode([(name, content) for name, content, _ in _parts(request)])
        if kind.startswith(("application/json", "text/plain")):
            return urlencode(list(_numbered(field for field in _leaves(json.loads(body)) if field[0])))
    return "" if kind.startswith("application/json") else _opaque(body)


def lookup_url(url: str, request: SentRequest) -> str:
    """The URL that pywb looks up for this request."""
    query = _pywb_query(request)[:_MAX_QUERY]
    whole = f"{url}{'&' if '?' in url else '?'}__wb_method={request.method}{query and '&' + query}"
    return re.sub("[\t\r\n]", "", whole.rstrip(" \t\r\n\f\v")).partition("#")[0]


def _as_search_params(fields: Iterable[tuple[str, str]]) -> str:
    pairs = ("=".join(quote_plus(text, "*", errors="replace") for text in field) for field in fields)
    return "&".join(pairs).replace("~", "%7E")


def _warcio_query(request: SentRequest) -> str:
    kind = request.content_type.partition(";")[0]
    if kind == _FORM:
        return request.body.decode(errors="replace")
    if kind in ("application/json", "text/plain"):
        leaves = _leaves(json.loads(request.body.decode(errors="replace")))
        return _as_search_params(_numbered(field for field in leaves if field[1]))
    if kind == "multipart/form-data":
        texts = ((name, content.rstrip()) for name, content, is_file in _parts(request) if not is_file)
        lines = {name: content.splitlines()[0] for name, content in texts if content}
        return _as_search_params((n.decode(errors="replace"), v.decode(errors="replace")) for n, v in lines.items())
    return _opaque(request.body)


def request_body_field(request: SentRequest) -> str:
    """The `requestBody` of its index line, as warcio.js writes it."""
    try:
        return _warcio_query(request)[:_MAX_QUERY]
    except (ValueError, RecursionError):
        return ""
