"""Turns the browser's requests into the crawl's, and the crawl's answers into what the browser takes."""

import re
from base64 import b64decode, b64encode
from collections.abc import Mapping

from multidict import CIMultiDict

from toecrawl.engine.api import CrawlURI
from toecrawl.engine.request import Request, Resource
from toecrawl.processors.fetch.browser.devtools import Message

STREAM_SECONDS = 3.0
"""How much of an event stream is archived."""
SCRIPTS_OWN = ("XHR", "Fetch", "EventSource")
"""The kinds of request whose headers a script may have chosen."""
UNSENT_KINDS = ("Ping", "CSPViolationReport")
_PASSED_ON = ("Accept", "Origin", "Referer")
_NOT_SENT = re.compile(
    "accept-(encoding|language)|cache-control|connection|content-length|cookie|dnt|expect|host|if-.*|origin|pragma"
    "|priority|proxy-.*|purpose|range|referer|sec-.*|te|transfer-encoding|upgrade.*|user-agent"
)
_NOT_GIVEN = re.compile(
    "alt-svc|clear-site-data|connection|content-(disposition|encoding|length|range)|cross-origin-opener-policy|keep-alive"
    "|nel|report-to|reporting-endpoints|set-cookie|speculation-rules|strict-transport-security|transfer-encoding"
    "|www-authenticate"
)
_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_RANGE = re.compile(r"bytes=(\d{0,18})-(\d{0,18})")


def is_for_the_windows_icon(event: Message) -> bool:
    """Whether a paused request is the window's own, and not the page's."""
    return bool(event["resourceType"] == "Other" and event["request"]["url"].endswith("/favicon.ico"))


def body_of(request: Message) -> bytes:
    """Raises ValueError if the browser does not show it."""
    entries = request.get("postDataEntries", ())
    if request.get("hasPostData") and not (entries and all("bytes" in entry for entry in entries)):
        raise ValueError("its body is a stream or a file")
    return b"".join(b64decode(entry["bytes"]) for entry in entries)


def resource_for(url: str, request: Message, kind: str, *, varies_by_origin: bool = False) -> Resource:
    """What to fetch: always the whole file, even for a range or a HEAD. Raises ValueError for what cannot be sent."""
    headers = CIMultiDict[str](request["headers"])
    method = "GET" if request["method"] == "HEAD" else request["method"]
    own = {name: value for name, value in headers.items() if not _NOT_SENT.fullmatch(name.lower())}
    if kind not in SCRIPTS_OWN or headers.get("Accept") == "*/*":
        own = {name: value for name, value in own.items() if name.lower() != "accept"}
    if (varies_by_origin or method == "OPTIONS") and "Origin" in headers:
        own["Origin"] = headers["Origin"]
    body = body_of(request)
    passed_on = {name: headers[name] for name in _PASSED_ON if headers.get(name, "\0").isprintable()}
    seconds = STREAM_SECONDS if "text/event-stream" in headers.get("Accept", "") else None
    return Resource(url, Request(method, own, body) if own or method != "GET" else None, passed_on, max_seconds=seconds)


def lacks_permission(resource: Resource, answer: CrawlURI) -> bool:
    """Whether a shared answer to a request from another origin may only be closed to it since it was not its own."""
    origin = resource.headers.get("Origin")
    if not origin or not answer.capture or resource.url.startswith(origin + "/") or not resource.is_shared:
        return False
    was_its_own = f"\r\nOrigin: {origin}\r\n".encode() in answer.capture.request and resource.progress is not None
    return answer.headers.get("Access-Control-Allow-Origin") not in ("*", origin) and not was_its_own


def given_headers(headers: Mapping[str, str], content_type: str = "") -> list[tuple[str, str]]:
    """The headers that go with a decoded body. Cookies go their own way."""
    given = [(name, value) for name, value in headers.items() if not _NOT_GIVEN.fullmatch(name.lower())]
    if content_type:
        given = [*(each for each in given if each[0].lower() != "content-type"), ("Content-Type", content_type)]
    return given


def asked_range(request: Message, size: int) -> range | None:
    """The bytes that a request wants of a body of this size, if it has a Range header."""
    asked = _RANGE.fullmatch(CIMultiDict[str](request["headers"]).get("Range", ""))
    if not (asked and any(asked.groups())):
        return None
    start = int(asked[1]) if asked[1] else max(0, size - int(asked[2]))
    return range(start, min(size, int(asked[2]) + 1) if asked[1] and asked[2] else size)


def range_status(part: range, size: int) -> tuple[int, tuple[str, str]]:
    """The status and the Content-Range header of an answer with this part of a body."""
    return 206 if part else 416, ("Content-Range", f"bytes {f'{part.start}-{part.stop - 1}' if part else '*'}/{size}")


def reply_of(status: int, headers: list[tuple[str, str]], body: bytes, request: Message) -> Message:
    """The parameters of `Fetch.fulfillRequest`."""
    headers = [*headers, ("Content-Length", str(len(body)))]
    lines = [f"{name}: {value}" for name, value in headers if _NAME.fullmatch(name) and "\0" not in value]
    return {
        "responseCode": status,
        "responsePhrase": "-",
        "binaryResponseHeaders": b64encode("\0".join(lines).encode("latin-1", "replace")).decode(),
        "body": "" if request["method"] == "HEAD" else b64encode(body).decode(),
    }


def reply_for(answer: CrawlURI, request: Message, content_type: str = "") -> Message:
    status, headers, body = answer.status, given_headers(answer.headers, content_type), answer.body
    if status == 200 and (part := asked_range(request, len(body))) is not None:
        status, content_range = range_status(part, len(body))
        headers.append(content_range)
        body = body[part.start : part.stop]
    return reply_of(status, headers, body, request)
